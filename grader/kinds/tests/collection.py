"""Lists a suite's tests. pytest is asked only when a file has changed."""

import importlib.util
import os
import sys
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct

from grader import __version__
from grader.common import text
from grader.common.errors import AssignmentError
from grader.kinds.tests import sources
from grader.kinds.tests.process import Tester, TesterStoppedError
from grader.kinds.tests.suite import Suite
from grader.kinds.tests.tester.outcome import DOCTESTS, Found

_FORMAT = 1
_CACHE = "__pycache__/grader-tests.json"
_ALLOWANCE = 30


class Collection(Struct, frozen=True):
    """What collecting found. `key` says which files and which Python it holds for."""

    key: str
    tests: list[Found]
    libraries: list[str]  # the top-level names that the tests and their helpers import
    required_names: list[str]  # the student's functions and classes that they call


def of(suite: Suite, folder: Path) -> Collection:
    pytest = importlib.util.find_spec("pytest")
    installed = os.stat(pytest.origin).st_mtime if pytest and pytest.origin else 0
    key = text.digest(repr((_FORMAT, __version__, sys.version, installed, suite.digest)))
    with suppress(OSError, ValueError):
        cached = msgspec.json.decode((folder / _CACHE).read_bytes(), type=Collection)
        if cached.key == key:
            return cached
    tests, loaded = collect(suite)
    collection = Collection(key, tests, _libraries(suite, loaded), _called(suite, tests, loaded))
    with suppress(OSError):  # The folder may be read-only, and then each run collects again.
        (folder / _CACHE).parent.mkdir(exist_ok=True)
        (folder / _CACHE).write_bytes(msgspec.json.encode(collection))
    return collection


def collect(suite: Suite) -> tuple[list[Found], list[str]]:
    """The tests, and the names of the teacher's files that were loaded with them."""
    tests: list[Found] = []
    loaded = set(suite.test_files)
    with closing(Tester(suite, can_fork=sys.platform == "linux")) as tester:
        for file in suite.test_files:
            shown = file.removeprefix(DOCTESTS)
            try:
                reply = tester.ask(("collect", file), _ALLOWANCE)
            except TesterStoppedError as error:
                raise AssignmentError(f"{shown}, as it was loaded, {error}") from None
            if reply[0] == "uncollected":
                raise AssignmentError(f"{shown} can't be loaded: {reply[1]}")
            if not reply[1]:
                raise AssignmentError(f"{shown} has no tests in it")
            tests += [Found(**fields) for fields in reply[1]]
            loaded.update(reply[2])
            tester.retire_child()
            tester.root.restore()
    _require_use_of_student(suite, tests, loaded)
    return tests, sorted(loaded)


def _require_use_of_student(suite: Suite, tests: list[Found], loaded: set[str]) -> None:
    """Tests that import the teacher's own solution would pass for everyone."""
    main = PurePosixPath(suite.main)
    for name in loaded - suite.test_files.keys():
        if PurePosixPath(name).name == main.name != "__init__.py":
            raise AssignmentError(
                f"the tests import {name}, but the student's file is {main}. "
                "Set `file` to the path that they import"
            )
    names_it = any(sources.last_name(suite.main) in suite.source(name) for name in loaded)
    if not names_it and not any(test.is_doctest for test in tests):
        raise AssignmentError(f"no test imports or runs {main}. Is `file` right?")


def _called(suite: Suite, tests: list[Found], loaded: list[str]) -> list[str]:
    names = [test.path[0].partition(".")[0] for test in tests if test.file.startswith(DOCTESTS)]
    for name in loaded:
        if name.endswith(".py"):
            tree = sources.parse(suite.source(name), name)
            names += sources.called_from(sources.last_name(suite.main), tree)
    return list(dict.fromkeys(filter(None, names)))


def _libraries(suite: Suite, loaded: list[str]) -> list[str]:
    own = {part.removesuffix(".py") for name in suite.files for part in name.split("/")}
    own |= {part.removesuffix(".py") for name in suite.students_files for part in name.split("/")}
    imported: set[str] = set()
    for name in loaded:
        source = suite.source(name)
        if name.endswith(".py"):
            imported.update(sources.imported_modules(sources.parse(source, name)))
        imported.update(sources.imported_by_examples(source))
    return sorted({module.partition(".")[0] for module in imported} - own - {""})
