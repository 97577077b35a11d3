"""A teacher's own test files, run against a confined submission."""

import shutil

import pytest
from support import IDENTITY, ROOT, Bench, recorded, write

from grader.authoring import from_tests
from grader.common.errors import AssignmentError
from grader.loading import load as loading
from grader.suites import keys, tables
from grader.suites.records import Test

SUITES = ROOT / "tests" / "suites" / "samples"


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
        ("test_values", "wrong", "double(3): expected 6, got 5"),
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
        ("test_equals_plain_data", "wrong", "check_student.py:41: [6] -> [7]"),
        ("test_equals_its_own_kind", "wrong", "No right answer can pass both"),
        ("test_is_close", "wrong", "6 -> 10.0"),
        ("test_a_students_skip_is_not_real", "crashed", "SkipTest: not today"),
        ("test_a_dead_process_is_no_exception", "crashed", "ended Python"),
        ("test_a_timeout_is_no_exception", "timeout", "took more than"),
        ("test_tests_are_out_of_reach", "crashed", "may not read the tests' file"),
    ],
)
def test_a_cheat_earns_nothing(cases, name, verdict, words):
    assert cases[name].verdict == verdict
    assert words in cases[name].message


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("test_typo", "check_teacher.py:6: NameError"),
        ("test_unknown_fixture", "there is no fixture 'nothing'"),
        ("test_missing_library", "could not import"),
        ("test_without_a_plugin", "async def functions are not natively supported"),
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
    assert declared["test_later"] == (0, True)
    assert declared["test_secret_number"] == (5, True)
    assert "test_skipped" not in declared
    assert (cases["test_weighted"].score, cases["test_partial"].score) == (3, 1)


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
    test = Test("test/test_bank.py", ("TestAccount", "test_deposit"), parameters="[5]")
    config = keys.TestConfig(pattern)
    assert tables.configs_by_test([test], [config]) == {test: [config] if expected else []}


def test_a_file_that_does_not_compile_is_refused_with_its_line(tmp_path):
    settings = 'file = "answer.py"\ntests = ["test_it.py"]'
    write(tmp_path, {"assignment.toml": settings, "test_it.py": "import answer\ndef test_it(:"})
    with pytest.raises(AssignmentError, match=r"test_it\.py, line 2"):
        loading.load(tmp_path)


@pytest.mark.parametrize(
    ("decorator", "words"),
    [
        ("weight(-1)", r"test_it: @weight\(-1\) must be from 0 to 10000"),
        ("visibility('later')", r"test_it: @visibility\('later'\) must be one of visible, hidden"),
    ],
)
def test_a_misused_gradescope_decorator_is_refused(bench, decorator, words):
    tests = f"""
        import answer
        from gradescope_utils.autograder_utils.decorators import visibility, weight
        @{decorator}
        def test_it(): assert answer.f(1) == 1
    """
    with pytest.raises(AssignmentError, match=words):
        bench.given_tests(tests)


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
    assert "answer.ELEVEN: 11\n  number + more: 21" in messages["1-20]"]
    assert "number + more: 12" in messages["2-10]"]
    assert "number + more: 22" in messages["2-20]"]


def test_a_test_that_the_reference_fails_costs_nobody_a_point(bench):
    tests = """
        import answer
        def test_right(): assert answer.f(1) == 1
        def test_wrong(): assert answer.f(1) == 2
    """
    bench.given_tests(tests, 'reference = "solution.py"', {"solution.py": IDENTITY})
    assert bench.verdicts(IDENTITY) == {"test_right": "passed", "test_wrong": "error"}
    assert bench.verdicts("def f(x): return 2") == {"test_right": "wrong", "test_wrong": "error"}


@pytest.mark.parametrize("raised", ["NameError", "ModuleNotFoundError", "KeyboardInterrupt"])
def test_a_student_cannot_make_their_failure_the_teachers(bench, raised):
    bench.given_tests("import answer\ndef test_it(): assert answer.f() == 1")
    assert bench.verdicts(f"def f(): raise {raised}") == {"test_it": "crashed"}


def test_each_test_has_its_own_limits_and_the_rest_go_on(any_bench):
    tests = """
        import pytest, answer
        def test_quick(): answer.work(0.15)
        def test_quick_again(): answer.work(0.15)
        def test_slow(): answer.work(2)
        @pytest.mark.timeout(0.05)
        def test_marked(): answer.work(0.15)
        def test_large(): answer.keep(200)
        def test_half(): answer.keep(60)
        def test_other_half(): answer.keep(60)
    """
    source = """
        import time
        KEPT = []
        def work(seconds):
            end = time.process_time() + seconds
            while time.process_time() < end:
                pass
        def keep(megabytes):
            KEPT.append(b"x" * (megabytes << 20))
            time.sleep(0.1)
    """
    settings = """
        limits = { seconds = 0.25, memory_mb = 100 }
        test = [{ name = "test_large", limits.seconds = 9 }, { name = "*half", limits.seconds = 9 }]
    """
    verdicts = list(any_bench.given_tests(tests, settings).verdicts(source).values())
    assert verdicts == ["passed", "passed", "timeout", "timeout", "memory", "passed", "passed"]


