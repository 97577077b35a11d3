"""Work on a teacher's tests grows no faster than the tests. It is counted in calls, not timed."""

import sys
from itertools import count

import pytest

from grader.suites import doctests, keys, sides, sources, tables
from grader.suites.decoy_sites import SiteFinder
from grader.suites.names_used import names_used
from grader.suites.records import Test
from grader.suites.split import SuiteSplit
from grader.suites.suite import Suite

FILE = "test_it.py"
# Each has a start, and a part that is repeated with another `n`.
SHAPES = {
    "functions": ("", "def test_{n}():\n    assert f({n}) == {n}\n"),
    "constants": ("", "X{n} = {n}\ndef test_{n}():\n    assert f(1) == X{n}\n"),
    "fixtures": ("", "def test_{n}(expected):\n    assert f({n}) == expected\n"),
    "helper": ("def check(a, b):\n    assert a == b\n", "def test_{n}():\n    check(f(1), {n})\n"),
    "one test": ("def test_0():\n", "    x{n} = {n}\n    assert f(1) == x{n}\n"),
}


def calls_made_by(work):
    calls = count()
    sys.setprofile(lambda *_event: next(calls))
    try:
        work()
    finally:
        sys.setprofile(None)
    return next(calls)


def assert_linear(work):
    assert calls_made_by(lambda: work(100)) < 11 * calls_made_by(lambda: work(10))


def suite_of(source):
    students_files = {"answer.py": "answer.py"}
    return Suite({FILE: source.encode()}, {FILE: False}, frozenset(), students_files, frozenset())


@pytest.mark.parametrize(("start", "part"), SHAPES.values(), ids=SHAPES)
def test_each_test_is_analysed_without_a_search_of_the_whole_file(start, part):
    def analyse(size):
        source = start + "".join(part.format(n=n) for n in range(size))
        suite = suite_of(source)
        functions = [n for n in sources.parse(source, FILE).body if hasattr(n, "name")]
        finder, tests = SiteFinder(suite.files, ()), []
        for number, function in enumerate(functions):
            place = FILE, function.lineno
            test = Test(FILE, (function.name,), defined_at=place, hidden=number % 2 == 1)
            assert len(finder.sites_of(test)) > 1
            assert function.name in names_used(test, suite)
            assert sources.quote(source, function.end_lineno)
            sides.find(source, function.end_lineno, "==")
            tests.append(test)
        SuiteSplit(suite, tests, ())
        tables.for_tests(tests, [keys.TestConfig(test.path[0]) for test in tests])

    assert_linear(analyse)


def test_the_table_of_a_parametrized_test_is_searched_once():
    def analyse(size):
        source = f"@pytest.mark.parametrize('n, m', {[(n, n) for n in range(size)]})\n"
        source += "def test_it(n, m):\n    assert f(n) == m\n"
        finder = SiteFinder({FILE: source.encode()}, ())
        for index in range(size):
            assert len(finder.sites_of(Test(FILE, ("test_it",), index))[0].edits) == size
            assert sides.find(source, 3, "==").expected == 1

    assert_linear(analyse)


def test_a_doctest_is_found_without_a_search_of_the_others():
    def analyse(size):
        source = "".join(f'def f{n}():\n    ">>> f{n}()"\n' for n in range(size))
        files = suite_of(source).files
        for n in range(size):
            test = Test(FILE, (f"f{n}",), is_doctest=True)
            assert doctests.sources_of(test, files) == [f"f{n}()\n"]

    assert_linear(analyse)
