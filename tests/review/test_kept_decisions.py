"""A results folder keeps its options, and never loses or misapplies what a person decided."""

import re
import shutil
from pathlib import Path

import pytest
from support import IDENTITY, grader, make_assignment, numbered_cases, results, write

GRADE = "grade", "a", "class", "--out", "out", "--jobs", "1"
ZERO = "def f(x):\n    return 0\n"
LATE = '[late]\ndue = 2025-10-10\ntimezone = "Europe/Rome"\nper_day = 0.1'
MOODLE = "Made Up_7_assignsubmission_file"
SHEET = (
    "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (submission)\n"
    'Participant 7,Made Up,Submitted for grading,,1.00,"Sunday, 12 October 2025, 9:22 AM"\n'
)
TEST = "from p import f\ndef test_a():\n    assert f(1) == 1\n    assert f(2) == 2\n"


def scores():
    return [result["score"] for result in results("out").values()]


def decide(written):
    write("out", {"overrides.toml": written})


def release_code(said):
    return re.search(r'release = "\w+"', said)[0]


@pytest.fixture
def small_class():
    make_assignment("a", cases=numbered_cases(2))
    write("class", {"right.py": IDENTITY, "zero.py": ZERO})
    grader(*GRADE)


@pytest.fixture
def late_class():
    make_assignment("a", LATE)
    write("class", {f"{MOODLE}/week1/answer.py": IDENTITY, f"{MOODLE}/week2/answer.py": IDENTITY})
    write(".", {"sheet.csv": SHEET})
    grader(*GRADE, "--times", "sheet.csv", "--path", "week2/*.py", "--time-scale", "3")
    assert scores() == [0.8]


@pytest.fixture
def class_with_tests():
    write("a", {"assignment.toml": 'file = "p.py"\ntests = ["test_p.py"]', "test_p.py": TEST})
    write("class", {"first/p.py": "f = lambda x: 0", "second/p.py": "f = lambda x: 1"})
    grader(*GRADE)
    decide(f'[symptom."{results("out")["second"]["symptom"]}"]\nadd = 0.5')
    grader(*GRADE)
    assert scores() == [0, 0.5]


def test_options_are_kept_until_they_are_changed_or_forgotten(late_class):
    first = Path("out/results.json").read_bytes()
    Path("sheet.csv").unlink()
    assert "As before: --path week2/*.py, --time-scale 3" in grader(*GRADE)
    assert Path("out/results.json").read_bytes() == first

    grader(*GRADE, "--path", "week1/*.py")
    grader(*GRADE)
    (result,) = results("out").values()
    assert (result["file"], result["score"]) == ("week1/answer.py", 0.8)

    grader(*GRADE, "--forget-options", status=3)
    assert "As before" not in grader(*GRADE, status=3)
    assert scores() == [None]


def test_a_waiver_of_isolation_is_not_kept(small_class):
    usual = Path("out/results.json").read_text().splitlines()[0]
    grader(*GRADE, "--portable")
    grader(*GRADE)
    assert Path("out/results.json").read_text().splitlines()[0] == usual


def test_a_kept_worksheet_is_not_used_once_it_is_out_of_date(late_class):
    write("class", {f"{MOODLE}/week2/answer.py": IDENTITY + "# again"})
    assert "since the worksheet was given" in grader(*GRADE, status=3)
    assert scores() == [None]
    write(".", {"sheet.csv": SHEET.replace("Sunday, 12", "Monday, 13")})
    assert "Give --times again" in grader(*GRADE, status=2)
    grader(*GRADE, "--times", "sheet.csv")
    assert scores() == [0.7]


def test_a_folder_that_kept_no_options_asks_for_those_that_its_results_show(late_class):
    Path("out/.grader/options.json").unlink()
    assert "--times" in grader(*GRADE, status=2)
    grader(*GRADE, "--times", "sheet.csv", "--path", "week2/*.py")
    assert "--time-scale 3" in grader(*GRADE)
    assert scores() == [0.8]


def test_a_score_typed_into_grades_csv_stops_regrades_and_exports(small_class):
    sheet = Path("out/grades.csv")
    typed = sheet.read_text().replace("zero,,1,", "zero,,1.5,")
    sheet.write_text(typed)
    for command in GRADE, ("export", "junit", "out"):
        assert "the score for zero is not the grader's" in grader(*command, status=2)
    assert sheet.read_text() == typed
    sheet.unlink()
    grader(*GRADE)


@pytest.mark.parametrize("name", ["grades.csv", "feedback/zero.html", "index.html", "junit.xml"])
@pytest.mark.slow
def test_every_edited_version_of_a_file_is_kept(small_class, name):
    grader("export", "junit", "out")
    for number in 1, 2:
        with Path("out", name).open("a") as file:
            file.write(f"my note {number}\n")
        decide(f'[student.zero]\nreason = "Comment {number}."')
        assert "has been edited" in grader(*GRADE) + grader("export", "junit", "out")
    kept = [path.read_text("utf-8") for path in Path("out/edited").rglob("*.*")]
    assert sorted(each.rpartition("my note")[2] for each in kept) == [" 1\n", " 2\n"]


