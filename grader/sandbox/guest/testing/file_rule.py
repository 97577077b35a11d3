"""An audit hook that stops a student's code from reading the tests and their data files.

This is a course rule, not a security boundary: the kernel allows the whole folder, and decoys catch
code that bypasses the hook. The student's code may read a file that is shared, that a test passes
in by path, that was written during the run, or that no test reads.
"""

import errno
import os
import sys
from collections.abc import Container, Iterable
from functools import partial
from types import FrameType

_MAX_ARGUMENT_DEPTH = 3


class FileRule:
    """`guarded` has the full paths of the teacher's files, and whether each holds tests."""

    def __init__(self, root: str, guarded: dict[str, bool], students_code: Container[str]) -> None:
        self._root = root
        self._guarded = set(guarded)
        self._students_code = students_code  # the `co_filename`s of the student's files
        self._read_by_tests = {path for path, has_tests in guarded.items() if has_tests}
        self._read_by_student: set[str] = set()

    def install(self) -> None:
        # Python looks up `__cantrace__` on a hook at each event, which is slow on a bound method.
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
        elif self._contains_path(path, [sys.argv[1:], *_arguments(entry)], _MAX_ARGUMENT_DEPTH):
            return
        else:
            self._read_by_student.add(path)
        if path in self._read_by_student and path in self._read_by_tests:
            if entry is not None:  # It was refused, so it has read nothing.
                self._read_by_student.remove(path)
            name = os.path.relpath(path, self._root)
            raise PermissionError(errno.EACCES, f"your code may not read the tests' file {name}")

    def _students_entry(self) -> FrameType | None:
        """The frame where a test called the student's code, or None if that code isn't running."""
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

    def _contains_path(self, path: str, values: Iterable[object], depth: int) -> bool:
        """Whether the values include the path or one of its parent folders, `depth` levels deep."""
        for value in values:
            if isinstance(value, str | os.PathLike):
                given = os.fsdecode(value)
                if given and f"{path}{os.sep}".startswith(os.path.abspath(given) + os.sep):
                    return True
            elif depth and self._contains_path(path, _parts(value), depth - 1):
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
