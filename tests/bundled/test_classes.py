"""The made-up classes get the verdicts that they were written to get."""

from collections import Counter

import pytest
from support import ROOT, grader, results

DUNGEON = {
    "careful": ({"passed": 46}, ""),
    "dies-at-zero": ({"passed": 43, "wrong": 3}, "stops-at-zero"),
    "hoarder": ({"memory": 46}, ""),
    "left-a-test": ({"crashed": 46}, ""),
    "list-of-lists": ({"passed": 1, "wrong": 45}, ""),
    "never-gives-up": ({"passed": 45, "timeout": 1}, ""),
    "notepad": ({"passed": 46}, ""),
    "python-two": ({"invalid": 46}, ""),
    "recursive": ({"passed": 45, "crashed": 1}, ""),
    "right-handed": ({"passed": 29, "wrong": 17}, "right-hand"),
    "uses-deque": ({"forbidden": 46}, ""),
}
SKUMLESKOGEN = {
    "follows-the-hint": ({"passed": 21}, ""),
    "forgets-to-leave": ({"wrong": 21}, "never-walks-out"),
    "hard-coded": ({"passed": 2, "wrong": 19}, ""),
    "misspelt": ({"crashed": 21}, ""),
    "no-nose": ({"passed": 8, "wrong": 13}, "ignores-stench"),
    "peeks": ({"forbidden": 21}, ""),
    "recursive": ({"passed": 21}, ""),
    "waits-at-the-superlock": ({"passed": 14, "timeout": 7}, ""),
}


@pytest.mark.parametrize(
    ("name", "expected"), [("dungeon", DUNGEON), ("skumleskogen", SKUMLESKOGEN)]
)
def test_the_class(name, expected):
    said = grader("grade", name, ROOT / "submissions" / name, "--out", "out")
    assert "\x1b" not in said
    found = {
        student: (Counter(case["verdict"] for case in result["cases"]), result["mistake"])
        for student, result in results("out").items()
    }
    assert found == expected


@pytest.mark.parametrize("name", ["dungeon", "skumleskogen"])
def test_the_assignment_is_sound(name):
    said = grader("verify", name)
    assert f"{name} is sound" in said
    assert "warning" not in said


CAREFUL = (ROOT / "submissions/dungeon/careful/program01.py").read_text()
RIGHT_HAND = "(-1, 0, 1, 2)", "(1, 0, -1, 2)"


@pytest.mark.parametrize(
    ("edits", "mistake"),
    [
        ([("results[3], results[2]", "results[2], results[3]")], "returns-in-compass-order"),
        ([("[0] > best", "[0] >= best")], "tie-to-the-last"),
        ([("ways[0] if len(ways) == 1 else ", "")], "rolls-for-one-option"),
        ([("return (hp,", "return (max(hp, 0),")], "never-negative"),
        ([RIGHT_HAND, ("if hp < 0", "if hp <= 0")], ""),  # two at once are neither
        ([("= (128, 128, 128)", "= (127, 127, 127)")], ""),
        ([("    img = images", "    int('x')\n    img = images")], ""),
    ],
)
def test_hints_fit_a_solution_that_is_written_otherwise(bench, edits, mistake):
    source = CAREFUL
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    public = [case.name for case in bench.using("dungeon").assignment.public_cases]
    result = bench.grade(source, *public, jobs=2)
    assert result.score < result.max_score
    assert result.mistake == mistake


def test_accepting_a_reading_needs_no_new_recording(bench, tmp_path):
    grader("new", "copy", "--from", "dungeon")
    config = tmp_path / "copy/assignment.toml"
    config.write_text('accept = ["stops-at-zero"]\n' + config.read_text())
    bench.using("copy")
    for source, reading in (CAREFUL, ""), (CAREFUL.replace("hp < 0", "hp <= 0"), "stops-at-zero"):
        result = bench.grade(source, jobs=2)
        assert (result.score, result.reading, result.hint) == (46, reading, "")
