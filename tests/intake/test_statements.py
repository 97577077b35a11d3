"""Intake reads a student's code without parsing it."""

import ast

import pytest
from support import ONE_CASE, write

from grader.common import syntax
from grader.intake import statements
from grader.intake.reading import read_class
from grader.loading import load as loading

IMPORTS = """'''import no'''
import a.b as c, d  # import no
from .. import (e,  # import no
    f as g,
)
from ...h.i import *
x = "import no"; import j
if x[1:] == {1: 2}: import k
नाम = ";"
async def f():
    try: from l \\
        import m
    finally: raise E from x
match x:
    case 1: import n"""


def test_the_tokens_give_the_same_imports_as_the_syntax_tree():
    parsed = list(syntax.imported_modules(ast.parse(IMPORTS)))
    assert len(parsed) == 8
    assert sorted(statements.imports(IMPORTS)) == sorted(parsed)


@pytest.mark.parametrize("rest", ["'" + "\\'" * 200_000, " " * 400_000 + "$", "\0"], ids=range(3))
def test_imports_around_an_error_are_found(rest):
    found = statements.imports(f"import a\nx = {rest}\nimport b")
    assert [each.module for each in found] == ["a", "b"]


STARTER = 'def f(x):\n    for y in x:\n        g("a")\n    end()\ndef g(y):\n    pass\n'


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (STARTER.replace('"', "'") + "# note\nprint(f([]))\n", True),
        ("def f(x): pass", True),
        ("@cache\ndef f(x):\n    '''Da\n    fare.'''\n    raise NotImplementedError\n", True),
        ("class f:\n    def g(self):\n        ...\n", True),
        (f"def f(x): return 1\n{STARTER}", True),
        (f"{STARTER}def f(x): return 1\n", False),
        (STARTER.replace("pass", "print(y)"), False),
        (STARTER.replace("    end", "        end"), False),
        ("def f(x):\n    return lambda: 0\n", False),
        ("def f(x):\n    pass\n    return 'a\n", False),
        ("def other(x): pass", False),
    ],
)
def test_a_starter_is_recognised_by_what_the_required_names_do(code, expected):
    assert statements.is_starter(code, STARTER, ["f"]) == expected


def test_reading_a_class_parses_nothing(monkeypatch):
    write("a", {"assignment.toml": f'file = "answer.py"\nfunction = "f"\n{ONE_CASE}'})
    assignment = loading.load_unrecorded("a")
    files = {"s/answer.py": "def f(x): pass", "s/mine.py": "import h\ndef f(x): return x"}
    folder = write("class", files | {"s/h.py": "", "t/answer.py": "```\nx\n```"})
    with monkeypatch.context() as patch:
        patch.setattr(ast, "parse", None)
        first, second = read_class(folder, assignment).submissions
    assert (first.work[0].file, list(first.work[0].modules)) == ("mine.py", ["h.py"])
    assert "Markdown" in second.work[0].problem
