"""`grader hunt` with no strategy: which inputs it infers, and that it spares right work."""

import ast
import json
from itertools import islice
from pathlib import Path
from random import Random

import pytest
from support import grader_here, write

from grader.loading import load as loading
from grader.probe.inference.domain import Domain


def exercise(key, cases, reference="def f(*args):\n    return 1", folder="a", files=None):
    config = 'file = "answer.py"\nreference = "solution.py"\n'
    config += 'function = "f"\n' if key == "args" else ""
    for number, case in enumerate(cases):
        written = json.dumps(case).replace('"input":', "input =")
        config += f'[[case]]\nname = "c{number}"\n{key} = {written}\n'
    return write(folder, {"assignment.toml": config, "solution.py": reference, **(files or {})})


def inferred(key, cases, **options):
    """Tables drawn from the cases' domain, and those that the first few can be shrunk to."""
    domain = Domain(loading.load_unrecorded(exercise(key, cases, **options)).exercises[0])
    drawn = list(islice(domain.draws(Random(0)), 60))
    assert len(drawn) >= 10
    simpler = [each for variant in drawn[:5] for each in domain.shrink(variant)]
    return [variant.table for variant in drawn + simpler]


def hunted(source, folder="a"):
    write(".", {"answer.py": source})
    exit_status, said = grader_here(f"hunt {folder} answer.py --out o --seconds 60")
    assert exit_status in (0, 1), said
    assert Path("o/case.txt").exists() == bool(exit_status), said
    return ast.literal_eval(Path("o/case.txt").read_text()) if exit_status else None


@pytest.mark.parametrize(
    ("cases", "promise"),
    [
        ([[3], [40], [7]], lambda n: 3 <= n <= 40),
        ([[-9], [40], [7]], lambda n: n != 0),
        ([[10], [500], [40], [70]], lambda n: n % 10 == 0),
        ([[0.5], [19.25]], lambda x: round(x, 2) == x),
        ([[[1, 4, 9, 12], 9], [[2, 30], 2]], lambda ns, n: ns == sorted(set(ns)) and n in ns),
        ([[[5, 1, 1, 8], 3], [[7, 2], 0]], lambda ns, index: 0 <= index < len(ns)),
        ([[[5, 1, 8], [2, 2, 0]], [[7], [9]]], lambda one, other: len(one) == len(other) > 0),
        ([[2, 9], [10, 30]], lambda low, high: low < high),
        (
            [[[[1, 2], [2, 0]]], [[[4, 1, 9], [0, 5, 3], [3, 3, 1]]]],
            lambda rows: all(len(row) == len(rows) for row in rows),
        ),
        (
            [[[["ann", 3], ["bo", 9]]], [[["cy", 1]]]],
            lambda rows: all(type(name) is str and 1 <= n <= 9 for name, n in rows),
        ),
        (
            [["the quick fox"], ["jumps over it"], ["dog"]],
            lambda text: text == " ".join(text.lower().split()) != "",
        ),
        (
            [["a road _not_ taken"], ["so _very_ long"]],
            lambda text: all("_" not in word.strip("_") for word in text.split()),
        ),
        ([[10**400], [-5]], lambda n: type(n) is int),
        ([["XIV", 1], ["MCM", 90], ["VII", 4]], lambda roman, _: roman in ("XIV", "MCM", "VII")),
        ([["2024-01-31", 1], ["1999-12-05", 90]], lambda day, _: day[5:] in ("01-31", "12-05")),
    ],
)
def test_what_all_the_cases_have_in_common_is_kept(cases, promise):
    assert [table for table in inferred("args", cases) if not promise(*table["args"])] == []


def test_words_that_the_reference_knows_are_not_misspelt():
    cases = [["multiply", 2], ["subtract", 50]]
    reference = "def f(how, n):\n    return n * 2 if how == 'multiply' else n - 2"
    tables = inferred("args", cases, reference=reference)
    assert {table["args"][0] for table in tables} == {"multiply", "subtract"}


