"""The rule that a student's code leaves the tests, and the files that they read, alone.

It is a course rule and no fence: the kernel allows the whole folder, and decoys catch a way round.
A file is open to the student's code if it is shared, if a test passes its path in, if it has been
written during the run, or if no test reads it.
"""

import errno
import os
import sys
from collections.abc import Container, Iterable
from functools import partial
from types import FrameType

_DEEPEST_ARGUMENT = 3


class FileRule:
    """`guarded` has the full paths of the teacher's files, and whether each holds tests."""

    def __init__(self, root: str, guarded: dict[str, bool], students_code: Container[str]) -> None:
        self._root = root
        self._guarded = set(guarded)
        self._students_code = students_code  # by the names that its files were compiled under
        self._read_by_tests = {path for path, has_tests in guarded.items() if has_tests}
        self._read_by_student: set[str] = set()

    def install(self) -> None:
        # Python asks a hook for an attribute at each event, and a bare method is slow to say no.
        sys.addaudithook(partial(self._audit))

    def _audit(self, event: str, args: tuple[object, ...]) -> None:
        if event != "open":
            return
        file, _mode, flags = args
        if not isinstance(file, str | bytes | os.PathLike) or not isinstance(flags, int):
            return
        path = os.path.abspath(os.fsdecode(file))
        if path not in self._guarded:
            return
        if flags & os.O_TRUNC:
            self._guarded.remove(path)
        if flags & (os.O_TRUNC | os.O_WRONLY):
            return
        entry = self._students_entry()
        if entry is None:
            self._read_by_tests.add(path)
        elif self._is_among(path, [sys.argv[1:], *_arguments(entry)], _DEEPEST_ARGUMENT):
            return
        else:
            self._read_by_student.add(path)
        if path in self._read_by_student and path in self._read_by_tests:
            if entry is not None:  # It was refused, so it has read nothing.
                self._read_by_student.remove(path)
            name = os.path.relpath(path, self._root)
            raise PermissionError(errno.EACCES, f"your code may not read the tests' file {name}")

    def _students_entry(self) -> FrameType | None:
        """If the student's code is what is running, the call by which a test entered it."""
        entry = None
        frame: FrameType | None = sys._getframe()
        while frame:
            filename = frame.f_code.co_filename
            if filename in self._students_code:
                entry = frame
            elif filename.startswith(self._root + os.sep):
                break
            frame = frame.f_back
        return entry

    def _is_among(self, path: str, values: Iterable[object], depth: int) -> bool:
        """Whether the values hold the path, or that of a folder above it."""
        for value in values:
            if isinstance(value, str | os.PathLike):
                given = os.fsdecode(value)
                if given and f"{path}{os.sep}".startswith(os.path.abspath(given) + os.sep):
                    return True
            elif depth and self._is_among(path, _parts(value), depth - 1):
                return True
        return False


def _arguments(frame: FrameType) -> list[object]:
    code = frame.f_code
    # Two more, for *args and **kwargs, if its flags say that it has them.
    count = code.co_argcount + code.co_kwonlyargcount + (code.co_flags & 0xC).bit_count()
    return [frame.f_locals.get(name) for name in code.co_varnames[:count]]


def _parts(value: object) -> list[object]:
    if isinstance(value, dict):
        return list(value.values())[:100]
    if isinstance(value, list | tuple):
        return list(value[:100])
    return list(getattr(value, "__dict__", {}).values())[:100]
