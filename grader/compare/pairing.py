"""Bipartite matching of two unordered collections, whose items match within a tolerance.

Trying every pair would take quadratic time. So each item gets a `Position` on a line, and only
neighbours on that line are tried.
"""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from grader.compare import numbers
from grader.model.assignment import Comparison

Item = TypeVar("Item")

_LARGEST = 1e150  # Numbers are clamped to this, so that no sum overflows.
_ROUNDING_IN_SUMS = 1e-12
_MAX_TRIES_AFTER_MISMATCH = 20


class Position(NamedTuple):
    """An item that matches an expected one has its `shape`, and a `point` within its `reach`."""

    shape: Hashable  # all of the item that has to be exactly equal
    point: float = 0
    reach: float = 0


def of_number(number: complex, options: Comparison, *, lenient: bool = False) -> Position:
    real, imaginary = (
        max(-_LARGEST, min(part, _LARGEST)) if number == number else 0
        for part in (number.real, number.imag)
    )
    size = math.hypot(real, imaginary)
    reach = numbers.allowance(size, options, lenient=lenient) + _ROUNDING_IN_SUMS * size
    return Position("number", real, reach)


def of_parts(kind: Hashable, parts: Iterable[Position], *, in_order: bool) -> Position:
    """The parts get unequal weights, so that (1, 4) lies apart from (4, 1) and from (2, 3)."""
    parts = list(parts)
    shape: Hashable = tuple(part.shape for part in parts)
    if not in_order:  # Sorting keeps each point within the longest reach of its counterpart.
        shape = frozenset(Counter(part.shape for part in parts).items())
        longest = max((part.reach for part in parts), default=0)
        parts = [Position(None, point, longest) for point in sorted(p.point for p in parts)]
    point = reach = 0.0
    for index, part in enumerate(parts):
        weight = 1 + math.sin(index) / 2
        point += weight * part.point
        reach += weight * part.reach
    return Position((kind, shape), point, reach)


def unpaired(
    expected: Sequence[Item],
    got: Sequence[Item],
    position: Callable[[Item], Position],
    matches: Callable[[Item, Item], bool],
) -> tuple[list[Item], list[Item]]:
    """The unmatched items of each side. Both are empty if there is a perfect matching."""
    wanted = list(map(position, expected))
    lines: dict[Hashable, list[tuple[float, int]]] = defaultdict(list)
    for index, found in enumerate(map(position, got)):
        lines[found.shape].append((found.point, index))
    for line in lines.values():
        line.sort(reverse=True)  # The lowest are taken first, and a pop is quick only at the end.
    free = defaultdict(list, {shape: line[:] for shape, line in lines.items()})
    partners: dict[int, int] = {}  # submitted item's index -> expected item's index

    def take(one: int, line: list[tuple[float, int]], tries: int | None = None) -> int | None:
        """Remove from `line` the lowest item that matches the expected one."""
        for place in islice(_within_reach(line, wanted[one]), tries):
            if matches(expected[one], got[line[place][1]]):
                return line.pop(place)[1]
        return None

    def augment(first: int) -> bool:
        """Search for an augmenting path: re-pair other items to free a match for this one."""
        shape = wanted[first].shape
        taken = [entry for entry in lines[shape] if entry[1] in partners]
        queue = [first]
        yields_to: dict[int, tuple[int, int]] = {}  # who wants an item's partner, and that partner
        for one in queue:
            other = take(one, free[shape])
            if other is not None:
                partners[other] = one
                while one != first:
                    one, other = yields_to[one]
                    partners[other] = one
                return True
            while (other := take(one, taken)) is not None:
                yields_to[partners[other]] = one, other
                queue.append(partners[other])
        return False

    missing: list[int] = []
    for one in sorted(range(len(wanted)), key=lambda index: wanted[index].point):
        # Once an item lacks a partner the two sides differ, and the rest is only for the message.
        other = take(one, free[wanted[one].shape], _MAX_TRIES_AFTER_MISMATCH if missing else None)
        if other is not None:
            partners[other] = one
        elif missing or not augment(one):
            missing.append(one)
    extra = [item for index, item in enumerate(got) if index not in partners]
    return [expected[index] for index in sorted(missing)], extra


def _within_reach(line: list[tuple[float, int]], wanted: Position) -> Iterator[int]:
    place = bisect_right(line, wanted.reach - wanted.point, key=lambda entry: -entry[0]) - 1
    while place >= 0 and line[place][0] <= wanted.point + wanted.reach:
        yield place
        place -= 1
