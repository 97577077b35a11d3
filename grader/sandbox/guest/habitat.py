"""Makes the process feel like a student's own Python, and behave the same on every run."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _thread
import faulthandler
import gc
import io
import os
import random
import site
import sys
from itertools import count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_PRINTED = 16_000

# What a Python frame costs at most, with the traceback that a RecursionError builds for it.
_BYTES_PER_FRAME = 500
_OWN_FRAMES = 10  # that lie under the submission's


class _CappedOutput(io.RawIOBase):
    """Past the cap, printing makes no system call, so a chatty solution stays fast."""

    name = "<stdout>"
    room = MAX_PRINTED

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        if self.room > 0:
            self.room -= os.write(1, data[: self.room])
        return len(data)


class Keyboard(io.TextIOBase):
    """Standard input, which calls `on_read` since nobody is there."""

    def __init__(self, on_read: Callable[[], Any]) -> None:
        self._on_read = on_read

    def read(self, *_: object) -> Any:
        return self._on_read()

    readline = read


def prepare(site_folders: list[str]) -> None:
    """Set up all that is the same for every case."""
    sys.path += site_folders
    sys.dont_write_bytecode = True
    site.setquit()
    site.sethelper()
    _fix_seeds()
    for name in "chmod", "utime":
        setattr(os, name, _forgiving(getattr(os, name)))
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(_CappedOutput(), "utf-8", "backslashreplace", "\n", line_buffering=True)
        for _ in range(2)
    )
    sys.setrecursionlimit(sys.getrecursionlimit() + _OWN_FRAMES)
    gc.set_threshold(2000)  # as in Python 3.13, where an image is looked through less often


def enter(memory: int) -> None:
    """Set up what belongs to one case."""
    random.seed(0)
    _cap_recursion(memory // _BYTES_PER_FRAME)
    # Stacks count as memory even while unused, and students ask for huge ones just in case.
    set_stack = _thread.stack_size
    replace_for_threads("stack_size", lambda size=0: set_stack(min(size, memory // 4)))
    # A signal handler in C can name the running line even in the middle of sum(range(10**11)).
    faulthandler.enable(2)
    if sys.platform != "win32":
        faulthandler.register(_signal.SIGUSR1, 2, chain=True)


def replace_for_threads(name: str, function: Callable[..., object]) -> None:
    """`threading` copies these from `_thread` as it is imported, which may have happened."""
    setattr(_thread, name, function)
    if threading := sys.modules.get("threading"):
        setattr(threading, name.lstrip("_"), function)


def flush_files() -> None:
    """Write out what the submission left open, as Python does when it exits."""
    for candidate in gc.get_objects():
        if type(candidate) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            _flush(candidate)
    flush_output()


def flush_output() -> None:
    _flush(sys.stdout)
    _flush(sys.stderr)


def _flush(file: Any) -> None:
    try:
        file.flush()
    except Exception:
        return  # It was closed or replaced, which is the submission's right.


def _fix_seeds() -> None:
    """`random.seed()` and `random.Random()` would otherwise ask the system for a seed."""
    seed, seeds = random.Random.seed, count(1)

    def fixed_seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, next(seeds) if a is None else a, version)

    random.Random.seed = fixed_seed  # type: ignore[method-assign]
    random.seed = random._inst.seed


def _cap_recursion(deepest: int) -> None:
    """Endless recursion should end as a RecursionError, however high the limit was set."""
    set_limit = sys.setrecursionlimit
    sys.setrecursionlimit = lambda limit: set_limit(min(limit, deepest))


def _forgiving(change: Callable[..., None]) -> Callable[..., None]:
    """The kernel refuses every change of mode or time, but `shutil.copy` has to work."""

    def forgiving(path: Any, *args: Any, **kwargs: Any) -> None:
        try:
            change(path, *args, **kwargs)
        except PermissionError:
            folder = os.environ["HOME"] + os.sep
            if isinstance(path, int) or not os.fsdecode(os.path.realpath(path)).startswith(folder):
                raise

    return forgiving
