"""Under `grader check --debug`, the command's own process is the guest, so debuggers see it."""

from __future__ import annotations

import atexit
import os
import sys

from . import environment
from .channel import Channel
from .runner import Guest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


def serve(channel: Channel, output: int) -> NoReturn:
    """Handle the grader's requests with no limits. What is printed goes to `output` too."""
    program, case = channel.receive()
    atexit._clear()  # A program's own handlers are run at its end, and no others.
    environment.prepare([])
    if case["stdin"] is not None and sys.breakpointhook is sys.__breakpointhook__:
        _attach_pdb_to_terminal()
    guest = Guest(channel, output, terminal=sys.stdout)
    guest.install()
    guest.load_program(program)
    guest.load_case(case)
    guest.serve()


def _attach_pdb_to_terminal() -> None:
    """Give pdb the terminal's stdin, before the case's input replaces it."""
    keyboard, screen = open(os.dup(0), encoding="utf-8"), sys.stdout  # noqa: SIM115

    def start_pdb() -> None:
        import pdb

        pdb.Pdb(stdin=keyboard, stdout=screen).set_trace(sys._getframe(1))

    sys.breakpointhook = start_pdb
