"""Records each statement that the student's code runs, with the values before and after it.

It runs in a guest, in the second run of a failed case, so it imports nothing of the grader.
`explain/trace.py` parses the file that it writes.
"""

from __future__ import annotations

import json
import os
import sys
from functools import partial

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from types import FrameType
    from typing import Any

    # By a file's number and a line: the first line of its statement, and the expressions in it.
    Watched = Mapping[tuple[int, int], tuple[int, Mapping[str, Any]]]

FILE = ".grader-trace.json"
_MAX_STEPS = 5000
_GENERATOR_OR_COROUTINE = 0x20 | 0x80 | 0x200  # flags of a code object
_UNKNOWN = object()
_ARITHMETIC = {
    "Add": int.__add__,
    "Sub": int.__sub__,
    "Mult": int.__mul__,
    "FloorDiv": int.__floordiv__,
    "Mod": int.__mod__,
}


class Tracer:
    """The calls and steps of one run. Of a long one, only the beginning is kept.

    `numbers` maps the student's file names to numbers. `brief` formats a value safely.
    """

    def __init__(
        self, numbers: Mapping[str, int], watched: Watched, brief: Callable[..., str]
    ) -> None:
        self._format = partial(brief, items=40, width=200)
        self.part = -1  # which of the case's own statements is running
        self._numbers = numbers
        self._watched = watched
        self._path = os.path.abspath(FILE)
        self._calls: list[dict[str, Any]] = []
        self._steps: list[dict[str, Any]] = []
        self._running: int | None = None  # the innermost step that has not ended

    def start(self) -> None:
        sys.settrace(self._on_call)

    def save(self) -> None:
        sys.settrace(None)
        is_whole = len(self._steps) < _MAX_STEPS
        content = json.dumps({"calls": self._calls, "steps": self._steps, "is_whole": is_whole})
        try:
            with open(self._path, "w", encoding="ascii") as file:
                file.write(content)
        except OSError:
            return  # The trace is optional.

    def _on_call(self, frame: FrameType, _event: str, _arg: object) -> Any:
        code = frame.f_code
        is_anonymous = code.co_name.startswith("<") and code.co_name != "<module>"
        if code.co_filename not in self._numbers or is_anonymous:
            return None
        if code.co_flags & _GENERATOR_OR_COROUTINE:
            return None
        file, caller, number = self._numbers[code.co_filename], self._running, len(self._calls)
        parameters = code.co_varnames[: code.co_argcount]
        call: dict[str, Any] = {
            "caller": caller,
            "part": self.part,
            "file": file,
            "function": code.co_name,
            "arguments": {name: self._format(frame.f_locals.get(name)) for name in parameters},
        }
        self._calls.append(call)
        step: dict[str, Any] = {}
        raising = False

        def on_event(frame: FrameType, event: str, value: object) -> Any:
            nonlocal step, raising
            if event == "exception":
                raising = True
                return on_event
            line = self._watched.get((file, frame.f_lineno), (0,))[0]
            if event == "line" and (not line or line == step.get("line")):
                return on_event
            if step:
                step["after"] = self._values(frame, file, step["line"])
            if event == "return":
                call["returned"] = "" if raising and value is None else self._format(value)
                self._running = caller
                return None
            if len(self._steps) == _MAX_STEPS:
                sys.settrace(None)
                return None
            raising = False
            step = {"call": number, "line": line, "before": self._values(frame, file, line)}
            self._running = len(self._steps)
            self._steps.append(step)
            return on_event

        return on_event

    def _values(self, frame: FrameType, file: int, line: int) -> dict[str, str]:
        scopes = frame.f_locals, frame.f_globals
        found = {}
        for source, expression in self._watched[file, line][1].items():
            formatted = self._format(_evaluate(expression, scopes))
            if formatted:
                found[source] = formatted
        return found


def _evaluate(expression: Any, scopes: tuple[Mapping[str, object], ...]) -> Any:
    """Evaluate an expression like `a`, `self.a` or `a[i + 1]` without running student code."""
    operation, *operands = expression
    if operation == "constant":
        return operands[0]
    if operation == "name":
        for scope in scopes:
            if operands[0] in scope:
                return scope[operands[0]]
        return _UNKNOWN
    left, right = (_evaluate(operand, scopes) for operand in operands)
    try:
        if operation == "attribute":
            return object.__getattribute__(left, "__dict__")[right]
        if operation == "index" and type(left) in (list, tuple, str, dict):
            return left[right] if type(right) in (int, str) else _UNKNOWN
    except (AttributeError, LookupError, TypeError):
        return _UNKNOWN
    if operation in _ARITHMETIC and type(left) is int and type(right) is int:
        is_by_zero = right == 0 and operation in ("FloorDiv", "Mod")
        return _UNKNOWN if is_by_zero else _ARITHMETIC[operation](left, right)
    return _UNKNOWN
