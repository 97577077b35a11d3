"""Decides which files the test and the student's code have in common.

The student's code gets the exercise's `shared_files`, the files that the test writes, and those of
the teacher's data files that the test names in a call. The test gets the files that the student's
code writes, except any that Python could run.
"""

import os
import re
from json import dumps, loads  # bound now, because a test may patch them
from pathlib import PurePath

from grader.kinds.tests.tester.setting import TEMPORARY, Setting
from grader.sandbox.guest.objects.files import MAX_FILES, Content, WatchedFolder
from grader.sandbox.guest.objects.values import GarbledError, TooLargeError

_RUNNABLE = (".py", ".pyc", ".pyw", ".pyd", ".so", ".dll", ".pth", "-info", "__pycache__")
_UNSAFE_PART = re.compile(r"[\\\0]" if os.name == "posix" else r"[\\\0:~]|[. ]$")
_MAX_NAMED_ARGUMENTS = 50
_MAX_PATH = 1000


class Sharing:
    """The files of one test."""

    def __init__(self, setting: Setting) -> None:
        self.written_to = False  # Until the test writes, there is no need to look for changes.
        self.conflicts: set[str] = set()  # the teacher's files that the student has written too
        self._setting = setting
        self._folder: WatchedFolder | None = None
        self._shared = set(setting.shared_files)
        self._heard: list[str] = []
        self._heard_plainly = ""

    def note_message(self, text: str) -> None:
        """Remember what the student's side has said, for `was_named_by_student`."""
        self._heard.append(text)

    def was_named_by_student(self, word: str) -> bool:
        """Whether a name may have come from the student's code, and not from the test."""
        if self._heard:  # JSON has several spellings for a letter, so write it anew.
            plain = [dumps(loads(text), ensure_ascii=False) for text in self._heard]
            self._heard_plainly += "".join(plain).lower()
            self._heard.clear()
        if word.lower() not in self._heard_plainly:  # This is far quicker than the search below.
            return False
        pattern = rf"(?:(?<![\w.-])|(?<=\\[nrt])){re.escape(word.lower())}(?![\w-])"
        return re.search(pattern, self._heard_plainly) is not None

    def is_private(self, name: str) -> bool:
        """Whether this is a teacher's file that the student's code has not been given."""
        return name in self._setting.teachers_files and name not in self._shared

    def may_be_written(self, name: str) -> bool:
        """Whether the student's code may change this file, through an object of the test's."""
        if any(self.is_private(own) for own in self._setting.teachers_files if _is_in(own, name)):
            return False
        return not _could_be_run(name)

    def before_writing(self) -> None:
        """The test is about to change something in its folder."""
        self._watched()
        self.written_to = True

    def changes(self) -> list[tuple[str, Content]]:
        """What the test has changed since the last message."""
        if not self.written_to:
            return []
        changes = self._watched().changes()
        self._shared.update(name for name, _ in changes)
        return changes

    def files_named_in(self, arguments: list[object]) -> list[tuple[str, Content]]:
        """The teacher's data files that these arguments name, which are shared from now on."""
        found: list[tuple[str, Content]] = []
        for argument in arguments[:_MAX_NAMED_ARGUMENTS]:
            if type(argument) is list or type(argument) is tuple:
                paths = [item for item in argument[:_MAX_NAMED_ARGUMENTS] if _could_be_path(item)]
            else:
                paths = [argument] if _could_be_path(argument) else []
            for path in paths:
                for name in self._private_files_at(path):
                    self._shared.add(name)
                    found.append((name, self._watched().read(name)))
        return found

    def _private_files_at(self, path: str | PurePath) -> list[str]:
        name = self._setting.name_of(str(path))
        if not name:
            return []
        names = [name]
        if name not in self._setting.teachers_files:
            names = [n for n in self._setting.teachers_files if n.startswith(name + "/")]
            # The word "test" is seldom meant as a folder, and tests lie in no folder of data.
            is_a_word = type(path) is str and path.isalnum()
            if is_a_word and any(name.endswith(".py") for name in names):
                return []
        names = [n for n in names if self.is_private(n) and not n.endswith(".py")]
        if not names or self.was_named_by_student(name.rpartition("/")[2]):
            return []
        return sorted(n for n in names if n not in self._setting.test_files)

    def take(self, name: object, content: object) -> None:
        """Make a change that the student's code has made in its own folder."""
        if type(name) is not str or not (content in (None, True) or type(content) is bytes):
            raise GarbledError("a file has an unknown form")
        parts = name.lower().split("/")
        if any(part in ("", ".", "..") for part in parts):
            raise GarbledError("a file lies outside the folder")
        if _could_be_run(name):
            return
        if name == TEMPORARY and content is not True:
            return
        for own in self._setting.teachers_files:
            if own.lower() == name.lower() and self.is_private(own):
                self.conflicts.add(own)
                return
        folder = self._watched()
        if len(folder.known) >= MAX_FILES:
            raise TooLargeError("there are too many files")
        try:
            folder.write(name, content)
        except OSError:
            return  # Such as a folder that still holds a teacher's files here.

    def _watched(self) -> WatchedFolder:
        if self._folder is None:
            self._folder = WatchedFolder(self._setting.root)
        return self._folder


def _is_in(name: str, folder: str) -> bool:
    return not folder or f"{name}/".lower().startswith(f"{folder}/".lower())


def _could_be_run(name: str) -> bool:
    """Whether Python might import or obey a file of this name, however the system spells it."""
    parts = name.lower().split("/")
    return any(part.endswith(_RUNNABLE) or _UNSAFE_PART.search(part) for part in parts)


def _could_be_path(value: object) -> bool:
    if type(value) is str:
        return 0 < len(value) < _MAX_PATH and "\0" not in value
    return issubclass(type(value), PurePath)
