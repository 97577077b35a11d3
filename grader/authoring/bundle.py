"""Gathers the files that an assignment.toml names, for a copy that needs nothing outside itself.

`new`, `reseed`, the kit and the autograder zip all get a teacher's files through this.
"""

import os
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from grader.assignment import scripts
from grader.assignment.case_files import IGNORED_NAMES
from grader.authoring import case_tables
from grader.common.errors import AssignmentError
from grader.kinds.editing import CaseTable
from grader.loading import load as loading


class Bundle:
    """Files from the assignment in `folder`. `files` holds them by their paths in the copy.

    A file inside the folder keeps its path. One from outside keeps its name, which cases can see,
    and moves to a new subfolder that is named after `outside`.
    """

    def __init__(self, folder: Path, outside: str) -> None:
        self.files: dict[str, bytes] = {}
        self._folder = folder
        names = (outside if number == 1 else f"{outside}-{number}" for number in count(1))
        self._free_names = (name for name in names if not (folder / name).exists())
        self._moved: dict[Path, str] = {}  # where the files from each outside folder go

    def add(self, written: str, *, with_imports: bool = False) -> str:
        """Add a file or a folder, given its path in assignment.toml. Returns its new path."""
        name = as_posix(written)
        source = self._folder / name
        if is_outside(written):
            if not source.exists():
                raise AssignmentError(f"{self._folder / loading.CONFIG}: no such file: {written}")
            if source.parent not in self._moved:
                self._moved[source.parent] = next(self._free_names)
            name = PurePosixPath(self._moved[source.parent], Path(os.path.abspath(source)).name)
        if with_imports and source.is_file():
            for path, content in scripts.as_files(scripts.gather(source)).items():
                self.files[str(name.parent / path)] = content
        self.files |= read_tree(source, name)
        return str(name)

    def add_inputs(self, table: CaseTable) -> dict[str, Any]:
        """Add a case's input files. Returns its table with their new paths."""
        return case_tables.map_inputs(table, self.add)


def as_posix(written: str) -> PurePosixPath:
    """A path from assignment.toml, which may have been typed with backslashes."""
    return PurePosixPath(written.replace("\\", "/"))


def is_outside(written: str) -> bool:
    """Whether a path from assignment.toml may lead out of its folder."""
    path = Path(as_posix(written))
    return path.is_absolute() or ".." in path.parts


def read_tree(source: Path, name: PurePosixPath) -> dict[str, bytes]:
    """A file, or the files in a folder, by the paths that they get if `source` is called `name`."""
    if source.is_file():
        return {str(name): source.read_bytes()}
    files: dict[str, bytes] = {}
    for parent, folders, names in os.walk(source):
        place = name / Path(parent).relative_to(source).as_posix()
        folders[:] = sorted(
            f for f in set(folders) - IGNORED_NAMES if not Path(parent, f).is_symlink()
        )
        names = sorted(n for n in set(names) - IGNORED_NAMES if Path(parent, n).is_file())
        files |= {str(place / each): Path(parent, each).read_bytes() for each in names}
        if not folders and not names:
            files[str(place / ".gitkeep")] = b""  # Git would drop an empty folder.
    return files
