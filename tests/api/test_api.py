"""`grader.api`: its documented examples, its silence, and its safe defaults."""

import doctest
import sys
from pathlib import Path
from threading import Event, Thread

import pytest
from msgspec.structs import replace
from support import IDENTITY, ROOT, make_assignment, needs_kernel, numbered_cases, run, write

from grader import api
from grader.run import processes
from grader.sandbox import Isolation

TRUSTED = {"jobs": 1, "require_isolation": False}


@pytest.fixture
def assignment():
    write("class", {"ada.py": IDENTITY, "bob.py": "def f(x):\n    return 0\n"})
    return api.load(make_assignment("hw1", cases=numbered_cases(2)))


@needs_kernel
def test_the_documented_examples(assignment):
    outcome = doctest.testfile(str(ROOT / "docs/api.md"), module_relative=False, encoding="utf-8")
    assert outcome.attempted
    assert not outcome.failed


def test_a_script_needs_no_main_guard_and_prints_nothing(assignment):
    script = """
        from grader import api
        with open("runs.txt", "x"):  # A second run of this script fails here.
            graded = api.grade(api.load("hw1"), "class", "out", jobs=2, portable=True)
        assert graded.scores == {"ada": 2, "bob": 1}, graded.scores
    """
    assert run(sys.executable, write(".", {"script.py": script}) / "script.py") == ""


def test_workers_are_not_forked_beside_other_threads(assignment, monkeypatch):
    methods, get_context = [], processes.get_context
    monkeypatch.setattr(processes, "get_context", lambda m: methods.append(m) or get_context(m))
    done = Event()
    Thread(target=done.wait, args=[60]).start()
    try:
        graded = api.grade(assignment, "class", "out", jobs=2, require_isolation=False)
    finally:
        done.set()
    assert (graded.scores, methods) == ({"ada": 2, "bob": 1}, ["spawn"])


def test_warnings_are_returned_and_not_printed(assignment, capfd):
    api.grade(assignment, "class", "out", **TRUSTED)
    write("out", {"feedback/bob.html": "mine", "overrides.toml": "[student.bob]\nadd = 1"})
    with pytest.raises(api.UsageError, match="has changed"):
        api.read_results("out")
    graded = api.grade(assignment, "class", "out", **TRUSTED)
    assert any("has been edited" in warning for warning in graded.warnings)
    assert [(move.id, move.after) for move in graded.moves] == [("bob", "2")]
    assert tuple(capfd.readouterr()) == ("", "")


def test_nothing_runs_without_isolation_unless_it_is_waived(assignment, monkeypatch):
    weak = Isolation.detect(portable=True)
    monkeypatch.setattr(Isolation, "detect", lambda **_: weak)
    with pytest.raises(api.UsageError, match="require_isolation=False"):
        api.check(assignment, "class/ada.py")
    with pytest.raises(api.UsageError, match="nothing was graded"):
        api.grade(assignment, "class", "out")
    assert not Path("out").exists()
    assert api.check(assignment, "class/ada.py", **TRUSTED).passed


def test_hidden_cases_run_only_when_asked_for():
    assignment = api.load(make_assignment("a", cases=numbered_cases(2, hidden=[1])))
    for hidden, count in (False, 1), (True, 2):
        checked = api.check(assignment, "a/solution.py", hidden=hidden, **TRUSTED)
        assert len(checked.result.cases) == count
    with pytest.raises(api.UsageError, match="no public case"):
        api.check(assignment, "a/solution.py", cases=["case-1"], **TRUSTED)


def test_a_folder_may_stand_for_its_assignment(assignment):
    assert api.check("hw1", "class/ada.py", **TRUSTED).passed
    assert api.grade("hw1", "class", "out", **TRUSTED).scores == {"ada": 2, "bob": 1}


@pytest.mark.parametrize("unreadable", ["private", Path("private"), ["private"]], ids=repr)
def test_one_unreadable_path_needs_no_list(assignment, monkeypatch, unreadable):
    configs = []
    workers = api.LocalWorkers
    monkeypatch.setattr(api, "LocalWorkers", lambda c, jobs: configs.append(c) or workers(c, jobs))
    api.check(assignment, "class/ada.py", unreadable=unreadable, **TRUSTED)
    assert "private" in [path.name for path in configs[0].unreadable_paths]


def test_each_assignment_keeps_its_own_language(assignment):
    api.check(replace(assignment, language="it"), "none.py", missing_ok=True, **TRUSTED)
    checked = api.check(assignment, "none.py", missing_ok=True, **TRUSTED)
    assert checked.result.cases[0].message.startswith("there is no none.py")


@pytest.mark.parametrize(
    "bad", [{"jobs": 0}, {"time_scale": 0}, {"cases": "case-0"}, {"cases": []}], ids=str
)
def test_a_bad_argument_is_refused(assignment, bad):
    with pytest.raises(api.UsageError, match="must be"):
        api.check(assignment, "class/ada.py", **TRUSTED | bad)
