"""`grader new --from-tests`: writes the assignment.toml for test files that a teacher has."""

import ast
import re
import sys
from collections import Counter
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path

import tomlkit

from grader.assignment.model import Assignment
from grader.authoring import new
from grader.common import text
from grader.common.disk import write_files
from grader.common.errors import AssignmentError, UsageError
from grader.engine import loading
from grader.kinds.tests import sources, suite
from grader.sandbox.launcher import site_folders

_TEST_FOLDERS = "test", "tests"
_ADVICE = """
# With a solution of your own, `grader verify` tries every test before a class is graded.
# reference = "{reference}"

# Each test is public and worth one point, unless a table like this one says otherwise.
# [[test]]
# name = "test_large_*"
# points = 2
# hidden = true
"""


def start(tests: list[Path], folder: Path | None, file: str | None) -> Assignment:
    """Write assignment.toml in the tests' own folder, or in a copy of it that is made in `folder`.

    `file` is what students hand in. If it is None, it is worked out from the tests.
    """
    root = _root_of(tests)
    file = file or next(iter(_tested_files(tests, root)), None)
    if not file:
        raise UsageError("can't tell which file the tests are for. Name it, as in --file bank.py")
    names = [test.resolve().relative_to(root).as_posix() for test in tests]
    if folder is None or folder.resolve() == root:
        return _write(root, file, names)
    with new.filling(folder):
        write_files(folder, suite.read_folder(root, file, set(names)))
        return _write(folder, file, names)


def _root_of(tests: list[Path]) -> Path:
    """The folder that the tests are run from: their own, or the one above a folder of tests."""
    for test in tests:
        if not test.is_file():
            raise UsageError(f"no such file: {test}")
    root = tests[0].resolve().parent
    likeliest = _tested_files(tests, root)[:1]
    if root.name in _TEST_FOLDERS and not any((root / file).is_file() for file in likeliest):
        root = root.parent
    while (root / "__init__.py").is_file():
        root = root.parent
    for test in tests:
        if not test.resolve().is_relative_to(root):
            raise UsageError(f"the tests must lie in one folder, and {test} is outside {root}")
    return root


def _write(folder: Path, file: str, names: list[str]) -> Assignment:
    config = folder / loading.CONFIG
    if config.exists():
        raise UsageError(f"{config} is there already, and won't be overwritten")
    settings = tomlkit.dumps({"title": Path(file).stem, "file": file, "tests": names})
    reference = file if (folder / file).is_file() else "solution.py"
    config.write_text(settings + _ADVICE.format(reference=reference), "utf-8")
    try:
        return loading.load_unrecorded(folder)
    except AssignmentError as error:
        config.unlink()
        problem = str(error).removeprefix(f"{config.resolve()}: ")
        raise UsageError(f"{problem}\nThe student's file was taken to be {file}.") from None


def _tested_files(tests: list[Path], root: Path) -> list[str]:
    """The files that the tests may be for, the likeliest first."""
    scores: Counter[str] = Counter()
    for test in tests:
        source = text.decode(test.read_bytes())
        subject = re.sub(r"^tests?_?|_?tests?$", "", test.stem).lower()
        for file in dict.fromkeys(_files_mentioned(test, source, root)):
            scores[file] += 1
            if Path(file).stem.lower() == subject:
                scores[file] += 4
            if file.startswith("src/") or not (root / file).exists():
                scores[file] += 2
        has_doctests = test.suffix == ".py" and ">>>" in source
        if has_doctests and not sources.has_tests(sources.parse(source, test.name)):
            scores[test.name] += 4  # The doctests are in the file that students fill in.
    return [file for file, _ in scores.most_common()]


def _files_mentioned(test: Path, source: str, root: Path) -> Iterator[str]:
    """The Python files that a test imports, or names in a string, other than libraries."""
    modules = [[name] for name in sources.imported_by_examples(source)]
    if test.suffix == ".py":
        tree = sources.parse(source, test.name)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                modules += [[alias.name] for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                modules += [[node.module, alias.name] for alias in node.names]
        for string in sources.strings_in(tree):
            if re.fullmatch(r"[\w-]+(/[\w-]+)*\.py", string):
                yield string
            elif re.fullmatch(r"src\.\w+", string):
                modules.append([string])
    for module, *member in modules:
        path = module.replace(".", "/")
        if path == "src" or (root / path).is_dir():  # In `from src import bank`, bank is the file.
            path = "/".join([path, *member])
        if (root / f"{path}.py").is_file() or not _is_library(module.partition(".")[0]):
            yield f"{path}.py"


def _is_library(name: str) -> bool:
    if name in sys.stdlib_module_names or name == "gradescope_utils":
        return True
    return PathFinder.find_spec(name, list(site_folders())) is not None
