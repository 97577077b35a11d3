"""Wraps common functions whose system call the sandbox refuses.

Each wrapper gets the work done in a way that is allowed, or else fails as the real function does.
"""

from __future__ import annotations

import builtins
import errno
import io
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # Asks the grader to make a call: what to do, to what, and a value. Returns 0 or an errno.
    Delegate = Callable[[str, object, object], int]


def install(ask_grader: Delegate) -> None:
    """Install the wrappers that every case has."""
    _delegate_file_changes(ask_grader)
    _delegate_signals(ask_grader)
    os.rename = _delegating_move(os.rename, ask_grader)
    os.replace = _delegating_move(os.replace, ask_grader)


def _delegating_move(real_move: Callable[..., None], ask_grader: Delegate) -> Callable[..., None]:
    """Have the grader move a file between folders, which Landlock's first version never allows."""

    def move(src: Any, dst: Any, **options: Any) -> None:
        try:
            real_move(src, dst, **options)
        except OSError as refusal:
            if refusal.errno != errno.EXDEV or any(options.values()):
                raise
            error = ask_grader(
                "place", *(os.path.abspath(os.fsdecode(path)) for path in (src, dst))
            )
            if error == errno.EPERM:
                raise
            if error:
                names = os.fspath(src), None, os.fspath(dst)
                raise OSError(error, os.strerror(error), *names) from None

    return move


def _delegate_signals(ask_grader: Delegate) -> None:
    """Have the grader signal a child, as `Popen.kill` needs. Seccomp can't tell whose it is."""
    real_kill = os.kill

    def kill(pid: int, signal: int, /) -> None:
        try:
            real_kill(pid, signal)
        except PermissionError:
            error = ask_grader("signal", int(pid), int(signal))
            if error:
                raise OSError(error, os.strerror(error)) from None

    os.kill = kill


def _delegate_file_changes(ask_grader: Delegate) -> None:
    """Have the grader set a file's mode and times, as `Path.touch` and `shutil.copy` need.

    The kernel can't allow these for one folder alone, so it refuses them all. The grader makes
    them only inside the case's folder.
    """
    real_chmod, real_utime = os.chmod, os.utime

    def delegate(refusal: PermissionError, what: str, path: Any, value: object, at: Any) -> None:
        if isinstance(path, int) or at is not None:
            raise refusal
        error = ask_grader(what, os.path.abspath(os.fsdecode(path)), value)
        if error:
            raise OSError(error, os.strerror(error), os.fspath(path)) from None

    def chmod(path: Any, mode: int, **options: Any) -> None:
        try:
            real_chmod(path, mode, **options)
        except PermissionError as refusal:
            delegate(refusal, "mode", path, int(mode), options.get("dir_fd"))

    def utime(path: Any, times: Any = None, **options: Any) -> None:
        try:
            real_utime(path, times, **options)
        except PermissionError as refusal:
            nanoseconds = options.get("ns") or [int(seconds * 1e9) for seconds in times or ()]
            delegate(refusal, "times", path, list(nanoseconds), options.get("dir_fd"))

    os.chmod = chmod
    os.utime = utime


def truncate_by_descriptor() -> None:
    """Patch `os.truncate` to open the file. Before Linux 6.2, Landlock checks only that."""

    def truncate(path: Any, length: int) -> None:
        with open(path, "r+b", buffering=0, closefd=not isinstance(path, int)) as file:
            file.truncate(length)

    os.truncate = truncate


def open_streams_by_descriptor() -> None:
    """Patch `open` for /dev/stdin and the like. They link into /proc, which a jail hides."""
    streams = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
    real_open, dup = io.open, os.dup

    def open(file: Any, *args: Any, **options: Any) -> Any:
        if isinstance(file, str | os.PathLike) and os.fspath(file) in streams:
            options["opener"] = lambda path, _flags: dup(streams[os.fspath(path)])
        return real_open(file, *args, **options)

    builtins.open = io.open = staticmethod(open)  # Like the real one, it binds to no instance.


def explain_os_system(explain: Callable[[], None]) -> None:
    """Call `explain` on the first `os.system`, which fails silently and harmlessly here."""
    real_system, has_explained = os.system, False

    def system(command: Any) -> int:
        nonlocal has_explained
        if not has_explained:
            has_explained = True
            explain()
        return real_system(command)

    os.system = system
