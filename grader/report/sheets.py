"""A CSV file that can have single cells changed, and keeps every other byte as it was.

The csv module can't do that: it forgets which cells were quoted.
"""

import re
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Self

from grader.common import text
from grader.common.errors import UsageError

_SEPARATORS = ",;\t"
_DECIMAL = re.compile(r"-?\d+([.,])\d+")


def inert(words: str) -> str:
    """Text that a spreadsheet won't run as a formula."""
    words = text.one_line(words)
    return f"'{words}" if words.lstrip().startswith(("=", "+", "-", "@")) else words


@dataclass
class Row:
    raw: list[str]  # each cell as it was written, quotes and all
    end: str

    def __getitem__(self, column: int) -> str:
        cell = self.raw[column].strip() if column < len(self.raw) else ""
        return cell[1:-1].replace('""', '"').strip() if re.fullmatch('(?s)".*"', cell) else cell

    @property
    def cells(self) -> list[str]:
        return [self[column] for column in range(len(self.raw))]


@dataclass
class Sheet:
    path: Path
    rows: list[Row]
    separator: str
    mark: bytes
    encoding: str

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            data = path.read_bytes()
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}") from None
        if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            raise UsageError(f"{path} is a workbook. Save it as CSV, which is what the LMS takes")
        mark, encoding = text.detect_encoding(data)
        content = data[len(mark) :].decode(encoding)
        unquoted = re.sub(r'"[^"]*"', "", content[:20_000]).splitlines()
        # The headings have no decimal commas to mislead, and theirs is the first long line.
        headings = next((line for line in unquoted if max(map(line.count, _SEPARATORS)) > 1), "")
        separator = max(_SEPARATORS, key=headings.count)
        return cls(path, _split(content, separator), separator, mark, encoding)

    def to_bytes(self) -> bytes:
        content = "".join(self.separator.join(row.raw) + row.end for row in self.rows)
        return self.mark + content.encode(self.encoding, errors="replace")

    def set(self, row: Row, column: int, value: str) -> None:
        row.raw += [""] * (column + 1 - len(row.raw))
        quoted = row.raw[column].startswith('"') or re.search(f'["\r\n{self.separator}]', value)
        row.raw[column] = '"' + value.replace('"', '""') + '"' if quoted else value

    def decimal_mark(self, columns: list[int]) -> str | None:
        """The one that the numbers in these columns have, if any has one."""
        found = (_DECIMAL.fullmatch(row[column]) for column in columns for row in self.rows)
        return next((match[1] for match in found if match), None)


def parse_number(cell: str) -> Decimal | None:
    """The last `.` or `,` is the decimal mark."""
    digits = re.sub(r"[.,\s](?=.*[.,])", "", cell).replace(",", ".")
    try:
        number = Decimal(digits)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _split(content: str, separator: str) -> list[Row]:
    cell = re.compile(
        rf'( *"(?:[^"]|"")*+")?[^{separator}\r\n]*+(?P<end>{separator}|\r\n|\r|\n|\Z)'
    )
    rows, raw, position = [], [], 0
    while found := cell.match(content, position):
        raw.append(content[position : found.start("end")])
        position = found.end()
        if found["end"] != separator:
            rows.append(Row(raw, found["end"]))
            raw = []
            if position == len(content):
                break
    return rows
