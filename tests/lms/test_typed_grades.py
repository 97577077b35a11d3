"""What a person typed into an LMS's sheet outlasts an export. What an export wrote is replaced."""

import zipfile
from pathlib import Path

import pytest
from support import IDENTITY, grader_here, make_assignment, numbered_cases, write

SHEETS = {
    "moodle": "Identifier,Full name,Grade,Maximum Grade\nP 1,ada,{},10\nP 2,ben,{},10\n",
    "canvas": "Student,ID,Maze (5)\nPoints Possible,,10\nada,1,{}\nben,2,{}\n",
    "brightspace": "Username,Maze Points Grade,End-of-Line Indicator\n#ada,{},#\n#ben,{},#\n",
}
COMMENTS = "Identifier,Full name,Grade,Maximum Grade,Feedback comments\nP 1,ada,{},10,{}\n"


@pytest.fixture(autouse=True)
def graded():
    make_assignment("Maze", cases=numbered_cases(10))
    write("class", {"ada/answer.py": IDENTITY, "ben/answer.py": IDENTITY})
    assert grader_here("grade Maze class --out out --jobs 1")[0] == 0


def regrade(score):
    write("out", {"overrides.toml": f'[student.ada]\nscore = {score}\nreason = "A & B."'})
    assert grader_here("grade Maze class --out out --jobs 1")[0] == 0


def export(lms, sheet, options=""):
    write(".", {"sheet.csv": sheet})
    status, said = grader_here(f"export {lms} out sheet.csv {options}")
    assert status == 0, said
    return next(Path("out").glob(f"{lms}-*.csv")).read_text(), said


@pytest.mark.parametrize("lms", SHEETS)
def test_only_what_an_export_wrote_is_replaced(lms):
    sheet = SHEETS[lms].format
    for typed in "8.00", "0", "see me":
        content, said = export(lms, sheet("", typed))
        assert content == sheet("10", typed)
        assert f"the grade {typed!r}, where the grader has '10'" in said

    regrade(7.125)
    assert export(lms, sheet("10.00", "8"))[0] == sheet("7.125", "8")
    regrade(6)
    assert export(lms, sheet("7.13", "8"))[0] == sheet("6", "8")
    # The LMS had 7.13, so it was a person who put the 10 back.
    assert export(lms, sheet("10", "8"))[0] == sheet("10", "8")
    assert export(lms, sheet("10", "8"), "--overwrite")[0] == sheet("6", "10")


def test_only_the_last_export_counts_unless_the_same_sheet_is_filled_in_again():
    sheet = SHEETS["canvas"].format
    export("canvas", sheet("", ""))
    regrade(6)
    export("canvas", sheet("", ""))
    assert export("canvas", sheet("10", ""))[0] == sheet("10", "10")
    for score in "7", "8":
        regrade(score)
        assert export("canvas", sheet("6", ""))[0] == sheet(score, "10")


def test_an_earlier_releases_grades_and_comments_are_not_taken_for_typed_ones():
    Path("out/.grader/options.json").unlink()
    regrade(6)
    tally = "Public cases: 10 passed."
    content, _ = export("moodle", COMMENTS.format("10.00", tally))
    assert content == COMMENTS.format(6, f"{tally} A &amp; B.")


def test_a_typed_grade_stays_a_persons_though_the_grader_once_agreed():
    sheet = SHEETS["canvas"].format
    assert "kept" not in export("canvas", sheet("10.00", ""))[1]
    regrade(6)
    assert export("canvas", sheet("10.00", ""))[0] == sheet("10.00", "10")


def test_a_typed_comment_is_kept_and_an_exported_one_is_renewed():
    assert export("moodle", COMMENTS.format("", "Neat."))[0] == COMMENTS.format(10, "Neat.")
    assert export("moodle", COMMENTS.format(3, ""))[0] == COMMENTS.format(3, "")
    tally = "Public cases: 10 passed."
    assert export("moodle", COMMENTS.format("", ""))[0] == COMMENTS.format(10, tally)
    regrade(6)
    content, _ = export("moodle", COMMENTS.format("10.00", f"<p>{tally}</p>"))
    assert content == COMMENTS.format(6, f"{tally} A &amp; B.")


def test_no_feedback_file_contradicts_a_typed_grade():
    export("moodle", SHEETS["moodle"].format("", "8"))
    with zipfile.ZipFile("out/moodle-feedback.zip") as archive:
        assert archive.namelist() == ["ada_1_assignsubmission_file_/feedback.html"]


def test_a_damaged_record_of_exports_loses_no_grade():
    sheet = SHEETS["canvas"].format
    export("canvas", sheet("", ""))
    next(Path("out").glob("*/exported.json")).write_bytes(b"\xff{")
    regrade(6)
    assert export("canvas", sheet("10", ""))[0] == sheet("10", "10")


@pytest.mark.parametrize("lms", SHEETS)
def test_an_exported_grade_is_cleared_from_a_row_that_lost_its_submission(lms):
    sheet = SHEETS[lms].format
    export(lms, sheet("", ""))
    Path("class/ben").rename("class/cy")
    regrade(6)
    content, said = export(lms, sheet("10", "10.00"))
    assert content == sheet("6", "")
    assert "cleared" in said
    assert "the grade '10.00'" in said
    assert export(lms, sheet("6", "8"))[0] == sheet("6", "8")
