"""Builds the copy of a suite that goes into a kit or an autograder zip, and verifies it."""

import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from grader.assignment import schema
from grader.common import text
from grader.common.disk import write_files
from grader.common.errors import AssignmentError
from grader.model.assignment import Exercise
from grader.suites import collection, suite, tables
from grader.suites.keys import Keys, TestConfig
from grader.suites.records import DOCTESTS, Test
from grader.suites.split import SuiteSplit
from grader.suites.suite import Suite


class Copy(Struct, frozen=True):
    """The copy's files, its keys for assignment.toml, and the suite that it loads as."""

    files: dict[str, bytes]
    keys: dict[str, Any]
    suite: Suite


def make(
    exercise: Exercise,
    keys: Keys,
    original: Suite,
    split: SuiteSplit,
    tests: list[Test],
    for_students: bool,
) -> Copy:
    """Raises AssignmentError unless the copy loads and has exactly these `tests`."""
    files = dict(split.public_files if for_students else split.all_files)
    for name in [name for name in files if name.startswith(DOCTESTS)]:
        files[name.removeprefix(DOCTESTS)] = files.pop(name)
    written = _keys(keys, original, split.shared_files, tests)
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), files)
        try:
            moved = replace(exercise, folder=Path(folder), reference=None)
            copied_keys = schema.validate(Keys, written)
            copy = suite.read(moved, copied_keys)
            found = [t for t in collection.collect(copy, copied_keys.test).tests if not t.left_out]
        except AssignmentError as error:
            raise AssignmentError(f"a copy of the tests doesn't work: {error}") from None
    differing = sorted({test.full_name for test in found} ^ {test.full_name for test in tests})
    if differing:
        raise AssignmentError(f"a copy has other tests: {text.listing(differing, 3)}")
    return Copy(files, written, copy)


def _keys(
    keys: Keys, original: Suite, shared_files: Collection[str], tests: list[Test]
) -> dict[str, Any]:
    """The assignment.toml keys for the copy. They mention no test outside `tests`."""
    may_hide = any(test.hidden for test in tests)
    written: dict[str, Any] = {
        "tests": [],
        "hidden_tests": [],
        "shared_files": sorted(shared_files),
        "student_modules": keys.student_modules,
        "redefines": sorted(original.redefined_builtins),
    }
    for name in dict.fromkeys(test.file for test in tests):
        key = "hidden_tests" if original.test_files[name] and may_hide else "tests"
        written[key].append(name.removeprefix(DOCTESTS))
    used = {each.name for own in tables.configs_by_test(tests, keys.test).values() for each in own}
    written["test"] = [_as_table(config, may_hide) for config in keys.test if config.name in used]
    return {key: value for key, value in written.items() if value}


def _as_table(config: TestConfig, may_hide: bool) -> dict[str, Any]:
    table = config.as_written()
    if config.hidden and not may_hide:
        del table["hidden"]  # A later table has made these tests public.
    if config.points is not None:
        table["points"] = float(config.points)
    return table
