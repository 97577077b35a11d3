"""The portable guest: a new interpreter for one batch, talking over its standard streams."""

import faulthandler
import gc
import json
import os
import sys

from . import environment, runner
from .channel import Channel

_FIRST_CASE_TIMEOUT = 600  # seconds


def main() -> None:
    channel = Channel(os.dup(0), os.dup(1))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    settings = json.loads(sys.argv[-1])
    environment.prepare(settings["site_folders"])
    guest = runner.Guest(channel, os.dup(1))
    guest.is_portable = True
    # From outside, the portable launcher can see only long sleeps.
    environment.announce_sleep(lambda seconds: guest.notify("slept", seconds))
    gc.freeze()
    # Each case sets this timer. Its thread's stack must be there before memory is measured.
    faulthandler.dump_traceback_later(_FIRST_CASE_TIMEOUT, exit=True, file=1)
    if sys.platform == "linux":
        from .kernel import die_with_parent

        die_with_parent(settings["parent"])
    guest.install()
    runner.set_up(guest, confine=lambda: None)
    guest.serve()
