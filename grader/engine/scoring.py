"""Chooses a submission's reading and hint, and gives its cases their points."""

from collections.abc import Sequence
from decimal import Decimal

from grader.assignment.model import Assignment, Case
from grader.common import text
from grader.common.results import CaseResult, ExerciseResult, SubmissionResult, Verdict
from grader.engine.graded import REFERENCE, Graded, Mark
from grader.intake.submission import Submission

_TELLING_FAILURES = 3

Row = tuple[Case, Graded, str]  # with the result's key


def combine(
    assignment: Assignment, submission: Submission, rows: Sequence[Row]
) -> SubmissionResult:
    def merit(reading: str) -> tuple[Decimal, int]:
        marks = [(case, _mark(graded, reading)) for case, graded, _ in rows]
        points = sum(
            (_score(assignment, case, mark) or Decimal(0) for case, mark in marks), Decimal(0)
        )
        return points, sum(mark.verdict is Verdict.PASSED for _, mark in marks)

    reading = max((REFERENCE, *assignment.accept), key=merit) if assignment.accept else REFERENCE
    mistake = _mistake(assignment, rows)
    hint = assignment.hints.get(mistake, "")
    if _is_starter(assignment, submission):
        mistake, hint = "", f"This is still the starter. Write your solution in {assignment.file}."
    (work,) = submission.work
    return SubmissionResult(
        id=submission.id,
        name=submission.name,
        exercises=(ExerciseResult("", work.file, work.source, {}, reading, mistake, hint),),
        origin=submission.origin,
        notes=submission.notes,
        doubts=submission.doubts,
        cases=tuple(_case_result(assignment, row, reading, hint) for row in rows),
    )


def _mark(graded: Graded, reading: str) -> Mark:
    return graded.marks.get(reading) or graded.marks[REFERENCE]


def _score(assignment: Assignment, case: Case, mark: Mark) -> Decimal | None:
    if mark.verdict is Verdict.ERROR:
        return None
    if mark.verdict is Verdict.PASSED:
        return case.points
    files = [right for part, right in mark.parts.items() if part != "value"]
    if assignment.value_share is None or not files:
        return Decimal(0)
    share = assignment.value_share * mark.parts["value"] + (1 - assignment.value_share) * all(files)
    return case.points * share


def _mistake(assignment: Assignment, rows: Sequence[Row]) -> str:
    """The one known mistake that gives these very results on every public case, if there is one."""
    public = [graded for case, graded, _ in rows if not case.hidden]
    if len(public) < len(assignment.public_cases):
        return ""
    # Many a mistake crashes alike, so without a wrong result it takes a telling pattern of them.
    verdicts = [graded.verdict for graded in public]
    passes = verdicts.count(Verdict.PASSED)
    if Verdict.WRONG not in verdicts and not 0 < passes <= len(verdicts) - _TELLING_FAILURES:
        return ""
    suspects = set(assignment.hints).intersection(*(graded.matches for graded in public))
    return suspects.pop() if len(suspects) == 1 and suspects.isdisjoint(assignment.accept) else ""


def _is_starter(assignment: Assignment, submission: Submission) -> bool:
    starter = assignment.starter
    return (
        bool(starter) and submission.work[0].source.split() == text.decode(starter or b"").split()
    )


def _case_result(assignment: Assignment, row: Row, reading: str, hint: str) -> CaseResult:
    case, graded, key = row
    mark = _mark(graded, reading)
    hinted = hint and not case.hidden and mark.verdict not in (Verdict.PASSED, Verdict.ERROR)
    return CaseResult(
        name=case.name,
        verdict=mark.verdict,
        score=_score(assignment, case, mark),
        max_score=case.points,
        hidden=case.hidden,
        seconds=graded.seconds,
        message=mark.message,
        hint=hint if hinted else "",
        group=case.group,
        cause=mark.cause,
        line=mark.line,
        parts=mark.parts,
        picture=mark.picture,
        output=graded.printed,
        warnings=graded.warnings,
        borderline=graded.borderline,
        hash=key,
    )
