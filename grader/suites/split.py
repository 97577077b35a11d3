"""Splits a suite's files into `public_files` and `all_files`.

The public files are the public tests and the files that those import or name. A kit contains only
these, and so does any run whose output a student sees. The hidden tests' run gets `all_files`.
"""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from msgspec.structs import replace

from grader.common import text
from grader.common.errors import AssignmentError
from grader.suites import doctests, sources, stripping
from grader.suites.expected_values import SourceFile
from grader.suites.records import DOCTESTS, Test
from grader.suites.suite import Suite

MOVE_ADVICE = "Move the hidden tests to a file of their own, and list it under `hidden_tests`"
# How well the strings in some code match a file's path.
_NO_MATCH, _WEAK, _EXACT = range(3)
_SOLUTION_SUFFIXES = ".py", ".pyc", ".ipynb", ".zip", ".py.txt", ".bak", ".orig"
_NON_DATA_SUFFIXES = ".md", ".pdf", ".toml", ".ini", ".cfg"


class SuiteSplit:
    """Raises AssignmentError if the split would leak. `opened` were opened during collection."""

    def __init__(self, suite: Suite, tests: list[Test], opened: Collection[str]) -> None:
        self.public_files: dict[str, bytes] = {}
        self.secrets: dict[str, str] = {}  # text that a kit must not contain -> a description of it
        self.unused_files: list[str] = []  # data files that no test names, and nobody is given
        # For each file that was stripped: the original number of each remaining line.
        self.original_lines: dict[str, list[int]] = {}
        self.shared_files = {*suite.shared_files, *_used_by_starter(suite)}
        self._suite = suite
        self._hidden = [test for test in tests if test.hidden]
        self._public = [test for test in tests if not test.hidden and not test.left_out]
        self._hidden_code: list[ast.AST] = []
        self._split_code()
        self._split_doctests()
        self._split_data([] if self._hidden else opened)
        self._refuse_shared_tables()

        needed = {*suite.imported_by(suite.test_files), *suite.test_files, *opened}
        needed |= self.public_files.keys()
        self.all_files = {
            name: content
            for name, content in suite.files.items()
            if name not in suite.reference_files
            and (name in needed or not name.endswith(_SOLUTION_SUFFIXES))
        }

    def _split_code(self) -> None:
        suite = self._suite
        used = {name: suite.source(name) for name in suite.imported_by(suite.test_files)}
        hidden = {test.defined_at: test for test in self._hidden if not test.is_doctest}
        public_places = {test.defined_at for test in self._public}
        removed = stripping.hidden_parts(used, hidden, public_places) if hidden else []
        stripped = dict(suite.files)
        for name in {part.file for part in removed}:
            kept = stripping.kept_lines(used[name], [part for part in removed if part.file == name])
            lines = used[name].split("\n")
            source = "\n".join(lines[index] for index in kept)
            stripped[name] = (source.rstrip("\n") + "\n").encode()
            self.original_lines[name] = [index + 1 for index in kept]
        public = dict.fromkeys(test.file for test in self._public)
        for name in *public, *replace(suite, files=stripped).imported_by(public):
            if name not in suite.reference_files:
                self.public_files[name] = stripped[name]

        self._hidden_code += [part.node for part in removed]
        self._hidden_code += [sources.parse(used[n], n) for n in used.keys() - self.public_files]
        files = {name: SourceFile(name, used[name].encode(), {}) for name in self.original_lines}
        for part in removed:
            if part.place in hidden:
                source = files[part.file].text_of(part.node)
                self.secrets[source] = f"the hidden test {hidden[part.place].full_name}"

    def _split_doctests(self) -> None:
        hidden = [test for test in self._hidden if test.is_doctest]
        for test in hidden:
            whole = doctests.of(test, self._suite.source(test.file)).docstring or ""
            examples = whole[whole.index(">>>") :]
            self.secrets[examples] = f"the hidden test {test.full_name}"
            self._hidden_code.append(ast.Constant(examples))
        for file in {test.file for test in hidden} & self.public_files.keys():
            if file.startswith(DOCTESTS):
                owners = frozenset(test.path[0] for test in hidden if test.file == file)
                stripped = doctests.only_docstrings(self._suite.source(file), owners)
                self.public_files[file] = stripped.encode()

    def _split_data(self, opened: Collection[str]) -> None:
        suite = self._suite
        public_code = [_as_code(name, content) for name, content in self.public_files.items()]
        public, hidden = _PathPatterns(public_code), _PathPatterns(self._hidden_code)
        always = {*self.shared_files, *opened, suite.pytest_setup.config_file}
        decided = {*self.public_files, *suite.test_files, *suite.reference_files}
        for name, content in suite.files.items():
            if name in decided:
                continue
            if name in always:
                self.public_files[name] = content
            elif not name.endswith(".py"):
                self._place_data_file(name, public.strength(name), hidden.strength(name))

    def _place_data_file(self, name: str, by_public: int, by_hidden: int) -> None:
        content = self._suite.files[name]
        if by_public == _EXACT or by_public > by_hidden:
            self.public_files[name] = content
        elif by_public == by_hidden == _WEAK:
            raise AssignmentError(
                f"both public and hidden tests may be using {name}, so it can't be kept from "
                "students. Put the files of the hidden tests in a folder of their own, or list "
                "it under `shared_files` if it is no secret"
            )
        elif by_hidden:
            self.secrets[text.decode(content)] = f"{name}, which only hidden tests use"
        elif not name.endswith((*_SOLUTION_SUFFIXES, *_NON_DATA_SUFFIXES)):
            self.unused_files.append(name)

    def _refuse_shared_tables(self) -> None:
        """Refuse a public variable, such as EXPECTED, of which only hidden tests use some item."""
        if not self._hidden_code:
            return
        public = [_as_code(n, c) for n, c in self.public_files.items() if n.endswith(".py")]
        variables = {name for tree in public for name in _variables(tree)}
        public_items = {item for tree in public for item in _items_used(tree, variables)}
        for code in self._hidden_code:
            for variable, item in sorted(_items_used(code, variables)):
                if item and not {(variable, item), (variable, "")} & public_items:
                    raise AssignmentError(
                        f"public tests need {variable}, and only hidden tests use "
                        f"{variable}[{item}], so students would see it. Give the hidden tests' "
                        "values a variable of their own"
                    )


