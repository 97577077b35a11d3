"""A TA's decisions, through several gradings of one class."""

import csv
import json
from decimal import Decimal
from pathlib import Path

import pytest
from made_up import case, student, wrong
from support import IDENTITY, make_assignment, numbered_cases, results, write

from grader import api
from grader.common.errors import UsageError
from grader.report import results_json
from grader.review import overrides

ZERO = "def f(x):\n    return 0\n"
HALF = student("s", case("one"), wrong("two"))
SYMPTOM = f'[symptom."{HALF.symptoms[0].id}"]\n'


def decisions(written):
    return overrides.read(write("out", {"overrides.toml": written}))


def grade(**options):
    return api.grade(api.load("a"), "class", "out", jobs=1, time_scale=5, **options)


@pytest.mark.parametrize(
    ("written", "score", "comments"),
    [
        ('[student.s]\nreason = "Neat."', "1", ["Neat."]),
        ("[student.s]\nadd = 0.1", "1.1", []),
        ("[student.s]\nadd = 5", "2", []),
        ("[student.s]\nadd = -5", "0", []),
        (f'{SYMPTOM}add = 5\ncomment = "All."\n[student.s]\nadd = -4.5', "1.5", ["All."]),
        (f'{SYMPTOM}add = 1\ncomment = "B"\n[student.s]\nscore = 0\nreason = "A"', "0", ["A", "B"]),
        ('[symptom.other]\nadd = 1\ncomment = "Not theirs."', "1", []),
    ],
)
def test_points_and_comments_reach_the_result(written, score, comments):
    result = decisions(written).apply(HALF)
    assert (result.score, result.comments) == (Decimal(score), comments)


@pytest.mark.parametrize(
    ("written", "complaint"),
    [
        ('[student.s]\nscore = 1\nadd = 1\nreason = "x"', "either `score` or `add`"),
        ("[student.s]\nscore = 1", "needs a `reason`"),
        ("[student.s]\nadd = nan", "write a number, not nan"),
        ('[student.s]\ndue = "Friday"', "write a date"),
        ("[student.s]\nhanded_in = 2025-10-11", "time of day too"),
        ('[student.s]\ncomment = "x"', "written as `reason`"),
        ("[symptom.x]\nscore = 1", "unknown key 'score'"),
    ],
)
def test_a_decision_that_makes_no_sense_is_refused(written, complaint):
    with pytest.raises(UsageError, match=complaint):
        decisions(written)


def test_one_file_or_several_can_be_picked():
    written = '[student.a]\nfile = "x.py"\n[student.b]\nfile = ["x.py", "y.py"]\n[student.c]'
    assert decisions(written).picks == {"a": ["x.py"], "b": ["x.py", "y.py"]}


def test_a_comment_for_a_group_outlasts_a_new_student_and_a_new_case():
    make_assignment("a", cases=numbered_cases(2))
    write("class", {"right.py": IDENTITY, "zero.py": ZERO})
    grade()
    symptom = results("out")["zero"]["symptom"]
    assert results("out")["right"]["symptom"] is None

    decided = decisions(f'[symptom."{symptom}"]\nadd = 0.5\ncomment = "Return x itself."')
    stored = results_json.read(Path("out")).submissions
    assert [decided.are_applied_to(result) for result in stored] == [True, False]
    summary = grade()
    assert summary.cases_run == 0
    assert str(summary.moves[0]) == "zero: 1 -> 1.5, the points added by hand went from 0 to 0.5"
    assert all(map(decided.are_applied_to, results_json.read(Path("out")).submissions))

    make_assignment("a", cases=numbered_cases(3))
    write("class", {"also.py": "def f(number):\n    return number * 0"})
    grade()
    assert [result["score"] for result in results("out").values()] == [1.5, 3, 1.5]
    assert "Return x itself." in Path("out/feedback/also.html").read_text("utf-8")
    assert "Return x itself." not in Path("out/feedback/right.html").read_text("utf-8")


def test_a_fixed_score_is_flagged_from_a_change_until_it_is_confirmed():
    def flags():
        return [row.concerns[-1].words for row in grade().overview.needs_a_look]

    make_assignment("a", cases=numbered_cases(2))
    write("class", {"zero.py": ZERO})
    decisions('[student.zero]\nscore = 1.5\nreason = "On appeal."')
    assert flags() == []
    write("class", {"zero.py": IDENTITY})
    flag = (
        "since the score was fixed at 1.5, the submission has changed and the automatic score "
        "has changed from 1 to 2"
    )
    assert flags() == flags() == [flag]
    assert results("out")["zero"]["score"] is None
    assert json.loads(Path("out/results.json").read_text())["alerts"][0]["students"] == ["zero"]
    decisions('[student.zero]\nscore = 1.5\nreason = "On appeal, for the first version."')
    assert flags() == []


def test_a_moodle_worksheet_gives_the_times_and_path_finds_the_file():
    make_assignment("a", '[late]\ndue = 2025-10-10\ntimezone = "Europe/Rome"\nper_day = 0.1')
    folder = "Made Up_7_assignsubmission_file"
    write("class", {f"{folder}/week1/answer.py": ZERO, f"{folder}/week2/answer.py": IDENTITY})
    sheet = (
        "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (submission)\n"
        'Participant 7,Made Up,Submitted for grading,,1.00,"Sunday, 12 October 2025, 9:22 AM"\n'
    )
    grade(times=write(".", {"sheet.csv": sheet}) / "sheet.csv", path="week2/*.py")
    (result,) = results("out").values()
    assert (result["score"], result["timing"]["handed_in"]) == (0.8, "2025-10-12 09:22:00+02:00")


def test_changing_the_late_policy_moves_scores_and_runs_no_case():
    policy = '[late]\ndue = 2025-10-10\ntimezone = "Europe/Oslo"\nper_day = 0.1\n'
    make_assignment("a", policy, cases=numbered_cases(2))
    write("class", {f"{name}.py": IDENTITY for name in ("excused", "late", "unknown")})
    handed_in = "handed_in = 2025-10-12T09:00:00"
    decisions(f"[student.late]\n{handed_in}\n[student.excused]\n{handed_in}\ndue = 2025-10-12")
    assert [alert.students for alert in grade().overview.alerts] == [("unknown",)]
    assert [result["score"] for result in results("out").values()] == [2, 1.6, 2]

    settings = Path("a/assignment.toml")
    settings.write_text(settings.read_text().replace("0.1", "0.25"))
    summary = grade()
    assert summary.cases_run == 0
    assert [str(move) for move in summary.moves] == ["late: 1.6 -> 1, the late penalty changed"]
    line = list(csv.DictReader(Path("out/grades.csv").read_text().splitlines()))[1]
    assert (line["score_before_penalty"], line["penalty"], line["score"]) == ("2", "1", "1")
    assert line["penalty_reason"] in Path("out/feedback/late.html").read_text("utf-8")
    assert "2 days late" in line["penalty_reason"]
