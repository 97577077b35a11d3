"""Makes the guest behave like a student's own Python, and the same on every run."""

from __future__ import annotations

import _io
import _signal  # type: ignore[import-not-found]
import _thread
import builtins
import faulthandler
import gc
import io
import os
import site
import sys
import time
from contextlib import suppress
from types import FunctionType, ModuleType

from . import seeds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# What a Python frame costs at most, with the traceback that a RecursionError builds for it.
_BYTES_PER_FRAME = 500
_OWN_FRAMES = 15  # The guest's own frames, which lie under the submission's.
_LARGEST_C_INT = 2**31 - 1
_PLAIN_FILES = io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom


def prepare(site_folders: list[str]) -> None:
    """Set up all that is the same for every case. The fork server does this once."""
    sys.path += site_folders
    sys.dont_write_bytecode = True
    site.setquit()
    site.sethelper()
    site.setcopyright()
    os.environ.setdefault("USER", "student")  # for getpass.getuser(), as /etc/passwd is closed
    seeds.install()
    _offset_recursion_limit()


def snapshot_builtins() -> None:
    """Copy the builtins into the guest's modules, so that a patched `len` breaks none of them."""
    originals = {name: value for name, value in vars(builtins).items() if not name.startswith("_")}
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{__package__}.") and not name.endswith(".images"):
            vars(module).update(originals | vars(module))


def cap_recursion_and_stack(memory: int) -> None:
    """Cap the recursion limit and the thread stack size, so that neither exhausts `memory`."""
    # Endless recursion should end as a RecursionError, however high the limit was set.
    set_limit, deepest = sys.setrecursionlimit, memory // _BYTES_PER_FRAME
    sys.setrecursionlimit = lambda limit: set_limit(min(limit, deepest))
    # Stacks count as memory even while unused, and students ask for huge ones just in case.
    set_stack = _thread.stack_size
    replace_for_threads("stack_size", lambda size=0: set_stack(min(size, memory // 4)))


def dump_stack_when_stopped(descriptor: int) -> None:
    """Enable faulthandler, which dumps the stack even during a long call into C."""
    faulthandler.enable(descriptor)
    if sys.platform == "win32":
        from . import windows

        windows.abort_when_interrupted()
    else:
        faulthandler.register(_signal.SIGUSR1, descriptor, chain=True)


def replace_for_threads(name: str, function: Callable[..., object]) -> None:
    """Patch a function in `_thread`, and also the copy in `threading` if that is imported."""
    setattr(_thread, name, function)
    if "threading" in sys.modules:
        setattr(sys.modules["threading"], name.lstrip("_"), function)


def announce_signals(announce: Callable[[], None]) -> None:
    """Call `announce` before any signal is sent. An unannounced kill is the machine's fault."""

    def announced(send: Callable[..., None]) -> Callable[..., None]:
        def send_signal(*args: Any) -> None:
            announce()
            send(*args)

        return send_signal

    os.kill = announced(os.kill)
    for module in _signal, sys.modules.get("signal"):
        for name in "raise_signal", "pthread_kill":
            if hasattr(module, name):
                setattr(module, name, announced(getattr(module, name)))


def announce_sleep(announce: Callable[[float], None]) -> None:
    """Call `announce` with the length of each `time.sleep` during which nothing else could run."""
    real_sleep, own_id = time.sleep, os.getpid()

    def sleep(seconds: Any, /) -> None:
        is_alone = _thread._count() == 0 and os.getpid() == own_id
        real_sleep(seconds)
        if is_alone and seconds:
            announce(float(seconds))

    time.sleep = sleep


def has_destructors(module: ModuleType) -> bool:
    """Whether the module has a class with `__del__`, which Python would call as it exits."""
    classes = [value for value in vars(module).values() if issubclass(type(value), type)]
    return any(type(vars(cls).get("__del__")) is FunctionType for cls in classes)


def flush_files() -> None:
    """Flush the files that the submission left open, as Python does at exit."""
    files = [found for found in gc.get_objects() if issubclass(type(found), _io._IOBase)]
    plain = [file for file in files if type(file) in _PLAIN_FILES]
    compressed = [file for file in files if type(file).__module__ in ("gzip", "bz2", "lzma")]
    # A compressed file writes its last bytes only as it is closed.
    for action in [file.flush for file in plain] + [file.close for file in compressed]:
        with suppress(Exception):  # The submission may have closed or detached it.
            action()


def _offset_recursion_limit() -> None:
    """Exclude the guest's own frames from the recursion limit that the submission sees."""
    get_limit, set_limit = sys.getrecursionlimit, sys.setrecursionlimit
    sys.getrecursionlimit = lambda: get_limit() - _OWN_FRAMES
    sys.setrecursionlimit = lambda limit: set_limit(min(limit + _OWN_FRAMES, _LARGEST_C_INT))
    sys.setrecursionlimit(get_limit())
