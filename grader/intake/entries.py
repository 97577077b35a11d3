"""Lists the files in a folder or an archive, within limits, and reads them on demand."""

import gzip
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from itertools import takewhile
from pathlib import Path
from typing import IO

from grader.common import text
from grader.common.errors import UsageError

MAX_DOWNLOAD_FILES = 200_000
MAX_STUDENT_FILES = 20_000
MAX_STUDENT_BYTES = 64 << 20
MAX_ARCHIVES = 20
MAX_NESTING = 3
ARCHIVES = ".zip", ".tar", ".tar.gz", ".tgz"
_CLUTTER = {"__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini"}
_UTF8_NAMES = 0x800


class RefusedError(Exception):
    """A file is damaged, or past a limit. Completes the sentence "the file ..."."""


@dataclass(frozen=True)
class Entry:
    parts: tuple[str, ...]
    size: int = 0
    opener: Callable[[], IO[bytes] | None] | None = None  # None for a folder
    refusal: str = ""
    attempt: str = ""  # a later one replaces an earlier one
    download: str = ""  # the TA's archive that it is a member of
    upload: int = 0  # of two files with one name, the higher is the newer

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    def read(self, limit: int) -> bytes:
        if self.refusal or not self.opener:
            raise RefusedError(self.refusal or "is a folder")
        if self.size <= limit:
            with _as_refusal(self), self.opener() or BytesIO() as file:
                if len(content := file.read(limit + 1)) <= limit:
                    return content
        raise RefusedError(f"is too large: the limit is {max(1, round(limit / 2**20))} MB")


def is_clutter(name: str) -> bool:
    # Someone with one name is often enrolled with "." as the other.
    return (name.startswith(".") and "_assignsubmission_" not in name) or name.lower() in _CLUTTER


def from_path(path: Path) -> Iterator[Entry]:
    """The file, or the folder and all that is in it. No link is followed out of it."""
    if not path.is_dir():
        yield _from_file(path, (path.name,), Path(os.path.realpath(path)))
        return
    root = path.resolve()
    pending: list[tuple[Path, tuple[str, ...]]] = [(root, (path.name,))]
    while pending:
        folder, parts = pending.pop()
        yield Entry(parts)
        try:
            children = sorted(os.scandir(folder), key=lambda child: child.name)
        except OSError:
            yield Entry((*parts, "?.py"), opener=partial(_open, folder))  # Fails when read.
            continue
        for child in children:
            if is_clutter(child.name):
                continue
            if child.is_dir(follow_symlinks=False):
                pending.append((Path(child), (*parts, child.name)))
            else:
                yield _from_file(Path(child), (*parts, child.name), root)


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _from_file(path: Path, parts: tuple[str, ...], root: Path) -> Entry:
    entry = Entry(parts, opener=partial(_open, path))
    if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
        return replace(entry, refusal="is a link to a file outside the submission")
    if not path.is_file():
        return replace(entry, refusal="is not an ordinary file")
    return replace(entry, size=path.stat().st_size)


def from_download(path: Path, stack: ExitStack) -> list[Entry]:
    """The TA's own archive. If it is damaged, that must not cost a student anything."""
    if not path.name.lower().endswith(".zip"):
        return _open_archive(next(from_path(path)))[0]
    listed = _from_zip(stack.enter_context(path.open("rb")), MAX_DOWNLOAD_FILES, trusted=True)
    return [replace(entry, download=str(path)) for entry in listed]


def _from_zip(file: IO[bytes], most: int, *, trusted: bool = False) -> list[Entry]:
    with _as_refusal():
        archive = zipfile.ZipFile(file)
    if len(archive.infolist()) > most:
        raise RefusedError(f"holds more than {most:,} files")
    entries = []
    for info in archive.infolist():
        name, refusal = info.filename, ""
        if not info.flag_bits & _UTF8_NAMES:
            with suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
                name = name.encode("cp437").decode()
        if stat.S_ISLNK(info.external_attr >> 16):
            refusal = "is a link"
        elif trusted:
            pass
        elif info.flag_bits & 1:
            refusal = "is protected by a password"
        elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Python unpacks the other methods with no bound on memory.
            refusal = "is compressed in an unusual way; make an ordinary zip"
        opener = None if name.endswith(("/", "\\")) else partial(archive.open, info)
        entries.append(Entry(_split(name), info.file_size, opener, refusal))
    return _tidy(entries)


