"""Notices what changes in a folder, so that the other process can change its own alike.

The test and the student's code each have a working folder that the other can't open. A file that
either one writes is sent across with the next message.
"""

from __future__ import annotations

# These are bound now, because a test may replace them with mocks.
from io import FileIO
from os import mkdir, rmdir, scandir, sep, stat, unlink
from time import time_ns

from .values import TooLargeError

MAX_FILES = 5_000
MAX_FILE_BYTES = 12 << 20
# A file that is written twice within one tick of the clock keeps its stamp.
_TICK_NS = 50_000_000
_FOLDER = (-1, 0, 0)

Stamp = tuple[int, int, int]
# A file's content, True for a folder, or None for something that was removed.
Content = bytes | bool | None


class WatchedFolder:
    """A folder, and what it held when the other side last heard of it. Names use "/"."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.known: dict[str, Stamp] = self._scan()
        self._fresh: dict[str, bytes] = {}  # the content of files whose stamp proves nothing yet

    def changes(self) -> list[tuple[str, Content]]:
        """What was removed, innermost first, and then what was made, outermost first."""
        before, now, fresh = self.known, self._scan(), self._fresh
        if now == before and not fresh:
            return []
        self.known, self._fresh = now, {}
        changes: list[tuple[str, Content]] = []
        for name in sorted(before, reverse=True):
            if name not in now or (now[name] == _FOLDER) != (before[name] == _FOLDER):
                changes.append((name, None))
        for name, stamp in now.items():
            if stamp != before.get(name) or name in fresh:
                content = self.read(name)
                self._note_if_fresh(name, content)
                if stamp != before.get(name) or content != fresh[name]:
                    changes.append((name, content))
        return changes

    def changed_names(self) -> set[str]:
        """The same, without reading any file, for a folder whose files were all given old times."""
        before, self.known = self.known, self._scan()
        return {name for name, _ in before.items() ^ self.known.items()}

    def accept(self, name: str) -> None:
        """Take a file as it is now for the known one."""
        self.known[name] = _stamp(self._locate(name))
        self._fresh.pop(name, None)

    def is_folder(self, name: str) -> bool:
        return self.known.get(name) == _FOLDER

    def read(self, name: str) -> Content:
        if self.is_folder(name):
            return True
        if self.known[name][0] > MAX_FILE_BYTES:
            raise TooLargeError("a file is far too large")
        with FileIO(self._locate(name)) as file:
            return file.readall()

    def write(self, name: str, content: Content) -> None:
        """Make a change, which `changes` will then not report. Missing folders are made."""
        path = self._locate(name)
        if content is None:
            if name in self.known:
                remove = rmdir if self.is_folder(name) else unlink
                remove(path)
                del self.known[name]
            return
        parent = name.rpartition("/")[0]
        if parent and parent not in self.known:
            self.write(parent, True)
        if isinstance(content, bytes):
            with FileIO(path, "w") as file:
                file.write(content)
            self.known[name] = _stamp(path)
            self._note_if_fresh(name, content)
        elif not self.is_folder(name):
            mkdir(path)
            self.known[name] = _FOLDER

    def _note_if_fresh(self, name: str, content: Content) -> None:
        if isinstance(content, bytes) and time_ns() - self.known[name][1] < _TICK_NS:
            self._fresh[name] = content

    def _locate(self, name: str) -> str:
        return self.path + sep + name.replace("/", sep)

    def _scan(self) -> dict[str, Stamp]:
        found: dict[str, Stamp] = {}
        folders = [""]
        for prefix in folders:  # The list grows as further folders are found.
            with scandir(self._locate(prefix)) as entries:
                for entry in entries:
                    if entry.is_file(follow_symlinks=False):
                        found[prefix + entry.name] = _stamp(entry.path)
                    elif entry.is_dir(follow_symlinks=False) and entry.name != "__pycache__":
                        found[prefix + entry.name] = _FOLDER
                        folders.append(f"{prefix}{entry.name}/")
            if len(found) > MAX_FILES:
                raise TooLargeError("there are too many files")
        return found


def _stamp(path: str) -> Stamp:
    facts = stat(path)
    return facts.st_size, facts.st_mtime_ns, facts.st_ino
