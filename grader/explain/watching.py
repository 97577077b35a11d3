"""Tells the tracer which expressions each statement of a submission reads and writes."""

import ast
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from grader.common.syntax import Loop, walk_without_expressions

_MAX_WATCHED = 24  # expressions in one statement
_MAX_WATCHED_IN_FOLD = 60
_MUTATORS = {
    *("append", "appendleft", "extend", "insert", "remove", "pop", "popleft", "sort", "reverse"),
    *("add", "discard", "clear", "update", "popitem"),
}
_Watched = ast.Name | ast.Attribute | ast.Subscript
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Uses:
    """The variables, items and attributes in one step of a statement, by their source text."""

    def __init__(self, statement: ast.stmt, is_folded: bool) -> None:
        self.expressions: dict[str, tuple[Any, ...]] = {}
        self.loaded: set[str] = set()
        self.stored: set[str] = set()
        self.mutated: set[str] = set()  # It is the `a` of `a.append(1)` or `a[i] = 1`.
        self.is_pure = True  # It has no call and no assignment, so it changes no value.
        self.sets_item = False
        body = statement.body if is_folded and isinstance(statement, Loop) else []
        for part in [*own_parts(statement), *body]:
            for node in _visible(part, frozenset()):
                self._add(node)

    def _add(self, node: ast.AST) -> None:
        match node:
            case ast.AugAssign(target):
                self.loaded.add(source_of(target))
            case ast.Call(ast.Attribute(owner, method)) if method in _MUTATORS:
                self.mutated.add(source_of(owner))
            case ast.Subscript(owner, ctx=ast.Store() | ast.Del()):
                self.mutated.add(source_of(owner))
                self.sets_item = True
        is_load = type(getattr(node, "ctx", None)) not in (ast.Store, ast.Del)
        self.is_pure &= is_load and not isinstance(node, ast.Call)
        if isinstance(node, _Watched) and (encoded := _encoded(node)):
            self.expressions[source_of(node)] = encoded
            (self.loaded if is_load else self.stored).add(source_of(node))


@lru_cache(maxsize=4096)
def source_of(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else ast.unparse(node)


uses = lru_cache(maxsize=1024)(Uses)  # The tracer and the parser both need them.


@lru_cache(maxsize=8)  # Several cases of one submission are traced.
def statements(tree: ast.Module) -> dict[int, ast.stmt]:
    """Index statements by first line. If several start on one line, keep the outermost."""
    found: dict[int, ast.stmt] = {}
    for node in walk_without_expressions(tree):
        if isinstance(node, ast.stmt):
            found.setdefault(node.lineno, node)
    return found


def own_parts(statement: ast.stmt) -> list[ast.AST]:
    """Its expressions, and any statement that shares its line."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return []
    if isinstance(statement, ast.AugAssign):
        return [statement]
    if isinstance(statement, ast.With):
        parts = [each for item in statement.items for each in ast.iter_child_nodes(item)]
        return parts + [each for each in statement.body if each.lineno == statement.lineno]
    return [
        part
        for part in ast.iter_child_nodes(statement)
        if isinstance(part, ast.expr) or getattr(part, "lineno", 0) == statement.lineno
    ]


@lru_cache(maxsize=8)
def by_line(tree: ast.Module) -> dict[int, dict[str, Any]]:
    """Describe the statement that each line belongs to."""
    every = statements(tree)
    loops = [node for node in every.values() if isinstance(node, Loop)]
    found: dict[int, dict[str, Any]] = {}
    for first_line, statement in every.items():
        described = _describe(statement, loops)
        ends = [getattr(part, "end_lineno", 0) for part in own_parts(statement)]
        found |= dict.fromkeys(range(first_line, max([first_line, *ends]) + 1), described)
    return found


def _describe(statement: ast.stmt, loops: Sequence[ast.stmt]) -> dict[str, Any]:
    """One statement as plain data, for `tracer.py`."""
    own = uses(statement, False)
    described: dict[str, Any] = {
        "line": statement.lineno,
        "end": statement.end_lineno,
        "kind": type(statement).__name__,
        "expressions": dict(list(own.expressions.items())[:_MAX_WATCHED]),
        "is_pure": own.is_pure,
        "stroke": _stroke(statement, loops) if own.sets_item else None,
    }
    if isinstance(statement, Loop):
        whole = uses(statement, True)
        described["fold"] = described | {
            "expressions": dict(list(whole.expressions.items())[:_MAX_WATCHED_IN_FOLD]),
            "is_pure": False,
            "stroke": _stroke(statement, loops) if whole.sets_item else None,
        }
        described["body"] = statement.body[0].lineno
        described["targets"] = [name for name in described["expressions"] if name in own.stored]
    return described


def _stroke(statement: ast.stmt, loops: Sequence[ast.stmt]) -> tuple[int, int]:
    """The lines of the two innermost loops around it. Pictures are compared when those end."""
    line = statement.lineno
    around = [loop for loop in loops if loop.lineno <= line <= (loop.end_lineno or 0)]
    outer = [*around[-2:], statement][0]
    return outer.lineno, outer.end_lineno or line


def _visible(node: ast.AST, shadowed: frozenset[str]) -> Iterator[ast.AST]:
    """Walk the tree, but skip what uses the own variables of a comprehension or a lambda."""
    if isinstance(node, _Comprehension):
        yield from _visible(node.generators[0].iter, shadowed)
        shadowed |= {name for each in node.generators for name in _names(each.target)}
    elif isinstance(node, ast.Lambda):
        shadowed |= {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
    elif not (shadowed and shadowed & _names(node)):
        yield node
    for child in ast.iter_child_nodes(node):
        if child._fields:  # An operator or a `Load` has nothing in it.
            yield from _visible(child, shadowed)


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _encoded(node: ast.AST) -> tuple[Any, ...] | None:
    """Serialize an expression for `traced_values.py`. None if it is unsupported."""
    match node:
        case ast.Name(name):
            return "name", name
        case ast.Constant(int(value) | str(value)):
            return "constant", value
        case ast.Attribute(owner, name):
            encoded = "attribute", _encoded(owner), ("constant", name)
            return encoded if all(encoded) else None
        case ast.UnaryOp(ast.USub(), operand):
            return _encoded(ast.BinOp(ast.Constant(0), ast.Sub(), operand))
        case ast.Subscript(left, right):
            operation = "index"
        case ast.Tuple([left, right]):
            operation = "pair"
        case ast.BinOp(left, operator, right):
            operation = type(operator).__name__
        case _:
            return None
    both = _encoded(left), _encoded(right)
    return (operation, *both) if all(both) else None
