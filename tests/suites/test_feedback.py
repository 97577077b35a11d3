"""What a student reads about a failed test: its two sides, and the steps that led to it."""

from textwrap import dedent

import pytest
from support import Bench

from grader.suites import sides

TESTS = """
    import unittest
    from unittest.mock import patch
    import pytest
    import answer

    def test_set():
        assert {1, 2, 3} == answer.up_to(3), "count from 1"

    def test_unknown_sides():
        assert answer.up_to(3) == answer.up_to(4)

    @pytest.fixture
    def basket():
        items = []
        yield items
        items.clear()

    def test_changed_by_teardown(basket):
        answer.add(basket, 2)
        assert basket == [2]

    def test_close():
        assert answer.double(1.5) == pytest.approx(3.0)

    def test_equal_across_types():
        assert [answer.double(0), 1] == [2.0, 5]

    def test_either():
        assert answer.double(1) == 7 or answer.double(1) == 8

    class Cases(unittest.TestCase):
        def test_reversed(self):
            for number, right in [(2, 4), (3, 6)]:
                self.assertEqual(right, answer.double(number), "twice the number")

        def test_first_subtest(self):
            for number, right in [(3, 6), (4, 8)]:
                with self.subTest(number=number):
                    self.assertEqual(answer.double(number), right)

        def test_any_order(self):
            self.assertCountEqual(answer.up_to(3), [3, 2, 1])

        def test_truth(self):
            self.assertTrue(answer.up_to(0))
"""
FAULTY = """
    def up_to(last):
        return set(range(1, last))

    def add(items, item):
        items.append(item + 1)

    def double(number):
        return number + 2
"""


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("feedback"), portable=False).given_tests(TESTS)
    return {case.name: case for case in bench.grade(dedent(FAULTY)).cases}


@pytest.mark.parametrize(
    ("name", "words", "expected", "got"),
    [
        ("test_set", "(lacks 3)\nThe test says: count from 1", "{1, 2, 3}", "{1, 2}"),
        ("test_unknown_sides", "Only answer.up_to(4) has 3.", "", ""),
        ("test_changed_by_teardown", "basket: expected [2], got [3]", "[2]", "[3]"),
        ("test_close", "answer.double(1.5): expected 3.0, got 3.5", "3.0", "3.5"),
        ("test_equal_across_types", "expected [2.0, 5], got [2, 1]", "[2.0, 5]", "[2, 1]"),
        ("test_either", "the test failed: assert (3 == 7 or 3 == 8)", "", ""),
        ("test_reversed", "expected 6, got 5\nThe test says: twice the number", "6", "5"),
        ("test_first_subtest", "expected 6, got 5\n[number=3]", "6", "5"),
        ("test_any_order", "that it has 3 is 0, not 1", "[3, 2, 1]", "[1, 2]"),
        ("test_truth", "answer.up_to(0): expected True, got set()", "True", "set()"),
    ],
)
def test_an_assertion_is_shown_as_expected_and_got(cases, name, words, expected, got):
    assert words in cases[name].message
    assert (cases[name].expected, cases[name].got) == (expected, got)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("assert 3 == f()", 0),
        ("want = [1]; assert f() == want", 1),
        ("data = [2, 1]; f(data); assert data == [1, 2]", 1),
        ("data = [2, 1]; f(data); assert data == g()", None),
        ("got = []; got.append(f()); assert got == g()", None),
        ("got = f(); assert expected_size == got", 0),
        ("assert given == f()", None),
        ("assert 1 == 2", None),
    ],
)
def test_a_side_is_the_expected_one_only_if_that_is_certain(body, expected):
    statements = body.split("; ")
    source = "\n    ".join(["def test(given):", *statements])
    assert sides.find(source, len(statements) + 1, "==").expected == expected
