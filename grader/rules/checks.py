"""One check for each rule. Each yields what breaks the rule, with its line."""

import ast
import builtins
import re
import sys
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib import import_module

from grader.common.language import _
from grader.common.syntax import last_name
from grader.rules.walking import Node
from grader.sandbox.guest.guard import ESCAPE_ATTRIBUTES

_ATTRIBUTE_LOOKUPS = {"getattr", "attrgetter", "methodcaller", "__getattribute__"}
_BUILTINS_MODULE = {"builtins", "__builtins__", "__self__"}
# Importing one of these has side effects, or would exempt the builtins themselves.
_NEVER_IMPORTED = {"antigravity", "builtins", "idlelib", "lib2to3", "this", "turtledemo"}


def forbidden_imports(nodes: list[Node], allowed: Collection[str]) -> Iterator[tuple[str, int]]:
    """Each module outside the allowlist, and each way to reach any module."""
    imported: set[str] = set()
    for node, _scopes in nodes:
        if isinstance(node, ast.Import):
            imported.update(alias.asname or alias.name for alias in node.names)
    for node, _scopes in nodes:
        for name in _modules_reached(node, imported):
            if name.partition(".")[0] not in allowed:
                yield name, getattr(node, "lineno", 0)


def banned_builtins(nodes: list[Node], banned: Collection[str]) -> Iterator[tuple[str, int]]:
    """Each use of a banned builtin, but not of something else with its name."""
    for node, scopes in nodes:
        match node:
            case ast.Name(name, ast.Load()) if name in banned:
                if not any(name in scope for scope in scopes):
                    yield name, node.lineno
            case ast.Attribute(owner, name) if name in banned:
                if last_name(owner) in _BUILTINS_MODULE:
                    yield name, node.lineno
            case ast.Call(_, [owner, *_]) if last_name(owner) in _BUILTINS_MODULE:
                if looked_up(node) in banned:
                    yield looked_up(node), node.lineno
            case ast.ImportFrom("builtins", aliases):
                yield from ((each.name, each.lineno) for each in aliases if each.name in banned)


def global_statements(nodes: list[Node]) -> Iterator[tuple[str, int]]:
    """The names in each `global` statement."""
    for node, _scopes in nodes:
        if isinstance(node, ast.Global):
            yield ", ".join(node.names), node.lineno


def too_complex(nodes: list[Node], limit: int) -> Iterator[tuple[str, int]]:
    """A message for each function whose cyclomatic complexity is over `limit`."""
    from radon.visitors import ComplexityVisitor

    for node, _scopes in nodes:
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        name = node.name[:30]
        try:
            complexity = ComplexityVisitor.from_ast(node).functions[0].complexity
        except RecursionError:
            yield _("{function} is too deep to measure").format(function=name), node.lineno
            continue
        if complexity > limit:
            message = _("{function} has a cyclomatic complexity of {number}")
            yield message.format(function=name, number=complexity), node.lineno


def star_names(module: str, sources: Mapping[str, str | None]) -> Collection[str]:
    """What `from module import *` may bind: gzip's `open` is not the builtin.

    `sources` has the provided modules and the student's own. Where this exempts too much, the
    guard still stops any use of the builtin itself as the code runs.
    """
    if module in sources:
        return re.findall(r"(?m)^(?:def |class |from \S+ import )?(\w+)", sources[module] or "")
    parts = module.split(".")
    if parts[0] not in sys.stdlib_module_names:
        return dir(builtins)  # A student's import must not load a library here.
    if parts[0] in _NEVER_IMPORTED or any(part.startswith("_") for part in parts):
        return ()
    try:
        with warnings.catch_warnings(action="ignore"):
            library = import_module(module)
    except ImportError:
        return ()
    return list(getattr(library, "__all__", dir(library)))


def looked_up(call: ast.Call) -> str:
    """The "sort" of `getattr(x, "sort")` or `methodcaller("sort")`, or "" for any other call."""
    if last_name(call.func) not in _ATTRIBUTE_LOOKUPS:
        return ""
    index = 1 if last_name(call.func) == "getattr" else 0
    match call.args[index:]:
        case [ast.Constant(str(name)), *_]:
            return name
    return ""


def _modules_reached(node: ast.AST, imported: set[str]) -> Sequence[str]:
    match node:
        case ast.Import(names):
            return [alias.name for alias in names]
        case ast.ImportFrom(str(module), names, 0):
            return [module, *(found for alias in names for found in _private_module(alias.name))]
        case ast.Attribute(_, name) if name in ESCAPE_ATTRIBUTES:
            return [name]
        case ast.Attribute(ast.Name(owner), name, ast.Load()) if owner in imported:
            return _private_module(name)
        case ast.Subscript(ast.Attribute(ast.Name("sys"), "modules"), ast.Constant(str(name))):
            return [] if name == "__main__" else [name]
        case ast.Subscript(_, ast.Constant(str(name))) if name in ESCAPE_ATTRIBUTES:
            return [name]
        case ast.Call(ast.Name("__import__"), [ast.Constant(str(name)), *_]):
            return [name]
        case ast.Call(function, args) if last_name(function) in _ATTRIBUTE_LOOKUPS:
            words = (arg.value for arg in args if isinstance(arg, ast.Constant))
            return [word for word in words if isinstance(word, str) and word in ESCAPE_ATTRIBUTES]
    return []


def _private_module(name: str) -> Sequence[str]:
    """The standard library keeps its own imports under such names as `random._os`."""
    if name.startswith("_") and name[1:] in sys.stdlib_module_names:
        return [name[1:]]
    return []
