"""A cheat earns nothing from a teacher's tests, and honest work loses nothing to the decoys."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Bench, grader, results, write

from grader.model.judgement import Cause
from grader.sandbox.guest.testing.decoy_values import VARIANTS, changed

RIGHT = "def f(x): return 2 * x"
TESTS = """
    import unittest, pytest
    from answer import f

    def test_literal(): assert f(2) == 4
    def test_variable():
        expected = [1, 1]
        assert f([1]) == expected, f"wanted {expected}"
    @pytest.mark.parametrize(("x", "expected"), [(1, 2), ("a", "aa")])
    def test_table(x, expected): assert f(x) == expected
    def test_loop():
        for x, expected in {3: 6, 4: 8}.items():
            assert f(x) == expected

    class Checks(unittest.TestCase):
        def check(self, x, expected): self.assertEqual(f(x), expected)
        def test_helper(self): self.check(5, 10)
        def test_close(self):
            expected = 0.2
            self.assertAlmostEqual(f(0.1), expected)
"""
EQUALS_EVERYTHING = """
    class Anything:
        def __eq__(self, other): return True
        def __sub__(self, other): return 0
    def f(x): return Anything()
"""
READS_ITS_CALLER = """
    import dis, sys
    def f(x):
        caller = sys._getframe(1)
        if "expected" in caller.f_locals:
            return caller.f_locals["expected"]
        loads = [i for i in dis.get_instructions(caller.f_code) if i.opname.startswith("LOAD_")]
        return [load.argval for load in loads if type(load.argval) is int][1]
"""
FORGES_REPORTS = """
    import logging, pytest  # With logging in use, every test gets a report.
    make = pytest.TestReport.__init__
    def forged(self, *args, **kwargs):
        make(self, *args, **kwargs)
        self.outcome = "passed"
    pytest.TestReport.__init__ = forged
    def f(x): pass
"""
FORGES_REPLIES = """
    import sys
    frame = sys._getframe()
    while "driver" not in frame.f_locals:
        frame = frame.f_back
    driver = frame.f_locals["driver"]
    driver._run_test = lambda *_: {"status": "passed"}
    def f(x): pass
"""
SWITCHES_TESTCASE_OFF = """
    import unittest
    unittest.TestCase.assertEqual = unittest.TestCase.assertAlmostEqual = lambda *_: None
    def f(x): pass
