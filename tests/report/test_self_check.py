"""What a student reads in the terminal, and when a known mistake's hint is part of it."""

from contextlib import closing
from pathlib import Path

import pytest
from support import Bench, numbered_cases, write

from grader.assignment import mistakes
from grader.common import language
from grader.intake.reading import read_one
from grader.report import self_check
from grader.run.config import GradingConfig
from grader.run.one_submission import grade_one
from grader.run.pool import LocalWorkers

REFERENCE = "def f(x):\n    low = x * 10\n    high = x * 100\n    return low + high\n"
MISTAKES = """
[[mistake]]
name = "adds"
hint = "Multiply."
hint_it = "Moltiplica."
patch = [{ old = "x * 10\\n", new = "x + 10\\n" }, { old = "x * 100", new = "x + 100" }]
"""
SETTING = self_check.Setting(Path("report"), ["course", "my answer.py"])


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    cases = numbered_cases(5, hidden=[4]).replace("args = [0]", 'args = [0]\nabout = "Zero."')
    settings = 'mistakes = "mistakes.toml"\n[limits]\nseconds = 0.2'
    bench = Bench(tmp_path_factory.mktemp("check"), False)
    return bench.given(settings, REFERENCE, cases, {"mistakes.toml": MISTAKES})


def test_cases_that_fail_alike_are_shown_once_with_what_was_run(shared, capsys):
    result = shared.grade("def f(x):\n    pass\n", "case-0", "case-1", "case-2")
    self_check.show(result, shared.assignment.cases[:3], SETTING)
    said = capsys.readouterr().out
    assert said.count("returned None") == 1
    assert "case-0  wrong\n  Zero.\n  >>> f(0)\n" in said
    assert "my answer.py" in said.partition("To run it alone: grader check course ")[2]
    assert "2 more cases fail in the same way: case-1 and case-2" in said


def test_a_hidden_case_shows_no_input_and_gets_advice(shared):
    result = shared.grade("def f(x):\n    return x * 110 * (x < 4)\n")
    said = self_check.explanation(result.cases[4], SETTING)
    assert "f(4)" not in said
    assert "--case" not in said
    assert self_check.fails_only_hidden(result)


@pytest.mark.parametrize(
    ("result", "hint"),
    [
        ("x + x + 110", "Multiply."),
        ("x + 10 + x * 100", "Multiply."),  # only one of its edits
        ("x + x + 110 if x == 2 else x * 110", "Multiply."),  # on only some of its cases
        ("x + x + 110 if x == 2 else x * 111", ""),  # Something else is wrong too.
    ],
)
def test_one_case_alone_gets_the_hint_that_all_agree_on(shared, result, hint):
    assert shared.grade(f"def f(x):\n    return {result}\n", "case-2").hint == hint


def test_a_hint_is_in_the_assignments_language(shared):
    try:
        language.use("it")
        assert mistakes.read(shared.assignment.folder / "mistakes.toml")[0].hint == "Moltiplica."
    finally:
        language.use("en")


def test_a_check_stops_after_three_timeouts_and_says_so(shared, capsys):
    file = write(shared.folder, {"answer.py": "import time\ndef f(x):\n    time.sleep(2)\n"})
    assignment = shared.assignment
    with closing(LocalWorkers(GradingConfig(assignment, shared.isolation), 1)) as workers:
        submission = read_one(file / "answer.py", assignment)
        result, _ = grade_one(submission, assignment.public_cases, workers, stop_early=True)
    self_check.show(result, assignment.public_cases, SETTING)
    assert [case.verdict for case in result.cases] == ["timeout"] * 3
    assert "Stopped early, after 3 timeouts: 1 case was not run." in capsys.readouterr().out
