"""The fork server: a preloaded interpreter that never holds an answer, an input or a submission.

It keeps one confined child ready, and hands the grader that child's descriptors. Requests go
straight to the child, so nothing of one case is left here for the next to inherit.
"""

from __future__ import annotations

import _socket
import gc
import marshal
import os
import struct
from contextlib import suppress

from . import environment, jail, kernel, landlock, limits, refused_calls, runner, seccomp
from .channel import Channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_SIGKILL = 9
_kill = os.kill  # The guest puts a function of its own in `os`.


def main() -> None:
    control = _socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    settings = marshal.loads(control.recv(1 << 20))
    folder = os.getcwd()
    environment.prepare(settings["site_folders"])
    confinement = _Confinement(settings, folder)
    if user := settings["user"]:
        os.chown(folder, user, user)
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    kernel.drop_privileges()
    kernel.adopt_orphans()
    if settings["libraries"]:
        _import_confined(settings["libraries"], confinement)

    # A child must copy each page of memory that it touches, which is most of a small case's cost.
    # So the guest is made here, on descriptors that each child then replaces with its own pipes.
    incoming, outgoing, printing = os.dup(0), os.dup(0), os.dup(2)
    guest = runner.Guest(Channel(incoming, outgoing), printing)
    guest.install(has_seccomp=settings["seccomp"], under_pytest=bool(settings["pytest"]))

    def fork_guests() -> None:
        """Returns only in a child, once that is confined and has its program."""
        gc.freeze()  # Or each child's collector would touch all of this memory.
        while True:
            requests, replies, output = os.pipe(), os.pipe(), os.pipe()
            ours, theirs = (
                (requests[1], replies[0], output[0]),
                (requests[0], replies[1], output[1]),
            )
            if not (child := os.fork()):
                break
            _close(*theirs)
            if not _hand_over_and_reap(control, child, ours):
                _remove(folder)
                os._exit(0)
        os.setpgid(0, 0)
        os.dup2(requests[0], incoming, inheritable=False)
        os.dup2(replies[1], outgoing, inheritable=False)
        for descriptor in 1, 2, printing:
            os.dup2(output[1], descriptor, inheritable=descriptor != printing)
        _close(control.detach(), *ours, *theirs)
        runner.set_up(guest, confinement.confine_child)

    if settings["pytest"]:
        from .testing import plugin

        plugin.run(guest, settings["pytest"], fork_guests)
    fork_guests()
    guest.serve()


class _Confinement:
    """Landlock's ruleset or the jail, and seccomp's filter, made once for all guests."""

    def __init__(self, settings: Mapping[str, Any], folder: str) -> None:
        self._server = os.getpid()
        self._descriptors: list[int] = []
        self._ruleset: int | None = None
        self._filter = b""
        writable = [folder, os.devnull]
        if settings["jail"]:
            limits.AddressSpace.proc = os.open("/proc", os.O_RDONLY)
            self._descriptors = [limits.AddressSpace.proc]
            own_package = os.path.dirname(__file__)  # The server has yet to import `testing`.
            readable = [*settings["readable"], *settings["executable"], own_package]
            jail.enter(settings["jail"], readable, writable, settings["listable"])
            refused_calls.open_streams_by_descriptor()
        elif settings["landlock"]:
            self._descriptors = landlock.build(
                settings["readable"], writable, settings["listable"], settings["executable"]
            )
            self._ruleset = self._descriptors[0]
        if settings["seccomp"]:
            self._filter = seccomp.build(os.uname().machine, may_fork=bool(settings["pytest"]))

    def confine_thread(self) -> None:
        if self._ruleset is not None:
            landlock.enforce(self._ruleset)
        if self._filter:
            seccomp.enforce(self._filter)

    def confine_child(self) -> None:
        kernel.die_with_parent(self._server)
        self.confine_thread()
        _close(*self._descriptors)


def _import_confined(libraries: list[str], confinement: _Confinement) -> None:
    """Import libraries for all the children, in a thread that is confined as a child is.

    Landlock and seccomp hold for one thread, so the server stays free to fork. A library then
    finds what it would find in a case: matplotlib lists no font that a case couldn't open.
    Each child imports the libraries again, which costs nothing, and reports any that fail.
    """
    from threading import Thread

    def confine_and_import() -> None:
        confinement.confine_thread()
        runner.import_libraries(libraries)

    thread = Thread(target=confine_and_import)
    thread.start()
    thread.join()


def _hand_over_and_reap(control: _socket.socket, child: int, descriptors: tuple[int, ...]) -> bool:
    """Send the child's pipes to the grader, then kill and reap it. False if the grader exited."""
    rights = _socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("3i", *descriptors)
    try:
        try:
            control.sendmsg([struct.pack("i", child)], [rights])
            _close(*descriptors)
            wanted = bool(control.recv(1))
        finally:
            # Until it is reaped the child keeps its id, so no signal can reach another process.
            _kill(child, _SIGKILL)
            with suppress(ProcessLookupError):  # It may not have made its group yet.
                os.killpg(child, _SIGKILL)
            status = os.waitpid(child, 0)[1]
            with suppress(ChildProcessError):  # None of them may still write to the folder.
                while True:
                    os.waitpid(-child, 0)
        control.send(struct.pack("i", os.waitstatus_to_exitcode(status)))
    except ConnectionError:
        return False
    return wanted


def _close(*descriptors: int) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def _remove(folder: str) -> None:
    """The grader removes the folder itself, unless it was killed."""
    if os.path.exists(folder):
        import shutil

        shutil.rmtree(folder, ignore_errors=True)
