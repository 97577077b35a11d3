"""Collects the data files that a student hands in beside the chosen file, or in folders under it.

Paths here are relative to the chosen file's folder, such as "measured.csv" or "data/words.txt".
Where the assignment asks for src/bank.py, a file beside src is "../measured.csv".
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from grader.intake import archives, entries
from grader.intake.entries import Entry, RefusedError
from grader.intake.modules import Lookup
from grader.intake.sources import Source
from grader.intake.wanted import WantedFile, original_name

MAX_DATA_FILES = 200
MAX_DATA_BYTES = 32 << 20
_MOST_LISTED = 2000
# Code comes in as a module, where the course's rules apply to it, or not at all.
_CODE = ".py", ".pyw", ".pyc", ".pyd", ".so", ".ipynb", ".py.txt", ".whl"
# These are large and meant for people, so they are taken only if the code names them.
_DOCUMENTS = ".pdf", ".doc", ".docx", ".odt", ".ppt", ".pptx", ".mp4", ".mov"
_UNWRITABLE = re.compile(r'[\0-\x1f<>:"|?*\\]' if os.name == "nt" else r"\0")
# A folder with one of these in it is an assignment, a results folder or an environment.
_MARKS_OF_OTHER_FOLDERS = entries.ASSIGNMENT_MARKER, ".grader", "pyvenv.cfg", "conda-meta"


class DataFiles(Struct):
    """One exercise's data files."""

    contents: dict[str, bytes] = {}
    named: list[Entry] = []  # those that the code or the tests name, which count for lateness
    left_out: list[str] = []  # those that are past a limit, or can't be read


def collect(
    code: Sequence[Source], wanted: WantedFile, neighbours: Mapping[str, Entry], lookup: Lookup
) -> DataFiles:
    """Raises `RefusedError` if a file that the tests ask for is past the limit."""
    source = "\n".join(each.code for each in code)
    found = DataFiles()
    bytes_left = MAX_DATA_BYTES
    for path in wanted.further_files:
        entry = None if path.endswith(".py") else lookup(path)
        if entry and entry.is_file:
            found.contents[path] = entry.read(bytes_left)
            bytes_left -= len(found.contents[path])

    def is_named(path: str) -> bool:
        return path.rpartition("/")[2] in source

    offered = {path: entry for path, entry in neighbours.items() if _is_data(path)}
    for path in map(original_name, list(offered)):
        if is_named(path) and (entry := lookup(path)):
            offered[path] = entry
    for path in sorted(offered, key=lambda path: (not is_named(path), offered[path].size, path)):
        entry = offered[path]
        is_aside = path.lower().endswith(_DOCUMENTS) or _is_later(entry, code)
        if path in found.contents or (is_aside and not is_named(path)):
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


def on_disk(file: Path, up: int) -> Iterator[Entry]:
    """The files under a single file's folder, and `up` levels above it, but for anyone else's."""
    home = file.parent.resolve()
    own = [home, *home.parents[:up]]
    folders = list(own)  # The nearest come first.
    count = 0
    for folder in folders:  # The list grows as further folders are found.
        marks = _MARKS_OF_OTHER_FOLDERS if folder in own else (*_MARKS_OF_OTHER_FOLDERS, file.name)
        if any(os.path.exists(folder / mark) for mark in marks):
            continue
        with suppress(OSError):
            for child in sorted(folder.iterdir()):
                count += 1
                if count > _MOST_LISTED:
                    return
                if entries.is_clutter(child.name) or child.is_symlink() or child in own:
                    continue
                if child.is_dir():
                    folders.append(child)
                elif child.is_file() and os.access(child, os.R_OK):
                    parts = Path(os.path.relpath(child, home)).parts
                    yield entries.from_file(child, parts, own[-1])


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
