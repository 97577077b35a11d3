"""Filled-in gradebooks, the feedback zip and JUnit XML."""

import csv
import zipfile
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace
from support import IDENTITY, grader, make_assignment, numbered_cases, write, zipped

from grader.common.errors import UsageError
from grader.lms.brightspace import fill as fill_brightspace
from grader.lms.canvas import fill as fill_canvas
from grader.lms.interface import Export
from grader.lms.moodle import fill as fill_moodle
from grader.lms.sheets import Sheet
from grader.model.judgement import Verdict
from grader.model.results import Adjustment, CaseResult, Origin, Penalty, SubmissionResult
from grader.report.moodle_feedback import comment


def student(name, score, platform="", number=""):
    case = CaseResult("c", Verdict.WRONG, score and Decimal(score), Decimal(10), False, 0, "")
    return SubmissionResult(name, (case,), name=name, origin=Origin(platform, number))


def filled(fill, content, *students, **options):
    Path("sheet.csv").write_bytes(content)
    sheet = Sheet.read(Path("sheet.csv"))
    outcome = fill(sheet, Export(students, ["Maze"], comment=comment, **options))
    return sheet.to_bytes(), outcome


WORKSHEET = (
    'Identifier,"Full name","Email address",Status,Grade,"Maximum Grade","Feedback comments"\n'
    '"Participant 11","Zoë ""Z"" One",one@example.org,"Submitted,\nlate",{},10.00,{}\n'
    '"Participant 12",Two,two@example.org,,3.00,10.00,kept\n'
)
COMMENT = "Public cases: 1 wrong."
ONE = student("One", "7.5", "moodle", "11")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_worksheet_changes_only_in_its_grade_and_comment_cells(encoding, newline, separator):
    def saved(*cells):
        return (
            WORKSHEET.format(*cells).replace(",", separator).replace("\n", newline).encode(encoding)
        )

    content, outcome = filled(fill_moodle, saved("", ""), ONE, student("Gone", "1", "moodle", "99"))
    assert content == saved("7.5", COMMENT)
    assert (outcome.without_submission, outcome.without_row) == (["Two (Participant 12)"], ["Gone"])


def test_an_italian_worksheet_keeps_its_decimal_comma():
    sheet = 'Identificativo,Nome,Valutazione,Valutazione massima\nPartecipante11,Uno,{},"10,00"'
    assert filled(fill_moodle, sheet.format("").encode(), ONE)[0] == sheet.format('"7,5"').encode()


def test_in_another_language_the_ta_names_the_column():
    sheet = "sep=;\nId;Navn;Karakter;Maks\nDeltaker 11;En;{};10\n;;;\n"
    with pytest.raises(UsageError, match="--grade-column"):
        filled(fill_moodle, sheet.format("").encode(), ONE)
    content, _ = filled(fill_moodle, sheet.format("").encode(), ONE, grade_column="karakter")
    assert content == sheet.format("7,5").encode()


def test_another_maximum_is_never_guessed_at():
    sheet = WORKSHEET.format("", "").replace("10.00", "30.00").encode()
    with pytest.raises(UsageError, match="out of 30"):
        filled(fill_moodle, sheet, ONE)
    assert b",22.5,30.00" in filled(fill_moodle, sheet, ONE, scale=True)[0]
    assert b",7.5,30.00" in filled(fill_moodle, sheet, ONE, scale=False)[0]


def test_an_error_is_left_blank_and_a_folder_is_matched_by_login():
    sheet = WORKSHEET.format("", "").encode()
    content, outcome = filled(
        fill_moodle,
        sheet,
        student("One", None, "moodle", "11"),
        student("two", "0"),
        overwrite=True,
    )
    assert content == sheet.replace(b"3.00,10.00,kept", f"0,10.00,{COMMENT}".encode())
    assert "the grader failed" in outcome.left_alone[0]


def test_a_team_is_matched_by_name_not_by_a_participants_number():
    sheet = "Identifier,Full name,Gruppe,Grade\nP 1,A,Red,{0}\nP 2,B,Red,{0}\nP 3,C,Blue,\n"
    content, _ = filled(fill_moodle, sheet.format("").encode(), student("Red", "4", "moodle", "3"))
    assert content == sheet.format("4").encode()


