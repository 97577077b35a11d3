"""Remembers what exports wrote into a sheet's cells, to tell that from what a person typed.

A sheet that is downloaded after an upload has both, and only the first may be replaced.
"""

import re
from decimal import ROUND_HALF_UP, localcontext
from html import unescape

from msgspec import Struct

from grader.lms.sheets import parse_number


class Exported(Struct):
    """The values that were written into each cell, oldest first, by the cell's name."""

    cells: dict[str, list[str]] = {}

    def claim(self, name: str, present: str) -> bool:
        """Whether the cell is empty, or holds what an export wrote.

        The LMS then has that value, so any older one that turns up later was typed by a person.
        """
        values, value = self.cells.get(name, []), as_stored(present)
        if value in values:
            del values[: values.index(value)]
        return value in ("", "-", *values)

    def add(self, name: str, written: str) -> None:
        value = as_stored(written)
        self.cells[name] = [*(old for old in self.cells.get(name, []) if old != value), value]


def as_stored(cell: str) -> str:
    """A value in a form that survives an LMS, which rounds grades and wraps comments in HTML."""
    number = parse_number(cell)
    if number is not None and abs(number.adjusted()) < 20:
        with localcontext(rounding=ROUND_HALF_UP):
            return f"{number:.2f}"
    words = unescape(re.sub(r"</?(p|div|span|br)\b[^<>]*>", " ", cell))
    return " ".join(words.split()).removeprefix("'")
