"""The standard library as one import, recursion, and rules in a student's further modules."""

import pytest

FACTORIAL = "def f(n):\n    return n * f(n - 1) if n else 1\n"
LOOP = (
    "def f(n):\n    total = 1\n    for i in range(n):\n        total *= i + 1\n    return total\n"
)
TWO_CASES = '[[case]]\nname = "base"\nargs = [0]\n[[case]]\nname = "deep"\nargs = [4]\n'


def test_stdlib_allows_the_standard_library_and_nothing_else(bench):
    bench.given('[rules]\nimports = ["stdlib"]')
    assert bench.body("import math, os.path, collections.abc\nreturn x").verdict == "passed"
    assert bench.body("import PIL\nreturn x").verdict == "forbidden"
    assert bench.body("__import__('P' + 'IL')\nreturn x").verdict == "forbidden"


def test_a_name_that_came_with_a_star_is_not_the_banned_builtin(bench):
    bench.given('[rules]\nimports = ["gzip", "math"]\nbanned = ["open"]')
    body = "\ndef f(x):\n    open('a.gz', 'wb').close()\n    return x"
    assert bench.case("from gzip import *" + body).verdict == "passed"
    assert bench.case("from math import *" + body).verdict == "forbidden"


def test_recursion_is_asked_for_only_where_the_reference_recursed(bench):
    bench.given("[rules]\nrecursive = true", FACTORIAL, TWO_CASES)
    base, deep = bench.grade(LOOP).cases
    assert (base.verdict, deep.verdict) == ("passed", "forbidden")
    assert "recurs" in deep.message


@pytest.mark.parametrize(
    "source",
    [
        "def f(n):\n    def go(k):\n        return k * go(k - 1) if k else 1\n    return go(n)",
        "def f(n):\n    return g(n) if n else 1\ndef g(n):\n    return n * f(n - 1)",
        "import functools\n@functools.cache\n" + FACTORIAL,
    ],
    ids=["a helper", "mutual", "decorated"],
)
def test_any_function_of_the_students_may_recurse(bench, source):
    bench.given("[rules]\nrecursive = true", FACTORIAL, TWO_CASES)
    assert bench.grade(source).score == 2


def test_recursion_inside_a_library_is_not_the_students(bench):
    bench.given("[rules]\nrecursive = true", FACTORIAL, TWO_CASES)
    assert (
        bench.grade("import copy\n" + LOOP.replace("= 1", "= copy.deepcopy([[1]])[0][0]")).score
        == 1
    )


def test_the_rules_hold_in_a_further_module(any_bench):
    any_bench.given("[rules]\nimports = []")
    files = {"answer.py": "from tools import f", "tools.py": "def f(x):\n    return x"}
    assert any_bench.grade_files(files).cases[0].verdict == "passed"
    files["tools.py"] += "\nimport os"
    case = any_bench.grade_files(files).cases[0]
    assert (case.verdict, case.file, case.line) == ("forbidden", "tools.py", 3)
