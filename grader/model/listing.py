"""`Listing`: a student's source files, from which messages name and quote lines."""

import ast
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from grader.common import text
from grader.common.language import _
from grader.common.syntax import statements_around, try_parse


class Place(NamedTuple):
    """A line of a submission. `file` is one of its other modules, or "" for the main file."""

    line: int = 0  # 0 if it is not known
    file: str = ""


class CodeCell(NamedTuple):
    """One of a notebook's code cells."""

    number: int  # among all the cells, from 1; 0 in an exported script
    first_line: int  # in the joined cells
    source: str


class Listing:
    """The lines of one submission. `cells` and `notebook` are as in `Work`."""

    def __init__(
        self,
        source: str,
        modules: Mapping[str, str] | None = None,
        cells: Sequence[tuple[int, int]] = (),
        notebook: str = "",
    ) -> None:
        self.sources = {"": source, **(modules or {})}
        self._lines = {file: content.split("\n") for file, content in self.sources.items()}
        self.notebook = notebook
        # The main file for Python's parser. For a notebook, `prepare` translates IPython's syntax.
        self.python = source
        self._cells = cells
        self._trees: dict[str, ast.Module] = {}

    @property
    def is_notebook(self) -> bool:
        return bool(self._cells)

    @cached_property
    def code_cells(self) -> list[CodeCell]:
        lines = self.sources[""].removesuffix("\n").split("\n")
        ends = [*(first_line for _number, first_line in self._cells[1:]), len(lines) + 1]
        return [
            CodeCell(number, first, "".join(f"{line}\n" for line in lines[first - 1 : end - 1]))
            for (number, first), end in zip(self._cells, ends, strict=False)
        ]

    def lines(self, file: str = "") -> list[str]:
        return self._lines.get(file, [])

    def tree(self, file: str = "") -> ast.Module:
        """A file's AST. It is safe to parse only once the sandbox has compiled it."""
        if file not in self._trees:
            source = self.sources.get(file, "") if file else self.python
            self._trees[file] = try_parse(source) or ast.Module([], [])
        return self._trees[file]

    def enclosing(self, place: Place) -> list[ast.stmt]:
        """The statements that a line is part of, outermost first."""
        return statements_around(self.tree(place.file), place.line)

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
            if number and first_line <= place.line:
                line = place.line - first_line + 1
                return _("cell {cell}, line {line}").format(cell=number, line=line)
        return _("line {line}").format(line=place.line)

    def name_cell(self, cell: CodeCell) -> str:
        """Such as "cell 2", or in an exported script the line that the cell starts at."""
        if not cell.number:
            return self.name(Place(cell.first_line))
        return _("cell {cell}").format(cell=cell.number)

    def point_at(self, place: Place, message: str) -> str:
        """The message, with the line named before it and quoted under it."""
        quoted = self.quote(place)
        if not quoted:
            return message
        return f"{self.name(place)}: {message}\n    {quoted}"
