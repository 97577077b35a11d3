"""Keeps the grader and a case's process on one processor core while they take turns.

A script and its world never run at the same time. Waking another core for each call costs several
times what the call does, and part of that would be charged to the script.
"""

import os
from contextlib import suppress

from grader.sandbox.guest import kernel

_CALLS_BEFORE_PINNING = 100
# After each _PINNED_CALLS, the two may use any core for _FREE_CALLS. The scheduler can then move
# them to a core that has less to do.
_PINNED_CALLS, _FREE_CALLS = 5000, 30


class CorePinning:
    """Counts the messages to one process, and pins both sides to a core once there are many.

    The fork launcher keeps one for each process.
    """

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._calls = 0
        self._usual_cores: set[int] | None = None  # None unless the two are pinned

    def count_call(self) -> None:
        """Call this for each message that the grader sends."""
        self._calls += 1
        turn = self._calls % (_PINNED_CALLS + _FREE_CALLS)
        if turn == _CALLS_BEFORE_PINNING:
            self._usual_cores = os.sched_getaffinity(0)
            self._move_to({kernel.current_core()})
        elif turn == _CALLS_BEFORE_PINNING - _FREE_CALLS:
            self.release()

    def release(self) -> None:
        """Let both sides use all their cores again."""
        if self._usual_cores:
            self._move_to(self._usual_cores)
        self._usual_cores = None

    def _move_to(self, cores: set[int]) -> None:
        with suppress(OSError, ValueError):  # Pinning only saves time, so it may fail.
            os.sched_setaffinity(0, cores)
            os.sched_setaffinity(self._pid, cores)
