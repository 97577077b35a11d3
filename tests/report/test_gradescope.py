"""The late policy inside Gradescope's autograder."""

import json
import sys
from datetime import datetime
from decimal import Decimal
from io import BytesIO
from zipfile import ZipFile

import pytest
from made_up import case, student
from support import IDENTITY, make_assignment, needs_linux, run, write

from grader.handout import autograder
from grader.loading import load as loading
from grader.model.late import LatePolicy
from grader.report import gradescope

POLICY = LatePolicy(
    due=datetime(2025, 10, 10, 23, 59), timezone="Europe/Rome", per_day=Decimal("0.1")
)
DUE = {"due_date": "2025-10-10T14:59:00.000000-07:00"}


def report(metadata):
    result = student("s", case("open"), case("secret", hidden=True))
    timed = gradescope.with_lateness(result, POLICY, metadata.encode())
    return json.loads(gradescope.render(timed, "full", {}.get))


def metadata(own_dates):
    handed_in = "2025-10-11T15:22:32.365935-07:00"
    users = [{"name": "Made Up", "assignment": own_dates}]
    return json.dumps({"created_at": handed_in, "assignment": DUE, "users": users})


@pytest.mark.parametrize("own_dates", [None, DUE])
def test_the_penalty_is_taken_and_does_not_give_away_the_hidden_score(own_dates):
    written = report(metadata(own_dates))
    assert written["score"] == sum(test["score"] for test in written["tests"]) == 1.6
    assert "2 days late" in written["output"]
    assert written["tests"][-1]["visibility"] == "after_published"


def test_a_students_own_due_date_is_an_extension():
    assert report(metadata({"due_date": "2025-10-12T14:59:00-07:00"}))["score"] == 2


@pytest.mark.parametrize("unusable", ["", "{}", '{"created_at": "soon"}'])
def test_an_unknown_time_costs_nothing_and_is_reported(unusable):
    written = report(unusable)
    assert written["score"] == 2
    assert "time is unknown" in written["output"]


@needs_linux
def test_the_autograder_zip_takes_the_penalty(tmp_path):
    policy = '[late]\ndue = 2025-10-10T23:59:00\ntimezone = "Europe/Rome"\nper_day = 0.1'
    assignment = loading.load(make_assignment(tmp_path / "assignment", policy))
    root = tmp_path / "autograder"
    ZipFile(BytesIO(autograder.build(assignment, 1))).extractall(root / "source")
    write(root, {"submission/answer.py": IDENTITY, "submission_metadata.json": metadata(None)})
    (root / "venv").symlink_to(sys.prefix)

    run("bash", root / "source/run_autograder")
    assert json.loads((root / "results/results.json").read_text())["score"] == 0.8
