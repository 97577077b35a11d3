"""Finds a function that is named but not called, as in `if is_done:`."""

import ast
from collections.abc import Collection, Iterator

from grader.common.language import _
from grader.model.listing import Listing, Place


def remark(listing: Listing, provided: Collection[str] = ()) -> str:
    """A line to append to a message, or "". `provided` are the functions of a world."""
    nodes = list(ast.walk(listing.tree()))
    functions = {node.name for node in listing.tree().body if isinstance(node, ast.FunctionDef)}
    functions.update(provided)
    for node in nodes:  # A name that is also a variable's may mean the variable.
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name):
                functions.discard(name)
    for node in nodes:
        for used in _bare_uses(node):
            if isinstance(used, ast.Name) and used.id in functions:
                message = _("At {place}, {name} is not called. To call it, write {name}(...).")
                return "\n" + message.format(place=listing.name(Place(used.lineno)), name=used.id)
    return ""


def _bare_uses(node: ast.AST) -> Iterator[ast.expr]:
    """The expressions of a statement whose value is thrown away, or is only tested for truth."""
    if isinstance(node, ast.Expr):
        yield node.value
    elif isinstance(node, ast.If | ast.While):
        yield from _tested(node.test)


def _tested(test: ast.expr) -> Iterator[ast.expr]:
    match test:
        case ast.BoolOp(values=parts):
            for part in parts:
                yield from _tested(part)
        case ast.UnaryOp(ast.Not(), operand):
            yield from _tested(operand)
        case _:
            yield test
