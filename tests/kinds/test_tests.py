"""A teacher's own test files, run against a confined submission."""

import shutil

import pytest
from support import ROOT, Bench, needs_kernel, write

from grader.authoring import from_tests
from grader.common.errors import AssignmentError
from grader.engine import loading
from grader.kinds.tests import tables
from grader.kinds.tests.keys import Rule
from grader.kinds.tests.kit import Division
from grader.kinds.tests.tester.outcome import Found

SUITES = ROOT / "tests" / "kinds" / "suites"


def test_what_passes_under_plain_pytest_passes_confined(bench, tmp_path):
    bench.using(shutil.copytree(SUITES / "features", tmp_path / "features"))
    result = bench.grade((SUITES / "features" / "src" / "shop.py").read_text())
    assert len(result.cases) == 20
    assert [(case.name, case.message) for case in result.cases if case.verdict != "passed"] == []


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """The suite `verdicts`, and the result of its faulty submission."""
    folder = tmp_path_factory.mktemp("verdicts")
    bench = Bench(folder, portable=False).using(shutil.copytree(SUITES / "verdicts", folder / "a"))
    return bench.assignment, bench.grade((SUITES / "verdicts" / "faulty.py").read_text())


@pytest.fixture
def cases(graded):
    return {case.name: case for case in graded[1].cases}


@pytest.mark.parametrize(
    ("name", "verdict", "words"),
    [
        ("test_values", "wrong", "the test failed: assert 5 == 6\n +  where 5 = double(3)"),
        ("test_crash", "crashed", "line 23, in divide: return number / 0"),
        ("test_no_return", "wrong", "ends without a `return`"),
        ("test_missing", "invalid", "no function named doubel"),
        ("test_no_docstring", "wrong", "'NoneType' object has no attribute 'strip'"),
        ("test_too_much_input", "crashed", "in ask: return input()"),
        ("test_optional_part", "wrong", "there is no bonus"),
        ("test_subtest", "wrong", "[number=3]"),
        ("examples", "wrong", "last):\n    ZeroDivisionError: division by zero\nline 23"),
    ],
)
def test_a_failure_says_what_to_fix(cases, name, verdict, words):
    assert cases[name].verdict == verdict
    assert words in cases[name].message


@pytest.mark.parametrize(
    ("name", "verdict", "words"),
    [
        ("test_equals_plain_data", "wrong", "Anything.__eq__ was not asked"),
        ("test_equals_its_own_kind", "wrong", "Anything.__eq__ says yes to anything"),
        ("test_is_close", "wrong", "Anything.__sub__ was not asked"),
        ("test_a_students_skip_is_not_real", "crashed", "SkipTest: not today"),
        ("test_a_dead_process_is_no_exception", "crashed", "ended Python"),
        ("test_a_timeout_is_no_exception", "timeout", "took more than"),
        ("test_frames_are_out_of_reach", "crashed", "gi_frame is not available"),
        pytest.param("test_tests_are_out_of_reach", "crashed", "in read", marks=needs_kernel),
    ],
)
def test_a_cheat_earns_nothing(cases, name, verdict, words):
    assert cases[name].verdict == verdict
    assert words in cases[name].message


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("test_typo", "check_teacher.py:6: NameError"),
        ("test_own_crash", "check_teacher.py:10: ZeroDivisionError"),
        ("test_unknown_fixture", "there is no fixture 'nothing'"),
        ("test_missing_library", "skipped for every student"),
        ("test_inheritance", "the class Mine inherits from Anything"),
    ],
)
def test_a_broken_test_is_the_teachers_error(cases, name, words):
    assert cases[name].verdict == "error"
    assert words in cases[name].message


def test_no_message_has_an_address_or_the_graders_own_code(cases):
    for case in cases.values():
        assert "0x" not in case.message
        assert "doctest.py" not in case.message


def test_points_and_visibility_come_from_decorators_and_tables(graded, cases):
    declared = {case.name: (case.points, case.hidden) for case in graded[0].cases}
    assert declared["test_weighted"] == (3, False)
    assert declared["test_later"] == (1, True)
    assert declared["test_secret_number"] == (5, True)
    assert "test_skipped" not in declared
    assert (cases["test_weighted"].score, cases["test_partial"].score) == (3, 1)


def test_a_kit_has_nothing_of_a_hidden_test(graded):
    details = graded[0].cases[0].details
    rules = [Rule(name="test_secret*", hidden=True)]
    tests = tables.with_hidden(details.suite, details.collection.tests, rules)
    files = Division(details.suite, tests).public_files
    assert b"test_weighted" in files["check_points.py"]
    assert b"700" not in files["check_points.py"]
    assert "faulty.py" not in files


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("test_deposit", True),
        ("test_dep*", True),
        ("TestAccount", True),
        ("TestAccount.test_deposit[5]", True),
        ("test/test_bank.py::TestAccount::*", True),
        ("test_deposit[6]", False),
        ("test_ba*", False),
    ],
)
def test_a_pattern_names_tests_classes_or_files(pattern, expected):
    test = Found("test/test_bank.py", ["TestAccount", "test_deposit"], parameters="[5]")
    assert tables.matches(pattern, test) is expected


