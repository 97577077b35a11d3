"""Classroom 50's result.json."""

import json
import subprocess
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal

from grader.common.results import SubmissionResult


def render(result: SubmissionResult, environment: Mapping[str, str]) -> str:
    points = [p for case in result.cases for p in (case.score or Decimal(0), case.max_score)]
    # It takes only integers. Rounding would change the score, so all points are scaled alike.
    unit = next(10**n for n in range(11) if all(p * 10**n % 1 == 0 for p in points))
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


def _commit_time() -> datetime:
    try:
        command = ["git", "show", "--no-patch", "--format=%ct"]
        return datetime.fromtimestamp(int(subprocess.run(command, capture_output=True).stdout), UTC)
    except (OSError, ValueError):
        return datetime.now(UTC)
