"""Landlock: which files a process may open. See landlock(7)."""

import os
import stat
import struct

from .kernel import syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _RULE_PATH_BENEATH = 1

_WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << n for n in range(1, 6))
_MAKE_DIR, _MAKE_REG, _REFER, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14
_READ = _READ_FILE | _READ_DIR
_OWN = _READ | _WRITE_FILE | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_REG | _REFER | _TRUNCATE
_FOR_FILES = _READ_FILE | _WRITE_FILE | _TRUNCATE

# How many file rights each version knows. All that it knows are denied unless a rule grants them.
_KNOWN_RIGHTS = {1: 13, 2: 14, 3: 15, 4: 15}
_TCP_SINCE, _SCOPES_SINCE = 4, 6


def version() -> int:
    """The kernel's Landlock ABI, or 0 if it has none."""
    try:
        return syscall(_CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def build(readable: list[str], writable: list[str]) -> int:
    """Return a ruleset that allows only these paths, and all that lies under them."""
    abi = version()
    handled = (1 << _KNOWN_RIGHTS.get(abi, 16)) - 1
    tcp, scopes = (0b11 if abi >= since else 0 for since in (_TCP_SINCE, _SCOPES_SINCE))
    attributes = struct.pack("QQQ", handled, tcp, scopes)
    ruleset = syscall(_CREATE_RULESET, attributes, len(attributes), 0)
    for paths, rights in (readable, _READ), (writable, _OWN):
        for path in paths:
            _allow(ruleset, path, rights & handled)
    return ruleset


def enforce(ruleset: int) -> None:
    syscall(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        target = os.open(path, os.O_PATH)
    except OSError:
        return  # What can't be reached now stays out of reach.
    if not stat.S_ISDIR(os.fstat(target).st_mode):
        rights &= _FOR_FILES
    syscall(_ADD_RULE, ruleset, _RULE_PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
    os.close(target)
