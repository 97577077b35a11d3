"""The file that an exercise asks for, and how well a student's file fits it by name and place.

This is all that intake knows of an exercise.
"""

import re
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePosixPath
from posixpath import splitext
from unicodedata import normalize

from msgspec import Struct

from grader.common import text
from grader.common.errors import UsageError
from grader.intake import archives
from grader.intake.entries import Entry
from grader.model.assignment import Assignment, Exercise

# What browsers, file managers and Canvas add to the name of a second copy.
_COPY_SUFFIX = re.compile(r"( ?\(\d+\)|-\d+|( -)? cop(y|ia)( \d+)?| \d+)+$", re.IGNORECASE)
_ENDINGS = re.compile(r"(\.txt|\.py|\.pyw|\.ipynb|\.ipynb\.json)+$")
_CODE_ENDINGS = ".py", ".py.txt", ".ipynb"
_WILDCARD = re.compile(r"[*?\[]")
# Courses hand out a copy of pypng's single file. The grader has that library installed.
_INSTALLED = "png"


class Fit(IntEnum):
    """How well a file's name fits program01.py, say. Lower is better."""

    EXACT = 0
    OTHER_FORMAT = 1  # program01.ipynb
    MANGLED = 2  # "program01 (1).py", Program01.PY, program01.py.txt
    SIMILAR = 3  # program01.eng.py
    OTHER = 4  # any other Python file


class WantedFile(Struct, frozen=True, cache_hash=True):
    """What one exercise asks a student for."""

    name: str  # such as "bank.py"
    folder: tuple[str, ...]  # ("src",), if it asks for src/bank.py
    prefix: str  # the exercise's name, in a homework of several
    pattern: tuple[str, ...]  # the path pattern, one name at a time; () if there is none
    required_names: tuple[str, ...]
    provided: frozenset[str]  # the modules that the student need not hand in
    starter: str
    further_files: tuple[str, ...] = ()  # those that cases use, whatever the main file imports

    @property
    def path(self) -> str:
        """What messages call the file."""
        if len(self.pattern) > 1:
            return "/".join((*self.pattern[:-1], self._name_in_pattern or self.name))
        return "/".join((*self.folder, self.name))

    @property
    def kit_folder(self) -> tuple[str, ...]:
        """The folder that the file has in a student's kit."""
        return PurePosixPath(self.prefix).parts + self.folder

    def depth_in(self, folder: tuple[str, ...]) -> int:
        """How far the working folder lies above `folder`: 1 for src/bank.py, if that is src."""
        return len(self.folder) if folder[-len(self.folder) :] == self.folder else 0

    @property
    def _name_in_pattern(self) -> str:
        return self.pattern[-1] if self.pattern and not _WILDCARD.search(self.pattern[-1]) else ""

    @lru_cache(maxsize=1 << 14)  # noqa: B019 (All the students have much the same names.)
    def fit(self, name: str) -> Fit | None:
        """How well a file's name fits. None means that the file can't be the one."""
        if name in (self.name, self._name_in_pattern):
            return Fit.EXACT
        if name == "conftest.py" or name.removesuffix(".py") in self.provided:
            return None
        lower = _normalized(name).strip()
        stem = _ENDINGS.sub("", lower)
        asked = _ENDINGS.sub("", _normalized(self._name_in_pattern or self.name))
        if lower != _normalized(self.name) and name in (f"{asked}.py", f"{asked}.ipynb"):
            return Fit.OTHER_FORMAT
        if asked in (stem, _COPY_SUFFIX.sub("", stem).removesuffix(".py")):
            is_code = ".py" in lower or ".ipynb" in lower
            return Fit.MANGLED if is_code else Fit.OTHER  # answer.txt may be prose.
        if not lower.endswith(_CODE_ENDINGS):
            return None
        if asked in stem and not stem.startswith("test") and not self.is_numbered_otherwise(name):
            return Fit.SIMILAR
        return Fit.OTHER

    def is_numbered_otherwise(self, name: str) -> bool:
        """Whether the name is that of another exercise in a series, like program02.py."""
        stem = _ENDINGS.sub("", _normalized(name))
        return differ_in_numbers(stem, _ENDINGS.sub("", _normalized(self.name)))

    def is_in_own_folder(self, entry: Entry) -> bool:
        """Whether the file lies in a folder that the pattern, the kit or `file` names."""
        folder = plain_folder(entry)
        if len(self.pattern) > 1 and _ends_with(folder, self.pattern[:-1]):
            return True
        if self.prefix:
            return _normalized(self.prefix) in map(_normalized, folder)
        return bool(self.folder) and folder[-len(self.folder) :] == self.folder

    def matches_pattern(self, entry: Entry) -> bool:
        """Whether the pattern allows the file. A name that is nearly right is allowed too."""
        if not self.pattern:
            return True
        if not _ends_with(plain_folder(entry), self.pattern[:-1]):
            return False
        fit = self.fit(entry.name)
        if fit is not None and fit < Fit.OTHER:
            return True
        return fnmatchcase(_normalized(entry.name), _normalized(self.pattern[-1]))

    def allowed(self, files: list[Entry]) -> list[Entry]:
        """The files that the path pattern leaves to choose among."""
        matching = [entry for entry in files if self.matches_pattern(entry)]
        if matching:
            return matching
        # A file that was uploaded on its own, or that lies in a kit, has lost its folders.
        return [entry for entry in files if plain_folder(entry) in ((), self.kit_folder)]


