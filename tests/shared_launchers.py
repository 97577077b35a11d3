"""Lets one test use the sandbox's fork servers that an earlier test started.

Starting a server is most of the cost of grading a small submission, and with pytest it takes half
a second. A server never sees a request, so it may serve many tests, as it serves many students.
Each guest is still a new process, confined as always.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

from grader.sandbox import folders
from grader.sandbox.forking import ForkLauncher
from grader.sandbox.launcher import site_folders

_MOST_IDLE = 6
_TEST_PROCESS = os.getpid()
_idle = []  # pairs of a launcher's settings and the launcher, with the last to be used at the end


def borrow(isolation, unreadable_paths, pytest, is_notebook):
    """Stands in for `ForkLauncher`."""
    # Only a path among Python's own changes what a guest may read. Any other is never allowed.
    pythons_own = sys.prefix, sys.base_prefix
    hides_a_library = any(
        Path(path).is_relative_to(folder) for path in unreadable_paths for folder in pythons_own
    )
    if hides_a_library or os.getpid() != _TEST_PROCESS:  # A forked worker starts its own.
        return ForkLauncher(isolation, unreadable_paths, pytest, is_notebook)
    settings = isolation, pytest, is_notebook, tuple(site_folders())
    for index, (own_settings, _) in enumerate(_idle):
        if own_settings == settings:
            return _BorrowedLauncher(*_idle.pop(index))
    return _BorrowedLauncher(
        settings, ForkLauncher(isolation, unreadable_paths, pytest, is_notebook)
    )


def close_idle(keep=0):
    while len(_idle) > keep:
        _idle.pop(0)[1].close()


class _BorrowedLauncher:
    """Closing it keeps the server for the next test, unless its last guest didn't end in order."""

    def __init__(self, settings, launcher):
        self._settings = settings
        self._launcher = launcher
        self._ended_guest = None

    def launch(self, libraries=()):
        self._ended_guest = None
        guest = self._launcher.launch(libraries)
        end = guest.end

        def end_and_note():
            status = end()
            self._ended_guest = guest
            return status

        guest.end = end_and_note
        return guest

    def close(self):
        if self._ended_guest and os.getpid() == _TEST_PROCESS:
            with suppress(OSError):
                folders.empty(self._ended_guest.folder)
                _idle.append((self._settings, self._launcher))
                close_idle(keep=_MOST_IDLE)
                return
        self._launcher.close()
