"""Collects the data files that a student hands in beside the chosen file, or in folders under it.

Paths here are relative to the chosen file's folder, such as "measured.csv" or "data/words.txt".
Where the assignment asks for src/bank.py, a file beside src is "../measured.csv".
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from grader.intake import archives
from grader.intake.entries import Entry, RefusedError
from grader.intake.modules import Neighbours
from grader.intake.sources import Source
from grader.intake.wanted import WantedFile, original_name

MAX_DATA_FILES = 200
MAX_DATA_BYTES = 32 << 20
# Code comes in as a module, where the course's rules apply to it, or not at all.
_CODE = ".py", ".pyw", ".pyc", ".pyd", ".so", ".ipynb", ".py.txt", ".whl"
# These are large and meant for people, so they are taken only if the code names them.
_DOCUMENTS = ".pdf", ".doc", ".docx", ".odt", ".ppt", ".pptx", ".mp4", ".mov"
_UNWRITABLE = re.compile(r'[\0-\x1f<>:"|?*\\]' if os.name == "nt" else r"\0")


class DataFiles(Struct):
    """One exercise's data files."""

    contents: dict[str, bytes] = {}
    named: list[Entry] = []  # those that the code or the tests name, which count for lateness
    left_out: list[str] = []  # those that are past a limit, or can't be read


def collect(code: Sequence[Source], wanted: WantedFile, neighbours: Neighbours) -> DataFiles:
    """Raises `RefusedError` if a file that the tests ask for is past the limit."""
    source = "\n".join(each.code for each in code)
    found = DataFiles()
    bytes_left = MAX_DATA_BYTES
    for path in wanted.further_files:
        entry = None if path.endswith(".py") else neighbours.lookup(path)
        if entry and entry.is_file:
            found.contents[path] = entry.read(bytes_left)
            bytes_left -= len(found.contents[path])
            found.named.append(entry)

    def is_named(path: str) -> bool:
        return path.rpartition("/")[2] in source

    available = {path: entry for path, entry in neighbours.by_path.items() if _is_data(path)}
    for path in map(original_name, list(available)):
        if is_named(path) and (entry := neighbours.lookup(path)):
            available[path] = entry
    for path in sorted(
        available, key=lambda path: (not is_named(path), available[path].size, path)
    ):
        entry = available[path]
        is_optional = path.lower().endswith(_DOCUMENTS) or _is_later(entry, code)
        if path in found.contents or (is_optional and not is_named(path)):
            continue
        if len(found.contents) < MAX_DATA_FILES:
            with suppress(RefusedError):
                found.contents[path] = entry.read(bytes_left)
                bytes_left -= len(found.contents[path])
        if path not in found.contents:
            found.left_out.append(path)
        elif is_named(path):
            found.named.append(entry)
    return found


def _is_data(path: str) -> bool:
    if path.lower().endswith(_CODE) or any(map(archives.is_archive, path.split("/"))):
        return False
    # A name that the disk refuses would be an `error` on every case.
    return len(path.encode(errors="replace")) <= 200 and not _UNWRITABLE.search(path)


def _is_later(entry: Entry, code: Sequence[Source]) -> bool:
    """Whether it was handed in after the code, whose time is the one that counts."""
    latest = max(each.entry.attempt or datetime.min for each in code)
    if entry.attempt and entry.attempt > latest:
        return True
    return entry.late and not any(each.entry.late for each in code)
