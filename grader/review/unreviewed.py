"""Each student's result before any decision is applied. Every grading saves them.

From this file, the marking server reviews a student again without the assignment, the
submissions, the sandbox or the folder's lock. Its first line is a `Header`.
"""

import json
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.common.errors import UsageError
from grader.common.markers import RESULTS_MARKER
from grader.model.assignment import Assignment, Case, Exercise, RubricItem
from grader.model.late import LatePolicy
from grader.model.limits import Limits
from grader.model.results import RosterFindings, SubmissionResult
from grader.model.submission import Submission
from grader.review import bindings, symptoms
from grader.review.history import History, Snapshot
from grader.review.work_hash import marked_version, work_hash
from grader.run.config import GradingConfig
from grader.sandbox import Isolation

FILE = f"{RESULTS_MARKER}/unreviewed.jsonl"


class _ExerciseOutline(Struct, frozen=True):
    prefix: str
    file: str
    limits: Limits
    accept: tuple[str, ...]
    has_reference: bool
    case_points: list[tuple[str, Decimal]]
    rubric: tuple[RubricItem, ...]

    def exercise(self) -> Exercise:
        cases = [Case(name, "", None, "", self.limits, points=n) for name, n in self.case_points]
        return Exercise(
            self.prefix,
            Path(),
            self.file,
            self.limits,
            self.prefix,
            cases=tuple(cases),
            accept=self.accept,
            reference=Path() if self.has_reference else None,
            rubric=self.rubric,
        )


class Header(Struct, frozen=True):
    """What the reviewer and the reports need to know of the assignment and of the run."""

    name: str
    title: str
    language: str
    late: LatePolicy | None
    homework_rubric: tuple[RubricItem, ...]
    exercises: list[_ExerciseOutline]
    isolation: Isolation
    time_scale: float
    python: str
    picks: dict[str, list[str]]  # the files that had been chosen
    roster: RosterFindings | None = None

    @classmethod
    def of(
        cls, config: GradingConfig, picks: dict[str, list[str]], roster: RosterFindings | None
    ) -> "Header":
        it = config.assignment
        exercises = [
            _ExerciseOutline(
                each.prefix,
                each.file,
                each.limits,
                each.accept,
                each.reference is not None,
                [(case.name, case.points) for case in each.cases],
                each.rubric,
            )
            for each in it.exercises
        ]
        about = it.name, it.title, it.language, it.late, it.homework_rubric, exercises
        return cls(*about, config.isolation, config.time_scale, config.python, picks, roster)

    def config(self) -> GradingConfig:
        """It serves for reports. Its cases can't be run."""
        exercises = tuple(each.exercise() for each in self.exercises)
        assignment = Assignment(
            self.name, self.title, Path(), exercises, self.language, self.late, self.homework_rubric
        )
        return GradingConfig(assignment, self.isolation, self.time_scale, self.python, "")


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


def to_save(student: Unreviewed, now: Snapshot) -> Unreviewed:
    """A notebook is saved without its outputs, which may be large."""
    pairs = zip(student.result.exercises, student.submission.work, strict=True)
    exercises = tuple(replace(exercise, notebook=work.notebook) for exercise, work in pairs)
    return replace(
        student,
        result=replace(student.result, exercises=exercises),
        submission=replace(student.submission, work=()),
        snapshot=now,
    )


def serialize(record: Header | Unreviewed) -> bytes:
    """One line of the file."""
    try:
        return msgspec.json.encode(record) + b"\n"
    except UnicodeEncodeError:  # A file's name may not be UTF-8. Only `json` can escape that.
        return json.dumps(msgspec.to_builtins(record)).encode() + b"\n"


def read(folder: Path) -> tuple[Header, dict[str, Unreviewed]]:
    try:
        with (folder / FILE).open("rb") as file:
            header = msgspec.convert(json.loads(file.readline()), Header)
            students = [msgspec.convert(json.loads(line), Unreviewed) for line in file]
    except (OSError, ValueError, msgspec.ValidationError):
        raise UsageError(
            f"{folder} has no results from this version of the grader. Run `grader grade` with "
            f"--out {folder} first"
        ) from None
    return header, {student.result.id: student for student in students}


def lazy_results(folder: Path) -> Callable[[str], SubmissionResult | None]:
    """Looks up a student's saved result. The file is read only if one is asked for."""

    @cache
    def load() -> dict[str, Unreviewed]:
        try:
            return read(folder)[1]
        except UsageError:
            return {}

    return lambda student: load()[student].result if student in load() else None
