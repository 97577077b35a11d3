"""Chooses the files beside a teacher's notebook that go into a run.

That folder may also hold solutions, exports, rosters and students' work. So a file goes only if
the teacher lists it or the notebook names it, and one that only hidden tests name stays hidden.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath

from msgspec import Struct

from grader.common import text
from grader.common.errors import AssignmentError
from grader.common.markers import ASSIGNMENT_MARKER, SKIPPED_FOLDER_MARKERS
from grader.notebooks import otter

_MAX_FILES = 5000
_MAX_TOTAL_BYTES = 200 << 20
_IGNORED_FOLDERS = "__pycache__", "submissions", "submitted", "autograded", "feedback"
_IGNORED_FILES = ASSIGNMENT_MARKER, "expected/recording.json"
# Files that may well be solutions, or exports of them. They go only if code names them in full.
_SOLUTION_LIKE = r"solution|soln|hidden|autograder|\.(py|pyc|html?|pdf|md|rmd|qmd|tex|docx?|zip)$"
# Files that may be the course's own records. They go only if the notebook mentions them.
_RECORD_LIKE = r"answer|roster|grade|score|marks|overrides"
_SECRET_REGION = re.compile(r"#\s*BEGIN (SOLUTION|HIDDEN TESTS)|#\s*SOLUTION\s*$", re.MULTILINE)
QUOTED_STRING = re.compile(r"""(?=["']([^"'\n]{1,200})["'])""")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%\d*[sd]")
_IMPORT = re.compile(r"^[ \t>.]*(?:from|import|%run|%load_ext|%aimport)[ \t]+(.+)", re.MULTILINE)
_WRITTEN = re.compile(r"^%%(?:writefile|file)[ \t]+(?:\./)?([^\s-]\S*)", re.MULTILINE)


class Mentions(Struct, frozen=True, dict=True):
    """The text in which a file may be named."""

    code: str
    prose: str = ""

    def names(self, path: PurePosixPath) -> bool:
        """Whether the file is named in full, or imported."""
        if path.suffix == ".py" and not self._imported.isdisjoint([path.parts[0], path.stem]):
            return True
        where = (
            self.code
            if re.search(_SOLUTION_LIKE, str(path).lower())
            else f"{self.code}\n{self.prose}"
        )
        whole_name = rf"(?<![\w.-]){re.escape(path.name)}(?![\w-]|\.\w)"
        # A name with no suffix, such as `data`, is also an ordinary word.
        if not path.suffix:
            return path.name in self._strings or str(path) in self._strings
        return path.name in where and bool(re.search(whole_name, where))

    def covers(self, path: PurePosixPath) -> bool:
        """Whether a string is the file's folder, its stem, or a pattern such as f"day{n}.csv"."""
        if re.search(_SOLUTION_LIKE, str(path).lower()):
            return False
        if not self._strings.isdisjoint([path.stem, *map(str, path.parents[:-1])]):
            return True
        return any(fnmatchcase(n, p) for p in self._patterns for n in (str(path), path.name))

    @cached_property
    def _imported(self) -> set[str]:
        return set(re.findall(r"\w+", " ".join(_IMPORT.findall(self.code))))

    @cached_property
    def _strings(self) -> set[str]:
        return {each.removeprefix("./").rstrip("/") for each in QUOTED_STRING.findall(self.code)}

    @cached_property
    def _patterns(self) -> set[str]:
        # A lone suffix is the end of a concatenation, as in name + ".csv".
        globs = {re.sub(r"^(?=\.\w+$)", "*", _PLACEHOLDER.sub("*", s)) for s in self._strings}
        return {glob for glob in globs if "*" in glob and re.search(r"\w/|\.\w+$", glob)}


class Chosen(Struct, frozen=True):
    public: dict[str, bytes]
    hidden: dict[str, bytes]
    unused: tuple[str, ...]


def choose(
    home: Path,
    public: Mentions,
    hidden: Mentions,
    *,
    listed: Collection[str] = (),
    listed_hidden: Collection[str] = (),
    private: Collection[str] = (),
    written_by: str = "",
    is_all_released: bool = False,
) -> Chosen:
    """Names are relative to `home`. No file in `private` goes, nor any that a `%%writefile` cell in
    `written_by` makes. `is_all_released` says that students get the whole folder, as in nbgrader.
    """
    never = {*private, *_WRITTEN.findall(written_by), *_IGNORED_FILES}
    names = {*_walk(home), *listed, *listed_hidden} - never
    left = {name for name in names if not _is_test_or_notebook(home / name)}
    given = left & set(listed)
    kept_hidden = left & set(listed_hidden) - given
    given |= _mentioned(home, left - given - kept_hidden, public, given)
    kept_hidden |= _mentioned(home, left - given - kept_hidden, hidden, kept_hidden)
    left -= given | kept_hidden
    if is_all_released:
        given |= {name for name in left if is_plain_data(name)}
    _validate_size(home, given | kept_hidden)
    return Chosen(
        {name: read(home, name) for name in sorted(given)},
        {name: read(home, name) for name in sorted(kept_hidden)},
        tuple(sorted(left - given)),
    )


