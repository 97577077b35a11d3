"""The Linux launcher: forks each guest (sandboxed process) from a server, and confines it.

Libraries are imported once, in a tree of servers. Each branch is a fork of its parent that has
imported one more module. A guest comes from the server that has its own program's libraries and no
others: with any more, a submission that forgot an import might pass. Programs with similar imports
share most of their path through the tree.
"""

import errno
import marshal
import os
import select
import signal
import socket
import stat
import struct
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import gettempdir

from msgspec.structs import asdict

from grader.common.errors import GraderError
from grader.sandbox import folders, server_process
from grader.sandbox.clock import LinuxClock
from grader.sandbox.guest import control, jail
from grader.sandbox.isolation import Isolation
from grader.sandbox.jobs import PytestSetup
from grader.sandbox.launcher import CHUNK, Process, Usage, site_folders
from grader.sandbox.readable import executable_paths, listable_paths, readable_paths

_EXIT_TIMEOUT = 2
_MAX_BRANCHES = 32  # They share most of their memory with their parents.
_MAX_FINAL_READS = 80
_NOBODY = 65534


def _unprivileged_user(isolation: Isolation) -> int | None:
    """The uid for guests: as root without Landlock, `nobody`, so file permissions apply."""
    if isolation.landlock or os.geteuid() != 0:
        return None
    if isolation.jail:
        return _NOBODY
    needed = [Path(folder) for folder in (os.path.dirname(os.__file__), *site_folders())]
    steps = [step for path in (*needed, Path(gettempdir())) for step in (path, *path.parents)]
    return _NOBODY if all(step.stat().st_mode & stat.S_IXOTH for step in steps) else None


class ForkLauncher:
    """Runs a tree of fork servers. Their guests reuse one folder, and so one Landlock ruleset.

    The root starts `pytest` if that is given, or IPython for notebooks, before it forks anything.
    """

    def __init__(
        self,
        isolation: Isolation,
        unreadable_paths: Iterable[Path],
        pytest: PytestSetup | None,
        is_notebook: bool,
    ) -> None:
        self._server, ours, self._folder = server_process.take()
        self._jail = str(folders.create()) if isolation.jail else None
        self._is_filtered = isolation.seccomp
        self._may_fork = pytest is not None or is_notebook
        self._root = _Server(ours)
        self._branches: list[_Server] = []  # least recently used first, and so before their parents
        settings = {
            "site_folders": site_folders(),
            "readable": readable_paths(unreadable_paths),
            "listable": listable_paths(),
            "executable": executable_paths() if self._may_fork else [],
            "is_notebook": is_notebook,
            "pytest": asdict(pytest) if pytest else None,
            "landlock": isolation.landlock,
            "seccomp": isolation.seccomp,
            "jail": self._jail,
            "user": _unprivileged_user(isolation),
        }
        ours.send(marshal.dumps(settings))

    def launch(self, libraries: Iterable[str] = ()) -> "ForkedProcess":
        try:
            server = self._server_with(libraries)
            pid, descriptors = server.take_guest()
        except ConnectionError:
            self._server.kill()
            stderr = self._server.communicate()[1].decode(errors="replace")[-300:]
            raise GraderError(f"the sandbox's server has stopped. {stderr}".strip()) from None
        folders.empty(self._folder)  # A library may have left files, as matplotlib does.
        clock = LinuxClock(pid, self._may_fork)
        return ForkedProcess(clock, descriptors, server.socket, self._folder, self._is_filtered)

    def _server_with(self, libraries: Iterable[str]) -> "_Server":
        """The server that has these libraries, except those that the guest must import itself."""
        server, path = self._root, []
        for module in libraries:
            branch = server.branch(module)
            if branch is not server:
                server = branch
                path.append(branch)
        self._branches = [other for other in self._branches if other not in path] + path[::-1]
        while len(self._branches) > max(_MAX_BRANCHES, len(path)):
            self._branches.pop(0).close()
        return server

    def close(self) -> None:
        for server in *self._branches, self._root:
            server.close()
        if self._branches:  # Let each server reap its branches, so that no zombie is left.
            with suppress(subprocess.TimeoutExpired):
                self._server.wait(_EXIT_TIMEOUT)
        self._server.kill()
        self._server.wait()
        if self._server.stderr:
            self._server.stderr.close()
        if self._jail:
            jail.remove(self._jail)
        folders.remove(self._folder)


