"""The portable launcher: spawns an interpreter for each guest, with no kernel isolation."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty, Full, Queue, SimpleQueue
from threading import Semaphore, Thread
from typing import IO

import psutil

from grader.sandbox import folders, launcher
from grader.sandbox.guest import windows
from grader.sandbox.guest.streams import END_OF_CASE
from grader.sandbox.launcher import CHUNK, Process, Usage

# Windows and macOS don't say whether a process could run. One that gets under 1% of a processor
# for half a second is taken to be asleep: even a very busy machine gives more than that.
# Shorter sleeps are known only from the guest, which announces each `time.sleep`.
_WINDOW = 0.5
_IDLE_SHARE = 0.01
# If the grader itself waits this long between two polls, the machine is too busy to tell.
_MAX_POLL_GAP = 0.25


class PortableLauncher:
    """Starts each guest in a new folder, and removes the folder of the one before."""

    def __init__(self) -> None:
        self._site_folders = launcher.site_folders()
        self._latest: SpawnedProcess | None = None

    def launch(self, libraries: Iterable[str] = ()) -> "SpawnedProcess":
        self.close()
        settings = {"site_folders": self._site_folders, "parent": os.getpid()}
        command = [*launcher.guest_command("single"), json.dumps(settings)]
        self._latest = SpawnedProcess(command, folders.create())
        return self._latest

    def close(self) -> None:
        latest, self._latest = self._latest, None
        if latest:
            latest.end()
            folders.remove(latest.folder)


class SpawnedProcess(Process):
    """One guest. Threads read and write its pipes, since Windows can't wait on several."""

    def __init__(self, command: list[str], folder: Path) -> None:
        self.folder = folder
        # On Windows a virtual environment's python.exe only starts the real one, as its child.
        real_python = getattr(sys, "_base_executable", None) if sys.platform == "win32" else None
        self._child = subprocess.Popen(
            [real_python or command[0], *command[1:]],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder,
            env=launcher.guest_environment(folder),
            start_new_session=True,
        )
        self._watched = psutil.Process(self._child.pid)
        self._ended = False
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        self._inbox: Queue[tuple[bytes, bytes]] = Queue(maxsize=64)
        self._finished_outputs = Semaphore(0)  # counts the cases whose output is all in the inbox
        self._readers = [
            Thread(target=self._read_loop, args=(stream,), daemon=True)
            for stream in (self._child.stdout, self._child.stderr)
        ]
        writer = Thread(target=self._write_loop, args=(self._child.stdin,), daemon=True)
        for thread in *self._readers, writer:
            thread.start()
        self._cpu = self._slept = 0.0
        self._baseline_rss = 0
        self._window = time.monotonic(), 0.0  # when it began, and the processor time by then
        self._last_sampled = time.monotonic()

    def _read_loop(self, stream: IO[bytes]) -> None:
        with stream:
            while not self._ended and (data := stream.read(CHUNK)):
                if stream is self._child.stdout:
                    self._deliver((data, b""))
                    continue
                self._deliver((b"", data.replace(END_OF_CASE, b"")))
                if END_OF_CASE in data:
                    self._finished_outputs.release()

    def _deliver(self, item: tuple[bytes, bytes]) -> None:
        while not self._ended:
            with suppress(Full):
                self._inbox.put(item, timeout=0.1)
                return

    def _write_loop(self, stream: IO[bytes]) -> None:
        with suppress(OSError), stream:
            while data := memoryview(self._outbox.get()):
                while data:
                    data = data[stream.write(data) :]

    def send(self, data: bytes) -> None:
        self._window = time.monotonic(), self._cpu  # Waiting for the grader was not sleep.
        self._outbox.put(data)

    def read(self, timeout: float) -> tuple[bytes, bytes]:
        if timeout == 0 and self._child.returncode is not None and self._inbox.empty():
            for reader in self._readers:  # Its last output may still be on their way.
                reader.join(0.2)
        try:
            return self._inbox.get(timeout=timeout)
        except Empty:
            return b"", b""

    def unread_output(self, *, is_last: bool) -> Iterator[bytes]:
        """A thread reads the pipe, so only a marker, or the pipe's end, shows that all is read."""
        if is_last:
            self._kill()
        deadline = time.monotonic() + 5
        is_complete = False
        while time.monotonic() < deadline:
            try:
                yield self._inbox.get_nowait()[1]
            except Empty:
                if is_complete:
                    return
                has_marker = self._finished_outputs.acquire(timeout=0.001) and not is_last
                is_complete = has_marker or not self._readers[1].is_alive()

    def start_clock(self) -> None:
        with suppress(psutil.Error):
            self._baseline_rss = self._watched.memory_info().rss
        self._slept = 0.0  # Python's start may have been held up, as by a virus scanner.
        self._window = time.monotonic(), self.cpu()

    def cpu(self) -> float:
        with suppress(psutil.Error):
            self._cpu = sum(self._watched.cpu_times()[:4])  # with the children that have ended
        return self._cpu

    def sample(self) -> Usage | None:
        now, cpu = time.monotonic(), self.cpu()
        if self._child.poll() is not None:
            return None
        if now - self._last_sampled > _MAX_POLL_GAP:
            self._window = now, cpu
        self._last_sampled = now
        since, cpu_then = self._window
        if now - since >= _WINDOW:
            if cpu - cpu_then < _IDLE_SHARE * (now - since):
                self._slept += now - since
            self._window = now, cpu
        with suppress(psutil.Error):
            memory = self._watched.memory_info().rss - self._baseline_rss
            return Usage(cpu, self._slept, memory, self._watched.num_threads())
        return Usage(cpu, self._slept)

    def interrupt(self) -> bool:
        if sys.platform == "win32":
            return windows.interrupt(self._child.pid)
        self._child.send_signal(signal.SIGUSR1)
        return True

    def end(self) -> int:
        if self._ended:
            return self._child.wait()
        self._ended = True
        self._outbox.put(b"")
        self._kill()
        return self._child.wait()

    def _kill(self) -> None:
        if sys.platform == "win32":
            with suppress(psutil.Error):
                for descendant in self._watched.children(recursive=True):
                    descendant.kill()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.kill()
