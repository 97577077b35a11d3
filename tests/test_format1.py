"""What teachers stored with format 1 opens whole, and gives the same grades.

These tests use only the command line and the files that it writes, so they outlast any
change inside the grader. The data is described in format1/README.md.
"""

import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import contents, grader, grades, results, write

STORED = Path(__file__).with_name("format1")


@pytest.fixture(params=["function", "world"])
def kind(request, tmp_path):
    """Copies a stored assignment, with its submissions, results and kit, to the test's folder."""
    shutil.copytree(STORED / request.param, tmp_path, dirs_exist_ok=True)
    return request.param


def test_the_assignment_is_sound(kind):
    said = grader("verify", "assignment", "--jobs", "1")
    assert "is sound" in said
    assert "stale" not in said


def test_a_regrade_gives_the_stored_grades_and_moves_no_score(kind):
    stored = grades("results")
    kept = contents("assignment")
    for name in "changes.txt", "overrides.toml":
        kept[Path("results", name)] = Path("results", name).read_bytes()

    said = grader("grade", "assignment", "submissions", "--out", "results", "--jobs", "1")

    assert "stale" not in said
    assert "moved" not in said
    assert grades("results") == stored
    assert {path: path.read_bytes() for path in kept} == kept
    if kind == "function":
        from_the_hooks = "the picture is not the negative"
        assert from_the_hooks in results("results")["made-up-blue"]["cases"][0]["message"]


@pytest.mark.parametrize("kind", ["world"], indirect=True)
def test_the_stored_results_export_to_junit_without_a_regrade(kind):
    stored = results("results")
    grader("export", "junit", "results")
    tests = ElementTree.parse("results/junit.xml").findall(".//testcase")
    cases = [case for result in stored.values() for case in result["cases"]]
    assert [test.find("failure") is None for test in tests] == [
        case["verdict"] == "passed" for case in cases
    ]


@pytest.mark.parametrize("kind", ["function"], indirect=True)
def test_the_stored_results_export_to_canvas_without_a_regrade(kind):
    stored = results("results")
    maximum = stored["made-up-right"]["max_score"]
    rows = "".join(f"{student},{n},,{student},A,\n" for n, student in enumerate(stored, start=1))
    heading = "Student,ID,SIS User ID,SIS Login ID,Section,Homework (7)\n"
    write(".", {"gradebook.csv": f"{heading}Points Possible,,,,,{maximum}\n{rows}"})
    grader("export", "canvas", "results", "gradebook.csv", "--grade-column", "Homework (7)")
    with open("results/canvas-gradebook.csv", encoding="utf-8-sig", newline="") as file:
        filled = {row[0]: json.loads(row[-1]) for row in list(csv.reader(file))[2:]}
    assert filled == {student: result["score"] for student, result in stored.items()}


def test_check_works_in_the_stored_kit(kind):
    mistaken = {"function": "made-up-blue", "world": "made-up-high"}[kind]
    shutil.copytree(f"submissions/{mistaken}", "kit", dirs_exist_ok=True)
    said = grader("check", "--jobs", "1", cwd="kit", status=1)
    assert results("results")[mistaken]["hint"] in said


@pytest.mark.parametrize("kind", ["function"], indirect=True)
def test_a_right_submission_passes_in_the_stored_kit(kind):
    shutil.copytree("submissions/made-up-right", "kit", dirs_exist_ok=True)
    assert "2 of 2 cases passed" in grader("check", "--jobs", "1", cwd="kit")
