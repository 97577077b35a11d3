"""Grades one submission with no results folder, for `grader check`, Gradescope and pytest."""

from collections.abc import Sequence
from contextlib import closing

from msgspec.structs import replace

from grader.model.assignment import Case
from grader.model.judged import JudgedCase
from grader.model.judgement import Verdict
from grader.model.results import SubmissionResult
from grader.model.submission import Submission, Work
from grader.run import shown
from grader.run.config import GradingConfig
from grader.run.grading import ClassRun
from grader.run.pool import LocalWorkers
from grader.run.schedule import Schedule

MAX_TIMEOUTS = 3  # of one exercise, in a self-check that stops early


class MemoryStore:
    """An in-memory `Store` for `grader check` and pytest. Nothing persists between runs."""

    def __init__(self) -> None:
        self._pictures: dict[str, bytes] = {}
        self._results: dict[str, JudgedCase] = {}

    def reusable(self, keys: Sequence[str]) -> set[str]:
        return self._results.keys() & keys

    def put(self, results: dict[str, JudgedCase]) -> None:
        self._results |= results
        for judged in results.values():
            self._pictures |= judged.pictures

    def get(self, keys: Sequence[str]) -> list[JudgedCase]:
        return [self._results[key] for key in keys]

    def pictures_of(self, result: SubmissionResult) -> dict[str, bytes]:
        names = {name for case in result.cases for name in (case.picture, case.input_picture)}
        return {name: self._pictures[name] for name in names if name}

    def has_a_known_mistake(self) -> bool:
        """Whether any case failed just as a known mistake does."""
        results = self._results.values()
        return any(each.matches and each.verdict is not Verdict.PASSED for each in results)


def grade_one(
    submission: Submission,
    cases: Sequence[Case],
    workers: LocalWorkers,
    *,
    stop_early: bool = False,
) -> tuple[SubmissionResult, dict[str, bytes]]:
    """Grade one submission on some cases, with no cache. Returns their pictures too, by name.

    With `stop_early`, an exercise's cases end at its third timeout, and the result lacks the rest.
    """
    config = replace(workers.config, keeps_results=False)
    assignment, store = config.assignment, MemoryStore()
    to_run, wanted = list(cases), {case.name for case in cases}
    if assignment.accept:  # Choosing the best accepted reading needs all the cases.
        with_hidden = any(case.hidden for case in cases)
        every = assignment.cases if with_hidden else assignment.public_cases
        to_run += [case for case in every if case.name not in wanted]
    # Where a hidden case could leave its input in /tmp, it runs after all that a student sees.
    is_exposed = not (stop_early or config.isolation.confines_files)
    last = [case for case in to_run if case.hidden and is_exposed]
    first = [case for case in to_run if not (case.hidden and is_exposed)]
    done = _run(config, submission, first, workers, store, stop_early)

    def score() -> SubmissionResult:
        result = ClassRun(config, tuple(done), store, workers).result(submission)
        by_name = {case.name: case for case in result.cases}
        return replace(result, cases=tuple(by_name[c.name] for c in cases if c.name in by_name))

    with closing(Schedule(config, store, workers)) as schedule:
        schedule.explain(shown.explain_tasks(assignment, submission, score()))
        schedule.finish()
    if last:
        done += _run(config, submission, last, workers, store, stop_early)
    if store.has_a_known_mistake():  # A hint is given only if all the public cases agree on it.
        exercises, tried = {case.exercise for case in cases}, {case.name for case in to_run}
        others = [case for case in assignment.public_cases if case.name not in tried]
        others = [case for case in others if case.exercise in exercises]
        done += _run(config, submission, others, workers, store, stop_early=True)
    result = score()
    explaining = shown.explain_tasks(assignment, submission, result)
    explained = store.reusable([key for task in explaining for key in task.keys])
    result = shown.with_explanations(result, store.get(list(explained)))
    return result, store.pictures_of(result)


def _run(
    config: GradingConfig,
    submission: Submission,
    cases: list[Case],
    workers: LocalWorkers,
    store: MemoryStore,
    stop_early: bool,
) -> list[Case]:
    """Put the cases' results in the store, and return the cases that count as run."""
    if not stop_early:
        with closing(Schedule(config, store, workers)) as schedule:
            schedule.grade(ClassRun(config, tuple(cases), store, workers).plan([submission]))
            schedule.finish()
        return list(cases)
    done = []
    for exercise, work in zip(config.assignment.exercises, submission.work, strict=True):
        own = [case for case in cases if case.exercise == exercise.prefix]
        done += own if work.problem else _until_too_many_timeouts(config, work, own, workers, store)
    return done


def _until_too_many_timeouts(
    config: GradingConfig, work: Work, cases: list[Case], workers: LocalWorkers, store: MemoryStore
) -> list[Case]:
    """Run cases up to the `MAX_TIMEOUTS`th timeout in case order, whichever finishes first."""
    timeouts = 0
    with closing(Schedule(config, store, workers)) as schedule:
        schedule.grade([(work, [case.name for case in cases])], MAX_TIMEOUTS)
        for count, key in enumerate(config.result_keys(work, cases), 1):
            while not schedule.has_stored([key]):
                schedule.step()
            timeouts += store.get([key])[0].verdict is Verdict.TIMEOUT
            if timeouts == MAX_TIMEOUTS:
                return cases[:count]
    return cases
