"""A fast path that runs an ordinary test without pytest's per-test hooks and reports.

pytest still sets the test up, calls it and tears it down. The fast path is taken only when no
plugin, mark or fixture needs the hooks. It uses private attributes of pytest: docs/measurements.md
has the measured gain, and tests/suites/test_oracles.py compares the verdicts with plain pytest's.
"""

from collections.abc import Callable, Collection
from typing import Any

import pytest

_HOOKS = "protocol", "setup", "call", "teardown", "makereport", "logreport", "logstart", "logfinish"
# pytest's own fixtures from these modules give parameters, and call `setUpClass` and the like.
_PLAIN_FIXTURES = "_pytest.python", "_pytest.unittest"


def supports_session(config: pytest.Config, imported: Collection[str]) -> bool:
    """Whether no plugin or setting needs the hooks. `imported` are the modules in use."""
    if "logging" in imported or config.getini("filterwarnings") or config.option.pythonwarnings:
        return False
    known = ("_pytest.", "_hypothesis_pytestplugin", f"{__package__}.")
    return all(
        implementation.function.__module__.startswith(known)
        for hook in _HOOKS
        for implementation in getattr(config.hook, f"pytest_runtest_{hook}").get_hookimpls()
    )


def supports_test(item: Any) -> bool:
    """Whether the test has no mark, fixture or decorator that needs the hooks."""
    if not isinstance(item, pytest.Function) or hasattr(item.obj, "is_hypothesis_test"):
        return False
    if any(mark.name not in ("parametrize", "timeout") for mark in item.iter_markers()):
        return False
    fixture_info = item._fixtureinfo
    for definitions in fixture_info.name2fixturedefs.values():
        for fixture in definitions:
            module = fixture.func.__module__
            relies_on_hooks = module.startswith("_pytest.") or "request" in fixture.argnames
            if relies_on_hooks and module not in _PLAIN_FIXTURES:
                return False
    return "request" not in fixture_info.argnames


def run(item: Any, next_item: object, before_call: Callable[[], None]) -> list[BaseException]:
    """Run the steps of pytest's `runtestprotocol`, and return the exceptions that they raised."""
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
    # A TestCase doesn't raise. It stores its exceptions on the item.
    return [info.value for info in getattr(item, "_excinfo", None) or ()] + errors
