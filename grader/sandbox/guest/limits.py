"""Resource limits, where the system has them."""

import sys

if sys.platform != "win32":
    import resource


def address_space() -> int | None:
    """The bytes that this process has mapped. Only Linux both tells and limits that."""
    if sys.platform != "linux":
        return None
    with open("/proc/self/statm", "rb", buffering=0) as statm:
        return int(statm.read(64).split()[0]) * resource.getpagesize()


def apply(limits: dict[str, int], warm_size: int | None) -> None:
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
