"""Creates an assignment as a self-contained copy of another, for `new` and `reseed`."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomlkit

from grader.authoring import case_tables
from grader.authoring.bundle import Bundle, as_posix, is_outside
from grader.common import text
from grader.common.disk import write_files
from grader.common.errors import AssignmentError, UsageError
from grader.loading import load as loading
from grader.model.assignment import Assignment

_SCRIPT_KEYS = "reference", "world", "generator"  # Their files may import others.
_FILE_KEYS = *_SCRIPT_KEYS, "mistakes", "statement", "starter"
_PATH_LIST_KEYS = "handout", "tests", "hidden_tests", "shared_files"


def template(kind: str) -> Path:
    """The small working assignment that shows one kind of exercise."""
    folders = sorted(loading.TESTCASES.glob("templates/*-example"))
    known = {folder.name.removesuffix("-example"): folder for folder in folders}
    if kind not in known:
        raise UsageError(f"--kind must be one of {', '.join(known)}, not {kind!r}")
    return known[kind]


def require_empty(folder: Path) -> None:
    """A fresh clone of an empty repository counts as empty."""
    if folder.exists() and (not folder.is_dir() or _entries(folder)):
        raise UsageError(f"{folder} is not empty, and nothing in it will be overwritten")


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """Create a folder to write in, or take an empty one. A failure rolls everything back."""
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


def write_config(folder: Path, content: str) -> Assignment:
    """Write assignment.toml and load it. If the assignment is invalid, delete the file again."""
    config = folder / loading.CONFIG
    if config.exists():
        raise UsageError(f"{config} is there already, and won't be overwritten")
    config.write_text(content, "utf-8")
    try:
        return loading.load_unrecorded(folder)
    except AssignmentError as error:
        config.unlink()
        raise AssignmentError(str(error).removeprefix(f"{config.resolve()}: ")) from None


def _entries(folder: Path) -> list[Path]:
    return [entry for entry in folder.iterdir() if entry.name != ".git"]


def copy(original: Path, target: Path) -> None:
    """Copy an assignment into an empty folder, with the files that it names from elsewhere."""
    if target.resolve().is_relative_to(original):
        raise UsageError(f"{target} is inside the assignment that it would be a copy of")
    loading.load_unrecorded(original)
    _copy_folder(original, target)
    _add_named_files(original, target)
    loading.load_unrecorded(target)


def _copy_folder(source: Path, target: Path) -> None:
    """Skips dotfiles, and doesn't copy modes, since an installed original may be read-only."""
    target.mkdir(parents=True, exist_ok=True)
    for entry in source.iterdir():
        if entry.name.startswith(".") or entry.name == "__pycache__":
            continue
        if entry.is_dir():
            _copy_folder(entry, target / entry.name)
        else:
            shutil.copyfile(entry, target / entry.name)


def _add_named_files(original: Path, target: Path) -> None:
    """Add the files that `_copy_folder` missed. In assignment.toml, only moved paths change."""
    document: Any = tomlkit.parse(text.decode((original / loading.CONFIG).read_bytes()))
    bundle = Bundle(original, outside="reference")
    for container, key in _path_settings(document):
        path = str(container[key])
        if is_outside(path) or not (target / as_posix(path)).exists():
            is_script = key in _SCRIPT_KEYS and path.endswith(".py")
            container[key] = bundle.add(path, with_imports=is_script)
    for table in document.get("case", []):
        before = table.unwrap()
        for key, value in bundle.add_inputs(before).items():
            if repr(value) != repr(before[key]):
                table[key] = case_tables.as_inline_table({**before, key: value})[key]
    write_files(target, bundle.files)

    for index, written in enumerate(document.get("exercises", [])):
        exercise = Path(written)
        if is_outside(written):
            exercise = Path("exercises", exercise.name)
            _copy_folder(original / written, target / exercise)
            document["exercises"][index] = exercise.as_posix()
        _add_named_files(original / written, target / exercise)
    (target / loading.CONFIG).write_bytes(tomlkit.dumps(document).encode())


def _path_settings(document: Any) -> list[tuple[Any, str | int]]:
    """Each setting that holds a path, as its container and its key or index there."""
    found: list[tuple[Any, str | int]] = [(document, key) for key in _FILE_KEYS if key in document]
    for key in _PATH_LIST_KEYS:
        found += [(document[key], index) for index in range(len(document.get(key, [])))]
    provides = document.get("provides", {})
    return found + [
        (provides, n) for n, path in provides.items() if path != loading.BUILT_IN_IMAGES
    ]
