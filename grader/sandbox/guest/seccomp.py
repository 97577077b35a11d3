"""Seccomp: which system calls a process may make. See seccomp(2).

The filter lists what is allowed, so a call that a later kernel adds is refused too.
"""

import ctypes
import errno
import os
import struct

from .kernel import prctl
from .syscalls import HARMLESS, MACHINES, SPECIAL

_PR_SET_SECCOMP, _MODE_FILTER = 22, 2
_LOAD, _AND, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_ALLOW, _FAIL_WITH, _KILL = 0x7FFF0000, 0x00050000, 0x80000000

_CLONE_THREAD = 0x10000
# F_DUPFD to F_SETFL, and F_DUPFD_CLOEXEC. Others can have the kernel signal another process.
_FCNTL = (0, 1, 2, 3, 4, 1030)
# TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX, FIOCLEX. Others can change a file's flags.
_IOCTL = (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)
# Stands in the program for the id of the process that will load it.
_OWN_PID = 0x7EADBEEF


def available() -> bool:
    if os.uname().machine not in MACHINES or struct.calcsize("P") != 8:
        return False
    try:
        prctl(_PR_SET_SECCOMP, _MODE_FILTER, None)
    except OSError as error:
        return error.errno == errno.EFAULT  # It knows filters, and only missed the program.
    return False


def build() -> bytes:
    column, architecture = MACHINES[os.uname().machine]
    allow = _step(_RETURN, _ALLOW)
    rules = {
        "clone": _allow_if(0, (_CLONE_THREAD,), mask=_CLONE_THREAD),
        "clone3": _fail(errno.ENOSYS),  # Its flags can't be inspected; libc falls back on clone.
        "fcntl": _allow_if(1, _FCNTL),
        "ioctl": _allow_if(1, _IOCTL),
        "kill": _allow_if(0, (_OWN_PID,)),
        "tgkill": _allow_if(0, (_OWN_PID,)),
        "prlimit64": _allow_if(0, (0,)),
        "open": _no_truncating_reads(1),
        "openat": _no_truncating_reads(2),
        "listxattr": _fail(errno.ENOTSUP),  # An answer that shutil.copy2 takes calmly.
        "llistxattr": _fail(errno.ENOTSUP),
    }
    program = _step(_LOAD, _ARCHITECTURE) + _step(_JUMP_IF_EQUAL, architecture, 1, 0)
    program += _step(_RETURN, _KILL) + _step(_LOAD, _NUMBER)
    for name, rule in rules.items():
        if (number := SPECIAL[name][column]) is not None:
            program += _step(_JUMP_IF_EQUAL, number, 0, len(rule) // len(allow)) + rule
    harmless = [number for row in HARMLESS.values() if (number := row[column]) is not None]
    return program + _allow_any(harmless)


def enforce(program: bytes) -> None:
    program = program.replace(struct.pack("I", _OWN_PID), struct.pack("I", os.getpid()))
    address = ctypes.cast(program, ctypes.c_void_p).value  # type: ignore[arg-type]
    prctl(_PR_SET_SECCOMP, _MODE_FILTER, struct.pack("HP", len(program) // 8, address))


def _step(operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, value)


def _fail(error: int) -> bytes:
    return _step(_RETURN, _FAIL_WITH | error)


def _allow_any(values: tuple[int, ...] | list[int]) -> bytes:
    tests = (_step(_JUMP_IF_EQUAL, value, len(values) - n) for n, value in enumerate(values))
    return b"".join(tests) + _fail(errno.EPERM) + _step(_RETURN, _ALLOW)


def _allow_if(argument: int, values: tuple[int, ...], mask: int = 0xFFFFFFFF) -> bytes:
    return _step(_LOAD, _ARGUMENTS + 8 * argument) + _step(_AND, mask) + _allow_any(values)


def _no_truncating_reads(argument: int) -> bytes:
    """Before Linux 6.2, Landlock lets a file that is opened for reading be emptied."""
    modes = os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_TRUNC, os.O_RDWR | os.O_TRUNC
    return _allow_if(argument, modes, mask=0b11 | os.O_TRUNC)
