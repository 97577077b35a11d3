"""A grade is held for what the LMS says about a hand-in, until the TA decides."""

import csv
import json
import re
from pathlib import Path

import pytest
from support import IDENTITY, grader_here, make_assignment, numbered_cases, write

LATE = '[late]\ndue = 2026-03-06T23:59:00\ntimezone = "Europe/Oslo"\nper_day = 0.1\n'
ON_TIME, TWO_DAYS_LATE = "Friday, 6 March 2026, 9:05 AM", "Sunday, 8 March 2026, 9:05 AM"
EXTENSION = "Submitted for grading - Extension granted until: Monday, 9 March 2026, 11:59 PM"
MOODLE = "Ada_1_assignsubmission_file/answer.py", "Ben_2_assignsubmission_file/answer.py"


def course(files=MOODLE, late=LATE, status="Submitted", when=ON_TIME, other=ON_TIME):
    make_assignment("a", cases=numbered_cases(10) + late)
    write("class", dict.fromkeys(files, IDENTITY))
    sheet = (
        "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (submission)\n"
        f'P 1,Ada,"{status}",,10,"{when}"\nP 2,Ben,Submitted,,10,"{other}"\n'
    )
    write(".", {"sheet.csv": sheet})


def grade(decision="", options="--times sheet.csv"):
    """The first student's entry in results.json."""
    if decision:
        student = json.loads(Path("out/results.json").read_text())["submissions"][0]["id"]
        write("out", {"overrides.toml": f'[student."{student}"]\n{decision}'})
    status, said = grader_here(f"grade a class --out out --jobs 1 {options}")
    first = json.loads(Path("out/results.json").read_text())["submissions"][0]
    assert status == (3 if first["holds"] else 0), said
    return first


def exported():
    status, _ = grader_here("export moodle out sheet.csv")
    with open("out/moodle-worksheet.csv", encoding="utf-8") as file:
        return status, [row["Grade"] for row in csv.DictReader(file)]


@pytest.mark.parametrize(
    ("status", "when", "why", "decision", "score"),
    [
        (EXTENSION, TWO_DAYS_LATE, "extension", "due = 2026-03-09", 10),
        (
            "Abgegeben - verlängert bis: 9. März 2026",
            TWO_DAYS_LATE,
            "extension",
            "due = 2026-03-09",
            10,
        ),
        ("Draft (not submitted)", ON_TIME, "draft", 'score = 4\nreason = "Agreed."', 4),
        ("Utkast (ikke levert)", ON_TIME, "draft", 'score = 0\nreason = "Not handed in."', 0),
        ("Submitted", "3/7/2026 9:05", "3/7/2026", "handed_in = 2026-03-07T09:05:00", 9),
        ("Submitted - 2 days late", "-", "late", "handed_in = 2026-03-08T09:05:00", 8),
    ],
)
def test_a_worksheet_holds_only_that_grade_until_the_ta_decides(status, when, why, decision, score):
    course(status=status, when=when)
    assert "--times" in grade(options="")["holds"][0]
    assert exported() == (3, ["", ""])
    held = grade()
    assert held["score"] is None
    assert why in held["holds"][0]
    assert exported() == (3, ["", "10"])
    assert grade(decision)["score"] == score
    assert exported() == (0, [str(score), "10"])


def test_a_draft_is_held_with_no_late_policy_and_can_be_released():
    course(late="", status="Draft (not submitted)")
    code = re.search(r'release = "(\w+)"', " ".join(grade()["holds"]))[1]
    assert grade(f'release = "{code}"')["score"] == 10
    assert exported() == (0, ["10", "10"])


@pytest.mark.parametrize(("late", "when"), [(LATE, ON_TIME), ("", TWO_DAYS_LATE)])
def test_an_extension_that_changes_no_grade_holds_none(late, when):
    course(late=late, status=EXTENSION, when=when)
    assert grade()["score"] == 10
    assert exported() == (0, ["10", "10"])


