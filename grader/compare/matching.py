"""Finds the first place where two values differ. `value.py` builds the message."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal

from msgspec import Struct

from grader.compare import figures, numbers, pairing, tables
from grader.compare.showing import simplify
from grader.model.assignment import Comparison
from grader.model.data import Figure, Table
from grader.model.judgement import Cause
from grader.model.values import SCALAR_TYPES, LibraryValue, Like, Opaque


class Mismatch(Struct, frozen=True):
    """Two parts that differ, and the indexes and keys that lead to them."""

    what: Literal["type", "value", "length", "members", "data"]
    expected: Any  # for "members": the items or keys that are missing
    got: Any  # and those that should not be there
    path: tuple[object, ...] = ()
    detail: str = ""  # for "data": how two tables or two figures differ

    @property
    def cause(self) -> Cause:
        if self.what == "length":
            return Cause.WRONG_LENGTH if self.got else Cause.EMPTY_RESULT
        return Cause.WRONG_TYPE if self.what == "type" else Cause.WRONG_VALUE

    def under(self, step: object) -> "Mismatch":
        return Mismatch(self.what, self.expected, self.got, (step, *self.path), self.detail)


def plain(value: Any) -> Any:
    """Unwrap a `Like`: a Counter becomes its dict, a named tuple its tuple, and so on."""
    while isinstance(value, Like):
        value = value.content
    return value


def _empty_shape(value: object) -> tuple[str, ...]:
    """The shape of an array with no items, which its content doesn't show. () for other values."""
    is_array = isinstance(value, Like) and isinstance(value.content, list)
    return value.fields if isinstance(value, Like) and is_array else ()


def _is_same_scalar(one: object, other: object) -> bool:
    """A quick test that is true of most items of a long list."""
    return type(one) is type(other) and type(one) in SCALAR_TYPES and one == other


class Matcher(Struct, frozen=True):
    """Equality as the options define it. JSON has `one_number_type`, so there 1 equals 1.0."""

    options: Comparison
    one_number_type: bool = False
    lenient: bool = False  # as in `numbers.allowance`

    def first_mismatch(self, expected: Any, got: Any, *, top: bool = True) -> Mismatch | None:
        wanted, found = plain(expected), plain(got)
        if self._type(wanted) != self._type(found) or isinstance(found, Opaque):
            return Mismatch("type", expected, got)
        if isinstance(wanted, LibraryValue):
            differs = self.first_mismatch(wanted.content, found.content, top=top)
            return Mismatch("value", expected, got) if differs else None
        any_order = self.options.ignore_order == "deep" or bool(self.options.ignore_order and top)
        if type(wanted) in (Table, Figure):
            return self._data(wanted, found, any_order=any_order)
        if isinstance(wanted, list | tuple):
            if _empty_shape(expected) and _empty_shape(got) not in ((), _empty_shape(expected)):
                return Mismatch("value", expected, got)
            if any_order:
                return self._members(wanted, found)
            return self._in_order(wanted, found)
        if isinstance(wanted, set | frozenset):
            return self._members(wanted, found)
        if isinstance(wanted, dict):
            return self._entries(wanted, found)
        return None if self._equal(wanted, found) else Mismatch("value", wanted, found)

    def missing_and_extra(self, expected: Any, got: Any) -> tuple[list[object], list[object]]:
        """The items of each collection that the other doesn't have, ignoring order."""
        missing, extra = self._unmatched(expected, got)
        if not (missing and extra):
            return missing, extra
        return pairing.unpaired(list(expected), list(got), self._position, self.matches)

    def matches(self, expected: object, got: object) -> bool:
        return not self.first_mismatch(expected, got, top=False)

    def first_unequal(self, expected: Sequence[Any], got: Sequence[Any]) -> int | None:
        """The first index at which two sequences of one length differ."""
        for index, (wanted, found) in enumerate(zip(expected, got, strict=True)):
            if not (_is_same_scalar(wanted, found) or self.matches(wanted, found)):
                return index
        return None

    def _data(self, expected: Table | Figure, got: Any, *, any_order: bool) -> Mismatch | None:
        cells = _CellMatcher(self.options, one_number_type=True, lenient=self.lenient)
        if isinstance(expected, Table):
            detail = tables.difference(expected, got, cells, any_order=any_order)
        else:
            detail = figures.difference(expected, got, cells)
        return Mismatch("data", expected, got, detail=detail) if detail else None

    def _type(self, value: Any) -> object:
        kind = type(value)
        if kind in (LibraryValue, Table):
            return value.type_name
        if not self.options.exact_types:  # As with ==, these equal each other.
            return {bool: int, float: int, complex: int, frozenset: set}.get(kind, kind)
        return int if kind is float and self.one_number_type else kind

    def _equal(self, expected: Any, got: Any) -> bool:
        if isinstance(expected, str):
            return simplify(expected, self.options) == simplify(got, self.options)
        if expected == got:
            return True
        if not (isinstance(expected, float | complex) or isinstance(got, float | complex)):
            return False
        return numbers.are_near(expected, got, self.options, lenient=self.lenient)

    def _in_order(self, expected: Any, got: Any) -> Mismatch | None:
        if len(expected) != len(got):
            return Mismatch("length", expected, got)
        for index, (wanted, found) in enumerate(zip(expected, got, strict=True)):
            if _is_same_scalar(wanted, found):
                continue
            mismatch = self.first_mismatch(wanted, found, top=False)
            if mismatch:
                return mismatch.under(index)
        return None

    def _entries(self, expected: Any, got: Any) -> Mismatch | None:
        if any(self._unmatched(expected, got)):  # The keys may still be near enough.
            wanted, found = ([{"key": k, "value": d[k]} for k in d] for d in (expected, got))
            return self._members(expected, got) or self._members(wanted, found)
        by_key = {self._key(key): item for key, item in got.items()}
        for key, item in expected.items():
            mismatch = self.first_mismatch(item, by_key[self._key(key)], top=False)
            if mismatch:
                return mismatch.under(key)
        return None

    def _members(self, expected: Iterable[object], got: Iterable[object]) -> Mismatch | None:
        missing, extra = self.missing_and_extra(expected, got)
        return Mismatch("members", missing, extra) if missing or extra else None

    def _position(self, value: Any) -> pairing.Position:
        value = plain(value)
        kind = self._type(value)
        if isinstance(value, LibraryValue):
            return pairing.of_parts(kind, [self._position(value.content)], in_order=True)
        if type(value) in (Table, Figure):
            return pairing.Position(kind)
        if isinstance(value, dict):
            entries = (map(self._position, entry) for entry in value.items())
            parts = (pairing.of_parts(kind, entry, in_order=True) for entry in entries)
            return pairing.of_parts(kind, parts, in_order=False)
        if isinstance(value, list | tuple | set | frozenset):
            in_order = isinstance(value, list | tuple) and self.options.ignore_order != "deep"
            return pairing.of_parts(kind, map(self._position, value), in_order=in_order)
        if kind in (self._type(0.0), complex):
            return pairing.of_number(value, self.options, lenient=self.lenient)
        return pairing.Position(self._key(value))

    def _unmatched(
        self, expected: Iterable[object], got: Iterable[object]
    ) -> tuple[list[object], list[object]]:
        """The items of each side that have no exact partner on the other."""
        waiting: dict[Hashable, list[object]] = defaultdict(list)
        for item in expected:
            waiting[self._key(item)].append(item)
        extra = []
        for item in got:
            partners = waiting.get(self._key(item))
            if partners:
                partners.pop()
            else:
                extra.append(item)
        return [item for items in waiting.values() for item in items], extra

    def _key(self, value: Any) -> Hashable:
        """A hashable key for equality without tolerance. 1 and True get different keys."""
        shape, value = _empty_shape(value), plain(value)
        content: Hashable
        if isinstance(value, list | tuple):
            content = shape, *map(self._key, value)
        elif isinstance(value, set | frozenset):
            content = frozenset(map(self._key, value))
        elif isinstance(value, dict):
            content = frozenset(map(self._key, value.items()))
        elif isinstance(value, LibraryValue):
            content = self._key(value.content)
        elif type(value) in (Table, Figure):
            content = id(value)  # Only `first_mismatch` can tell whether two are equal.
        elif isinstance(value, str):
            content = simplify(value, self.options)
        else:
            content = value if value == value else "not a number"
        return self._type(value), content


