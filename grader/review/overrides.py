"""A TA's own decisions, in `overrides.toml` in the results folder.

Every grading reads and applies them, so they survive a regrade. Exports use them to check that
the results are up to date.
"""

import os
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from difflib import SequenceMatcher
from pathlib import Path
from typing import Annotated, Literal, NoReturn

import msgspec
from msgspec.structs import replace

from grader.assignment import schema
from grader.common import text
from grader.common.errors import UsageError
from grader.model.late import Deadline, HandInTime
from grader.model.results import Adjustment, Override, SubmissionResult
from grader.model.submission import Submission
from grader.model.tables import Table, between, decimal
from grader.review.symptoms import answer_id

FILE = "overrides.toml"
_TEMPLATE = """\
# Your own decisions. They outlast every regrade: edit this, then run `grader grade` again.
format = 1

# For all the students who fail alike. The report has these lines ready for each group.
# [symptom."the id in the report"]
# comment = "Count from 0, not from 1."   # The students see this.
# add = 2                                 # Points to add. A negative number takes them off.

# For one student. Every key may be left out.
# [student."the id in the report"]
# add = 1.5                               # Or `score = 17.5`, which fixes the grade.
# reason = "Agreed on appeal."            # The student sees this.
# due = 2025-10-17T23:59:00               # An extension.
# file = "final/program01.py"             # Which of several files to grade.
# release = "the code in the report"      # Lets a held grade stand as it is.
"""
_MIN_SIMILARITY = 0.6  # of a misspelt id and the student whom it may mean, from 0 to 1

_AddedPoints = Annotated[Decimal, decimal(places=6), between(-(10**4), 10**4)]


def _refuse_comment(_comment: object) -> NoReturn:
    raise ValueError("a comment for one student is written as `reason`")


class StudentDecision(Table):
    """The keys of `[student."ID"]`."""

    score: schema.Points | None = None
    add: _AddedPoints = Decimal(0)
    reason: str = ""
    file: str | list[str] = ""
    due: Deadline | None = None
    handed_in: HandInTime | None = None  # for a download that has no times
    release: str | list[str] = ""  # the codes of the holds that the TA has lifted
    absent: bool = False  # The id is right, though it may have no submission yet.
    comment: Annotated[object, _refuse_comment] = None

    def __post_init__(self) -> None:
        if self.score is not None and self.add:
            raise ValueError("give either `score` or `add`, not both")
        if self.score is not None and not self.reason.strip():
            raise ValueError("the score needs a `reason`")

    @property
    def files(self) -> list[str]:
        return _as_list(self.file)

    @property
    def versioned_overrides(self) -> dict[str, str]:
        """The overrides that apply to only one version of the submission, with their values."""
        if self.score is not None:
            return {"score": f"{text.number(self.score)} {self.reason}"}
        written = {"add": f"{text.number(self.add)} {self.reason}"} if self.add else {}
        return written | ({"handed_in": str(self.handed_in)} if self.handed_in else {})


class SymptomDecision(Table):
    """The keys of `[symptom."ID"]`."""

    comment: str = ""
    add: _AddedPoints = Decimal(0)


