"""`grader new --from-tests` for otter-grader's and nbgrader's files: writes assignment.toml."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit
from msgspec import Struct

from grader.authoring import new
from grader.common import text
from grader.common.errors import UsageError
from grader.model.assignment import Assignment
from grader.notebooks import data_files, nbgrader, reading
from grader.notebooks.model import NotebookTests, Tool
from grader.suites import suite


class _Exercise(Struct, frozen=True):
    root: Path  # where the teacher's files are now
    file: str
    paths: list[str]
    shared: list[str]
    tests: NotebookTests

    @property
    def config(self) -> str:
        settings: dict[str, Any] = {"title": Path(self.file).stem, "file": self.file}
        settings["tests"] = self.paths
        if self.shared:
            settings["shared_files"] = self.shared
        if self.tests.tool is Tool.NBGRADER and (seconds := nbgrader.cell_timeout(self.root)):
            settings["limits"] = {"cell_seconds": seconds}
        return tomlkit.dumps(settings)


def accepts(path: Path) -> bool:
    """A folder of notebooks counts, unless it has tests for pytest."""
    if reading.is_notebook_tests(path):
        return True
    return bool(reading.notebooks_in(path)) and not suite.test_files_at(path)


def start(paths: list[Path], folder: Path | None, file: str | None) -> tuple[Assignment, list[str]]:
    """Write assignment.toml beside the notebook, or in a copy of its files that `folder` gets.

    Several notebooks become an exercise each. Also returns a summary for the teacher.
    """
    notebooks: list[Path] = []
    tests: list[Path] = []
    for path in paths:
        if not path.exists():
            raise UsageError(f"no such file: {path}")
        path = Path(os.path.abspath(path))
        if reading.otter_tests_at(path):
            tests.append(path)
        else:
            notebooks += reading.notebooks_in(path) or [path]
    if len(notebooks) > 1:
        if tests or file or folder is None or len({n.name for n in notebooks}) < len(notebooks):
            raise UsageError(
                f"{text.listing([n.name for n in notebooks])} would be an exercise each. Give a "
                "DIR to write them in, with no --file and no tests, or name one notebook"
            )
        return _start_several([_plan([each], [], None) for each in notebooks], folder)
    exercise = _plan(notebooks, tests, file)
    summary = list(_summary(exercise))
    if folder is None or folder.resolve() == exercise.root.resolve():
        return new.write_config(exercise.root, exercise.config), summary
    with new.filling(folder):
        return _copy(exercise, folder), summary


def _start_several(exercises: list[_Exercise], folder: Path) -> tuple[Assignment, list[str]]:
    names = [Path(exercise.file).stem for exercise in exercises]
    with new.filling(folder):
        for name, exercise in zip(names, exercises, strict=True):
            _copy(exercise, folder / name)
        config = tomlkit.dumps({"title": exercises[0].root.name, "exercises": names})
        made = new.write_config(folder, config)
    return made, [line for exercise in exercises for line in _summary(exercise)]


def _plan(notebooks: list[Path], tests: list[Path], file: str | None) -> _Exercise:
    homes = [(path if path.is_dir() else path.parent).parent for path in tests]
    root = Path(os.path.commonpath([*homes, *(notebook.parent for notebook in notebooks)]))
    if not notebooks:  # The notebook beside the tests says which data files are needed.
        beside = reading.notebooks_in(root)
        notebooks = [notebook for notebook in beside if len(beside) == 1 or notebook.name == file]
        if beside and not notebooks and not file:
            raise UsageError(
                f"can't tell which of {text.listing([n.name for n in beside])} the tests are for. "
                f"Name the one that students hand in, as in --file {beside[0].name}"
            )
    file = file or (notebooks[0].name if notebooks else "notebook.ipynb")
    paths = [path.relative_to(root).as_posix() for path in (*notebooks, *tests)]
    found = reading.read(root, paths)
    # Students get a whole nbgrader folder, and already have the one around otter's copy for them.
    is_released = found.tool is Tool.NBGRADER or (found.notebook and not found.has_solutions)
    unnamed = [Path(found.home, name).as_posix() for name in found.unused_files]
    shared = list(filter(data_files.is_plain_data, unnamed)) if is_released else []
    return _Exercise(root, file, paths, shared, reading.read(root, paths, shared))


def _copy(exercise: _Exercise, folder: Path) -> Assignment:
    tests = exercise.tests
    names = [Path(tests.home, n) for n in (*tests.sources, *tests.files, *tests.hidden_files)]
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(exercise.root / name, folder / name)
    return new.write_config(folder, exercise.config)


def _summary(exercise: _Exercise) -> Iterator[str]:
    """Describes what was found, so that a teacher can spot what is missing."""
    tests = exercise.tests
    checks = tests.checks
    yield (
        f"Students hand in {exercise.file}, for {text.count(len(tests.questions), 'question')} "
        f"from {tests.tool}. Points: {sum(check.points for check in checks):g}. "
        f"Tests: {len(checks)}, with {sum(check.hidden for check in checks)} hidden."
    )
    if not tests.has_solutions and not any(check.hidden for check in checks):
        yield "This looks like the students' copy. If you have hidden tests, name your own copy."
    if tests.manual:
        names = text.listing([question.name for question in tests.manual])
        yield f"A person marks {names}, with `grader review`."
    if tests.files:
        yield f"Students are given your {text.listing(list(tests.files), 20)}."
    if tests.hidden_files:
        yield f"Only the hidden tests get {text.listing(list(tests.hidden_files), 20)}."
    if tests.unused_files:
        yield (
            f"No run gets {text.listing(tests.unused_files, 10)}. "
            "List any file that the students' code opens under `shared_files`."
        )
    for warning in tests.warnings:
        yield f"Note that {warning}."
