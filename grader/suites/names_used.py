"""Finds the names that one test may use, so that a rule on a function fails only its tests."""

import ast
import re
from collections import defaultdict

from grader.suites import doctests, sources
from grader.suites.records import Test
from grader.suites.suite import Suite

# A test with one of these may run the whole file, or a function that it doesn't name.
_RUNS_ANYTHING = {"runpy", "subprocess", "reload", "exec", "getmembers"}


def names_used(test: Test, suite: Suite) -> set[str]:
    """The words of the test, and of the fixtures and helpers that it uses. Empty if unknown."""
    if test.is_doctest:
        return _words(" ".join([test.path[0], *doctests.sources_of(test, suite.files)]))
    definitions: dict[str, set[str]] = defaultdict(set)
    pending: set[str] = set()
    for file in suite.imported_by([test.file]):
        for node in _statements(sources.parse_or_empty(suite.source(file)), test):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    definitions[alias.asname or alias.name].add(alias.name)
            elif isinstance(node, ast.ClassDef):
                header = [*node.decorator_list, *node.bases]
                definitions[node.name].update(*(_words(ast.unparse(each)) for each in header))
            elif isinstance(node, sources.FUNCTIONS):
                words = _words(ast.unparse(node))
                definitions[node.name] |= words
                if "autouse" in words or node.name.lower().startswith(("setup", "__init__")):
                    pending |= words
            else:
                stored = (n for n in ast.walk(node) if isinstance(n, ast.Name))
                for name in (n.id for n in stored if isinstance(n.ctx, ast.Store)):
                    definitions[name] |= _words(ast.unparse(node))
    if test.path[-1] not in definitions:  # It was generated as the file ran.
        return set()
    used: set[str] = set()
    pending.update(test.path)
    while pending:
        used |= pending
        pending = {word for name in pending for word in definitions[name]} - used
    return set() if used & _RUNS_ANYTHING else used


def _statements(module: ast.Module, test: Test) -> list[ast.stmt]:
    """The statements of a module and its classes, without the classes of other tests."""
    statements = list(module.body)
    bases = {
        word
        for node in ast.walk(module)
        if isinstance(node, ast.ClassDef)
        for base in node.bases
        for word in _words(ast.unparse(base))
    }
    for node in statements:  # The list grows as classes are opened.
        if isinstance(node, ast.ClassDef):
            has_tests = any(getattr(each, "name", "").startswith("test") for each in node.body)
            if node.name in (*test.path, *bases) or not has_tests:
                statements += node.body
    return statements


def _words(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))
