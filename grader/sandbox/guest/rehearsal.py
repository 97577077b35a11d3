"""Runs a made-up case in the fork server, before it forks, so that real cases cost less.

Python rewrites a function, and fills its own caches, during the function's first few calls. In a
forked process each of those writes copies a page of memory. After a rehearsal they are made
already, and a small case copies about an eighth fewer pages.
"""

from __future__ import annotations

import marshal
import os
import sys

from . import limits
from .channel import Channel, frame
from .runner import Guest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_REQUESTS = ("request", "load", ()), ("request", "call", ("twice", [1], False, False))
_TIMES = 10  # Python 3.11 rewrites a function at its eighth call.


def rehearse(setup: dict[str, object]) -> None:
    """`setup` is a first message, whose file rehearsed.py defines `twice`. No trace is left."""
    reading, writing = os.pipe()
    messages: list[Any] = [setup, *_REQUESTS, ("answer", None)]
    script = b"".join(frame(marshal.dumps(message)) for message in messages)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    finders, path, argv = sys.meta_path.copy(), sys.path.copy(), sys.argv

    for _ in range(_TIMES):
        os.write(writing, script)
        guest = Guest(Channel(reading, nowhere), nowhere)
        limits.AddressSpace().measure()
        guest.take_case(guest.channel.receive())
        guest.ask(None)  # It carries out the requests that come before the answer.
        sys.meta_path[:], sys.path[:], sys.argv = finders, path, argv
        del sys.modules["rehearsed"]

    for descriptor in reading, writing, nowhere:
        os.close(descriptor)
