"""Works round a fault of Wine 8. .ci/wine installs this in its Python for Windows.

Asked for another process's processor time, Wine gives the caller's own. Its figures for single
threads are right, so they are added up in its place.
"""

import collections
import time

from psutil._pswindows import Process

Times = collections.namedtuple("Times", "user system")
_FRESH_SECONDS = 0.1  # Listing threads is slow under Wine.
_latest = {}  # by process id: when it was asked, and its times


def cpu_times(process):
    asked, times = _latest.get(process.pid, (0, None))
    if time.monotonic() - asked > _FRESH_SECONDS:
        threads = process.threads()
        times = Times(sum(t.user_time for t in threads), sum(t.system_time for t in threads))
        _latest[process.pid] = time.monotonic(), times
    return times


Process.cpu_times = cpu_times
