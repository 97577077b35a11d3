"""A TA's own decisions, in `overrides.toml` in the results folder."""

import os
from pathlib import Path
from typing import Literal

from pydantic import Field

from grader.assignment import schema
from grader.common import text
from grader.common.errors import UsageError
from grader.common.results import Override

FILE = "overrides.toml"
_TEMPLATE = """\
# Your own decisions. They outlast every regrade: edit this, then run `grader grade` again.
format = 1

# [student."the id in the report"]
# score = 17.5
# reason = "Extension granted."      # The student sees this.
# file = "final/program01.py"        # Which of several files to grade.
"""


class _Decision(schema.Table):
    score: schema.Points | None = None
    reason: str = ""
    file: str = ""


class _OverridesFile(schema.Table):
    format: Literal[1] = 1
    student: dict[str, _Decision] = Field(default_factory=dict)


def offer_template(folder: Path) -> None:
    if not os.path.lexists(folder / FILE):
        (folder / FILE).write_text(_TEMPLATE, "utf-8")


def read(folder: Path) -> tuple[dict[str, Override], dict[str, str]]:
    """By id: the scores that are overridden, and the files that are picked."""
    path = folder / FILE
    if not path.is_file() or (data := schema.read_toml(path)) == {"format": 1}:
        return {}, {}
    decisions = schema.validate(_OverridesFile, data, path).student
    scores = {}
    for student, decision in decisions.items():
        if decision.score is not None:
            if not decision.reason.strip():
                raise UsageError(f"{path}: the score for {student!r} needs a `reason`")
            scores[student] = Override(decision.score, text.printable(decision.reason))
    return scores, {student: d.file for student, d in decisions.items() if d.file}