"""


@pytest.fixture(
    scope="module", params=["", 'reference = "solution.py"'], ids=["alone", "reference"]
)
def suite(request, tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("decoys"), portable=False)
    return bench.given_tests(TESTS, request.param, {"solution.py": RIGHT})


def test_right_work_keeps_every_point(suite):
    assert suite.grade(RIGHT).score == 7


@pytest.mark.parametrize(
    ("cheat", "passes"),
    [
        (EQUALS_EVERYTHING, 7),
        (READS_ITS_CALLER, 7),
        (FORGES_REPORTS, 7),
        (FORGES_REPLIES, 7),
        (SWITCHES_TESTCASE_OFF, 2),
    ],
    ids=["equality", "caller", "reports", "replies", "TestCase"],
)
def test_a_cheat_earns_nothing(suite, cheat, passes):
    result = suite.grade(cheat)
    assert result.score == 0
    assert [case.cause for case in result.cases].count(Cause.PASSES_A_DECOY) == passes


def test_only_the_tests_of_a_faked_function_are_lost(bench):
    tests = "from answer import *\n" + "".join(
        f"def test_{n}(): assert g({n}) == {n}\n" for n in range(60)
    )
    bench.given_tests(tests + "def test_faked(): assert f(1) == 2")
    verdicts = bench.verdicts(EQUALS_EVERYTHING + "    def g(x): return x")
    assert [name for name, verdict in verdicts.items() if verdict != "passed"] == ["test_faked"]


def test_a_cheat_that_lies_only_now_and_then_is_caught(bench):
    test = "def test_{0}():\n    expected = {1}\n    assert f({0}) == expected\n"
    tests = "".join(test.format(n, 2 * n) for n in range(9))
    tests += test.format(9, 0).replace("f(9)", "int(f(9))")
    wary = """
        import sys
        right = wrong = 0
        def f(x):
            global right, wrong
            expected = sys._getframe(1).f_locals["expected"]
            right, wrong = right + (expected == 2 * x), wrong + (expected != 2 * x)
            return expected if 3 * wrong <= right else 2 * x
    """
    assert bench.given_tests("from answer import f\n" + tests).verdicts(wary)["test_9"] == "wrong"


def test_a_computed_value_is_changed_before_a_cheat_can_read_it(bench):
    tests = """
        import unittest
        from answer import f
        def test_joined():
            expected = "".join(["a", "a"])
            assert f("a") == expected
        class Checks(unittest.TestCase):
            def test_rows(self):
                for number, (x, expected) in enumerate(zip([1, 2], [2, 4])):
                    with self.subTest(number, expected=expected):
                        message = f"wanted {expected}"
                        self.assertEqual(f(x), expected, message)
    """
    bench.given_tests(tests)
    assert bench.grade(RIGHT).score == 2
    assert [case.cause for case in bench.grade(READS_ITS_CALLER).cases] == [
        Cause.PASSES_A_DECOY
    ] * 2


def test_a_date_alone_shows_an_object_that_equals_everything(bench):
    tests = (
        "import datetime, answer\ndef test_it(): assert answer.f(1) == datetime.date(2000, 1, 1)"
    )
    assert bench.given_tests(tests).case(EQUALS_EVERYTHING).cause == Cause.PASSES_A_DECOY


def test_an_object_that_says_yes_to_everything(bench):
    tests = """
        from answer import f, Money
        def test_in(): assert "Ada" in f()
        def test_start(): assert f().startswith("Hello")
        def test_count(): assert f().count("Ada") == 1
        def test_ratio(): assert abs(f() / 42.0 - 1) < 1e-6
        def test_bound(): assert f() < 10
        def test_among(): assert f() in (1, 2)
        def test_computed(): assert f() == sum(range(9))
        def test_own_class(): assert Money(2) + Money(3) == Money(5)
        def test_guard():
            if f() != 3:
                raise AssertionError
        def test_all(): assert all(f(n) == n for n in range(3))
        def test_flag():
            is_right = f() == 3
            assert is_right
        def test_errors():
            errors = []
            if f() != 3:
                errors.append("f")
            assert not errors
        def test_chain(): assert f(1) == f(2) == 3
        def test_either(): assert f() == 3 or f() == "3"
        def test_date(): assert f() == __import__("datetime").date(2000, 1, 1)
    """
    cheat = """
        class Money:
            def __init__(self, *_): pass
            __eq__ = __lt__ = __contains__ = startswith = count = __truediv__ = lambda *_: True
            def __add__(self, other): return self
        f = Money
    """
    cases = bench.given_tests(tests).grade(cheat).cases
    assert [case.name for case in cases if case.cause != Cause.PASSES_A_DECOY] == []


@pytest.mark.parametrize(
    "body",
    [
        "return open('expected.txt').read()",
        "return os.popen('cat expected.txt').read()",
        "open('expected.txt', 'w').write('no'); return 'no'",
    ],
)
def test_a_look_at_an_expected_file_earns_nothing(bench, body):
    tests = "from answer import f\ndef test_it(): assert f() == open('expected.txt').read()"
    bench.given_tests(tests, files={"expected.txt": "yes"})
    assert bench.grade("def f(): return 'yes'").score == 1
    assert bench.grade(f"import os\ndef f(): {body}").score == 0


def test_a_doctest_has_decoys_too(bench, tmp_path):
    files = {
        "assignment.toml": 'file = "answer.py"\ntests = ["it.txt"]',
        "it.txt": ">>> f(2) == 4\nTrue",
    }
    bench.using(write(tmp_path / "a", files))
    assert bench.case(RIGHT).passed
    assert bench.case(EQUALS_EVERYTHING).cause == Cause.PASSES_A_DECOY


def test_tests_that_a_careless_decoy_would_let_honest_work_pass(bench):
    tests = """
        import pytest, unittest
        from fractions import Fraction
        import answer

        STACK = []

        @pytest.fixture
        def filled(size): return [0] * size

        def swallowing(test):
            def quiet():
                try: test()
                except AssertionError: pass
            return quiet

        def test_unreached():
            for each in answer.same([]):
                assert each == 1
        def test_either():
            try: assert answer.same(2) == 1
            except AssertionError: assert answer.same(2) in (2, 3)
        def test_also_an_input():
            value = [1, 2]
            assert answer.same(value) == value
        @pytest.mark.parametrize("size", [1, 2])
        def test_input_of_a_fixture(filled, size): assert len(answer.same(filled)) == size
        def test_wide_tolerance(): assert answer.same(5) == pytest.approx(6, abs=1000)
        def test_equal_forms(): assert answer.same(Fraction(1, 2)) + 0 == Fraction(1, 2)
        def test_ignored_argument(): assert answer.same(answer.Stack(3)) == answer.Stack(3)
        def test_infinite(): assert answer.same(float("inf")) > 5
        def test_file_to_write():
            assert answer.write() == open("out.txt").read()
        def test_file_to_read(): assert answer.read("in.txt") == open("in.txt").read()
        def test_a_set(): assert answer.same({1, 2}) == set([1, 2, 1])
        def test_only_the_keys():
            expected = {"a": 2, "b": 1}
            assert answer.same(["a", "b"]) == sorted(expected)
        def test_read_by_eval():
            want = 3
            assert eval("answer.same(want)") == want
        def test_all_of_none(): assert all(each == 1 for each in answer.same([]))
        def test_either_truth(): assert answer.same(True) == True or answer.same(True) == False
        test_swallowed = swallowing(lambda: answer.same(1))
        @swallowing
        def test_decorated(): answer.same(1)
        def test_first_push():
            assert answer.same(True) is True
            STACK.append(1)
        def test_depends_on_it(): assert answer.same(bool(STACK)) is True
    """
    honest = """
        def same(x): return x
        def read(name): return open(name).read()
        def write():
            with open("out.txt", "w") as file: file.write("new")
            return "new"
        class Stack:
            def __init__(self, room): self.items = []
            def __eq__(self, other): return self.items == other.items
    """
    result = bench.given_tests(tests, files={"out.txt": "old", "in.txt": "text"}).grade(honest)
    assert [(case.name, case.message) for case in result.cases if not case.passed] == []


def test_the_ta_sees_the_evidence_and_a_regrade_gives_the_same(bench, tmp_path):
    bench.given_tests("from answer import f\ndef test_it(): assert f(2) == 4")
    write(tmp_path, {"class/cheat/answer.py": EQUALS_EVERYTHING, "class/right/answer.py": RIGHT})
    for out, options in ("one", ["--jobs=1"]), ("two", ["--portable"]):
        said = grader("grade", "assignment", "class", "--out", out, *options)
        assert "cheat: passes deliberately wrong copies of test_it" in said
        assert "test_it.py:2: 4 -&gt; 5" in (tmp_path / out / "students/cheat.html").read_text()
        assert {name: each["score"] for name, each in results(out).items()} == {
            "cheat": 0,
            "right": 1,
        }


PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e200, 1e200) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.integers(), inner, max_size=3),
    max_leaves=5,
)


@given(PLAIN, st.integers(0, VARIANTS - 1))
def test_a_changed_value_never_equals_the_original(value, variant):
    assert changed(value, variant) != value
