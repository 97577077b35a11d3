"""The launcher for `grader check --debug`. It attaches to an existing process as its guest.

That guest is the command that the student started, so that a debugger can step into the
submission. The grader runs as its child, and talks to it over the standard streams.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from grader.sandbox.launcher import CHUNK, Process, Usage


class AttachedProcess(Process):
    """A guest with no clock and no limits. What it prints is in the file `printed`."""

    has_limits = False

    def __init__(self, folder: Path, printed: Path, requests: int, replies: int) -> None:
        self.folder = folder
        self._printed = printed
        self._requests = requests
        self._replies = replies
        self._exited = False
        self._bytes_read = 0  # of `printed`

    def launch(self, libraries: Iterable[str] = ()) -> "AttachedProcess":
        return self

    def close(self) -> None:
        """There is nothing to clean up: the guest owns the folder."""

    def send(self, data: bytes) -> None:
        while data:
            data = data[os.write(self._requests, data) :]

    def read(self, timeout: float) -> tuple[bytes, bytes]:
        replies = os.read(self._replies, CHUNK) if timeout else b""
        self._exited = self._exited or (timeout > 0 and not replies)
        return replies, b""

    def unread_output(self, *, is_last: bool) -> Iterator[bytes]:
        unread = self._printed.read_bytes()[self._bytes_read :]
        self._bytes_read += len(unread)
        yield unread

    def start_clock(self) -> None:
        """There is no clock under a debugger."""

    def cpu(self) -> float:
        return 0

    def sample(self) -> Usage | None:
        return None if self._exited else Usage(cpu=0, slept=0)

    def interrupt(self) -> bool:
        return False

    def end(self) -> int:
        """The guest exits by itself, once this process has given its verdict and exited."""
        return 1
