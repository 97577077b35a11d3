"""Starts an assignment of one's own, as a copy that depends on nothing outside its folder."""

import shutil
from pathlib import Path
from typing import Any

import tomlkit

from grader.assignment import loading
from grader.common import text
from grader.common.errors import UsageError

TEMPLATE = Path(__file__).with_name("template")


def require_empty(folder: Path) -> None:
    """A fresh clone of an empty repository will do."""
    if folder.exists() and (folder.is_file() or any(p.name != ".git" for p in folder.iterdir())):
        raise UsageError(f"{folder} is not empty, and nothing in it will be overwritten")


def copy(original: Path, target: Path) -> None:
    require_empty(target)
    if target.resolve().is_relative_to(original):
        raise UsageError(f"{target} is inside the assignment that it would be a copy of")
    clutter = shutil.ignore_patterns("__pycache__", ".*")
    shutil.copytree(
        original, target, ignore=clutter, copy_function=shutil.copyfile, dirs_exist_ok=True
    )
    for folder in target, *filter(Path.is_dir, target.rglob("*")):
        folder.chmod(folder.stat().st_mode | 0o700)  # An installed original may be read-only.

    config = target / loading.CONFIG
    document: Any = tomlkit.parse(text.decode(config.read_bytes()))
    for key in "reference", "mistakes":
        file = (original / document.get(key, "")).resolve()
        if not file.is_relative_to(original):
            document[key] = f"reference/{file.name}"
            (target / "reference").mkdir(exist_ok=True)
            shutil.copyfile(file, target / document[key])
    config.write_text(tomlkit.dumps(document), "utf-8", newline="\n")
