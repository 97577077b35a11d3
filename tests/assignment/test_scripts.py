"""The teacher's scripts: what is gathered with them, and that they run wherever they are sent."""

import pickle
import shutil
import sys
from pathlib import Path

import pytest
from support import write

from grader.assignment import scripts
from grader.common import text
from grader.common.errors import AssignmentError


def gathered(files):
    return scripts.gather(write("a", files) / "hooks.py")


def on_a_worker(sources):
    """The hooks, as they run on a machine that lacks the assignment's folder."""
    sent = pickle.dumps(sources)
    shutil.rmtree("a")
    return scripts.Scripts(pickle.loads(sent))


@pytest.mark.parametrize(
    ("source", "imported"),
    [
        ('"""Takes the picture\nfrom solution to student."""', False),
        ("import os as solution", False),
        ("import os.solution", False),
        ("import os; import solution", True),
        ("try: import solution\nexcept ImportError: pass", True),
        ("import os, \\\n    solution", True),
        ("def later():\n    from solution import f", True),
    ],
)
def test_only_real_imports_are_gathered(source, imported):
    assert ("solution" in gathered({"hooks.py": source, "solution.py": ""})) == imported


def test_a_script_without_data_hashes_as_in_format_1():
    source = "import b\nif __name__ == '__main__':\n    open(__file__ + '.txt')  # é\n"
    sources = gathered({"hooks.py": source, "b.py": b"x = 1\r\n", "hooks.py.txt": ""})
    assert text.digest(sorted(sources.items())) == text.digest(
        [("b", "x = 1\n"), ("hooks", source)]
    )


@pytest.mark.parametrize(
    "source",
    [
        "from shapes import WORD",
        "import shapes.round.circle\nWORD = shapes.round.circle.WORD",
        "import shapes.round.circle as c\nWORD = c.WORD",
        "from shapes.round import circle\nWORD = circle.WORD",
        "from shapes import *\nWORD = square.WORD",
    ],
)
def test_a_package_beside_the_hooks(source):
    files = {
        "hooks.py": f"import json\n{source}\nWORD = json.loads(WORD)",
        "json/notes.txt": "A folder of data doesn't hide a library.",
        "shapes/__init__.py": "from .round.circle import WORD\n__all__ = ['square']",
        "shapes/round/circle.py": "from .. import words\nWORD = words.ROUND",
        "shapes/square.py": "from shapes.words import ROUND as WORD",
        "shapes/words.py": "ROUND = '\"round\"'",
    }
    assert on_a_worker(gathered(files)).hook("WORD") == "round"


@pytest.mark.parametrize(
    "lines",
    [
        "path = Path(__file__).with_name('word.txt')",
        "path = Path(__file__).resolve().parent / 'data' / 'word.txt'",
        "path = os.path.join(os.path.dirname(os.path.abspath(__file__)), 'data', 'word.txt')",
        "path = os.path.dirname(__file__) + '/word.txt'",
        "path = Path(__file__).with_suffix('.txt')",
        "path = Path(__file__).parents[0] / 'word.txt'",
        "from places import HERE\npath = HERE / f'data/{\"WORD\".lower()}.txt'",
        "import places\nfolder = places.HERE / 'data'\n(path,) = folder.glob('*.txt')",
        "def beside(name):\n    return Path(__file__).parent / name\npath = beside('word.txt')",
    ],
)
def test_data_beside_the_hooks_goes_with_them_and_nothing_else_does(lines):
    source = f"import os\nfrom pathlib import Path\n{lines}\nexpected = Path(path).read_text()\n"
    files = dict.fromkeys(["word.txt", "data/word.txt", "hooks.txt"], "hello")
    files |= dict.fromkeys(["solution.py", "expected/x.txt", "data/hidden.png"], "secret")
    files["places.py"] = "from pathlib import Path\nHERE = Path(__file__).parent"
    sources = gathered(files | {"hooks.py": f"{source}LABEL = 'expected'"})

    assert scripts.Scripts(sources).hook("__file__") == str(Path("a/hooks.py").absolute())
    assert b"secret" not in scripts.as_files(sources).values()
    assert on_a_worker(sources).hook("expected") == "hello"


def test_two_exercises_each_get_their_own_module():
    hooks = {"hooks": "from helpers import WORD"}
    both = [scripts.Scripts(hooks | {"helpers": f"WORD = {word!r}"}) for word in "ab"]
    assert [each.hook("WORD") for each in both] == ["a", "b"]
    assert "helpers" not in sys.modules


def test_a_script_may_have_a_dot_in_its_name():
    assert scripts.Scripts({"world.v2": "WORD = 'a'"}).module("world.v2").WORD == "a"


def test_a_missing_module_is_named_as_the_teacher_wrote_it():
    own = scripts.Scripts({"hooks": "import shapes.cube", "shapes/__init__": ""})
    with pytest.raises(AssignmentError) as caught, own.as_assignment_errors():
        own.hook("check")
    wanted = "hooks.py, line 1: ModuleNotFoundError: No module named 'shapes.cube'"
    assert str(caught.value) == wanted


def test_a_change_to_the_data_changes_the_hash():
    source = "from pathlib import Path\nopen(Path(__file__).parent / 'rules.txt')"
    one, same, other = (
        text.digest(sorted(gathered({"hooks.py": source, "rules.txt": content}).items()))
        for content in (b"a\n", b"a\r\n", b"b\n")
    )
    assert one == same != other
