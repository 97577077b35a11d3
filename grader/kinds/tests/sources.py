"""Reads facts from the teacher's Python files, without running them."""

import ast
import re
import warnings
from collections.abc import Iterator

from grader.common.errors import AssignmentError

DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


def parse(source: str, name: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, name)
    except SyntaxError as error:
        raise AssignmentError(f"{name}, line {error.lineno}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError):
        raise AssignmentError(f"{name} can't be read as Python") from None


def words(source: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", source))


def imported_modules(tree: ast.AST) -> Iterator[str]:
    """The full names that the file's imports might mean. A relative one keeps its dots."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield module
            separator = "." if node.module else ""
            yield from (module + separator + alias.name for alias in node.names)


def imported_names(tree: ast.AST) -> set[str]:
    """Every part of the name of every module that the file imports."""
    return {part for module in imported_modules(tree) for part in module.split(".")}


def has_tests(tree: ast.Module) -> bool:
    """Whether pytest would find anything in the file, by the look of it."""
    return not {"pytest", "unittest"}.isdisjoint(imported_names(tree)) or any(
        isinstance(node, DEFINITIONS) and node.name.startswith(("test_", "Test"))
        for node in tree.body
    )


def only_docstrings(source: str, without: frozenset[str] = frozenset()) -> str:
    """The file's functions and classes, with nothing in them but their examples.

    `without` names those whose examples are to go too, such as "Account.deposit".
    """
    tree = parse(source, "")
    tree.body = _docstring_body(tree, "", without)
    return ast.unparse(ast.fix_missing_locations(tree)) + "\n"


def _docstring_body(
    owner: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef,
    name: str,
    without: frozenset[str],
) -> list[ast.stmt]:
    body: list[ast.stmt] = []
    if ">>>" in (ast.get_docstring(owner) or "") and name not in without:
        body.append(owner.body[0])
    for node in owner.body if isinstance(owner, ast.Module | ast.ClassDef) else ():
        if isinstance(node, DEFINITIONS):
            inner = _docstring_body(node, f"{name}.{node.name}".lstrip("."), without)
            if inner:
                kind = "class {}: pass" if isinstance(node, ast.ClassDef) else "def {}(): pass"
                (empty,) = ast.parse(kind.format(node.name)).body
                vars(empty)["body"] = inner
                body.append(empty)
    return body


def imported_by_examples(text: str) -> list[str]:
    """The modules that the doctests in a text import."""
    return re.findall(r"(?m)^\s*>>> (?:from|import) ([\w.]+)", text)
