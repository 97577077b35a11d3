"""Records what exports wrote into a sheet's cells, to tell that from what a person typed.

A sheet that is downloaded after an upload has both, and only the first may be replaced.
"""

import re
from decimal import ROUND_HALF_UP, Decimal, localcontext
from html import unescape

from msgspec import Struct

from grader.lms.sheets import parse_number


class Exported(Struct):
    """What was last written into each cell, by the cell's name."""

    written: dict[str, str] = {}
    rows: dict[str, str] = {}  # a hash of the row that it was written into
    submissions: dict[str, str] = {}  # the id of the submission that it was written for
    # Each student's score and comment under a release that kept no record of its exports.
    inherited: dict[str, tuple[Decimal, str]] = {}

    def is_ours(self, name: str, present: str, row: str, inherited: str) -> bool:
        """Whether the cell is empty, or holds what the last export wrote or replaced.

        What it replaced counts only in the very same row, as when one sheet is filled in twice.
        """
        last = self.written.get(name, as_stored(inherited))
        return as_stored(present) in ("", "-", last) or self.rows.get(name) == row

    def is_stale(self, name: str, present: str, row: str, submission: str | None) -> bool:
        """Whether the cell holds what an export wrote for a submission that the row has lost."""
        if name not in self.written or as_stored(present) in ("", "-"):
            return False
        is_same = submission is not None and self.submissions.get(name, submission) == submission
        return not is_same and self.is_ours(name, present, row, "")

    def add(self, name: str, written: str, row: str, submission: str) -> None:
        self.submissions[name] = submission
        self.written[name], self.rows[name] = as_stored(written), row


def as_stored(cell: str) -> str:
    """Normalize a cell for comparison, as an LMS rounds grades and wraps comments in HTML."""
    number = parse_number(cell)
    if number is not None and abs(number.adjusted()) < 20:
        with localcontext(rounding=ROUND_HALF_UP):
            return f"{number:.2f}"
    words = unescape(re.sub(r"</?(p|div|span|br)\b[^<>]*>", " ", cell))
    return " ".join(words.split()).removeprefix("'")
