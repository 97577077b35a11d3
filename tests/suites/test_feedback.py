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

    def test_none():
        assert answer.look_up("a") == 1

    def test_mocked_print():
        with patch("builtins.print") as mocked:
            answer.report(5)
        mocked.assert_any_call("Twice:", 10)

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
        result = number + 2
        return result

    def report(number):
        twice = double(number)
        print("Twice:", twice)
        print("Bye")

    def look_up(key):
        table = {"A": 1}
        return table.get(key)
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


SHOP = """\
def price(count):
    total = count * 3
    total -= 1
    return total

def bill(count):
    return [price(count)]

def main():
    count = int(input())
    amount = price(count)
    print("To pay:", amount)
    print("Bye")

orders = []
def order():
    orders.append(price(1))
    return sum(orders)
"""
TRACED_TESTS = """
    import unittest
    from unittest.mock import patch
    from gradescope_utils.autograder_utils.decorators import hide_errors
    import answer

    @hide_errors("Not yet.")
    def test_without_details():
        assert answer.bill(1) == [3]

    def test_hidden():
        assert answer.bill(777) == [2331]

    def test_printed(capsys):
        with patch("builtins.input", side_effect=["2"]):
            answer.main()
        assert capsys.readouterr().out == "To pay: 6\\nBye\\n"

    def test_first_order():
        answer.order()

    def test_second_order():
        assert answer.order() == 6

    class Cases(unittest.TestCase):
        def test_no_value(self):
            for count in 4, 5:
                with self.subTest():
                    if answer.bill(count) != [3 * count]:
                        self.fail("wrong bill")
"""


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("traced"), portable=False)
    bench.given_tests(TRACED_TESTS, '[[test]]\nname = "test_hidden"\nhidden = true')
    return {case.name: case for case in bench.grade(SHOP).cases}


@pytest.mark.parametrize(
    ("name", "value"), [("test_printed", "5"), ("test_second_order", "2"), ("test_no_value", "11")]
)
def test_the_steps_lead_to_the_faulty_line(traced, name, value):
    (step,) = [line for line in traced[name].message.split("\n") if "total -= 1" in line]
    assert value in step


def test_only_a_public_test_with_details_is_traced(traced):
    assert traced["test_without_details"].message == "Not yet."
    assert "total" not in traced["test_hidden"].message
    assert [name for name, case in traced.items() if case.replay] == ["test_printed"]


def test_a_doctest_is_traced_up_to_its_failing_example(bench):
    files = {
        "assignment.toml": 'file = "answer.py"\ntests = ["examples.txt"]',
        "examples.txt": ">>> double(7)\n14\n>>> double(90)\n180\n",
    }
    (case,) = bench.given_tests("", files=files).grade(dedent(FAULTY)).cases
    assert "number = 7" in case.message
    assert "90" not in case.message


def test_a_mocked_print_is_followed_to_the_last_line_with_a_variable(cases):
    assert "result = number + 2" in cases["test_mocked_print"].message


def test_none_from_a_return_is_not_blamed_on_a_missing_one(cases):
    assert "return table.get(key)" in cases["test_none"].message
    assert "without a `return`" not in cases["test_none"].message
