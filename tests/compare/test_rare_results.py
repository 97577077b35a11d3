"""Results of the less usual kinds get the verdicts that docs/comparing.md promises."""

import pytest
from PIL import Image
from support import png

IMPORTS = (
    "import collections, datetime, decimal, fractions, pathlib\n"
    "from collections import deque\nfrom decimal import Decimal\nfrom fractions import Fraction\n"
)


def returning(expression):
    return f"{IMPORTS}def f(x):\n    return {expression}\n"


def writing(name, content):
    return f"open({name!r}, 'wb').write({content})\n"


def program_case(more=""):
    return f'[[case]]\nname = "only"\nstdin = ""\n{more}'


@pytest.mark.parametrize(
    ("expected", "same", "different"),
    [
        ("Fraction(1, 2)", "Fraction(2, 4)", ["Fraction(1, 3)", "0.5", "Decimal('0.5')"]),
        ("Decimal('1.50')", "Decimal('1.5')", ["Decimal('15')", "1.5", "'1.5'"]),
        ("Decimal('100')", "Decimal('1E+2')", ["Decimal('1')", "100"]),
        ("deque([1, 2])", "deque((1, 2))", ["deque([2, 1])", "[1, 2]"]),
        ("range(3)", "range(0, 3, 1)", ["range(4)", "[0, 1, 2]"]),
        ("bytearray(b'a')", "bytearray([97])", ["bytearray(b'b')", "b'a'"]),
        ("pathlib.Path('a/b')", "pathlib.Path('a') / 'b'", ["pathlib.Path('a')", "'a/b'"]),
        (
            "datetime.date(2024, 2, 29)",
            "datetime.date(2024, 3, 1) - datetime.timedelta(1)",
            ["datetime.date(2024, 2, 28)", "datetime.datetime(2024, 2, 29)", "'2024-02-29'"],
        ),
        ("{1: 2, 3: 4}.keys()", "{3: 0, 1: 0}.keys()", ["{1: 2}.keys()", "[1, 3]"]),
        ("{Fraction(1, 2): 1}", "{Fraction(2, 4): 1}", ["{Fraction(1, 3): 1}", "{0.5: 1}"]),
        ("[1, 2]", "list(n for n in (1, 2))", ["(n for n in (1, 2))", "[1, 2, 3]"]),
        ("1.5", "3 / 2", ["10**400", "float('inf')", "float('nan')"]),
    ],
)
def test_a_value_compares_by_value_and_by_type(bench, expected, same, different):
    bench.given(reference=returning(expected))
    assert bench.case(returning(same)).verdict == "passed"
    verdicts = {other: bench.case(returning(other)).verdict for other in different}
    assert verdicts == dict.fromkeys(different, "wrong")


def test_library_values_may_be_in_any_order(bench):
    bench.given("compare.ignore_order = true", returning("[deque([0.3]), deque([2.0])]"))
    assert bench.case(returning("[deque([2.0]), deque([0.1 + 0.2])]")).verdict == "passed"
    assert bench.case(returning("[deque([2.0]), deque([0.4])]")).verdict == "wrong"


def test_an_integer_too_large_for_a_float_is_wrong_and_no_error(bench):
    bench.given("compare.exact_types = false", returning("1.5"))
    assert bench.case(returning("10**400")).verdict == "wrong"


@pytest.mark.parametrize(
    ("options", "printed", "words"),
    [
        ("", r"a\nb\nc", "expected nothing more, got 'c'"),
        ("", r"a\nb\n\nc", "an extra empty line"),
        ("", "a", "nothing more was printed"),
        ("compare.ignore_order = true", "b", "lacks the line 'a'"),
    ],
)
def test_a_line_too_many_or_too_few_is_wrong(bench, options, printed, words):
    bench.given_cases(program_case(), r"print('a\nb')", options)
    case = bench.case(f"print('{printed}')")
    assert case.verdict == "wrong"
    assert words in case.message


