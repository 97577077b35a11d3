"""The seccomp filter's answers for every processor, worked out by running it here."""

import errno
import os
import struct
import sys

import pytest

from grader.sandbox.guest.syscalls import HARMLESS, MACHINES, SPECIAL

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="seccomp is Linux's")

ALLOW, REFUSE, KILL = 0x7FFF0000, 0x50000 | errno.EPERM, 0x80000000
X32 = 0x40000000  # Added to a number, it asks x86-64 for its other set of calls.


def answer(program, architecture, number, *arguments):
    """Classic BPF, as far as the filter uses it."""
    call = struct.pack("IIQ6Q", number, architecture, 0, *(*arguments, *[0] * 6)[:6])
    at = held = 0
    while True:
        operation, if_true, if_false, value = struct.unpack_from("HBBI", program, 8 * at)
        at += 1
        if operation == 0x06:
            return value
        if operation == 0x20:
            [held] = struct.unpack_from("I", call, value)
        elif operation == 0x54:
            held &= value
        else:
            holds = {0x15: held == value, 0x35: held >= value}[operation]
            at += if_true if holds else if_false


@pytest.fixture(params=MACHINES)
def machine(request):
    from grader.sandbox.guest import seccomp

    return seccomp.build(request.param), *MACHINES[request.param]


def test_only_the_listed_calls_are_allowed(machine):
    program, column, architecture = machine
    harmless = {row[column] for row in HARMLESS.values()}
    special = {row[column] for row in SPECIAL.values()}
    for number in {*range(1024), *range(X32, X32 + 1024), 2**32 - 1} - special:
        assert answer(program, architecture, number) == (ALLOW if number in harmless else REFUSE)


def test_a_call_for_another_processor_kills(machine):
    assert answer(machine[0], 0x40000003, 3) == KILL


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("clone", [0x3D0F00], ALLOW),  # a thread
        ("clone", [0x1200011], REFUSE),  # a process
        ("clone3", [], 0x50000 | errno.ENOSYS),
        ("fcntl", [1, 3], ALLOW),  # F_GETFL
        ("fcntl", [1, 8], REFUSE),  # F_SETOWN
        ("fcntl", [1, 6], ALLOW),  # F_SETLK
        ("fcntl", [1, 7], REFUSE),  # F_SETLKW
        ("fcntl", [1, 38], REFUSE),  # F_OFD_SETLKW
        ("fcntl", [1, 1024], REFUSE),  # F_SETLEASE
        ("socketpair", [1, 1 | 0o2000000], ALLOW),  # AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC
        ("socketpair", [1, 2], REFUSE),  # SOCK_DGRAM
        ("socketpair", [1, 3], REFUSE),  # SOCK_RAW, which the kernel takes for SOCK_DGRAM
        ("socketpair", [1, 5], REFUSE),  # SOCK_SEQPACKET
        ("socketpair", [30, 1], REFUSE),  # AF_TIPC
        ("sendto", [3, 0, 1, 0x4000, 0, 0], ALLOW),  # MSG_NOSIGNAL
        ("sendto", [3, 0, 1, 0, 0x1000, 110], REFUSE),  # with an address
        ("sendto", [3, 0, 1, 1, 0, 0], REFUSE),  # MSG_OOB
        ("ioctl", [1, 0x5401], ALLOW),  # TCGETS
        ("ioctl", [1, 0x5412], REFUSE),  # TIOCSTI
        ("kill", [0], REFUSE),
        ("tgkill", [1], REFUSE),
        ("prlimit64", [0], ALLOW),
        ("prlimit64", [1], REFUSE),
        ("openat", [0, 0, os.O_WRONLY | os.O_CREAT | os.O_TRUNC], ALLOW),
        ("openat", [0, 0, os.O_RDONLY | os.O_TRUNC], REFUSE),
    ],
)
def test_some_calls_depend_on_their_arguments(machine, name, arguments, expected):
    program, column, architecture = machine
    assert answer(program, architecture, SPECIAL[name][column], *arguments) == expected
