"""A CSV file from an LMS, in which single cells can be changed while every other byte stays.

The exports fill these in, and `--times` and `--roster` each read one.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal, InvalidOperation
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Self
from unicodedata import normalize

from msgspec import Struct

from grader.common import text
from grader.common.errors import UsageError

MAX_SHEET_BYTES = 64 << 20
_SEPARATORS = ",;\t"
MAX_ROWS_ABOVE_HEADINGS = 20
_WORKBOOK_MAGIC = b"PK\3\4", b"\xd0\xcf\x11\xe0"
_DECIMAL = re.compile(r"-?\d+([.,])\d+")


def normalized(words: str) -> str:
    """A heading or a name, normalized for comparison."""
    return " ".join(normalize("NFKC", words).casefold().replace("_", " ").split())


def parse_number(cell: str) -> Decimal | None:
    """The number in a cell, if it holds one. The last `.` or `,` is the decimal mark."""
    digits = re.sub(r"[.,\s](?=.*[.,])", "", cell).replace(",", ".")
    try:
        number = Decimal(digits)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


class Row(Struct, eq=False):
    """One row. `row[column]` is a cell's value, or "" past the row's end."""

    cells: list[str]
    # Each cell as it was written. `csv` forgets which were quoted, and Moodle quotes any with a
    # space, so a row that went through `csv.writer` would change in nearly every cell.
    written: list[str]
    line_end: str

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def find(self, headings: Sequence[str]) -> int | None:
        """The column of the first of these headings that the row has."""
        present = [normalized(cell) for cell in self.cells]
        for heading in headings:
            if normalized(heading) in present:
                return present.index(normalized(heading))
        return None


class Sheet(Struct):
    """A whole file, and how it was saved."""

    path: Path
    rows: list[Row]
    separator: str
    encoding: str

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file:
                data = file.read(MAX_SHEET_BYTES + 1)
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}") from None
        if data.startswith(_WORKBOOK_MAGIC):
            raise UsageError(f"{path} is a workbook. Save it as CSV, and give that file")
        if len(data) > MAX_SHEET_BYTES:
            raise UsageError(f"{path} is too large: the limit is {MAX_SHEET_BYTES >> 20} MB")
        content, encoding = text.decode_with_encoding(data)
        if not content.strip():
            raise UsageError(f"{path} is empty. Download it again")
        csv.field_size_limit(MAX_SHEET_BYTES)  # A cell may hold a whole essay.
        separator = max(_SEPARATORS, key=lambda separator: _regularity(content, separator))
        return cls(path, list(_rows(content, separator)), separator, encoding)

    def to_bytes(self) -> bytes:
        content = "".join(self.separator.join(row.written) + row.line_end for row in self.rows)
        return content.encode(self.encoding, errors="replace")

    def set(self, row: Row, column: int, value: str) -> None:
        """Change one cell. If it was quoted, it stays so."""
        missing = [""] * (column + 1 - len(row.cells))
        row.cells += missing
        row.written += missing
        was_quoted = row.written[column].startswith('"')
        written = StringIO()
        writer = csv.writer(
            written,
            delimiter=self.separator,
            quoting=csv.QUOTE_ALL if was_quoted else csv.QUOTE_MINIMAL,
        )
        writer.writerow([value])
        row.cells[column] = value
        # `csv` quotes an empty cell that is alone in its row, as this one is.
        row.written[column] = written.getvalue().removesuffix("\r\n") if value else ""

    def keep_columns(self, header: Row, columns: Collection[int]) -> None:
        """Remove all the other columns, from the headings down."""
        for row in self.rows[self.rows.index(header) :]:
            kept = [column for column in range(len(row.cells)) if column in columns]
            row.cells = [row.cells[column] for column in kept]
            row.written = [row.written[column] for column in kept]

    def header(self, headings: Sequence[str], advice: str) -> Row:
        """The row that has one of these headings. There may be a title above it."""
        for row in self.rows[:MAX_ROWS_ABOVE_HEADINGS]:
            if row.find(headings) is not None:
                return row
        found = text.listing([cell for row in self.rows[:1] for cell in row.cells], 15)
        raise UsageError(
            f"{self.path} has no column {headings[0]!r}. {advice}. Its headings: {found}"
        )

    def rows_below(self, header: Row) -> list[Row]:
        """The rows under the headings, without empty ones and repeats of the headings."""
        below = self.rows[self.rows.index(header) + 1 :]
        return [row for row in below if any(row.cells) and row.cells != header.cells]

    def column(self, header: Row, headings: Sequence[str]) -> int:
        """The column with one of these headings. There has to be exactly one."""
        column = header.find(headings)
        if column is None:
            raise UsageError(f"{self.path} has no column {headings[0]!r}")
        if [normalized(cell) for cell in header.cells].count(normalized(header[column])) > 1:
            raise UsageError(f"{self.path} has more than one column {header[column]!r}")
        return column

    def decimal_mark(self, columns: Sequence[int]) -> str | None:
        """The mark that the numbers in these columns have, if any has one."""
        for column in columns:
            for row in self.rows:
                number = _DECIMAL.fullmatch(row[column])
                if number:
                    return number[1]
        return None


def _rows(content: str, separator: str) -> Iterator[Row]:
    lines = StringIO(content, newline="").readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 0
    for cells in reader:
        record = "".join(lines[start : reader.line_num])
        start = reader.line_num
        body = record.rstrip("\r\n")
        # A cell that holds n separators is written as n + 1 of these pieces.
        pieces = iter(body.split(separator))
        written = [separator.join(islice(pieces, cell.count(separator) + 1)) for cell in cells]
        yield Row([cell.strip() for cell in cells], written, record[len(body) :])


def _regularity(content: str, separator: str) -> tuple[bool, int, int]:
    """How many of the first rows this separator splits into equally many cells, and how many.

    A split into two cells ranks last, as the comma in "Quill, Ada" gives one too.

    `csv.Sniffer` gives up on a sheet with a few rows of details above its headings, or with
    Excel's `sep=;` line.
    """
    widths = Counter(len(row.cells) for row in islice(_rows(content, separator), 50))
    return max(
        ((width > 2, rows, width) for width, rows in widths.items() if width > 1),
        default=(False, 0, 0),
    )
