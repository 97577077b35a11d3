"""The unit of work that a worker is given: one student's work on one exercise, and a few cases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import ceil, inf
from time import monotonic
from typing import Generic, Protocol, TypeVar

from msgspec import Struct

from grader.assignment.model import Case, Expected
from grader.common.errors import GraderError
from grader.common.observed import Observed
from grader.engine.judged import JudgedCase
from grader.engine.runner import CaseRunner
from grader.intake.submission import Work

Outcome = TypeVar("Outcome")

# Small enough that little is lost in a crash, and that one slow submission is spread out.
_MOST_CASES = 8


class Task(Struct, Generic[Outcome], frozen=True, eq=False):
    """The cases go by name, since the worker has the assignment already."""

    work: Work
    cases: tuple[str, ...]
    # After this long no further case is begun, so there may be fewer outcomes than cases.
    seconds: float = inf

    def perform(self, runner: CaseRunner) -> list[Outcome]:
        by_name = {case.name: case for case in runner.config.assignment.cases}
        deadline = monotonic() + self.seconds
        outcomes = []
        for name in self.cases:
            outcomes.append(self._one(runner, by_name[name]))
            if monotonic() > deadline:
                break
        return outcomes

    def lost(self, why: str) -> list[Outcome]:
        """What stands for the outcomes when no worker could deliver them."""
        raise GraderError(why)

    def _one(self, runner: CaseRunner, case: Case) -> Outcome:
        raise NotImplementedError


class Grade(Task[JudgedCase], frozen=True):
    """Run the cases, and judge them against the recording."""

    def lost(self, why: str) -> list[JudgedCase]:
        return [JudgedCase.error(why) for _ in self.cases]

    def _one(self, runner: CaseRunner, case: Case) -> JudgedCase:
        return runner.grade(self.work, case)


class Observe(Task[Observed], frozen=True, kw_only=True):
    """Run the cases and judge nothing, as for a recording."""

    # The reference's runs, by case. There are none while the reference itself is being run.
    references: Mapping[str, Observed]

    def _one(self, runner: CaseRunner, case: Case) -> Observed:
        if case.name not in self.references:
            return runner.observe(self.work, case)
        return runner.observe(self.work, case, Expected(self.references[case.name]))


class Workers(Protocol):
    """The processes that perform tasks: `pool.LocalWorkers` or `cluster.ClusterWorkers`."""

    def run(self, tasks: Iterable[Task[Outcome]]) -> Iterator[tuple[Task[Outcome], list[Outcome]]]:
        """Each task with its outcomes, in the order that they finish."""


def batches(
    cases: Sequence[str], at_least: int = 1, most_cases: int = _MOST_CASES
) -> list[tuple[str, ...]]:
    """Split cases among tasks. They are dealt out like cards, as large ones stand together."""
    hands = min(len(cases), max(at_least, ceil(len(cases) / most_cases)))
    return [tuple(cases[first::hands]) for first in range(hands)]
