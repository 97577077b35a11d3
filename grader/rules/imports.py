"""The rule `imports`: finds each module, or way to any module, that a source asks for."""

import ast
import sys
from collections.abc import Collection, Iterator, Sequence

from grader.rules.walking import Node
from grader.sandbox.guest.guard import ESCAPES

_LOOKUPS = {"getattr", "attrgetter", "methodcaller", "__getattribute__"}


def find(nodes: list[Node], allowed: Collection[str]) -> Iterator[tuple[str, int]]:
    """What is not allowed, with its line."""
    imported: set[str] = set()
    for node, _scopes in nodes:
        if isinstance(node, ast.Import):
            imported.update(alias.asname or alias.name for alias in node.names)
    for node, _scopes in nodes:
        for name in _reached_by(node, imported):
            if name.partition(".")[0] not in allowed:
                yield name, getattr(node, "lineno", 0)


def last_name(node: ast.AST) -> str:
    """The `c` of `c` or of `a.b.c`."""
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def _reached_by(node: ast.AST, imported: set[str]) -> Sequence[str]:
    match node:
        case ast.Import(names):
            return [alias.name for alias in names]
        case ast.ImportFrom(str(module), names, 0):
            return [module, *(found for alias in names for found in _private_module(alias.name))]
        case ast.Attribute(_, name) if name in ESCAPES:
            return [name]
        case ast.Attribute(ast.Name(owner), name, ast.Load()) if owner in imported:
            return _private_module(name)
        case ast.Subscript(ast.Attribute(ast.Name("sys"), "modules"), ast.Constant(str(name))):
            return [] if name == "__main__" else [name]
        case ast.Subscript(_, ast.Constant(str(name))) if name in ESCAPES:
            return [name]
        case ast.Call(ast.Name("__import__"), [ast.Constant(str(name)), *_]):
            return [name]
        case ast.Call(function, args) if last_name(function) in _LOOKUPS:
            words = (arg.value for arg in args if isinstance(arg, ast.Constant))
            return [word for word in words if isinstance(word, str) and word in ESCAPES]
    return []


def _private_module(name: str) -> Sequence[str]:
    """The standard library keeps its own imports under such names as `random._os`."""
    if name.startswith("_") and name[1:] in sys.stdlib_module_names:
        return [name[1:]]
    return []
