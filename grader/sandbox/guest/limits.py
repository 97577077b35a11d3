"""Sets a guest's resource limits (setrlimit). Windows has none."""

import os
import sys
from time import process_time as _process_time

if sys.platform != "win32":
    import resource


class AddressSpace:
    """Measures what this process has mapped. Make it before confinement, which hides /proc."""

    proc: int | None = None  # In a jail, the fork server holds /proc open.

    def __init__(self) -> None:
        self._statm = None
        if sys.platform == "linux":
            path = "/proc/self/statm" if self.proc is None else "self/statm"
            self._statm = os.open(path, os.O_RDONLY, dir_fd=self.proc)

    def measure(self) -> int | None:
        """The bytes that are mapped. Call it once. Only Linux both reports and limits them."""
        if sys.platform != "linux" or self._statm is None:
            return None
        pages = int(os.read(self._statm, 64).split()[0])
        os.close(self._statm)
        return pages * resource.getpagesize()


class Limiter:
    """Sets the hard limits on construction. Memory limits are added to the baseline `warm_size`."""

    def __init__(self, hard: dict[str, int], warm_size: int | None) -> None:
        self._warm_size = warm_size
        if sys.platform == "win32":
            return
        wanted = {
            resource.RLIMIT_CORE: 0,
            resource.RLIMIT_FSIZE: hard["file_size"],
            resource.RLIMIT_NOFILE: hard["open_files"],
        }
        if warm_size is not None:
            wanted[resource.RLIMIT_AS] = warm_size + hard["memory"]
        for kind, value in wanted.items():
            _set_soft_limit(kind, value)
            granted = resource.getrlimit(kind)[0]
            resource.setrlimit(kind, (granted, granted))

    def start_case(self, limits: dict[str, int]) -> None:
        """Set the soft limits. The CPU limit is a fallback in case the grader has died."""
        if sys.platform == "win32":
            return
        _set_soft_limit(resource.RLIMIT_CPU, int(_process_time()) + limits["hard_timeout"])
        if self._warm_size is not None:
            _set_soft_limit(resource.RLIMIT_AS, self._warm_size + limits["memory"])


def _set_soft_limit(kind: int, value: int) -> None:
    if sys.platform != "win32":
        hard = resource.getrlimit(kind)[1]
        soft = value if hard == resource.RLIM_INFINITY else min(value, hard)
        resource.setrlimit(kind, (soft, hard))
