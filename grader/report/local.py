"""The folder where a self-check leaves its pictures and its page."""

import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from grader.common.disk import write_files
from grader.common.errors import UsageError

DEFAULT = Path("grader-report")
PAGE = "feedback.html"
_OURS = re.compile(rf".*-[0-9a-f]{{12}}\.png|{PAGE}")


def prepare(folder: Path | None) -> Path:
    """Clear away the last check's files, which would now mislead. The folder is made on demand."""
    if folder is None:
        folder = DEFAULT if os.access(".", os.W_OK) else Path(tempfile.mkdtemp(prefix="report-"))
    for file in folder.iterdir() if folder.is_dir() else ():
        if _OURS.fullmatch(file.name):
            file.unlink(missing_ok=True)
    return folder


def write(folder: Path, files: Mapping[str, bytes]) -> None:
    try:
        write_files(folder, files)
    except OSError as error:
        raise UsageError(f"can't write to {folder}: {error.strerror}") from None