def refuse_solutions(files: Mapping[str, bytes], listed: Collection[str]) -> None:
    """Stop if a module that the teacher didn't list would give students a marked solution."""
    for name in sorted(files.keys() - set(listed)):
        if name.endswith(".py") and _SECRET_REGION.search(text.decode(files[name])):
            raise AssignmentError(
                f"the notebook uses {name}, which is marked as having a solution or hidden "
                "tests. If students may see it, list it under `shared_files`"
            )


def expand(home: Path, written: Iterable[str], key: str) -> list[str]:
    """The files in these paths, folders and globs. `key` is the setting that lists them."""
    names = []
    for path in (path for each in written for path in matches(home, each, key)):
        name = path.relative_to(home).as_posix()
        names += [f"{name}/{inner}" for inner in _walk(path)] if path.is_dir() else [name]
    return [name.removeprefix("./") for name in names]


def matches(home: Path, written: str, key: str) -> list[Path]:
    pattern = PurePosixPath(written.replace("\\", "/"))
    if pattern.is_absolute() or ".." in pattern.parts or ":" in written:
        raise AssignmentError(f"{key}: {written!r} must lie in the assignment's folder")
    found = [home / pattern] if (home / pattern).exists() else sorted(home.glob(str(pattern)))
    if not found:
        raise AssignmentError(f"{key}: no such file: {written}")
    return found


def read(home: Path, name: str) -> bytes:
    try:
        return (home / name).read_bytes()
    except OSError as error:
        raise AssignmentError(f"can't read {name}: {error.strerror}") from None


def is_plain_data(name: str) -> bool:
    """Whether a file's name gives no reason to keep it from students."""
    return not re.search(f"{_SOLUTION_LIKE}|{_RECORD_LIKE}", name.lower())


def is_otter_test(path: Path) -> bool:
    if path.suffix != ".py" or not path.is_file():
        return False
    return otter.is_test_file(text.decode(read(path.parent, path.name)))


def _is_test_or_notebook(path: Path) -> bool:
    return path.suffix == ".ipynb" or is_otter_test(path)


def _mentioned(home: Path, names: set[str], mentions: Mentions, already: set[str]) -> set[str]:
    """The files that are mentioned, also by the modules among them or among `already`."""
    paths = {name: PurePosixPath(name) for name in names}
    found = {n for n, path in paths.items() if mentions.names(path) or mentions.covers(path)}
    # Some formats are several files with one stem, as a shapefile is.
    stems = {paths[name].with_suffix("") for name in found if paths[name].suffix == ".shp"}
    found |= {name for name, path in paths.items() if path.with_suffix("") in stems}
    if modules := [name for name in found | already if name.endswith(".py")]:
        code = "\n".join(text.decode(read(home, name)) for name in modules)
        found |= _mentioned(home, names - found, Mentions(code), set())
    return found


def _validate_size(home: Path, names: Collection[str]) -> None:
    total = sum((home / name).stat().st_size for name in names)
    if total > _MAX_TOTAL_BYTES or len(names) > _MAX_FILES:
        raise AssignmentError(
            f"the notebook's data is {total >> 20} MB in {text.count(len(names), 'file')}, and "
            f"the limit is {_MAX_TOTAL_BYTES >> 20} MB or {_MAX_FILES} files"
        )


def _walk(home: Path) -> Iterator[str]:
    """Skips a subfolder with a notebook in it, which is a student's, or `otter assign`'s output."""
    for parent, folders, names in os.walk(home):
        inside = Path(parent).relative_to(home)
        is_other = any(mark in names or mark in folders for mark in SKIPPED_FOLDER_MARKERS)
        if inside.parts and (is_other or any(name.endswith(".ipynb") for name in names)):
            folders.clear()
            continue
        folders[:] = [f for f in folders if not f.startswith(".") and f not in _IGNORED_FOLDERS]
        for name in names:
            if not name.startswith(".") and Path(parent, name).is_file():
                yield (inside / name).as_posix()
