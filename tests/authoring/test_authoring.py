"""new, verify, accept, hunt and reseed."""

import json
import shlex
from pathlib import Path

import pytest
from PIL import Image
from support import (
    IDENTITY,
    ROOT,
    files_in_page,
    grader,
    grader_here,
    make_assignment,
    numbered_cases,
    results,
    teachers_module,
    write,
)

from grader.common.errors import AssignmentError

MISTAKES = """
[[mistake]]
name = "{0}"
hint = "Mind {0}."
patch = [{{ old = "return x", new = "return {1}" }}]
"""


def with_mistakes(settings="", **mistakes):
    listed = "".join(MISTAKES.format(*item) for item in mistakes.items())
    settings = f'mistakes = "m.toml"\n{settings}'
    return make_assignment("a", settings, cases=numbered_cases(4, {3}), files={"m.toml": listed})


def test_a_new_assignment_works_as_it_stands():
    grader("new", "a")
    grader("grade", "a", "a/submissions", "--out", "out")
    assert [result["score"] for result in results("out").values()] == [4, 1]
    assert "capitals" in grader("verify", "a")
    assert "not empty" in grader("new", "a", status=2)


@pytest.mark.parametrize("kind", ["code", "program", "world", "homework"])
def test_each_kind_has_a_start_that_is_sound_and_tells_right_from_wrong(kind):
    for command in f"new a --kind {kind}", "verify a", "grade a a/submissions --out out --jobs 1":
        exit_status, said = grader_here(command)
        assert exit_status == 0, said
        assert "warning" not in said
    right, wrong = results("out").values()
    assert right["max_score"] == right["score"] > wrong["score"]
    assert wrong["hint"] or kind == "homework"


def test_the_tutorial():
    write("mirror", files_in_page("tutorial.md"))
    page = (ROOT / "docs/tutorial.md").read_text()
    commands = [line for line in page.splitlines() if line.startswith("grader ")]
    said = [grader(*shlex.split(command, comments=True)[1:]) for command in commands]
    assert len(said) >= 4
    assert [result["score"] for result in results("results").values()] == [2]


def test_verify_wants_a_public_case_for_each_mistake_that_is_not_accepted():
    with_mistakes(seen="min(x, 1)", unseen="x % 3")
    said = grader("verify", "a", status=1)
    assert "no public case catches the mistake unseen" in said
    assert "case-2" in said
    with_mistakes('accept = ["unseen"]', seen="min(x, 1)", unseen="x % 3")
    grader("verify", "a")


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        ("import time\ndef f(x):\n    return time.time_ns()", "different results on two runs"),
        ("import time\ndef f(x):\n    time.sleep(0.4)", "over half of the 0.6 s limit"),
    ],
)
def test_verify_finds_an_unsound_reference(reference, words):
    make_assignment("a", "[limits]\nseconds = 0.6", reference)
    assert words in grader("verify", "a", status=1)


def test_verify_compares_with_the_recording():
    recording = make_assignment("a") / "expected/recording.json"
    recording.write_text(recording.read_text().replace('"value": 1', '"value": 2'))
    assert "recording is wrong for only" in grader("verify", "a", status=1)
    write("a", {"solution.py": "def f(x):\n    raise KeyError"})
    assert "the reference fails only" in grader("verify", "a", status=1)


def test_a_patch_must_fit_and_an_accepted_name_must_be_known():
    with pytest.raises(AssignmentError, match="'typo' is not a known mistake"):
        with_mistakes('accept = ["typo"]', low="0")
    write(with_mistakes(low="0"), {"solution.py": "f = lambda x: x"})
    assert "'low' must match the reference exactly once" in grader("record", "a", status=2)


def test_a_hint_needs_a_match_on_every_public_case(bench):
    bench.using(with_mistakes(capped="min(x, 1)", one="x or 1", twin="x or 2 - 1"))
    assert bench.grade("def f(n):\n    return 1 if n else 0").hint == "Mind capped."
    assert bench.grade("def f(n):\n    return [0, 1, 1, 9][n]").hint == "Mind capped."
    assert bench.grade("def f(n):\n    return [7, 1, 1, 1][n]").hint == ""
    assert bench.grade("def f(n):\n    return n or 1").hint == ""  # two mistakes fit
    assert bench.grade("def f(n):\n    return 1 if n else 0", "case-2").hint == "Mind capped."


def test_one_reading_scores_the_whole_submission(bench):
    bench.using(with_mistakes('accept = ["negated"]', negated="-x"))
    mixed = bench.grade("def f(n):\n    return [0, 1, -2, -3][n]")
    assert (mixed.score, mixed.reading) == (3, "negated")
    assert mixed.cases[1].message.startswith("result: expected -1, got 1\n")
    assert bench.grade(IDENTITY).reading == ""


def test_hunt_shrinks_a_dungeon_and_is_seeded():
    wrong = ROOT / "submissions/dungeon/list-of-lists/program01.py"
    for out in "one", "two":
        assert "wrong type" in grader("hunt", "dungeon", wrong, "--out", out, status=1)
    assert Path("one/map.txt").read_text() == Path("two/map.txt").read_text()
    grid, _ = teachers_module("dungeon", "drawing").parse(Path("one/map.txt").read_text())
    assert len(grid) * len(grid[0]) <= 4
    assert "(1, 0, 0)" in Path("one/expected.txt").read_text()
    assert "[1, 0, 0]" in Path("one/got.txt").read_text()
    assert Image.open("one/picture.png").width > Image.open("one/got/out.png").width


@pytest.mark.slow
def test_hunt_plays_fair_forests_and_clears_an_old_catch():
    students = ROOT / "submissions/skumleskogen"
    assert "eaten" in grader("hunt", "skumleskogen", students / "no-nose", "--out", "o", status=1)
    assert len(json.loads(Path("o/forest.json").read_text())["nodes"]) <= 6
    assert Path("o/picture.png").exists()
    said = grader("hunt", "skumleskogen", students / "recursive", "--out", "o", "--seconds", "1")
    assert "No disagreement" in said
    assert not Path("o/picture.png").exists()


def test_hunt_needs_a_strategy():
    make_assignment("a")
    assert "strategy()" in grader("hunt", "a", "a/solution.py", "--out", "o", status=2)


def test_a_bundled_assignment_is_reseeded_only_as_a_copy():
    assert "--out" in grader("reseed", "skumleskogen", "--seed", "x", status=2)


def test_a_reference_that_breaks_the_rules_can_be_recorded_but_is_not_sound():
    make_assignment("a")
    config = Path("a/assignment.toml").read_text() + "[rules]\nimports = []"
    write("a", {"assignment.toml": config, "solution.py": f"import math\n{IDENTITY}"})
    grader("record", "a")
    assert "math is not allowed" in grader("verify", "a", status=1)


def test_one_crash_is_too_little_for_a_hint_and_is_never_accepted(bench):
    bench.using(with_mistakes(zero="x * x // x"))
    assert bench.grade("def f(n):\n    return n or 1 // 0").hint == ""
    with_mistakes('accept = ["zero"]', zero="x * x // x")
    assert "accepting it won't pass those" in grader("verify", "a")


def test_verify_warns_if_doing_nothing_would_pass():
    make_assignment("a", reference="def f(x):\n    pass")
    assert "does nothing earns points" in grader("verify", "a")
