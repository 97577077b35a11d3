"""Chooses the files beside a teacher's notebook that go into a run.

That folder may also hold solutions, exports, rosters and students' work. So a file goes only if
the teacher lists it or the notebook names it, and one that only hidden tests name stays hidden.
A public folder name or pattern never gives students a file that hidden tests may open.
"""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import IntEnum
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
_COMMENT = re.compile(r"""(?<!\S)#.*""")


class _Evidence(IntEnum):
    """How strongly a text points to a file."""

    NONE = 0
    MATCHED = 1  # by a folder, a pattern, or a name that several files have
    MENTIONED = 2  # by name, but in prose, in a comment or under another folder
    USED = 3  # by code that can mean no other file


class Mentions(Struct, frozen=True, dict=True):
    """The text in which a file may be named."""

    code: str
    prose: str = ""

    def evidence(self, path: PurePosixPath, is_name_unique: bool) -> _Evidence:
        if path.suffix == ".py" and path.stem in self._imported:
            return _Evidence.USED
        if self._names(path):
            if self._uses(str(path)) or (is_name_unique and self._uses(path.name)):
                return _Evidence.USED
            return _Evidence.MENTIONED if is_name_unique else _Evidence.MATCHED
        is_in_package = path.suffix == ".py" and path.parts[0] in self._imported
        return _Evidence.MATCHED if is_in_package or self._covers(path) else _Evidence.NONE

    def may_reach(self, path: PurePosixPath) -> bool:
        """Whether a string fits a part of the path, as "keys" does in join(DATA, "keys", name)."""
        if not self._strings.isdisjoint(path.parts[:-1]):
            return True
        return any(fnmatchcase(str(path), f"*/{pattern}") for pattern in self._patterns)

    def _uses(self, name: str) -> bool:
        """Whether code has this name, with no other folder before it."""
        whole_name = rf"(?<![\w.-])(?<!\w/){re.escape(name)}(?![\w-]|\.\w)"
        return bool(re.search(whole_name, self._code_without_comments))

    def _names(self, path: PurePosixPath) -> bool:
        """Whether the file is named in full."""
        is_solution_like = re.search(_SOLUTION_LIKE, str(path).lower())
        where = self.code if is_solution_like else f"{self.code}\n{self.prose}"
        whole_name = rf"(?<![\w.-]){re.escape(path.name)}(?![\w-]|\.\w)"
        # A name with no suffix, such as `data`, is also an ordinary word.
        if not path.suffix:
            return path.name in self._strings or str(path) in self._strings
        return path.name in where and bool(re.search(whole_name, where))

    def _covers(self, path: PurePosixPath) -> bool:
        """Whether a string is the file's folder, its stem, or a pattern such as f"day{n}.csv"."""
        if re.search(_SOLUTION_LIKE, str(path).lower()):
            return False
        if not self._strings.isdisjoint([path.stem, *map(str, path.parents[:-1])]):
            return True
        return any(fnmatchcase(n, p) for p in self._patterns for n in (str(path), path.name))

    @cached_property
    def _code_without_comments(self) -> str:
        return _COMMENT.sub("", self.code)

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
    left = {n for n in names if not (n.endswith(".ipynb") or is_otter_test(home / n))}
    given = left & set(listed)
    kept_hidden = left & set(listed_hidden) - given
    given, kept_hidden = _split(home, left, public, hidden, given, kept_hidden)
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
    return bool(otter.TEST_FILE.search(text.decode(read(path.parent, path.name))))


def _split(
    home: Path,
    names: set[str],
    public: Mentions,
    hidden: Mentions,
    listed: set[str],
    listed_hidden: set[str],
) -> tuple[set[str], set[str]]:
    """The public files and the hidden ones. Raises AssignmentError if a file could be either."""
    given, kept_hidden = set(listed), set(listed_hidden)
    while True:  # A module names further files, so repeat until no module is added.
        in_public = _evidence(names, _with_modules(home, public, given))
        all_hidden = _with_modules(home, hidden, kept_hidden - given)
        in_hidden = _evidence(names, all_hidden)
        was_given, was_hidden, unsure = given, kept_hidden, []
        # Only modules carry over, because a new one can change the answer for a data file.
        given = listed | set(filter(_is_module, given))
        kept_hidden = listed_hidden | set(filter(_is_module, kept_hidden))
        for name in sorted(names - given - listed_hidden):
            shown, secret = in_public[name], in_hidden[name]
            if _is_module(name):  # Both sides may import one package.
                is_contested = secret is _Evidence.USED
            else:
                is_contested = bool(secret) or all_hidden.may_reach(PurePosixPath(name))
            if shown is _Evidence.USED or (shown and not is_contested):
                given.add(name)
            elif shown is _Evidence.MENTIONED or (shown and secret is not _Evidence.USED):
                unsure.append(name)
            elif secret:
                kept_hidden.add(name)
        if any(map(_is_module, kept_hidden - was_hidden)):
            given = was_given  # See what the new hidden module imports, before giving more out.
        elif not any(map(_is_module, given - was_given)):
            break
    if unsure:
        raise AssignmentError(
            f"can't tell whether students may see {text.listing(unsure)}: hidden tests may open "
            "such a file, and the public part only mentions it or matches it by a folder or a "
            "pattern. To give it out, list it under `shared_files`. To hide it, write its whole "
            "path in a hidden test's code and nowhere public, or list it in a master's "
            "`autograder_files`"
        )
    return given, kept_hidden - given


def _evidence(names: set[str], mentions: Mentions) -> dict[str, _Evidence]:
    paths = {name: PurePosixPath(name) for name in names}
    counts = Counter(path.name for path in paths.values())
    found = {name: mentions.evidence(path, counts[path.name] == 1) for name, path in paths.items()}
    # Some formats are several files with one stem, as a shapefile is.
    return {
        name: max(found[name], found.get(str(path.with_suffix(".shp")), _Evidence.NONE))
        for name, path in paths.items()
    }


def _with_modules(home: Path, mentions: Mentions, names: set[str]) -> Mentions:
    modules = [text.decode(read(home, name)) for name in sorted(filter(_is_module, names))]
    return Mentions("\n".join([mentions.code, *modules]), mentions.prose)


def _is_module(name: str) -> bool:
    return name.endswith(".py")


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
