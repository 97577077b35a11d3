"""Measures grading with a teacher's own tests, for the figures in docs/tests.md. Linux only.

python benchmarks/teachers_tests.py [class] [parametrized] [unittest] [conftest] [calls]
"""

import json
import sys
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import CORES, grade, in_turns, pytest_on_each

from grader.common.disk import write_files

STUDENTS = 60
TESTS = 20
TURNS = 3

SETTINGS = 'file = "answer.py"\ntests = ["test_answer.py"]\nlimits.seconds = 30\n'
SOLUTION = """
from time import process_time

def double(number):
    return 2 * number

def same(rows):
    return [row[:] for row in rows]
"""
# The same small tests, in the three usual styles.
FUNCTIONS = "".join(f"def test_{n}():\n    assert double({n}) == {n} + {n}\n" for n in range(TESTS))
PARAMETRIZED = f"""
import pytest

@pytest.mark.parametrize("n", range({TESTS}))
def test_double(n):
    assert double(n) == n + n
"""
METHODS = "import unittest\nclass Doubling(unittest.TestCase):\n" + "".join(
    f"    def test_{n}(self):\n        self.assertEqual(double({n}), {n} + {n})\n"
    for n in range(TESTS)
)
CONFTEST = "import pytest\n@pytest.fixture\ndef one():\n    return 1\n"
WITH_A_FIXTURE = "".join(
    f"def test_{n}(one):\n    assert double({n} * one) == {n} + {n}\n" for n in range(TESTS)
)
# A test has no other way to give a figure than by failing with it.
TIMED_TESTS = """
import statistics, time
import psutil, pytest
import answer

PIXELS = [[(x, y, x + y) for x in range(100)] for y in range(100)]

def processor_time(worker):
    return time.process_time() + answer.process_time() + sum(worker.cpu_times()[:2])

def report(call, make_argument, times):
    waits = []
    worker = psutil.Process().parent().parent()
    at_start = processor_time(worker)
    for _ in range(times):
        argument = make_argument()
        began = time.perf_counter()
        call(argument)
        waits.append(time.perf_counter() - began)
    used = (processor_time(worker) - at_start) / times
    pytest.fail(f"{1000 * statistics.median(waits):.2f} ms ({1000 * used:.2f})")

def test_a_number_there_and_back():
    report(answer.double, lambda: 1, 2000)

def test_100_by_100_pixels_there_and_back():
    report(answer.same, lambda: [row[:] for row in PIXELS], 100)
"""


def write_class(tests: str, students: int, conftest: str = "") -> None:
    """Each student's folder under `plain` has the tests in it too, for plain pytest."""
    teachers = {"test_answer.py": tests} | ({"conftest.py": conftest} if conftest else {})
    files = {f"assignment/{name}": text for name, text in teachers.items()}
    files["assignment/assignment.toml"] = SETTINGS
    for number in range(students):
        source = f"{SOLUTION}\nNUMBER = {number}\n"  # Equal files would be graded only once.
        files[f"class/made-up-{number}/answer.py"] = source
        files[f"plain/{number}/answer.py"] = source
        files |= {f"plain/{number}/{name}": text for name, text in teachers.items()}
    write_files(Path(), {name: text.encode() for name, text in files.items()})


def measure_class(style: str, tests: str, conftest: str = "") -> None:
    write_class("from answer import double\n" + tests, STUDENTS, conftest)
    plain_pytest = partial(pytest_on_each, sorted(Path("plain").iterdir()))
    ours, plain = in_turns(TURNS, partial(grade, Path()), plain_pytest)
    print(f"{STUDENTS} students on {TESTS} small tests ({style}), {CORES} at a time:")
    print(f"  the grader: {ours.wall:.1f} s ({ours.processor:.1f})")
    print(f"  one plain pytest process for each: {plain.wall:.1f} s ({plain.processor:.1f})")


def measure_calls() -> None:
    write_class(TIMED_TESTS, students=1)
    grade(Path(), out="results", verdict="wrong")
    (student,) = json.loads(Path("results/results.json").read_text("utf-8"))["submissions"]
    for case in student["cases"]:
        work = case["name"].removeprefix("test_").replace("_", " ")
        print(f"{work}: {case['message'].removeprefix('the test failed: ')}")


if __name__ == "__main__":
    print("Each figure is time on the clock, with processor time in brackets.")
    measures: dict[str, Callable[[], None]] = {
        "class": partial(measure_class, "functions", FUNCTIONS),
        "parametrized": partial(measure_class, "one parametrized function", PARAMETRIZED),
        "unittest": partial(measure_class, "methods of a TestCase", METHODS),
        "conftest": partial(measure_class, "a fixture in conftest.py", WITH_A_FIXTURE, CONFTEST),
        "calls": measure_calls,
    }
    for name in sys.argv[1:] or measures:
        with TemporaryDirectory() as scratch, chdir(scratch):
            measures[name]()
