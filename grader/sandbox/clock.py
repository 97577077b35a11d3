"""Measures the time that a case has used on Linux, for the fork launcher.

A case is charged for work and for sleep, but not for waiting for a processor or the disk. So a busy
machine doesn't make a submission time out.
"""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from grader.sandbox.launcher import Usage

# If the grader was itself kept waiting, it doesn't know what the case did meanwhile. So one sample
# counts for this many seconds at most.
_MAX_SAMPLE_SECONDS = 0.1
# Thread states from proc(5). "D", waiting for the disk, is left out: that is the machine's fault.
_ASLEEP = frozenset([b"S", b"T", b"Z"])
_EXITED = b"Z"
# Among the fields of `_status`: utime, stime, cutime and cstime.
_ALL_TIMES, _REAPED_CHILDRENS_TIMES = slice(11, 15), slice(13, 15)


class _Times(NamedTuple):
    """Three clocks, in seconds, read at one moment."""

    wall: float
    cpu: float  # on a processor, over all threads
    busy: float  # the main thread's time on a processor and in the queue for one


class LinuxClock:
    """Times a guest (the sandboxed process). CPU time is exact, and sleep time is sampled.

    With `may_fork`, the other processes in its process group are sampled and counted too.
    """

    def __init__(self, pid: int, may_fork: bool) -> None:
        self.pid = pid
        self._may_fork = may_fork
        self._descendants_cpu = 0.0
        self.restart()

    def restart(self) -> None:
        """Count sleep from now."""
        self._last_sampled = time.monotonic()
        self._sampled_sleep = 0.0
        self._start: _Times | None = None
        self._descendants_total: float | None = None  # at the last sample since the restart

    def cpu(self) -> float:
        """The CPU time of all the guest's threads and descendants, in seconds."""
        own = time.clock_gettime((~self.pid << 3) | 2)  # The id from clock_getcpuclockid(3).
        return own + self._descendants_cpu

    def sample(self) -> Usage | None:
        """What the guest has used so far, or None if it has exited.

        If no thread can run at this moment, the time since the last sample counts as sleep.
        """
        descendants = self._descendants() if self._may_fork else []
        states = _thread_states([self.pid, *descendants])
        if states.get(str(self.pid), _EXITED) == _EXITED:
            return None
        # Two threads that take turns can each be seen asleep, so look twice.
        asleep = _all_asleep(states) and _all_asleep(_thread_states([self.pid, *descendants]))
        memory = self._count_descendants(descendants) if self._may_fork else 0
        now = _Times(time.monotonic(), self.cpu(), self._main_thread_busy())
        elapsed = min(now.wall - self._last_sampled, _MAX_SAMPLE_SECONDS)
        self._last_sampled = now.wall
        if asleep:
            self._sampled_sleep += elapsed

        # Samples can be unlucky, so sleep is capped at the time when it is not known to be busy.
        if self._start is None:
            self._start = now._replace(wall=now.wall - elapsed)
        known_busy = max(now.cpu - self._start.cpu, now.busy - self._start.busy)
        idle = now.wall - self._start.wall - known_busy
        return Usage(now.cpu, max(0, min(self._sampled_sleep, idle)), memory, len(states))

    def _descendants(self) -> list[int]:
        found = []
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(OSError):
                if pid != self.pid and os.getpgid(pid) == self.pid:
                    found.append(pid)
        return found

    def _count_descendants(self, descendants: list[int]) -> int:
        """Add their CPU time since the last sample. Returns their anonymous memory, in bytes."""
        ticks = sum(map(int, _status(self.pid)[_REAPED_CHILDRENS_TIMES]))
        pages = 0
        for pid in descendants:
            ticks += sum(map(int, _status(pid)[_ALL_TIMES]))
            resident_and_file_backed = list(map(int, _read(f"{pid}/statm").split()[1:3])) or [0, 0]
            pages += resident_and_file_backed[0] - resident_and_file_backed[1]
        total = ticks / os.sysconf("SC_CLK_TCK")
        if self._descendants_total is not None:
            # The total drops for a moment while a process is being reaped.
            total = max(total, self._descendants_total)
            self._descendants_cpu += total - self._descendants_total
        self._descendants_total = total
        return pages * os.sysconf("SC_PAGE_SIZE")

    def _main_thread_busy(self) -> float:
        running_and_queued = _read(f"{self.pid}/schedstat").split()[:2]
        return sum(map(int, running_and_queued)) / 1e9


def _thread_states(pids: list[int]) -> dict[str, bytes]:
    """The letter for each thread's state, by the thread's id."""
    states = {}
    for pid in pids:
        with suppress(FileNotFoundError, ProcessLookupError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                states[thread] = b"".join(_status(f"{pid}/task/{thread}")[:1])
    return states


def _status(process: int | str) -> list[bytes]:
    """The fields of its `stat` file that follow its name. proc(5) lists them."""
    return _read(f"{process}/stat").rpartition(b") ")[2].split()


def _read(name: str) -> bytes:
    try:
        with open(f"/proc/{name}", "rb", buffering=0) as file:
            return file.read(400)
    except (FileNotFoundError, ProcessLookupError):
        return b""  # The thread has ended, or this kernel keeps no such figures.


def _all_asleep(states: dict[str, bytes]) -> bool:
    return _ASLEEP.issuperset(states.values())
