"""The grader's own files in a results folder: which they are, and how they are written.

The folder may hold other things, and those are never touched. `store.ResultsFolder` builds on this.
"""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO

from grader.common import text
from grader.common.errors import UsageError
from grader.engine.database import Database
from grader.intake.reading import RESULTS_MARKER

_OWNED = f"{RESULTS_MARKER}/owned.txt"  # the top-level names that are the grader's, one a line


def require_free(path: Path, names: Sequence[str]) -> None:
    """Refuse if one of the names is in the folder, and the grader didn't put it there."""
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


class FolderFiles:
    """Writes the reports and exports of a locked results folder."""

    def __init__(self, path: Path, database: Database) -> None:
        self.path = path
        self._database = database
        self._current: set[str] = set()  # the pages that this run has asked for

    def claim(self, names: Sequence[str]) -> None:
        """Make these top-level names the grader's, unless they are someone else's."""
        require_free(self.path, names)
        owned = _owned(self.path)
        if not owned.issuperset(names):
            with self.writing(_OWNED) as file:
                file.write("\n".join(sorted(owned.union(names))).encode())

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """Open a file for writing. It appears whole or not at all."""
        draft = self.path / RESULTS_MARKER / f"{name.rpartition('/')[2]}.draft"
        try:
            with draft.open("wb") as file:
                yield file
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            draft.replace(self.path / name)
        finally:
            draft.unlink(missing_ok=True)

    def page(self, name: str, made_from: str, render: Callable[[], bytes]) -> None:
        """Write a file, unless the one that is there was made from the same things."""
        self._current.add(name)
        if self._pages.get(name) == made_from and os.path.exists(os.path.join(self.path, name)):
            return
        if name in self._pages:
            self._note_page(name, "")  # If this run dies now, the file is of unknown age.
        with self.writing(name) as file:
            file.write(render())
        self._note_page(name, made_from)

    def replace_group(self, group: str, files: Mapping[str, bytes]) -> None:
        """Write these files, and remove those that were last written for the same purpose."""
        earlier = {name for name, made_from in self._pages.items() if made_from.startswith(group)}
        for name, content in files.items():
            self.page(name, group + text.digest(content), partial(bytes, content))
        self._remove(earlier - self._current)

    def remove_old_pages(self, folders: tuple[str, ...]) -> None:
        """Remove the pages in these folders that this run has not asked for."""
        unused = self._pages.keys() - self._current
        self._remove([name for name in unused if name.startswith(folders)])

    @cached_property
    def _pages(self) -> dict[str, str]:
        """What each page was made from, by its path in the folder."""
        stored = self._database.read("pages", self._database.names("pages"))
        return {name: made_from.decode() for name, made_from in stored.items()}

    def _remove(self, names: Collection[str]) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)
            del self._pages[name]
        self._database.write("pages", {}, remove=names)

    def _note_page(self, name: str, made_from: str) -> None:
        self._database.write("pages", {name: made_from.encode()})
        self._pages[name] = made_from