@pytest.mark.parametrize(
    ("name", "expected", "different", "words"),
    [
        ("out.bin", r"b'\xff\x00\x01'", r"b'\xff\x00\x02'", "first at byte 2"),
        ("out.bin", r"b'\xff\x00\x01'", "bytes(32 << 20) + b'!'", ""),
        ("out.txt", "b'a'", "b'a' * (4 << 20)", "far too large"),
        ("out.json", "b'[1]'", "b'[1]' + b' ' * (4 << 20)", "far too large"),
        ("out.json", "b'not JSON'", "b'[]'", "expected 'not JSON'"),
    ],
)
def test_an_output_file(bench, name, expected, different, words):
    bench.given_cases(program_case(f'outputs = ["{name}"]'), writing(name, expected))
    assert bench.case(writing(name, expected)).verdict == "passed"
    case = bench.case(writing(name, different))
    assert (case.score, words in case.message) == (0, True), case.message


def test_an_image_file_that_is_far_larger_than_its_pixels_is_wrong(bench):
    image = png(Image.new("RGB", (2, 2)))
    bench.given_cases(program_case('outputs = ["out.png"]'), writing("out.png", image))
    case = bench.case(writing("out.png", f"{image!r} + bytes(2 << 20)"))
    assert case.verdict == "wrong"
    assert "far too large" in case.message


def test_an_output_folder_that_lacks_a_file_loses_the_files_credit(bench):
    start = "import os\nos.makedirs('out', exist_ok=True)\nprint('done')\n"
    one, two = writing("out/one.txt", "b'1'"), writing("out/two.txt", "b'2'")
    credit = "credit = { value = 0.25, files = 0.75 }"
    bench.given_cases(program_case('outputs = ["out"]'), start + one + two, credit)
    case = bench.case(start + one)
    assert (case.verdict, case.score) == ("wrong", 0.25)
    assert "lacks two.txt" in case.message


def test_what_is_no_string_is_wrong_where_json_is_wanted(bench):
    bench.given("compare.json = true", returning("'[1]'"))
    assert bench.case(returning("'[ 1.0 ]'")).verdict == "passed"
    assert bench.case(returning("[1]")).verdict == "wrong"


def test_a_calls_printing_counts_only_if_the_teacher_asks(bench):
    bench.given(reference="def f(x):\n    print('one')\n    return x")
    assert bench.body("print('two')\nreturn x").verdict == "passed"
    bench.given("compare.printed = true", "def f(x):\n    print('one')\n    return x")
    assert bench.body("print('one')\nreturn x").verdict == "passed"
    assert bench.body("print('two')\nreturn x").verdict == "wrong"


def test_a_programs_printing_does_not_count_if_the_teacher_says_so(bench):
    bench.given_cases(program_case(), "print('one')\nexit(3)", "compare.printed = false")
    assert bench.case("print('two')\nexit(3)").verdict == "passed"
    assert bench.case("print('one')").verdict == "wrong"


def test_a_checker_sees_what_a_program_printed_and_its_exit_status(bench):
    hooks = """
        def check(got, expected, case):
            return 0.25 * (got.exit_status == expected.exit_status) + 0.75 * ("yes" in got.printed)
    """
    settings = 'compare.checker = "check"'
    bench.given_cases(program_case(), "print('yes')\nexit(3)", settings, {"hooks.py": hooks})
    scores = {"print('oh, yes')\nexit(3)": 1, "print('yes')": 0.75, "exit(3)": 0.25, "print()": 0}
    assert {source: bench.case(source).score for source in scores} == scores


def test_a_checker_that_raises_on_a_dict_is_at_fault_only_if_the_dict_has_the_right_form(bench):
    hooks = "def check(got, expected, case):\n    return got.value['a'] + 1 == 2"
    bench.given('compare.checker = "check"', returning("{'a': 1}"), files={"hooks.py": hooks})
    assert bench.case(returning("{'a': 'one'}")).verdict == "wrong"
    assert bench.case(returning("{'b': 1}")).verdict == "error"


def test_raises_may_name_an_exception_of_the_students_own(bench):
    source = "class Empty(Exception): pass\nclass Other({}): pass\ndef f():\n    raise Other".format
    bench.given_code("f()", source("Empty"), 'raises = "Empty"')
    assert bench.case(source("Empty")).verdict == "passed"
    assert bench.case(source("Exception")).score == 0


def test_a_case_may_define_a_function_and_a_class(bench):
    code = """
        def twice(n):
            n
            return 2 * n
        class Box:
            size = 3
        apply(twice, Box.size)
    """
    bench.given_code(code, "def apply(function, n):\n    return function(n)")
    assert bench.case("twice = Box = 0\ndef apply(f, n):\n    return f(n)").verdict == "passed"
    assert bench.case("def apply(f, n):\n    return n").verdict == "wrong"