@pytest.mark.parametrize(
    ("cases", "promise"),
    [
        (["3\n10\n25\n17\n", "1\n40\n"], lambda lines: int(lines[0]) == len(lines) - 1),
        (["3\n10 25 17\n", "1\n40\n"], lambda lines: int(lines[0]) == len(lines[1].split())),
        (["4\n9\n2\n0\n", "7\n0\n"], lambda lines: lines.index("0") == len(lines) - 1),
        (["4\n9\n2\n-1\n", "7\n-5\n"], lambda lines: "-" in lines[-1] and "-" not in lines[-2]),
        (
            ["add\n4\nquit\n", "add\n90\nquit\n", "add\n5\nshow\nquit\n"],
            lambda lines: lines[0] == "add",
        ),
    ],
)
def test_typed_text_keeps_its_count_and_its_ending(cases, promise):
    tables = inferred("stdin", cases)
    assert [table for table in tables if not promise(table["stdin"].splitlines())] == []


def test_options_and_the_names_of_files_stay_and_a_text_file_varies():
    tables = inferred("argv", [["--width", "5"], ["--width", "80"]])
    assert {table["argv"][0] for table in tables} == {"--width"}
    files = {"t/1.txt": "one fish\ntwo big whales\n", "t/2.txt": "red crab\n"}
    tables = inferred("args", [[{"input": name}] for name in files], files=files)
    assert all([table["args"][0]["input"]] == list(table["files"]) for table in tables)


def test_in_code_only_what_the_submission_is_given_varies():
    code = "a = Account({})\nfor _ in range(3): a.take({})\nround(a.left, 2)"
    for table in inferred("code", [code.format(100, 5), code.format(20, 1)]):
        assert "range(3)" in table["code"]
        assert table["code"].endswith("round(a.left, 2)")


LARGEST = "def f(numbers):\n    return max(numbers)"
FROM_ZERO = "def f(numbers):\n    return max([0, *numbers])"


@pytest.mark.parametrize(
    ("key", "cases", "reference", "wrong", "found"),
    [
        ("args", [[[3, -2, 9, 4]], [[5]]], LARGEST, FROM_ZERO, [[-1]]),
        ("code", ["n = [3, -2, 9]\nf(n)", "n = [5]\nf(n)"], LARGEST, FROM_ZERO, "n = [-1]\nf(n)"),
        ("stdin", ["3\n", "12\n"], "print(int(input()) > 9)", "print(int(input()) > 8)", "9\n"),
    ],
)
def test_a_slip_that_the_cases_miss_is_found_and_shrunk(key, cases, reference, wrong, found):
    exercise(key, cases, reference)
    assert hunted(wrong)[key] == found


@pytest.mark.parametrize(
    ("cases", "reference", "right"),
    [
        ([[1], [4]], "def f(n): return 12 // (n - 2)", "def f(n): return 12 // (n - 2 or 1)"),
        (
            [[1], [4]],
            "def f(n): return 12 // (n - 2) if n != 2 else None",
            "def f(n): return 12 // (n - 2)",
        ),
        (
            [[[1, 2, 2]], [[2, 2]]],
            "def f(ns): return max(ns, key=ns.count)",
            "def f(ns): return max(reversed(ns), key=ns.count)",
        ),
        (
            [[4], [8]],
            "def f(n): return round(n / 4, 1)",
            "def f(n): return int(n / 4 * 10 + 0.5) / 10",
        ),
    ],
    ids=["the reference fails", "it gives up", "a tie", "rounding"],
)
def test_right_work_is_not_accused(cases, reference, right):
    exercise("args", cases, reference)
    assert hunted(right) is None


def test_a_homework_is_hunted_in_the_exercise_that_the_file_answers():
    exercise("args", [[1], [5]], "def f(n): return n", folder="h/one")
    write("h", {"assignment.toml": 'exercises = ["one"]'})
    assert hunted("def f(n): return n + (n == 3)", "h")["args"] == [3]
    assert ">>> f(3)" in Path("o/verdict.txt").read_text()
