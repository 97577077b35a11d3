"""Chooses the few failures that are shown in full, since only they are worth a traced run.

The choice is made from a student's scored results, and each explanation is cached under a key of
its own. So it depends neither on the workers nor on what the store held before.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from grader.model.assignment import Assignment
from grader.model.judged import JudgedCase
from grader.model.judgement import Cause, Verdict
from grader.model.ordering import smallest_first
from grader.model.results import CaseResult, SubmissionResult
from grader.model.submission import Submission
from grader.run.tasks import Explain

_MAX_EXPLAINED = 3  # failures of one exercise
_NOTHING_TO_TRACE = (
    Cause.RECURSION,
    Cause.NO_FUNCTION,
    Cause.SKIPPED,
    Cause.PASSES_A_DECOY,
    Cause.HIDDEN_ERROR,
)


def explain_tasks(
    assignment: Assignment, submission: Submission, result: SubmissionResult
) -> list[Explain]:
    """One task for each exercise that has a failure to explain."""
    tasks = []
    names = [exercise.prefix for exercise in assignment.exercises]
    for exercise in result.exercises:
        if failures := _distinct_failures(result.cases_of(exercise)):
            work = submission.work[names.index(exercise.name)]
            cases = tuple(failure.name for failure in failures)
            tasks.append(Explain(work, cases, failures=failures, reading=exercise.reading))
    return tasks


def with_explanations(result: SubmissionResult, found: Sequence[JudgedCase]) -> SubmissionResult:
    """Copies in the messages and the replays that `Explain` tasks gave, and nothing else."""
    if not found:
        return result
    by_name = {each.result().name: each.result() for each in found}  # A lost task's have no name.
    cases = tuple(
        replace(case, message=new.message, replay=new.replay)
        if (new := by_name.get(case.name))
        else case
        for case in result.cases
    )
    return replace(result, cases=cases)


def _distinct_failures(cases: Sequence[CaseResult]) -> tuple[CaseResult, ...]:
    """The smallest public case of each way of failing."""
    firsts: dict[object, CaseResult] = {}
    if any(map(_can_be_traced, cases)):
        for case in filter(_can_be_traced, smallest_first(cases)):
            firsts.setdefault(_way_of_failing(case), case)
    return tuple(firsts.values())[:_MAX_EXPLAINED]


def _way_of_failing(case: CaseResult) -> object:
    if case.verdict is Verdict.TIMEOUT:  # A loop is stopped at any one of its lines.
        return case.cause_label
    return case.cause_label, case.file, case.line or case.required_names


def _can_be_traced(case: CaseResult) -> bool:
    """A run that met a limit is not repeated, as that would be slow."""
    has_ended = case.verdict in (Verdict.WRONG, Verdict.CRASHED) or case.cause is Cause.WORLD
    return has_ended and not (case.hidden or case.slow_cells or case.cause in _NOTHING_TO_TRACE)
