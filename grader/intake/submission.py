"""One student's work, and how its bytes become source."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from grader.common import text
from grader.common.results import Origin

MAX_SOURCE_BYTES = 1 << 20
_CODING_LINE = re.compile(rb"(?:[ \t]*(?:#[^\n]*|\r)?\n)??[ \t]*#[^\n]*?coding[:=][ \t]*([-\w.]+)")
_NOT_TEXT = {b"%PDF": "a PDF", b"PK\3\4": "a zip or Word file", b"{\\rtf": "rich text"}


@dataclass(frozen=True)
class Work:
    """What a student handed in for one exercise."""

    file: str = ""  # the chosen file, as the student named it
    source: str = ""
    modules: Mapping[str, str] = field(default_factory=dict)  # further sources, by relative path
    cells: tuple[tuple[int, int], ...] = ()  # of a notebook: each cell's number and first line
    problem: str = ""  # why there is nothing to grade
    unreadable: bool = False  # the problem is this machine's, not the student's


@dataclass(frozen=True)
class Submission:
    """One student's hand-in. `work` has an item for each exercise, in the assignment's order."""

    id: str
    name: str = ""
    work: tuple[Work, ...] = ()
    origin: Origin = field(default_factory=Origin)
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    handed_in: datetime | None = None  # with no time zone, if the download names none
    marked_late: bool = False  # the LMS says that it was late, though perhaps not by how much


def decode_source(content: bytes) -> tuple[str, list[str]]:
    """The source, and a note if it was saved in an unusual way."""
    if declared := _CODING_LINE.match(content):
        try:
            return text.unix_newlines(content.decode(declared[1].decode())), []
        except (LookupError, ValueError):
            pass
    mark, encoding = text.detect_encoding(content)
    notes = [f"the file is not UTF-8; it was read as {encoding}"] if encoding != "utf-8" else []
    if mark and not notes:
        notes = ["the file starts with a byte order mark (BOM), which was ignored"]
    return text.decode(content), notes


def disguise(content: bytes) -> str:
    """What a file really is, if it is plainly not Python."""
    return next((kind for start, kind in _NOT_TEXT.items() if content.startswith(start)), "")
