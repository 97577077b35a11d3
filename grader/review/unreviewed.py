"""Each student's result before any decision is applied. Every grading saves them.

From this file, the marking server reviews a student again without the submissions, the sandbox or
the folder's lock.
"""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.common.errors import UsageError
from grader.common.markers import RESULTS_MARKER
from grader.model.results import SubmissionResult
from grader.model.submission import Submission
from grader.review import bindings, symptoms
from grader.review.history import History, Snapshot
from grader.review.work_hash import marked_version, work_hash

FILE = f"{RESULTS_MARKER}/unreviewed.jsonl"


class Unreviewed(Struct, frozen=True):
    """All that `Reviewer` needs of one student."""

    result: SubmissionResult  # with its symptoms and its version
    submission: Submission  # Once it is saved, this has no `work`.
    code_hash: str
    data_hash: str
    snapshot: Snapshot | None  # of the last grading

    @classmethod
    def of(cls, result: SubmissionResult, submission: Submission, history: History) -> "Unreviewed":
        code, data = work_hash(result), bindings.data_digest(submission)
        found = symptoms.find(result, history.case_ages, history.symptom_ids)
        result = replace(result, symptoms=found, version=marked_version(result, code, data))
        return cls(result, submission, code, data, history.recall(result.id))


def serialize(student: Unreviewed, now: Snapshot) -> bytes:
    """One line of the file. A notebook is saved without its outputs, which may be large."""
    pairs = zip(student.result.exercises, student.submission.work, strict=True)
    exercises = tuple(replace(exercise, notebook=work.notebook) for exercise, work in pairs)
    record = replace(
        student,
        result=replace(student.result, exercises=exercises),
        submission=replace(student.submission, work=()),
        snapshot=now,
    )
    try:
        return msgspec.json.encode(record) + b"\n"
    except UnicodeEncodeError:  # A file's name may not be UTF-8. Only `json` can escape that.
        return json.dumps(msgspec.to_builtins(record)).encode() + b"\n"


def read(folder: Path) -> dict[str, Unreviewed]:
    try:
        with (folder / FILE).open("rb") as file:
            students = [msgspec.convert(json.loads(line), Unreviewed) for line in file]
    except (OSError, ValueError, msgspec.ValidationError):
        raise UsageError(
            f"{folder} has no results from this version of the grader. Run `grader grade` with "
            f"--out {folder} first"
        ) from None
    return {student.result.id: student for student in students}


def lazy_results(folder: Path) -> Callable[[str], SubmissionResult | None]:
    """Looks up a student's saved result. The file is read only if one is asked for."""

    @cache
    def load() -> dict[str, Unreviewed]:
        try:
            return read(folder)
        except UsageError:
            return {}

    return lambda student: load()[student].result if student in load() else None
