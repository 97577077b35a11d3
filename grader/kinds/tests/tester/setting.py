"""What a tester is told when it starts, and how it says that a test can't be run as it is."""

import os
from dataclasses import dataclass
from functools import cached_property
from io import FileIO

TEMPORARY = ".tmp"  # the folder in the root that holds `tmp_path` and temporary files
# The files that pytest takes settings from, each with a text that it must hold.
CONFIGURATIONS = {
    "pytest.toml": "",
    "pytest.ini": "",
    "pyproject.toml": "[tool.pytest",
    "tox.ini": "[pytest]",
    "setup.cfg": "[tool:pytest]",
}


@dataclass(frozen=True)
class Setting:
    """Where the teacher's files are, and which modules are the student's. Names use "/"."""

    scratch: str  # the tester's own folder
    teachers_files: frozenset[str]
    test_files: frozenset[str]
    shared_files: frozenset[str]  # those of them that the student's code always gets
    students_files: dict[str, str]  # for each name in the root, the name that the sandbox knows
    own_builtins: frozenset[str]  # builtins' names that a solution is meant to define
    words: frozenset[str]  # all the identifiers in the teacher's Python files
    patched_owners: frozenset[str]  # what they patch in. Some of these are libraries.
    can_fork: bool

    @cached_property
    def root(self) -> str:
        # Hypothesis takes no hints from the constants in a folder of this name.
        return os.path.join(self.scratch, "tests")

    def name_of(self, path: str) -> str | None:
        """The name that a path has in the root: "" for the root itself, and None outside it."""
        path = _absolute(path)
        if path == self.root:
            return ""
        if path.startswith(self.root + os.sep):
            return path[len(self.root) + 1 :].replace(os.sep, "/")
        return None

    def is_teachers_code(self, filename: str) -> bool:
        """Whether code that was compiled under this name is a test, or a helper or a doctest."""
        return filename.startswith((self.root + os.sep, "<doctest "))

    def path_of(self, name: str) -> str:
        return self.root + os.sep + name.replace("/", os.sep)

    def read(self, name: str) -> str:
        """The text of a file in the root, where tests are kept in UTF-8."""
        with FileIO(self.path_of(name)) as file:
            return file.readall().decode(errors="replace")


_absolute = os.path.abspath  # bound now, because a test may patch it