def wanted_file(exercise: Exercise, pattern: str = "") -> WantedFile:
    file = PurePosixPath(exercise.file)
    return WantedFile(
        name=file.name,
        folder=file.parent.parts,
        prefix=exercise.prefix,
        pattern=_split_pattern(pattern or exercise.path),
        required_names=tuple(exercise.required_names),
        provided=frozenset([*exercise.provides, _INSTALLED]),
        starter=text.decode(exercise.starter or b""),
        further_files=exercise.further_files,
    )


def wanted_files(assignment: Assignment, pattern: str = "") -> list[WantedFile]:
    """One for each exercise. `pattern` takes the place of the exercises' own `path`."""
    wanted = [wanted_file(exercise, pattern) for exercise in assignment.exercises]
    if pattern and len(wanted) > 1 and not _WILDCARD.search(wanted[0].pattern[-1]):
        example = "/".join((*wanted[0].pattern[:-1], "*.py"))
        raise UsageError(
            f"the pattern {pattern} names one file, and the homework has {len(wanted)} exercises. "
            f"Give one such as {example}"
        )
    return wanted


def is_in_anothers_folder(entry: Entry, wanted: WantedFile, exercises: list[WantedFile]) -> bool:
    """Whether the file lies in the folder of one of the `exercises`, but not in `wanted`'s."""
    if wanted.is_in_own_folder(entry):
        return False
    return any(other.is_in_own_folder(entry) for other in exercises)


def original_name(path: str) -> str:
    """The path without the suffix of a second copy: "helper (1).py" gives "helper.py"."""
    stem, ending = splitext(path)
    return _COPY_SUFFIX.sub("", stem) + ending


def copy_suffix(name: str) -> str:
    """What marks the name as a second copy's, such as " (1)"."""
    return splitext(name)[0].removeprefix(splitext(original_name(name))[0])


def plain_folder(entry: Entry) -> tuple[str, ...]:
    """The folder that a file lies in. An archive on the way is not a folder."""
    return tuple(part for part in entry.folder if not archives.is_archive(part))


def differ_in_numbers(one: str, other: str) -> bool:
    """Whether two names are alike but for their numbers, as homework01 and homework02 are."""
    if re.sub(r"\d+", "#", one) != re.sub(r"\d+", "#", other):
        return False
    return re.findall(r"[1-9]\d*", one) != re.findall(r"[1-9]\d*", other)


def _split_pattern(pattern: str) -> tuple[str, ...]:
    parts = PurePosixPath(pattern.replace("\\", "/").strip("/")).parts
    if parts and (parts[-1] == "**" or not parts[-1].lower().endswith((*_CODE_ENDINGS, "*"))):
        return (*parts, "*")  # It names a folder.
    return parts


def _ends_with(folder: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    """Whether the last names of `folder` match. `**` stands for any number of folders."""
    if not pattern:
        return True
    if pattern[-1] == "**":
        return any(_ends_with(folder[:end], pattern[:-1]) for end in range(len(folder) + 1))
    if not folder or not fnmatchcase(_normalized(folder[-1]), _normalized(pattern[-1])):
        return False
    return _ends_with(folder[:-1], pattern[:-1])


def _normalized(name: str) -> str:
    return normalize("NFC", name).lower()
