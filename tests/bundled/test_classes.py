"""The made-up classes get the verdicts that they were written to get, and the cases are strong.

These tests leave out the large inputs. `whole_assignments.py` has the slow ones that don't.
"""

from contextlib import closing

import pytest
from msgspec.structs import replace
from support import ROOT, bundled

from grader.authoring import record
from grader.authoring.new import copy
from grader.intake.reading import read_one
from grader.loading import load as loading
from grader.run.config import GradingConfig
from grader.run.one_submission import grade_one
from grader.run.pool import LocalWorkers

LARGE_MAPS = "crypt", "catacombs", "great-hall"


@pytest.fixture
def small_dungeon(bench):
    """A bench for the dungeon's public cases, less the large maps."""
    whole = bundled("dungeon")
    small = tuple(case for case in whole.public_cases if case.name not in LARGE_MAPS)
    bench.assignment = replace(whole, exercises=(replace(whole.exercises[0], cases=small),))
    return bench


@pytest.mark.parametrize(
    ("name", "student", "verdicts"),
    [
        ("dungeon", "careful", {"tie": "passed", "hidden-labyrinth-5": "passed"}),
        ("dungeon", "dies-at-zero", {"tie": "passed", "alive-at-zero": "wrong"}),
        ("dungeon", "hoarder", {"tie": "memory"}),
        ("dungeon", "left-a-test", {"tie": "crashed"}),
        ("dungeon", "list-of-lists", {"walled-in": "passed", "tie": "wrong"}),
        ("dungeon", "notepad", {"tie": "passed"}),
        ("dungeon", "python-two", {"tie": "invalid"}),
        ("dungeon", "recursive", {"closed-room": "passed", "great-hall": "crashed"}),
        ("dungeon", "right-handed", {"tie": "passed", "left-hand": "wrong"}),
        ("dungeon", "uses-deque", {"tie": "forbidden"}),
        ("skumleskogen", "follows-the-hint", {"wilderness": "passed"}),
        ("skumleskogen", "forgets-to-leave", {"first-steps": "wrong"}),
        ("skumleskogen", "hard-coded", {"first-steps": "passed", "thicket": "wrong"}),
        ("skumleskogen", "misspelt", {"first-steps": "crashed"}),
        ("skumleskogen", "no-nose", {"first-steps": "passed", "stench": "wrong"}),
        ("skumleskogen", "peeks", {"first-steps": "forbidden"}),
        ("skumleskogen", "recursive", {"thicket": "passed"}),
    ],
)
def test_a_made_up_student(bench, name, student, verdicts):
    assignment = bundled(name)
    submission = read_one(ROOT / "submissions" / name / student, assignment)
    cases = [case for case in assignment.cases if case.name in verdicts]
    with closing(LocalWorkers(GradingConfig(assignment, bench.isolation), 1)) as workers:
        result, _ = grade_one(submission, cases, workers)
    assert {case.name: case.verdict for case in result.cases} == verdicts


@pytest.mark.parametrize("name", ["dungeon", "skumleskogen"])
def test_the_recording_is_fresh_and_has_a_public_case_for_each_mistake(name):
    (exercise,) = loading.load(name).exercises  # Loading refuses a stale recording.
    caught = set()
    for case in exercise.public_cases:
        caught |= exercise.expected[case.name].mistakes.keys()
    assert caught >= exercise.hints.keys()


@pytest.mark.parametrize(
    ("old", "new", "case"),
    [
        ("== blue < 255", "== blue < 254", "pale-lines"),
        ("0 < red ==", "1 < red ==", "dark-lines"),
        (
            "if colour[:2] == kind)",
            "if colour[:2] == kind and colour != (255, 0, 255))",
            "mightiest",
        ),
    ],
)
def test_a_slip_at_a_boundary_fails_a_public_case(small_dungeon, old, new, case):
    reference = record.reference_work(small_dungeon.assignment.exercises[0]).source
    assert small_dungeon.case(reference, case).passed
    assert not small_dungeon.case(reference.replace(old, new), case).passed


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
@pytest.mark.slow
def test_hints_fit_a_solution_that_is_written_otherwise(small_dungeon, edits, mistake):
    source = CAREFUL
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    result = small_dungeon.grade(source)
    assert result.score < result.max_score
    assert result.mistake == mistake


def test_accepting_a_reading_needs_no_new_recording(bench, tmp_path):
    copy(ROOT / "testcases/dungeon", tmp_path / "copy")
    config = tmp_path / "copy/assignment.toml"
    config.write_text('accept = ["stops-at-zero"]\n' + config.read_text())
    bench.using("copy")
    for source, reading in (CAREFUL, ""), (CAREFUL.replace("hp < 0", "hp <= 0"), "stops-at-zero"):
        result = bench.grade(source, "tie", "alive-at-zero", "room-to-room")
        assert (result.score, result.reading, result.hint) == (3, reading, "")
