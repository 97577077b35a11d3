"""Recognises a mistake in a test that strikes after the student's code has answered.

By then most exceptions could come from a wrong answer: `calls[0]` fails if the student's code never
called back. So this looks at the very expression that failed, and accepts only one that would have
failed whatever the answer was.
"""

import ast
import re
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import islice
from types import FrameType, ModuleType, TracebackType
from typing import Any

from grader.kinds.tests.tester.link import Link
from grader.kinds.tests.tester.setting import Setting

# How Python says that a call doesn't fit a function's parameters. The group is the function's name.
_MISFIT = re.compile(
    r"(?:[\w<>]+\.)*(\w+)\(\) (?:missing \d+ required|takes .* positional argument"
    r"|got an unexpected keyword|got multiple values)"
)
_FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef


@dataclass(frozen=True)
class _Failure:
    """The expression that failed in a teacher's file, with that file's tree and running frame."""

    expression: ast.expr
    tree: ast.Module
    frame: FrameType


def is_certain(error: BaseException, link: Link, setting: Setting) -> bool:
    """Whether no answer of the student's can explain this exception."""
    if id(error) in link.tables.lent_handles:  # It was raised to see what the student's code does.
        return False
    failure = _find_failure(error.__traceback__, setting)
    if failure is None:
        return False
    if isinstance(failure.expression, ast.BinOp | ast.Subscript):
        return _is_constant(failure.expression, failure)
    return (
        _is_misfitting_call(error, failure, link)
        or _is_misspelt_attribute(error, failure, link, setting)
        or _is_bad_pattern(error, failure)
    )


def _find_failure(traceback: TracebackType | None, setting: Setting) -> _Failure | None:
    last, name = None, ""
    while traceback:
        file = setting.name_of(traceback.tb_frame.f_code.co_filename) or ""
        if file in setting.teachers_files and file.endswith(".py"):
            last, name = traceback, file
        traceback = traceback.tb_next
    if last is None:
        return None
    position = next(islice(last.tb_frame.f_code.co_positions(), last.tb_lasti // 2, None))
    tree = _parse(name, setting)
    for node in ast.walk(tree):
        if isinstance(node, ast.expr) and _position_of(node) == position:
            return _Failure(node, tree, last.tb_frame)
    return None


def _position_of(node: ast.expr) -> tuple[int | None, ...]:
    return node.lineno, node.end_lineno, node.col_offset, node.end_col_offset


def _parse(name: str, setting: Setting) -> ast.Module:
    """A file that can't be parsed counts as empty."""
    try:
        return ast.parse(setting.read(name))
    except (OSError, SyntaxError, ValueError):
        return ast.Module([], [])


def _is_constant(node: ast.expr, failure: _Failure) -> bool:
    """Such as `1 / 0`, or `EXPECTED["tree"]` where that table is written out and only read."""
    match node:
        case ast.BinOp(left, _, right) | ast.Subscript(left, right):
            return _is_constant(left, failure) and _is_constant(right, failure)
        case ast.Name(name):
            return _never_changes(name, _scope_of(name, failure))
    return _literal(node) is not NotImplemented


def _scope_of(name: str, failure: _Failure) -> ast.AST:
    """The running function, if the name is its own variable, or else the whole file."""
    code = failure.frame.f_code
    if name in code.co_varnames + code.co_cellvars:
        for node in ast.walk(failure.tree):
            is_running = isinstance(node, _FUNCTIONS) and node.name == code.co_name
            if is_running and failure.expression in ast.walk(node):
                return node
    return failure.tree


def _never_changes(name: str, scope: ast.AST) -> bool:
    """Whether the name is given one literal value, and nothing else in `scope` could alter it."""
    values, subscripts = [], 0
    for node in ast.walk(scope):
        match node:
            case ast.Assign([ast.Name(target)], value) if target == name:
                values.append(_literal(value))
            case ast.Subscript(ast.Name(table), _, ast.Load()) if table == name:
                subscripts += 1
    if len(values) != 1 or values[0] is NotImplemented:
        return False
    mentions = [node for node in ast.walk(scope) if name in vars(node).values()]
    if _is_immutable(values[0]):
        return sum(not _is_read(node) for node in mentions) == 1
    items = values[0].values() if isinstance(values[0], dict) else values[0]
    return len(mentions) == 1 + subscripts and all(map(_is_immutable, items))


def _literal(node: ast.expr) -> Any:
    """The value that is written out there, or NotImplemented."""
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return NotImplemented


def _is_immutable(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_immutable, value))
    return isinstance(value, Hashable)


def _is_read(node: ast.AST) -> bool:
    return isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)


def _is_misfitting_call(error: BaseException, failure: _Failure, link: Link) -> bool:
    """Such as `self.assertEqual(got)`, which lacks an argument."""
    call = failure.expression
    misfit = type(error) is TypeError and _MISFIT.match(str(error))
    if not misfit or not isinstance(call, ast.Call):
        return False
    is_starred = any(isinstance(argument, ast.Starred) for argument in call.args)
    if is_starred or any(keyword.arg is None for keyword in call.keywords):
        return False
    if misfit[1] in link.names_of_given_functions():  # A decorator may have left one unwrapped.
        return False
    match call.func:
        case ast.Name(name):
            return name == misfit[1]
        case ast.Attribute(ast.Name(owner), name) if name == misfit[1]:
            return owner == "self" or type(failure.frame.f_globals.get(owner)) is ModuleType
    return False


def _is_misspelt_attribute(
    error: BaseException, failure: _Failure, link: Link, setting: Setting
) -> bool:
    """Such as `self.expectd`, where the teacher's files never set an attribute of that name."""
    if type(error) is not AttributeError or error.obj is not failure.frame.f_locals.get(
        "self", ...
    ):
        return False
    if id(error.obj) in link.tables.lent_handles:  # The student's code may be meant to set it.
        return False
    if setting.words & {"setattr", "__dict__", "vars"}:  # These set names that aren't written out.
        return False
    trees = [_parse(name, setting) for name in setting.teachers_files if name.endswith(".py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    return all(_is_read(node) for node in nodes if error.name in vars(node).values())


def _is_bad_pattern(error: BaseException, failure: _Failure) -> bool:
    """Such as `re.search("(", printed)`."""
    written = [n.value for n in ast.walk(failure.expression) if isinstance(n, ast.Constant)]
    return type(error) is re.error and error.pattern is not None and error.pattern in written
