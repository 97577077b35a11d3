"""Only the failures that are shown get a traced second run, whatever their kind."""

from types import SimpleNamespace

import pytest
from support import files_in_page, grader_here, results, write

from grader.explain import targets
from grader.explain.explanation import Explanation
from grader.model.assignment import Comparison
from grader.model.judgement import Verdict
from grader.model.observed import Observed, Output
from grader.model.results import CaseResult
from grader.run import retracing

SOLUTION = """
import images
def double(numbers):
    return [2 * n for n in numbers]
def save(name):
    with open(name, "w") as file:
        file.write("one\\ntwo\\n")
def paint(name):
    images.save([[(0, 0, 0), (9, 9, 9)]], name)
"""
WRONG = SOLUTION.replace("2 * n", "n").replace("two", "too").replace("(9, 9, 9)", "(1, 2, 3)")
CASES = """
[[case]]
name = "long"
function = "double"
args = [[1, 2, 3, 4, 5, 6]]
[[case]]
name = "short"
function = "double"
args = [[1]]
[[case]]
name = "file"
function = "save"
args = [{ output = "a.txt" }]
[[case]]
name = "picture"
function = "paint"
args = [{ output = "a.png" }]
[[case]]
name = "secret"
function = "double"
args = [[7]]
hidden = true
[provides]
images = "images"
"""


@pytest.fixture
def seen(monkeypatch):
    """The targets that are explained. Each explanation is the one line "because"."""
    found = []

    def explain(trace, target, listing):
        assert trace.steps
        found.append(target)
        return Explanation(["because"])

    monkeypatch.setattr(retracing, "explain", explain)
    return found


def test_the_smallest_case_of_each_failure_is_explained_and_the_first_replayed(bench, seen):
    cases = bench.given_cases(CASES, SOLUTION).grade(WRONG).cases
    assert [case.name for case in cases if "because" in case.message] == [
        "short",
        "file",
        "picture",
    ]
    assert [case.name for case in cases if case.replay] == ["short"]
    assert seen == [
        targets.Value([2], [1], 0, (2, 1)),
        targets.Text("one\ntwo\n", "one\ntoo\n", 1, "a.txt"),
        targets.Pixel(1, 0, (9, 9, 9), (1, 2, 3)),
    ]


def test_the_store_does_not_change_which_case_is_explained(bench, seen):
    """The long case is explained while it is the only one, and no longer once the short one is."""
    write("class", {"ada/answer.py": WRONG})
    for cases, explained in (CASES.replace("[[1]]", "[[]]"), "long"), (CASES, "short"):
        bench.given_cases(cases, SOLUTION)
        grader_here(f"grade {bench.folder / 'assignment'} class --out out --jobs 1")
        found = [c["name"] for c in results("out")["ada"]["cases"] if "because" in c["message"]]
        assert found == [explained, "file", "picture"]
    assert len(seen) == 6
    grader_here(f"grade {bench.folder / 'assignment'} class --out out --jobs 1")
    assert len(seen) == 6


def test_a_run_that_fails_in_another_way_explains_nothing(bench, seen):
    case = bench.given().case("import os\ndef f(x):\n    return os.urandom(9).hex()\n")
    assert (case.verdict, case.replay, seen) == ("wrong", b"", [])


def test_a_lost_game_is_explained_from_its_last_move(bench, seen):
    bench.using(write("guess", files_in_page("worlds.md")))
    case = bench.case("from oracle import *\nguess = 1 + is_below(50)\nanswer(guess)\n")
    assert (case.line, seen) == (3, [targets.Move()])
    assert case.message.endswith("because")
    assert case.replay


def test_an_endless_game_has_a_replay_but_no_move_to_blame(bench, seen, monkeypatch):
    monkeypatch.setattr("grader.kinds.game._MAX_TRACED_CALLS", 5)
    bench.using(write("guess", files_in_page("worlds.md")))
    case = bench.case("from oracle import *\nwhile True:\n    is_below(50)\n")
    assert (case.verdict, case.line, seen) == ("timeout", 2, [])
    assert case.replay


def test_a_dialogue_is_explained_from_the_reply_that_does_not_match(bench, seen):
    rows = '[[case]]\nname = "twice"\ndialogue = [["1", "2"], ["2", "4"], ["3", "6"]]'
    source = "for _ in range(3):\n    print(int(input()) * 2)\n"
    bench.given_cases(rows, source).case(source.replace("* 2", "+ 1"))
    assert seen == [targets.Text("", "2\n3\n4\n", 1)]


@pytest.mark.parametrize(
    ("name", "right", "wrong", "options", "target"),
    [
        ("a.json", b"[1, 2]", b"[1]", {}, targets.Value([1, 2], [1], None, (2,), "a.json")),
        ("a.txt", b"x\ny\n", b"x\n", {}, targets.Text("x\ny\n", "x\n", 1, "a.txt")),
        ("a.txt", b"x\ny\n", b"y\n", {"ignore_order": True}, targets.Text("x", "", 0, "a.txt")),
    ],
)
def test_what_a_file_lacks_is_the_first_wrong_part(name, right, wrong, options, target):
    case = SimpleNamespace(comparison=Comparison(**options))
    failure = CaseResult("", Verdict.WRONG, parts={name: False})
    runs = (Observed({name: Output("file", content, name)}) for content in (right, wrong))
    assert retracing.first_wrong_part(case, failure, *runs) == target
