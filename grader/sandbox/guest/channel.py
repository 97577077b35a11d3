"""The guest's end of the channel to the grader.

A frame is a four-byte length and a body. The grader is trusted and sends `marshal`; the guest is
not, and sends JSON. `sandbox/wire.py` defines the messages.
"""

from __future__ import annotations

import marshal
from _thread import RLock
from json import JSONEncoder
from os import _exit, read, write

TYPE_CHECKING = False  # Importing `typing` would add 4 ms to each interpreter's start.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

HEADER = 4
_to_json = JSONEncoder(separators=(",", ":"), check_circular=False).encode


def frame(body: bytes) -> bytes:
    """The body, with its length in front."""
    return len(body).to_bytes(HEADER, "big") + body


def pack(*message: object) -> bytes:
    """A message to the grader, as a frame."""
    return frame(_to_json(message).encode())


class Channel:
    """Two pipes to the grader. `exit_process` is called once the grader has disconnected."""

    def __init__(
        self, incoming: int, outgoing: int, exit_process: Callable[[int], NoReturn] = _exit
    ) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._exit_process = exit_process
        self._received = bytearray()
        self._lock = RLock()  # A submission's threads must not interleave their frames.

    def send(self, packed: bytes) -> None:
        with self._lock:
            while packed:
                packed = packed[write(self._outgoing, packed) :]

    def receive(self) -> Any:
        """Wait for the grader's next frame."""
        received = self._received
        while True:
            end = HEADER + int.from_bytes(received[:HEADER], "big")
            if len(received) >= end:
                break
            data = read(self._incoming, 1 << 16)
            if not data:
                self._exit_process(1)
            received += data
        message = marshal.loads(received[HEADER:end])
        del received[:end]
        return message

    def exchange(self, packed: bytes) -> Any:
        """Send a frame, and wait for the one that follows it."""
        with self._lock:
            self.send(packed)
            return self.receive()

    def finish(self, packed: bytes) -> NoReturn:
        """Send the last message, and wait to be killed, so that exiting costs no student time."""
        try:
            self.exchange(packed)
        finally:
            self._exit_process(1)
