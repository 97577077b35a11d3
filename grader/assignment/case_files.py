"""The files of one case: which are copied into its working folder, and which are read back."""

import os
from collections.abc import Mapping
from datetime import date, time
from pathlib import Path, PurePosixPath, PureWindowsPath

from grader.common.errors import AssignmentError

# Files that a file manager, Git or Python leaves in a folder are not inputs.
IGNORED_NAMES = {"__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini", ".git", ".gitkeep"}


def file_argument(arg: object) -> tuple[str, str] | None:
    """("input" or "output", path) if an argument stands for a file."""
    match arg:
        case {"input": str(path), **rest} if not rest:
            return "input", path
        case {"output": str(path), **rest} if not rest:
            return "output", path
    return None


def read_input(path: Path) -> dict[str, bytes]:
    """A file as {"": content}; or a folder's files by their paths, with "/" for a folder."""
    if not path.is_dir():
        return {"": path.read_bytes()}
    contents = {}
    for parent, folders, files in os.walk(path):
        inside = Path(parent).relative_to(path).as_posix()
        prefix = "/" if inside == "." else f"/{inside}/"
        contents[prefix] = b""
        folders[:] = set(folders) - IGNORED_NAMES
        for name in set(files) - IGNORED_NAMES:
            contents[prefix + name] = Path(parent, name).read_bytes()
    return dict(sorted(contents.items()))


class CaseFiles:
    """Gives each of a case's files a name of its own in the working folder.

    Paths are read from `folder`, unless `made` has them: a strategy or a generator makes its own.
    """

    def __init__(self, folder: Path, made: Mapping[str, bytes] | None = None) -> None:
        self.inputs: dict[str, bytes] = {}
        self.outputs: list[str] = []
        self._folder = folder
        self._made = made or {}
        self._names: dict[str, str] = {}  # by the path that the teacher wrote

    def add_output(self, written: str) -> str:
        path = PureWindowsPath(written)
        if path.anchor or ".." in path.parts or not path.parts or "\0" in written:
            raise AssignmentError(
                f"the output {written!r} must be a relative path with no '..' in it"
            )
        if path.as_posix() not in self.outputs:
            self.outputs.append(path.as_posix())
        return path.as_posix()

    def add_input(self, written: str) -> None:
        """Copy a file or a folder in under its own name, which is never changed."""
        path = written.replace("\\", "/")
        name = PurePosixPath(path).name
        if name in ("", ".."):
            raise AssignmentError(f"inputs: {written!r} must end in a file's or a folder's name")
        if self._is_taken(name, list(self.inputs)):
            raise AssignmentError(f"inputs: two of them are called {name}. Rename one")
        self._copy(path, name)

    def place_arguments(self, args: list[object]) -> list[object]:
        """The arguments, with each `{ input = ... }` and `{ output = ... }` as a file's name."""
        self._reserve_outputs(args)
        return [self._place(arg) for arg in args]

    def _reserve_outputs(self, arg: object) -> None:
        file = file_argument(arg)
        if isinstance(arg, list):
            for item in arg:
                self._reserve_outputs(item)
        elif file and file[0] == "output":
            self.add_output(file[1])

    def _place(self, arg: object) -> object:
        if isinstance(arg, list):
            return list(map(self._place, arg))
        match file_argument(arg):
            case "output", path:
                return self.add_output(path)
            case "input", path:
                return self._place_input(path.replace("\\", "/"))
        _refuse_dates(arg)
        return arg

    def _place_input(self, path: str) -> str:
        """The function gets this file's name as an argument, so it is renamed on a clash."""
        if path not in self._names:
            name = PurePosixPath(path).name
            while self._is_taken(name, [*self.inputs, *self.outputs]):
                name = f"in-{name}"
            self._copy(path, name)
        return self._names[path]

    def _copy(self, path: str, name: str) -> None:
        contents = {
            made.removeprefix(path): content
            for made, content in self._made.items()
            if made == path or made.startswith(f"{path}/")
        }
        try:
            contents = contents or read_input(self._folder / path)
        except (OSError, ValueError):
            raise AssignmentError(f"no such file: {path}") from None
        self.inputs |= {name + inside: content for inside, content in contents.items()}
        self._names[path] = name

    @staticmethod
    def _is_taken(name: str, paths: list[str]) -> bool:
        return name.casefold() in (path.partition("/")[0].casefold() for path in paths)


def _refuse_dates(arg: object) -> None:
    """TOML has dates and times, but they can't be serialized for the sandbox."""
    if isinstance(arg, dict):
        arg = list(arg.values())
    if isinstance(arg, list):
        for item in arg:
            _refuse_dates(item)
    if isinstance(arg, date | time):
        raise AssignmentError(
            f"{arg} can't be an argument. Put it in quotes, or write the case as `code`"
        )
