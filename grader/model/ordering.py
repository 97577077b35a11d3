"""The order in which failed cases are explained and shown: the smallest example comes first."""

from collections.abc import Iterable
from operator import attrgetter
from typing import TypeVar

from grader.model.assignment import Case
from grader.model.results import CaseResult

_Case = TypeVar("_Case", Case, CaseResult)


def smallest_first(cases: Iterable[_Case]) -> list[_Case]:
    """Sorts the cases that call the same functions by size. The rest keep the teacher's order.

    Sizes of different functions' inputs are not compared. A teacher lists a helper's cases before
    those of its callers, and the helper's failure is the one to start with.

    A case's position doesn't depend on which others failed, so sort all the cases, and then filter.
    """
    groups: dict[object, list[_Case]] = {}
    for case in cases:
        key = case.exercise, case.hidden, frozenset(case.required_names)
        groups.setdefault(key, []).append(case)
    return [case for group in groups.values() for case in sorted(group, key=attrgetter("size"))]
