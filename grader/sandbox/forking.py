"""The Linux launcher: forks each guest (sandboxed process) from a server, and confines it."""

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
from grader.sandbox import folders, launcher
from grader.sandbox.clock import LinuxClock
from grader.sandbox.guest import jail, kernel
from grader.sandbox.isolation import Isolation
from grader.sandbox.jobs import PytestSetup
from grader.sandbox.launcher import CHUNK, Process, Usage, site_folders
from grader.sandbox.readable import executable_paths, listable_paths, readable_paths

_SERVER_TIMEOUT = 120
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
    """Runs one fork server. Its guests reuse one folder, so they can share one Landlock ruleset.

    The server imports `libraries`, and starts `pytest` if that is given, before it forks any guest.
    """

    def __init__(
        self,
        isolation: Isolation,
        unreadable_paths: Iterable[Path],
        libraries: Iterable[str],
        pytest: PytestSetup | None,
    ) -> None:
        self._folder = folders.create()
        self._jail = str(folders.create()) if isolation.jail else None
        self._is_new = True
        self._is_filtered = isolation.seccomp
        self._may_fork = pytest is not None
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._control.settimeout(_SERVER_TIMEOUT)
        # Objects such as None hash by address, and so decide the order of a set.
        usual = kernel.personality(kernel.ADDR_NO_RANDOMIZE)
        try:
            self._server = subprocess.Popen(
                launcher.guest_command("server"),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd=self._folder,
                env=launcher.guest_environment(self._folder),
                start_new_session=True,  # It outlasts a Ctrl-C just long enough to clean up.
            )
        finally:
            kernel.personality(usual)
            theirs.close()
        settings = {
            "site_folders": site_folders(),
            "readable": readable_paths(unreadable_paths),
            "listable": listable_paths(),
            "executable": executable_paths() if pytest else [],
            "libraries": list(libraries),
            "pytest": asdict(pytest) if pytest else None,
            "landlock": isolation.landlock,
            "seccomp": isolation.seccomp,
            "jail": self._jail,
            "user": _unprivileged_user(isolation),
        }
        self._control.send(marshal.dumps(settings))

    def launch(self) -> "ForkedProcess":
        try:
            pid, descriptors, _, _ = socket.recv_fds(self._control, 4, 3)
        except ConnectionError:
            descriptors = []
        if len(descriptors) != 3:
            self._server.kill()
            stderr = self._server.communicate()[1].decode(errors="replace")[-300:]
            raise GraderError(f"the sandbox's server has stopped. {stderr}".strip())
        if self._is_new:  # A library may have left files, as matplotlib does its list of fonts.
            self._is_new = False
            folders.empty(self._folder)
        clock = LinuxClock(struct.unpack("i", pid)[0], self._may_fork)
        return ForkedProcess(clock, descriptors, self._control, self._folder, self._is_filtered)

    def close(self) -> None:
        with suppress(OSError):  # Closing would not do: a forked worker may hold a copy.
            self._control.shutdown(socket.SHUT_RDWR)
        self._control.close()
        self._server.kill()
        self._server.wait()
        if self._server.stderr:
            self._server.stderr.close()
        if self._jail:
            jail.remove(self._jail)
        folders.remove(self._folder)


class ForkedProcess(Process):
    """One guest of the fork server, with a pipe each for requests, replies and printing."""

    def __init__(
        self,
        clock: LinuxClock,
        descriptors: list[int],
        control: socket.socket,
        folder: Path,
        is_filtered: bool,
    ) -> None:
        self._is_filtered = is_filtered
        self.folder = folder
        self._pid = clock.pid
        self._control = control
        self._descriptors = descriptors
        self._requests, self._replies, self._output = descriptors
        self._unsent = b""
        self._clock = clock
        os.set_blocking(self._requests, False)
        self._poll = select.poll()
        self._poll.register(self._replies, select.POLLIN)
        self._poll.register(self._output, select.POLLIN)

    def send(self, data: bytes) -> None:
        if self._unsent:
            self._unsent += data
        elif rest := self._write(data):
            self._unsent = rest
            self._poll.register(self._requests, select.POLLOUT)

    def _write(self, data: bytes) -> bytes:
        try:
            return data[os.write(self._requests, data) :]
        except BlockingIOError:
            return data
        except BrokenPipeError:
            return b""

    def read(self, timeout: float) -> tuple[bytes, bytes]:
        replies = printed = b""
        for descriptor, _ in self._poll.poll(timeout * 1000):
            if descriptor == self._requests:
                data = self._unsent = self._write(self._unsent)
            elif descriptor == self._replies:
                data = replies = os.read(descriptor, CHUNK)
            else:
                data = printed = os.read(descriptor, CHUNK)
            if not data:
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
            self._control.send(b"!")
            status = self._control.recv(4)
        finally:
            for descriptor in self._descriptors:
                os.close(descriptor)
        if not status:
            raise GraderError("the sandbox's server has stopped")
        return int(struct.unpack("i", status)[0])
