"""Starts the interpreter of a fork server. Linux only.

That takes as long as importing the rest of the grader. So a command starts one early, with
`start_spare`, and the first `ForkLauncher` takes it. It does nothing until it gets its settings.
"""

import atexit
import os
import socket
import subprocess
from pathlib import Path
from typing import NamedTuple

from grader.sandbox import folders, launcher
from grader.sandbox.guest import kernel

_SERVER_TIMEOUT = 120


class ServerProcess(NamedTuple):
    process: "subprocess.Popen[bytes]"
    connection: socket.socket
    folder: Path  # the working folder of its guests


_spare: list[ServerProcess] = []


def start_spare() -> None:
    _spare.append(_start())
    atexit.register(_end_spare)
    os.register_at_fork(after_in_child=_forget_spare)


def take() -> ServerProcess:
    """The spare server if there is one, or else a new one."""
    return _spare.pop() if _spare else _start()


def socket_pair() -> tuple[socket.socket, socket.socket]:
    """The grader's end and the server's."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    ours.settimeout(_SERVER_TIMEOUT)
    return ours, theirs


def _start() -> ServerProcess:
    folder = folders.create()
    ours, theirs = socket_pair()
    # Objects such as None hash by address, and so decide the order of a set.
    usual = kernel.personality(kernel.ADDR_NO_RANDOMIZE)
    try:
        process = subprocess.Popen(
            launcher.guest_command("server"),
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd=folder,
            env=launcher.guest_environment(folder),
            start_new_session=True,  # It outlasts a Ctrl-C just long enough to clean up.
        )
    finally:
        kernel.personality(usual)
        theirs.close()
    return ServerProcess(process, ours, folder)


def _end_spare() -> None:
    for process, connection, folder in _spare:
        with process, connection:
            process.kill()
        folders.remove(folder)


def _forget_spare() -> None:
    """Only its parent can wait for it."""
    while _spare:
        _spare.pop().connection.close()
