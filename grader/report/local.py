"""The folder where `grader check` and the pytest plugin leave their pictures and their page.

The folder may hold the user's own files too. A manifest lists each file that the grader wrote,
with a hash of its content. The grader never removes or replaces any other.
"""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from grader.common import text
from grader.common.errors import UsageError
from grader.common.language import _

DEFAULT = Path("grader-report")
PAGE = "feedback.html"
# A line for each file: the format's version, the hash and the name, with tabs between them.
_MANIFEST = ".grader-files"
_MANIFEST_FORMAT = "1"
# The start of the style sheet in the first release's pages. That release had no manifest.
_FIRST_RELEASE_PAGE = b"/* Blue and orange stay apart for colour-blind eyes"


def prepare(folder: Path | None) -> Path:
    """Delete the previous check's stale files. The folder is only created by `write`.

    `folder` is the one that the user asked for, if any.
    """
    chosen = folder or _default_folder()
    try:
        for file in _owned_files(chosen):
            file.unlink(missing_ok=True)
        if (chosen / _MANIFEST).is_file():
            (chosen / _MANIFEST).write_bytes(b"")
    except OSError as error:
        raise _write_error(chosen, error) from None
    if folder and os.path.lexists(folder / PAGE):
        raise _not_owned_error(folder / PAGE)  # Fail before running any case.
    return chosen


def write(folder: Path, files: Mapping[str, bytes]) -> None:
    """Add files to a folder that `prepare` has cleared."""
    try:
        for name, content in files.items():
            path = folder / name
            if os.path.lexists(path) and name not in _read_manifest(folder):
                if path.is_file() and path.read_bytes() == content:
                    continue
                raise _not_owned_error(path)
            folder.mkdir(parents=True, exist_ok=True)
            # Lines are appended, because pytest's workers may write here at the same time.
            with (folder / _MANIFEST).open("a", encoding="utf-8") as listing:
                listing.write(f"{_MANIFEST_FORMAT}\t{text.digest(content)}\t{name}\n")
            path.write_bytes(content)
    except OSError as error:
        raise _write_error(folder, error) from None


def _default_folder() -> Path:
    if os.access(".", os.W_OK):
        return DEFAULT
    return Path(tempfile.mkdtemp(prefix="report-"))


def _read_manifest(folder: Path) -> dict[str, str]:
    """The hash of each file that the grader wrote, by name."""
    hashes = {}
    for line in _content(folder / _MANIFEST).decode(errors="replace").splitlines():
        fields = line.split("\t")
        if len(fields) == 3 and fields[0] == _MANIFEST_FORMAT:
            hashes[fields[2]] = fields[1]
    return hashes


def _owned_files(folder: Path) -> list[Path]:
    """The files that the grader wrote, and that nobody has changed since."""
    if not folder.is_dir():
        return []
    if not (folder / _MANIFEST).exists():
        return _first_releases_files(folder)
    hashes = _read_manifest(folder)
    listed = [file for file in folder.iterdir() if file.name in hashes]
    return [file for file in listed if text.digest(_content(file)) == hashes[file.name]]


def _first_releases_files(folder: Path) -> list[Path]:
    """Recognize the page by its style sheet, and a picture by the hash in its name."""
    files = []
    if _FIRST_RELEASE_PAGE in _content(folder / PAGE):
        files.append(folder / PAGE)
    if files or folder.name == DEFAULT.name:
        for picture in folder.glob("*-*.png"):
            if picture.stem.endswith(text.digest(_content(picture))[:12]):
                files.append(picture)
    return files


def _content(file: Path) -> bytes:
    """Empty if there is no such file. Another of pytest's workers may just have removed it."""
    try:
        return file.read_bytes() if file.is_file() else b""
    except FileNotFoundError:
        return b""


def _not_owned_error(path: Path) -> UsageError:
    message = _(
        "{path} is not the grader's, and won't be overwritten. "
        "Move it, or choose another folder with --out"
    )
    return UsageError(message.format(path=path))


def _write_error(folder: Path, error: OSError) -> UsageError:
    message = _("can't write to {folder}: {reason}")
    return UsageError(message.format(folder=folder, reason=error.strerror))
