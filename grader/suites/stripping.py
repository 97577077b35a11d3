"""Removes hidden tests from the teacher's Python files, with the code that only they use.

This is a reachability analysis by name, across all files. A constant, a fixture or a helper is
removed if it is reachable from a hidden test and from nothing else.
"""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from grader.suites import sources
from grader.suites.sources import first_line

Location = tuple[str, int]  # a file, and the first line of a statement in it
_IMPORTS = ast.Import, ast.ImportFrom


@dataclass(eq=False)
class Part:
    """A top-level statement, or a statement in a test class."""

    file: str
    node: ast.stmt
    lines: range  # zero-based, including the surrounding comments
    defines: set[str]
    uses: set[str]

    @property
    def place(self) -> Location:
        return self.file, first_line(self.node)


def hidden_parts(
    files: Mapping[str, str], hidden: Collection[Location], public: Collection[Location]
) -> list[Part]:
    """The parts to remove. `hidden` and `public` are the locations of the tests."""
    places = {*hidden, *public}
    parts = [part for file in files.items() for part in _parts_of_file(*file, places)]
    tests = [part for part in parts if part.place in hidden]
    others = [part for part in parts if part.place not in hidden]
    used_by_hidden = _reachable(tests, others)
    roots = [part for part in others if part not in used_by_hidden or part.place in public]
    needed = _reachable(roots, others)
    return [part for part in parts if part not in needed]


def kept_lines(source: str, parts: Iterable[Part]) -> list[int]:
    """The indexes of the lines that remain without `parts`. An emptied class is removed too."""
    removed = {number for part in parts for number in part.lines}
    lines = source.split("\n")
    in_strings: set[int] = set()  # Blank lines inside a string must be kept.
    for node in ast.walk(sources.parse_or_empty(source)):
        if isinstance(node, ast.ClassDef) and _is_emptied(node, removed):
            removed.update(range(first_line(node) - 1, node.end_lineno or 0))
        elif isinstance(node, ast.Constant | ast.JoinedStr):
            in_strings.update(range(node.lineno, node.end_lineno or 0))
    kept: list[int] = []
    for number, line in enumerate(lines):
        if line.strip() or number in in_strings:
            kept += [] if number in removed else [number]
        elif any(lines[before].strip() for before in kept[-2:]):  # two blank lines at most
            kept.append(number)
    return kept


def _is_emptied(node: ast.stmt, removed: set[int]) -> bool:
    if isinstance(node, ast.ClassDef):
        return all(_is_emptied(child, removed) for child in node.body)
    return node.lineno - 1 in removed


def _reachable(start: list[Part], parts: list[Part]) -> set[Part]:
    by_name = defaultdict(list)
    for part in parts:
        for name in part.defines:
            by_name[name].append(part)
    reached = list(start)
    for part in reached:  # The list grows as further parts are found.
        for name in part.uses:
            reached += by_name.pop(name, [])
    return set(reached)


def _parts_of_file(file: str, source: str, tests: set[Location]) -> Iterator[Part]:
    tree = sources.parse(source, file)
    lines = source.split("\n")
    imported = {name for n in tree.body if isinstance(n, _IMPORTS) for name in _defined_by(n)}
    pending = list(tree.body)
    for node in pending:
        inside = ast.walk(node) if isinstance(node, ast.ClassDef) else ()
        places = {(file, first_line(n)) for n in inside if isinstance(n, sources.DEFINITIONS)}
        if isinstance(node, ast.ClassDef) and not places.isdisjoint(tests):
            pending += node.body
            heading = [*node.bases, *node.keywords, *node.decorator_list]
            yield Part(file, node, range(0), set(), set().union(*map(sources.names_in, heading)))
            continue
        defines = _defined_by(node)
        if not isinstance(node, _IMPORTS):
            defines -= imported  # `sys.path.insert(...)` is no part of the definition of `sys`.
        yield Part(file, node, _with_comments(node, lines), defines, sources.names_in(node))


def _defined_by(statement: ast.stmt) -> set[str]:
    """The names that a statement binds or mutates: `CASES.append(1)` counts for `CASES`."""
    if isinstance(statement, sources.DEFINITIONS):
        is_automatic = "autouse" in "".join(map(ast.unparse, statement.decorator_list))
        return set() if is_automatic else {statement.name}
    names = set()
    for node in ast.walk(statement):
        match node:
            case (
                ast.Name(name, ast.Store())
                | ast.Subscript(ast.Name(name), _, ast.Store())
                | ast.Expr(ast.Call(ast.Attribute(ast.Name(name))))
            ):
                names.add(name)
            case ast.alias(name, alias):
                names.add(alias or name.partition(".")[0])
    return names


def _with_comments(node: ast.stmt, lines: list[str]) -> range:
    """A statement's lines, the comments above it, and those below that are indented further."""
    first, end = first_line(node) - 1, node.end_lineno or 0
    while first and lines[first - 1].strip()[:1] in ("", "#"):
        first -= 1
    while end < len(lines):
        line = lines[end].lstrip()
        if line and not (line[0] == "#" and node.col_offset < lines[end].index("#")):
            break
        end += 1
    return range(first, end)
