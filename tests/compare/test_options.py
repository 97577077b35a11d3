"""The `[compare]` table, a teacher's checker, and values that are not of the plainest types."""

from decimal import Decimal

import pytest
from PIL import Image
from support import png

from grader import compare
from grader.common.errors import AssignmentError
from grader.compare.base import Context
from grader.model.assignment import Comparison
from grader.model.observed import Output
from grader.sandbox.guest.plain import encode


def difference(expected, got, form="value", **options):
    if form == "value":
        expected, got = encode(expected), encode(got)
    outputs = Output(form, expected, "result"), Output(form, got, "result")
    return compare.difference("result", *outputs, Context(Comparison(**options)))


@pytest.mark.parametrize(
    ("options", "expected", "same", "different"),
    [
        ({"tolerance": 0.01}, [1.0], [1.005], [1.02]),
        ({"exact_types": False}, [2.0], [2], (2.0,)),
        ({"ignore_order": True}, [1, 1, 2], [2, 1, 1], [1, 2, 2]),
        ({"ignore_order": True}, [[1, 2], [3]], [[3], [1, 2]], [[2, 1], [3]]),
        (
            {"ignore_order": "deep"},
            {"a": [[1, 2], [3]]},
            {"a": [[3], [2, 1]]},
            {"a": [[1], [2, 3]]},
        ),
        ({"ignore_case": True}, {"Straße": "A"}, {"STRASSE": "a"}, {"Strase": "a"}),
        ({"ignore_whitespace": True}, "a  b\n", " a b", "a c"),
        ({"json": True}, '{"a": 1, "b": 2}', '{"b":2,"a":1.0}', '{"a": 1}'),
    ],
)
def test_an_option_allows_what_it_says_and_no_more(options, expected, same, different):
    assert difference(expected, same)
    assert difference(expected, same, **options) is None
    assert difference(expected, different, **options)


@pytest.mark.parametrize(
    ("options", "same", "different"),
    [
        ({"tolerance": 0.01}, "Mean 2.501\nCount 1000", "Mean 2.5\nCount 1001"),
        ({"ignore_order": True}, "Count 1000\nMean 2.5", "Count 1000\nMean 2.5\nMean 2.5"),
        ({"ignore_case": True}, "mean 2.5\nCOUNT 1000", "mean 2.50\ncount 1000"),
        ({"ignore_whitespace": True}, "\nMean   2.5\n\n Count 1000", "Mean 2.5 Count 1000"),
    ],
)
def test_the_options_hold_for_printed_text(options, same, different):
    expected = "Mean 2.5\nCount 1000\n"
    assert difference(expected, same, "printed")
    assert difference(expected, same, "printed", **options) is None
    assert difference(expected, different, "printed", **options)


def test_an_image_may_be_a_little_off_or_off_in_a_few_pixels():
    expected = Image.new("RGB", (10, 10), (100, 100, 100))
    spotted = expected.copy()
    spotted.putpixel((0, 0), (0, 0, 0))
    shaded = Image.new("RGB", (10, 10), (100, 102, 100))
    assert difference(png(expected), png(shaded), "file", image_tolerance=2) is None
    assert difference(png(expected), png(shaded), "file", image_tolerance=1)
    assert difference(png(expected), png(spotted), "file", image_share=0.01) is None
    assert difference(png(expected), png(spotted), "file", image_share=0.009)


def test_collections_compare_by_value_and_are_shown_by_name(bench):
    bench.given_code("f()", "def f():\n    return [(1, 2), {'a': 1}, {'b': []}]\n")
    source = """
        from collections import Counter, defaultdict, namedtuple
        def f():
            return [namedtuple("Point", "x y")(1, 2), Counter("a"), defaultdict(list, b=[])]
    """
    assert bench.case(source).passed
    assert "Point(x=1, y=3)" in bench.case(source.replace("(1, 2)", "(1, 3)")).got


def test_numpy_compares_by_value(bench):
    pytest.importorskip("numpy")
    bench.given_code("f()", "def f():\n    return 0.5, 3, [[1, 2]]\n")
    source = "import numpy as n\ndef f():\n    return n.float64(.5), n.int8(3), n.array([[1, 2]])\n"
    assert bench.case(source).passed
    assert bench.case(source.replace(".5", ".25")).got == "(0.25, 3, array([[1, 2]]))"


FACTORS = "def f(n):\n    return 2, n // 2\n"
CHECKER = """
    def any_factors(got, expected, case):
        a, b = got.value
        assert a * b == case.args[0], f"{a} times {b} is not {case.args[0]}"
        if 1 in (a, b):
            return 0.25, "1 is too easy a factor"
        return True
"""
TWELVE = '[[case]]\nname = "only"\nargs = [12]\npoints = 2'


def test_a_checker_takes_any_right_answer_and_gives_partial_credit(bench):
    bench.given('[compare]\nchecker = "any_factors"', FACTORS, TWELVE, {"hooks.py": CHECKER})
    assert bench.body("return 3, 4").passed
    partly = bench.body("return 1, 12")
    assert (partly.verdict, partly.score) == ("wrong", Decimal("0.5"))
    assert "1 is too easy a factor" in partly.message
    assert "5 times 2 is not 12" in bench.body("return 5, 2").message


@pytest.mark.parametrize("answer", ["None", "'twelve'", "(1, 2, 6)", "()", "('a', 'b')", "3, None"])
def test_an_answer_of_the_wrong_form_that_trips_the_checker_is_wrong(bench, answer):
    bench.given('[compare]\nchecker = "any_factors"', FACTORS, TWELVE, {"hooks.py": CHECKER})
    assert bench.body(f"return {answer}").verdict == "wrong"


def test_a_list_of_another_length_is_well_formed_since_it_may_be_right(bench):
    hooks = {"hooks.py": "def check(got, expected, case):\n    return got.value[1] > 0"}
    bench.given('[compare]\nchecker = "check"', "f = lambda n: [3, 9]", TWELVE, hooks)
    assert bench.body("return [12]").verdict == "error"
    assert "One right answer is [3, 9]" in bench.body("return [12, 'x']").message


def test_a_checker_that_breaks_on_a_well_formed_answer_is_no_zero(bench):
    hooks = {"hooks.py": "def check(got, expected, case):\n    return 12 / got.value[0] > 1"}
    bench.given('[compare]\nchecker = "check"', FACTORS, TWELVE, hooks)
    case = bench.body("return 0, 0")
    assert (case.verdict, case.score) == ("error", None)
    assert "ZeroDivisionError" in case.message


@pytest.mark.parametrize(
    ("hooks", "words"),
    [
        ("", "hooks.py has no function check"),
        ("def check(got, expected, case):\n    return False", "the checker check refuses it"),
        ("def check(got, expected, case):\n    return 'yes'", "It must return True"),
    ],
)
def test_a_faulty_checker_is_found_by_record(bench, hooks, words):
    with pytest.raises(AssignmentError, match=words):
        bench.given('[compare]\nchecker = "check"', FACTORS, TWELVE, {"hooks.py": hooks})
