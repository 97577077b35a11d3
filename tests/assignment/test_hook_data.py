"""A hook's data files are found by running it, however it builds their paths."""

import pickle
import shutil

import pytest
from support import make_assignment, numbered_cases, recorded, write

from grader.assignment import scripts
from grader.handout import kit, packing
from grader.loading import load as loading
from grader.run.config import GradingConfig
from grader.sandbox import Isolation

HEAD = """import os
def read(name):
    with open("%s/%s.txt" % (os.path.dirname(__file__), name)) as file:
        return file.read()
"""
CHECKER = 'compare = { checker = "check" }'


def conditions():
    return GradingConfig(loading.load("a"), Isolation.detect()).conditions


@pytest.mark.parametrize(
    ("settings", "hooks"),
    [
        ("", "WORDS = read('words')"),
        (CHECKER, "def check(got, expected, case):\n    return bool(read('words'))"),
        (CHECKER, "def check(got, expected, case):\n    assert got == expected, read('words')"),
        ("", "def explain_value(expected, got, inputs):\n    return read('words')"),
    ],
)
def test_the_file_reaches_the_kit_and_the_hash(settings, hooks):
    make_assignment("a", settings, files={"hooks.py": HEAD + hooks, "words.txt": "a", "b.txt": "b"})
    files = kit.build(loading.load("a"))
    assert files["assignment/words.txt"] == b"a"
    assert "assignment/b.txt" not in files
    before = conditions()
    write("a", {"words.txt": "changed"})
    assert conditions() != before


def test_a_hidden_cases_file_reaches_workers_and_no_kit():
    hooks = HEAD + "def check(got, expected, case):\n    return str(got.value) == read(case.name)"
    files = {"hooks.py": hooks, "case-0.txt": "0", "case-1.txt": "1"}
    loaded = loading.load(make_assignment("a", CHECKER, cases=numbered_cases(2, [1]), files=files))
    assert [name for name in kit.build(loaded) if "case-" in name] == ["assignment/case-0.txt"]
    assert "assignment/case-1.txt" in packing.pack(loaded, for_students=False)
    sent = pickle.dumps(loaded.exercises[0].scripts)
    shutil.rmtree("a")
    assert scripts.Scripts(pickle.loads(sent)).hook("read")("case-1") == "1"


@pytest.mark.parametrize(
    ("path", "folder"),
    [
        ('HERE / "ans" / f"{case.name}.txt"', "ans/"),
        ('HERE / f"{case.name}.txt"', ""),
        ('HERE / ("case-1.txt" if case.name == "case-1" else "case-0.txt")', ""),
    ],
)
def test_a_path_in_the_source_gives_no_kit_a_hidden_cases_file(path, folder):
    hooks = f"""from pathlib import Path
HERE = Path(__file__).parent
def check(got, expected, case):
    if got.value == "rare":
        return (HERE / "rare.md").read_text() + (HERE / "why" / case.name).read_text()
    return str(got.value) == ({path}).read_text()
"""
    files = {f"{folder}case-{n}.txt": str(n) for n in range(2)}
    files |= {"hooks.py": hooks, "rare.md": "", "why/case-1": ""}
    loaded = loading.load(make_assignment("a", CHECKER, cases=numbered_cases(2, [1]), files=files))
    given = kit.build(loaded)
    assert [name for name in given if "case-" in name] == [f"assignment/{folder}case-0.txt"]
    assert "assignment/rare.md" in given
    assert f"assignment/{folder}case-1.txt" in packing.pack(loaded, for_students=False)


def test_a_worlds_recording_is_fresh_in_a_kit_that_lacks_a_hidden_cases_file():
    world = """from pathlib import Path
from grader.world import Won
class World:
    modules, functions, budget = ["oracle"], [], 1
    def __init__(self, text):
        (Path(__file__).parent / "maps" / text).read_text()
    def unfinished(self):
        raise Won("done")
"""
    config = 'file = "a.py"\nworld = "world.py"\nreference = "solution.py"\n'
    for name, hidden in ("open", "false"), ("secret", "true"):
        config += f'[[case]]\nname = "{name}"\ninput = "{name}.txt"\nhidden = {hidden}\n'
        write("a", {f"{name}.txt": name, f"maps/{name}": ""})
    recorded(write("a", {"assignment.toml": config, "world.py": world, "solution.py": "x = 1"}))
    given = packing.pack(loading.load("a"), for_students=True)
    assert [name for name in given if "maps" in name] == ["assignment/maps/open"]
    assert list(loading.load(write("kit", given) / "assignment").exercises[0].expected) == ["open"]
