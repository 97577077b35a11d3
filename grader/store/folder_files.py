"""Tracks which files in a results folder the grader owns, and writes them atomically.

The folder may hold other things, and those are never touched. A file that a person has edited, or
has put where the grader needs to write, is moved to `edited/`.
"""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from hashlib import file_digest
from itertools import count
from pathlib import Path
from typing import IO

from grader.common import text
from grader.common.errors import UsageError
from grader.common.markers import RESULTS_MARKER
from grader.store.database import Database

_OWNED = f"{RESULTS_MARKER}/owned.txt"  # the top-level names that are the grader's, one a line
_EDITED = "edited"
_CHECKSUMS = "/"  # In the table of pages, this and a file's name is the key of its checksums.
_WRITING_SECONDS = 2  # The last reports of a run are written within this time of results.json.


def require_free(path: Path, names: Sequence[str]) -> None:
    """Raise UsageError if one of the names exists in the folder and the grader doesn't own it."""
    # Ownership is read last: another run may be starting here, and it claims before it writes.
    present = {name for name in names if os.path.lexists(path / name)}
    taken = sorted(present - _owned(path))
    if taken:
        raise UsageError(
            f"{path / taken[0]} is not the grader's, and won't be overwritten. "
            "Move it, or choose another folder"
        )


def _owned(path: Path) -> set[str]:
    if not (path / _OWNED).is_file():
        return set()
    return set((path / _OWNED).read_text("utf-8", errors="replace").splitlines())


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:32]


class FolderFiles:
    """Writes the reports and exports of a locked results folder."""

    def __init__(self, path: Path, database: Database, warn: Callable[[str], None]) -> None:
        self.path = path
        self._database = database
        self._warn = warn
        # Each page's input hash, by its path in the folder, and each file's checksums.
        stored = database.read("pages", database.names("pages"))
        self._pages = {name: value.decode() for name, value in stored.items()}
        self._current: set[str] = set()  # the pages that this run has asked for
        graded = path / "results.json"
        self._last_graded = graded.stat().st_mtime if graded.is_file() else 0.0
        self._has_page_list = bool(self._pages)  # A damaged database may have lost it.
        for draft in list((path / RESULTS_MARKER).glob("*.draft")):
            # A run died before it moved this file into place, so the page there is out of date.
            pages = [name for name in self._pages if not name.startswith(_CHECKSUMS)]
            self._record({name: "" for name in pages if self._draft(name) == draft})
            draft.unlink()

    def claim(self, names: Sequence[str]) -> None:
        """Record these top-level names as owned. Raises UsageError if a user's file has one."""
        require_free(self.path, names)
        owned = _owned(self.path)
        if not owned.issuperset(names):
            with self.writing(_OWNED) as file:
                file.write("\n".join(sorted(owned.union(names))).encode())

    @contextmanager
    def writing(self, name: str, made_from: str | None = None) -> Iterator[IO[bytes]]:
        """Write a file atomically. `made_from` is a page's input hash, which is stored with it."""
        target, draft = self.path / name, self._draft(name)
        try:
            with draft.open("wb") as file:
                yield file
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
        target.parent.mkdir(parents=True, exist_ok=True)
        if not name.startswith(f"{RESULTS_MARKER}/"):
            self._move_aside_if_edited(name)
            # Store the old and the new checksum, since a crash may leave either version.
            checksums = " ".join(_checksum(file) for file in (target, draft) if file.is_file())
            page = {} if made_from is None else {name: made_from}
            self._record(page | {_CHECKSUMS + name: checksums})
        draft.replace(target)

    def has_checksum(self, name: str) -> bool:
        """Whether a checksum is stored for the file. Earlier releases stored none."""
        return _CHECKSUMS + name in self._pages

    def is_edited(self, name: str) -> bool:
        """Whether the file exists and has been modified since the grader wrote it."""
        file = self.path / name
        if not file.is_file():
            return False
        if self.has_checksum(name):
            return _checksum(file) not in self._pages[_CHECKSUMS + name].split()
        is_unlisted = "/" in name and name not in self._pages and self._has_page_list
        return is_unlisted or file.stat().st_mtime > self._last_graded + _WRITING_SECONDS

    def page(self, name: str, made_from: str, render: Callable[[], bytes]) -> None:
        """Render and write a file, unless it exists and its input hash `made_from` is unchanged."""
        self._current.add(name)
        if self._pages.get(name) == made_from and os.path.exists(os.path.join(self.path, name)):
            return
        with self.writing(name, made_from) as file:
            file.write(render())

    def replace_group(self, group: str, files: Mapping[str, bytes]) -> None:
        """Write these files, and remove the other files previously written for this `group`."""
        earlier = {name for name, made_from in self._pages.items() if made_from.startswith(group)}
        for name, content in files.items():
            self.page(name, group + text.digest(content), partial(bytes, content))
        self._remove(earlier - self._current)

    def remove_old_pages(self, folders: tuple[str, ...]) -> None:
        """Remove the pages in these folders that this run has not asked for."""
        unused = self._pages.keys() - self._current
        self._remove([name for name in unused if name.startswith(folders)])

    def _draft(self, name: str) -> Path:
        return self.path / RESULTS_MARKER / f"{name.rpartition('/')[2]}.draft"

    def _remove(self, names: Collection[str]) -> None:
        for name in names:
            self._move_aside_if_edited(name)
            (self.path / name).unlink(missing_ok=True)
        keys = [key for name in names for key in (name, _CHECKSUMS + name) if key in self._pages]
        for key in keys:
            del self._pages[key]
        self._database.write("pages", {}, remove=keys)

    def _move_aside_if_edited(self, name: str) -> None:
        if not self.is_edited(name):
            return
        first = self.path / _EDITED / name
        places = (first.with_stem(f"{first.stem}-{n}") if n > 1 else first for n in count(1))
        kept = next(place for place in places if not os.path.lexists(place))
        kept.parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).rename(kept)
        self._warn(text.one_line(f"{self.path / name} has been edited. Your version is now {kept}"))

    def _record(self, entries: Mapping[str, str]) -> None:
        self._database.write("pages", {name: value.encode() for name, value in entries.items()})
        self._pages |= entries
