"""Candidate invariants, such as "the list is sorted" or "argument 1 is an index of argument 0".

Each `of_` function names those that hold for a value. New inputs keep those that hold in all cases.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, combinations, pairwise, permutations
from math import inf, isqrt
from typing import Any

_MAX_TESTED_PRIME = 10**10
_MAX_RELATED_FIELDS = 12  # Comparing every two fields of a longer record would take too long.
_CONTAINERS = list, tuple, dict, set


def common(invariants_of: Callable[[Any], set[str]], samples: Iterable[Any]) -> set[str]:
    return set.intersection(*map(invariants_of, samples))


def is_number(value: object) -> bool:
    return type(value) in (int, float)


def type_of(value: object) -> type:
    """The value's type, with int counted as float."""
    return float if is_number(value) else type(value)


def items_of(container: Any) -> list[Any]:
    """A dict's pairs, a set's members in a fixed order, or a sequence's items."""
    if isinstance(container, set):
        return sorted(container, key=lambda item: (len(repr(item)), repr(item)))
    return list(container.items() if isinstance(container, dict) else container)


def of_integer(number: int) -> set[str]:
    n = abs(number)
    return _true(
        {
            "odd": n % 2 == 1,
            "prime": 1 < n <= _MAX_TESTED_PRIME and all(n % d for d in range(2, isqrt(n) + 1)),
            "a power of two": n.bit_count() == 1,
            "a square": isqrt(n) ** 2 == n,
            "binary": set(str(n)) <= {"0", "1"},
        }
    )


def of_text(text: str) -> set[str]:
    words = text.lower().split()
    holds = {"no repeated word": _is_distinct(words), "words in order": words == sorted(words)}
    holds["a vowel in every word"] = all(set(word) & set("aeiouy") for word in words)
    for opening, closing in "()", "[]", "{}", "<>":
        depths = [0, *accumulate((each == opening) - (each == closing) for each in text)]
        holds[f"balanced {opening}{closing}"] = depths[-1] == min(depths) == 0
    for name, count in Counter(map(_character_class, text)).items():
        holds[f"has {name}"] = holds[f"has {count} of {name}"] = True  # A full name has one space.
    return _true(holds) | _order(text)


def class_ngrams(text: str) -> set[tuple[str, ...]]:
    """The pairs of adjacent character classes, and the triple around each punctuation mark."""
    classes = ["start", *map(_character_class, text), "end"]
    marks = (index for index, each in enumerate(text) if not each.isalnum() and not each.isspace())
    return {*pairwise(classes), *(tuple(classes[index : index + 3]) for index in marks)}


def of_collection(collection: Any) -> set[str]:
    """An empty collection has nearly every invariant, so that it rules none out."""
    items = items_of(collection)
    found = _order(items) | _of_graph(collection)
    if all(isinstance(item, list | tuple) for item in items):
        found |= _of_rows(items)
    if all(type(item) is int for item in items):
        found |= _true(
            {
                "indexes from 0": all(0 <= item < len(items) for item in items),
                "indexes from 1": all(1 <= item <= len(items) for item in items),
                "at most one gap": not items or max(items) - min(items) <= len(items),
            }
        )
    return found


def of_record(record: Any) -> set[str]:
    """The relations between the fields of a record, or between the arguments of a call."""
    fields = items_of(record)[:_MAX_RELATED_FIELDS]
    holds = {}
    for (i, one), (j, other) in permutations(enumerate(fields), 2):
        for name, low in _measures(one, max):
            for other_name, high in _measures(other, min):
                if (name, other_name) != ("length", "items"):
                    holds[f"{name} {i} <= {other_name} {j}"] = low <= high
                    holds[f"{name} {i} < {other_name} {j}"] = low < high
        holds[f"{i} == {j}"] = one == other
        holds[f"{i} != {j}"] = one != other
        if type(one) is type(other) is int:
            holds[f"{i} divides {j}"] = one != 0 and other % one == 0
        if isinstance(other, (str, *_CONTAINERS)):
            members = _members(other)
            holds[f"{i} in {j}"] = one in (other if type(one) is type(other) is str else members)
            if isinstance(one, (str, *_CONTAINERS)):
                holds[f"all of {i} in {j}"] = all(each in members for each in _members(one))
    numbers = list(filter(is_number, fields))
    holds["a triangle"] = len(numbers) == 3 and 2 * max(numbers) < sum(numbers)
    return _true(holds) | _of_graph(record)


def _measures(value: Any, extreme: Callable[..., float]) -> Iterator[tuple[str, float]]:
    """The numbers that describe a value. A bound on `extreme` of its items is a bound on all."""
    if is_number(value):
        yield "number", value
    if isinstance(value, (str, *_CONTAINERS)):
        yield "length", len(value)
    if isinstance(value, list | tuple):
        if all(map(is_number, value)):
            yield "items", extreme(value, default=-extreme(inf, -inf))  # Any bound holds for none.
        elif isinstance(value[0], str | list | tuple):
            yield "width", len(value[0])


def _of_graph(mapping: Any) -> set[str]:
    """The invariants of a dict, read as a graph with an edge from each key to its values."""
    if not isinstance(mapping, dict):
        return set()
    edges = [(key, end) for key, value in mapping.items() for end in _members(value)]
    keys = list(mapping)
    return _true(
        {
            "values are keys": all(end in keys for _, end in edges),
            "no self-loop": all(key != end for key, end in edges),
            "undirected": all((end, key) in edges for key, end in edges),
            "edges go forward": all(end not in keys[: keys.index(key)] for key, end in edges),
            "no repeated value": _is_distinct(list(mapping.values())),
        }
    )


def _of_rows(rows: Sequence[Sequence[Any]]) -> set[str]:
    widths = [len(row) for row in rows]
    is_square = all(width == len(rows) for width in widths)
    pairs = combinations(range(len(rows)), 2)
    found = _true(
        {
            "rectangular": len(set(widths)) <= 1,
            "triangular": widths == list(range(1, len(rows) + 1)),
            "square": is_square,
            "symmetric": is_square and all(rows[i][j] == rows[j][i] for i, j in pairs),
            "a zero diagonal": is_square and not any(row[i] for i, row in enumerate(rows)),
        }
    )
    found |= _order(_members(rows), " across rows")
    for column in range(3):
        found |= _order([row[column] for row in rows if column < len(row)], f" in {column}")
    return found


def _order(items: Sequence[Any], where: str = "") -> set[str]:
    holds = {f"no repeats{where}": _is_distinct(items)}
    with suppress(TypeError):  # The items may not be comparable.
        holds[f"ascending{where}"] = all(a <= b for a, b in pairwise(items))
        holds[f"descending{where}"] = all(a >= b for a, b in pairwise(items))
    return _true(holds)


def _members(value: Any) -> list[Any]:
    """The items of a container, with rows flattened. A scalar is its own only member."""
    if not isinstance(value, _CONTAINERS):
        return [value]
    return [each for item in value for each in (item if isinstance(item, list | tuple) else [item])]


def _character_class(character: str) -> str:
    if character.islower():
        return "a"
    if character.isupper():
        return "A"
    return "0" if character.isdigit() else character


def _is_distinct(items: Sequence[Any]) -> bool:
    return len(set(map(repr, items))) == len(items)


def _true(holds: dict[str, bool]) -> set[str]:
    return {name for name, is_true in holds.items() if is_true}