GRADEBOOK = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (5501),Maze (5502),Current Score\n"
    ",,,,,,Manual Posting,\n"
    "    Points Possible,,,,,5.00,10.00,(read only)\n"
    '"One, S",1201,s1,one,Lab,1.00,{},20\n'
    '"Two, S",1202,s2,two,Lab,2.00,{},40\n'
    '"Three, S",1203,s3,three,Lab,3.00,EX,60\n'
)


def test_a_canvas_gradebook():
    students = (
        student("a", "8.25", "canvas", "1201"),
        student("two", "2"),
        student("c", "1", "canvas", "1203"),
    )
    content, outcome = filled(fill_canvas, GRADEBOOK.format("", "").encode(), *students)
    assert content == GRADEBOOK.format("8.25", "2").encode()
    assert (outcome.filled, outcome.without_submission) == (2, [])
    assert "excused" in outcome.left_alone[0]
    with pytest.raises(UsageError, match=r"--grade-column.*Quiz \(5501\)"):
        filled(fill_canvas, GRADEBOOK.replace("Maze", "Lab").encode(), *students)
    with pytest.raises(UsageError, match="no row"):
        filled(fill_canvas, GRADEBOOK.encode(), student("nobody", "1"))


def test_from_a_moodle_download_to_its_uploads():
    make_assignment("a", cases=numbered_cases(10))
    hostile = "def f(x):\n    print('\\0]]><b>')\n    raise OSError('=1+1')"
    folders = "Zoë One_11_assignsubmission_file", "=SUM(A1)<b>&_12_assignsubmission_file_"
    download = zipped({f"{folders[0]}/answer.py": IDENTITY, f"{folders[1]}/answer.py": hostile})
    write(".", {"class.zip": download, "sheet.csv": WORKSHEET.format("", "")})
    grader("grade", "a", "class.zip", "--out", "out")
    assert "Filled in 2 grades" in grader("export", "moodle", "out", "sheet.csv", "--overwrite")
    with open("out/moodle-worksheet.csv", encoding="utf-8") as file:
        assert [row["Grade"] for row in csv.DictReader(file)] == ["10", "0"]
    with zipfile.ZipFile("out/moodle-feedback.zip") as archive:
        assert set(archive.namelist()) == {f"{folder}/feedback.html" for folder in folders}
    with open("out/grades.csv", encoding="utf-8-sig") as file:
        rows = list(csv.reader(file))
    assert [row[1:3] for row in rows[1:]] == [["'=SUM(A1)<b>&", "0"], ["Zoë One", "10"]]

    grader("export", "junit", "out")
    suites = ElementTree.parse("out/junit.xml").getroot()
    assert [suites.get(key) for key in ("tests", "failures", "errors")] == ["20", "10", "0"]
    assert suites[0].get("name") == "=SUM(A1)<b>&_12"
    assert suites[0].find("testcase/system-out").text == "\\x00]]><b>\n"


def test_canvas_is_understood_in_another_language():
    sheet = GRADEBOOK.replace("Points Possible,,,,,5.00,10", "Punti possibili,,,,,5.00,20")
    with pytest.raises(UsageError, match="out of 20"):
        filled(fill_canvas, sheet.encode(), student("a", "1", "canvas", "1201"))


def test_grades_above_the_maximum_are_named():
    sheet = "Identifier,Full name,Status,Grade,Maximum grade\nP 11,One,Submitted,,5\n"
    (above,) = filled(fill_moodle, sheet.encode(), ONE, scale=False)[1].warnings
    assert "Moodle will skip them: One (P 11)" in above


TEAMS = "Identifier,Full name,Group,Grade\nP 11,Ada,{},{}\nP 12,Bo,Herons,{}\nP 14,Cy,Herons,{}\n"