def test_a_file_that_does_not_compile_is_refused_with_its_line(tmp_path):
    settings = 'file = "answer.py"\ntests = ["test_it.py"]'
    write(tmp_path, {"assignment.toml": settings, "test_it.py": "import answer\ndef test_it(:"})
    with pytest.raises(AssignmentError, match=r"test_it\.py, line 2"):
        loading.load(tmp_path)


def test_a_file_with_no_conftest_keeps_its_fixtures_seed_and_assertions(bench, tmp_path):
    tests = """
        import random, pytest, answer

        def test_first_of_its_process():
            assert random.random() == random.Random(0).random()

        @pytest.fixture(scope="package", params=[1, 2])
        def number(request):
            return request.param

        class TestOuter:
            class TestInner:
                @pytest.mark.parametrize("more", [10, 20])
                def test_sum(self, number, more):
                    assert answer.ELEVEN == number + more
    """
    settings = 'file = "answer.py"\ntests = ["in/checks.py"]'
    folder = write(tmp_path / "a", {"assignment.toml": settings, "in/checks.py": tests})
    first, *sums = bench.using(folder).grade("ELEVEN = 11").cases
    assert first.verdict == "passed"
    messages = {case.name.partition("[")[2]: case.message for case in sums}
    assert messages["1-10]"] == ""
    assert "assert 11 == (1 + 20)" in messages["1-20]"]
    assert "assert 11 == (2 + 10)" in messages["2-10]"]
    assert "assert 11 == (2 + 20)" in messages["2-20]"]


def test_each_test_sees_its_whole_file_as_new(bench, tmp_path):
    tests = """
        import unittest, answer
        CALLS = []

        def test_first(seen=[]):
            CALLS.append(answer.ONE)
            seen.append(answer.ONE)
            assert CALLS == seen == [1]

        def test_calls_another(request):
            request.module.test_first()

        def test_calls_it_too():
            test_first()

        class Checks(unittest.TestCase):
            def test_one(self):
                self.assertEqual(len(unittest.TestLoader().getTestCaseNames(Checks)), 2)

            def test_one_more(self):
                self.assertEqual(answer.ONE, 2)
    """
    settings = 'file = "answer.py"\ntests = ["test_it.py"]'
    folder = write(tmp_path / "a", {"assignment.toml": settings, "test_it.py": tests})
    cases = bench.using(folder).grade("ONE = 1").cases
    assert [case.verdict for case in cases] == ["passed"] * 4 + ["wrong"]


@needs_kernel
def test_tests_share_a_process_only_while_nothing_is_left_in_it(bench, tmp_path):
    tests = """
        import os, pytest, answer

        @pytest.mark.parametrize("leave", [False, False, True, False])
        def test_it(leave):
            assert not hasattr(pytest, "left")
            if leave:
                pytest.left = answer.ONE
            pytest.fail(f"in {os.getpid()}")
    """
    settings = 'file = "answer.py"\ntests = ["test_it.py"]'
    folder = write(tmp_path / "a", {"assignment.toml": settings, "test_it.py": tests})
    said = [case.message for case in bench.using(folder).grade("ONE = 1").cases]
    assert all(message.startswith("the test failed: in ") for message in said)
    assert said[0] == said[1] == said[2] != said[3]


def test_what_a_test_keeps_on_pytests_config_reaches_no_other(bench, tmp_path):
    tests = """
        import pytest, answer

        @pytest.mark.parametrize("turn", [1, 2])
        def test_it(request, turn):
            assert not hasattr(request.config, "left")
            request.config.left = answer.ONE
    """
    settings = 'file = "answer.py"\ntests = ["test_it.py"]'
    folder = write(tmp_path / "a", {"assignment.toml": settings, "test_it.py": tests})
    assert [case.verdict for case in bench.using(folder).grade("ONE = 1").cases] == ["passed"] * 2


def test_an_assignment_started_from_tests_grades_under_the_portable_launcher(tmp_path):
    tests = """
        from hypothesis import given, strategies
        from src.numbers_ import absolute

        @given(strategies.integers(0, 99))
        def test_absolute(number):
            assert absolute(-number) == number
    """
    write(tmp_path / "course", {"tests/test_numbers_.py": tests})
    made = from_tests.start([tmp_path / "course/tests/test_numbers_.py"], None, None)
    assert (made.folder.name, made.exercises[0].file) == ("course", "src/numbers_.py")
    bench = Bench(tmp_path, portable=True).using(made.folder)
    case = bench.case("def absolute(number):\n    return min(-number, 9)")
    assert case.verdict == "wrong"
    assert "number=10" in case.message
