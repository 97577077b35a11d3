"""Imports a library in a fork server, and checks that the process is still safe to fork.

A fork copies only the calling thread. It shares open files and shared memory, through which one
student's guest could change another's. A library that leaves any of these is not preloaded.
"""

from __future__ import annotations

import gc
import os
import sys
import time

from .limits import AddressSpace
from .runner import import_libraries

_THREAD_EXIT_SECONDS = 0.2  # matplotlib starts a timer thread as it lists fonts, and cancels it.


def preload(name: str) -> bool:
    """Import a module. False if that failed, or if this process must not be forked afterwards."""
    before, had_pyplot = _shared_resources(), "matplotlib.pyplot" in sys.modules
    # With no bytecode cache to write to, pytest's assertion rewriting is slow for a large plugin.
    hooks = [hook for hook in sys.meta_path if type(hook).__name__ == "AssertionRewritingHook"]
    for hook in hooks:
        sys.meta_path.remove(hook)
    gc.disable()  # Importing makes little garbage, and collecting takes a tenth of its time.
    if import_libraries([name]):
        return False
    if "matplotlib.pyplot" in sys.modules and not had_pyplot:
        _warm_up_matplotlib()
    gc.enable()
    sys.meta_path[:0] = hooks
    return _is_only_thread() and not _has_children() and _shared_resources() == before


def _warm_up_matplotlib() -> None:
    """Pay the one-time costs of a first figure. pyplot never hears of this figure."""
    __import__("matplotlib.backends.backend_agg")
    sys.modules["matplotlib.figure"].Figure().subplots().plot([0, 1])


def _shared_resources() -> tuple[list[str], list[bytes], list[str]]:
    """The open descriptors, the writable shared memory, and the folders that were made for later.

    The working folder is emptied for each case. A hidden folder is only a cache or settings.
    """
    with open("maps", "rb", opener=_open_in_proc) as maps:
        shared_memory = [line for line in maps if line.split()[1] in (b"rw-s", b"rwxs")]
    folders = [name for name in os.listdir() if os.path.isdir(name) and not name.startswith(".")]
    return _list_in_proc("fd"), shared_memory, folders


def _is_only_thread() -> bool:
    deadline = time.monotonic() + _THREAD_EXIT_SECONDS
    while len(_list_in_proc("task")) > 1:  # This counts the threads of C libraries too.
        if time.monotonic() > deadline:
            return False
        time.sleep(0.002)
    return True


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def _open_in_proc(name: str, flags: int = os.O_RDONLY) -> int:
    folder = "/proc/self" if AddressSpace.proc is None else "self"
    return os.open(f"{folder}/{name}", flags, dir_fd=AddressSpace.proc)


def _list_in_proc(name: str) -> list[str]:
    descriptor = _open_in_proc(name)
    try:
        return os.listdir(descriptor)
    finally:
        os.close(descriptor)
