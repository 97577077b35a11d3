"""The few Linux calls that Python has no function for."""

import ctypes
import os
import struct

_libc = ctypes.CDLL(None, use_errno=True)
_syscall, _prctl = _libc.syscall, _libc.prctl

_PR_SET_PDEATHSIG = 1
_PR_SET_NO_NEW_PRIVS = 38
_SIGKILL = 9
_CAPABILITY_VERSION_3 = 0x20080522
_CAP_DAC_READ_SEARCH = 1 << 2
ADDR_NO_RANDOMIZE = 0x40000


def syscall(number: int, *args: int | bytes | None) -> int:
    return _checked(_syscall(ctypes.c_long(number), *_widened(args)))


def prctl(option: int, *args: int | bytes | None) -> int:
    return _checked(_prctl(option, *_widened((*args, 0, 0, 0, 0)[:4])))


def personality(flags: int) -> int:
    """Set how this thread's next programs are laid out. Returns the old flags, or -1."""
    return int(_libc.personality(ctypes.c_ulong(flags)))


def current_core() -> int:
    return int(_libc.sched_getcpu())


def die_with_parent(parent: int) -> None:
    prctl(_PR_SET_PDEATHSIG, _SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def drop_privileges() -> None:
    """Give up what makes root special, for good.

    The right to read past file modes stays, since Python may be installed in another user's
    home. Landlock decides what is read all the same.
    """
    prctl(_PR_SET_NO_NEW_PRIVS, 1)
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION_3, 0))
    held = ctypes.create_string_buffer(24)
    _checked(_libc.capget(header, held))
    kept = struct.unpack_from("I", held)[0] & _CAP_DAC_READ_SEARCH
    _checked(_libc.capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0)))


def _widened(args: tuple[int | bytes | None, ...]) -> list[object]:
    return [ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args]


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
