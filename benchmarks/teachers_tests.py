"""Measures grading with a teacher's own tests, for docs/measurements.md. Linux only.

python benchmarks/teachers_tests.py [small] [parametrized] [unittest] [conftest] [many] [calls]
"""

import sys
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import CORES, grade, in_turns, pytest_on_each

from grader.common.disk import write_files

STUDENTS = 60
TURNS = 3

SETTINGS = 'file = "answer.py"\ntests = ["test_answer.py"]\n'
SOLUTION = "def double(number):\n    return 2 * number\n"


def functions(count: int, fixture: str = "") -> str:
    test = "def test_{n}({fixture}):\n    assert double({n}) == {twice}\n"
    return "".join(test.format(n=n, twice=2 * n, fixture=fixture) for n in range(count))


PARAMETRIZED = f"""
import pytest

@pytest.mark.parametrize("n, expected", {[(n, 2 * n) for n in range(20)]})
def test_double(n, expected):
    assert double(n) == expected
"""
METHODS = "import unittest\nclass Doubling(unittest.TestCase):\n" + "".join(
    f"    def test_{n}(self):\n        self.assertEqual(double({n}), {2 * n})\n" for n in range(20)
)
CONFTEST = "import pytest\n@pytest.fixture\ndef one():\n    return 1\n"
MANY_CALLS = "def test_all():\n    for n in range(5000):\n        assert double(n) == n + n\n"
# For each part: what it is called, its tests, and its conftest.py.
PARTS = {
    "small": ("20 functions", functions(20), ""),
    "parametrized": ("one function with 20 sets of parameters", PARAMETRIZED, ""),
    "unittest": ("20 methods of a TestCase", METHODS, ""),
    "conftest": ("20 functions with a fixture from conftest.py", functions(20, "one"), CONFTEST),
    "many": ("200 functions", functions(200), ""),
    "calls": ("one test of 5,000 calls", MANY_CALLS, ""),
}


def write_class(tests: str, conftest: str) -> None:
    """Each student's folder under `plain` has the tests in it too, for plain pytest."""
    teachers = {"test_answer.py": tests} | ({"conftest.py": conftest} if conftest else {})
    files = {f"assignment/{name}": text for name, text in teachers.items()}
    files["assignment/assignment.toml"] = SETTINGS
    for number in range(STUDENTS):
        source = f"{SOLUTION}\nNUMBER = {number}\n"  # Equal files would be graded only once.
        files[f"class/made-up-{number}/answer.py"] = source
        files[f"plain/{number}/answer.py"] = source
        files |= {f"plain/{number}/{name}": text for name, text in teachers.items()}
    write_files(Path(), {name: text.encode() for name, text in files.items()})


def measure(title: str, tests: str, conftest: str) -> None:
    write_class("from answer import double\n" + tests, conftest)
    plain_pytest = partial(pytest_on_each, sorted(Path("plain").iterdir()))
    ours, plain = in_turns(TURNS, partial(grade, Path()), plain_pytest)
    print(
        f"{title}: the grader {ours.wall:.1f} s ({ours.processor:.1f}), plain pytest "
        f"{plain.wall:.1f} s ({plain.processor:.1f}), {plain.wall / ours.wall:.1f} times as fast"
    )


if __name__ == "__main__":
    print(f"{STUDENTS} students, {CORES} at a time. Processor time is in brackets.")
    for name in sys.argv[1:] or PARTS:
        with TemporaryDirectory() as scratch, chdir(scratch):
            measure(*PARTS[name])
