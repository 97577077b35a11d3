"""The limits that the system itself holds a guest to, where it has any."""

import os
import sys

if sys.platform != "win32":
    import resource


class AddressSpace:
    """Measures what this process has mapped. Make it before confinement, which hides /proc."""

    def __init__(self) -> None:
        self._statm = os.open("/proc/self/statm", os.O_RDONLY) if sys.platform == "linux" else None

    def measure(self) -> int | None:
        """The bytes that are mapped, once. Only Linux both tells and limits that."""
        if sys.platform != "linux" or self._statm is None:
            return None
        pages = int(os.read(self._statm, 64).split()[0])
        os.close(self._statm)
        return pages * resource.getpagesize()


def apply(limits: dict[str, int], warm_size: int | None) -> None:
    """Set the limits for good. The memory limit comes on top of `warm_size`."""
    if sys.platform == "win32":
        return
    wanted = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_CPU: limits["cpu_backstop"],
        resource.RLIMIT_FSIZE: limits["file_size"],
        resource.RLIMIT_NOFILE: limits["open_files"],
    }
    if warm_size is not None:
        wanted[resource.RLIMIT_AS] = warm_size + limits["memory"]
    for kind, value in wanted.items():
        ceiling = resource.getrlimit(kind)[1]
        granted = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
        resource.setrlimit(kind, (granted, granted))