@pytest.mark.parametrize(
    ("cell", "folder", "grade"),
    [
        ("Team 1: Owls", "Team 1 Owls", "4"),
        ("R&D/O'Neil_2", "RDONeil 2", "4"),
        ("Ada", "Ada", "4"),
        ("Renamed", "Owls", ""),
    ],
)
def test_a_teams_grade_never_goes_to_the_participant_with_its_number(cell, folder, grade):
    sheet = TEAMS.format(cell, "", "", "").encode()
    teams = student(folder, "4", "moodle", "12"), student("Herons", "1", "moodle", "11")
    assert filled(fill_moodle, sheet, *teams)[0] == TEAMS.format(cell, grade, 1, 1).encode()
    assert filled(fill_moodle, sheet, teams[0], student("Cy", "2"))[1].filled == 1 + bool(grade)


def test_an_older_moodle_has_a_folder_for_each_member_of_a_team():
    sheet = TEAMS.format("Owls", "", "", "").encode()
    content, _ = filled(fill_moodle, sheet, student("Herons-Bo", "4", "moodle", "12"))
    assert content == TEAMS.format("Owls", "", 4, "").encode()


def test_feedback_in_a_team_assignment_is_not_sent_by_a_participants_number():
    sheet = TEAMS.format("Owls", "", "", "").encode()
    _, outcome = filled(fill_moodle, sheet, student("ada", "4"), student("herons", "2"))
    assert (outcome.filled, outcome.participants) == (3, {})
    assert "no feedback file" in outcome.warnings[0]


def test_a_late_penalty_is_explained_and_warned_of():
    changes = {
        "penalty": Penalty(Decimal("0.85"), "1 day late."),
        "adjustments": (Adjustment("Good <tests>.", Decimal(1)),),
    }
    content, outcome = filled(
        fill_moodle, WORKSHEET.format("", "").encode(), replace(ONE, **changes)
    )
    said = (
        "Score before the late penalty: 8.5 of 10. Penalty: 0.85. 1 day late. Good &lt;tests&gt;."
    )
    assert content == WORKSHEET.format("7.65", f"{COMMENT} {said} (+1)").encode()
    assert "taken twice" in outcome.warnings[0]
    late = replace(student("a", "5", "canvas", "1201"), **changes)
    assert (
        "Canvas's own late policy" in filled(fill_canvas, GRADEBOOK.encode(), late)[1].warnings[0]
    )


BRIGHTSPACE = (
    "OrgDefinedId,Username,Last Name,First Name,Quiz Points Grade <Numeric MaxPoints:5>,"
    "Maze Points Grade <Numeric MaxPoints:10 Weight:2.5>,End-of-Line Indicator\r\n"
    "#001,#aquill,Quill,Ada Mae,1,{},#\r\n"
    "#002,#bfenn,Fenn,Bo,2,{},#\r\n"
    "#003,#cmoor,Moor,Cy,,,#\r\n"
    "#004,#cmoor2,Moor,Cy,,,#\r\n"
)
BRIGHTSPACE_IMPORT = (
    "OrgDefinedId,Username,"
    "Maze Points Grade <Numeric MaxPoints:10 Weight:2.5>,End-of-Line Indicator\r\n"
    "#001,#aquill,{},#\r\n#002,#bfenn,{},#\r\n#003,#cmoor,,#\r\n#004,#cmoor2,,#\r\n"
)


def test_a_brightspace_gradebook_is_matched_by_name_but_never_among_namesakes():
    students = [
        replace(student(name, score, "brightspace", score), id=f"{name}_{score}")
        for name, score in (("Ada Mae Quill", "7"), ("Cy Moor", "3"))
    ]
    sheet = BRIGHTSPACE.format("", "").encode()
    content, outcome = filled(fill_brightspace, sheet, *students, student("bfenn", "2.5"))
    assert content == BRIGHTSPACE_IMPORT.format("7", "2.5").encode()
    assert outcome.without_row == ["Cy Moor_3"]
    with pytest.raises(UsageError, match="out of 5"):
        filled(fill_brightspace, sheet, *students, grade_column="quiz")


def test_each_member_of_a_gradescope_group_gets_its_grade():
    group = student("aquill@example.org + x@example.org", "6", "gradescope")
    group = replace(group, name="A. Quill + Bo Fenn")
    content, _ = filled(fill_brightspace, BRIGHTSPACE.format("", "").encode(), group)
    assert content == BRIGHTSPACE_IMPORT.format("6", "6").encode()
