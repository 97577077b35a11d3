"""A function is said to end with no `return` only if it ran none."""

from textwrap import indent

import pytest
from support import Bench

CALLERS = {
    "direct": "def f(s):\n{body}\n",
    "passed on": "def g(s):\n{body}\ndef f(s):\n    r = g(s)\n    return r\n",
    "crash": "def g(s):\n{body}\ndef f(s):\n    r = g(s)\n    return r + s\n",
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("returns"), False)
    return bench.given_cases('[[case]]\nname = "one"\ncode = "f(\'a\')"\n', "def f(s): return s\n")


@pytest.mark.parametrize("caller", CALLERS)
@pytest.mark.parametrize(
    ("body", "lacks_return"),
    [
        ("if s: return None\nreturn ''", False),
        ("t = s; return {}.get(t)", False),
        ("if (s and\n        s): return {}.get(s)", False),
        ("try:\n    return {}.get(s)\nfinally:\n    s = ''", False),
        ("try:\n    return\nfinally:\n    if not s:\n        s = ''", False),
        ("with memoryview(b''):\n    return {}.get(s)", False),
        ("if not s: return s\ns.upper()", True),
    ],
)
def test_no_return_is_said_only_if_none_ran(shared, caller, body, lacks_return):
    source = CALLERS[caller].format(body=indent(body, "    "))
    assert ("with no `return`" in shared.case(source, "one").message) == lacks_return
