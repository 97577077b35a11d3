"""Describes the tests that pytest has collected, for the kind to make cases of."""

import inspect
import unittest
from collections import Counter
from typing import Any

import pytest

from grader.kinds.tests.tester.outcome import Found
from grader.kinds.tests.tester.setting import Setting

_VISIBILITIES = ("visible", "hidden", "after_due_date", "after_published")


class CollectionError(Exception):
    """A test file can't be turned into cases. The text says why, for the teacher."""


def path_of(item: pytest.Item) -> list[str]:
    """The names of a test's classes and of its function."""
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    return [*classes, getattr(item, "originalname", item.name)]


def describe(items: list[pytest.Item], file: str, setting: Setting) -> list[Found]:
    counts = Counter(tuple(path_of(item)) for item in items)
    seen: Counter[tuple[str, ...]] = Counter()
    found = []
    for item in items:
        path = path_of(item)
        function = getattr(item, "obj", None)
        test = Found(
            file,
            path,
            parameters=item.name.removeprefix(path[-1]),
            index=seen[tuple(path)],
            count=counts[tuple(path)],
            defined_at=_definition(function, setting),
            left_out=_reason_to_leave_out(item, function),
        )
        seen[tuple(path)] += 1
        _read_decorators(test, function, getattr(item, "cls", None))
        if not test.left_out:
            _require_that_it_can_run(item, function)
        found.append(test)
    return found


def _require_that_it_can_run(item: pytest.Item, function: object) -> None:
    if "caplog" in getattr(item, "fixturenames", ()):
        raise CollectionError(f"{item.name} uses caplog, but the student's logging stays confined")
    is_unittest = issubclass(getattr(item, "cls", None) or object, unittest.TestCase)
    if inspect.iscoroutinefunction(function) and not is_unittest:
        raise CollectionError(f"{item.name} is an `async def`, and no plugin is loaded to run it")


def _definition(function: Any, setting: Setting) -> str:
    function = getattr(getattr(function, "hypothesis", None), "inner_test", function)
    code = getattr(inspect.unwrap(function), "__code__", None)
    name = code and setting.name_of(code.co_filename)
    return f"{name}:{code.co_firstlineno}" if code and name else ""


def _reason_to_leave_out(item: pytest.Item, function: object) -> str:
    owners = function, getattr(item, "cls", None)
    for mark in item.iter_markers():
        if mark.name == "skip" and "empty parameter set" in str(mark.kwargs.get("reason")):
            raise CollectionError(
                f"{item.name} has no parameters. They can't come from the student's code, "
                "since every student has to get the same cases"
            )
        applies = not mark.args or any(condition is True for condition in mark.args)
        if mark.name == "skip" or (mark.name == "skipif" and mark.args and applies):
            return "skipped"
        if mark.name == "xfail" and applies:
            return "expected to fail"
    if any(getattr(owner, "__unittest_skip__", False) for owner in owners):
        return "skipped"
    if any(getattr(owner, "__unittest_expecting_failure__", False) for owner in owners):
        return "expected to fail"
    return ""


def _read_decorators(test: Found, function: object, cls: object) -> None:
    """gradescope-utils' decorators leave attributes on the function."""
    weight = getattr(function, "__weight__", None)
    if weight is not None and (not isinstance(weight, int | float) or not 0 <= weight <= 10**4):
        raise CollectionError(f"{test.path[-1]}: @weight({weight!r}) must be from 0 to 10000")
    visibility = getattr(function, "__visibility__", getattr(cls, "__visibility__", "visible"))
    if visibility not in _VISIBILITIES:
        known = ", ".join(_VISIBILITIES)
        raise CollectionError(
            f"{test.path[-1]}: @visibility({visibility!r}) must be one of {known}"
        )
    test.weight = None if weight is None else float(weight)
    test.hidden = visibility != "visible"
    test.instead_of_errors = str(getattr(function, "__hide_errors__", ""))
