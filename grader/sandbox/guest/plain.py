"""Serializes a value as JSON that keeps its type: the form of every value sent or recorded.

`model/values.py` deserializes it.

| Value                                     | JSON                                          |
| ----------------------------------------- | --------------------------------------------- |
| None, bool, str, list, an ordinary number | itself                                        |
| any other built-in type                   | `{"tuple": [1, 2]}`                           |
| a subclass of those, or a NumPy array     | `{"like": ["Counter", its plain value, []]}`  |
| a date, a fraction, a deque and the like  | `{"library": ["Fraction", "1/2"]}`            |
| a pandas DataFrame or Series              | `{"table": {"dict": ...}}`                    |
| a matplotlib figure                       | `{"figure": {"dict": ...}}`                   |
| anything else                             | `{"object": "Account"}`, which equals nothing |

The last item of "like" lists a named tuple's fields, or the shape of an array with no items.
"""

from __future__ import annotations

import sys
from itertools import chain
from math import isfinite

from . import figures, frames
from .drawn import Cleared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_DEPTH = 150
_SMALL = 2**63
_LONG = 32  # A shorter list is not worth the checks of the fast path.
_SHORT_TEXT = 10_000
_SIMPLE_TYPES = frozenset({type(None), bool, int, float, str})

# How to get the plain value out of a subclass's instance, without calling a method of its own.
_PLAIN_COPIES: dict[type, Callable[[Any], object]] = {
    int: int.__int__,
    float: float.__float__,
    complex: complex.__complex__,
    str: str.__str__,
    bytes: bytes.__bytes__,
    list: list.copy,
    tuple: lambda value: tuple(tuple.__iter__(value)),
    set: lambda value: set(set.__iter__(value)),
    frozenset: lambda value: frozenset(frozenset.__iter__(value)),
    dict: lambda value: dict(dict.items(value)),
}
# Types of the standard library, by module and name, each with its conversion to a canonical value.
_LIBRARY_TYPES: dict[tuple[str, str], Callable[[Any], object]] = {
    ("builtins", "bytearray"): bytes,
    ("builtins", "range"): lambda value: list(value[: 10**6]),
    ("builtins", "dict_keys"): set,
    ("builtins", "dict_values"): list,
    ("builtins", "dict_items"): dict,
    ("collections", "deque"): list,
    ("fractions", "Fraction"): str,
    ("decimal", "Decimal"): lambda value: _decimal_digits(value),
    ("datetime", "date"): str,
    ("datetime", "time"): str,
    ("datetime", "datetime"): str,
    ("datetime", "timedelta"): str,
}


class UnsendableError(Exception):
    """The value is "too large", "too deep" or "circular"."""


def encode(value: object, max_parts: int = 10**8) -> Any:
    """Return `value` in a form that `json.dumps` takes."""
    return _Encoder(max_parts).visit(value)


def is_small(value: Any) -> bool:
    """Whether it takes next to no time to serialize."""
    items = value if type(value) in (list, tuple) and len(value) <= _LONG else [value]
    is_simple = _SIMPLE_TYPES.issuperset(map(type, items))
    return is_simple and sum(len(each) for each in items if type(each) is str) < _SHORT_TEXT


