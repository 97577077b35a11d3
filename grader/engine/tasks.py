"""The unit of work that a worker is given: one source, and a few cases."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from grader.assignment.model import Case
from grader.common.errors import GraderError
from grader.engine.config import GradingConfig
from grader.engine.examiner import Attempt, Examiner
from grader.engine.graded import Graded

Outcome = TypeVar("Outcome")

# Small enough that little is lost in a crash, and that one slow submission is spread out.
_MOST_CASES = 8


@dataclass(frozen=True)
class Task(Generic[Outcome]):
    source: str
    cases: tuple[str, ...]

    def perform(self, examiner: Examiner, config: GradingConfig) -> list[Outcome]:
        by_name = {case.name: case for case in config.assignment.cases}
        return [self._one(examiner, by_name[name]) for name in self.cases]

    def lost(self, why: str) -> list[Outcome]:
        """What stands for the outcomes when no worker could deliver them."""
        raise GraderError(why)

    def _one(self, examiner: Examiner, case: Case) -> Outcome:
        raise NotImplementedError


class Grade(Task[Graded]):
    def lost(self, why: str) -> list[Graded]:
        return [Graded.error(why) for _ in self.cases]

    def _one(self, examiner: Examiner, case: Case) -> Graded:
        return examiner.grade(self.source, case)


class Observe(Task[Attempt]):
    def _one(self, examiner: Examiner, case: Case) -> Attempt:
        return examiner.attempt(self.source, case)


class Workers(Protocol):
    def run(self, tasks: Iterable[Task[Outcome]]) -> Iterator[tuple[Task[Outcome], list[Outcome]]]:
        """Each task with its outcomes, in the order that they finish."""


def batches(cases: Sequence[str], at_least: int = 1) -> list[tuple[str, ...]]:
    """Dealt out like cards, since the large cases tend to stand together."""
    hands = min(len(cases), max(at_least, -(-len(cases) // _MOST_CASES)))
    return [tuple(cases[first::hands]) for first in range(hands)]
