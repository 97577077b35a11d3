"""Grades submissions: runs what the store doesn't have, then scores from the store."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from grader.assignment.model import Case
from grader.common.results import SubmissionResult, Verdict
from grader.engine import scoring, tasks
from grader.engine.config import GradingConfig
from grader.engine.graded import REFERENCE, Graded
from grader.engine.pool import LocalWorkers
from grader.intake.submission import Submission
from grader.judge.judgement import Judgement


class Store(Protocol):
    def reusable(self, keys: Sequence[str]) -> set[str]:
        """Those of the keys that have a result which need not be run again."""

    def put(self, results: dict[str, Graded]) -> None: ...

    def get(self, keys: Sequence[str]) -> list[Graded]: ...


@dataclass(frozen=True)
class Grading:
    config: GradingConfig
    cases: tuple[Case, ...]
    store: Store

    def plan(self, submissions: Sequence[Submission]) -> dict[str, list[str]]:
        """The names of the cases that have to be run, for each distinct source."""
        plan = {}
        for submission in submissions:
            if not submission.work[0].problem and submission.work[0].source not in plan:
                keys = self.config.result_keys(submission.work[0].source, self.cases)
                done = self.store.reusable(keys)
                pairs = zip(self.cases, keys, strict=True)
                plan[submission.work[0].source] = [
                    case.name for case, key in pairs if key not in done
                ]
        return {source: names for source, names in plan.items() if names}

    def run(
        self,
        plan: dict[str, list[str]],
        workers: tasks.Workers,
        spread: int = 1,
        advance: Callable[[int], object] = lambda _: None,
    ) -> None:
        """`spread` is how many workers there are to keep busy."""
        at_least = -(-spread // max(1, len(plan)))
        work: Iterator[tasks.Task[Graded]] = (
            tasks.Grade(source, batch)
            for source, names in plan.items()
            for batch in tasks.batches(names, at_least)
        )
        by_name = {case.name: case for case in self.cases}
        for task, outcomes in workers.run(work):
            keys = self.config.result_keys(task.source, tuple(by_name[n] for n in task.cases))
            self.store.put(dict(zip(keys, outcomes, strict=True)))
            advance(len(outcomes))

    def result(self, submission: Submission) -> SubmissionResult:
        keys = self.config.result_keys(
            submission.work[0].problem or submission.work[0].source, self.cases
        )
        if submission.work[0].problem:
            verdict = Verdict.ERROR if submission.work[0].unreadable else Verdict.INVALID
            judgement = Judgement(verdict, submission.work[0].problem, "no file to grade")
            graded = [Graded.of({REFERENCE: judgement})] * len(keys)
        else:
            graded = self.store.get(keys)
        rows = list(zip(self.cases, graded, keys, strict=True))
        return scoring.combine(self.config.assignment, submission, rows)


class MemoryStore:
    def __init__(self) -> None:
        self.pictures: dict[str, bytes] = {}
        self._results: dict[str, Graded] = {}

    def reusable(self, keys: Sequence[str]) -> set[str]:
        return set()

    def put(self, results: dict[str, Graded]) -> None:
        self._results |= results
        for graded in results.values():
            self.pictures |= graded.pictures

    def get(self, keys: Sequence[str]) -> list[Graded]:
        return [self._results[key] for key in keys]


def grade_one(
    submission: Submission, cases: Sequence[Case], workers: LocalWorkers
) -> tuple[SubmissionResult, dict[str, bytes]]:
    """Grade some cases afresh, and return their pictures too, by name."""
    assignment, store = workers.config.assignment, MemoryStore()
    # Which reading serves best can't be told from a few cases.
    everything = assignment.cases if any(c.hidden for c in cases) else assignment.public_cases
    grading = Grading(workers.config, everything if assignment.accept else tuple(cases), store)
    grading.run(grading.plan([submission]), workers, workers.jobs)
    result = grading.result(submission)
    wanted = {case.name for case in cases}
    kept = tuple(case for case in result.cases if case.name in wanted)
    pictures = {case.picture: store.pictures[case.picture] for case in kept if case.picture}
    return replace(result, cases=kept), pictures
