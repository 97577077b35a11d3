"""Evaluates, identifies and formats values for the tracer, without running the student's code."""

from __future__ import annotations

import sys
from collections import deque
from functools import cache
from io import TextIOWrapper
from itertools import islice
from types import ModuleType

from .paints import picture_size
from .variables import brief

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from types import CodeType, FrameType
    from typing import Any

_WIDTH = 200
_MAX_ITEMS = 40
_MAX_SHOWN_PIXELS = 20
_MAX_CACHED_TUPLES = 5000
_LONG = 1 << 64  # `brief` checks the length of a larger integer.
_UNKNOWN = object()
_NUMBERS = frozenset((int, float, bool, type(None)))
_ATOMS = _NUMBERS | {str, range}
_KEYS = _ATOMS | {tuple}
_BRACKETS: dict[Any, str] = {list: "[]", tuple: "()", set: "{}", dict: "{}", deque: "[]"}
_ARITHMETIC = {
    "Add": int.__add__,
    "Sub": int.__sub__,
    "Mult": int.__mul__,
    "FloorDiv": int.__floordiv__,
    "Mod": int.__mod__,
}


class Values:
    """The values that a trace mentions. Each is in `table` once, and steps hold its index."""

    def __init__(self) -> None:
        # The source, text, identity, owner, key and length of each.
        self.table: dict[tuple[str, str, int, int, str, int], int] = {}
        self._objects: dict[int, tuple[int, object]] = {}  # by `id`, kept so that it isn't reused
        self._count = 0
        # Tuples of atoms and their texts, by `id`. Pixels and coordinates are shown many times.
        self._tuples: dict[int, tuple[object, str]] = {}

    def identity(self, value: object) -> int:
        """A number for a mutable object, and 0 for any other."""
        if held := self._objects.get(id(value)):
            return held[0]
        kind: Any = type(value)
        if kind in _KEYS or callable(value) or not (base := _base(kind)):
            return 0
        if base is object and _fields(value) is None:
            return 0
        self._count += 1
        if self._count % (50 + len(self._objects) // 4) == 0:
            self._release_unused()
        self._objects[id(value)] = self._count, value
        return self._count

    def observe(
        self, frame: FrameType, expressions: Any, on_object: Callable[[Any], None], atoms: Any
    ) -> list[int]:
        """Evaluate the expressions. `on_object` gets each list and each open text file.

        `atoms` is one call's cache: the last atom that each variable held, and its index.
        """
        scopes, table = (frame.f_locals, frame.f_globals), self.table
        found = []
        for source, expression in expressions.items():
            if is_name := expression[0] == "name":
                value = _evaluate(expression, scopes)
                if source in atoms and atoms[source][0] is value:
                    found.append(atoms[source][1])
                    continue
                owner, key = 0, _scope(frame.f_code, source)
            else:
                left, right = _evaluate(expression[1], scopes), _evaluate(expression[2], scopes)
                value = _apply(expression[0], left, right)
                if value is _UNKNOWN:
                    continue
                if type(left) is list and right < 0:
                    right += len(left)
                owner = self.identity(left)
                key = right if expression[0] == "attribute" else self.format(right)
            kind = type(value)
            if kind is list or kind is TextIOWrapper:
                on_object(value)
            if text := self.format(value):
                length = len(value) if kind in _BRACKETS else 0
                row = source, text, self.identity(value), owner, key, length
                found.append(table.setdefault(row, len(table)))
                if is_name and kind in _ATOMS:
                    atoms[source] = value, found[-1]
        return found

    def format(self, value: Any, depth: int = 3, room: int = _WIDTH) -> str:
        """A value as Python writes it, truncated. An object is `Card(balance=3)`."""
        kind: Any = type(value)
        if kind is int and -_LONG < value < _LONG:
            return repr(value)
        if kind in _ATOMS:
            return brief(value, 0, 0, _WIDTH)
        if (cached := self._tuples.get(id(value))) and depth and len(cached[1]) <= room:
            return cached[1]
        base = _base(kind)
        if base not in _BRACKETS:
            if not base or callable(value) or (fields := _fields(value)) is None:
                return ""
            shown = self._items(fields.items(), len(fields), depth, room, "=")
            return f"{kind.__name__[:40]}({shown})"
        length = base.__len__(value)
        if not length:
            return repr(base())
        if base is dict:
            return "{" + self._items(dict.items(value), length, depth, room, ": ") + "}"
        width, height = picture_size(value)
        if width * height > _MAX_SHOWN_PIXELS:
            return f"<{width} x {height} pixels>"
        shown = self._items(base.__iter__(value), length, depth, room, "")
        comma = "," if base is tuple and length == 1 else ""
        text = f"{_BRACKETS[base][0]}{shown}{comma}{_BRACKETS[base][1]}"
        if kind is tuple and "..." not in text and _ATOMS.issuperset(map(type, value)):
            if len(self._tuples) == _MAX_CACHED_TUPLES:
                self._tuples.clear()
            self._tuples[id(value)] = value, text
        return text

    def _items(self, items: Iterable[Any], length: int, depth: int, room: int, joiner: str) -> str:
        """With a `joiner`, the items are pairs of a key and a value."""
        shown = []
        for item in islice(items, _MAX_ITEMS if depth else 0):
            if room < 0:
                break
            if type(item) is int and -_LONG < item < _LONG:
                text = repr(item)
            elif joiner:
                key, value = item
                if not (joiner == "=" and type(key) is str and len(key) <= _WIDTH):
                    key = self.format(key, depth - 1, room) or "?"
                text = f"{key}{joiner}{self.format(value, depth - 1, room) or '?'}"
            else:
                text = self.format(item, depth - 1, room) or "?"
            shown.append(text)
            room -= len(text)
        if len(shown) < length:
            shown.append("...")
        return ", ".join(shown)

    def _release_unused(self) -> None:
        """Free the objects that only this holds. The other reference is `getrefcount`'s own."""
        self._objects = {
            key: held for key, held in self._objects.items() if sys.getrefcount(held[1]) > 2
        }


@cache
def _base(kind: Any) -> Any:
    """The built-in container that a type is or extends.

    Otherwise it is `object`, or None for a module or a class from the standard library.
    """
    for base in _BRACKETS:
        if issubclass(kind, base):
            return base
    is_standard = str(kind.__module__).partition(".")[0] in sys.stdlib_module_names
    return None if is_standard or issubclass(kind, ModuleType) else object


def _fields(value: object) -> dict[str, object] | None:
    """The attributes of an instance, if it has any."""
    try:
        fields = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return None
    return fields if type(fields) is dict else None


def _scope(code: CodeType, name: str) -> str:
    """Where a variable lives. A "cell" is a local that an inner function uses, as "free"."""
    if name in code.co_cellvars:
        return "cell"
    if name in code.co_varnames:
        return "local"
    return "free" if name in code.co_freevars else "global"


def _evaluate(expression: Any, scopes: tuple[Mapping[str, object], ...]) -> Any:
    """Evaluate an expression like `a`, `self.a` or `a[i + 1]`."""
    operation = expression[0]
    if operation == "name":
        for scope in scopes:
            if expression[1] in scope:
                return scope[expression[1]]
        return _UNKNOWN
    if operation == "constant":
        return expression[1]
    return _apply(operation, _evaluate(expression[1], scopes), _evaluate(expression[2], scopes))


def _apply(operation: str, left: Any, right: Any) -> Any:
    kind = type(left)
    try:
        if operation == "index" and kind in (list, tuple, str) and type(right) is int:
            return left[right]
        if operation == "attribute":
            return object.__getattribute__(left, "__dict__")[right]
        if operation == "pair":
            return left, right
        if operation == "index" and issubclass(kind, dict):
            parts = right if type(right) is tuple else (right,)
            is_plain = _KEYS.issuperset(map(type, islice(dict.keys(left), _MAX_ITEMS)))
            if is_plain and _ATOMS.issuperset(map(type, parts)):
                return dict.get(left, right, _UNKNOWN)
        if operation in _ARITHMETIC and kind is int and type(right) is int:
            return _ARITHMETIC[operation](left, right)
    except (AttributeError, LookupError, TypeError, ZeroDivisionError):
        pass
    return _UNKNOWN
