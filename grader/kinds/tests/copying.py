"""Makes the copy of a suite that a kit or an autograder zip holds, and tries it."""

import tempfile
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from grader.assignment import schema
from grader.assignment.model import Exercise
from grader.common import text
from grader.common.disk import write_files
from grader.common.errors import AssignmentError
from grader.kinds.tests import collection, suite, tables
from grader.kinds.tests.keys import Keys, Rule
from grader.kinds.tests.suite import Suite
from grader.kinds.tests.tester.outcome import DOCTESTS, Found

_MOVE = "Move the hidden tests to a file of their own, and list it under `hidden_tests`"


class Copy(Struct, frozen=True):
    """The files and the keys of assignment.toml, and the suite that they are read as."""

    files: dict[str, bytes]
    keys: dict[str, Any]
    suite: Suite


def without_reference(exercise: Exercise, own: Suite) -> dict[str, bytes]:
    """An autograder gets all the other files, so that its verdicts are the teacher's own."""
    if not exercise.reference or not exercise.reference.is_file():
        return dict(own.files)
    reference = exercise.reference.read_bytes()
    needed = own.imported_by(own.test_files)
    return {n: content for n, content in own.files.items() if content != reference or n in needed}


def make(
    exercise: Exercise, keys: Keys, own: Suite, files: dict[str, bytes], tests: list[Found]
) -> Copy:
    """Raises AssignmentError unless `files` can be loaded, and have just these `tests`."""
    files = dict(files)
    for name in [name for name in files if name.startswith(DOCTESTS)]:
        files[name.removeprefix(DOCTESTS)] = files.pop(name)
    written = _keys(keys, own, tests)
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), files)
        try:
            moved = replace(exercise, folder=Path(folder), reference=None)
            copy = suite.read(moved, schema.validate(Keys, written))
            found = [test for test in collection.collect(copy)[0] if not test.left_out]
        except AssignmentError as error:
            raise AssignmentError(f"a copy of the tests doesn't work: {error}. {_MOVE}") from None
    differing = sorted({*map(tables.full_name, found)} ^ {*map(tables.full_name, tests)})
    if differing:
        raise AssignmentError(
            f"public and hidden tests share their code, at {text.listing(differing, 3)}. {_MOVE}"
        )
    return Copy(files, written, copy)


def _keys(keys: Keys, own: Suite, tests: list[Found]) -> dict[str, Any]:
    """The keys for a copy that has only these tests. They say nothing of any other."""
    may_hide = any(test.hidden for test in tests)
    written: dict[str, Any] = {
        "tests": [],
        "hidden_tests": [],
        "shared_files": sorted(own.shared_files),
        "student_modules": keys.student_modules,
        "redefines": sorted(own.own_builtins),
        "test": [],
    }
    for name in dict.fromkeys(test.file for test in tests):
        key = "hidden_tests" if own.test_files[name] and may_hide else "tests"
        written[key].append(name.removeprefix(DOCTESTS))
    for rule in keys.test:
        if any(tables.matches(rule.name, test) for test in tests):
            written["test"].append(_as_table(rule, may_hide))
    return {key: value for key, value in written.items() if value}


def _as_table(rule: Rule, may_hide: bool) -> dict[str, Any]:
    table = rule.as_written()
    if rule.hidden and not may_hide:
        del table["hidden"]  # A later rule has made these tests public.
    if rule.points is not None:
        table["points"] = float(rule.points)
    return table
