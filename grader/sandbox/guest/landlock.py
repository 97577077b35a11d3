"""Landlock, the Linux feature that limits which files a process may open. See landlock(7).

The fork server builds one ruleset, and each case's process enforces it on itself.
"""

import errno
import os
import resource
import stat
import struct

from .kernel import syscall

# System call numbers. They are the same on every processor.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = 1
_RULE_PATH_BENEATH = 1

_EXECUTE = 1 << 0
_WRITE_FILE = 1 << 1
_READ_FILE = 1 << 2
_READ_DIR = 1 << 3
_REMOVE_DIR = 1 << 4
_REMOVE_FILE = 1 << 5
_MAKE_DIR = 1 << 7
_MAKE_FILE = 1 << 8
_MOVE_TO_ANOTHER_DIR = 1 << 13
_TRUNCATE = 1 << 14

_READ = _READ_FILE | _READ_DIR
_WRITE = (
    _WRITE_FILE
    | _REMOVE_DIR
    | _REMOVE_FILE
    | _MAKE_DIR
    | _MAKE_FILE
    | _MOVE_TO_ANOTHER_DIR
    | _TRUNCATE
)
# The other rights apply to folders only.
_RIGHTS_OF_A_FILE = _EXECUTE | _READ_FILE | _WRITE_FILE | _TRUNCATE

# How many file rights each version of Landlock knows. Versions from 5 on know at least 16.
_RIGHTS_IN_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}
_TCP_BIND_AND_CONNECT = 0b11
_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11


def version() -> int:
    """The kernel's version of Landlock (its "ABI"), or 0 if it has none."""
    try:
        return syscall(_CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def build(
    readable: list[str], writable: list[str], listable: list[str], executable: list[str]
) -> list[int]:
    """Make a ruleset that allows only these paths, and what lies under them.

    Returns the ruleset's descriptor, followed by others that must stay open while it is in use.
    """
    abi = version()
    # Each right that the ruleset names here is denied, unless a rule below grants it.
    file_rights = (1 << _RIGHTS_IN_VERSION.get(abi, 16)) - 1
    network_rights = _TCP_BIND_AND_CONNECT if abi >= 4 else 0
    scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if abi >= 6 else 0
    try:
        ruleset = _create_ruleset(file_rights, network_rights, scopes)
    except OSError as error:
        if error.errno != errno.EINVAL or not scopes:
            raise
        # Some RHEL 9 kernels claim version 6, but lack its scopes. Seccomp refuses the same things.
        ruleset = _create_ruleset(file_rights, network_rights, 0)

    most_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_open_files, most_open_files))
    devices_on_9p = _devices_on_9p()
    descriptors = [ruleset]
    rules = [(readable, _READ), (writable, _READ | _WRITE), (listable, _READ_DIR)]
    for paths, rights in *rules, (executable, _READ | _EXECUTE):
        for path in paths:
            try:
                target = os.open(path, os.O_PATH)
            except OSError as error:
                if error.errno == errno.EMFILE:
                    raise
                continue  # The path is missing or closed to this user: there is nothing to allow.
            _allow(ruleset, target, rights & file_rights)
            # A rule belongs to an inode. 9p, which is how WSL2 mounts /mnt/c, gives a file a new
            # inode each time unless someone holds it open, and the rule would then match nothing.
            if os.fstat(target).st_dev in devices_on_9p:
                descriptors.append(target)
            else:
                os.close(target)
    return descriptors


def enforce(ruleset: int) -> None:
    """Confine this thread permanently. Raises OSError if no import would work afterwards."""
    syscall(_RESTRICT_SELF, ruleset, 0)
    try:
        os.close(os.open(os.__file__, os.O_RDONLY))
    except PermissionError:
        raise OSError(
            f"Python's library in {os.path.dirname(os.__file__)} can't be read under Landlock. "
            "Install Python on a local Linux disk, or pass --portable to do without Landlock"
        ) from None


def _create_ruleset(file_rights: int, network_rights: int, scopes: int) -> int:
    attributes = struct.pack("QQQ", file_rights, network_rights, scopes)
    return syscall(_CREATE_RULESET, attributes, len(attributes), 0)


def _devices_on_9p() -> set[int]:
    """The device numbers of the mounted 9p file systems. proc(5) describes the lines read here."""
    devices = set()
    with open("/proc/self/mountinfo", "rb") as mounts:
        for line in mounts:
            if b" - 9p " in line:
                major, minor = line.split()[2].split(b":")
                devices.add(os.makedev(int(major), int(minor)))
    return devices


def _allow(ruleset: int, target: int, rights: int) -> None:
    if not stat.S_ISDIR(os.fstat(target).st_mode):
        rights &= _RIGHTS_OF_A_FILE
    syscall(_ADD_RULE, ruleset, _RULE_PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
