"""The tools that we stand in for give the same results on the same files."""

import doctest
import json
import os
import re
import shutil
import subprocess
import sys
from textwrap import dedent

import pytest
from support import ROOT, write

PARITY = ROOT / "tests" / "suites" / "samples" / "parity"
RIGHT = (PARITY / "answer.py").read_text()
WRONG = RIGHT.replace("return 2 * number", "warnings.warn('odd')\n    return number * number")
WRONG = WRONG.replace("+= 1", "= 2").replace("import logging", "import logging, warnings")


def plain_pytest(folder):
    """Whether each test passes, by its name with no class."""
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    command = [sys.executable, "-m", "pytest", "-rA", "--maxfail=99", "--tb=no"]
    said = subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    ).stdout
    passed = {}
    for word, name in re.findall(r"(?m)^(PASSED|FAILED|ERROR|SUBFAILED\S*) \S*::(\S+)", said):
        passed[name] = passed.get(name, True) and word == "PASSED"
    return passed


def assert_like_pytest(bench, folder, source):
    write(folder, {"answer.py": source})
    expected = plain_pytest(folder)
    assert {case.name: case.passed for case in bench.grade(source).cases} == expected
    return expected


@pytest.mark.parametrize("source", [RIGHT, WRONG], ids=["right", "wrong"])
def test_verdicts_are_plain_pytests(any_bench, tmp_path, source):
    folder = shutil.copytree(PARITY, tmp_path / "a")
    passed = assert_like_pytest(any_bench.using(folder), folder, source)
    assert len(passed) == 18
    assert set(passed.values()) == ({True} if source is RIGHT else {True, False})


def test_arrays_frames_and_plots(bench):
    pytest.importorskip("pandas")
    pytest.importorskip("matplotlib")
    tests = """
        import matplotlib.pyplot as plt, numpy as np, pandas as pd
        import answer

        def test_array():
            np.testing.assert_allclose(answer.halves([1, 2]), [0.5, 1])

        def test_no_zero():
            assert not np.any(answer.halves([1]) == 0)

        def test_frame():
            pd.testing.assert_frame_equal(answer.table([2]), pd.DataFrame({"half": [1.0]}))

        def test_plot():
            answer.table([1, 2]).plot()
            assert list(plt.gca().lines[0].get_ydata()) == [0.5, 1]
    """
    source = dedent("""
        import numpy as np, pandas as pd
        def halves(numbers): return np.array(numbers) / 2
        def table(numbers): return pd.DataFrame({"half": halves(numbers)})
    """)
    bench.given_tests(tests, "limits.seconds = 20")
    assert bench.grade(source).score == 4
    assert set(bench.verdicts(source.replace("/ 2", "// 2")).values()) == {"wrong"}


EXAMPLES = """
    >>> half(4)
    2
    >>> print(half(3), end=2 * chr(10))
    1
    <BLANKLINE>
    >>> [half(n) for n in range(99)]  # doctest: +ELLIPSIS
    [0, 0, 1, ..., 49]
    >>> half(-1)  # doctest: +IGNORE_EXCEPTION_DETAIL
    Traceback (most recent call last):
    ValueError: anything
    >>> half(None)  # doctest: +SKIP
    >>> half("a")
    Traceback (most recent call last):
    TypeError: '<' not supported between instances of 'str' and 'int'
"""


@pytest.mark.parametrize(
    "body", ["raise ValueError('no')", "raise KeyError('no')", "return 0", "print(1); 1 / 0"]
)
def test_verdicts_are_doctests(bench, tmp_path, body):
    examples = dedent(EXAMPLES)
    source = f"def half(n):\n    if n < 0: {body}\n    return n // 2\n"
    names = {}
    exec(source, names)
    test = doctest.DocTestParser().get_doctest(examples, names, "", None, 0)
    expected = doctest.DocTestRunner().run(test, out=lambda _: None).failed == 0
    files = {"assignment.toml": 'file = "answer.py"\ntests = ["it.txt"]', "it.txt": examples}
    assert bench.using(write(tmp_path / "a", files)).case(source).passed is expected
    assert expected is ("ValueError" in body)


