"""Runs an ordinary test without pytest's reports, which take three quarters of a small test's time.

pytest still sets the test up, calls it and tears it down. What is left out are the hooks around
those steps. So the shortcut is taken only where none of those hooks has anything to do.
"""

import unittest
from collections.abc import Callable, Collection
from typing import Any

import pytest

SKIPS = pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest
_HOOKS = "protocol", "setup", "call", "teardown", "makereport", "logreport", "logstart", "logfinish"
# pytest's own fixtures from these modules give parameters, and call `setUpClass` and the like.
_PLAIN_FIXTURES = "_pytest.python", "_pytest.unittest"


def is_possible(config: pytest.Config, imported: Collection[str]) -> bool:
    """Whether nothing in this session relies on the hooks. `imported` are the modules in use."""
    if "logging" in imported or config.getini("filterwarnings") or config.option.pythonwarnings:
        return False
    known = ("_pytest.", "_hypothesis_pytestplugin", f"{__package__}.")
    return all(
        implementation.function.__module__.startswith(known)
        for hook in _HOOKS
        for implementation in getattr(config.hook, f"pytest_runtest_{hook}").get_hookimpls()
    )


def suits(item: Any) -> bool:
    """Whether the test has no mark, fixture or decorator that relies on the hooks."""
    if not isinstance(item, pytest.Function) or hasattr(item.obj, "is_hypothesis_test"):
        return False
    if any(mark.name not in ("parametrize", "timeout") for mark in item.iter_markers()):
        return False
    information = item._fixtureinfo
    for definitions in information.name2fixturedefs.values():
        for fixture in definitions:
            module = fixture.func.__module__
            relies_on_hooks = module.startswith("_pytest.") or "request" in fixture.argnames
            if relies_on_hooks and module not in _PLAIN_FIXTURES:
                return False
    return "request" not in information.argnames


def run(item: Any, next_item: object, before_call: Callable[[], None]) -> list[BaseException]:
    """The steps of pytest's `runtestprotocol`. Returns what they raised."""
    errors: list[BaseException] = []
    state = item.session._setupstate
    try:
        state.setup(item)
        before_call()
        item.runtest()
    except (KeyboardInterrupt, pytest.exit.Exception):
        raise
    except BaseException as error:
        errors.append(error)
    try:
        state.teardown_exact(next_item)
    except BaseException as error:
        errors.append(error)
    item._request = item.funcargs = None  # Its fixtures' values can now be freed.
    # A TestCase raises nothing, but tells the item.
    return [info.value for info in getattr(item, "_excinfo", None) or ()] + errors
