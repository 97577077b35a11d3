"""Starts an assignment of one's own, as a copy that depends on nothing outside its folder.

`grader new` and `grader reseed` use this.
"""

import os
import shutil
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomlkit

from grader.assignment import scripts
from grader.authoring import case_tables
from grader.common import text
from grader.common.disk import write_files
from grader.common.errors import AssignmentError, UsageError
from grader.loading import load as loading

_TEMPLATES = Path(__file__).with_name("template")
_KEYS_THAT_NAME_A_FILE = "reference", "mistakes", "statement", "starter"
_KEYS_THAT_LIST_PATHS = "handout", "tests", "hidden_tests", "shared_files"
_KEYS_THAT_NAME_A_SCRIPT = "world", "generator"


def template(kind: str) -> Path:
    """The small working assignment that shows one kind of exercise."""
    known = sorted(path.parent.name for path in _TEMPLATES.glob(f"*/{loading.CONFIG}"))
    if kind not in known:
        raise UsageError(f"--kind must be one of {', '.join(known)}, not {kind!r}")
    return _TEMPLATES / kind


def require_empty(folder: Path) -> None:
    """A fresh clone of an empty repository counts as empty."""
    if folder.exists() and (not folder.is_dir() or _entries(folder)):
        raise UsageError(f"{folder} is not empty, and nothing in it will be overwritten")


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """For writing into a new or empty folder. After a failure, it is as it was before."""
    folder = folder.resolve()
    require_empty(folder)
    missing = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"can't make {folder}: {error.strerror}") from None
    try:
        yield
    except BaseException as error:
        for entry in _entries(folder):
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink()
        for made in missing:
            with suppress(OSError):
                made.rmdir()
        if isinstance(error, OSError):
            raise UsageError(f"can't write {folder}: {error}") from error
        raise


def _entries(folder: Path) -> list[Path]:
    return [entry for entry in folder.iterdir() if entry.name != ".git"]


def copy(original: Path, target: Path) -> None:
    """Copy an assignment into an empty folder, with the files that it names from elsewhere."""
    if target.resolve().is_relative_to(original):
        raise UsageError(f"{target} is inside the assignment that it would be a copy of")
    loading.load_unrecorded(original)
    _copy_folder(original, target)
    _correct_paths(original, target)
    loading.load_unrecorded(target)


def _correct_paths(original: Path, target: Path) -> None:
    document: Any = tomlkit.parse(text.decode((original / loading.CONFIG).read_bytes()))
    _Relocation(original, target).apply(document)
    for index, written in enumerate(document.get("exercises", [])):
        exercise = Path(written)
        if exercise.is_absolute() or ".." in exercise.parts:
            exercise = Path("exercises", exercise.name)
            _copy_folder(original / written, target / exercise)
            document["exercises"][index] = exercise.as_posix()
        _correct_paths(original / written, target / exercise)
    (target / loading.CONFIG).write_bytes(tomlkit.dumps(document).encode())


def _copy_folder(source: Path, target: Path) -> None:
    """Modes are not copied, since an installed original may be read-only."""
    target.mkdir(parents=True, exist_ok=True)
    for entry in source.iterdir():
        if entry.name.startswith(".") or entry.name == "__pycache__":
            continue
        if entry.is_dir():
            _copy_folder(entry, target / entry.name)
        else:
            shutil.copyfile(entry, target / entry.name)


class _Relocation:
    """Brings into a copy the files that copying the folder missed, and corrects their paths."""

    def __init__(self, original: Path, target: Path) -> None:
        self._original = original
        self._target = target
        self._brought: dict[Path, str] = {}

    def apply(self, document: MutableMapping[str, Any]) -> None:
        """Change the paths in assignment.toml. What needs no change stays as it was typed."""
        for key in _KEYS_THAT_NAME_A_FILE + _KEYS_THAT_NAME_A_SCRIPT:
            if key in document:
                has_modules = key == "reference" and document[key].endswith(".py")
                self._update(document, key, script=has_modules or key in _KEYS_THAT_NAME_A_SCRIPT)
        for key in _KEYS_THAT_LIST_PATHS:
            for index in range(len(document.get(key, []))):
                self._update(document[key], index)
        for name, path in list(document.get("provides", {}).items()):
            if path != loading.BUILT_IN_IMAGES:
                self._update(document["provides"], name)
        for table in document.get("case", []):
            before = table.unwrap()
            after = case_tables.with_inputs_renamed(before, self._bring)
            for key in before:
                if repr(after[key]) != repr(before[key]):
                    table[key] = case_tables.as_inline_table(after)[key]

    def _update(self, container: Any, key: str | int, *, script: bool = False) -> None:
        path = self._bring(str(container[key]), script=script)
        if path != container[key]:
            container[key] = path

    def _bring(self, given: str, *, script: bool = False) -> str:
        """The path that the file has in the copy."""
        path = Path(given.replace("\\", "/"))
        source = self._original / path
        if not path.is_absolute() and ".." not in path.parts:
            if source.exists() and not (self._target / path).exists():  # Its name has a dot first.
                self._copy(source, self._target / path)
            return given
        if not source.exists():
            raise AssignmentError(f"{self._original / loading.CONFIG}: no such file: {given}")
        if source not in self._brought:
            files = scripts.as_files(scripts.gather(source)) if script else {}
            folder = self._free_folder([source.name, *files])
            write_files(self._target / folder, files)
            self._copy(source, self._target / folder / source.name)
            self._brought[source] = f"{folder}/{source.name}"
        return self._brought[source]

    def _free_folder(self, names: list[str]) -> str:
        """A folder in which none of the names is taken. A file keeps its name: cases see it."""
        folder, number = "reference", 1
        while any((self._target / folder / name).exists() for name in names):
            number += 1
            folder = f"reference-{number}"
        return folder

    def _copy(self, source: Path, target: Path) -> None:
        if source.is_dir():
            if self._target.resolve().is_relative_to(source.resolve()):
                raise UsageError(f"{self._target} is inside {source}, which has to be copied")
            _copy_folder(source, target)
        else:
            write_files(target.parent, {target.name: source.read_bytes()})
