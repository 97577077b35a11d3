"""`Listing`: a student's source files, from which messages name and quote lines."""

import ast
import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from grader.common import text
from grader.common.language import _
from grader.common.syntax import lines_of


class Place(NamedTuple):
    """A line of a submission. `file` is one of its other modules, or "" for the main file."""

    line: int = 0  # 0 if it is not known
    file: str = ""


class Listing:
    """The lines of one submission. `cells` gives a notebook's cells: a number and a first line."""

    def __init__(
        self,
        source: str,
        modules: Mapping[str, str] | None = None,
        cells: Sequence[tuple[int, int]] = (),
    ) -> None:
        self.sources = {"": source, **(modules or {})}
        self._lines = {file: content.split("\n") for file, content in self.sources.items()}
        self._cells = cells
        self._trees: dict[str, ast.Module] = {}

    @property
    def is_notebook(self) -> bool:
        return bool(self._cells)

    def lines(self, file: str = "") -> list[str]:
        return self._lines.get(file, [])

    def tree(self, file: str = "") -> ast.Module:
        """A file's AST. It is safe to parse only once the sandbox has compiled it."""
        if file not in self._trees:
            try:
                with warnings.catch_warnings(action="ignore"):
                    self._trees[file] = ast.parse(self.sources.get(file, ""))
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                self._trees[file] = ast.Module([], [])
        return self._trees[file]

    def enclosing(self, place: Place) -> list[ast.stmt]:
        """The statements that a line is part of, outermost first."""
        found: list[ast.stmt] = []
        pending: list[ast.AST] = [self.tree(place.file)]
        while pending:
            for node in ast.iter_child_nodes(pending.pop()):
                if isinstance(node, ast.ExceptHandler | ast.match_case):
                    pending.append(node)
                elif isinstance(node, ast.stmt) and place.line in lines_of(node):
                    found.append(node)
                    pending.append(node)
        return found

    def quote(self, place: Place) -> str:
        """The line's own text, or "" if there is no such line."""
        lines = self.lines(place.file)
        if not 0 < place.line <= len(lines):
            return ""
        return text.shorten(lines[place.line - 1].strip(), 120)

    def name(self, place: Place) -> str:
        """Such as "line 3", "line 3 of helper.py" or "cell 2, line 3"."""
        if place.file:
            return _("line {line} of {file}").format(line=place.line, file=place.file)
        for number, first_line in reversed(self._cells):
            if first_line <= place.line:
                line = place.line - first_line + 1
                return _("cell {cell}, line {line}").format(cell=number, line=line)
        return _("line {line}").format(line=place.line)

    def point_at(self, place: Place, message: str) -> str:
        """The message, with the line named before it and quoted under it."""
        quoted = self.quote(place)
        if not quoted:
            return message
        return f"{self.name(place)}: {message}\n    {quoted}"
