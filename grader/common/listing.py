"""A student's source files, as messages name and quote their lines."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from grader.common import text
from grader.common.language import _


class Place(NamedTuple):
    """A line of a submission. `file` is a further module, or "" for the main file."""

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

    @property
    def is_notebook(self) -> bool:
        return bool(self._cells)

    def lines(self, file: str = "") -> list[str]:
        return self._lines.get(file, [])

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
