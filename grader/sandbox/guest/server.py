"""The fork server: a preloaded interpreter that never holds an answer, an input or a submission.

It keeps one confined child ready, and hands the grader that child's descriptors. Requests go
straight to the child, so nothing of one case is left here for the next to inherit.

On request it forks a branch: another server, which has imported one more library. The grader's end
of this is `sandbox/forking.py`.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import gc
import marshal
import os
import struct
import sys
from contextlib import suppress

from . import (
    environment,
    jail,
    kernel,
    landlock,
    limits,
    notebook,
    preloading,
    refused_calls,
    runner,
    seccomp,
)
from .channel import Channel
from .control import ALREADY_IMPORTED, END_GUEST, PRELOADED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, NoReturn

_IMPORT_TIMEOUT = 60  # seconds; after that, each guest imports the library itself
_OWN_MEMORY_MAP = "/proc/self/maps"
_kill = os.kill  # The guest puts a function of its own in `os`.


def main() -> None:
    control = _socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    folder = os.getcwd()
    if not (message := control.recv(1 << 20)):  # The grader was killed before it needed a server.
        _remove(folder)
        return
    settings = marshal.loads(message)
    environment.prepare(settings["site_folders"])
    confinement = _Confinement(settings, folder)
    if user := settings["user"]:
        os.chown(folder, user, user)
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    kernel.drop_privileges()
    kernel.adopt_orphans()

    # A child must copy each page of memory that it touches, which is most of a small case's cost.
    # So the guest is made here, on descriptors that each child then replaces with its own pipes.
    incoming, outgoing, printing = os.dup(0), os.dup(0), os.dup(2)
    guest = runner.Guest(Channel(incoming, outgoing), printing)
    guest.install(has_seccomp=settings["seccomp"], may_fork=bool(settings["executable"]))
    server = _Server(control, guest, confinement, (incoming, outgoing, printing))
    if settings["is_notebook"]:
        notebook.prepare()
    if settings["pytest"]:
        from .testing import plugin

        plugin.run(guest, settings["pytest"], server.fork_guests)
    server.fork_guests()
    guest.serve()


class _Server:
    """Forks guests and branches. In a branch, the same object carries on with another socket."""

    def __init__(
        self,
        control: _socket.socket,
        guest: runner.Guest,
        confinement: _Confinement,
        placeholders: tuple[int, int, int],
    ) -> None:
        self._control = control
        self._guest = guest
        self._confinement = confinement
        self._incoming, self._outgoing, self._printing = placeholders
        self._folder: str | None = os.getcwd()  # None in a branch, which must not remove it
        self._branches: list[int] = []

    def fork_guests(self) -> None:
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
            try:
                self._hand_over(child, ours)
            except ConnectionError:
                self._exit()
        os.setpgid(0, 0)
        os.dup2(requests[0], self._incoming, inheritable=False)
        os.dup2(replies[1], self._outgoing, inheritable=False)
        self._print_to(output[1])
        _close(self._control.detach(), *ours, *theirs)
        runner.set_up(self._guest, self._confinement.confine_child)

    def _hand_over(self, child: int, pipes: tuple[int, ...]) -> None:
        """Send the child's pipes to the grader, and kill the child when the grader says so.

        It also returns in a new branch. It raises ConnectionError once the grader has disconnected.
        """
        rights = _socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("3i", *pipes)
        try:
            self._control.sendmsg([struct.pack("i", child)], [rights])
            _close(*pipes)
            while True:
                request, attached, _, _ = self._control.recvmsg(4096, _socket.CMSG_SPACE(4))
                if not request:
                    raise ConnectionError
                if request == END_GUEST:
                    break
                (descriptor,) = struct.unpack("i", attached[0][2])
                if self._branch(request.decode(), _socket.socket(fileno=descriptor)):
                    return
        except ConnectionError:
            _kill_group(child)
            raise
        self._control.send(struct.pack("i", _kill_group(child)))

    def _branch(self, module: str, control: _socket.socket) -> bool:
        """Fork a server that has imported `module`. True in that server, and False in this one."""
        self._branches = [pid for pid in self._branches if not os.waitpid(pid, os.WNOHANG)[0]]
        if module in sys.modules:
            control.send(ALREADY_IMPORTED)
        elif branch := os.fork():
            self._branches.append(branch)
        else:
            self._control.close()
            self._control, self._folder, self._branches = control, None, []
            try:
                self._preload(module)
            except BaseException:  # The grader sees the socket close, and does without the branch.
                os.killpg(0, _signal.SIGKILL)
            return True
        control.close()
        return False

    def _preload(self, module: str) -> None:
        os.setpgid(0, 0)  # So that any process that the library starts can be killed with it.
        self._confinement.confine_branch()
        null = os.open(os.devnull, os.O_WRONLY)
        self._print_to(null)
        os.close(null)
        _signal.alarm(_IMPORT_TIMEOUT)
        if not preloading.preload(module):
            raise ImportError(module)
        _signal.alarm(0)
        self._guest.printer.flush()
        gc.freeze()
        self._control.send(PRELOADED)

    def _print_to(self, target: int) -> None:
        for descriptor in 1, 2, self._printing:
            os.dup2(target, descriptor, inheritable=descriptor != self._printing)

    def _exit(self) -> NoReturn:
        """The grader disconnects from a server's branches first, so they are exiting too."""
        for branch in self._branches:
            os.waitpid(branch, 0)
        if self._folder:
            _remove(self._folder)
        os._exit(0)


