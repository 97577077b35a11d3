"""Measures how much a step has to do with the wrong part of a result.

These are heuristics. They choose which steps are shown, and never what is said about them.
"""

import ast
import re
import string
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from grader.common import text
from grader.explain.trace import Step
from grader.explain.watching import source_of

EXACT = 0.8  # the least `Clue.match` of a step that had the very value
_WORD = re.compile(r"-?\w+(?:\.\d+)?")
_MAX_PARTS = 6


class Clue:
    """A value to look for in a trace, whole or in parts, as `(2, 3)` is in `y = 2, x = 3`."""

    def __init__(self, written: str = "") -> None:
        self.written = written  # its `repr`
        self._bare = _unquoted(written) or written
        self._parts = _WORD.findall(self._bare.replace("\\n", " "))[:_MAX_PARTS]
        self._pattern = re.compile(rf"(?<![\w.-]){re.escape(self._bare)}(?!\w|\.\d)")

    def count_in(self, value: str) -> int:
        return len(self._pattern.findall(value)) if self._bare and self._bare in value else 0

    def shorten(self, value: str, width: int) -> str:
        """Truncate a value, keeping the place where this clue is."""
        found = self._pattern.search(value) if self._bare and len(value) > width else None
        if found and found.end() > width - 10:
            value = f"{value[0]}...{value[max(1, found.start() - width // 4) :]}"
        return text.shorten(value, width)

    def match(self, step: Step) -> float:
        """From 0 to 1: how surely the step is working on this value."""
        if not self.written:
            return 0
        accesses = step.writes if isinstance(step.node, ast.For) else [*step.reads, *step.writes]
        values = [access.value for access in accesses]
        if self.written in values:
            if isinstance(step.node, ast.For):  # A counter may be equal to an item by chance.
                return EXACT if "range(" in source_of(step.node.iter) else 1
            is_item = any(each.owner and each.value == self.written for each in accesses)
            return 0.9 if is_item else EXACT
        if isinstance(step.node, ast.Return) and step.call.returned == self.written:
            return EXACT
        bare = [_unquoted(value) for value in values]
        if len(self._parts) > 1 and all(part in bare for part in self._parts):
            remaining = iter(bare)
            return 0.7 if all(part in remaining for part in self._parts) else 0.5
        if len(self._parts) > 1 and self._parts[0] in bare:  # A record often starts with its key.
            return 0.45
        words = {part.casefold() for part in self._parts if len(part) > 1 and not part.isdigit()}
        for value in values:
            if words and value.startswith(("'", '"')) and len(value) < 80:
                found = set(_WORD.findall(value.replace("\\n", " ").casefold()))
                if words <= found or (found and found <= words):
                    return 0.6 if set(map(str.casefold, self._parts)) <= found else 0.3
        return 0


def is_close(step: Step) -> bool:
    """Whether a condition compared equal numbers by size, or nearly equal values for equality."""
    if not isinstance(step.node, (ast.If, ast.While)):
        return False
    values = {read.name: read.value for read in step.reads}
    for left, operator, right in _comparisons(step.node.test):
        a, b = _operand(left, values), _operand(right, values)
        if a is ... or b is ...:
            continue
        if isinstance(operator, ast.In | ast.NotIn):
            if isinstance(b, list | tuple | set | dict) and _is_nearly_in(a, list(b)):
                return True
        elif isinstance(operator, ast.Eq | ast.NotEq):
            if _is_nearly_in(a, [b]):
                return True
        elif a == b and isinstance(a, int | float):
            return True
    return False


def _is_nearly_in(value: object, items: list[object]) -> bool:
    """Whether it is not among them only because of its case, spaces, punctuation or type."""
    loose = [
        str(each).strip(string.whitespace + string.punctuation).casefold()
        for each in [value, *items]
    ]
    return value not in items and loose[0] in loose[1:]


def literal(written: Any, max_length: int | None = 1000) -> object:
    """The value of a `repr`, or `...` if it is truncated or is not plain data."""
    try:
        return ast.literal_eval(written[:max_length])
    except (ValueError, SyntaxError, TypeError, LookupError, RecursionError, MemoryError):
        return ...


_cached_literal = lru_cache(maxsize=1024)(literal)  # A loop compares the same values many times.


def _unquoted(written: str) -> str:
    return written[1:-1] if written.startswith(("'", '"')) else written


@lru_cache(maxsize=256)
def _comparisons(test: ast.expr) -> Sequence[tuple[ast.expr, ast.cmpop, ast.expr]]:
    return [
        each
        for node in ast.walk(test)
        if isinstance(node, ast.Compare)
        for each in zip([node.left, *node.comparators], node.ops, node.comparators, strict=False)
    ]


def _operand(node: ast.expr, values: dict[str, str]) -> object:
    match node:
        case ast.Constant(value):
            return value
        case ast.Call(ast.Name("len"), [argument]):
            sized = _operand(argument, values)
            return len(sized) if isinstance(sized, str | list | tuple | set | dict) else ...
    return _cached_literal(values.get(source_of(node), "..."))
