"""Workloads of recorded cases: calls, programs, a homework, a notebook and plots."""

import json

from workloads.model import Workload

_DIVISORS = """\
def divisors(number):
    found = []
    for candidate in range(1, number + 1):
        if number % candidate == 0:
            found.append(candidate)
    return found
"""
_WRONG_DIVISORS = _DIVISORS.replace("number + 1", "number").replace("[]", "[STUDENT]")
_IMPORTS = "import csv\nimport dataclasses\nimport datetime\nimport typing\n"
_TEST_DIVISORS = """\
import pytest

from {module} import divisors


@pytest.mark.parametrize("number, expected", {cases})
def test_divisors(number, expected):
    assert divisors(number) == expected
"""

_RUNNING_TOTAL = """\
count = int(input("How many? "))
total = 0
for _ in range(count):
    total += int(input())
    print(f"So far: {total}")
"""
_TEST_PROGRAM = """\
import io
import runpy

import pytest


@pytest.mark.parametrize("numbers", [range(n, n + {lines}) for n in range({count})])
def test_program(numbers, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("\\n".join(map(str, [len(numbers), *numbers]))))
    runpy.run_path("answer.py", run_name="__main__")
    assert capsys.readouterr().out.endswith(f"So far: {{sum(numbers)}}\\n")
"""

_PAIRS = "def pairs(count):\n    return [(n, str(n)) for n in range(count)]\n"
_TEST_PAIRS = """\
import pytest

from answer import pairs


@pytest.mark.parametrize("count", {counts})
def test_pairs(count):
    assert pairs(count) == [(n, str(n)) for n in range(count)]
"""

_IMPORT_NOTEBOOK = """\
import json

for cell in json.load(open("answer.ipynb"))["cells"]:
    exec(cell["source"])
"""

_DRAW = """\
import io

import matplotlib.pyplot as plt


def draw(points):
    (line,) = plt.plot([x * x for x in range(points)])
    plt.savefig(io.BytesIO())
    plt.close()
    return len(line.get_xdata())
"""
_TEST_DRAW = """\
import pytest

from answer import draw


@pytest.mark.parametrize("points", range(2, 7))
def test_draw(points):
    assert draw(points) == points
"""


def calls(count: int, *, is_right: bool = True, with_imports: bool = False) -> Workload:
    title = f"{count} small recorded cases"
    if not is_right:
        title += ", all wrong"
    source = _DIVISORS if is_right else _WRONG_DIVISORS
    if with_imports:
        title += ", in a file that imports dataclasses, typing, csv and datetime"
        source = _IMPORTS + source
    return Workload(
        title,
        _exercise("divisors", _DIVISORS, _numbers(count)),
        {"answer.py": source},
        lambda _assignment: {"test_answer.py": _test_divisors("answer", count)},
        "passed" if is_right else "wrong",
    )


def large_results(count: int, length: int) -> Workload:
    counts = range(length, length + count)
    return Workload(
        f"{count} calls that each return {length:,} tuples",
        _exercise("pairs", _PAIRS, counts),
        {"answer.py": _PAIRS},
        lambda _assignment: {"test_answer.py": _TEST_PAIRS.format(counts=counts)},
    )


def programs(count: int, lines: int) -> Workload:
    """pytest runs the program in its own process, which is quicker than the usual subprocess."""
    settings = 'file = "answer.py"\nreference = "solution.py"\n'
    for first in range(count):
        typed = "".join(f"{number}\n" for number in [lines, *range(first, first + lines)])
        settings += f'[[case]]\nname = "from-{first}"\nstdin = {json.dumps(typed)}\n'
    return Workload(
        f"{count} runs of a program that reads and prints {lines:,} lines",
        {"assignment.toml": settings, "solution.py": _RUNNING_TOTAL},
        {"answer.py": _RUNNING_TOTAL},
        lambda _assignment: {"test_answer.py": _TEST_PROGRAM.format(count=count, lines=lines)},
    )


def homework(exercises: int, count: int) -> Workload:
    names = [f"part{number}" for number in range(exercises)]
    files = {"assignment.toml": f"exercises = {json.dumps(names)}\n"}
    for name in names:
        own = _exercise("divisors", _DIVISORS, _numbers(count), f"{name}.py")
        files |= {f"{name}/{path}": content for path, content in own.items()}
    return Workload(
        f"A homework of {exercises} exercises, each of {count} cases",
        files,
        {f"{name}.py": _DIVISORS for name in names},
        lambda _assignment: {f"test_{name}.py": _test_divisors(name, count) for name in names},
    )


def notebook(cells: int, count: int) -> Workload:
    """pytest runs the cells with `exec`, which is quicker than any notebook plugin."""
    sources = [_DIVISORS, *(f"found_{n} = divisors({n})" for n in range(1, cells))]
    empty: dict[str, object] = {
        "cell_type": "code",
        "metadata": {},
        "outputs": [],
        "execution_count": None,
    }
    content = {"cells": [empty | {"source": source} for source in sources], "metadata": {}}
    return Workload(
        f"A notebook of {cells} cells, with {count} recorded cases",
        _exercise("divisors", _DIVISORS, _numbers(count), "answer.ipynb"),
        {"answer.ipynb": json.dumps(content | {"nbformat": 4, "nbformat_minor": 4})},
        lambda _assignment: {
            "answer.py": _IMPORT_NOTEBOOK,
            "test_answer.py": _test_divisors("answer", count),
        },
    )


def plots() -> Workload:
    return Workload(
        "5 plots with matplotlib",
        _exercise("draw", _DRAW, range(2, 7)),
        {"answer.py": _DRAW},
        lambda _assignment: {"test_answer.py": _TEST_DRAW},
    )


def _numbers(count: int) -> range:
    return range(100, 100 + count)


def _exercise(
    function: str, reference: str, arguments: range, file: str = "answer.py"
) -> dict[str, str]:
    settings = f'file = "{file}"\nfunction = "{function}"\nreference = "solution.py"\n'
    settings += "".join(f'[[case]]\nname = "n{each}"\nargs = [{each}]\n' for each in arguments)
    return {"assignment.toml": settings, "solution.py": reference}


def _test_divisors(module: str, count: int) -> str:
    cases = [(n, [d for d in range(1, n + 1) if n % d == 0]) for n in _numbers(count)]
    return _TEST_DIVISORS.format(module=module, cases=cases)