class _Confinement:
    """Landlock's ruleset or the jail, and seccomp's filter, made once for all guests."""

    def __init__(self, settings: Mapping[str, Any], folder: str) -> None:
        self._server = os.getpid()
        self._settings = settings
        self._is_branch = False
        self._top_folders: list[str] = []  # such as /usr: those that hold any allowed path
        self._descriptors: list[int] = []
        self._ruleset: int | None = None
        self._filter = b""
        self._writable = writable = [folder, os.devnull]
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
            self._filter = seccomp.build(os.uname().machine, may_fork=bool(settings["executable"]))

    def confine_branch(self) -> None:
        """Confine a server before it imports a library, almost as a guest is confined.

        A library then finds what it would find in a case: matplotlib lists no font that a case
        couldn't open. Beyond that, a server must read /proc, and fork, confine and kill its guests.
        """
        kernel.die_with_parent(self._server)
        kernel.adopt_orphans()
        self._server = os.getpid()
        if self._is_branch:  # It has inherited the rest.
            return
        self._is_branch = True
        if self._ruleset is not None:
            readable, executable = self._settings["readable"], self._settings["executable"]
            listable = self._settings["listable"]
            paths = map(os.path.realpath, [*readable, *self._writable, *listable, *executable])
            self._top_folders = list({"/" + path.split("/")[1] for path in paths})
            self._enforce_new([*readable, "/proc"], self._writable, listable, executable)
        if self._filter:
            seccomp.enforce(seccomp.build(os.uname().machine, may_fork=True, is_server=True))

    def confine_child(self) -> None:
        kernel.die_with_parent(self._server)
        if self._ruleset is not None and self._is_branch:
            # The branch's ruleset still applies, so this short one need only take /proc away.
            # scikit-learn finds BLAS in its memory map, whose rule lasts while that is open.
            os.open(_OWN_MEMORY_MAP, os.O_PATH)
            self._enforce_new([_OWN_MEMORY_MAP], self._top_folders, [], self._top_folders)
        elif self._ruleset is not None:
            landlock.enforce(self._ruleset)
        if self._filter:
            seccomp.enforce(self._filter)
        _close(*self._descriptors)

    def _enforce_new(self, *paths: list[str]) -> None:
        """Build and enforce another ruleset. `paths` are the arguments of `landlock.build`."""
        descriptors = landlock.build(*paths)
        self._descriptors += descriptors
        landlock.enforce(descriptors[0])


def _kill_group(child: int) -> int:
    """Kill and reap a guest with its descendants. Returns its exit status."""
    # Until it is reaped the child keeps its id, so no signal can reach another process.
    _kill(child, _signal.SIGKILL)
    with suppress(ProcessLookupError):  # It may not have made its group yet.
        os.killpg(child, _signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    with suppress(ChildProcessError):  # None of them may still write to the folder.
        while True:
            os.waitpid(-child, 0)
    return os.waitstatus_to_exitcode(status)


def _close(*descriptors: int) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def _remove(folder: str) -> None:
    """The grader removes the folder itself, unless it was killed."""
    if os.path.exists(folder):
        import shutil

        shutil.rmtree(folder, ignore_errors=True)
