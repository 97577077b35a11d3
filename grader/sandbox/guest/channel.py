"""The guest's end of the channel to the grader.

A frame is a four-byte length and a body. The grader is trusted and sends `marshal`; the guest is
not, and sends JSON.
"""

from __future__ import annotations

import marshal
from _thread import RLock
from json import JSONEncoder
from os import _exit, read, write

TYPE_CHECKING = False  # Importing `typing` would slow every start and every fork.
if TYPE_CHECKING:
    from typing import Any, NoReturn

HEADER = 4
_to_json = JSONEncoder(separators=(",", ":"), check_circular=False).encode


def frame(body: bytes) -> bytes:
    return len(body).to_bytes(HEADER, "big") + body


def pack(*message: object) -> bytes:
    return frame(_to_json(message).encode())


class Channel:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._turn = RLock()  # A submission's threads must not interleave their frames.

    def send(self, packed: bytes) -> None:
        with self._turn:
            while packed:
                packed = packed[write(self._outgoing, packed) :]

    def receive(self) -> Any:
        # The grader sends one frame and then waits, so a read never takes in a part of the next.
        data = bytearray()
        while len(data) < HEADER or len(data) < HEADER + int.from_bytes(data[:HEADER], "big"):
            data += read(self._incoming, 1 << 16) or _exit(1)
        return marshal.loads(data[HEADER:])

    def ask(self, packed: bytes) -> Any:
        with self._turn:
            self.send(packed)
            return self.receive()

    def finish(self, packed: bytes) -> NoReturn:
        """Send the last message, and wait to be killed, so that exiting costs no student time."""
        try:
            self.ask(packed)
        finally:
            _exit(1)
