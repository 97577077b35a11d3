"""Students hand in tests. Every submission here is made up."""

import io
import json
import zipfile

import pytest

from grader import api
from grader.common.disk import write_files
from grader.common.errors import AssignmentError
from grader.handout import autograder, kit
from grader.loading import load as loading
from grader.suites.records import Test
from grader.suites.students_tests import FileRun, StudentsTests

MODULE = "def size(secret_name):\n    return abs(secret_name) * 2\n"
CONFIG = 'file = "test_short.py"\ntests_of = "short.py"\n'
MISTAKES = """
[[mistake]]
name = "sign"
hint = "Try a negative number."
patch = [{ old = "abs(secret_name)", new = "secret_name" }]

[[mistake]]
name = "square"
hint = "Try more than 2."
patch = [{ old = "* 2", new = "** 2" }]
"""
START = "import short, pytest, unittest, inspect, os\n"
GOOD = START + "def test_it():\n    assert short.size(-3) == 6\n"
WEAK = START + "def test_it():\n    assert short.size(3) == 6\n"
# Each submission's files, and the mistakes that it catches.
CLASS = {
    "good": ({"test_short.py": GOOD}, 2),
    "weak": ({"test_short.py": WEAK}, 1),
    "unittest": (
        START + "class T(unittest.TestCase):\n    def test_it(self):\n"
        "        inspect.signature(short.size)\n        self.assertEqual(short.size(-3), 6)\n",
        2,
    ),
    "own_files": (
        {"test_short.py": WEAK, "short.py": "import json\n", "conftest.py": "assert False\n"},
        1,
    ),
    "xfail": (
        START + "@pytest.mark.xfail(strict=True)\ndef test_it():\n    assert short.size(-3) < 0\n",
        1,
    ),
    "lax_xfail": (GOOD.replace("def", "@pytest.mark.xfail\ndef").replace("==", "!="), 0),
    "only_module": ({"short.py": "def size(n):\n    return n\n"}, 0),
    "always_fails": (GOOD + "def test_no():\n    assert False\n", 0),
    "empty": (START + "def test_it():\n    pass\n", 0),
    "skipped": (GOOD.replace("def", "@pytest.mark.skip\ndef"), 0),
    "source": (START + "def test_it():\n    assert '**' not in open(short.__file__).read()\n", 0),
    "bytecode": (START + "def test_it():\n    assert 'abs' in short.size.__code__.co_names\n", 0),
    "leaks": (
        START + "def test_it():\n    print(s := inspect.signature(short.size))\n"
        "    raise type(str(s), (Exception,), {})(s)\n",
        0,
    ),
}


def make(folder, config='mistakes = "mistakes.toml"\nrules.imports = ["inspect", "os"]\n'):
    files = {"assignment.toml": CONFIG + config, "short.py": MODULE, "mistakes.toml": MISTAKES}
    write_files(folder, {name: content.encode() for name, content in files.items()})
    return folder


def check(assignment, folder, files):
    files = {"test_short.py": files} if isinstance(files, str) else files
    write_files(folder, {name: content.encode() for name, content in files.items()})
    return api.check(assignment, folder / "test_short.py", jobs=1).result


def test_credit_is_for_each_mistake_caught_by_behaviour(tmp_path):
    for name, (files, _score) in CLASS.items():
        files = {"test_short.py": files} if isinstance(files, str) else files
        write_files(tmp_path / "class" / name, {n: c.encode() for n, c in files.items()})
    api.grade(make(tmp_path / "a"), tmp_path / "class", out=tmp_path / "out", jobs=1)
    written = (tmp_path / "out" / "results.json").read_text()
    scores = {each["id"]: each["score"] for each in json.loads(written)["submissions"]}
    assert scores == {name: score for name, (_files, score) in CLASS.items()}
    assert "Try a negative number." in written
    assert "looks like your short.py, and has no tests. Hand in test_short.py" in written
    page = (tmp_path / "out" / "feedback" / "weak.html").read_text()
    assert page.count("--case") == page.count("--case passes") == 1
    for path in (tmp_path / "out").rglob("*.*"):
        assert path.is_dir() or b"secret_name" not in path.read_bytes()


def test_tests_that_disagree_with_themselves_earn_nothing(monkeypatch):
    runs = iter([FileRun({"test"})] + [FileRun(has_failed=True, test=Test("f", ("t",)))] * 4)
    monkeypatch.setattr(StudentsTests, "_run", lambda *_: next(runs))
    tests = StudentsTests(None, "short.py", {}, None, None, None, None)
    observed, caught = tests.on_versions("right", {"sign": "wrong"})
    assert caught is None
    assert "chance" in observed.judgement.message


def test_mutants_stand_in_for_mistakes(tmp_path):
    result = check(make(tmp_path / "a", ""), tmp_path / "s", WEAK)
    missed = [case for case in result.cases if not case.passed]
    assert len(missed) == 1 < result.score
    assert "`size`" in missed[0].message
    assert "abs" not in missed[0].message


def test_a_kit_runs_the_tests_on_the_students_own_module(tmp_path):
    files = kit.build(loading.load(make(tmp_path / "a")))
    assert not any(b"secret_name" in content for content in files.values())
    write_files(tmp_path / "kit", files)
    copy = tmp_path / "kit" / "assignment"
    (case,) = check(copy, tmp_path / "s", {"test_short.py": GOOD, "short.py": "size = abs"}).cases
    assert "assert 3 == 6" in case.message


def test_a_kit_with_the_module_is_refused(tmp_path):
    with pytest.raises(AssignmentError, match=r"short\.py"):
        kit.build(loading.load(make(tmp_path, 'handout = ["short.py"]\n')))


def test_an_autograder_has_every_case(tmp_path):
    original = loading.load(make(tmp_path / "a"))
    zipfile.ZipFile(io.BytesIO(autograder.build(original, 1))).extractall(tmp_path / "zip")
    assert loading.load(tmp_path / "zip" / "assignment").cases == original.cases