def test_a_persons_files_among_the_pages_are_kept(small_class):
    write("out/feedback", {"notes.txt": "one", "new.html": "two", "zero.html": "three"})
    Path("class/zero.py").rename("class/new.py")
    grader(*GRADE)
    assert Path("out/feedback/notes.txt").read_text() == "one"
    kept = {path.name: path.read_text() for path in Path("out/edited").rglob("*.*")}
    assert kept == {"new.html": "two", "zero.html": "three"}


def test_a_copied_folder_or_a_lost_database_is_not_taken_for_an_edit(small_class):
    Path("out").rename("original")
    shutil.copytree("original", "out", copy_function=shutil.copy)
    decide('[student.zero]\nreason = "One."')
    grader(*GRADE)
    Path("out/.grader/results.sqlite").unlink()
    grader(*GRADE)
    assert not Path("out/edited").exists()


def test_an_adjustment_is_held_whenever_the_work_changes(small_class):
    adjustment = '[student.right]\nadd = -0.5\nreason = "No comments."\n'
    decide(adjustment)
    grader(*GRADE)
    write("class", {"right.py": IDENTITY + "# one"})
    for _ in range(2):
        said = grader(*GRADE, status=3)
        assert scores() == [None, 1]
    assert "held at 1.5" in said
    assert "This is not a zero" in Path("out/feedback/right.html").read_text("utf-8")
    grader("export", "junit", "out", status=3)

    decide(adjustment + release_code(said))
    grader(*GRADE)
    assert scores() == [1.5, 1]
    write("class", {"right.py": IDENTITY + "# two"})
    grader(*GRADE, status=3)
    decide('[student.right]\nadd = -0.25\nreason = "Few comments."')
    grader(*GRADE)
    assert scores() == [1.75, 1]


def test_the_amount_shown_is_the_one_that_was_given(small_class):
    decide("[student.zero]\nadd = 17")
    said = grader(*GRADE)
    assert "adjusted by +1, since the score can go no higher" in said
    assert "by hand went from 0 to 1\n" in said
    page = Path("out/feedback/zero.html").read_text("utf-8")
    assert "<td>+1</td>" in page
    assert "+17" not in page


def test_a_misspelt_id_holds_the_grade_that_it_may_mean(small_class):
    decide('[student.zreo]\nscore = 2\nreason = "Oral exam."')
    grader("export", "junit", "out", status=2)
    assert "names 'zreo'" in grader(*GRADE, status=3)
    assert scores() == [2, None]
    grader("export", "junit", "out", status=3)
    decide('[student.zreo]\nscore = 2\nreason = "Oral exam."\nabsent = true')
    grader(*GRADE)
    assert scores() == [2, 1]


@pytest.mark.parametrize("table", ["student.quux", "symptom.quux"])
def test_points_for_nobody_stop_the_grading_and_the_export(small_class, table):
    decide(f"[{table}]\nadd = 1")
    assert "quux" in grader("export", "junit", "out", status=2)
    assert "quux" in grader(*GRADE, status=2)
    grader("export", "junit", "out", status=2)


def test_a_symptoms_points_follow_its_assertion_to_another_line(class_with_tests):
    """The first assertion moves to the line that the second had."""
    write("a", {"test_p.py": "# Homework 1\n" + TEST})
    write("class", {"another/p.py": "f = lambda y: 1"})
    grader(*GRADE)
    assert scores() == [0.5, 0, 0.5]


def test_a_symptom_whose_id_changed_holds_its_students(class_with_tests):
    write("a", {"test_p.py": TEST.replace("test_a", "test_b")})
    for _ in range(2):
        assert "no longer reach this student" in grader(*GRADE, status=3)
        assert scores() == [0, None]
    decide(f'[symptom."{results("out")["second"]["symptom"]}"]\nadd = 0.5')
    grader(*GRADE)
    assert scores() == [0, 0.5]


def test_new_work_leaves_its_old_symptom_behind(class_with_tests):
    write("class", {"second/p.py": "f = lambda x: x"})
    assert "no student has these symptoms" in grader(*GRADE)
    assert scores() == [0, 1]


def test_a_draft_is_held_until_a_score_is_fixed(late_class):
    write(".", {"sheet.csv": SHEET.replace("Submitted for grading", "Draft (not submitted)")})
    assert "draft" in grader(*GRADE, "--times", "sheet.csv", status=3)
    (student,) = results("out")
    decide(f'[student."{student}"]\nscore = 0.5\nreason = "Only a draft."')
    grader(*GRADE)
    assert scores() == [0.5]
