"""The tests' root: a private copy of the teacher's files, which the tester works in."""

import os
from pathlib import Path

from grader.kinds.tests.tester.setting import TEMPORARY
from grader.sandbox.guest.objects.files import Content, WatchedFolder

# pytest's cache of rewritten assertions holds as long as a file's size and time are the same.
_LONG_AGO = (10**9, 10**9)


class Root:
    """Puts the folder back as it should be before each test, whatever the last one did to it."""

    def __init__(self, path: Path, files: dict[str, bytes]) -> None:
        path.mkdir()
        self._folder = WatchedFolder(str(path))
        self._wanted: dict[str, Content] = {TEMPORARY: True}
        for name, content in files.items():
            self.put(name, content)
        self._folder.write(TEMPORARY, True)

    def put(self, name: str, content: bytes) -> None:
        """Make a file part of the folder."""
        if self._wanted.get(name) == content:
            return
        self._wanted[name] = content
        for parent in Path(name).parents[:-1]:
            self._wanted[parent.as_posix()] = True
        self._write(name)

    def restore(self) -> None:
        changed = self._folder.changed_names()
        for name in sorted(changed, reverse=True):  # A folder's files come before it.
            if self._wanted.get(name) is not True or not self._folder.is_folder(name):
                self._folder.write(name, None)
        for name in sorted(changed):
            if name in self._wanted:
                self._write(name)

    def _write(self, name: str) -> None:
        self._folder.write(name, self._wanted[name])
        if self._wanted[name] is not True:
            os.utime(os.path.join(self._folder.path, name), _LONG_AGO)
            self._folder.accept(name)
