"""Keeps large texts out of memory, in a temporary file that goes away with this process."""

import os
import tempfile
from functools import cache
from threading import Lock
from typing import IO

from grader.common import text
from grader.common.errors import GraderError

_lock = Lock()
_places: dict[str, tuple[int, int]] = {}  # by key: the offset and the size in the file


def store(content: str) -> str:
    """Returns the key to `load` it with. The same text is stored only once."""
    data = content.encode(errors="replace")
    key = text.digest(data)
    with _lock:
        if key not in _places:
            try:
                offset = _file(os.getpid()).seek(0, os.SEEK_END)
                _file(os.getpid()).write(data)
                _file(os.getpid()).flush()
            except OSError as error:
                raise GraderError(
                    f"can't write a temporary file: {error.strerror}. "
                    "Set TMPDIR to a folder with room for the class's notebooks"
                ) from None
            _places[key] = offset, len(data)
    return key


def load(key: str) -> str:
    """The text, or "" if this process did not store it."""
    with _lock:
        if key not in _places:
            return ""
        offset, size = _places[key]
        _file(os.getpid()).seek(offset)
        return _file(os.getpid()).read(size).decode()


@cache
def _file(_process_id: int) -> IO[bytes]:
    """A forked process gets its own file, since it would share its parent's position."""
    return tempfile.TemporaryFile()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_places.clear)
