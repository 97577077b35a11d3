"""A rubric, from assignment.toml to everything that leaves the grader."""

import csv
import json
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import IDENTITY, PYTEST, grader_here, make_assignment, numbered_cases, run, write

from grader.common.errors import AssignmentError
from grader.handout import packing
from grader.loading.load import load, load_unrecorded

STYLE = '[[rubric]]\nname = "style"\npoints = 4\nabout = "Clear names."\n'
BY_HAND = "Further points are given by hand: 4."
STUDENTS = "ada", "bob", "cy"
# Ada is marked, the markers disagree on Bob, and nobody has marked Cy.
MARKS = {
    "out/marks/marker-one.toml": """
        [student."ada"]
        marks = { style = 3 }
        notes = [{ line = 1, text = "Name <this>." }]
        [student."bob"]
        marks = { style = 1.25 }
    """,
    "out/marks/marker-two.toml": '[student."bob"]\nmarks = { style = 2.75 }',
}
SHEETS = {
    "moodle": (
        "Identifier,Full name,Grade,Maximum Grade,Feedback comments\n",
        "Participant {n},{name},,6,\n",
    ),
    "canvas": (
        "Student,ID,SIS Login ID,Section,Test (7)\nPoints Possible,,,,6\n",
        "{name},{n},{name},A,\n",
    ),
    "brightspace": (
        "Username,Test Points Grade <Numeric MaxPoints:6>,End-of-Line Indicator\n",
        "#{name},,#\n",
    ),
}


@pytest.fixture
def assignment():
    write("class", {f"{name}/answer.py": IDENTITY for name in STUDENTS})
    return make_assignment("hw", STYLE, cases=numbered_cases(2, hidden=[1]))


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_only_fully_marked_work_is_exported(assignment):
    config = Path("hw/assignment.toml")
    with_rubric = config.read_text()
    config.write_text(with_rubric.replace(STYLE, ""))
    assert grader_here("grade hw class --out out --jobs 1")[0] == 0
    config.write_text(with_rubric)  # A rubric may be added to a class that is graded already.
    status, said = grader_here("grade hw class --out out --jobs 1")
    assert status == 0
    assert "Scores that moved" not in said
    assert "No grade yet for 3 submissions, until a person marks style" in said
    assert "grader review out" in said
    assert "Needs a look" not in said
    assert "error" not in said

    write(".", MARKS)
    assert grader_here("grade hw class --out out --jobs 1")[0] == 3
    grades = [
        (row["score"], row["max_score"], row["rubric:style"]) for row in rows("out/grades.csv")
    ]
    assert grades == [("5", "6", "3"), ("", "6", ""), ("", "6", "")]

    for lms, (header, line) in SHEETS.items():
        lines = [line.format(n=n, name=name) for n, name in enumerate(STUDENTS, 1)]
        Path("sheet.csv").write_text(header + "".join(lines))
        status, said = grader_here(f"export {lms} out sheet.csv")
        assert status == 3, said
        assert "held until you decide: bob" in said
        assert "not fully marked: cy" in said
        assert "failed" not in said
        (written,) = Path("out").glob(f"{lms}-*.csv")
        ada, *others = written.read_text().splitlines(keepends=True)[-3:]
        assert ",5" in ada
        assert others == lines[1:]

    comment = rows("out/moodle-worksheet.csv")[0]["Feedback comments"]
    _, rubric, note = comment.split("<br>")
    assert rubric == "style: 3 / 4"
    assert note.startswith("line 1")
    assert note.endswith(": Name &lt;this&gt;.")
    with zipfile.ZipFile("out/moodle-feedback.zip") as archive:
        (page,) = [archive.read(name).decode() for name in archive.namelist()]
    for shown in "style", "Clear names.", "Name &lt;this&gt;.":
        assert shown in page
    for path in Path("out/feedback").iterdir():
        for private in "marker-one", "marker-two", ">1.25", ">2.75", "disagree", "case-1":
            assert private not in path.read_text("utf-8")

    assert grader_here("export junit out")[0] == 3
    suites = ElementTree.parse("out/junit.xml").getroot()
    scores = [suite.find(".//property[@name='score']") for suite in suites]
    assert [None if score is None else score.get("value") for score in scores] == ["5", None, None]
    assert [suite.get("skipped") for suite in suites] == ["0", "1", "1"]


def test_a_check_counts_only_the_cases_and_says_so(assignment):
    write("kit", packing.pack(load(assignment), for_students=True))
    command = "check kit/assignment class/ada/answer.py --classroom50 --out report --jobs 1"
    status, said = grader_here(command)
    assert status == 0
    assert "1 of 1 points" in said
    assert BY_HAND in said
    record = json.loads(Path("result.json").read_text())
    assert (record["score"], record["max-score"]) == (1, 1)
    assert BY_HAND in next(Path("report").glob("*.html")).read_text("utf-8")
    assert BY_HAND in run(*PYTEST, "--assignment=hw", "--submission=class/ada/answer.py")


def test_the_autograder_counts_only_the_cases(assignment):
    write("root/source", packing.pack(load(assignment), for_students=False))
    write("root", {"submission/answer.py": IDENTITY, "results/empty": ""})
    assert grader_here("gradescope-run root --no-require-isolation")[0] == 0
    record = json.loads(Path("root/results/results.json").read_text())
    assert record["score"] == 2
    assert BY_HAND in record["output"]


def test_a_homework_has_its_own_items_and_its_exercises():
    make_assignment("hw/one", STYLE)
    make_assignment("hw/secret", STYLE, cases=numbered_cases(1, hidden=[0]))
    write("hw", {"assignment.toml": f'exercises = ["one", "secret"]\n{STYLE}'})
    homework = load("hw")
    assert [item.name for item in homework.rubric] == ["one/style", "secret/style", "style"]
    assert homework.max_score == 14
    write("kit", packing.pack(homework, for_students=True))
    assert load("kit/assignment").rubric_points == 12


@pytest.mark.parametrize(
    ("tables", "error"),
    [
        (STYLE * 2, "two items are called 'style'"),
        ('[[rubric]]\nname = "style"', "'points' is missing in rubric 'style'"),
        ('[[rubric]]\nname = "style"\npoints = -1', "write a number from 0"),
        ('[rubric]\nname = "style"\npoints = 1', r"write \[\[rubric\]\]"),
    ],
)
def test_a_bad_rubric_is_refused(tables, error):
    config = f'file = "a.py"\nfunction = "f"\n{tables}\n{numbered_cases(1)}'
    with pytest.raises(AssignmentError, match=error):
        load_unrecorded(write("hw", {"assignment.toml": config}))