class Overrides(Table):
    """The whole file."""

    format: Literal[1] = 1
    student: dict[str, StudentDecision] = {}
    symptom: dict[str, SymptomDecision] = {}

    @property
    def picks(self) -> dict[str, list[str]]:
        """The files that the TA has chosen, by student."""
        return {name: decision.files for name, decision in self.student.items() if decision.files}

    @property
    def symptoms_with_points(self) -> set[str]:
        return {symptom for symptom, decision in self.symptom.items() if decision.add}

    def for_student(self, student: str) -> StudentDecision:
        return self.student.get(student) or StudentDecision()

    def symptoms_of(self, result: SubmissionResult) -> list[str]:
        """The ids of the `[symptom."ID"]` tables that apply to a result."""
        if not self.symptom:
            return []
        ids = [symptom.id for symptom in result.symptoms]
        ids += [answer_id(case) for case in result.cases]
        return [each for each in ids if each and each in self.symptom]

    def misspelt_ids(self, known: Sequence[Submission | SubmissionResult]) -> dict[str, list[str]]:
        """For each student, the unknown ids in overrides.toml that are probably typos of theirs.

        Raises UsageError for an unknown id that resembles no student's.
        """
        suspects = defaultdict(list)
        for written in sorted(self.student.keys() - {each.id for each in known}):
            decision = self.student[written]
            if decision.absent or not decision.as_written():
                continue
            similarity = {each.id: _similarity(written, each) for each in known}
            best = max(similarity.values(), default=0)
            if best < _MIN_SIMILARITY:
                raise UsageError(_no_such_id(written))
            for student in similarity:
                if similarity[student] == best:
                    suspects[student].append(written)
        return suspects

    def apply(self, result: SubmissionResult, misspelt: Sequence[str] = ()) -> SubmissionResult:
        """Give a result its fixed score, or its added points, and its comments."""
        own = self.for_student(result.id)
        adjustments = []
        for symptom_id in self.symptoms_of(result):
            shared = self.symptom[symptom_id]
            added = shared.add if own.score is None else Decimal(0)  # A fixed score is final.
            adjustments.append(Adjustment(_clean_comment(shared.comment), added, symptom_id))
        override = None
        if own.score is None:
            adjustments.append(Adjustment(_clean_comment(own.reason), own.add))
        else:
            override = Override(own.score, text.printable(own.reason))
        kept = tuple(item for item in adjustments if item.comment or item.add)
        shared_parts = [(item.symptom, item.comment, text.number(item.add)) for item in kept]
        own_part = msgspec.json.encode(own.as_written()).decode()
        hashed = text.digest(shared_parts, own_part, *misspelt)
        return replace(result, override=override, adjustments=kept, overrides_hash=hashed)

    def settle(
        self, result: SubmissionResult, work: str, misspelt: Sequence[str] = ()
    ) -> SubmissionResult:
        """Remove released holds. Give the rest a release code tied to this version of the work."""
        holds = list(result.holds)
        holds += [f"this may be who was meant: {_no_such_id(written)}" for written in misspelt]
        released = _as_list(self.for_student(result.id).release)
        codes = {hold: text.digest(result.id, work, hold)[:6] for hold in holds}
        waiting = [
            f'{hold}. To let the grade stand, write release = "{code}" for this student'
            for hold, code in codes.items()
            if code not in released
        ]
        return replace(result, holds=tuple(waiting))

    def are_applied_to(self, result: SubmissionResult, misspelt: Sequence[str] = ()) -> bool:
        """Whether a result that was read back from results.json reflects these decisions."""
        again = self.apply(result, misspelt)
        if result.overrides_hash:
            return again.overrides_hash == result.overrides_hash
        # The first release stored no hash, and knew only fixed scores and chosen files.
        own = self.for_student(result.id)
        same_file = own.files in ([], [result.file])
        return again.override == result.override and same_file and not (own.add or own.due)


def read(folder: Path) -> Overrides:
    path = folder / FILE
    if not path.is_file():
        return Overrides()
    return schema.validate(Overrides, schema.read_toml(path), path)


def write_template_if_missing(folder: Path) -> None:
    """Write an overrides.toml of examples, unless there is one already."""
    if not os.path.lexists(folder / FILE):
        (folder / FILE).write_text(_TEMPLATE, "utf-8")


def _as_list(value: str | list[str]) -> list[str]:
    return [each for each in ([value] if isinstance(value, str) else value) if each]


def _similarity(written: str, student: Submission | SubmissionResult) -> float:
    names = student.id, student.name, student.origin.id
    return max(SequenceMatcher(None, written.casefold(), n.casefold()).ratio() for n in names)


def _no_such_id(written: str) -> str:
    return (
        f"{FILE} names {written!r}, who has no submission. Correct the id, or add `absent = true` "
        "if it is right"
    )


def _clean_comment(comment: str) -> str:
    return text.printable(comment).strip()
