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
_LOAD, _AND, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_STEP_BYTES = 8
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


def build(machine: str) -> bytes:
    column, architecture = MACHINES[machine]
    special = {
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
    rules = {row[column]: _step(_RETURN, _ALLOW) for row in HARMLESS.values()}
    rules |= {SPECIAL[name][column]: rule for name, rule in special.items()}
    stretches: list[tuple[int, bytes]] = []
    for number in range(max(filter(None, rules)) + 2):  # The last stands for all that are higher.
        rule = rules.get(number, _fail(errno.EPERM))
        if not stretches or rule != stretches[-1][1]:
            stretches.append((number, rule))
    program = _step(_LOAD, _ARCHITECTURE) + _step(_JUMP_IF_EQUAL, architecture, 1, 0)
    return program + _step(_RETURN, _KILL) + _step(_LOAD, _NUMBER) + _search(stretches)


def enforce(program: bytes) -> None:
    program = program.replace(struct.pack("I", _OWN_PID), struct.pack("I", os.getpid()))
    address = ctypes.cast(program, ctypes.c_void_p).value  # type: ignore[arg-type]
    prctl(_PR_SET_SECCOMP, _MODE_FILTER, struct.pack("HP", len(program) // _STEP_BYTES, address))


def _search(stretches: list[tuple[int, bytes]]) -> bytes:
    """Finds the rule for a call, given the first number of each stretch that shares a rule.

    It halves them, as the kernel tries the filter on every number whenever a case loads it.
    """
    if not (half := len(stretches) // 2):
        return stretches[0][1]
    lower, higher = _search(stretches[:half]), _search(stretches[half:])
    return _step(_JUMP_IF_AT_LEAST, stretches[half][0], len(lower) // _STEP_BYTES) + lower + higher


def _step(operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, value)


def _fail(error: int) -> bytes:
    return _step(_RETURN, _FAIL_WITH | error)


def _allow_if(argument: int, values: tuple[int, ...], mask: int = 0xFFFFFFFF) -> bytes:
    load = _step(_LOAD, _ARGUMENTS + 8 * argument) + _step(_AND, mask)
    tests = (_step(_JUMP_IF_EQUAL, value, len(values) - n) for n, value in enumerate(values))
    return load + b"".join(tests) + _fail(errno.EPERM) + _step(_RETURN, _ALLOW)


def _no_truncating_reads(argument: int) -> bytes:
    """Before Linux 6.2, Landlock lets a file that is opened for reading be emptied."""
    modes = os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_TRUNC, os.O_RDWR | os.O_TRUNC
    return _allow_if(argument, modes, mask=0b11 | os.O_TRUNC)
