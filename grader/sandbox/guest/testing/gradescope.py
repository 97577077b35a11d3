"""A replacement for gradescope-utils, so that tests that import it run unchanged."""

import functools
import os
import sys
import unittest
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

_PACKAGE = "gradescope_utils.autograder_utils"
SUBMISSION_BASE = "."  # The grader rewrites "/autograder/submission" in the tests to this too.
Decorator = Callable[[Any], Any]

submitted: list[str] = []  # the paths that the student handed in


def _set_attribute(attribute: str, value: object) -> Decorator:
    def mark(test: Any) -> Any:
        setattr(test, attribute, value)
        return test

    return mark


def _inject_setter(keyword: str, attribute: str) -> Decorator:
    """Pass the test a function, as `keyword`, that stores a value in the test's `attribute`."""

    def decorate(test: Any) -> Any:
        @functools.wraps(test)
        def with_setter(*args: object, **kwargs: object) -> object:
            setter = functools.partial(setattr, with_setter, attribute)
            return test(*args, **kwargs, **{keyword: setter})

        return with_setter

    return decorate


def _partial_credit(weight: float) -> Decorator:
    def decorate(test: Any) -> Any:
        test.__weight__ = weight
        test.__sets_score__ = True
        return _inject_setter("set_score", "__score__")(test)

    return decorate


def _leaderboard(column_name: str, sort_order: str = "desc") -> Decorator:
    def decorate(test: Any) -> Any:
        test.__leaderboard_column__ = column_name
        return _inject_setter("set_leaderboard_value", "__leaderboard_value__")(test)

    return decorate


def _missing_files(paths: Iterable[str], base: str = SUBMISSION_BASE) -> list[str]:
    """Checks the list of submitted files, since the folder also has the teacher's files."""
    handed_in = set(map(os.path.normpath, submitted))
    return [path for path in paths if os.path.normpath(os.path.join(base, path)) not in handed_in]


_MODULES: dict[str, dict[str, object]] = {
    "gradescope_utils": {"__path__": []},
    _PACKAGE: {"__path__": []},
    f"{_PACKAGE}.decorators": {
        "weight": lambda val: _set_attribute("__weight__", val),
        "visibility": lambda val: _set_attribute("__visibility__", val),
        "number": lambda val: _set_attribute("__number__", val),
        "tags": lambda *tags: _set_attribute("__tags__", tags),
        "hide_errors": lambda val="Test failed": _set_attribute("__hide_errors__", val),
        "partial_credit": _partial_credit,
        "leaderboard": _leaderboard,
    },
    f"{_PACKAGE}.files": {
        "check_submitted_files": _missing_files,
        "SUBMISSION_BASE": SUBMISSION_BASE,
    },
    # Tests import and subclass these, but the grader is what runs them.
    f"{_PACKAGE}.json_test_runner": {
        "JSONTestRunner": unittest.TextTestRunner,
        "JSONTestResult": unittest.TestResult,
    },
}


def install() -> None:
    for name, members in _MODULES.items():
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(members)
        parent, _, last = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], last, sys.modules[name])
