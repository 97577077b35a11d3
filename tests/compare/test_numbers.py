"""When numbers count as the same: by default, with a tolerance, and in any order."""

import itertools
import math
import random

import pytest

from grader import compare
from grader.common.errors import AssignmentError
from grader.compare.base import Context
from grader.compare.matching import Matcher
from grader.model.assignment import Comparison
from grader.model.observed import Output
from grader.sandbox.guest.plain import encode


def same(expected, got, **options):
    return Matcher(Comparison(**options)).first_mismatch(expected, got) is None


@pytest.mark.parametrize(
    ("options", "expected", "right", "wrong"),
    [
        ({}, 3.2e-19, 3.2e-19 * (1 + 1e-12), 0.0),
        ({}, 6.626e-34, 6.626e-34 * (1 + 1e-12), 6.6e-34),
        ({}, 5e-10, 5e-10 + 1e-16, 6e-10),
        ({}, 0.0, 0.1 + 0.2 - 0.3, 1e-6),
        ({}, 1e20, 1e20 + 1e6, 1.0001e20),
        ({}, 0.7333333492279053, 0.7333332896232605, 0.73333),
        ({}, math.inf, math.inf, 1e308),
        ({}, 1e-20j, 1e-20j + 1e-35, 0j),
        ({"tolerance": 0.01}, 1000.0, 1000.01, 1009.0),
        ({"tolerance": 0.01}, 1.0, 1.01, 1.0101),
        ({"tolerance": 0.01}, 1e12, 1e12 + 0.01, 1e12 + 1),
        ({"tolerance": 0}, 0.3, 0.3, 0.1 + 0.2),
        ({"relative_tolerance": 0.01}, 1000.0, 1009.0, 1011.0),
        ({"relative_tolerance": 0.01}, 1e-15, 1.009e-15, 0.0),
        ({"relative_tolerance": 0.01, "tolerance": 1}, [0.0, 1e3], [1.0, 1009.0], [1.1, 1e3]),
        ({}, {0.3, 1.0}, {0.1 + 0.2, 1.0}, {0.31, 1.0}),
        ({}, {0.3: "a", 1.0: "b"}, {0.1 + 0.2: "a", 1.0: "b"}, {0.1 + 0.2: "b", 1.0: "a"}),
    ],
)
def test_what_is_near_enough(options, expected, right, wrong):
    assert same(expected, right, **options)
    assert not same(expected, wrong, **options)


@pytest.mark.parametrize("where", ["", "[compare]\n"])
def test_the_tolerance_means_the_same_wherever_it_stands(bench, where):
    bench.given_code("print(f())\nf()", "f = lambda: 1000.0", settings=f"{where}tolerance = 0.01")
    assert bench.case("f = lambda: 1000.005").passed
    assert bench.case("f = lambda: 1009.0").verdict == "wrong"


@pytest.mark.parametrize(
    ("setting", "verdict"),
    [("", "error"), ("tolerance = 1e-9", "passed"), ("relative_tolerance = 1e-6", "wrong")],
)
def test_what_may_be_rounding_is_held_until_the_teacher_decides(bench, setting, verdict):
    reference = "import math\nf = lambda: (math.sin(math.pi), 1.0)"
    bench.given_code("f()", reference, settings=f"[compare]\n{setting}")
    assert bench.case("f = lambda: (0.0, 1.0)").verdict == verdict
    assert bench.case("f = lambda: (0.0, 2.0)").verdict == "wrong"


@pytest.mark.parametrize(
    "item",
    [
        lambda n, tenth: tenth(n),
        lambda n, tenth: tenth(3),
        lambda n, tenth: (tenth(n % 100), tenth(n // 100)),
        lambda n, tenth: {"name": str(n % 7), "sizes": [tenth(n), math.nan]},
    ],
)
@pytest.mark.parametrize("order", [True, "deep"])
def test_long_lists_in_any_order_keep_the_tolerance(item, order):
    expected = [item(n, lambda k: k / 10) for n in range(1000)]
    got = [item(n, lambda k: k * 0.1) for n in reversed(range(1000))]
    assert same(expected, got, ignore_order=order)
    got[5] = item(5, lambda k: k + 0.05)
    assert not same(expected, got, ignore_order=order)


def test_a_pairing_is_found_whenever_there_is_one():
    draw = random.Random(0)
    outcomes = set()
    for _ in range(400):
        expected, got = ([(draw.randint(0, 3) / 1, draw.random()) for _ in range(5)] for _ in "ab")
        exists = any(same(expected, list(p), tolerance=1) for p in itertools.permutations(got))
        assert same(expected, got, tolerance=1, ignore_order=True) is exists
        outcomes.add(exists)
    assert outcomes == {True, False}


def test_lines_in_any_order_keep_the_tolerance():
    def differs(got):
        outputs = Output("printed", "a 1.5\na 2.5\nb 3"), Output("printed", got)
        options = Comparison(tolerance=0.01, ignore_order=True)
        return compare.difference("printed", *outputs, Context(options))

    assert not differs("b 3\na 2.501\na 1.499")
    assert differs("b 3\na 2.6\na 1.5").line == 1


def test_empty_arrays_differ_by_their_shapes():
    numpy = pytest.importorskip("numpy")

    def differs(expected, got):
        outputs = Output("value", expected), Output("value", encode(got))
        return compare.difference("value", *outputs, Context())

    three, seven = numpy.zeros((0, 3)), numpy.zeros((0, 7))
    assert "shape=(0, 7)" in differs(encode(three), seven).message
    assert not differs(encode(three), three.astype(int))
    assert not differs(encode(three), [])
    assert not differs({"like": ["array", [], []]}, three)  # A recording may have no shape.


@pytest.mark.parametrize(
    ("expected", "got", "is_doubtful"),
    [
        *((r * math.cos(math.pi / 2), 0.0, True) for r in (1e-9, 0.01, 1.0, 1e5)),
        (0.5, 0.5 + 2**-24, True),
        (70000.25, 70000.2578125, True),
        (3.0, 3.000001, False),
        (2000001.0, 2000002.0, False),
        (1e-6, 0.0, False),
        (6e-34, 1e-20, False),
    ],
)
def test_what_may_be_rounding(expected, got, is_doubtful):
    assert not same(expected, got)
    assert (not Matcher(Comparison(), lenient=True).first_mismatch(expected, got)) is is_doubtful


@pytest.mark.parametrize("code", ["[f()]", "print(f())"])
def test_a_tolerance_that_lets_zero_pass_everywhere_is_refused(bench, code):
    with pytest.raises(AssignmentError, match="lets 0 pass"):
        bench.given_code(code, "f = lambda: 3e-20", settings="tolerance = 1e-9")
