"""Landlock, the Linux feature that limits which files a process may open. See landlock(7).

The fork server builds one ruleset, and each case's process enforces it on itself.
"""

import os
import stat
import struct

from .kernel import syscall

# System call numbers. They are the same on every processor.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = 1
_RULE_PATH_BENEATH = 1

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
_RIGHTS_OF_A_FILE = _READ_FILE | _WRITE_FILE | _TRUNCATE  # The others apply to folders only.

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


def build(readable: list[str], writable: list[str]) -> int:
    """Return the descriptor of a ruleset that allows only these paths and what lies under them."""
    abi = version()
    # Each right that the ruleset names here is denied, unless a rule below grants it.
    file_rights = (1 << _RIGHTS_IN_VERSION.get(abi, 16)) - 1
    network_rights = _TCP_BIND_AND_CONNECT if abi >= 4 else 0
    scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if abi >= 6 else 0
    attributes = struct.pack("QQQ", file_rights, network_rights, scopes)
    ruleset = syscall(_CREATE_RULESET, attributes, len(attributes), 0)
    for path in readable:
        _allow(ruleset, path, _READ & file_rights)
    for path in writable:
        _allow(ruleset, path, (_READ | _WRITE) & file_rights)
    return ruleset


def enforce(ruleset: int) -> None:
    """Confine this process by the ruleset. That can't be undone."""
    syscall(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        target = os.open(path, os.O_PATH)
    except OSError:
        return  # The path is missing or closed to this user, so there is nothing to allow.
    if not stat.S_ISDIR(os.fstat(target).st_mode):
        rights &= _RIGHTS_OF_A_FILE
    syscall(_ADD_RULE, ruleset, _RULE_PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
    os.close(target)