class _Encoder:
    """Walks one value, and gives up as soon as it is too large to send."""

    def __init__(self, max_parts: int) -> None:
        self._parts_left = max_parts
        self._enclosing: set[int] = set()

    def visit(self, value: Any) -> object:
        kind = type(value)
        self._parts_left -= len(value) + 1 if kind is str or kind is bytes else 1
        if self._parts_left < 0:
            raise UnsendableError("too large")
        if kind is int:
            return value if -_SMALL < value < _SMALL else {"int": hex(value)}
        if value is None or kind is str or kind is bool:
            return value
        if kind is float:
            return value if isfinite(value) else {"float": repr(value)}
        if kind is list:
            return self._visit_all(value, value)
        if kind is tuple:
            return {"tuple": self._visit_all(value, value)}
        if kind is dict:
            return {"dict": self._visit_all(value, list(map(list, value.items())))}
        if kind is set or kind is frozenset:
            # Sorted, so that equal sets are written alike, whatever order they were built in.
            return {kind.__name__: sorted(self._visit_all(value, value), key=repr)}
        if kind is bytes:
            return {"bytes": value.hex()}
        if kind is complex:
            return {"complex": repr(value)}
        return self._visit_other(value)

    def _spend(self, parts: int) -> None:
        self._parts_left -= parts
        if self._parts_left < 0:
            raise UnsendableError("too large")

    def _visit_all(self, container: object, items: Any) -> list[object]:
        if id(container) in self._enclosing:
            raise UnsendableError("circular")
        if len(self._enclosing) >= MAX_DEPTH:
            raise UnsendableError("too deep")
        if len(items) > _LONG and (flat := self._visit_flat(items)):
            return flat
        self._enclosing.add(id(container))
        encoded = list(map(self.visit, items))
        self._enclosing.remove(id(container))
        return encoded

    def _visit_flat(self, items: Any) -> list[object] | None:
        """The fast path for simple values, and for lists or tuples of them. None for others."""
        kinds = set(map(type, items))
        if kinds != {list} and kinds != {tuple}:
            return list(items) if self._spend_if_simple(items) else None
        if sum(map(len, items)) > self._parts_left:
            raise UnsendableError("too large")
        if not self._spend_if_simple(list(chain.from_iterable(items))):
            return None
        self._spend(len(items))
        return [{"tuple": list(row)} for row in items] if tuple in kinds else list(map(list, items))

    def _spend_if_simple(self, items: Any) -> bool:
        """Count the items' parts, if JSON takes each of them as it is."""
        kinds = set(map(type, items))
        if not kinds <= _SIMPLE_TYPES:
            return False

        def of_type(kind: type) -> Any:
            if kind not in kinds:
                return ()
            return items if len(kinds) == 1 else [each for each in items if type(each) is kind]

        if max(map(abs, of_type(int)), default=0) >= _SMALL or not all(
            map(isfinite, of_type(float))
        ):
            return False
        self._spend(len(items) + sum(map(len, of_type(str))))
        return True

    def _visit_other(self, value: Any) -> object:
        kind = type(value)
        name = str(kind.__name__)[:60]
        numpy = sys.modules.get("numpy")
        if numpy and issubclass(kind, numpy.generic) and type(value.item()) is not kind:
            return self.visit(value.item())
        if numpy and issubclass(kind, numpy.dtype):
            return {"library": ["dtype", str(value)]}
        if "matplotlib.figure" in sys.modules and (figure := self._visit_figure(value)):
            return figure
        if "pandas.core.frame" in sys.modules and (data := self._visit_pandas(value)):
            return data
        if numpy and issubclass(kind, numpy.ndarray):
            if value.size > self._parts_left:
                raise UnsendableError("too large")
            shape = [] if value.size else list(value.shape)
            return {"like": ["array", *self._visit_all(value, [value.tolist()]), shape]}
        for base, copy in _PLAIN_COPIES.items():
            if issubclass(kind, base):
                fields = [str(field)[:60] for field in getattr(kind, "_fields", ())]
                return {"like": [name, *self._visit_all(value, [copy(value)]), fields]}
        pathlib = sys.modules.get("pathlib")
        if pathlib and issubclass(kind, pathlib.PurePath):
            return {"library": ["Path", self.visit(value.as_posix())]}
        content = _LIBRARY_TYPES.get((str(kind.__module__), name))
        if content:
            return {"library": [name, *self._visit_all(value, [content(value)])]}
        return {"object": name}

    def _visit_figure(self, value: Any) -> object:
        try:
            shown = value.description if type(value) is Cleared else figures.describe(value)
        except figures.UnreadableError as error:
            return {"object": str(error)}
        return shown and {"figure": self.visit(shown)}

    def _visit_pandas(self, value: Any) -> object:
        pandas = sys.modules["pandas"]
        if isinstance(value, pandas.DataFrame | pandas.Series):
            if max(value.size, len(value)) > self._parts_left:
                raise UnsendableError("too large")
            return {"table": self._visit_all(value, [frames.table(value)])[0]}
        if isinstance(value, pandas.Index | pandas.api.extensions.ExtensionArray):
            if len(value) > self._parts_left:
                raise UnsendableError("too large")
            name = "Index" if isinstance(value, pandas.Index) else "array"
            return {"like": [name, *self._visit_all(value, [value.tolist()]), []]}
        if value is pandas.NA or value is pandas.NaT:
            return {"float": "nan"}
        scalar = frames.scalar(value)
        return scalar and {"library": list(scalar)}


def _decimal_digits(value: object) -> str:
    """Strip trailing zeros, so equal decimals serialize alike. `normalize` would also round."""
    digits = format(value, "f")
    return digits.rstrip("0").rstrip(".") if "." in digits else digits