class _Server:
    """The grader's end of one fork server. Raises ConnectionError if that has stopped."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._is_closed = False
        self._branches: dict[str, _Server] = {}  # by module

    def take_guest(self) -> tuple[int, list[int]]:
        """The id and the pipes of the guest that the server has ready."""
        pid, descriptors, _, _ = socket.recv_fds(self.socket, 4, 3)
        if len(descriptors) != 3:
            raise ConnectionError
        return struct.unpack("i", pid)[0], descriptors

    def branch(self, module: str) -> "_Server":
        """The branch with `module`. It is this server if that has it, or can't preload it."""
        if module not in self._branches or self._branches[module]._is_closed:
            ours, theirs = server_process.socket_pair()
            with theirs:
                socket.send_fds(self.socket, [module.encode()], [theirs.fileno()])
            try:
                answer = ours.recv(1)
            except TimeoutError:
                answer = b""
            if answer == control.PRELOADED:
                self._branches[module] = _Server(ours)
            else:
                self._branches[module] = self
                ours.close()
        return self._branches[module]

    def close(self) -> None:
        self._is_closed = True
        with suppress(OSError):  # Closing would not do: a forked worker may hold a copy.
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()


class ForkedProcess(Process):
    """One guest of the fork server, with a pipe each for requests, replies and printing."""

    def __init__(
        self,
        clock: LinuxClock,
        descriptors: list[int],
        server: socket.socket,
        folder: Path,
        is_filtered: bool,
    ) -> None:
        self._is_filtered = is_filtered
        self.folder = folder
        self._pid = clock.pid
        self._server = server
        self._descriptors = descriptors
        self._requests, self._replies, self._output = descriptors
        self._unsent = memoryview(b"")
        self._clock = clock
        os.set_blocking(self._requests, False)
        self._poll = select.poll()
        self._poll.register(self._replies, select.POLLIN)
        self._poll.register(self._output, select.POLLIN)

    def send(self, data: bytes) -> None:
        if self._unsent:
            self._unsent = memoryview(bytes(self._unsent) + data)
        elif rest := self._write(memoryview(data)):
            self._unsent = rest
            self._poll.register(self._requests, select.POLLOUT)

    def _write(self, data: memoryview) -> memoryview:
        """Returns what is left to write."""
        try:
            return data[os.write(self._requests, data) :]
        except BlockingIOError:
            return data
        except BrokenPipeError:
            return data[:0]

    def read(self, timeout: float) -> tuple[bytes, bytes]:
        replies = printed = b""
        for descriptor, _ in self._poll.poll(timeout * 1000):
            if descriptor == self._requests:
                self._unsent = self._write(self._unsent)
                is_finished = not self._unsent
            elif descriptor == self._replies:
                replies = os.read(descriptor, CHUNK)
                is_finished = not replies
            else:
                printed = os.read(descriptor, CHUNK)
                is_finished = not printed
            if is_finished:
                self._poll.unregister(descriptor)
        return replies, printed

    def unread_output(self, *, is_last: bool) -> Iterator[bytes]:
        for _ in range(_MAX_FINAL_READS):  # A guest that is still running may never stop printing.
            printed = self.read(0)[1]
            if not printed:
                return
            yield printed

    def delegate(self, what: str, target: int | str, value: object) -> int:
        if what == "signal" and isinstance(target, int) and isinstance(value, int):
            return self._signal_child(target, value)
        if self._is_filtered and isinstance(target, str):
            return folders.change(self.folder, what, target, value)
        return errno.EPERM

    def _signal_child(self, pid: int, signal: int) -> int:
        """Seccomp keeps the guest's descendants in its process group, and lets no other in."""
        try:
            if pid <= 0 or pid == self._pid or os.getpgid(pid) != self._pid:
                return errno.EPERM
            os.kill(pid, signal)
        except OSError as error:
            return error.errno or errno.EINVAL
        except OverflowError:
            return errno.EINVAL
        return 0

    def start_clock(self) -> None:
        self._clock.restart()

    def cpu(self) -> float:
        return self._clock.cpu()

    def sample(self) -> Usage | None:
        return self._clock.sample()

    def interrupt(self) -> bool:
        os.kill(self._pid, signal.SIGUSR1)
        return True

    def end(self) -> int:
        try:
            self._server.send(control.END_GUEST)
            status = self._server.recv(4)
        finally:
            for descriptor in self._descriptors:
                os.close(descriptor)
        if not status:
            raise GraderError("the sandbox's server has stopped")
        return int(struct.unpack("i", status)[0])
