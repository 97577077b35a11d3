"""Keeps the grader and a guest on one core while they take turns.

A script and its world never run at once. Waking another core for each call costs several times
what the call does, and part of that would be charged to the script.
"""

import os
from contextlib import suppress

from grader.sandbox.guest import kernel

_CALLS_BEFORE_PAIRING = 100
# Now and then the pair is let go, so that the scheduler can move it to a core with less to do.
_PAIRED_CALLS, _FREE_CALLS = 5000, 30


class Pairing:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._calls = 0
        self._cores: set[int] | None = None

    def count_call(self) -> None:
        self._calls += 1
        turn = self._calls % (_PAIRED_CALLS + _FREE_CALLS)
        if turn == _CALLS_BEFORE_PAIRING:
            self._cores = os.sched_getaffinity(0)
            self._move_to({kernel.current_core()})
        elif turn == _CALLS_BEFORE_PAIRING - _FREE_CALLS:
            self.release()

    def release(self) -> None:
        if self._cores:
            self._move_to(self._cores)
        self._cores = None

    def _move_to(self, cores: set[int]) -> None:
        with suppress(OSError, ValueError):  # It only saves time.
            os.sched_setaffinity(0, cores)
            os.sched_setaffinity(self._pid, cores)
