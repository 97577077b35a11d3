"""A fork server imports a submission's heavy libraries once, for all its cases."""

import sys
from contextlib import closing

import pytest
from support import needs_kernel, write

from grader.model.limits import Limits
from grader.model.listing import Listing
from grader.sandbox import Isolation, Job, Program, Sandbox

pytestmark = needs_kernel

# It stands in for the real SymPy, and notes what it could do as it was imported.
LIBRARY = """
import os
importer, calls = os.getpid(), []
open("cache.txt", "w").close()
try:
    secret = open({secret!r}).read()
except (PermissionError, FileNotFoundError):
    secret = "refused"
"""


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    library = LIBRARY.format(secret=str(tmp_path / "secret.txt"))
    files = {"sympy/__init__.py": library, "sympy/a.py": "", "sympy/b.py": "", "sympy/c.py": ""}
    site = write(tmp_path / "site-packages", files)
    write(tmp_path, {"secret.txt": "42"})
    monkeypatch.setattr(sys, "path", [str(site), *sys.path])

    def evaluate(expression, *libraries):
        source = f"import os, sympy\ndef f():\n    return {expression}"
        code = sandbox.compile({"a.py": source})
        program = Program("a.py", code, Listing(source), libraries=["sympy", *libraries])
        with sandbox.open(program, Job(), Limits(5, 100)) as session:
            session.load()
            return session.call("f", []).value

    with closing(Sandbox(Isolation.detect())) as sandbox:
        yield evaluate


def test_it_is_imported_once_under_confinement_and_cases_share_nothing(evaluate):
    look = "[sympy.importer == os.getppid(), sympy.secret, os.listdir(), sympy.calls.append(1)]"
    assert evaluate(look) == [True, "refused", [], None]
    assert evaluate("sympy.calls") == []


def test_a_submission_gets_no_part_that_only_another_imported(evaluate):
    look = "[name for name in 'abc' if hasattr(sympy, name)]"
    for name in "abca":
        assert evaluate(look, f"sympy.{name}") == [name]
    assert evaluate(look) == []
