"""Finds broken rules by reading the source, and words every violation."""

import ast
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module

from grader.assignment.model import Rules
from grader.common import text
from grader.sandbox.endings import Violation
from grader.sandbox.guest.guard import ESCAPES

_FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda
_LOOKUPS = {"getattr", "attrgetter", "methodcaller", "__getattribute__"}
_BUILTINS_MODULE = {"builtins", "__builtins__", "__self__"}

# The names that are bound in each enclosing scope, the module's first.
_Scopes = tuple[set[str], ...]


def scan(tree: ast.Module, rules: Rules, *, runs_as_main: bool) -> list[Violation]:
    nodes = list(_walk(tree, runs_as_main, rules))
    found: list[Violation] = []
    if rules.imports is not None:
        found += _imports([node for node, _ in nodes], rules.imports)
    if rules.banned:
        found += _banned(nodes, rules.banned)
    if rules.no_global:
        statements = (node for node, _ in nodes if isinstance(node, ast.Global))
        found += (Violation("no_global", ", ".join(g.names), g.lineno) for g in statements)
    if rules.max_complexity:
        found += _too_complex([node for node, _ in nodes], rules.max_complexity)
    return sorted(set(found), key=lambda violation: (violation.line, violation.what))


def describe(violation: Violation, rules: Rules, lines: Sequence[str]) -> str:
    what = text.shorten(violation.what, 80)
    allowed = text.listing(sorted((rules.imports or set()) - {"__future__"}), 30)
    offer = f"You may import only {allowed}." if allowed else "You may import nothing."
    match violation.rule:
        case "imports" if what in ESCAPES:
            reason = f"{what} is a way round the import rule, so it is not allowed. {offer}"
        case "imports":
            reason = f"{what} is not allowed, directly or through another module. {offer}"
        case "banned":
            reason = f"{what}() is banned in this assignment."
        case "no_global":
            reason = f"`global {what}` is not allowed. Pass values as arguments, and return them."
        case _:
            reason = f"{what}; the most allowed is {rules.max_complexity}. Split the function up."
    if not 0 < violation.line <= len(lines):
        return reason
    quoted = text.shorten(lines[violation.line - 1].strip(), 120)
    return f"line {violation.line}: {reason}\n    {quoted}"


def _walk(tree: ast.Module, runs_as_main: bool, rules: Rules) -> Iterator[tuple[ast.AST, _Scopes]]:
    """Every node that can run, and the scopes that it sees. They are complete once the walk is."""
    module: _Scopes = (set(),)
    # The last item is what a function defined here would see: a method skips its class's names.
    pending: list[tuple[ast.AST, _Scopes, _Scopes]] = [(tree, module, module)]
    while pending:
        node, scopes, inherited = pending.pop()
        yield node, scopes
        scopes[0 if isinstance(node, ast.Global) else -1].update(_bound_by(node, rules))
        annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
        children: Iterable[ast.AST] = (n for n in ast.iter_child_nodes(node) if n is not annotation)
        if isinstance(node, _FUNCTIONS):
            scopes = inherited = (*inherited, set())
        elif isinstance(node, ast.ClassDef):
            scopes = (*inherited, set())
        elif isinstance(node, ast.If) and not runs_as_main and _is_main_guard(node.test):
            children = node.orelse
        pending += ((child, scopes, inherited) for child in children)


def _is_main_guard(test: ast.expr) -> bool:
    match test:
        case ast.BoolOp(ast.And(), conditions):
            return any(map(_is_main_guard, conditions))
        case ast.Compare(
            ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]
        ) | ast.Compare(ast.Constant("__main__"), [ast.Eq()], [ast.Name("__name__")]):
            return True
    return False


def _bound_by(node: ast.AST, rules: Rules) -> Sequence[str]:
    match node:
        case ast.Name(name, ast.Store()) | ast.arg(name):
            return [name]
        case ast.alias(name, alias):
            return [alias or name]
        case ast.Global(names):
            return names
        case ast.ImportFrom(str(module), [ast.alias("*")]) if module in (rules.imports or ["math"]):
            # `from math import *` brings a `pow` that is not the builtin.
            if module in sys.stdlib_module_names and module != "builtins":
                with suppress(ImportError):
                    return dir(import_module(module))
    own_name = getattr(node, "name", None)  # def, class, `except ... as`, and patterns
    return [own_name] if isinstance(own_name, str) else []


def _last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def _banned(nodes: list[tuple[ast.AST, _Scopes]], banned: frozenset[str]) -> Iterator[Violation]:
    for node, scopes in nodes:
        match node:
            case ast.Name(name, ast.Load()) if name in banned:
                if not any(name in scope for scope in scopes):
                    yield Violation("banned", name, node.lineno)
            case ast.Attribute(owner, name) if name in banned:
                if _last_name(owner) in _BUILTINS_MODULE:
                    yield Violation("banned", name, node.lineno)
            case ast.ImportFrom("builtins", names):
                yield from (
                    Violation("banned", a.name, a.lineno) for a in names if a.name in banned
                )


def _imports(nodes: list[ast.AST], allowed: frozenset[str]) -> Iterator[Violation]:
    imported = {
        alias.asname or alias.name
        for node in nodes
        if isinstance(node, ast.Import)
        for alias in node.names
    }
    for node in nodes:
        for name in _reached_by(node, imported):
            if name.partition(".")[0] not in allowed:
                yield Violation("imports", name, getattr(node, "lineno", 0))


def _reached_by(node: ast.AST, imported: set[str]) -> Sequence[str]:
    """The modules, or the ways to any module, that one node asks for."""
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
        case ast.Call(function, args) if _last_name(function) in _LOOKUPS:
            words = (arg.value for arg in args if isinstance(arg, ast.Constant))
            return [word for word in words if isinstance(word, str) and word in ESCAPES]
    return []


def _private_module(name: str) -> Sequence[str]:
    """The standard library keeps its own imports under such names as `random._os`."""
    return [name[1:]] if name[0] == "_" and name[1:] in sys.stdlib_module_names else []


def _too_complex(nodes: list[ast.AST], most: int) -> Iterator[Violation]:
    from radon.visitors import ComplexityVisitor

    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            try:
                complexity = ComplexityVisitor.from_ast(node).functions[0].complexity
            except RecursionError:
                yield Violation(
                    "max_complexity", f"{node.name} is too deep to measure", node.lineno
                )
                continue
            if complexity > most:
                what = f"{node.name[:30]} has a cyclomatic complexity of {complexity}"
                yield Violation("max_complexity", what, node.lineno)
