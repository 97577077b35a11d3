"""Less usual test files give the right grades, or are refused with the cause."""

import pytest
from support import IDENTITY

from grader.common.errors import AssignmentError

ONE_TEST = "import answer\ndef test_one(): assert answer.f(1) == 1\n"
DECORATED = """
    import unittest, answer
    from gradescope_utils.autograder_utils.decorators import visibility, weight
    class Tests(unittest.TestCase):
        @{}
        def test_one(self):
            self.assertEqual(answer.f(1), 1)
"""


@pytest.mark.parametrize(
    ("tests", "settings", "words"),
    [
        (ONE_TEST, '[[test]]\nname = "test_onw"\npoints = 5', "'test_onw' matches no test"),
        (ONE_TEST + "1 / 0", "", "test_it.py, line 3: can't be loaded"),
        (ONE_TEST + "import os; os._exit(0)", "", "can't be loaded"),
        (DECORATED.format("weight(-1)"), "", "must be from 0"),
        (DECORATED.format("visibility('secret')"), "", "must be one of"),
        (
            "import pytest, answer\n@pytest.mark.skip\ndef test_one(): pass",
            "",
            "every test is skip",
        ),
        (
            "import pytest, answer\n@pytest.mark.parametrize('n', [])\ndef test_one(n): pass",
            "",
            "test_one",
        ),
    ],
)
def test_tests_that_cannot_give_right_grades_are_refused(bench, tests, settings, words):
    with pytest.raises(AssignmentError, match=words):
        bench.given_tests(tests, settings)


def test_a_hidden_tests_name_shows_none_of_its_parameters(bench):
    tests = """
        import pytest, answer
        @pytest.mark.parametrize("word", ["sesame", "swordfish"])
        def test_word(word): assert answer.f(word) == word
    """
    bench.given_tests(tests, '[[test]]\nname = "test_word*"\nhidden = true')
    found = bench.verdicts("def f(word): return word[:6]")
    assert found == {"test_word[1]": "passed", "test_word[2]": "wrong"}


def test_a_top_level_that_needs_real_results_is_listed_with_the_reference(bench):
    tests = "import answer\nassert answer.f(0) == 0 and type(answer.f(0)) is int\n" + ONE_TEST
    bench.given_tests(tests, 'reference = "solution.py"', {"solution.py": IDENTITY})
    assert bench.verdicts(IDENTITY) == {"test_one": "passed"}
    assert bench.verdicts("def f(x): return 0") == {"test_one": "wrong"}
    assert bench.grade("def f(x): return 1").score == 0


def test_one_failed_subtest_fails_the_test(bench):
    tests = """
        import unittest, answer
        class Tests(unittest.TestCase):
            def test_each(self):
                for n in range(3):
                    with self.subTest(n):
                        self.assertEqual(answer.f(n), n)
    """
    bench.given_tests(tests)
    assert bench.grade(IDENTITY).score == 1
    assert bench.case("def f(x): return 0 if x == 1 else x").verdict == "wrong"


def test_a_test_that_ends_just_past_its_limit_has_timed_out(bench):
    source = """
        import time
        def f(x):
            end = time.process_time() + 0.305
            while time.process_time() < end:
                pass
            return x
    """
    case = bench.given_tests(ONE_TEST, "limits.seconds = 0.3").case(source)
    assert (case.verdict, case.score) == ("timeout", 0)
