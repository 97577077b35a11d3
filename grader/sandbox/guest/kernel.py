"""The few Linux calls that Python has no function for. They raise OSError if they fail.

The fork server, `landlock`, `jail` and `seccomp` use them to confine a case's process.
"""

import ctypes
import os
import struct
from collections.abc import Callable
from contextlib import suppress

_libc = ctypes.CDLL(None, use_errno=True)

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_SIGKILL = 9
_CAPABILITY_VERSION_3 = 0x20080522
_CAP_DAC_READ_SEARCH = 1 << 2
_CLONE_NEWNS = 0x20000
_MNT_DETACH = 2
ADDR_NO_RANDOMIZE = 0x40000


def syscall(number: int, *args: int | bytes | None) -> int:
    """Make the system call with this number."""
    return _call(_libc.syscall, number, *args)


def prctl(option: int, *args: int | bytes | None) -> int:
    """Call prctl(2), which wants zeros for the arguments that are not used."""
    return _call(_libc.prctl, option, *(*args, 0, 0, 0, 0)[:4])


def personality(flags: int) -> int:
    """Set the memory layout of the programs that this thread starts. Returns the old flags."""
    return int(_libc.personality(ctypes.c_ulong(flags)))


def unshare_mounts() -> None:
    """Give this thread a mount namespace of its own."""
    _call(_libc.unshare, _CLONE_NEWNS)


def mount(source: str, target: str, flags: int, kind: str = "", options: str = "") -> None:
    """Call mount(2)."""
    names = map(os.fsencode, (source, target, kind))
    _call(_libc.mount, *names, flags, options.encode() or None)


def unmount(target: str) -> None:
    """Detach a mount, with all that is mounted under it."""
    _call(_libc.umount2, os.fsencode(target), _MNT_DETACH)


def die_with_parent(parent: int) -> None:
    """Have the kernel kill this process when its parent, whose id is given, ends."""
    prctl(_PR_SET_PDEATHSIG, _SIGKILL)
    if os.getppid() != parent:  # The parent ended before the line above.
        os._exit(1)


def adopt_orphans() -> None:
    """Become a subreaper, so that orphaned descendants can be waited for."""
    with suppress(OSError):  # An old gVisor can't. Orphans are killed there all the same.
        prctl(_PR_SET_CHILD_SUBREAPER, 1)


def drop_privileges() -> None:
    """Give up root's capabilities, so that they can't be regained.

    One is kept: reading a file whatever its mode, since Python may be installed in another user's
    home. Landlock still decides which files can be read.
    """
    prctl(_PR_SET_NO_NEW_PRIVS, 1)
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION_3, 0))
    held = ctypes.create_string_buffer(24)
    _call(_libc.capget, header, held)
    kept = struct.unpack_from("I", held)[0] & _CAP_DAC_READ_SEARCH
    _call(_libc.capset, header, struct.pack("6I", kept, kept, 0, 0, 0, 0))


def _call(function: Callable[..., int], *args: object) -> int:
    # The kernel takes 64-bit integers, and ctypes would pass 32-bit ones.
    result = function(*(ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
