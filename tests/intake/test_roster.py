"""A roster says whose each submission is, and no grade goes to the wrong person. All is made up."""

import csv
import zipfile
from pathlib import Path

import pytest

from grader.common.errors import UsageError
from grader.intake import roster
from grader.lms import matching, roster_sheet
from grader.lms.sheets import Row
from grader.marking.pages import Pages
from grader.marking.session import Session
from grader.model.results import Origin
from grader.model.submission import Submission
from tests.support import IDENTITY, grader_here, make_assignment, results, write

CLASSROOM = """\
"identifier","github_username","github_id","name","group_name"
"1201","ada99","9001","Ada Quill",""
"1202","ann","9002","Ann Reed",""
"1203","Mary-Ann","9003","Mary Stone",""
"1204","cyx","9004","Cyrus Vale","Équipe #2"
"1205","dix","9005","Dinah Wren","Équipe #2"
"""


def applied(sheet, *submissions):
    Path("roster.csv").write_text(sheet, "utf-8")
    given = [Submission(each) if isinstance(each, str) else each for each in submissions]
    return roster.apply(given, Path("roster.csv"), "maze")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "expected",
    [
        {"hw1-ada99": "Ada Quill"},
        {"hw1-ann": "Ann Reed", "hw1-mary-ann": "Mary Stone"},
        {"hw1-ada99": "Ada Quill", "hw1-jo-ann": ""},
        {"lab-mary-ann": "Ann Reed", "lab-mary-ada99": "Ada Quill"},
        {"hw1-mary-ann": ""},
        {"maze-ada99": "Ada Quill", "ann": "Ann Reed", "old-dix": ""},
        {"ada99": "Ada Quill", "jo-ann": "", "01203": "Mary Stone", "Vale, Cyrus": "Cyrus Vale"},
        {"cs-1-hw-equipe-2": "Cyrus Vale + Dinah Wren", "cs-1-hw-ADA99": "Ada Quill"},
        {"hw1-ada99": "Ada Quill", "hw1-9002": "", "hw1-ada9": ""},
    ],
)
def test_a_folder_finds_its_owner_or_is_named(expected):
    found, findings = applied(CLASSROOM, *expected)
    assert {each.id: each.name for each in found} == expected
    unowned = [folder for folder, name in expected.items() if not name]
    assert [problem.split()[0] for problem in findings.problems] == unowned


@pytest.mark.parametrize(
    "sheet",
    [
        "Login;Name\nada99;Ada Quill\n",
        "Class list\n\nSurname\tFirst name\tE-mail\nQuill\tAda\tada99@example.org\n",
        "Nome,Cognome,Matricola,GitHub\nAda,Quill,1201,https://github.com/ada99\n",
        "identifier,github_username,github_id,name\nAda Quill,ada99,1,xX ada Xx\n",
    ],
)
def test_other_sheets_are_read(sheet):
    assert applied(sheet, "hw1-ada99")[0][0].name == "Ada Quill"


@pytest.mark.parametrize(
    ("sheet", "words"),
    [
        ("a,b,c\n1,2,3\n", "no column 'login'"),
        ("login,name\n", "lists nobody"),
        ("name,login\nQuill, Ada,ada99\n", "more cells than headings"),
        ("login,name,login\na,b,c\n", "more than one column"),
        ("login,name\nben,Ben\n", "no row of roster.csv matches"),
    ],
)
def test_an_unusable_roster_is_refused(sheet, words):
    with pytest.raises(UsageError, match=words):
        applied(sheet, "hw1-ada99")


def test_a_teams_number_is_no_student_number():
    with pytest.raises(UsageError, match="needs a column 'team'"):
        applied("id,name\n1,Ada Quill\n2,Ann Reed\n", "team-1", "team-2")


def test_downloads_are_matched_but_never_by_the_lms_own_number():
    found, _ = applied(
        CLASSROOM,
        Submission("quillada_1202", "quillada", origin=Origin("canvas", "1202")),
        Submission("Reed, Ann_1203", "Reed, Ann", origin=Origin("moodle", "1203")),
        Submission("m@example.org", "M", origin=Origin("gradescope", numbers=("1203",))),
    )
    assert [each.name for each in found] == ["Ada Quill", "Ann Reed", "Mary Stone"]


