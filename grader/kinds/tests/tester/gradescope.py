"""Takes the place of gradescope-utils' decorators, so that tests written for it run as they are."""

import functools
import os
import sys
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

_PACKAGE = "gradescope_utils.autograder_utils"
Decorator = Callable[[Any], Any]


def _marking(attribute: str, value: object) -> Decorator:
    def mark(test: Any) -> Any:
        setattr(test, attribute, value)
        return test

    return mark


def _given_setter(keyword: str, attribute: str) -> Decorator:
    """The test gets a function by this keyword, with which it sets one of its own attributes."""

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
        return _given_setter("set_score", "__score__")(test)

    return decorate


def _missing_files(paths: Iterable[str], base: str = "") -> list[str]:
    return [path for path in paths if not os.path.isfile(path)]


_MODULES: dict[str, dict[str, object]] = {
    "gradescope_utils": {"__path__": []},
    _PACKAGE: {"__path__": []},
    f"{_PACKAGE}.decorators": {
        "weight": lambda val: _marking("__weight__", val),
        "visibility": lambda val: _marking("__visibility__", val),
        "number": lambda val: _marking("__number__", val),
        "tags": lambda *tags: _marking("__tags__", tags),
        "hide_errors": lambda val="Test failed": _marking("__hide_errors__", val),
        "partial_credit": _partial_credit,
        "leaderboard": lambda *_, **__: _given_setter("set_leaderboard_value", "__leaderboard__"),
    },
    f"{_PACKAGE}.files": {"check_submitted_files": _missing_files},
    f"{_PACKAGE}.json_test_runner": {"JSONTestRunner": None},  # used only under a main guard
}


def install() -> None:
    for name, members in _MODULES.items():
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(members)
        parent, _, last = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], last, sys.modules[name])