class _CellMatcher(Matcher, frozen=True):
    """Compares cells, rows and points. A row is a tuple, whose order always counts."""

    def first_mismatch(self, expected: Any, got: Any, *, top: bool = True) -> Mismatch | None:
        if type(expected) is tuple and type(got) is tuple:
            return self._in_order(expected, got)
        return super().first_mismatch(expected, got, top=top)

    def missing_and_extra(self, expected: Any, got: Any) -> tuple[list[object], list[object]]:
        """Pairs equal rows first, and then those that sort alike, as both are quick."""
        missing, extra = self._unmatched(expected, got)
        if not (missing and extra):
            return missing, extra
        if len(missing) == len(extra):
            wanted, found = sorted(missing, key=_rounded), sorted(extra, key=_rounded)
            pairs = [pair for pair in zip(wanted, found, strict=True) if not self.matches(*pair)]
            missing, extra = [one for one, _ in pairs], [other for _, other in pairs]
        missing, extra = pairing.unpaired(missing, extra, self._position, self.matches)
        if missing and len(missing) == len(extra) and numbers.has_tolerance(self.options):
            return super().missing_and_extra(expected, got)  # Another pairing may do.
        return missing, extra

    def _key(self, value: Any) -> Hashable:
        options = self.options
        is_literal = not (options.ignore_case or options.ignore_whitespace)
        # The columns' kinds have been compared, so a row of scalars can be its own key.
        if is_literal and type(value) is tuple and SCALAR_TYPES.issuperset(map(type, value)):
            return value
        return super()._key(value)


def _rounded(row: object) -> list[tuple[float, str]]:
    """A key that sorts rows of any types, and that rounding errors seldom change."""
    cells = row if isinstance(row, tuple) else (row,)
    return [(round(cell, 7), "") if type(cell) is float else (0, repr(cell)) for cell in cells]


def differing_items(expected: object, got: object, matcher: Matcher) -> list[object]:
    """The first missing and the first extra item or key, or else a key with a wrong value."""
    if type(expected) is not type(got) or not isinstance(got, list | set | dict):
        return []
    missing, extra = matcher.missing_and_extra(expected, got)
    if isinstance(got, dict) and not (missing or extra):
        mismatch = matcher.first_mismatch(expected, got)
        return list(mismatch.path[:1]) if mismatch else []
    return [*missing[:1], *extra[:1]]