@pytest.mark.parametrize(
    ("people", "rows", "expected"),
    [
        # A GitHub username is another student's login.
        ("ada,1,Ada Q,", [["Ada Q", "1", "aq"], ["Ada Z", "2", "ada"]], {"1": "ada"}),
        ("ada,1,,", [["Ada Z", "2", "ada"]], {}),
        ("ada,,Ada O\u2019Q,", [["O'Q, Ada", "1"]], {"1": "ada"}),
        # The number is another student's.
        ("ada,2,Ada Q,", [["Ada Q", "1"], ["Ben R", "2"]], {}),
        ("ada,2,Ada Q,\nben,2,Ben R,", [["Ada Q", "1"], ["Ben R", "2"]], {"1": "ada", "2": "ben"}),
        # Namesakes.
        ("ada,1,Ada Q,\nben,2,Ada Q,", [["Ada Q", "2"], ["Ada Q", "1"]], {"1": "ada", "2": "ben"}),
        ("ada,,Ada Q,\nabsent,,Ada Q,", [["Ada Q", "2"]], {}),
        ("ada,1,Ada Q,\nben,2,Ben R,", [["Ada Q", "7"], ["Ben R", "2"]], {"2": "ben"}),
        # Addresses.
        ("ada,,Ada Q,a@x.org", [["Al P", "1", "a@y.org"]], {}),
        ("ada,,Ada Q,a@x.org", [["Adelaide Q", "1", "a"]], {"1": "ada"}),
    ],
)
def test_a_row_gets_only_its_own_students_grade(people, rows, expected):
    folders = [login for login in ("ada", "ben") if f"{login}," in people]
    found, _ = applied(f"github,number,name,email\n{people}\n", *folders)
    matched = matching.by_identity({Row(cells, cells, "\n"): cells for cells in rows}, found)
    assert {row[1]: each.id for row, each in matched.items()} == expected


def column(path, key, value):
    with open(path, encoding="utf-8-sig") as file:
        return {row[key]: row[value] for row in csv.DictReader(file) if row[key]}


def test_from_folders_and_a_roster_to_every_gradebook():
    make_assignment(Path("hw"))
    people = {"1201": "Quill", "1202": "Reed", "1203": "Stone", "1204": "Vale", "1205": "Wren"}
    sheets = {
        "canvas": ("Student,ID,SIS User ID,Test (5)\n", "{1},7{0},{0},\n"),
        "brightspace": ("OrgDefinedId,Last Name,Test Points Grade\n", "#{0},{1},\n"),
        "moodle": ("Identifier,Full name,ID number,Grade\n", "Participant 7{0},{1},{0},\n"),
    }
    for lms, (header, line) in sheets.items():
        write(".", {f"{lms}.csv": header + "".join(line.format(*each) for each in people.items())})
    write(".", {"roster.csv": CLASSROOM, "class/hw1-mary-ann/answer.py": "def f(x): pass\n"})
    for folder in "ada99", "equipe-2", "jo-ann":
        write("class", {f"hw1-{folder}/answer.py": f"# By Ada Quill, 1201\n{IDENTITY}"})

    status, said = grader_here("grade hw class --out out --jobs 1 --roster roster.csv")
    assert status == 0, said
    assert "Ann Reed (1202, ann)" in said
    assert "hw1-jo-ann matches no row" in said
    assert "Ann Reed" in Path("out/index.html").read_text("utf-8")
    grades = {"1201": "1", "1203": "0", "1204": "1", "1205": "1"}
    assert column("out/grades.csv", "number", "score") == grades
    for lms in sheets:
        assert grader_here(f"export {lms} out {lms}.csv")[0] == 0
        (path,) = Path("out").glob(f"{lms}-*.csv")
        cells = [line.rpartition(",")[2] for line in path.read_text().splitlines()[1:]]
        assert cells == ["1", "", "0", "1", "1"]
    assert len(zipfile.ZipFile("out/moodle-feedback.zip").namelist()) == 4

    session = Session(Path("out").resolve(), "ta")
    pages = Pages(session, "/")
    assert b"Ann Reed" in pages.class_page()
    session.hidden = True
    shown = pages.class_page() + pages.roster() + pages.student("hw1-ada99.html")
    assert not [word for word in (*people.values(), "ada99", ", 1201") if word.encode() in shown]

    # The folder remembers the roster. Two submissions of one person wait for the TA.
    Path("roster.csv").unlink()
    write("class", {"1201/answer.py": "def f(x): pass\n"})
    assert grader_here("grade hw class --out out --jobs 1")[0] == 3
    graded = results("out")
    assert graded["1201"]["score"] is graded["hw1-ada99"]["score"] is None
    assert grader_here("export canvas out canvas.csv")[0] == 3
    assert column("out/canvas-gradebook.csv", "ID", "Test (5)")["71201"] == ""
    code = graded["hw1-ada99"]["release_codes"][0]
    write("out", {"overrides.toml": f'[student."hw1-ada99"]\nrelease = "{code}"\n'})
    grader_here("grade hw class --out out --jobs 1")
    grader_here("export canvas out canvas.csv")
    assert column("out/canvas-gradebook.csv", "ID", "Test (5)")["71201"] == "1"


def test_a_name_from_a_github_profile_finds_no_row():
    rows = "1201,ada99,1,Bo Vale\nCy Moss,cy,2,Cy Moss\n"
    Path("roster.csv").write_text("identifier,github_username,github_id,name\n" + rows)
    people = [row.person for row in roster_sheet.read(Path("roster.csv"))]
    assert [person.match_by_name for person in people] == [False, True]
