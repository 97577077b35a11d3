"""`grader new --from-tests`: writes the assignment.toml for test files that a teacher has."""

import os
import re
import sys
from collections.abc import Iterator
from enum import IntEnum
from importlib.machinery import PathFinder
from pathlib import Path, PurePosixPath
from typing import Any

import tomlkit

from grader import kinds
from grader.authoring import new
from grader.common import syntax, text
from grader.common.disk import write_files
from grader.common.errors import AssignmentError, UsageError
from grader.model.assignment import Assignment
from grader.sandbox.launcher import site_folders
from grader.suites import sources, split, suite

_TEST_FOLDERS = "test", "tests"
_ADVICE = """
# With a solution of your own, a test that it fails is your error and costs no student a point.
# reference = "{reference}"

# Each test is public and worth one point, unless a table like this one says otherwise.
# [[test]]
# name = "test_large_*"
# points = 2
# hidden = true
"""


class _Rank(IntEnum):
    """How likely a file that the tests use is to be the student's, from least to most."""

    IMPORTED = 0
    MISSING = 1  # The teacher's folder lacks it, or it is the only one in src/.
    NAMED = 2  # A test file is named after it.


def start(tests: list[Path], folder: Path | None, file: str | None) -> Assignment:
    """Write assignment.toml in the tests' own folder, or in a copy of it that is made in `folder`.

    `file` is what students hand in. If it is None, it is inferred from the tests.
    """
    tests = [found for path in tests for found in _test_files_at(path)]
    root = _root_of(tests)
    ranks = _tested_files(tests, root)
    file = file.replace("\\", "/") if file else _only_file(_likeliest(ranks))
    settings: dict[str, Any] = {"title": Path(file).stem, "file": file}
    settings["tests"] = names = [test.resolve().relative_to(root).as_posix() for test in tests]
    home = PurePosixPath(file).parent
    further = [n for n, rank in ranks.items() if n != file and rank > _Rank.IMPORTED]
    further = [name for name in further if PurePosixPath(name).is_relative_to(home)]
    files = suite.read_folder(root, file, set(names))
    shared = split.named_files(text.decode(files.get(file, b"")), files.keys() - set(names))
    for key, paths in ("student_modules", further), ("shared_files", sorted(shared)):
        if paths:
            settings[key] = paths
    if folder is None or folder.resolve() == root:
        return _write(root, settings)
    with new.filling(folder):
        write_files(folder, files)
        return _write(folder, settings)


def summary(assignment: Assignment) -> Iterator[str]:
    """Describes the role that each file was given, so that a teacher can spot a wrong guess."""
    exercise = assignment.exercises[0]
    handed_in = text.listing([exercise.file, *exercise.kind_keys.get("student_modules", ())])
    yield f"Students hand in {handed_in}, for {text.count(len(exercise.cases), 'test')}."
    yield from kinds.summary(exercise)


def _test_files_at(path: Path) -> list[Path]:
    if not path.exists():
        raise UsageError(f"no such file: {path}")
    found = suite.test_files_at(path)
    if not found:
        raise UsageError(f"{path} holds no file named test*.py or *_test.py. Name the test files")
    return found


def _root_of(tests: list[Path]) -> Path:
    """The folder that the tests are run from: their own, or the one above a folder of tests."""
    root = Path(os.path.commonpath([test.resolve().parent for test in tests]))
    likeliest = _likeliest(_tested_files(tests, root))
    if root.name in _TEST_FOLDERS and not any((root / file).is_file() for file in likeliest):
        root = root.parent
    while (root / "__init__.py").is_file():
        root = root.parent
    return root


def _write(folder: Path, settings: dict[str, Any]) -> Assignment:
    file = settings["file"]
    reference = file if (folder / file).is_file() else "solution.py"
    content = tomlkit.dumps(settings) + _ADVICE.format(reference=reference)
    try:
        return new.write_config(folder, content)
    except AssignmentError as error:
        raise UsageError(f"{error}\nThe student's file was taken to be {file}.") from None


def _likeliest(ranks: dict[str, _Rank]) -> list[str]:
    return [file for file, rank in ranks.items() if rank == max(ranks.values())]


def _only_file(likeliest: list[str]) -> str:
    if len(likeliest) == 1:
        return likeliest[0]
    which = f": they use {text.listing(likeliest)}" if likeliest else ""
    example = likeliest[-1] if likeliest else "bank.py"
    raise UsageError(
        f"can't tell which file the tests are for{which}. Name the one that students hand in, "
        f"as in --file {example}"
    )


def _tested_files(tests: list[Path], root: Path) -> dict[str, _Rank]:
    """The candidates for the student's file."""
    ranks: dict[str, _Rank] = {}
    for test in tests:
        source = text.decode(test.read_bytes())
        subject = re.sub(r"^tests?_?|_?tests?$", "", test.stem).lower()
        for file in _files_mentioned(test, source, root):
            rank = _Rank.IMPORTED
            if Path(file).stem.lower() == subject:
                rank = _Rank.NAMED
            elif not (root / file).exists() and not (test.parent / file).exists():
                rank = _Rank.MISSING
            ranks[file] = max(rank, ranks.get(file, rank))
        has_doctests = test.suffix == ".py" and ">>>" in source
        if has_doctests and not sources.has_tests(sources.parse(source, test.name)):
            ranks[test.name] = _Rank.NAMED  # The doctests are in the file that students fill in.
    in_src = [
        file for file in ranks if file.startswith("src/") and not file.endswith("/__init__.py")
    ]
    if len(in_src) == 1:
        ranks[in_src[0]] = max(ranks[in_src[0]], _Rank.MISSING)
    return ranks


def _files_mentioned(test: Path, source: str, root: Path) -> Iterator[str]:
    """The Python files that a test imports, or names in a string, other than libraries."""
    modules = [[name] for name in sources.imported_by_examples(source)]
    if test.suffix == ".py":
        tree = sources.parse(source, test.name)
        for each in syntax.imported_modules(tree):
            if not each.level:
                modules += [[each.module, name] for name in each.names] or [[each.module]]
        for string in sources.strings_in(tree):
            if re.fullmatch(r"[\w-]+(/[\w-]+)*\.py", string):
                yield string
            elif re.fullmatch(r"src\.\w+", string):
                modules.append([string])
    for module, *member in modules:
        yield from _files_of_module(module, member, root)


def _files_of_module(module: str, member: list[str], root: Path) -> list[str]:
    """The files that `from module import member` may stand for, whether or not they exist."""
    path = module.replace(".", "/")
    is_in_src = any((root / "src" / name).exists() for name in (path, f"{path}.py"))
    if is_in_src and not any((root / name).exists() for name in (path, f"{path}.py")):
        path = f"src/{path}"
    if path == "src" or (root / path).is_dir():  # In `from src import bank`, bank is the file.
        package, path = root / path, "/".join([path, *member])
        initial = package / "__init__.py"
        if not (root / f"{path}.py").exists() and initial.is_file() and initial.stat().st_size:
            return sorted(file.relative_to(root).as_posix() for file in package.rglob("*.py"))
    if (root / f"{path}.py").is_file() or not _is_library(module.partition(".")[0]):
        return [f"{path}.py"]
    return []


def _is_library(name: str) -> bool:
    if name in sys.stdlib_module_names or name == "gradescope_utils":
        return True
    return PathFinder.find_spec(name, list(site_folders())) is not None
