"""The unit of work that a worker is given: one student's work on one exercise, and a few cases."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from math import ceil, inf
from time import monotonic
from typing import Generic, Protocol, TypeVar

from msgspec import Struct

from grader.common import text
from grader.common.errors import GraderError
from grader.kinds import runs_together
from grader.model.assignment import REFERENCE, Case
from grader.model.judged import JudgedCase
from grader.model.observed import Observed
from grader.model.results import CaseResult
from grader.model.submission import Work
from grader.run.runner import CaseRunner

Outcome = TypeVar("Outcome")

# Small enough that little is lost in a crash, and that one slow submission is spread out.
_MAX_CASES = 8


class Task(Struct, Generic[Outcome], frozen=True, eq=False):
    """Work for one worker. Cases are sent by name, since the worker has the assignment."""

    work: Work
    cases: tuple[str, ...]
    # After this long no further case is begun, so there may be fewer outcomes than cases.
    seconds: float = inf

    def perform(self, runner: CaseRunner) -> list[Outcome]:
        by_name = {case.name: case for case in runner.config.assignment.cases}
        cases = [by_name[name] for name in self.cases]
        deadline = monotonic() + self.seconds
        outcomes: list[Outcome] = []
        with closing(self._outcomes(runner, cases)) as pending:
            for outcome in pending:
                outcomes.append(outcome)
                left = cases[len(outcomes) : len(outcomes) + 1]
                # Cases that run together are done already, and could not be shared out anyway.
                # A notebook would have to run again on each worker.
                can_share = left and not runs_together(left[0]) and not self.work.cells
                if can_share and monotonic() > deadline:
                    break
        return outcomes

    def lost(self, why: str) -> list[Outcome]:
        """The fallback outcomes for a task whose worker failed."""
        raise GraderError(why)

    def _outcomes(self, runner: CaseRunner, cases: list[Case]) -> Generator[Outcome, None, None]:
        raise NotImplementedError


class Grade(Task[JudgedCase], frozen=True):
    """Run the cases, and judge them against the recording."""

    max_timeouts: int | None = None  # Cases that run together may end after this many.

    def lost(self, why: str) -> list[JudgedCase]:
        return [JudgedCase.error(why) for _ in self.cases]

    def _outcomes(self, runner: CaseRunner, cases: list[Case]) -> Generator[JudgedCase, None, None]:
        return runner.grade_batches(self.work, cases, self.max_timeouts)


class Explain(Task[JudgedCase], frozen=True, kw_only=True):
    """Run failed cases again with the tracer, to explain them. The first gets a replay too."""

    failures: tuple[CaseResult, ...]  # the cases' scored results
    reading: str  # as in `ExerciseResult`

    @property
    def keys(self) -> list[str]:
        """The cache key of each outcome."""
        return [
            text.digest(failure.hash, self.reading, index == 0)
            for index, failure in enumerate(self.failures)
        ]

    def lost(self, why: str) -> list[JudgedCase]:
        return [JudgedCase.error(why) for _ in self.cases]

    def _outcomes(self, runner: CaseRunner, cases: list[Case]) -> Generator[JudgedCase, None, None]:
        for case, failure in zip(cases, self.failures, strict=True):
            expected = runner.expected_by(case, self.reading)
            result = runner.explain(self.work, case, expected, failure, case is cases[0])
            yield JudgedCase({REFERENCE: result})


class Observe(Task[Observed], frozen=True, kw_only=True):
    """Run the cases and judge nothing, as for a recording."""

    # The reference's runs, by case. There are none while the reference itself is being run.
    references: Mapping[str, Observed]

    def _outcomes(self, runner: CaseRunner, cases: list[Case]) -> Generator[Observed, None, None]:
        return runner.observe_batches(self.work, cases, self.references)


class Workers(Protocol):
    """The processes that perform tasks: `pool.LocalWorkers` or `cluster.ClusterWorkers`."""

    def run(self, tasks: Iterable[Task[Outcome]]) -> Iterator[tuple[Task[Outcome], list[Outcome]]]:
        """Each task with its outcomes, in the order that they finish."""


def shares(cases: Sequence[str], at_least: int = 1) -> list[tuple[str, ...]]:
    """Split cases among tasks. It is round-robin, because slow cases tend to be adjacent."""
    count = min(len(cases), max(at_least, ceil(len(cases) / _MAX_CASES)))
    return [tuple(cases[first::count]) for first in range(count)]
