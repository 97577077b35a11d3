"""The interfaces of a launcher and its guests (sandboxed processes), and their command line."""

import errno
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, Protocol

CHUNK = 1 << 16


class Usage(NamedTuple):
    """What a guest has used so far."""

    cpu: float  # seconds on a processor, over all threads
    slept: float  # seconds with no thread able to run
    memory: int = 0  # bytes above the baseline; measured only where no rlimit applies
    threads: int = 1  # in all its processes


class Process(Protocol):
    """One guest, waiting for its request. No method blocks on what the guest chooses to do."""

    folder: Path
    has_limits: bool = True  # False under a debugger

    def send(self, data: bytes) -> None: ...

    def read(self, timeout: float) -> tuple[bytes, bytes]:
        """Read up to one chunk of protocol data and one of printed output."""

    def unread_output(self, *, is_last: bool) -> Iterator[bytes]:
        """What it has printed that is still unread, after a case or, if `is_last`, before `end`."""

    def delegate(self, what: str, target: int | str, value: object) -> int:
        """Make a call for it that seccomp has refused. Returns 0 or an errno."""
        return errno.EPERM  # Without seccomp, the refusal was the system's own, and it stands.

    def start_clock(self) -> None: ...

    def cpu(self) -> float: ...

    def sample(self) -> Usage | None:
        """None once it has exited. Call this often: sleep is sampled."""

    def interrupt(self) -> bool:
        """Make the guest dump its stack and exit. False if that is not supported."""

    def end(self) -> int:
        """Kill it, and return its exit status. Its folder stays."""


class Launcher(Protocol):
    """Starts guests, one at a time: `forking.py` on Linux, and `portable.py` anywhere."""

    def launch(self, libraries: Iterable[str] = ()) -> Process:
        """Start a guest in an empty folder. It may have `libraries` imported already."""

    def close(self) -> None: ...


def guest_command(module: str) -> list[str]:
    """The command that starts a guest. It avoids `-I`, which would ignore PYTHONHASHSEED."""
    start = (
        "import sys; sys.path.insert(0, sys.argv.pop(1)); import guest; del sys.path[0];"
        f"from guest.{module} import main; main()"
    )
    return [sys.executable, "-S", "-s", "-P", "-c", start, str(Path(__file__).parent)]


def guest_environment(folder: Path) -> dict[str, str]:
    needed_to_start = "SYSTEMROOT", "LD_LIBRARY_PATH"
    return {
        **{name: os.environ[name] for name in needed_to_start if name in os.environ},
        **dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR", "TEMP"], str(folder)),
        # A test that starts `python` or `python3` gets the grader's own.
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.defpath]),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "LC_ALL": "C.UTF-8",
        "TZ": "UTC",
        "MPLBACKEND": "agg",  # Or matplotlib would try each kind of window, on the student's time.
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # A large image is built 10% faster.
        # Each of these would set aside address space by the core or by the thread.
        "MALLOC_ARENA_MAX": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "LOKY_MAX_CPU_COUNT": "1",  # Or joblib would start `lscpu`, and warn when that fails.
        # pandas imports PyArrow if it can, and a thread of its allocator would prevent preloading.
        "JE_ARROW_MALLOC_CONF": "background_thread:false",
    }


def site_folders() -> Sequence[str]:
    """Where the libraries that are installed beside the grader are."""
    folders = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    if (pillow := find_spec("PIL")) and pillow.origin:  # for `pip install --target`
        folders.append(str(Path(pillow.origin).parents[1]))
    return list(dict.fromkeys(map(os.path.realpath, folders)))
