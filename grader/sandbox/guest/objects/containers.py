"""Keeps each list, dictionary and set that has crossed alike in both processes.

Each side has its own copy of a container, under the same number, and remembers the items that the
other side knows. Every message carries the containers that have changed since. So a test sees
what a call did to its argument, and the student sees `obj.items.append(1)`.
"""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict, deque
from operator import is_
from sys import getrefcount

from .values import GarbledError, TooLargeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A class comes before its base class.
TYPES: tuple[type, ...] = (OrderedDict, defaultdict, Counter, dict, list, set, deque, bytearray)
MAX_SHARED = 1_000_000


def read(container: Any, kind: Any) -> tuple[list[Any], list[Any]]:
    """The items that are hashed, and the others. No method that a subclass defines is called."""
    if kind is list:
        return [], list.copy(container)
    if kind is bytearray:
        return [], list(bytearray.__iter__(container))
    if kind is set:
        return list(set.__iter__(container)), []
    if kind is deque:
        return [], [*deque.__iter__(container), vars(deque)["maxlen"].__get__(container)]
    values = list(kind.values(container))
    if kind is defaultdict:
        values.append(vars(defaultdict)["default_factory"].__get__(container))
    return list(kind.keys(container)), values


def write(container: Any, kind: Any, keys: list[Any], values: list[Any]) -> None:
    """The opposite of `read`."""
    if kind is list or kind is bytearray:
        kind.__setitem__(container, slice(None), values)
    elif kind is set:
        set.__init__(container, keys)
    elif kind is deque:
        deque.__init__(container, values[:-1], values[-1])
    elif kind is OrderedDict:
        OrderedDict.clear(container)
        for key, value in zip(keys, values, strict=True):
            OrderedDict.__setitem__(container, key, value)
    else:
        if kind is defaultdict:
            defaultdict.__init__(container, values[-1])
            values = values[:-1]
        dict.clear(container)
        dict.update(container, zip(keys, values, strict=True))


def _same_objects(now: list[Any], before: list[Any]) -> bool:
    return len(now) == len(before) and all(map(is_, now, before))


class Shared:
    """One container, and its items as the other side knows them."""

    __slots__ = ("container", "keys", "kind", "number", "values")

    def __init__(self, number: int, container: Any, kind: type) -> None:
        self.number = number
        self.container = container
        self.kind = kind
        self.keys: list[Any] = []
        self.values: list[Any] = []

    def note_items(self) -> None:
        self.keys, self.values = read(self.container, self.kind)

    def refresh(self) -> bool:
        """Note the container's present items, and say whether they have changed."""
        if type(self.container) is list and _same_objects(self.container, self.values):
            return False  # The usual case needs no copy.
        keys, values = read(self.container, self.kind)
        if _same_objects(values, self.values) and _same_objects(keys, self.keys):
            return False
        self.keys, self.values = keys, values
        return True

    def fill(self, keys: list[Any], values: list[Any]) -> None:
        """Take over the items that the other side's copy has. The caller gives up the two lists."""
        write(self.container, self.kind, keys, values)
        if self.kind is list:
            self.values = values  # The usual case needs no copy.
        else:
            self.note_items()

    def references(self) -> int:
        return getrefcount(self.container)


# The count for a container that only its `Shared` refers to. It varies with Python's version.
_UNUSED = Shared(0, [], list).references()


class SharedContainers:
    """The containers that both sides still use. A `Peer` has one of these."""

    def __init__(self, first_number: int) -> None:
        self._next_number = first_number  # One side uses odd numbers, and the other even ones.
        self.by_number: dict[int, Shared] = {}
        self.by_id: dict[int, Shared] = {}

    def add_own(self, container: object, kind: type) -> Shared:
        self._next_number += 2
        return self._add(self._next_number, container, kind)

    def add_theirs(self, number: int, container: object, kind: type) -> Shared:
        if type(number) is not int or number in self.by_number:
            raise GarbledError("a container's number is in use")
        if number % 2 == self._next_number % 2:
            raise GarbledError("a container has one of our numbers")
        return self._add(number, container, kind)

    def _add(self, number: int, container: object, kind: type) -> Shared:
        if len(self.by_number) >= MAX_SHARED:
            raise TooLargeError("there are too many lists, sets and dictionaries")
        shared = Shared(number, container, kind)
        self.by_number[number] = self.by_id[id(container)] = shared
        return shared

    def changed(self) -> list[Shared]:
        return [shared for shared in self.by_number.values() if shared.refresh()]

    def forget(self, number: int) -> None:
        shared = self.by_number.pop(number)
        del self.by_id[id(shared.container)]

    def forget_unused(self) -> list[int]:
        """Stop watching what nothing else here refers to, or each call would cost more than the
        last. Returns the numbers, for the other side to forget too."""
        unused = []
        for number in list(self.by_number):
            if self.by_number[number].references() == _UNUSED:
                self.forget(number)
                unused.append(number)
        return unused
