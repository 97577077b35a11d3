"""Both built-in assignments, whole. This takes minutes, so pytest runs it only when it is named.

.ci/assignments does that.
"""

from collections import Counter
from pathlib import Path

import pytest
from support import ROOT, grader, results

from grader.loading import load as loading

pytestmark = pytest.mark.timeout(1800)

DUNGEON = {
    "careful": ({"passed": 51}, ""),
    "dies-at-zero": ({"passed": 48, "wrong": 3}, "stops-at-zero"),
    "hoarder": ({"memory": 51}, ""),
    "left-a-test": ({"crashed": 51}, ""),
    "list-of-lists": ({"passed": 1, "wrong": 50}, ""),
    "never-gives-up": ({"passed": 50, "timeout": 1}, ""),
    "notepad": ({"passed": 51}, ""),
    "python-two": ({"invalid": 51}, ""),
    "recursive": ({"passed": 50, "crashed": 1}, ""),
    "right-handed": ({"passed": 33, "wrong": 18}, "right-hand"),
    "uses-deque": ({"forbidden": 51}, ""),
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
def test_the_assignment_is_sound_and_its_public_cases_catch_every_mutant(name):
    said = grader("verify", name, "--mutants")
    assert f"{name} is sound" in said
    assert "warning" not in said
    assert "Only hidden cases" not in said


def test_reseeding_changes_the_hidden_cases_and_only_them():
    grader("reseed", "skumleskogen", "--seed", "autumn", "--out", "mine")
    bundled, mine = loading.load("skumleskogen"), loading.load("mine")
    assert mine.warnings == ()
    for old, new in zip(bundled.cases, mine.cases, strict=True):
        assert (old.inputs != new.inputs) == old.hidden == new.hidden
    assert "# The points of each case" in Path("mine/assignment.toml").read_text()
    grader("reseed", "mine", "--seed", "bundled")
    assert loading.load("mine").cases == bundled.cases
