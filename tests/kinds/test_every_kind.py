"""One homework with an exercise of each kind gets the same verdicts by every way in."""

import json
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from support import grader, recorded, results, run, write

from grader.authoring import new
from grader.loading import load as loading

KINDS = ["call", "code", "program", "world", "tests"]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """The homework, a made-up class of two, and the results of grading it."""
    root = tmp_path_factory.mktemp("course")
    write(root, {"homework/assignment.toml": f"exercises = {json.dumps(KINDS)}"})
    for kind in KINDS:
        start = new.template(kind)
        shutil.copytree(start, root / "homework" / kind)
        shutil.copytree(start / "submissions", root / "class", dirs_exist_ok=True)
    recorded(root / "homework")
    grader("grade", "homework", "class", "--out", "out", cwd=root)
    grader("handout", "homework", "kit", cwd=root)
    return root


def wrong_students_cases(course):
    return results(course / "out")["made-up-wrong"]["cases"]


def kit_with_wrong_work(course):
    shutil.copytree(course / "kit", "kit")
    shutil.copytree(course / "class/made-up-wrong", "kit", dirs_exist_ok=True)
    return Path("kit")


def test_one_grade_covers_all_the_exercises(course):
    right = results(course / "out")["made-up-right"]
    assert right["score"] == right["max_score"] == loading.load(course / "homework").max_score
    failed = [case["name"] for case in wrong_students_cases(course) if case["verdict"] != "passed"]
    assert {name.partition("/")[0] for name in failed} == set(KINDS)


def test_pytest_in_the_kit_gives_the_public_verdicts(course):
    said = run(sys.executable, "-m", "pytest", "-rA", cwd=kit_with_wrong_work(course), status=1)
    for case in wrong_students_cases(course):
        outcome = "PASSED" if case["verdict"] == "passed" else "FAILED"
        assert (f"{outcome} kit::{case['name']}" in said) is not case["hidden"], case["name"]


@pytest.mark.parametrize("kind", KINDS)
def test_debug_finds_the_same_failure(course, kind):
    case = next(
        case
        for case in wrong_students_cases(course)
        if case["exercise"] == kind and case["verdict"] != "passed" and not case["hidden"]
    )
    kit = kit_with_wrong_work(course)
    said = grader("check", "--debug", "--case", case["name"], cwd=kit, status=1)
    assert case["message"].splitlines()[0] in said


def test_gradescope_gives_the_same_scores(course):
    grader("gradescope", course / "homework", "autograder.zip")
    with zipfile.ZipFile("autograder.zip") as archive:
        archive.extractall("autograder/source")
    shutil.copytree(course / "class/made-up-wrong", "autograder/submission")
    Path("autograder/results").mkdir()
    grader("gradescope-run", "autograder")
    report = json.loads(Path("autograder/results/results.json").read_text())
    scores = {test["name"]: test["score"] for test in report["tests"]}
    assert scores == {case["name"]: case["score"] for case in wrong_students_cases(course)}
