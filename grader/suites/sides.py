"""Finds the two sides of a failed assertion in the test's source, and which one is expected.

Teachers write `assertEqual(expected, got)` as often as the reverse, so the order says nothing.
"""

import ast
from collections import defaultdict
from enum import IntEnum
from functools import lru_cache

from msgspec import Struct

from grader.common import syntax
from grader.suites import sources
from grader.suites.sources import variables_in

_MAX_CALL_WIDTH = 40
# These depend only on their arguments, and don't change them.
_PURE = {
    *("abs", "bool", "dict", "enumerate", "float", "frozenset", "int", "len", "list", "max", "min"),
    *("range", "repr", "reversed", "round", "set", "sorted", "str", "sum", "tuple", "zip"),
    "pytest",  # for `pytest.approx` and `pytest.param`
    "approx",
}


class _Origin(IntEnum):
    """How certain it is that an expression's value comes from the teacher."""

    UNKNOWN = 0
    NAMED_EXPECTED = 1
    FROM_LITERALS = 2
    LITERAL = 3


class Sides(Struct, frozen=True):
    """The source of each value that an assertion checks."""

    sources: list[str]
    expected: int | None  # the index of the teacher's side, or None if that is not certain


@lru_cache(maxsize=4096)  # Students, and the sets of parameters of a test, fail at the same lines.
def find(source: str, line: int, check: str) -> Sides | None:
    """The sides of the assertion on a line. `check` is its operator or its unittest method."""
    around = syntax.statements_around(sources.parse_or_empty(source), line)
    match around[-1:]:
        case [ast.Assert(ast.Compare(left, [_], [right]))] if not check.startswith("assert"):
            operands = [left, right]
        case [ast.Expr(ast.Call(ast.Attribute(_, method), arguments))] if method == check:
            operands = arguments[:2]
        case _:
            return None
    if not operands or any(isinstance(operand, ast.Starred) for operand in operands):
        return None
    functions = [node for node in around if isinstance(node, sources.FUNCTIONS)]
    constants = _constants(functions[-1], line) if functions else set()
    origins = [_origin(operand, constants) for operand in operands]
    is_certain = len(set(origins)) == 2
    if not is_certain:
        return Sides(list(map(ast.unparse, operands)), None)
    return Sides(list(map(_short, operands)), origins.index(max(origins)))


def _short(operand: ast.expr) -> str:
    """Its source, without the arguments of a long call. The whole line is quoted anyway."""
    written = ast.unparse(operand)
    if isinstance(operand, ast.Call) and len(written) > _MAX_CALL_WIDTH:
        return f"{ast.unparse(operand.func)}(...)"
    return written


def _origin(operand: ast.expr, constants: set[str]) -> _Origin:
    names = variables_in(operand) - _PURE
    if not names:
        return _Origin.LITERAL
    if names <= constants:
        return _Origin.FROM_LITERALS
    name = getattr(operand, "id", None) or getattr(operand, "attr", "")
    return _Origin.NAMED_EXPECTED if name.lower().startswith("expected") else _Origin.UNKNOWN


def _constants(function: ast.FunctionDef | ast.AsyncFunctionDef, line: int) -> set[str]:
    """The function's variables that are built from literals, and that no other code can change."""
    inputs: dict[str, set[str]] = defaultdict(set)  # the names that each variable is made from
    escaped, stored = set(), sources.stored_names(function)
    parameters = {each.arg for each in function.args.args}
    for node in ast.walk(function):
        match node:
            case ast.Call(ast.Attribute(_, "parametrize"), [ast.Constant(str(names)), table, *_]):
                for name in names.replace(",", " ").split():
                    inputs[name] |= variables_in(table)
                    parameters.discard(name)
            case ast.Assign(targets, value):
                for name in variables_in(*targets):
                    inputs[name] |= variables_in(value)
            case (
                ast.AugAssign(target, _, value)
                | ast.AnnAssign(target, _, ast.expr() as value)
                | ast.NamedExpr(target, value)
                | ast.For(target, value)
                | ast.comprehension(target, value)
                | ast.withitem(value, ast.expr() as target)
            ):
                for name in variables_in(target):
                    inputs[name] |= variables_in(value)
            case ast.Call(ast.Attribute(ast.Name(owner), "append" | "add" | "extend"), arguments):
                inputs[owner] |= variables_in(*arguments) | {owner}
                escaped |= {owner} - stored
            case ast.Call(callee, arguments, keywords) if node.lineno != line:
                if not variables_in(callee) <= _PURE and not ast.unparse(callee).startswith(
                    "self.assert"
                ):
                    passed = *arguments, *(keyword.value for keyword in keywords)
                    escaped |= {each.id for each in passed if isinstance(each, ast.Name)}
    constants = inputs.keys() - escaped - parameters
    while doubtful := {name for name in constants if not inputs[name] <= constants | _PURE}:
        constants -= doubtful
    return constants
