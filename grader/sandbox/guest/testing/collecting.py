"""Indexes the tests that pytest collected, and serializes them as `suites.records.Test`s."""

import inspect
import os
from collections import Counter
from pathlib import Path
from typing import Any

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

from .unittests import AddedTest

Key = tuple[str, tuple[str, ...], int]  # a test's file, its path in it, and its parameters' index
_VISIBILITIES = "visible", "hidden", "after_due_date", "after_published"


def by_key(items: list[pytest.Item], root: Path) -> dict[Key, pytest.Item]:
    """Parameter sets are keyed by index, since their ids can vary with the student or a decoy."""
    found: dict[Key, pytest.Item] = {}
    seen: Counter[tuple[str, tuple[str, ...]]] = Counter()
    files = {path: path.relative_to(root).as_posix() for path in {item.path for item in items}}
    for item in items:
        if isinstance(item, pytest.Function | AddedTest):
            classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
            function = files[item.path], (*classes, item.originalname)
            found[*function, seen[function]] = item
            seen[function] += 1
            # Only reports use the location, and finding it is a tenth of a small test's cost.
            vars(item)["location"] = files[item.path], None, item.name
    return found


def describe(key: Key, item: Any) -> dict[str, object]:
    """The fields of a `Test`. Raises ValueError if a gradescope-utils decorator is misused."""
    file, path, index = key
    function, cls = item.obj, getattr(item, "cls", None)
    visibility = getattr(function, "__visibility__", getattr(cls, "__visibility__", "visible"))
    weight = getattr(function, "__weight__", None)
    if weight is not None and (not isinstance(weight, int | float) or not 0 <= weight <= 10**4):
        raise ValueError(f"{path[-1]}: @weight({weight!r}) must be from 0 to 10000")
    if visibility not in _VISIBILITIES:
        known = ", ".join(_VISIBILITIES)
        raise ValueError(f"{path[-1]}: @visibility({visibility!r}) must be one of {known}")
    return {
        "file": file,
        "path": path,
        "index": index,
        "parameters": item.name.removeprefix(path[-1]),
        "defined_at": _definition(function, item.config.rootpath),
        "left_out": _reason_to_leave_out(item, function, cls),
        "weight": None if weight is None else float(weight),
        "sets_score": hasattr(function, "__sets_score__"),
        "visibility": visibility,
        "hide_errors_message": str(getattr(function, "__hide_errors__", "")),
        "seconds": _time_limit(item),
    }


def _definition(function: Any, root: Path) -> tuple[str, int]:
    function = getattr(getattr(function, "hypothesis", None), "inner_test", function)
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None or not Path(os.path.normpath(code.co_filename)).is_relative_to(root):
        return "", 0
    return Path(os.path.relpath(code.co_filename, root)).as_posix(), code.co_firstlineno


def _reason_to_leave_out(item: pytest.Item, *owners: object) -> str:
    if any(hasattr(owner, "__leaderboard_column__") for owner in owners):
        return "a leaderboard"
    skip = evaluate_skip_marks(item)
    if skip and "empty parameter set" in skip.reason:
        return "without parameters"
    if skip or any(getattr(owner, "__unittest_skip__", False) for owner in owners):
        return "skipped"
    expects_failure = any(getattr(each, "__unittest_expecting_failure__", False) for each in owners)
    return "expected to fail" if expects_failure or evaluate_xfail_marks(item) else ""


def _time_limit(item: pytest.Item) -> float | None:
    """The test's pytest-timeout setting, where 0 means no limit."""
    mark = item.get_closest_marker("timeout")
    if mark:
        seconds = mark.args[0] if mark.args else mark.kwargs.get("timeout")
    else:
        seconds = item.config.getoption("timeout") or item.config.getini("timeout")
    return float(seconds or 0) or None
