"""Grades submissions: runs the cases that the store lacks, then scores from the store."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Protocol

from grader.assignment.model import Case, Exercise
from grader.common.results import SubmissionResult, Verdict
from grader.engine import scoring, tasks
from grader.engine.config import GradingConfig
from grader.engine.judged import JudgedCase
from grader.engine.pool import LocalWorkers
from grader.intake.submission import Submission, Work

# What has to be run: some work, and the names of its cases.
Plan = list[tuple[Work, list[str]]]

_LARGE_TASK_CASES = 50
_LARGE_TASK_SECONDS = 1


class Store(Protocol):
    """Keeps results by their keys: a results folder's database, or a `MemoryStore`."""

    def reusable(self, keys: Sequence[str]) -> set[str]:
        """Those of the keys that have a result which need not be run again."""

    def put(self, results: dict[str, JudgedCase]) -> None: ...

    def get(self, keys: Sequence[str]) -> list[JudgedCase]: ...


@dataclass(frozen=True)
class ClassRun:
    """Grades any number of submissions on some of an assignment's cases."""

    config: GradingConfig
    cases: tuple[Case, ...]
    store: Store

    def plan(self, submissions: Sequence[Submission]) -> Plan:
        """The cases that have to be run. Students who handed in the same work share their runs."""
        plan, planned = [], set()
        for submission in submissions:
            for _exercise, work, cases in self._parts(submission):
                keys = self.config.result_keys(work, cases)
                if work.problem or keys[0] in planned:
                    continue
                planned.add(keys[0])
                done = self.store.reusable(keys)
                names = [
                    case.name for case, key in zip(cases, keys, strict=True) if key not in done
                ]
                if names:
                    plan.append((work, names))
        return plan

    def run(
        self,
        plan: Plan,
        workers: tasks.Workers,
        jobs: int = 1,
        advance: Callable[[int], object] = lambda _: None,
    ) -> None:
        """Carry out a plan. `jobs` is how many workers there are to keep busy."""
        # Each worker that gets some of a submission has to compile it, so a quick submission is
        # best given whole to one. What is left of a slow one is then shared out in small tasks.
        at_least = ceil(jobs / max(1, len(plan)))
        large = (
            tasks.Grade(work, batch, seconds=_LARGE_TASK_SECONDS)
            for work, names in plan
            for batch in tasks.batches(names, at_least, _LARGE_TASK_CASES)
        )
        left = self._perform(large, workers, advance)
        at_least = ceil(jobs / max(1, len(left)))
        small = (
            tasks.Grade(work, batch)
            for work, names in left
            for batch in tasks.batches(names, at_least)
        )
        self._perform(small, workers, advance)

    def result(self, submission: Submission) -> SubmissionResult:
        """One student's verdicts and points, from the store."""
        exercises, results = [], []
        for exercise, work, cases in self._parts(submission):
            keys = self.config.result_keys(work, cases)
            rows = list(map(scoring.Row, cases, self._judged(work, keys), keys))
            whole, each = scoring.score(exercise, work, rows)
            exercises.append(whole)
            results += each
        return SubmissionResult(
            id=submission.id,
            name=submission.name,
            cases=tuple(results),
            exercises=tuple(exercises),
            origin=submission.origin,
            notes=submission.notes,
            doubts=submission.doubts,
        )

    def _perform(
        self,
        to_do: Iterator[tasks.Task[JudgedCase]],
        workers: tasks.Workers,
        advance: Callable[[int], object],
    ) -> Plan:
        """Store what the tasks give. Returns the cases that they had no time for."""
        by_name = {case.name: case for case in self.cases}
        left = []
        for task, outcomes in workers.run(to_do):
            done, not_begun = task.cases[: len(outcomes)], task.cases[len(outcomes) :]
            keys = self.config.result_keys(task.work, [by_name[name] for name in done])
            self.store.put(dict(zip(keys, outcomes, strict=True)))
            advance(len(outcomes))
            if not_begun:
                left.append((task.work, list(not_begun)))
        return left

    def _parts(self, submission: Submission) -> Iterator[tuple[Exercise, Work, list[Case]]]:
        """Each exercise that has cases to run, with the student's work on it."""
        for exercise, work in zip(self.config.assignment.exercises, submission.work, strict=True):
            cases = [case for case in self.cases if case.exercise == exercise.prefix]
            if cases:
                yield exercise, work, cases

    def _judged(self, work: Work, keys: list[str]) -> list[JudgedCase]:
        if not work.problem:
            return self.store.get(keys)
        verdict = Verdict.ERROR if work.unreadable else Verdict.INVALID
        return [JudgedCase.without_running(verdict, work.problem, "no file to grade")] * len(keys)


class MemoryStore:
    """The store of a self-check, which remembers nothing from one run to the next."""

    def __init__(self) -> None:
        self.pictures: dict[str, bytes] = {}
        self._results: dict[str, JudgedCase] = {}

    def reusable(self, keys: Sequence[str]) -> set[str]:
        return set()

    def put(self, results: dict[str, JudgedCase]) -> None:
        self._results |= results
        for judged in results.values():
            self.pictures |= judged.pictures

    def get(self, keys: Sequence[str]) -> list[JudgedCase]:
        return [self._results[key] for key in keys]


def grade_one(
    submission: Submission, cases: Sequence[Case], workers: LocalWorkers
) -> tuple[SubmissionResult, dict[str, bytes]]:
    """Grade one submission on some cases, afresh. Returns their pictures too, by name."""
    assignment, store = workers.config.assignment, MemoryStore()
    to_run = tuple(cases)
    if assignment.accept:  # Which reading serves best can't be told from a few cases.
        with_hidden = any(case.hidden for case in cases)
        to_run = assignment.cases if with_hidden else assignment.public_cases
    run = ClassRun(workers.config, to_run, store)
    run.run(run.plan([submission]), workers, workers.jobs)
    result = run.result(submission)
    wanted = {case.name for case in cases}
    kept = tuple(case for case in result.cases if case.name in wanted)
    names = {name for case in kept for name in (case.picture, case.input_picture) if name}
    return replace(result, cases=kept), {name: store.pictures[name] for name in names}
