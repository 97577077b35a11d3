"""Walks the AST nodes that can run, and tracks the names in scope at each."""

import ast
import warnings
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple, cast

from grader.common import syntax

FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda
_MAX_MAGIC_LENGTH = 200  # The sandbox has not parsed this code, and a long one may be hostile.

# The names that are bound in each enclosing scope, the module's first.
Scopes = tuple[set[str], ...]


class Node(NamedTuple):
    """A node of the syntax tree, and the scopes that it sees."""

    syntax: ast.AST
    scopes: Scopes


def parse(source: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    for node in ast.walk(tree) if "run_line_magic" in source else ():
        _expand_magic(node)
    return tree


def _expand_magic(node: ast.AST) -> None:
    """IPython translates `%time x.sort()` to a call with a string. Put the code in its place."""
    match node:
        case ast.Call(
            ast.Attribute(_, "run_line_magic"), [ast.Constant("time"), ast.Constant(str(code))]
        ) if len(code) <= _MAX_MAGIC_LENGTH:
            if timed := syntax.try_parse(code):
                ast.increment_lineno(timed, node.lineno - 1)
                node.args = cast("list[ast.expr]", timed.body)


def walk(
    tree: ast.Module, runs_as_main: bool, star_names: Callable[[str], Collection[str]]
) -> list[Node]:
    """Every node that can run. `star_names(module)` is what `from module import *` binds."""
    nodes = []
    module: Scopes = (set(),)
    # The last item is what a function defined here would see: a method skips its class's names.
    pending: list[tuple[ast.AST, Scopes, Scopes]] = [(tree, module, module)]
    while pending:
        node, scopes, inherited = pending.pop()
        nodes.append(Node(node, scopes))
        scope = scopes[0] if isinstance(node, ast.Global) else scopes[-1]
        scope.update(_names_bound_by(node, star_names))
        if isinstance(node, FUNCTIONS):
            scopes = inherited = (*inherited, set())
        elif isinstance(node, ast.ClassDef):
            scopes = (*inherited, set())
        pending += ((child, scopes, inherited) for child in _children(node, runs_as_main))
    return nodes


def imported_modules(nodes: list[Node]) -> list[str]:
    """The dotted names that are imported, in order. `from a import b` gives "a" and "a.b"."""
    found = [node for node, _scopes in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    imports = syntax.imported_modules(ast.Module([*reversed(found)], []))
    return [name for each in imports for name in each.dotted_names()]


def _children(node: ast.AST, runs_as_main: bool) -> Iterator[ast.AST]:
    """Annotations are left out, and so is code under the main guard of an imported file."""
    if isinstance(node, ast.If) and not runs_as_main and _is_main_guard(node.test):
        yield from node.orelse
        return
    annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
    for child in ast.iter_child_nodes(node):
        # Load and Store are over a quarter of all nodes, and are read from their parents.
        if child is not annotation and not isinstance(child, ast.expr_context):
            yield child


def _is_main_guard(test: ast.expr) -> bool:
    match test:
        case ast.BoolOp(ast.And(), conditions):
            return any(map(_is_main_guard, conditions))
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
        case ast.Compare(ast.Constant("__main__"), [ast.Eq()], [ast.Name("__name__")]):
            return True
    return False


def _names_bound_by(node: ast.AST, star_names: Callable[[str], Collection[str]]) -> Collection[str]:
    match node:
        case ast.Name(name, ast.Store()) | ast.arg(name):
            return [name]
        case ast.alias(name, alias):
            return [alias or name]
        case ast.Global(names):
            return names
        case ast.ImportFrom(str(module), [ast.alias("*")]):
            return star_names(module)
    own_name = getattr(node, "name", None)  # def, class, `except ... as`, and patterns
    return [own_name] if isinstance(own_name, str) else []
