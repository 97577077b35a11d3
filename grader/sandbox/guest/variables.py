"""Formats the student's variables for a message. None of the student's methods is called."""

from __future__ import annotations

import sys
from itertools import islice
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

    from .locating import Locator

_MAX_NAMES = 300
_MAX_ROWS = 5000
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", dict: "{}"}


def at_crash(error: BaseException, locator: Locator) -> dict[str, object]:
    """The "variables" and "members" of `outcomes.Raised`, or nothing if they can't be had."""
    frame, step = None, error.__traceback__
    while step:
        if step.tb_frame.f_code.co_filename in locator.numbers:
            frame = step.tb_frame
        step = step.tb_next
    if frame is None or isinstance(error, MemoryError):
        return {}
    try:
        return {"variables": _variables(frame), "members": _members(error)}
    except Exception:  # Another thread may be changing them.
        return {}


def brief(value: Any, depth: int = 2, items: int = 8, width: int = 70) -> str:
    """A value of a built-in type as Python writes it, truncated. "" for any other value."""
    kind = type(value)
    if kind is int and value.bit_length() > 200:
        return ""
    if value is None or kind is int or kind is float or kind is bool or kind is range:
        return repr(value)[:width]
    if kind is str:
        return repr(value) if len(value) <= width else f"{value[:width]!r}..."
    if kind not in _BRACKETS:
        return ""
    if not value:
        return repr(value)
    shown: list[str] = []
    room = width
    for item in islice(value, items if depth else 0):
        if room < 0:
            break
        text = brief(item, depth - 1, items, width) or "?"
        if kind is dict and text != "?":
            text += ": " + (brief(value[item], depth - 1, items, width) or "?")
        shown.append(text)
        room -= len(text)
    if len(shown) < len(value):
        shown.append("...")
    elif kind is tuple and len(value) == 1:
        shown[0] += ","
    return _BRACKETS[kind][0] + ", ".join(shown) + _BRACKETS[kind][1]


def _variables(frame: FrameType) -> list[list[object]]:
    visible = dict(frame.f_locals)
    for name, value in frame.f_globals.items():
        if name not in frame.f_code.co_varnames:
            visible.setdefault(name, value)
    found: list[list[object]] = []
    for name, value in islice(visible.items(), _MAX_NAMES):
        if type(name) is str and not name.startswith("__"):
            lengths = _length(value), _row_length(value)
            found.append([name[:80], brief(value)[:200], *lengths, callable(value)])
    return found


def _length(value: Any) -> int:
    return len(value) if type(value) in (list, tuple, str) else 0


def _row_length(value: Any) -> int:
    if not 0 < _length(value) <= _MAX_ROWS:
        return 0
    lengths = set(map(_length, value))
    return lengths.pop() if len(lengths) == 1 else 0


def _members(error: BaseException) -> list[str]:
    """The public attributes of the object or module on which a lookup failed."""
    owner: object = None
    if isinstance(error, AttributeError):
        owner = error.obj
    elif isinstance(error, ImportError):
        owner = sys.modules.get(error.name or "")
    if owner is None:
        return []
    names = list(vars(owner)) if type(owner) is ModuleType else object.__dir__(owner)
    return [name[:80] for name in names if not name.startswith("_")][:_MAX_NAMES]
