"""Whose each file of a download is, and when it was handed in."""

from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import INTAKE_EXERCISE, write, zipped

from grader.common.errors import UsageError
from grader.intake.reading import read_class
from grader.intake.times import with_worksheet_times
from grader.model.results import Origin
from grader.model.submission import Submission

A, B = (f"def f(x):\n    return {n}\n" for n in range(2))


def read(files, picks=None):
    write(".", {"class.zip": zipped(files)})
    intake = read_class(Path("class.zip"), SimpleNamespace(exercises=[INTAKE_EXERCISE]), picks)
    assert intake.ignored == []
    return {submission.id: submission for submission in intake.submissions}


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["team_101_4711_90001_", "herons_4712_90002_"], ["herons_4712", "team_101_4711"]),
        (["team_101_4711_90001_", "team_102_4712_90002_"], ["team_101_4711", "team_102_4712"]),
        (["g_2025_4711_9001_", "herons_4712_9002_"], ["g_2025_4711", "herons_4712"]),
        (["team_101_LATE_4711_90001_"], ["team_101_4711"]),
        (["ada_4711_90001_2025_", "bo_4712_90002_"], ["ada_4711", "bo_4712"]),
        (["ada_4711_90001_1812345_", "bo_4712_90002_1812346_"], ["ada_4711", "bo_4712"]),
    ],
)
def test_a_number_in_a_canvas_name_is_not_taken_for_the_users_id(names, ids):
    assert list(read({f"{name}answer.py": A for name in names})) == ids


def test_canvas_gives_lateness_but_no_time():
    found = read({"a_LATE_101_1_answer.py": A, "b_102_2_answer.py": A})
    assert [(s.marked_late, s.handed_in) for s in found.values()] == [(True, None), (False, None)]


def test_the_time_is_that_of_the_attempt_that_is_graded():
    attempt = "Hw_a_attempt_2026-03-0{}-18-05-41_{}".format
    found = read({attempt(1, "answer.py"): A, attempt(2, "report.pdf"): ""})
    assert found["a"].handed_in == datetime(2026, 3, 1, 18, 5, 41)


@pytest.mark.parametrize("shape", ["{}/{}", "wrapper/{}/{}", "{} - {}"])
def test_brightspace_grades_the_latest_upload(shape):
    uploads = {
        ("11-77 - Ada Quill - Sep 30, 2025 1159 PM", "answer.py"): A,
        ("11-77 - Ada Quill - Oct 9, 2025 905 PM", "answer.py"): B,
        ("11-77 - Ada Quill - Oct 9, 2025 1005 AM", "answer.py"): A,
        ("12-77 - Bo - Fenn - Oct 1, 2025 12_05 AM", "my - work 2025 1200.py"): A,
        ("13-77 - Ada Quill - 2 ottobre 2025 2105", "answer.py"): A,
    }
    index = "wrapper/index.html" if "wrapper" in shape else "index.html"
    found = read({shape.format(*names): code for names, code in uploads.items()} | {index: ""})
    assert {key: (s.name, s.work[0].source, str(s.handed_in)) for key, s in found.items()} == {
        "Ada Quill_11": ("Ada Quill", B, "2025-10-09 21:05:00"),
        "Ada Quill_13": ("Ada Quill", A, "2025-10-02 21:05:00"),
        "Bo - Fenn_12": ("Bo - Fenn", A, "2025-10-01 00:05:00"),
    }
    assert found["Ada Quill_11"].doubts == ()  # A second upload needs no look.


@pytest.mark.parametrize("shape", ["{} 905 PM/answer.py", "{} 905 PM - answer.py"])
def test_an_unclear_date_leaves_the_choice_of_upload_to_the_ta(shape):
    upload = f"11-77 - Ada - {shape}".format
    files = {upload("3.10.2025"): A, upload("12.9.2025"): B}
    (found,) = read(files).values()
    assert found.handed_in is None
    assert "12.9.2025 905 PM/answer.py and 3.10.2025 905 PM/answer.py" in found.work[0].problem
    (found,) = read(files, {"Ada_11": "3.10.2025 905 PM/answer.py"}).values()
    assert found.work[0].source == A


METADATA = """---
submission_1:
  :submitters:
  - :name: Zoë No
    :sid: 00123
    :email: zoe@example.org
  :created_at: 2025-10-09 21:05:33.123456000 -07:00
  :results: !ruby/hash:Anything {}
submission_2:
  :submitters:
  - {":name": Cy Moor, ":email": cy@example.org}
  - {":name": Bo Fenn, ":sid": 007, ":email": ~}
  :created_at: 2025-10-09 21:05:33 Z
submission_3:
  :submitters:
  - :name: No Files
"""