def hand_in_again():
    write("class", {MOODLE[0]: IDENTITY + "# again"})


def test_new_work_is_held_until_its_time_is_new_too():
    course()
    grade()
    hand_in_again()
    assert "since the worksheet" in grade()["holds"][0]
    course(when=TWO_DAYS_LATE)
    hand_in_again()
    assert grade()["score"] == 8


def test_a_new_time_is_held_until_the_work_is_new_too():
    course()
    grade()
    course(when="3/6/2026 9:05", other="3/6/2026 9:05")  # as a spreadsheet saves it
    assert exported() == (0, ["10", "10"])
    course(when=TWO_DAYS_LATE, other="Friday, 6 March 2026, 10:00 AM")
    assert exported() == (3, ["", ""])
    assert "the work is the same" in grade()["holds"][0]
    assert exported() == (3, ["", "10"])
    page = next(Path("out/feedback").glob("[Aa]da*")).read_text("utf-8")
    assert "before the late penalty" not in page
    hand_in_again()
    assert grade()["score"] == 8


@pytest.mark.parametrize(
    "decision", ["handed_in = 2026-03-06T09:00:00", 'score = 10\nreason = "Oral."', "add = 1"]
)
def test_a_decision_is_for_one_version_of_the_work_even_if_the_database_is_lost(decision):
    course()
    assert grade()["score"] == grade(decision)["score"] == 10
    course(when=TWO_DAYS_LATE)
    hand_in_again()
    Path("out/.grader/results.sqlite").unlink()
    assert f"since you wrote its `{decision.split()[0]}`" in grade()["holds"][0]
    assert grade('score = 9\nreason = "Oral."')["score"] == 9


def test_a_longer_extension_than_the_tas_is_held():
    course(status=EXTENSION, when=TWO_DAYS_LATE)
    grade()
    assert "until 2026-03-09 23:59" in grade("due = 2026-03-07")["holds"][0]


def test_work_whose_file_could_not_be_chosen_is_held_until_it_is_picked():
    folder = MOODLE[0].removesuffix("answer.py")
    course([f"{folder}final/answer.py", MOODLE[1]])
    write("class", {f"{folder}old/answer.py": "f = abs"})
    assert "ambiguous" in grade()["holds"][0]
    assert grade('file = "final/answer.py"')["score"] == 10


def test_a_misspelt_folder_does_not_escape_the_penalty():
    course(["Adda/answer.py", "Ben/answer.py"], when=TWO_DAYS_LATE)
    assert "no row" in grade()["holds"][0]


@pytest.mark.parametrize(
    "files",
    [
        ["ada_LATE_11_881_answer.py", "ben_12_880_answer.py"],
        ["11-7 - Ada - 03-07-2026 905 PM/answer.py"],
    ],
)
def test_a_download_that_lacks_the_time_holds_the_grade(files):
    course(files)
    assert grade(options="")["score"] is None
    assert grade("handed_in = 2026-03-07T21:05:00", options="")["score"] == 9


def test_without_a_policy_lateness_is_left_to_canvas():
    course(["ada_LATE_11_881_answer.py", "ben_12_880_answer.py"], late="")
    assert grade(options="")["score"] == 10


@pytest.mark.parametrize(
    ("when", "other"),
    [
        ("3/7/2026 9:05", "3/13/2026 9:05"),
        ("3/7/26 9:05 PM", "2/28/26 9:05 AM"),
        ("07.03.2026 09:05", "13.03.2026 09:05"),
    ],
)
def test_one_short_date_settles_the_order_of_the_others(when, other):
    course(when=when, other=other)
    assert grade()["score"] == 9


def test_one_short_date_settles_the_order_in_a_brightspace_download():
    course([f"1{day}-7 - A{day} - 03-{day}-2026 905 PM/answer.py" for day in ("07", "13")])
    assert grade(options="")["score"] == 9
