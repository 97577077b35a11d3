"""A verdict depends on the work alone: not on --jobs, the store, the launcher or a comment."""

import random
import shutil
from pathlib import Path

import pytest
from properties.made_up_class import ASSIGNMENT, students, with_comments
from support import grader_here, grades, recorded, results, write

SEED = 0
CLASS = students(SEED)


def hand_in(files_by_student):
    for student, files in files_by_student.items():
        write(Path("class", student), files)


def grade(options=""):
    status, said = grader_here(f"grade assignment class --out out --jobs 1 {options}")
    assert status == 0, said
    return said


def outcome():
    """Each student's grade, verdicts and symptoms."""
    found = grades("out")
    for student, result in results("out").items():
        found[student]["symptoms"] = [symptom["id"] for symptom in result["symptoms"]]
    return found


def messages():
    return {
        s: [case["message"] for case in result["cases"]] for s, result in results("out").items()
    }


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graded")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        recorded(write(folder / "assignment", ASSIGNMENT))
        hand_in({student: files for student, (_, files) in CLASS.items()})
        grade()
    return folder


@pytest.fixture(autouse=True)
def _a_graded_class(graded_once, tmp_path):
    shutil.copytree(graded_once, tmp_path, dirs_exist_ok=True)


def test_each_student_gets_the_points_that_were_worked_out_by_hand():
    found = {student: result["score"] for student, result in results("out").items()}
    assert found == {student: points for student, (points, _) in CLASS.items()}


def test_more_jobs_change_nothing():
    before = outcome(), messages()
    assert "ran 0 cases" not in grade("--fresh --jobs 3")
    assert (outcome(), messages()) == before


def test_a_regrade_from_the_store_changes_nothing():
    before = outcome(), messages()
    assert "ran 0 cases" in grade()
    assert (outcome(), messages()) == before


def test_a_regrade_of_exchanged_work_gives_each_student_the_others_results():
    before = outcome()
    authors = dict(zip(CLASS, random.Random(SEED).sample(list(CLASS), len(CLASS)), strict=True))
    hand_in({student: CLASS[author][1] for student, author in authors.items()})
    grade()
    assert outcome() == {student: before[author] for student, author in authors.items()}


def test_a_class_that_arrives_in_parts_gets_the_same_results():
    before = outcome(), messages()
    shutil.rmtree("out")
    shutil.rmtree("class")
    order = random.Random(SEED).sample(list(CLASS), len(CLASS))
    for part in order[:3], order[3:]:
        hand_in({student: CLASS[student][1] for student in part})
        grade()
    assert (outcome(), messages()) == before


def test_the_portable_launcher_changes_no_verdict():
    before = outcome()
    assert "Isolation: portable" in grade("--fresh --portable --time-scale 5")
    assert outcome() == before


@pytest.mark.parametrize("seed", range(2))
def test_a_comment_changes_no_verdict(seed):
    before = outcome()
    draw = random.Random(seed)
    for path in sorted(Path("class").glob("*/*.py")):
        path.write_text(with_comments(path.read_text("utf-8"), draw), "utf-8")
    assert "ran 0 cases" not in grade()
    assert outcome() == before