@pytest.mark.parametrize("wrapper", ["", "assignment_7_export/"])
def test_gradescope_takes_names_and_groups_from_its_metadata(wrapper):
    files = {"submission_1/answer.py": A, "submission_2/answer.py": B}
    files["submission_metadata.yml"] = METADATA
    found = read({wrapper + name: content for name, content in files.items()})
    assert {key: (s.name, s.work[0].source) for key, s in found.items()} == {
        "zoe@example.org": ("Zoë No", A),
        "007 + cy@example.org": ("Bo Fenn + Cy Moor", B),
        "No Files": ("No Files", ""),
    }
    assert found["zoe@example.org"].handed_in == datetime(2025, 10, 10, 4, 5, 33, 123456, UTC)
    assert found["007 + cy@example.org"].handed_in == datetime(2025, 10, 9, 21, 5, 33, tzinfo=UTC)


@pytest.mark.parametrize("metadata", ["", "a: [", "- a", "submission_1: 3"])
def test_damaged_gradescope_metadata_is_refused(metadata):
    with pytest.raises(UsageError, match=r"submission_metadata\.yml can't be read"):
        read({"submission_1/answer.py": A, "submission_metadata.yml": metadata})


ENGLISH = "Identifier,Full name,Status,Grade,Last modified (submission),Last modified (grade)"
ITALIAN = "Identificativo,Nome,Stato,Voto,Ultima modifica (consegna),Ultima modifica (valutazione)"
NORWEGIAN = "Id,Navn,Tilstand,Karakter,Sist endret (innlevering),Sist endret (karakter)"
ADA = Submission("Ada_11", "Ada", origin=Origin("moodle", "11"))


def timed(headings, when, status="Submitted"):
    sheet = f'{headings}\nP11,Ada,{status},,"{when}","Monday, 1 December 2025, 9:00 AM"\n'
    return with_worksheet_times([ADA], write(".", {"sheet.csv": sheet}) / "sheet.csv")[0]


@pytest.mark.parametrize(
    ("headings", "when"),
    [
        (ENGLISH, "Friday, 3 October 2025, 10:22 PM"),
        (ENGLISH, "Friday, October 3, 2025, 10:22\u202fPM"),
        (ENGLISH, "2025-10-03 22:22"),
        (ITALIAN, "venerdì, 3 ottobre 2025, 22:22"),
        (NORWEGIAN, "fredag 3. oktober 2025, kl. 22.22"),
    ],
)
def test_a_worksheets_times_are_read_in_its_language(headings, when):
    found = timed(headings, when)
    assert (found.handed_in, found.unclear_time) == (datetime(2025, 10, 3, 22, 22), "")


@pytest.mark.parametrize("when", ["03/10/2025 22:22", "3 October 2025", "yesterday", "45933.9"])
def test_an_unclear_time_is_never_guessed(when):
    found = timed(ENGLISH, when)
    assert found.handed_in is None
    assert when in found.unclear_time


def test_what_the_status_says_is_passed_on():
    assert timed(ENGLISH, "-") == ADA
    assert timed(ENGLISH, "-", "Submitted - 2 hours late").marked_late
    assert timed(ENGLISH, "-", "Submitted - Extension granted until: x").has_extension
    assert timed(ITALIAN, "-", "Bozza (non consegnato)").is_draft


def test_a_team_takes_its_members_time_and_a_wrong_sheet_is_refused():
    rows = [
        "Identifier,Full name,Group,Grade,Last modified (submission)",
        "P11,Ada,Herons,,1 May 2025 10:00",
        "P12,Bo,A: Owls,,2 May 2025 10:00",
        "P13,Cy,A: Owls,,-",
    ]
    sheet = write(".", {"sheet.csv": "\n".join(rows)}) / "sheet.csv"
    team = Submission("A Owls_11", "A Owls", origin=Origin("moodle", "11"))
    assert with_worksheet_times([team], sheet)[0].handed_in == datetime(2025, 5, 2, 10)
    with pytest.raises(UsageError, match="no row"):
        with_worksheet_times([Submission("nobody")], sheet)
    with pytest.raises(UsageError, match="has no column"):
        timed("a,b,c,d,e,Last modified (grade)", "-")
