"""Rewrites a check so that a failed assertion can report the two values that it compared."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from grader.common.errors import AssignmentError
from grader.common.syntax import last_name
from grader.sandbox.guest.checks import NOTE
from grader.suites import decoy_sites
from grader.suites.expected_values import Edit, SourceFile

_COMPARING_FUNCTIONS = re.compile(r"(is|all)close|array_equal")
_MAGIC = re.compile(r"(?m)^([ \t]*)[%!](?=[%\w])")


def parse_cell(name: str, source: str) -> SourceFile | None:
    """Lines with magics count as comments, and byte offsets are kept. None if it doesn't parse."""
    for python in source, _MAGIC.sub(r"\1#", source):
        with suppress(AssignmentError):
            return SourceFile(name, python.encode(), {})
    return None


@lru_cache(maxsize=1024)
def noting(source: str, example: int | None = None) -> str:
    """The source, with a call around each operand. Its line numbers stay the same.

    A doctest's example is identified by its number, and may be a bare comparison.
    """
    file = parse_cell("", source)
    if file is None:
        return source
    edits = []
    for statement, condition in _conditions(file.tree, example is not None):
        lines = (statement.lineno, statement.end_lineno) if example is None else (example, example)
        for side, operand in enumerate(_operands(condition)):
            call = f"{NOTE}({lines[0]}, {lines[1]}, {side}, ("
            start, end = file.span(operand)
            edits += [Edit("", start, start, (call,)), Edit("", end, end, ("))",))]
    return decoy_sites.apply(source.encode(), edits, 0).decode()


def _conditions(tree: ast.Module, is_example: bool) -> Iterator[tuple[ast.stmt, ast.expr]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert):
            yield node, node.test
        elif is_example and isinstance(node, ast.Expr) and node in tree.body:
            yield node, node.value


def _operands(condition: ast.expr) -> list[ast.expr]:
    """The student's side and then the expected side, of a condition that asks for equality."""
    match condition:
        case ast.Compare(
            ast.Call(size, [ast.BinOp(left, ast.Sub(), right)]), [ast.Lt() | ast.LtE()]
        ):
            pair = [left, right] if last_name(size) == "abs" else []
        case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
            pair = [left, right]
        case ast.Call(ast.Attribute(inner, "all"), []):
            return _operands(inner)
        case ast.Call(function, [inner]) if last_name(function) == "all":
            return _operands(inner)
        case ast.Call(function, [left, right, *_]):
            pair = [left, right] if _COMPARING_FUNCTIONS.fullmatch(last_name(function)) else []
        case _:
            return []
    if not pair or any(isinstance(each, ast.Starred) for each in pair):
        return []
    return pair[::-1] if isinstance(pair[0], ast.Constant) else pair
