"""The unit of work that a worker is given: one student's work on one exercise, and a few cases."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from heapq import heappop, heappush
from itertools import count
from math import inf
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
from grader.run.runner import CaseRunner, Failure

Outcome = TypeVar("Outcome")


class Task(Struct, Generic[Outcome], frozen=True, eq=False):
    """Work for one worker. Cases are sent by name, since the worker has the assignment."""

    work: Work
    cases: tuple[str, ...]
    # After this long no further case is begun, so there may be fewer outcomes than cases.
    seconds: float = inf

    def perform(self, runner: CaseRunner) -> list[Outcome]:
        cases = [runner.config.cases_by_name[name] for name in self.cases]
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
        failures = [
            Failure(case, runner.expected_by(case, self.reading), result)
            for case, result in zip(cases, self.failures, strict=True)
        ]
        for result in runner.explain(self.work, failures, with_replay=True):
            yield JudgedCase({REFERENCE: result})


class Observe(Task[Observed], frozen=True, kw_only=True):
    """Run the cases and judge nothing, as for a recording."""

    # The reference's runs, by case. There are none while the reference itself is being run.
    references: Mapping[str, Observed]

    def _outcomes(self, runner: CaseRunner, cases: list[Case]) -> Generator[Observed, None, None]:
        return runner.observe_batches(self.work, cases, self.references)


class Backlog(Iterator[Task[Outcome]]):
    """A priority queue of tasks. More may be added while the workers draw from it."""

    def __init__(self) -> None:
        self._heap: list[tuple[tuple[int, ...], int, Task[Outcome]]] = []
        self._arrivals = count()

    def add(self, task: Task[Outcome], rank: tuple[int, ...] = ()) -> None:
        """The lowest `rank` is drawn first."""
        heappush(self._heap, (rank, next(self._arrivals), task))

    def __len__(self) -> int:
        return len(self._heap)

    def __next__(self) -> Task[Outcome]:
        if not self._heap:
            raise StopIteration
        return heappop(self._heap)[-1]


Finished = Generator[tuple[Task[Outcome], list[Outcome]], None, None]


class Workers(Protocol):
    """The processes that perform tasks: `pool.LocalWorkers` or `cluster.ClusterWorkers`."""

    jobs: int  # how many tasks run at once

    def run(self, tasks: Iterable[Task[Outcome]]) -> Finished[Outcome]:
        """Each task with its outcomes, in the order that they finish.

        After each of them it draws from `tasks` again, so that a `Backlog` can grow meanwhile.
        """


def shares(cases: Sequence[str], most: int) -> list[tuple[str, ...]]:
    """Split cases among tasks. It is round-robin, because slow cases tend to be adjacent."""
    return [tuple(cases[first::most]) for first in range(min(most, len(cases)))]
