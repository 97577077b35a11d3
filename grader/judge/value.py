"""Compares plain data, with exact types, and says where it differs."""

import cmath
import reprlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from grader.common import text
from grader.common.values import Opaque
from grader.judge.judgement import Difference

_MOST_SHOWN = 4
_SHORT = 70


class _Repr(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlist = self.maxtuple = self.maxset = self.maxfrozenset = self.maxdict = 10
        self.maxstring = self.maxother = 100
        self.maxlevel = 4

    def repr_int(self, x: int, level: int) -> str:
        huge = x.bit_length() > 10_000  # Python refuses to print these.
        return f"<an integer of {x.bit_length():,} bits>" if huge else super().repr_int(x, level)

    def repr_set(self, x: Any, level: int) -> str:
        # reprlib sorts what it can, and leaves the rest in an order that changes between runs.
        ordered: Any = sorted(x, key=self.repr)
        return super().repr_set(ordered, level)


def show(value: object) -> str:
    return text.shorten(_Repr().repr(value), 200)


@dataclass(frozen=True)
class _Mismatch:
    path: tuple[object, ...]
    cause: str
    detail: str


@dataclass(frozen=True)
class Comparison:
    tolerance: float = 0
    json: bool = False  # JSON has one kind of number

    def same(self, expected: object, got: object) -> bool:
        return next(self._mismatches(expected, got, ()), None) is None

    def difference(
        self, expected: Any, got: Any, subject: str, labels: Sequence[str] = ()
    ) -> Difference | None:
        """`labels` name the items of a list or tuple."""
        first = next(self._mismatches(expected, got, ()), None)
        if first is None:
            return None
        labelled = isinstance(expected, list | tuple) and len(expected) == len(labels) > 0
        if not (labelled and first.path):
            order = f" ({', '.join(labels)})" if labelled else ""
            return Difference(self._sentence(subject + order, expected, got), first.cause)
        parts = zip(labels, expected, got, strict=True)
        lines = [self._sentence(*part) for part in parts if not self.same(*part[1:])]
        if len(lines) > _MOST_SHOWN:
            lines[_MOST_SHOWN:] = [f"and {len(lines) - _MOST_SHOWN} more parts differ"]
        return Difference("\n".join(lines), first.cause)

    def _sentence(self, subject: str, expected: object, got: object) -> str:
        found = next(self._mismatches(expected, got, ()))
        place = "".join(f"[{show(step)}]" for step in found.path)
        whole = f"expected {show(expected)}, got {show(got)}"
        if len(whole) > 2 * _SHORT or "..." in whole:
            return f"{subject}{place}: {found.detail}"
        if found.cause == "wrong value" and not found.detail.startswith(("lacks", "should not")):
            return f"{subject}: {whole}"
        if found.cause == "wrong type" and not place:
            return f"{subject}: {found.detail}"
        return f"{subject}: {whole} ({f'at {place}: ' if place else ''}{found.detail})"

    def _mismatches(self, expected: Any, got: Any, path: tuple[object, ...]) -> Iterator[_Mismatch]:
        if self.json and {type(expected), type(got)} == {int, float}:
            expected, got = _as_float(expected), _as_float(got)
        if type(expected) is not type(got) or isinstance(got, Opaque):
            yield _Mismatch(path, "wrong type", _wrong_type(expected, got))
        elif isinstance(expected, list | tuple):
            if len(expected) != len(got):
                detail = f"expected {text.count(len(expected), 'item')}, got {len(got):,}"
                yield _Mismatch(path, "wrong shape", f"wrong shape: {detail}")
            for index, pair in enumerate(zip(expected, got, strict=False)):
                yield from self._mismatches(*pair, (*path, index))
        elif isinstance(expected, set | frozenset | dict):
            yield from _membership(expected, got, path)
            for key, item in expected.items() if isinstance(expected, dict) else ():
                if key in got:
                    yield from self._mismatches(item, got[key], (*path, key))
        elif not self._equal(expected, got):
            yield _Mismatch(path, "wrong value", _wrong_value(expected, got))

    def _equal(self, expected: object, got: Any) -> bool:
        if not isinstance(expected, float | complex):
            return bool(expected == got)
        close = cmath.isclose(expected, got, rel_tol=self.tolerance, abs_tol=self.tolerance)
        return close or (cmath.isnan(expected) and cmath.isnan(got))


def _as_float(number: float) -> float:
    return float(number) if abs(number) < 1e308 else cmath.inf


def _typed(key: object) -> object:
    """A key that tells 1 from 1.0 and from True."""
    if isinstance(key, tuple):
        return tuple, tuple(map(_typed, key))
    if isinstance(key, frozenset):
        return frozenset, frozenset(map(_typed, key))
    return type(key), repr(key) if key != key else key


def _membership(expected: Any, got: Any, path: tuple[object, ...]) -> Iterator[_Mismatch]:
    wanted, present = ({_typed(key): key for key in keys} for keys in (expected, got))
    complaints = [
        f"{verb} {text.listing(sorted(show(keys[key]) for key in keys.keys() - rest), 3)}"
        for verb, keys, rest in (("lacks", wanted, present), ("should not have", present, wanted))
        if keys.keys() - rest
    ]
    if complaints:
        yield _Mismatch(path, "wrong value", "; ".join(complaints))


def _wrong_value(expected: object, got: Any) -> str:
    if isinstance(expected, str | bytes) and max(len(expected), len(got)) > _SHORT:
        pairs = enumerate(zip(expected, got, strict=False))
        at = next((n for n, (a, b) in pairs if a != b), min(len(expected), len(got)))
        near = slice(max(0, at - 20), at + 40)
        return f"near character {at}, expected {expected[near]!r}, got {got[near]!r}"
    return f"expected {show(expected)}, got {show(got)}"


def _wrong_type(expected: object, got: object) -> str:
    detail = f"wrong type: expected {_with_type(expected)}, got {_with_type(got)}"
    if isinstance(got, Opaque) and isinstance(expected, list | tuple | dict | set):
        return f"{detail}. It must be a plain one: try {type(expected).__name__}(...) around it"
    return detail


def _with_type(value: object) -> str:
    if value is None:
        return "None"
    if isinstance(value, Opaque):
        return f"an object of type {value.type_name}"
    return f"the {type(value).__name__} {show(value)}"
