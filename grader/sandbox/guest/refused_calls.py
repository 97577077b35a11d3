"""Stands in for the functions that a student may well use, but whose system call is refused.

Each stand-in gets the real work done in a way that is allowed, or else fails as the real one does.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any


def install(change: Callable[[str, str, object], int]) -> None:
    """Put in the stand-ins that every case has. `change` asks the grader to change a file."""
    _delegate_file_changes(change)
    sys.meta_path.append(_UnlistableLibraries)


def install_for_seccomp(say_no_programs: Callable[[], None]) -> None:
    """Put in the stand-ins for what only seccomp refuses."""
    _truncate_by_descriptor()
    _explain_os_system(say_no_programs)


def _delegate_file_changes(change: Callable[[str, str, object], int]) -> None:
    """Have the grader set a file's mode and times, as `Path.touch` and `shutil.copy` need.

    The kernel can't allow these for one folder alone, so it refuses them all. `change` asks the
    grader, which obliges only inside the case's folder, and returns 0 or an error number.
    """
    real_chmod, real_utime = os.chmod, os.utime

    def delegate(refusal: PermissionError, what: str, path: Any, value: object, at: Any) -> None:
        if isinstance(path, int) or at is not None:
            raise refusal
        error = change(what, os.path.abspath(os.fsdecode(path)), value)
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


def _truncate_by_descriptor() -> None:
    """Before Linux 6.2 Landlock doesn't govern truncate(2), but it does govern opening the file."""

    def truncate(path: Any, length: int) -> None:
        with open(path, "r+b", buffering=0, closefd=not isinstance(path, int)) as file:
            file.truncate(length)

    os.truncate = truncate


def _explain_os_system(explain: Callable[[], None]) -> None:
    """`os.system` raises nothing when it fails, so `os.system("cls")` does a program no harm."""
    real_system, has_explained = os.system, False

    def system(command: Any) -> int:
        nonlocal has_explained
        if not has_explained:
            has_explained = True
            explain()
        return real_system(command)

    os.system = system


class _UnlistableLibraries:
    """Finds installed libraries for `importlib.metadata`, which many ask for their own version.

    A folder of libraries can't be listed if the grader is among them. The import system still has
    the listing that the fork server made.
    """

    @staticmethod
    def find_spec(*_: object) -> None:
        return None

    @staticmethod
    def find_distributions(context: Any) -> Iterator[object]:
        from importlib.metadata import Distribution

        for folder in filter(_is_unlistable, context.path):
            for entry in sorted(getattr(sys.path_importer_cache.get(folder), "_path_cache", ())):
                name = _normalized(entry.partition("-")[0])
                if entry.endswith(".dist-info") and name == _normalized(context.name or name):
                    yield Distribution.at(os.path.join(folder, entry))


def _is_unlistable(folder: str) -> bool:
    try:
        os.listdir(folder)
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _normalized(library: str) -> str:
    return library.lower().replace("-", "_").replace(".", "_")
