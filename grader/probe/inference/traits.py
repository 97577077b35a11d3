"""What values can have in common, such as being sorted, or being no more than another's length.

Each function names the traits that hold. One that holds in every case is required of new inputs.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, pairwise, permutations
from math import isqrt
from typing import Any

_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_LARGEST_TESTED_PRIME = 10**10
_MOST_RELATED = 12  # Comparing every two fields of a longer record would take too long.


def common(traits_of: Callable[[Any], set[str]], samples: Iterable[Any]) -> set[str]:
    return set.intersection(*map(traits_of, samples))


def is_number(value: object) -> bool:
    return type(value) in (int, float)


def of_integer(number: int) -> set[str]:
    size = abs(number)
    is_prime = 1 < size <= _LARGEST_TESTED_PRIME and all(
        size % divisor for divisor in range(2, isqrt(size) + 1)
    )
    return _holding(
        {
            "odd": size % 2 == 1,
            "prime": is_prime,
            "a power of two": size.bit_count() == 1,
            "a square": isqrt(size) ** 2 == size,
            "only 0s and 1s": set(str(size)) <= {"0", "1"},
        }
    )


def of_sequence(items: Sequence[Any]) -> set[str]:
    """An empty sequence has them all, so that it speaks against none."""
    traits = _order(items, "")
    if all(isinstance(item, list | tuple) for item in items):
        traits |= _of_rows(items)
    if all(type(item) is int for item in items):
        traits |= _holding(
            {
                "indexes from 0": all(0 <= item < len(items) for item in items),
                "indexes from 1": all(1 <= item <= len(items) for item in items),
                "at most one gap": not items or max(items) - min(items) <= len(items),
            }
        )
    return traits


def of_mapping(mapping: dict[Any, Any]) -> set[str]:
    """As in a graph, the values may name keys, and may name each other's."""
    edges = [(key, end) for key, value in mapping.items() for end in _members(value)]
    keys = list(mapping)
    traits = {
        "values are keys": all(end in keys for _, end in edges),
        "no key is its own value": all(key != end for key, end in edges),
        "edges go both ways": all((end, key) in edges for key, end in edges),
        "edges go forward": all(end not in keys[: keys.index(key)] for key, end in edges),
        "no repeated value": _is_distinct(list(mapping.values())),
    }
    return _holding(traits)


def of_text(text: str) -> set[str]:
    words = text.lower().split()
    traits = {"no repeated word": _is_distinct(words), "words in order": words == sorted(words)}
    traits["a vowel in every word"] = all(set(word) & set("aeiouy") for word in words)
    for opening, closing in _BRACKETS.items():
        depth = lowest = 0
        for character in text:
            depth += (character == opening) - (character == closing)
            lowest = min(lowest, depth)
        traits[f"balanced {opening}{closing}"] = depth == lowest == 0
    return _holding(traits) | _order(text, "")


def between(values: Sequence[Any]) -> set[str]:
    """How the fields of a record, or the arguments of a call, stand to each other."""
    fields = list(enumerate(values[:_MOST_RELATED]))
    traits = {}
    for (i, one), (j, other) in permutations(fields, 2):
        for name, measure in _measures(one):
            for other_name, other_measure in _measures(other):
                if _is_comparable(name, other_name):
                    traits[f"{name} {i} <= {other_name} {j}"] = measure <= other_measure
                    traits[f"{name} {i} < {other_name} {j}"] = measure < other_measure
        traits[f"{i} == {j}"] = one == other
        traits[f"{i} != {j}"] = one != other
        if type(one) is type(other) is int:
            traits[f"{i} divides {j}"] = one != 0 and other % one == 0
        if isinstance(other, str | list | tuple | dict | set):
            traits |= _containment(one, other, f"{i} in {j}")
    numbers = [value for _, value in fields if is_number(value)]
    if len(numbers) == 3:
        traits["a triangle"] = 2 * max(numbers) < sum(numbers)
    return _holding(traits)


def _measures(value: Any) -> Iterator[tuple[str, float]]:
    if is_number(value):
        yield "number", value
    if isinstance(value, str | list | tuple | dict | set):
        yield "length", len(value)
    if isinstance(value, list | tuple) and all(map(is_number, value)):
        # With no items, every claim about all of them holds.
        yield "least", min(value, default=float("inf"))
        yield "most", max(value, default=float("-inf"))
    if isinstance(value, list | tuple) and value and isinstance(value[0], str | list | tuple):
        yield "width", len(value[0])


def _is_comparable(smaller: str, larger: str) -> bool:
    """A statement may promise that every item is below n, but hardly that some item is."""
    if smaller == "least" or larger == "most":
        return False
    return (smaller, larger) != ("length", "least")


def _containment(part: Any, whole: Any, name: str) -> dict[str, bool]:
    members = _members(whole)
    traits = {name: part in members}
    if isinstance(part, str) and isinstance(whole, str):
        traits[name] = part in whole
    if isinstance(part, str | list | tuple | dict | set):
        traits[f"all of {name}"] = all(member in members for member in _members(part))
    return traits


def _members(value: Any) -> list[Any]:
    """The items of a container, and the items of those that are rows. A scalar is its own."""
    if not isinstance(value, list | tuple | dict | set):
        return [value]
    members: list[Any] = []
    for item in value:
        members += item if isinstance(item, list | tuple) else [item]
    return members


def _of_rows(rows: Sequence[Sequence[Any]]) -> set[str]:
    widths = [len(row) for row in rows]
    is_square = all(width == len(rows) for width in widths)
    pairs = combinations(range(len(rows)), 2)
    traits = _holding(
        {
            "rectangular": len(set(widths)) <= 1,
            "triangular": widths == list(range(1, len(rows) + 1)),
            "square": is_square,
            "symmetric": is_square and all(rows[i][j] == rows[j][i] for i, j in pairs),
            "a plain diagonal": is_square and not any(row[i] for i, row in enumerate(rows)),
        }
    )
    traits |= _order(_members(rows), " across rows")
    for column in range(3):
        traits |= _order([row[column] for row in rows if column < len(row)], f" in {column}")
    return traits


def _order(items: Sequence[Any], where: str) -> set[str]:
    traits = {f"no repeats{where}": _is_distinct(items)}
    try:
        traits[f"ascending{where}"] = all(a <= b for a, b in pairwise(items))
        traits[f"descending{where}"] = all(a >= b for a, b in pairwise(items))
    except TypeError:
        pass  # The items have no order.
    return _holding(traits)


def _is_distinct(items: Sequence[Any]) -> bool:
    return len(set(map(repr, items))) == len(items)


def _holding(traits: dict[str, bool]) -> set[str]:
    return {name for name, holds in traits.items() if holds}