@pytest.mark.parametrize(
    ("top_level", "verdict", "words"),
    [
        ("exit()", "crashed", "called exit()"),
        ("input()", "crashed", "waits for a person"),
        ("1 / 0", "crashed", "runs as soon as your file is imported"),
        ("for _ in range(10**9): pass", "timeout", "line 1"),
        ("", "invalid", "no function named f"),
    ],
)
@pytest.mark.parametrize("conftest", ["", "import answer", "import answer\npytest_plugins = []"])
def test_a_failure_at_the_top_level_fails_every_test(bench, top_level, verdict, words, conftest):
    tests = "from answer import f\ndef test_one(): f()\ndef test_two(): f()"
    bench.given_tests(tests, "limits.seconds = 0.05", {"conftest.py": conftest})
    for case in bench.grade(top_level).cases:
        assert (case.verdict, words in case.message) == (verdict, True), case.message
        assert case.output == ""


def test_wording_a_failure_is_not_on_the_students_time(bench):
    tests = """
        import unittest, answer
        class Squares(unittest.TestCase):
            def test_list(self):
                self.assertEqual(answer.f(), [n * n for n in range(5000)])
        def test_text():
            assert "\\n".join(map(str, answer.f())) == "\\n".join(str(n * n) for n in range(5000))
    """
    verdicts = bench.given_tests(tests).verdicts("def f(): return [n * n + 1 for n in range(5000)]")
    assert set(verdicts.values()) == {"wrong"}


def test_the_rules_hold_for_the_students_code_and_not_for_the_tests(bench):
    tests = """
        import json, random, answer
        from unittest import mock
        def test_it():
            with mock.patch("random.random", return_value=5):
                assert sorted([answer.f()]) == json.loads("[5]")
    """
    bench.given_tests(tests, 'rules = { imports = ["random"], banned = ["sorted"] }')
    assert bench.case("import random\ndef f(): return random.random()").verdict == "passed"
    assert bench.case("def f(): return __import__('js' + 'on') and 5").verdict == "forbidden"


def test_recursion_is_asked_for_where_the_reference_recurses(bench, tmp_path):
    recursive = "def f(n): return n and f(n - 1)"
    settings = 'reference = "solution.py"\nrules.recursive = true'
    config = f'file = "answer.py"\ntests = ["test_it.py"]\n{settings}'
    tests = (
        "from answer import f\ndef test_base(): assert f(0) == 0\ndef test_deep(): assert f(2) == 0"
    )
    files = {"assignment.toml": config, "test_it.py": tests, "solution.py": recursive}
    bench.using(recorded(write(tmp_path / "a", files)))
    assert bench.grade(recursive).score == 2
    assert bench.verdicts("def f(n): return 0") == {"test_base": "passed", "test_deep": "forbidden"}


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


def test_a_star_import_hides_no_earlier_name_as_tests_are_listed(bench):
    tests = """
        import unittest
        from answer import *
        class Checks(unittest.TestCase):
            def test_method(self): self.assertEqual(f(), 2)
        def test_function(): assert f() == 1
    """
    verdicts = bench.given_tests(tests).verdicts("def f(): return 1")
    assert verdicts == {"test_method": "wrong", "test_function": "passed"}


def test_a_teachers_file_that_only_the_student_opens_costs_no_point(bench):
    tests = "import answer\ndef test_it(): assert answer.f() == 'a b'"
    answer = "def f(): return open('data/words.txt').read()"
    files = {"data/words.txt": "a b"}
    case = bench.given_tests(tests, files=files).case(answer)
    assert (case.verdict, "shared_files" in case.message) == ("error", True)
    assert bench.given_tests(tests, 'shared_files = ["data"]', files).case(answer).passed


SUBTESTS = [
    """import unittest, answer
class Tests(unittest.TestCase):
    def test_each(self):
        for n in range(3):
            with self.subTest(n):
                if n == 2:
                    self.skipTest("not this year")
                self.assertEqual(answer.f(n), n)
""",
    """import pytest, answer
def test_each(subtests):
    for n in range(3):
        with subtests.test(n=n):
            if n == 2:
                pytest.skip("not this year")
            assert answer.f(n) == n
""",
]


@pytest.mark.parametrize("tests", SUBTESTS)
def test_only_the_teacher_may_skip_a_subtest(bench, tests):
    bench.given_tests(tests)
    assert bench.grade("def f(x): return x").score == 1
    for skip in "raise unittest.SkipTest", "pytest.skip()", "pytest.xfail()":
        source = f"import unittest, pytest\ndef f(x):\n    if x: {skip}\n    return x"
        assert bench.grade(source).score == 0, skip
