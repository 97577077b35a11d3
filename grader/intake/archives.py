"""Lists what is in zip and tar archives, in memory and within limits.

`from_download` opens the TA's archive of a class, and `unpacked` opens a student's own.
"""

import gzip
import stat
import tarfile
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import partial
from io import BytesIO
from itertools import takewhile
from pathlib import Path
from typing import IO, cast

from msgspec.structs import replace

from grader.common.language import _
from grader.intake.entries import ARCHIVE_ERRORS, Entry, RefusedError, from_file, is_ignored

MAX_DOWNLOAD_FILES = 200_000
MAX_STUDENT_FILES = 20_000
MAX_STUDENT_BYTES = 64 << 20
MAX_ARCHIVES = 20
MAX_NESTING = 3
SUPPORTED = ".zip", ".tar", ".tar.gz", ".tgz"
UNSUPPORTED = ".rar", ".7z", ".tar.bz2", ".tar.xz", ".tar.zst", ".tbz2", ".txz", ".zipx", ".dmg"
# The first bytes of RAR, 7-Zip, xz and Zstandard files, whatever they are called.
UNSUPPORTED_MAGIC = b"Rar!\x1a\x07", b"7z\xbc\xaf\x27\x1c", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd"
ZIP_MAGIC = b"PK\3\4"
GZIP_MAGIC = b"\x1f\x8b"
_ZIP_FILE_HEADER = b"PK\1\2"
_ZIP_HAS_PASSWORD = 0x1
_ZIP_HAS_UTF8_NAME = 0x800


def is_archive(name: str) -> bool:
    """Whether the name is an archive's, of a kind that can be opened or not."""
    return name.lower().endswith(SUPPORTED + UNSUPPORTED)


def from_download(path: Path, stack: ExitStack) -> list[Entry]:
    """The entries of the TA's own archive. Damage to it stops the run, and costs no student."""
    archive = from_file(path, (str(path),), path.resolve())
    if not path.name.lower().endswith(".zip"):
        return _open_archive(archive)[0]
    file = stack.enter_context(path.open("rb"))
    listed = _from_zip(archive, file, MAX_DOWNLOAD_FILES, trusted=True)
    return [replace(entry, download=str(path)) for entry in listed]


def unpacked(entries: Iterable[Entry]) -> tuple[list[Entry], list[str]]:
    """One student's files, with archives opened, and the reasons why any could not be."""
    files: list[Entry] = []
    problems: list[str] = []
    bytes_held = 0
    opened = 0
    pending = [(entry, 0) for entry in entries if entry.is_file]
    while pending:
        entry, depth = pending.pop()
        if not is_archive(entry.name):
            files.append(entry)
            continue
        try:
            if depth >= MAX_NESTING:
                message = _("{file} is nested more than {limit} archives deep")
                raise entry.refused(message, limit=MAX_NESTING)
            opened += 1
            too_many = opened > MAX_ARCHIVES or len(files) + len(pending) > MAX_STUDENT_FILES
            if too_many or bytes_held >= MAX_STUDENT_BYTES:
                raise entry.refused(_("{file} was not opened: the submission is too large already"))
            members, size = _open_archive(entry)
        except RefusedError as refusal:
            problems.append(str(refusal))
            continue
        bytes_held += size
        pending += [(_inside(entry, member), depth + 1) for member in members if member.is_file]
    return sorted(files, key=lambda entry: entry.parts), problems[:3]


def _inside(archive: Entry, member: Entry) -> Entry:
    """A member's path starts with its archive's, and it was handed in when the archive was."""
    return replace(
        member,
        parts=archive.parts + member.parts,
        attempt=archive.attempt,
        upload=archive.upload,
        late=archive.late,
    )


def _open_archive(archive: Entry) -> tuple[list[Entry], int]:
    """What is in it, and how many bytes that keeps in memory."""
    unsupported = _("{file} is a kind of archive that can't be opened; make an ordinary zip")
    if archive.name.lower().endswith(UNSUPPORTED):
        raise archive.refused(unsupported)
    content = archive.read(MAX_STUDENT_BYTES)
    if content.startswith(UNSUPPORTED_MAGIC):
        raise archive.refused(unsupported)
    if archive.name.lower().endswith(".zip"):
        # Listing a zip takes memory for each file, so count their headers first.
        if content.count(_ZIP_FILE_HEADER) > MAX_STUDENT_FILES:
            raise _too_many_files(archive, MAX_STUDENT_FILES)
        return _from_zip(archive, BytesIO(content), MAX_STUDENT_FILES), len(content)
    if content.startswith(GZIP_MAGIC):
        unzipped = cast(IO[bytes], gzip.GzipFile(fileobj=BytesIO(content)))
        content = Entry(archive.parts, opener=lambda: unzipped).read(MAX_STUDENT_BYTES)
    return _from_tar(archive, content), len(content)


def _from_zip(archive: Entry, file: IO[bytes], limit: int, *, trusted: bool = False) -> list[Entry]:
    try:
        opened = zipfile.ZipFile(file)
    except ARCHIVE_ERRORS:
        raise archive.damaged() from None
    if len(opened.infolist()) > limit:
        raise _too_many_files(archive, limit)
    entries = []
    for info in opened.infolist():
        name = info.filename
        if not info.flag_bits & _ZIP_HAS_UTF8_NAME:
            with suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
                name = name.encode("cp437").decode()
        opener = None if name.endswith(("/", "\\")) else partial(opened.open, info)
        entries.append(Entry(_split(name), info.file_size, opener, _zip_refusal(info, trusted)))
    return _without_ignored(entries)


def _zip_refusal(info: zipfile.ZipInfo, trusted: bool) -> str:
    if stat.S_ISLNK(info.external_attr >> 16):
        return _("{file} is a link")
    if trusted:
        return ""
    if info.flag_bits & _ZIP_HAS_PASSWORD:
        return _("{file} is protected by a password")
    # Python unpacks the other methods with no bound on memory.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return _("{file} is compressed in an unusual way; make an ordinary zip")
    return ""


def _from_tar(archive: Entry, content: bytes) -> list[Entry]:
    entries = []
    try:
        opened = tarfile.TarFile(fileobj=BytesIO(content))
        for count, member in enumerate(opened):
            if count >= MAX_STUDENT_FILES:
                raise _too_many_files(archive, MAX_STUDENT_FILES)
            if member.isfile():
                opener = partial(opened.extractfile, member)
                entries.append(Entry(_split(member.name), member.size, opener))
    except ARCHIVE_ERRORS:
        raise archive.damaged() from None
    return _without_ignored(entries)


def _too_many_files(archive: Entry, limit: int) -> RefusedError:
    return archive.refused(_("{file} holds more than {limit} files"), limit=f"{limit:,}")


def _split(name: str) -> tuple[str, ...]:
    return tuple(part for part in name.replace("\\", "/").split("/") if part not in ("", ".", ".."))


def _without_ignored(entries: list[Entry]) -> list[Entry]:
    """Drop ignored files but keep their folders, so that their student still gets a row."""
    kept = []
    for entry in entries:
        parts = tuple(takewhile(lambda part: not is_ignored(part), entry.parts))
        if parts:
            has_git = entry.parts[len(parts) : len(parts) + 1] == (".git",)
            kept.append(entry if parts == entry.parts else Entry(parts, has_git=has_git))
    return kept
