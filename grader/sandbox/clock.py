"""A fair clock for a Linux process: it charges work and sleep, but not waiting for a processor."""

import os
import time

from grader.sandbox.launcher import Usage

# If the grader was itself kept from looking, it doesn't know what went on meanwhile.
_LONGEST_SAMPLE = 0.1
_ASLEEP = frozenset([b"S", b"T"])  # Waiting for the disk, "D", is the machine's slowness.


class LinuxClock:
    """The kernel counts processor time exactly. Sleep is sampled: it is when no thread can run."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._last_look = time.monotonic()
        self._sampled_sleep = 0.0
        self._first: tuple[float, float, float] | None = None

    def cpu(self) -> float:
        return time.clock_gettime((~self._pid << 3) | 2)  # The id from clock_getcpuclockid(3).

    def sample(self) -> Usage | None:
        states = self._states()
        if states.get(str(self._pid), b"Z") == b"Z":
            return None
        # Two threads can each be seen asleep as they take turns, so look twice.
        asleep = {*states.values()} <= _ASLEEP and {*self._states().values()} <= _ASLEEP
        now, cpu, busy = time.monotonic(), self.cpu(), self._main_thread_busy()
        elapsed, self._last_look = min(now - self._last_look, _LONGEST_SAMPLE), now
        self._sampled_sleep += elapsed if asleep else 0

        # Samples can be unlucky, but it can't have slept while it is known to have been busy.
        self._first = self._first or (now - elapsed, cpu, busy)
        began, cpu_before, busy_before = self._first
        idle = now - began - max(cpu - cpu_before, busy - busy_before)
        return Usage(cpu, max(0, min(self._sampled_sleep, idle)), threads=len(states))

    def _states(self) -> dict[str, bytes]:
        threads = os.listdir(f"/proc/{self._pid}/task")
        return {t: self._read(f"task/{t}/stat").rpartition(b") ")[2][:1] for t in threads}

    def _main_thread_busy(self) -> float:
        """Its seconds on a processor and in the queue for one."""
        return sum(map(int, self._read("schedstat").split()[:2])) / 1e9

    def _read(self, name: str) -> bytes:
        try:
            with open(f"/proc/{self._pid}/{name}", "rb", buffering=0) as file:
                return file.read(200)
        except (FileNotFoundError, ProcessLookupError):
            return b""  # The thread has ended, or this kernel keeps no such figures.
