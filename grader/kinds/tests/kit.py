"""Decides which of the teacher's files students get in a kit.

They get the public tests, and only those other files that these import or name.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from msgspec.structs import replace

from grader.common import text
from grader.common.errors import AssignmentError
from grader.kinds.tests import sources, stripping, tables
from grader.kinds.tests.suite import Suite
from grader.kinds.tests.tester.outcome import DOCTESTS, Found
from grader.kinds.tests.tester.setting import CONFIGURATIONS

# How surely some code names a file, from least to most.
_NOT_NAMED, _PERHAPS_NAMED, _NAMED = range(3)


class Division:
    """A suite, divided into the `public_files` and the `secrets` that no file in a kit may hold."""

    def __init__(self, suite: Suite, tests: list[Found]) -> None:
        self.public_files: dict[str, bytes] = {}
        self.secrets: dict[str, str] = {}  # each text, with what a message calls it
        self._suite = suite
        self._hidden = [test for test in tests if test.hidden]
        self._public = [test for test in tests if not test.hidden and not test.left_out]
        self._hidden_code: list[ast.AST] = []
        self._divide_code()
        self._divide_doctests()
        self._divide_data()

    def _divide_code(self) -> None:
        suite = self._suite
        used = {name: suite.source(name) for name in suite.imported_by(suite.test_files)}
        hidden = {test.defined_at: test for test in self._hidden if not test.is_doctest}
        gone = stripping.hidden_parts(used, hidden, {test.defined_at for test in self._public})
        left = dict(suite.files)
        for name in {part.file for part in gone}:
            parts = [part for part in gone if part.file == name]
            left[name] = stripping.without(used[name], parts).encode()
        public = {test.file for test in self._public}
        for name in *public, *replace(suite, files=left).imported_by(public):
            self.public_files[name] = left[name]

        self._hidden_code += [part.node for part in gone]
        self._hidden_code += [ast.parse(used[name]) for name in used.keys() - self.public_files]
        for part in gone:
            if part.place in hidden:
                source = ast.get_source_segment(used[part.file], part.node) or ""
                self.secrets[source] = f"the hidden test {tables.full_name(hidden[part.place])}"

    def _divide_doctests(self) -> None:
        hidden = [test for test in self._hidden if test.is_doctest]
        for test in hidden:
            source = self._suite.source(test.file)
            examples = sources.doctest_text(test.file, source, test.path[0])
            self.secrets[examples] = f"the hidden test {tables.full_name(test)}"
            self._hidden_code.append(ast.Constant(examples))
            if test.file.startswith(DOCTESTS) and test.file in self.public_files:
                owners = frozenset(other.path[0] for other in hidden if other.file == test.file)
                self.public_files[test.file] = sources.only_docstrings(source, owners).encode()

    def _divide_data(self) -> None:
        suite = self._suite
        public_code = [_as_code(name, content) for name, content in self.public_files.items()]
        public, hidden = _path_patterns(public_code), _path_patterns(self._hidden_code)
        for name, content in suite.files.items():
            if name.endswith(".py") or name in suite.test_files:
                continue
            by_public, by_hidden = _naming(name, public), _naming(name, hidden)
            is_always_needed = name in suite.shared_files or name in CONFIGURATIONS
            if is_always_needed or by_public == _NAMED or by_public > by_hidden:
                self.public_files[name] = content
            elif by_public == by_hidden == _PERHAPS_NAMED:
                raise AssignmentError(
                    f"a kit can't be made, since both public and hidden tests may be using {name}. "
                    "Put the files of the hidden tests in a folder of their own"
                )
            elif by_hidden:
                self.secrets[text.decode(content)] = f"{name}, which only hidden tests use"


def _as_code(name: str, content: bytes) -> ast.AST:
    if name.endswith(".py"):
        return ast.parse(content.decode())
    return ast.Constant(content.decode())


def _path_patterns(code: Iterable[ast.AST]) -> set[str]:
    """The strings in some code, as patterns for paths: f"case{n}.txt" gives "case*.txt"."""
    patterns = set()
    for string in (string for tree in code for string in _strings(tree)):
        pattern = re.sub(r"\{[^{}]*\}|%\d*[sd]", "*", string).replace("\\", "/")
        pattern = re.sub(r"^(\*?/|\.+/)+", "", pattern).rstrip("/")
        if re.search(r"\w", pattern) and len(pattern) < 200:
            patterns.add(f"*{pattern}" if pattern.startswith(".") else pattern)
    return patterns


def _strings(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.JoinedStr):
        pieces = [part.value if isinstance(part, ast.Constant) else "*" for part in node.values]
        yield "".join(map(str, pieces))
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
        if ">>>" in node.value:
            yield from re.findall(r"""["']([^"'\n]+)["']""", node.value)
    else:
        for child in ast.iter_child_nodes(node):
            yield from _strings(child)


def _naming(file: str, patterns: set[str]) -> int:
    """How surely the patterns name a file: by its own name, or by a folder or a wildcard."""
    parts = file.split("/")
    endings = {"/".join(parts[start:]) for start in range(len(parts))}
    if not endings.isdisjoint(patterns):
        return _NAMED
    for end in range(1, len(parts)):
        endings.update("/".join(parts[start:end]) for start in range(end))
    if any(fnmatchcase(ending, pattern) for ending in endings for pattern in patterns):
        return _PERHAPS_NAMED
    return _NOT_NAMED
