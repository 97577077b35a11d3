"""Seccomp, the Linux feature that limits which system calls a process may make. See seccomp(2).

The fork server builds one filter, and each case's process enforces it on itself. A filter is a
small program in classic BPF. This one is an allowlist, so a call that a later kernel adds is
refused too. A refused call fails with EPERM, which Python raises as PermissionError.

libseccomp would build the program for us, but the grader has to install with pip alone.
"""

import ctypes
import errno
import os
import struct

from .kernel import prctl
from .syscalls import HARMLESS, MACHINES, PROCESSES, SERVER, SPECIAL

_PR_SET_SECCOMP, _MODE_FILTER = 22, 2

# BPF's operations, and the size of one instruction.
_LOAD, _AND, _RETURN = 0x20, 0x54, 0x06
_JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST = 0x15, 0x35
_INSTRUCTION_BYTES = 8
# Where the kernel puts the facts about a call, and what the filter can answer.
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_ALLOW, _FAIL_WITH, _KILL = 0x7FFF0000, 0x00050000, 0x80000000

# A placeholder in the program for the id of the process that will load it.
_OWN_PID = 0x7EADBEEF
_ALL_BITS = 0xFFFFFFFF
_CLONE_THREAD, _CLONE_PARENT, _CLONE_NAMESPACES = 0x10000, 0x8000, 0x7E020000
_AF_UNIX, _SOCK_STREAM, _SOCKET_TYPE_BITS = 1, 1, 0xF
_MSG_OOB = 1

# The commands left out can have the kernel signal another process (F_SETOWN), hold up another
# process's open() (F_SETLEASE), or wait for a lock that another process holds (F_SETLKW).
_FCNTL_COMMANDS = {
    "F_DUPFD": 0,
    "F_GETFD": 1,
    "F_SETFD": 2,
    "F_GETFL": 3,
    "F_SETFL": 4,
    "F_GETLK": 5,  # SQLite and dbm need these two. No case can wait for a lock, and the grader
    "F_SETLK": 6,  # locks no file that a case can open, so a case's lock holds nobody up.
    "F_DUPFD_CLOEXEC": 1030,
}
# The requests left out include those that change a file's flags.
_IOCTL_REQUESTS = {
    "TCGETS": 0x5401,
    "TCGETS2": 0x802C542A,
    "TIOCGWINSZ": 0x5413,
    "FIONREAD": 0x541B,
    "FIONBIO": 0x5421,
    "FIONCLEX": 0x5450,
    "FIOCLEX": 0x5451,
}


def available() -> bool:
    """Whether this machine can run the filter."""
    if os.uname().machine not in MACHINES or struct.calcsize("P") != 8:
        return False
    try:
        prctl(_PR_SET_SECCOMP, _MODE_FILTER, None)
    except OSError as error:
        return error.errno == errno.EFAULT  # The kernel has filters, and we passed it none.
    return False


def build(machine: str, may_fork: bool = False, is_server: bool = False) -> bytes:
    """The filter for a processor, which is named as `os.uname().machine` names it.

    With `may_fork`, it allows new processes. They inherit it, and can't leave the process group.
    With `is_server`, it also allows what a fork server does. Its guests add their own filter.
    """
    column, architecture = MACHINES[machine]
    program = (
        _instruction(_LOAD, _ARCHITECTURE)
        + _instruction(_JUMP_IF_EQUAL, architecture, skip_if_true=1)
        + _instruction(_RETURN, _KILL)
        + _instruction(_LOAD, _NUMBER)
    )
    for name, rule in _special_rules(may_fork, is_server).items():
        if (number := SPECIAL[name][column]) is not None:
            program += _instruction(_JUMP_IF_EQUAL, number, skip_if_false=_length(rule)) + rule
    allowed = HARMLESS | (PROCESSES if may_fork else {}) | (SERVER if is_server else {})
    harmless = [numbers[column] for numbers in allowed.values()]
    return program + _allow_only([number for number in harmless if number is not None])


