"""The portable guest: a new interpreter for one case, talking over its standard streams."""

import faulthandler
import gc
import json
import os
import sys

from . import environment, runner
from .channel import Channel, pack


def main() -> None:
    channel = Channel(os.dup(0), os.dup(1))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    settings = json.loads(sys.argv[-1])
    environment.prepare(settings["site_folders"])
    # From outside, the portable launcher can see only long sleeps.
    environment.announce_sleep(lambda seconds: channel.send(pack("slept", seconds)))
    gc.freeze()
    if sys.platform == "linux":
        from .kernel import die_with_parent

        die_with_parent(settings["parent"])
    # Elsewhere, this is what ends a guest whose grader was killed.
    faulthandler.dump_traceback_later(settings["lifetime"], exit=True, file=2)
    guest = runner.Guest(channel, os.dup(1))
    guest.install()
    runner.serve(guest, confine=lambda: None)
