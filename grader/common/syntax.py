"""AST helpers that several packages share."""

import ast
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

Loop = ast.For | ast.While


class Import(NamedTuple):
    """One imported module. `from ..a import b` has module "a", names ("b",) and level 2."""

    module: str  # It is "" in `from . import b`.
    names: tuple[str, ...]  # It is empty for a plain `import a`.
    level: int  # The number of leading dots.
    line: int

    def dotted_names(self) -> list[str]:
        """Every module that this may load: "..a" and "..a.b", since b may be a submodule."""
        module = "." * self.level + self.module
        separator = "." if self.module else ""
        return [module, *(module + separator + name for name in self.names)]


def try_parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def imported_modules(tree: ast.AST) -> Iterator[Import]:
    """Every import in `tree`, at any depth. The outermost come first."""
    for node in walk_without_expressions(tree):
        if isinstance(node, ast.Import):
            yield from (Import(alias.name, (), 0, node.lineno) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = tuple(alias.name for alias in node.names)
            yield Import(node.module or "", names, node.level, node.lineno)


def last_name(node: ast.AST) -> str:
    """The `c` of `c` or of `a.b.c`. It is "" for any other node."""
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def statements_around(tree: ast.Module, line: int) -> list[ast.stmt]:
    """The statements that a line is part of, outermost first."""
    found: list[ast.AST] = [tree]
    for node in found:  # The list grows as it is read.
        found += getattr(node, "cases", ())  # A `case` has no line numbers of its own.
        for field in "body", "handlers", "orelse", "finalbody":
            block = getattr(node, field, ())
            first = bisect_left(block, line, key=attrgetter("end_lineno"))
            found += block[first : bisect_right(block, line, key=attrgetter("lineno"))]
    return [node for node in found if isinstance(node, ast.stmt)]


def lines_of(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def walk_without_expressions(tree: ast.AST) -> list[ast.AST]:
    """Like `ast.walk`, but it skips expressions, which are most of a file and hold no statement."""
    found = [tree]
    for node in found:  # The list grows as it is read.
        found += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
    return found
