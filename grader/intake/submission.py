"""One student's work, and how its bytes become source."""

import re
from dataclasses import dataclass, field

from grader import text
from grader.results import Origin

MAX_SOURCE_BYTES = 1 << 20
_CODING_LINE = re.compile(rb"(?:[ \t]*(?:#[^\n]*|\r)?\n)??[ \t]*#[^\n]*?coding[:=][ \t]*([-\w.]+)")
_NOT_TEXT = {b"%PDF": "a PDF", b"PK\3\4": "a zip or Word file", b"{\\rtf": "rich text"}


@dataclass(frozen=True)
class Submission:
    id: str
    name: str = ""
    file: str = ""  # the chosen file, as the student named it
    source: str = ""
    problem: str = ""  # why there is nothing to grade
    unreadable: bool = False  # the problem is this machine's, not the student's
    origin: Origin = field(default_factory=Origin)
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()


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
