"""Renders the result.json that `grader check --classroom50` writes for Classroom 50."""

import json
import subprocess
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal

from grader.model.results import SubmissionResult


def render(result: SubmissionResult, environment: Mapping[str, str]) -> str:
    unit = _whole_number_factor(result)
    tests = [
        {
            "test-name": case.name,
            "passed": case.passed,
            "score": int((case.score or 0) * unit),
            "max-score": int(case.max_score * unit),
            "verdict": case.verdict,
        }
        for case in result.cases
    ]
    variable = environment.get
    record = {
        "schema": "classroom50/result/v1",
        "classroom": variable("CLASSROOM", ""),
        "assignment": variable("ASSIGNMENT", ""),
        "owner": variable("OWNER") or variable("USERNAME", ""),
        "assignment_type": variable("ASSIGNMENT_TYPE", "individual"),
        "submission": variable("SUBMISSION_TAG", ""),
        "commit": variable("COMMIT_URL", ""),
        "release": variable("RELEASE_URL", ""),
        "review": variable("REVIEW_URL") or variable("COMMIT_URL", ""),
        "datetime": _commit_time().strftime("%Y-%m-%dT%H:%M:%SZ"),
        "score": int((result.score or 0) * unit),
        "max-score": int(result.max_score * unit),
        "tests": tests,
    }
    return json.dumps(record, indent=1) + "\n"


def _whole_number_factor(result: SubmissionResult) -> int:
    """Classroom 50 takes only integers. Rounding would change the score, so points are scaled."""
    points = [case.max_score for case in result.cases]
    points += [case.score or Decimal(0) for case in result.cases]
    factor = 1
    while any(each * factor % 1 for each in points):
        factor *= 10
    return factor


def _commit_time() -> datetime:
    """When the checked-out commit was made, or now if git can't say."""
    try:
        command = ["git", "show", "--no-patch", "--format=%ct"]
        return datetime.fromtimestamp(int(subprocess.run(command, capture_output=True).stdout), UTC)
    except (OSError, ValueError):
        return datetime.now(UTC)