def enforce(program: bytes) -> None:
    """Confine this thread permanently, with a filter from `build`."""
    program = program.replace(struct.pack("I", _OWN_PID), struct.pack("I", os.getpid()))
    address = ctypes.cast(ctypes.c_char_p(program), ctypes.c_void_p).value
    description = struct.pack("HP", _length(program), address)
    prctl(_PR_SET_SECCOMP, _MODE_FILTER, description)


def _special_rules(may_fork: bool, is_server: bool) -> dict[str, bytes]:
    """The rule for each call in SPECIAL. Arguments are counted from 0."""
    # Before Linux 6.2, Landlock lets a file that is opened only for reading be truncated.
    modes = os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_TRUNC, os.O_RDWR | os.O_TRUNC
    mode_bits = os.O_ACCMODE | os.O_TRUNC
    only_threads = _require(0, _CLONE_THREAD, mask=_CLONE_THREAD)
    plain_children = _require(0, 0, mask=_CLONE_NAMESPACES | _CLONE_PARENT)
    signal = _allow() if is_server else _require(0, _OWN_PID) + _allow()
    return {
        "clone": (plain_children if may_fork else only_threads) + _allow(),
        "clone3": _fail(errno.ENOSYS),  # A filter can't see its flags. libc then uses clone.
        "fcntl": _require(1, *_FCNTL_COMMANDS.values()) + _allow(),
        "ioctl": _require(1, *_IOCTL_REQUESTS.values()) + _allow(),
        "kill": signal,
        "tgkill": signal,
        "prlimit64": _require(0, 0) + _allow(),  # 0 means the calling process.
        "open": _require(1, *modes, mask=mode_bits) + _allow(),
        "openat": _require(2, *modes, mask=mode_bits) + _allow(),
        # asyncio wakes itself through a pair of sockets. The two ends of a stream pair reach only
        # each other. A datagram pair could send to any socket that has a name, so it is refused.
        "socketpair": _require(0, _AF_UNIX)
        + _require(1, _SOCK_STREAM, mask=_SOCKET_TYPE_BITS)
        + _allow(),
        # Only as send() makes it, with no address. Out-of-band data has had kernel bugs.
        "sendto": _require(5, 0) + _require(3, 0, mask=_MSG_OOB) + _allow(),
        # shutil.copy2 carries on if the file system has no extended attributes.
        "listxattr": _fail(errno.ENOTSUP),
        "llistxattr": _fail(errno.ENOTSUP),
    }


def _allow_only(numbers: list[int]) -> bytes:
    """Instructions that allow the calls with these numbers, and refuse any other.

    They use comparisons only, since gVisor gets a shift by a register wrong.
    """
    allowed = set(numbers)
    tests = b""
    for number in reversed(range(1, max(allowed) + 2)):
        if (number in allowed) != (number - 1 in allowed):  # A run of numbers ends below this one.
            to_its_answer = _length(tests) + (number - 1 in allowed)
            tests = _instruction(_JUMP_IF_AT_LEAST, number, skip_if_false=to_its_answer) + tests
    return tests + _fail(errno.EPERM) + _allow()


def _require(argument: int, *values: int, mask: int = _ALL_BITS) -> bytes:
    """Instructions that refuse the call unless `argument & mask` is one of the values."""
    program = _instruction(_LOAD, _ARGUMENTS + 8 * argument)
    if mask != _ALL_BITS:
        program += _instruction(_AND, mask)
    for index, value in enumerate(values):
        program += _instruction(_JUMP_IF_EQUAL, value, skip_if_true=len(values) - index)
    return program + _fail(errno.EPERM)


def _allow() -> bytes:
    return _instruction(_RETURN, _ALLOW)


def _fail(error: int) -> bytes:
    return _instruction(_RETURN, _FAIL_WITH | error)


def _instruction(
    operation: int, value: int = 0, skip_if_true: int = 0, skip_if_false: int = 0
) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, value)


def _length(program: bytes) -> int:
    return len(program) // _INSTRUCTION_BYTES
