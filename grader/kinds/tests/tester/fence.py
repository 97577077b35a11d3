"""Keeps a student's code from acting through the tester, which is not confined.

A test may hand the student a mock that wraps the real `open`, or open a path that the student's
code has returned. Python reports each such act to an audit hook, and this is that hook.
"""

import os
import site
import sys
from pathlib import Path
from typing import Any

from grader.kinds.tests.tester.importing import Student
from grader.kinds.tests.tester.link import Link
from grader.sandbox.guest.objects import values

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_CHANGING_EVENTS = (
    *("os.mkdir", "os.remove", "os.rmdir", "os.rename", "os.truncate", "os.chmod", "os.utime"),
    *("os.link", "os.symlink", "shutil.rmtree", "sqlite3.connect"),
)
_PROCESS_EVENTS = (
    *("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork"),
    *("os.startfile", "_winapi.CreateProcess"),
)
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_LIBRARIES = (_STANDARD_LIBRARY, *(folder + os.sep for folder in site.getsitepackages()))
_GRADER = str(Path(__file__).parents[3]) + os.sep
_absolute, _decode = os.path.abspath, os.fsdecode


class FencedError(PermissionError):
    """A file that may not be opened. `by_student` is True if the student's code chose it."""

    by_student = False


class Fence:
    """The tester's audit hook. It acts only while a test runs."""

    def __init__(self, student: Student) -> None:
        self.denied: list[FencedError] = []
        self._student = student
        self._setting = student.setting
        self._handlers: dict[str, Any] = {
            "open": self._opening,
            "exec": self._executing,
            "pickle.find_class": self._unpickling,
            "os.putenv": self._setting_variable,
            "os.unsetenv": self._setting_variable,
            **dict.fromkeys(["socket.connect", "socket.bind", "socket.sendto"], self._connecting),
            **dict.fromkeys(_CHANGING_EVENTS, self._changing),
            **dict.fromkeys(_PROCESS_EVENTS, self._starting_a_process),
        }

    def install(self) -> None:
        handlers, student = self._handlers, self._student

        def hook(event: str, args: tuple[object, ...]) -> None:
            if event in handlers and student.link:
                handlers[event](student.link, *args)

        sys.addaudithook(hook)

    def _opening(self, link: Link, path: Any, _mode: object, flags: int) -> None:
        if isinstance(path, int) or link.own_file_work:
            return
        if flags & _WRITING:
            self._changing(link, path)
            return
        text = _absolute(_decode(path))
        name = self._setting.name_of(text)
        if name in link.sharing.conflicts:
            link.refuse(
                f"{name} is read, which lies among your files and is the student's to write"
            )
        if name in self._setting.students_files:
            link.influenced = True
        if name is None and text.startswith(_LIBRARIES) and not text.startswith(_GRADER):
            return
        if name is not None and not link.sharing.is_private(name) and "__pycache__" not in name:
            return
        if text.endswith((".py", ".pyc")) and not link.serving and _is_importing():
            return
        by_student = type(path) is bytes or link.sharing.was_named_by_student(Path(text).name)
        if by_student or link.serving:
            self._deny(name or text, by_student)

    def _changing(self, link: Link, *args: Any) -> None:
        if link.own_file_work:
            return
        paths = [_decode(arg) for arg in args[:2] if isinstance(arg, str | bytes | os.PathLike)]
        for path in paths:
            name = self._setting.name_of(path)
            if path in (os.devnull, ":memory:") or ("__pycache__" in path and not link.serving):
                continue
            is_scratch = _absolute(path).startswith(self._setting.scratch + os.sep)
            if name is None and is_scratch and not link.serving:
                continue
            if name is None or (link.serving and not link.sharing.may_be_written(name)):
                self._deny(name or path, link.sharing.was_named_by_student(Path(path).name))
            link.sharing.before_writing()

    def _deny(self, name: str, by_student: bool) -> None:
        error = FencedError(13, "Permission denied", name)
        error.by_student = by_student
        self.denied.append(error)
        raise error

    def _executing(self, link: Link, code: Any) -> None:
        if self._student.file_at(getattr(code, "co_filename", "")):
            link.refuse("the student's file is run in the tests' own process")

    def _unpickling(self, link: Link, module: str, name: str) -> None:
        try:
            if name != "type":
                values.safe_class(f"{module}:{name}")
                return
        except values.GarbledError:
            pass
        link.refuse(f"{module}.{name} is unpickled")

    def _setting_variable(self, link: Link, name: Any, value: Any = None) -> None:
        link.surroundings.note_variable(_decode(name), None if value is None else _decode(value))

    def _connecting(self, link: Link, *_: object) -> None:
        if link.serving:
            raise PermissionError("the code under test may not use the network")

    def _starting_a_process(self, link: Link, *_: object) -> None:
        if link.serving:
            raise PermissionError("the code under test may not start a process")
        if not _is_importing_a_library():
            link.refuse("another process is started")


def _is_importing() -> bool:
    """Whether it is the import system, or pytest's part of it, that opens the file."""
    opener: str = sys._getframe(3).f_globals.get("__name__", "")
    return opener.startswith(("importlib.", "_pytest.", "pathlib"))


def _is_importing_a_library() -> bool:
    """Some libraries ask a program about the system as they are imported."""
    frame: Any = sys._getframe(3)
    while frame and frame.f_code.co_filename.startswith(_LIBRARIES):
        if frame.f_code.co_name == "<module>":
            return True
        frame = frame.f_back
    return False
