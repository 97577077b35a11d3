"""A rule on one function fails only the cases that use it, for every kind."""

import json

from support import write

RULE = '[rules.function.low]\nbanned = ["min"]\n'
RIGHT = "def low(x): return sorted(x)[0]\ndef high(x): return max(x)\ndef both(x): return low(x)\n"
BROKEN = RIGHT.replace("sorted(x)[0]", "min(x)")
CODE = {"low": "low([1])", "high": "high([1])", "both": "both([1])", "key": "high(map(low, [[1]]))"}
CASES = "".join(f'[[case]]\nname = "{name}"\ncode = "{code}"\n' for name, code in CODE.items())
TESTS = """
import pytest
from answer import high, low as least
@pytest.fixture
def lowest(): return least([1])
def test_low(lowest): assert lowest == 1
def test_high(): assert high([1]) == 1
"""


def test_code_cases(bench):
    bench.given_cases(CASES, RIGHT, RULE)
    assert bench.verdicts(BROKEN) == dict.fromkeys(CODE, "forbidden") | {"high": "passed"}


def test_a_teachers_tests(bench):
    bench.given_tests(TESTS, RULE)
    assert list(bench.verdicts(BROKEN).values()) == ["forbidden", "passed"]


def test_a_program(bench):
    run = "print(high([1]))"
    bench.given_cases('[[case]]\nname = "run"\nstdin = ""', RIGHT + run, RULE)
    assert bench.verdicts(BROKEN + run) == {"run": "forbidden"}


def test_a_notebooks_checks(bench):
    files = {"assignment.toml": f'file = "hw.ipynb"\ntests = ["tests"]\n{RULE}'}
    for name, code in {"q1": "least", "q2": "high([1])"}.items():
        suites = [{"cases": [{"code": f">>> {code}\n1"}], "type": "doctest"}]
        files[f"tests/{name}.py"] = "test = " + repr({"name": name, "suites": suites})
    cell = {"cell_type": "code", "source": f"{BROKEN}least = low([1])", "metadata": {}}
    notebook = json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
    bench.using(write(bench.folder / "assignment", files))
    first, second = bench.grade_files({"hw.ipynb": notebook}).cases
    assert first.message.startswith("cell 1, line 1: min() is banned in low")
    assert second.passed


def test_the_main_guard_satisfies_required_where_some_case_runs_it(bench):
    source = RIGHT + "if __name__ == '__main__':\n    for n in 1, 2: print(n)"
    bench.given_cases(
        f'{CASES}[[case]]\nname = "run"\nstdin = ""', source, 'rules.required = ["for"]'
    )
    assert set(bench.verdicts(source).values()) == {"passed"}
