"""What teachers stored with later releases opens whole, and gives the same grades.

Like test_format1.py, these use only the command line and the files that it writes. The data is
described in format2/README.md.
"""

import csv
import shutil
from pathlib import Path

import pytest
from support import contents, grader, grades, results

STORED = Path(__file__).with_name("format2")
REGRADE = "grade", "assignment", "submissions", "--out", "results", "--jobs", "1"
OPTIONS = "--times", "worksheet.csv", "--time-scale", "2"


@pytest.fixture(params=["older", "newer"])
def release(request, tmp_path):
    shutil.copytree(STORED / request.param, tmp_path, dirs_exist_ok=True)
    return request.param


def decisions():
    """What the TA's decisions and the late policy did to each student."""
    return {
        student: (
            sorted((each["comment"], each["add"]) for each in result["adjustments"]),
            result["score_before_penalty"],
            result["timing"],
            result["stale_override"],
        )
        for student, result in results("results").items()
    }


def test_a_regrade_keeps_every_grade_comment_and_option(release):
    stored = grades("results"), decisions()
    kept = contents("assignment")
    for name in "changes.txt", "overrides.toml":
        kept[Path("results", name)] = Path("results", name).read_bytes()
    if release == "newer":
        Path("worksheet.csv").unlink()  # The results folder has its own copy.

    said = grader(*REGRADE, *(OPTIONS if release == "older" else ()))

    assert "scaled by 2" in said
    assert "stale" not in said
    assert "moved" not in said
    assert (grades("results"), decisions()) == stored
    assert {path: path.read_bytes() for path in kept} == kept
    assert "ran 0 cases" in grader(*REGRADE)
    assert (grades("results"), decisions()) == stored


@pytest.mark.parametrize("release", ["older"], indirect=True)
def test_a_regrade_without_the_worksheet_that_was_not_remembered_stops(release):
    stored = Path("results/results.json").read_bytes()
    assert "--times" in grader(*REGRADE, status=2)
    assert Path("results/results.json").read_bytes() == stored


def test_the_stored_results_export_without_a_regrade(release):
    grader("export", "moodle", "results", "worksheet.csv")
    with open("results/moodle-worksheet.csv", encoding="utf-8-sig", newline="") as file:
        filled = {row["Full name"]: float(row["Grade"]) for row in csv.DictReader(file)}
    assert filled == {result["name"]: result["score"] for result in results("results").values()}


def test_check_works_in_the_stored_kit(release):
    shutil.copytree("submissions/Made-up Wrong_2_assignsubmission_file", "kit", dirs_exist_ok=True)
    said = grader("check", "--jobs", "1", cwd="kit", status=1)
    assert "4 of 7 cases passed: 5 of 10 points" in said
    assert results("results")["Made-up Wrong_2"]["hint"] in said
