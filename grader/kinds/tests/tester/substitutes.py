"""What the tester uses in place of pytest's temporary folders and its capturing of output."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class TemporaryFolders:
    """The fixture `tmp_path_factory`. Its folders lie in the root, and so they are shared."""

    def __init__(self, base: Path) -> None:
        self._base = base

    def getbasetemp(self) -> Path:
        return self._base

    def mktemp(self, basename: str, numbered: bool = True) -> Path:
        number = 0
        while numbered and (self._base / f"{basename}{number}").exists():
            number += 1
        folder = self._base / (f"{basename}{number}" if numbered else basename)
        folder.mkdir()
        return folder


class _Captured(io.TextIOWrapper):
    """Standard output during a test. As under pytest's `--capture=sys`, it can be read back."""

    def __init__(self) -> None:
        self._bytes = io.BytesIO()
        super().__init__(self._bytes, "utf-8", "replace", newline="", write_through=True)

    def getvalue(self) -> str:
        return self._bytes.getvalue().decode(errors="replace")


@contextmanager
def own_streams() -> Iterator[None]:
    """Give a test an empty standard input, and output streams of its own."""
    before = sys.stdin, sys.stdout, sys.stderr
    sys.stdin, sys.stdout, sys.stderr = io.StringIO(), _Captured(), _Captured()
    try:
        yield
    finally:
        sys.stdin, sys.stdout, sys.stderr = before
