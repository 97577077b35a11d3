"""Works round a fault of Wine 8. .ci/wine installs this in its Python for Windows.

Asked for another process's processor time, Wine gives the caller's own. Its figures for single
threads are right, so they are added up in its place.
"""

import collections
import time

import psutil

Times = collections.namedtuple("Times", "user system")
_FRESH_SECONDS = 0.1  # Listing threads is slow under Wine.


def cpu_times(process):
    asked, times = getattr(process, "last_times", (0, None))
    if time.monotonic() - asked > _FRESH_SECONDS:
        threads = process.threads()
        times = Times(sum(t.user_time for t in threads), sum(t.system_time for t in threads))
        process.last_times = time.monotonic(), times
    return times


psutil.Process.cpu_times = cpu_times
