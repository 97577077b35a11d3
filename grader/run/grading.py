"""Grades submissions: runs the uncached cases, then scores from the result cache (`Store`)."""

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import cached_property

from msgspec import Struct

from grader.model.assignment import Case, Exercise
from grader.model.judged import JudgedCase
from grader.model.judgement import Cause, Verdict
from grader.model.results import SubmissionResult
from grader.model.submission import Submission, Work
from grader.run import scoring, shown
from grader.run.config import GradingConfig
from grader.run.schedule import Plan, Schedule, Store
from grader.run.tasks import Workers

# This many results may wait for their explanations, for each worker.
_WAITING_RESULTS = 8


class ClassRun(Struct, frozen=True, dict=True):
    """Grades any number of submissions on some of an assignment's cases."""

    config: GradingConfig
    cases: tuple[Case, ...]
    store: Store
    workers: Workers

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
                missing = [case for case, key in zip(cases, keys, strict=True) if key not in done]
                names = [case.name for case in sorted(missing, key=lambda case: case.hidden)]
                if names:
                    plan.append((work, names))
        return plan

    def results(
        self,
        submissions: Sequence[Submission],
        plan: Plan,
        advance: Callable[[int], object],
    ) -> Generator[SubmissionResult, None, None]:
        """Execute a plan, and give each submission's result, in order, as soon as it is complete.

        The caller can then write one student's pages while the workers run the next one's cases.
        """
        waiting: deque[tuple[SubmissionResult, list[str]]] = deque()  # with explanations' keys
        with closing(Schedule(self.config, self.store, self.workers, advance)) as schedule:

            def explained() -> Iterator[SubmissionResult]:
                while waiting and schedule.has_stored(waiting[0][1]):
                    result, keys = waiting.popleft()
                    yield shown.with_explanations(result, self.store.get(keys) if keys else [])

            schedule.grade(plan)
            for submission in submissions:
                keys = self._keys(submission) if plan else []
                most = _WAITING_RESULTS * self.workers.jobs
                while not schedule.has_stored(keys) or len(waiting) > most:
                    schedule.step()
                    yield from explained()
                result = self.result(submission)
                to_explain = shown.explain_tasks(self.config.assignment, submission, result)
                waiting.append((result, schedule.explain(to_explain)))
                yield from explained()
            while waiting:
                schedule.step()
                yield from explained()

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

    def _keys(self, submission: Submission) -> list[str]:
        parts = self._parts(submission)
        return [key for _, work, cases in parts for key in self.config.result_keys(work, cases)]

    def _parts(self, submission: Submission) -> Iterator[tuple[Exercise, Work, list[Case]]]:
        """Each exercise that has cases to run, with the student's work on it."""
        for exercise, work in zip(self.config.assignment.exercises, submission.work, strict=True):
            if cases := self._cases_by_exercise.get(exercise.prefix):
                yield exercise, work, cases

    @cached_property
    def _cases_by_exercise(self) -> dict[str, list[Case]]:
        grouped = defaultdict(list)
        for case in self.cases:
            grouped[case.exercise].append(case)
        return grouped

    def _judged(self, work: Work, keys: list[str]) -> list[JudgedCase]:
        if not work.problem:
            return self.store.get(keys)
        verdict = Verdict.ERROR if work.unreadable else Verdict.INVALID
        return [JudgedCase.without_running(verdict, work.problem, Cause.NO_FILE)] * len(keys)
