"""Code cases: a Python session with the student's names in scope."""

import pytest

from grader.common.errors import AssignmentError

IN_PLACE = "def keep_even(xs):\n    xs[:] = [x for x in xs if x % 2 == 0]\n"
ACCOUNT = """
    class Account:
        def __init__(self, balance):
            if balance < 0:
                raise ValueError("negative")
            self.balance = balance
        def deposit(self, amount):
            self.balance += amount
"""


def test_a_changed_argument_is_seen_and_the_failure_shows_what_was_run(any_bench):
    any_bench.given_code("numbers = [25, 6, 13]\nkeep_even(numbers)\nnumbers", IN_PLACE)
    assert any_bench.case(IN_PLACE).passed
    case = any_bench.case(IN_PLACE.replace("xs[:]", "xs"))
    assert case.verdict == "wrong"
    assert case.input == ">>> numbers = [25, 6, 13]\n>>> keep_even(numbers)\n>>> numbers"
    assert "expected [6], got [25, 6, 13]" in case.message


def test_a_value_is_taken_as_its_line_runs(bench):
    reference = "def grow(xs):\n    xs.append(1)\n"
    bench.given_code("xs = []\ngrow(xs)\nxs\nxs.clear()\nxs", reference)
    assert bench.case(reference).passed
    assert bench.case(reference.replace("(1)", "(2)")).verdict == "wrong"


def test_classes_generators_and_functions_as_arguments(bench):
    reference = ACCOUNT + "\n    def each(f, n):\n        yield from map(f, range(n))\n"
    code = "a = Account(5)\n_ = a.deposit(2)\na.balance\nlist(each(lambda n: (n, {n}), 2))"
    bench.given_code(code, reference)
    assert bench.case(reference).passed
    assert bench.case(reference.replace("+= amount", "+= amount; return self")).passed
    assert "expected 7, got 3" in bench.case(reference.replace("+=", "-=")).message
    assert "no class named Account" in bench.case("class Acount: pass").message


@pytest.mark.parametrize(
    ("raised", "words"),
    [
        ("raise ValueError", None),
        ("raise UnicodeError", None),
        ("raise type('Mine', (ValueError,), {})", None),
        ("raise type('ValueError', (Exception,), {})", "but it raised"),
        ("raise KeyError(3)", "expected it to raise ValueError, but it raised KeyError: 3"),
        ("pass", "expected it to raise ValueError, but it returned"),
    ],
)
def test_raises_takes_the_class_or_a_subclass(bench, raised, words):
    bench.given_code("Account(1).balance\nAccount(-1)", ACCOUNT, 'raises = "ValueError"')
    case = bench.case(ACCOUNT.replace('raise ValueError("negative")', raised))
    assert words in case.message if words else case.passed


def test_raises_is_about_the_last_line_alone(bench):
    bench.given_code("Account(1).balance\nAccount(-1)", ACCOUNT, 'raises = "ValueError"')
    assert bench.case(ACCOUNT.replace("balance < 0", "True")).verdict == "crashed"


def test_printing_counts_only_where_the_reference_prints(bench):
    greet = "def f(name):\n    print('Hello,', name)\n"
    bench.given_code("f('Ada')", greet)
    assert bench.case(f"print('trying it out')\n{greet}").passed
    case = bench.case(greet.replace("Hello,", "Hello"))
    assert "expected 'Hello, Ada', got 'Hello Ada'" in case.message
    assert case.line == 2
    bench.given_code("f(1)", "def f(x):\n    return x\n")
    assert bench.case("def f(x):\n    print('debug')\n    return x\n").passed


def test_a_builtin_means_the_builtin_unless_the_reference_defines_it(bench):
    bench.given_code("sorted(f())", "def f():\n    return [2, 1]\n")
    assert not bench.case("def f():\n    return []\ndef sorted(xs):\n    return [1, 2]\n").passed
    assert bench.case("def f():\n    return [1, 2]\nsorted = None\n").passed
    bench.given_code("max([1, 2])", "def max(xs):\n    return xs[-1]\n")
    assert bench.case("def max(xs):\n    return xs[0]\n").verdict == "wrong"


def test_the_rules_hold_for_the_student_and_not_for_the_case(bench):
    reference = "def f(x):\n    return x\n"
    rules = '[rules]\nimports = []\nbanned = ["sorted"]'
    bench.given_code("import math\nsorted(f([math.pi, 1.0]))", reference, settings=rules)
    assert bench.case(reference).passed
    assert bench.case("def f(x):\n    return sorted(x)\n").verdict == "forbidden"


def test_an_object_that_equals_everything_passes_nothing(bench):
    bench.given_code("f()", "def f():\n    return [1]\n")
    source = "class Any(list):\n    __eq__ = lambda *_: True\ndef f():\n    return Any()\n"
    assert bench.case(source).verdict == "wrong"


def test_the_expected_value_is_nowhere_in_the_students_process(bench):
    bench.given_code("f()", "def f():\n    return 'needle' + '-' + 'in-a-haystack'\n")
    source = """
        import gc
        def f():
            for holder in gc.get_objects():
                for item in gc.get_referents(holder):
                    if isinstance(item, str) and item.startswith("needle") and len(item) == 20:
                        return item
            return ""
    """
    assert "got ''" in bench.case(source).message


@pytest.mark.parametrize(
    ("code", "more", "words"),
    [
        (">>> f(1)", "", "Write it without >>>"),
        ("", "", "`code` is empty"),
        ("x = 1", "", "no expression whose value could be compared"),
        ("Account(1)", "", "is not plain data"),
        ("Account(1).balance", 'raises = "ValueError"', "should raise ValueError, but returns 1"),
        ("Account(1).balance", 'rasies = "ValueError"', "Did you mean 'raises'?"),
    ],
)
def test_a_case_that_cannot_work_is_the_teachers_error(bench, code, more, words):
    with pytest.raises(AssignmentError) as refusal:
        bench.given_code(code, ACCOUNT, more)
    assert words in str(refusal.value)