def unpacked(entries: Iterable[Entry]) -> tuple[list[Entry], list[str]]:
    """One student's files, with archives opened; and why any could not be."""
    files: list[Entry] = []
    problems: list[str] = []
    room, opened = MAX_STUDENT_BYTES, 0
    pending = [(entry, 0) for entry in entries if entry.opener]
    while pending:
        entry, depth = pending.pop()
        if not entry.name.lower().endswith(ARCHIVES):
            files.append(entry)
            continue
        try:
            if depth >= MAX_NESTING:
                raise RefusedError(f"is nested more than {MAX_NESTING} archives deep")
            opened += 1
            if opened > MAX_ARCHIVES or room <= 0 or len(files) + len(pending) > MAX_STUDENT_FILES:
                raise RefusedError("was not opened: the submission is too large already")
            inside, size = _open_archive(entry)
        except RefusedError as refusal:
            problems.append(f"{text.shorten(entry.path, 100)} {refusal}")
            continue
        room -= size
        pending += (
            (
                replace(e, parts=entry.parts + e.parts, attempt=entry.attempt, upload=entry.upload),
                depth + 1,
            )
            for e in inside
            if e.opener
        )
    return sorted(files, key=lambda entry: entry.parts), problems[:3]


def _open_archive(entry: Entry) -> tuple[list[Entry], int]:
    """What is in it, and how many bytes that keeps in memory."""
    content = entry.read(MAX_STUDENT_BYTES)
    if entry.name.lower().endswith(".zip"):
        # Listing a zip takes memory for each file, so count their headers first.
        if content.count(b"PK\1\2") > MAX_STUDENT_FILES:
            raise RefusedError(f"holds more than {MAX_STUDENT_FILES:,} files")
        return _from_zip(BytesIO(content), MAX_STUDENT_FILES), len(content)
    if content.startswith(b"\x1f\x8b"):
        packed = BytesIO(content)
        content = Entry((), opener=partial(gzip.open, packed)).read(MAX_STUDENT_BYTES)  # type: ignore[arg-type]
    entries = []
    with _as_refusal():
        archive = tarfile.TarFile(fileobj=BytesIO(content))
        for count, member in enumerate(archive):
            if count >= MAX_STUDENT_FILES:
                raise RefusedError(f"holds more than {MAX_STUDENT_FILES:,} files")
            if member.isfile():
                opener = partial(archive.extractfile, member)
                entries.append(Entry(_split(member.name), member.size, opener))
    return _tidy(entries), len(content)


def _split(name: str) -> tuple[str, ...]:
    return tuple(part for part in name.replace("\\", "/").split("/") if part not in ("", ".", ".."))


def _tidy(entries: list[Entry]) -> list[Entry]:
    """Drop the clutter, but not the folder that it was in: that may be all of a student's."""
    tidied = []
    for entry in entries:
        kept = tuple(takewhile(lambda part: not is_clutter(part), entry.parts))
        if kept:
            tidied.append(entry if kept == entry.parts else Entry(kept))
    return tidied


@contextmanager
def _as_refusal(entry: Entry | None = None) -> Iterator[None]:
    damage = zipfile.BadZipFile, gzip.BadGzipFile, tarfile.TarError, zlib.error, EOFError
    try:
        yield
    except (*damage, ValueError, OverflowError, RuntimeError) as error:
        if entry and entry.download:
            raise UsageError(
                f"{entry.download} can't be read: {error}. Download it again"
            ) from None
        raise RefusedError("is damaged, and can't be opened") from None
