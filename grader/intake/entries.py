"""`Entry`: a submitted file or folder, on disk or in an archive."""

import gzip
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from io import BytesIO, FileIO
from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from grader.common import text
from grader.common.errors import UsageError
from grader.common.language import _
from grader.common.markers import ASSIGNMENT_MARKER

# What the archive modules raise on damaged input.
ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    tarfile.TarError,
    zlib.error,
    EOFError,
    ValueError,
    OverflowError,
    RuntimeError,
)
_IGNORED = {"__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini"}


class RefusedError(Exception):
    """A file is damaged, or past a limit. The message names the file, and a student may read it."""


class Entry(Struct, frozen=True):
    """One file or folder. Its content is read only when it is asked for."""

    parts: tuple[str, ...]  # its path, one name at a time
    size: int = 0
    opener: Callable[[], IO[bytes] | None] | None = None  # None for a folder
    refusal: str = ""  # why it may not be read, with {file} where its name goes
    download: str = ""  # the TA's archive that it is a member of
    attempt: datetime | None = None  # when it was handed in; a later attempt replaces an earlier
    upload: int = 0  # of two files with one name, the one with the higher number is newer
    late: bool = False  # the LMS marks it as late
    has_git: bool = False  # it is a folder with a .git in it

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def folder(self) -> tuple[str, ...]:
        return self.parts[:-1]

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def is_file(self) -> bool:
        return self.opener is not None

    @property
    def version(self) -> tuple[datetime, int]:
        """A sort key that is higher for a file that was submitted later."""
        return self.attempt or datetime.min, self.upload

    def read(self, limit: int) -> bytes:
        """The content. Raises `RefusedError` if it is damaged, or longer than `limit` bytes."""
        if self.refusal:
            raise self.refused(self.refusal)
        if self.opener is None:
            raise self.refused(_("{file} is a folder"))
        if self.size > limit:
            raise self.too_large(limit)
        try:
            with self.opener() or BytesIO() as file:
                content = file.read(limit + 1)
        except ARCHIVE_ERRORS as error:
            if self.download:
                message = f"{self.download} can't be read: {error}. Download it again"
                raise UsageError(message) from None
            raise self.damaged() from None
        if len(content) > limit:
            raise self.too_large(limit)
        return content

    def refused(self, message: str, **values: object) -> RefusedError:
        """The error for `message`, in which {file} stands for this entry."""
        return RefusedError(message.format(file=text.shorten(self.path, 200), **values))

    def damaged(self) -> RefusedError:
        return self.refused(_("{file} is damaged, and can't be opened"))

    def too_large(self, limit: int) -> RefusedError:
        megabytes = max(1, round(limit / 2**20))
        return self.refused(_("{file} is too large: the limit is {limit} MB"), limit=megabytes)


def is_ignored(name: str) -> bool:
    """Whether a file or folder is one that editors and operating systems leave behind."""
    # In Moodle, someone with one name is often enrolled with "." as the other.
    if name.startswith(".") and "_assignsubmission_" not in name:
        return True
    return name.lower() in _IGNORED


def without_assignments(listed: list[Entry]) -> list[Entry]:
    """Leave out the assignment's own folder, which a kit holds beside the student's code."""
    marked = {entry.folder for entry in listed if entry.name == ASSIGNMENT_MARKER} - {()}
    if not marked:
        return listed
    outside = [
        entry
        for entry in listed
        if not any(entry.parts[:depth] in marked for depth in range(1, len(entry.parts) + 1))
    ]
    # With no code outside it, that folder is where the student has worked.
    return outside if any(entry.name.endswith((".py", ".ipynb")) for entry in outside) else listed


def from_path(path: Path) -> Iterator[Entry]:
    """The file, or the folder and all that is in it. No link is followed out of the folder."""
    if not path.is_dir():
        yield from_file(path, (path.name,), Path(os.path.realpath(path)))
        return
    root = path.resolve()
    pending: list[tuple[Path, tuple[str, ...]]] = [(root, (path.name,))]
    while pending:
        folder, parts = pending.pop()
        yield Entry(parts, has_git=os.path.lexists(folder / ".git"))
        try:
            children = sorted(os.scandir(folder), key=lambda child: child.name)
        except OSError:
            # Reading this placeholder fails too, and is then reported as the machine's fault.
            yield Entry((*parts, "?.py"), opener=partial(FileIO, folder))
            continue
        for child in children:
            if is_ignored(child.name):
                continue
            if child.is_dir(follow_symlinks=False):
                pending.append((Path(child), (*parts, child.name)))
            else:
                yield from_file(Path(child), (*parts, child.name), root)


def from_file(path: Path, parts: tuple[str, ...], root: Path) -> Entry:
    """The entry for a file on disk. It is refused if it is a link that leads out of `root`."""
    entry = Entry(parts, opener=lambda: path.open("rb"))
    if path.is_symlink():
        target = Path(os.path.realpath(path))
        # A clone's .git/config is the TA's file, and may hold their access token.
        if not target.is_relative_to(root) or ".git" in target.relative_to(root).parts:
            return replace(entry, refusal=_("{file} is a link to a file outside the submission"))
    if not path.is_file():
        return replace(entry, refusal=_("{file} is not an ordinary file"))
    return replace(entry, size=path.stat().st_size)