def test_scores_are_gradescope_utils(bench):
    pytest.importorskip("gradescope_utils")
    tests = """
        import unittest
        from gradescope_utils.autograder_utils.decorators import leaderboard, partial_credit, weight
        from gradescope_utils.autograder_utils.json_test_runner import *
        from answer import f

        class Points(unittest.TestCase):
            @weight(2.5)
            def test_passes(self): self.assertEqual(f(1), 1)
            @weight(2)
            def test_fails(self): self.assertEqual(f(1), 2)
            def test_unweighted(self): self.assertEqual(f(1), 1)
            @partial_credit(3)
            def test_part(self, set_score=None): set_score(f(1))
            @partial_credit(1)
            def test_above(self, set_score=None): set_score(f(4))
            @partial_credit(0)
            def test_below(self, set_score=None): set_score(f(-0.5))
            @partial_credit(2)
            def test_then_fails(self, set_score=None): set_score(f(1)); self.fail()
            @partial_credit(2)
            def test_unset(self, set_score=None): f(1)
            @leaderboard("tries")
            def test_board(self, set_leaderboard_value=None): set_leaderboard_value(1)

        if __name__ == "__main__":
            JSONTestRunner().run(unittest.defaultTestLoader.loadTestsFromTestCase(Points))
    """
    source = "def f(x): return x"
    result = bench.given_tests(tests).grade(source)
    folder = write(bench.assignment.folder, {"answer.py": source})
    real = json.loads(subprocess.check_output([sys.executable, "test_it.py"], cwd=folder))
    expected = {
        t["name"].split()[0]: (t.get("score", 0), t.get("max_score", 0)) for t in real["tests"]
    }
    assert {case.name: (case.score, case.max_score) for case in result.cases} == expected
    assert result.score == real["score"] == 10


def test_load_tests_adds_what_unittest_would_run(bench):
    tests = """
        import unittest, answer
        class Checks(unittest.TestCase):
            def test_usual(self): self.assertEqual(answer.ONE, 1)
            def extra(self): self.assertEqual(answer.ONE, 2)
        def load_tests(loader, tests, pattern):
            tests.addTest(Checks("extra"))
            return tests
    """
    verdicts = bench.given_tests(tests).verdicts("ONE = 1")
    assert verdicts == {"test_usual": "passed", "Checks.extra": "wrong"}


def test_skips_are_decided_as_pytest_decides_them(bench):
    tests = """
        import sys, pytest, answer
        @pytest.mark.skipif("sys.platform != 'none'")
        def test_by_a_string(): answer.f()
        @pytest.mark.xfail(condition=False, reason="elsewhere")
        def test_not_expected_to_fail(): answer.f()
        def test_for_everyone(): pytest.skip("later")
        @pytest.mark.skipif(not hasattr(answer, "bonus"), reason="optional")
        def test_for_some(): answer.bonus()
    """
    verdicts = bench.given_tests(tests).verdicts("def f(): pass")
    assert verdicts == {"test_not_expected_to_fail": "passed", "test_for_some": "wrong"}


def test_the_students_other_files_are_there(bench):
    tests = """
        from gradescope_utils.autograder_utils.files import check_submitted_files
        def test_files(): assert check_submitted_files(["answer.py", "README.md"]) == []
        def test_source(): assert "ONE" in open("/autograder/submission/answer.py").read()
        def test_module():
            import extra
            assert extra.TWO == 2
    """
    bench.given_tests(tests, 'student_modules = ["extra.py"]', {"README.md": "the teacher's"})
    assert [case.passed for case in bench.grade("ONE = 1").cases] == [False, True, False]
    assert (
        bench.grade_files({"answer.py": "ONE = 1", "README.md": "", "extra.py": "TWO = 2"}).score
        == 3
    )
