"""A decision holds the grade once the work that it was made for has changed."""

import json
import re
import shutil
from datetime import datetime
from pathlib import Path

import pytest
from support import ROOT, make_assignment, write

from grader import api
from grader.review import bindings

READER = "def f(x):\n    return int(open('n.txt').read())\n"
ADD = '[student.ada]\nadd = -0.5\nreason = "Untidy."\n'


def grade(assignment="a", source="class", out="out", **options):
    return api.grade(api.load(assignment), source, out, jobs=1, require_isolation=False, **options)


def release_code():
    return re.search(r'release = "\w+"', api.read_results("out")[0].holds[0])[0]


@pytest.fixture
def adjusted():
    make_assignment("a")
    write("class", {"ada/answer.py": READER, "ada/n.txt": "1", "bob/answer.py": "f = abs"})
    write("out", {"overrides.toml": ADD})
    assert grade().scores["ada"] == 0.5


def test_a_changed_data_file_is_changed_work_even_after_a_release(adjusted):
    write("class", {"ada/n.txt": "01"})
    assert grade().held == ["ada"]
    write("out", {"overrides.toml": ADD + release_code()})
    assert grade().scores["ada"] == 0.5
    write("class", {"ada/n.txt": "001"})
    assert grade().held == ["ada"]
    write("class", {"ada/n.txt": "1"})
    assert grade().held == []


def test_a_snapshot_from_before_data_files_counted_holds_nobody(adjusted):
    memory = Path("out/.grader/memory.json")
    stored = json.loads(memory.read_text())
    del stored['"student:ada"']["first_data"]
    memory.write_text(json.dumps(stored))
    Path("out/.grader/results.sqlite").unlink()
    assert grade().held == []
    write("class", {"ada/n.txt": "01"})
    assert grade().held == ["ada"]


def test_a_binding_survives_the_students_absence(adjusted):
    shutil.move("class/ada", "away")
    write("class", {"cy/answer.py": "f = int"})
    write("out", {"overrides.toml": ADD + "absent = true"})
    assert "ada: 0.5 -> absent, no longer in the source" in map(str, grade().moves)
    assert not grade().moves
    write("class", {"ada/answer.py": READER + "# new", "ada/n.txt": "1"})
    graded = grade()
    assert (graded.held, [move.why for move in graded.moves]) == (["ada"], ["a new submission"])


def test_a_released_folders_worksheet_stays_bound_to_its_work():
    shutil.copytree(ROOT / "tests/format2/newer", ".", dirs_exist_ok=True)
    with open("submissions/Made-up Right_1_assignsubmission_file/evens.py", "a") as file:
        file.write("# handed in again\n")
    for times in "worksheet.csv", None:
        assert grade("assignment", "submissions", "results", times=times).held == [
            "Made-up Right_1"
        ]


@pytest.mark.parametrize(
    ("day", "hour", "selection", "work", "is_rebound"),
    [
        (13, 9, "same", "new", True),  # a resubmission
        (12, 9, "same", "new", False),  # The worksheet is older than the download.
        (13, 9, "same", "old", False),  # The download is older than the worksheet.
        (12, 10, "same", "old", True),  # The time has moved, but costs the same.
        (12, 9, "other", "new", True),  # The TA has chosen another file.
    ],
)
def test_a_time_is_rebound_unless_only_half_has_changed(day, hour, selection, work, is_rebound):
    old = bindings.Binding(bindings.time_value(datetime(2025, 10, 12, 9), "same"), "old")
    time = datetime(2025, 10, day, hour)
    bound = bindings.bind_time(old, time, selection, work, days_late=lambda time: time.day)
    assert bound == ((bindings.time_value(time, selection), work) if is_rebound else old)
