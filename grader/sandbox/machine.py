"""Distinguishes infrastructure failures, such as a full disk, from failures of the submission.

The runner checks this before it keeps any failing verdict. A submission can forge messages, so the
only evidence is what the grader observes itself, or what came before any student code ran.
"""

import os
import shutil
import signal
import sys
from collections.abc import Collection
from importlib.machinery import PathFinder
from pathlib import Path

from grader.common import text
from grader.model.limits import Limits
from grader.sandbox import folders
from grader.sandbox.launcher import site_folders
from grader.sandbox.outcomes import Died, Raised
from grader.sandbox.session import Session

if sys.platform != "win32":
    import resource

_MIN_FREE_BYTES = 1 << 20
_BYTES_FOR_PYTHON = 100 << 20
# A program gets these only from someone else, such as the kernel when it is short of memory.
_OUTSIDE_SIGNALS = "SIGKILL", "SIGTERM", "SIGHUP", "SIGINT", "SIGQUIT"
# Errors that are usually the machine's, and that may be gone by the time the grader checks.
_TRANSIENT_ERRORS = "[Errno 5] ", "[Errno 23] ", "[Errno 28] ", "[Errno 122] "


def trouble(session: Session, limits: Limits, promised: Collection[str] = ()) -> str:
    """What is wrong with the machine, if anything, that could make this session fail.

    `promised` names the libraries that the assignment allows by name.
    """
    found = _external_kill(session) or _broken_library(session, promised)
    found = found or _full_disk(session.folder)
    if sys.platform != "win32":
        found = found or _low_file_limit(session.folder) or _low_memory_limit(session, limits)
    return found


def failure_may_be_temporary(session: Session) -> bool:
    """Whether the case ended with a transient error, such as a full disk, and should be retried."""
    return isinstance(session.ending, Raised) and session.ending.text.startswith(_TRANSIENT_ERRORS)


def installed_libraries() -> str:
    """A hash that changes when a library is installed, upgraded or removed."""
    entries = []
    for folder in filter(os.path.isdir, site_folders()):
        for entry in os.scandir(folder):
            if entry.name.endswith(".py"):
                entries.append(f"{entry.name} {entry.stat().st_size}")
            elif entry.name != "__pycache__":
                entries.append(entry.name)
    return text.digest(sorted(entries))


def _external_kill(session: Session) -> str:
    if isinstance(session.ending, Died) and not session.signalled:
        for name in _OUTSIDE_SIGNALS:
            if -session.ending.status == getattr(signal, name, None):
                return f"the case was killed from outside, by {name}. Is memory short?"
    return ""


def _broken_library(session: Session, promised: Collection[str]) -> str:
    for name, why in session.failed_libraries.items():
        library = name.partition(".")[0]
        if library not in session.failed_libraries and "PermissionError" not in why:
            continue  # The library itself works, and has its own reason to refuse that part.
        if PathFinder.find_spec(library, list(site_folders())):
            return (
                f"the library {library} is installed, but can't be imported in the sandbox "
                f"({why}). Check that its files can be read"
            )
        if library in promised:
            return (
                f"the assignment allows the library {library}, which is not installed. "
                "Install it beside the grader"
            )
    return ""


def _full_disk(folder: Path) -> str:
    is_full = shutil.disk_usage(folder).free < _MIN_FREE_BYTES
    if sys.platform != "win32":
        disk = os.statvfs(folder)
        is_full = is_full or (disk.f_files > 0 and disk.f_favail == 0)
    return f"the disk that holds {folder.parent} is full" if is_full else ""


def _low_file_limit(folder: Path) -> str:
    hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    if 0 <= hard_limit < folders.MAX_FILE_BYTES:
        sizes = (path.lstat().st_size for path in folder.rglob("*"))
        if max(sizes, default=0) >= hard_limit:
            return f"this machine limits files to {hard_limit:,} bytes (ulimit -f)"
    return ""


def _low_memory_limit(session: Session, limits: Limits) -> str:
    hard_limit = resource.getrlimit(resource.RLIMIT_AS)[1]
    ran_out = isinstance(session.ending, Raised) and session.ending.type == "MemoryError"
    if ran_out and 0 <= hard_limit < (limits.memory_mb << 20) + _BYTES_FOR_PYTHON:
        return f"this machine limits a process to {hard_limit >> 20} MB (ulimit -v)"
    return ""
