"""Measures the time that a case has used on Linux, for the fork launcher.

A case is charged for work and for sleep, but not for waiting for a processor or the disk. So a busy
machine doesn't make a submission time out.
"""

import os
import time
from typing import NamedTuple

from grader.sandbox.launcher import Usage

# If the grader was itself kept waiting, it doesn't know what the case did meanwhile. So one sample
# counts for this many seconds at most.
_LONGEST_SAMPLE = 0.1
# Thread states from proc(5). "D", waiting for the disk, is left out: that is the machine's fault.
_ASLEEP = frozenset([b"S", b"T"])
_EXITED = b"Z"


class _Times(NamedTuple):
    """Three clocks, in seconds, read at one moment."""

    wall: float
    cpu: float  # on a processor, over all threads
    busy: float  # the main thread's time on a processor and in the queue for one


class LinuxClock:
    """The clock of one process. The kernel counts processor time exactly, and sleep is sampled."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._last_sampled = time.monotonic()
        self._sampled_sleep = 0.0
        self._start: _Times | None = None

    def cpu(self) -> float:
        """The seconds that all its threads have spent on a processor."""
        return time.clock_gettime((~self._pid << 3) | 2)  # The id from clock_getcpuclockid(3).

    def sample(self) -> Usage | None:
        """What the process has used so far, or None if it has exited.

        If no thread can run at this moment, the time since the last sample counts as sleep.
        """
        states = self._thread_states()
        if states.get(str(self._pid), _EXITED) == _EXITED:
            return None
        # Two threads that take turns can each be seen asleep, so look twice.
        asleep = _all_asleep(states) and _all_asleep(self._thread_states())
        now = _Times(time.monotonic(), self.cpu(), self._main_thread_busy())
        elapsed = min(now.wall - self._last_sampled, _LONGEST_SAMPLE)
        self._last_sampled = now.wall
        if asleep:
            self._sampled_sleep += elapsed

        # Samples can be unlucky, so sleep is capped at the time when it is not known to be busy.
        if self._start is None:
            self._start = now._replace(wall=now.wall - elapsed)
        known_busy = max(now.cpu - self._start.cpu, now.busy - self._start.busy)
        idle = now.wall - self._start.wall - known_busy
        return Usage(now.cpu, max(0, min(self._sampled_sleep, idle)), threads=len(states))

    def _thread_states(self) -> dict[str, bytes]:
        """The letter for each thread's state, by the thread's id."""
        states = {}
        for thread in os.listdir(f"/proc/{self._pid}/task"):
            after_name = self._read(f"task/{thread}/stat").rpartition(b") ")[2]
            states[thread] = after_name[:1]
        return states

    def _main_thread_busy(self) -> float:
        running_and_queued = self._read("schedstat").split()[:2]
        return sum(map(int, running_and_queued)) / 1e9

    def _read(self, name: str) -> bytes:
        try:
            with open(f"/proc/{self._pid}/{name}", "rb", buffering=0) as file:
                return file.read(200)
        except (FileNotFoundError, ProcessLookupError):
            return b""  # The thread has ended, or this kernel keeps no such figures.


def _all_asleep(states: dict[str, bytes]) -> bool:
    return _ASLEEP.issuperset(states.values())
