"""Finds the names that one test may use, so that a rule on a function fails only its tests."""

import ast
import re
from collections import defaultdict
from functools import lru_cache

from grader.suites import doctests, sources
from grader.suites.records import Test
from grader.suites.suite import Suite

# A test with one of these may run the whole file, or a function that it doesn't name.
_RUNS_ANYTHING = {"runpy", "subprocess", "reload", "exec", "getmembers"}
_AUTOMATIC = ""  # in place of a name, for the fixtures that every test gets
_Words = dict[str, set[str]]  # the words in each name's definitions


def names_used(test: Test, suite: Suite) -> set[str]:
    """The words of the test, and of the fixtures and helpers that it uses. Empty if unknown."""
    if test.is_doctest:
        return _words(" ".join([test.path[0], *doctests.sources_of(test, suite.files)]))
    path = set(test.path)
    files = [_definitions(suite.source(file)) for file in suite.imported_by([test.file])]
    visible = [words for file in files for classes, words in file.items() if classes <= path]
    if not any(test.path[-1] in words for words in visible):  # It was generated as the file ran.
        return set()
    used: set[str] = set()
    pending = {*path, _AUTOMATIC}
    while pending:
        used |= pending
        pending = {w for words in visible for name in pending for w in words.get(name, ())} - used
    return set() if used & _RUNS_ANYTHING else used - {_AUTOMATIC}


@lru_cache(maxsize=64)
def _definitions(source: str) -> dict[frozenset[str], _Words]:
    """A file's definitions, by the test classes that a test must be in to see them."""
    module = sources.parse_or_empty(source)
    all_bases = (base for node in ast.walk(module) for base in getattr(node, "bases", ()))
    bases = _words(" ".join(map(ast.unparse, all_bases)))
    found: dict[frozenset[str], _Words] = defaultdict(lambda: defaultdict(set))
    statements = [(node, frozenset[str]()) for node in module.body]
    for node, classes in statements:  # The list grows as classes are opened.
        definitions = found[classes]
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                definitions[alias.asname or alias.name].add(alias.name)
        elif isinstance(node, ast.ClassDef):
            header = [*node.decorator_list, *node.bases]
            definitions[node.name].update(*(_words(ast.unparse(each)) for each in header))
            has_tests = any(getattr(each, "name", "").startswith("test") for each in node.body)
            inner = classes | {node.name} if has_tests and node.name not in bases else classes
            statements += [(each, inner) for each in node.body]
        elif isinstance(node, sources.FUNCTIONS):
            words = _words(ast.unparse(node))
            definitions[node.name] |= words
            if "autouse" in words or node.name.lower().startswith(("setup", "__init__")):
                definitions[_AUTOMATIC] |= words
        else:
            for name in sources.stored_names(node):
                definitions[name] |= _words(ast.unparse(node))
    return found


def _words(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))