def named_files(source: str, files: Iterable[str]) -> list[str]:
    """The data files whose exact names appear in a solution's or a starter's source."""
    patterns = _PathPatterns([sources.parse_or_empty(source)])
    return [n for n in files if not n.endswith(".py") and patterns.strength(n) == _EXACT]


def _used_by_starter(suite: Suite) -> list[str]:
    """The teacher's files that the starter imports or names, and so every submission needs."""
    try:
        with_starter = replace(suite, files={**suite.files, suite.main: suite.starter.encode()})
        modules = with_starter.imported_by([suite.main])
    except AssignmentError:  # A starter may have blanks to fill in.
        return []
    used = [*modules, *named_files(suite.starter, suite.files)]
    return [name for name in used if name in suite.files and name not in suite.test_files]


def _variables(tree: ast.AST) -> Iterator[str]:
    """The names that a file assigns at its top level, and in the bodies of its classes."""
    for node in getattr(tree, "body", ()):
        if isinstance(node, ast.ClassDef):
            yield from _variables(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.With):
            yield from sources.stored_names(node)


def _items_used(code: ast.AST, variables: Collection[str]) -> set[tuple[str, str]]:
    """Each variable that the code reads, with the source of its subscript, or "" if it has none."""
    subscripts: dict[ast.AST, str] = {}
    used = set()
    for node in ast.walk(code):  # `walk` yields a subscript before the variable inside it.
        match node:
            case ast.Subscript(owner, item) | ast.Call(ast.Attribute(owner, "get"), [item, *_]):
                subscripts[owner] = ast.unparse(item)
            case ast.Name(name, ast.Load()) | ast.Attribute(_, name, ast.Load()):
                if name in variables:
                    used.add((name, subscripts.get(node, "")))
    return used


def _as_code(name: str, content: bytes) -> ast.AST:
    if name.endswith(".py"):
        return sources.parse(text.decode(content), name)
    return ast.Constant(text.decode(content))


class _PathPatterns:
    """The strings in some code, as patterns for paths: f"case{n}.txt" gives "case*.txt"."""

    def __init__(self, code: Iterable[ast.AST]) -> None:
        self._all = set()
        for string in (string for tree in code for string in _strings(tree)):
            pattern = re.sub(r"\{[^{}]*\}|%\d*[sd]", "*", string).replace("\\", "/")
            pattern = re.sub(r"^(\*?/|\.+/)+", "", pattern).rstrip("/")
            if re.search(r"\w", pattern) and len(pattern) < 200:
                self._all.add(f"*{pattern}" if pattern.startswith(".") else pattern)
        self._globs = [pattern for pattern in self._all if re.search(r"[*?[]", pattern)]

    def strength(self, file: str) -> int:
        """A match on the file's own name is exact. One on a folder or a wildcard is weak."""
        endings = sources.path_endings(file)
        if not endings.isdisjoint(self._all):
            return _EXACT
        endings.update(*(sources.path_endings(str(up)) for up in PurePosixPath(file).parents[:-1]))
        patterns = *self._globs, *(endings & self._all)
        is_match = any(fnmatchcase(ending, pattern) for ending in endings for pattern in patterns)
        return _WEAK if is_match else _NO_MATCH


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
