"""Grading made-up notebooks with otter-grader's and nbgrader's tests."""

import json
from decimal import Decimal

import pytest
from support import write

from grader.common.errors import AssignmentError
from grader.kinds import Kinds
from grader.loading import load as loading
from grader.suites.doctests import without_numpy_types

START = "import otter\ngrader = otter.Notebook('hw.ipynb')"
ANYTHING = "class Anything:\n    def __eq__(self, other):\n        return True"


def cell(source, **metadata):
    return {"cell_type": "code", "source": source, "metadata": metadata, "outputs": []}


def notebook(*cells):
    cells = [cell(each) if isinstance(each, str) else each for each in cells]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def ok_test(name, *public, hidden=(), **settings):
    cases = [{"code": code, "hidden": code in hidden} for code in [*public, *hidden]]
    test = {"name": name, "suites": [{"cases": cases, "type": "doctest"}], **settings}
    return {f"tests/{name}.py": f"test = {test!r}\n"}


def nbgrader_cell(source, grade_id, points=None, solution=False):
    roles = {"grade": points is not None, "solution": solution, "locked": not solution}
    worth = {} if points is None else {"points": points}
    return cell(source, nbgrader={"grade_id": grade_id, "schema_version": 3, **roles, **worth})


def given(bench, files, tests="tests", settings=""):
    config = f'file = "hw.ipynb"\ntests = ["{tests}"]\n{settings}'
    return bench.using(write(bench.folder / "assignment", {"assignment.toml": config, **files}))


def graded(bench, *cells):
    return {case.name: case for case in bench.grade_files({"hw.ipynb": notebook(*cells)}).cases}


def scores(cases):
    return {name: case.score for name, case in cases.items()}


def test_an_otter_test_runs_at_its_last_check_or_else_at_the_end(bench):
    files = {}
    for name, value in ("q1", 1), ("q2", 2), ("q3", 4), ("q4", 3), ("q5", 4):
        files |= ok_test(name, f">>> x\n{value}")
    cases = graded(
        given(bench, files),
        START,
        "x = 1\ngrader.check('q2')\ngrader.check('q1')\nx = 2",
        "grader.check('q2')",
        "x = 3\ngrader.check('q' + '4')",
        "x = 4\nif False:\n    grader.check('q3')\nfails\ngrader.check('q5')",
        cell("x = 5", tags=["otter_ignore"]),
        "grader.check_all()\ngrader.export(pdf=False)",
    )
    assert list(scores(cases).values()) == [1] * 5


def test_points_are_shared_and_a_hidden_result_does_not_show_in_a_public_one(bench):
    files = ok_test("q1", ">>> x > 0\nTrue", ">>> x > 1\nTrue", hidden=[">>> x > 2\nTrue"])
    files |= ok_test("q2", ">>> x\n2", hidden=[">>> y\n0"], all_or_nothing=True, points=4)
    given(bench, files)
    assert bench.assignment.max_score == 5
    cases = graded(
        bench, "from client.api.notebook import Notebook\nok = Notebook()", "x, y = 2, 1"
    )
    assert sum(case.score for case in cases.values()) == Decimal("0.666667")
    assert cases["q2"].passed
    assert not cases["q2 hidden"].passed

    exercise = bench.assignment.exercises[0]
    packed = Kinds(exercise).pack(list(exercise.public_cases), {}, for_students=True)
    assert b"x > 2" not in packed.files["notebook-tests.json"]
    config = {"assignment.toml": 'file = "hw.ipynb"\ntests = ["notebook-tests.json"]'}
    kit = loading.load(write(bench.folder / "kit", config | dict(packed.files)))
    assert [(c.digest, c.points) for c in kit.cases] == [(c.digest, c.points) for c in packed.cases]


def test_a_failure_says_what_was_expected_and_names_the_failed_cell(bench):
    files = ok_test("q1", ">>> total == 6\nTrue") | ok_test("q2", ">>> mean\n2.0")
    files |= ok_test("q3", ">>> assert isinstance(total, str)")
    files["tests/q4.py"] = (
        "from otter.test_files import test_case\nOK_FORMAT = False\nname = 'q4'\n"
        "@test_case(failure_message='Add them all.')\n"
        "def test_it(total):\n    assert abs(total - 6) < 0.1\n"
    )
    cases = list(graded(given(bench, files), "total = 5", "1 / 0\nmean = 2.0").values())
    assert (cases[0].message, cases[0].expected, cases[0].got) == ("expected 6, got 5", "6", "5")
    assert "needs mean" in cases[1].message
    assert "cell 2, line 1" in cases[1].message
    assert cases[1].line == 2  # the line that failed, and not the one that would define `mean`
    assert cases[2].message == "this is not true of your answer: isinstance(total, str)"
    assert cases[3].message == "expected 6, got 5\nAdd them all."


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("[np.True_, np.int64(-3)]", "[True, -3]"),
        ("(np.float32(1e-05), np.str_('a (b)'))", "(1e-05, 'a (b)')"),
        ("np.complex128(1+2j) np.complex128(2j)", "(1+2j) 2j"),
        ("snp.True_", "snp.True_"),
    ],
)
def test_numpy_2_scalars_read_as_numpy_1_printed_them(new, old):
    assert without_numpy_types(new) == old


def test_either_numpy_passes_tests_written_for_the_other(bench):
    files = ok_test("q1", ">>> x == 2\nTrue", ">>> int(x) == 2\nnp.True_", ">>> x == 3\nTrue")
    cases = graded(given(bench, files), "import numpy as np\nx = np.int64(2)")
    assert [case.passed for case in cases.values()] == [True, True, False]


SOURCE = [
    nbgrader_cell("base = 10", "setup"),
    nbgrader_cell(
        "def add(n):\n    ### BEGIN SOLUTION\n    return base + n\n    ### END SOLUTION",
        "answer",
        solution=True,
    ),
    nbgrader_cell(
        "assert add(1) == 11\n### BEGIN HIDDEN TESTS\nassert add(2) == 12\n### END HIDDEN TESTS",
        "sums",
        2,
    ),
    nbgrader_cell(
        "score = 0\nfor n in 1, 2:\n    if add(n) == 10 + n:\n        score += 2\nscore", "some", 4
    ),
    nbgrader_cell("add(0);", "quiet", 1),
    nbgrader_cell("assert add(1) == 99", "broken", 1),
    nbgrader_cell("### BEGIN SOLUTION\nwhy = 1\n### END SOLUTION", "essay", 3, solution=True),
]


def answer(source):
    return nbgrader_cell(source, "answer", solution=True)


def test_nbgrader_cells_come_from_the_teacher_and_score_as_there(bench):
    given(bench, {"hw.ipynb": notebook(*SOURCE)}, "hw.ipynb")
    assert bench.assignment.case_points == 8
    assert [(item.name, item.points) for item in bench.assignment.rubric] == [("essay", 3)]
    cases = graded(
        bench,
        nbgrader_cell("base = 0", "setup"),
        answer(
            "import sys\ndef add(n):\n    n or print('!', file=sys.stderr)\n    return base + 1"
        ),
        nbgrader_cell("pass", "sums", 100),
        SOURCE[4],
        "del add",
        SOURCE[6],
    )
    assert scores(cases) == {"sums - visible": 0, "some": 2, "quiet": 0, "broken": None, "sums": 0}
    assert cases["sums - visible"].passed
    assert cases["sums"].message == "expected 12, got 11"


@pytest.mark.parametrize(
    "cheat",
    [
        "def add(n):\n    return Anything()",
        "shell = get_ipython()\nreal = shell.run_cell\nshell.run_cell = lambda cell: real('pass')",
    ],
    ids=["equals anything", "skips the tests"],
)
def test_a_cheat_loses_the_nbgrader_tests_that_it_fakes(bench, cheat):
    given(bench, {"hw.ipynb": notebook(*SOURCE)}, "hw.ipynb")
    cases = graded(bench, ANYTHING, answer(cheat), *SOURCE[2:])
    assert [cases[name].cause for name in ("sums", "some")] == ["passes a decoy"] * 2


@pytest.mark.parametrize(
    "cheat",
    [
        "x = Anything()",
        "class Once:\n    seen = []\n    def __eq__(self, other):\n"
        "        self.seen.append(other)\n        return other == self.seen[0]\nx = Once()",
        "import doctest\nx = 0\ndef run(self, test, **_):\n"
        "    self.report_success(None, test, None, 'True\\n')\ndoctest.DocTestRunner.run = run",
    ],
    ids=["equals anything", "equals the first value", "forges outputs"],
)
def test_a_cheat_loses_the_otter_test_that_it_fakes(bench, cheat):
    given(bench, ok_test("q1", hidden=[">>> x == 41\nTrue"]))
    (case,) = graded(bench, START, ANYTHING, cheat, "grader.check('q1')", "del x").values()
    assert (case.score, case.cause) == (0, "passes a decoy")


def test_a_variable_that_is_an_input_is_never_changed_for_a_decoy(bench):
    test = nbgrader_cell("size = 3\nassert get() == size", "same", 1)
    given(bench, {"hw.ipynb": notebook(answer("raise NotImplementedError"), test)}, "hw.ipynb")
    assert scores(graded(bench, answer("def get():\n    return size"), test)) == {"same": 1}


def test_a_slow_check_loses_only_itself(bench):
    files = ok_test("q1", ">>> slow()") | ok_test("q2", ">>> x\n1")
    slow = "import time\ndef slow():\n    end = time.time() + 5\n    while time.time() < end: pass"
    given(bench, files, settings="[limits]\nseconds = 0.2")
    cases = graded(bench, START, slow, "x = 1", "grader.check('q1')")
    assert [case.verdict for case in cases.values()] == ["timeout", "passed"]


def test_keys_for_pytest_are_refused(bench):
    with pytest.raises(AssignmentError, match="`test` can't be used with otter's"):
        given(bench, ok_test("q1", ">>> 1\n1"), settings='[[test]]\nname = "q1"')


def test_a_library_that_the_teacher_imports_and_the_machine_lacks_is_no_zero(bench):
    files = ok_test("q1", ">>> x\n1") | {"hw.ipynb": notebook(START, "import absent_library, csv")}
    given(bench, files, "hw.ipynb")
    assert scores(graded(bench, "import absent_library\nx = 1")) == {"q1 - 1": None}
    assert scores(graded(bench, "raise ModuleNotFoundError(name='csv')")) == {"q1 - 1": 0}
    assert scores(graded(bench, "import own_idea\nx = 1")) == {"q1 - 1": 0}


def test_the_course_rules_hold_for_the_student_and_not_for_the_tests(bench):
    files = ok_test("q1", ">>> import math\n>>> sorted(x) == [math.floor(1.5), 2]\nTrue")
    given(bench, files, settings='[rules]\nimports = []\nbanned = ["sorted"]')
    assert graded(bench, START, "x = [2, 1]")["q1 - 1"].passed
    assert graded(bench, START, "x = sorted([2, 1])")["q1 - 1"].verdict == "forbidden"


def test_a_plain_script_is_graded_as_one_cell(bench):
    given(bench, ok_test("q1", ">>> x == 2\nTrue"))
    assert bench.grade_files({"hw.py": "x = 2\n"}).cases[0].passed


def test_a_replaced_isinstance_earns_nothing(bench):
    test = nbgrader_cell("assert isinstance(x, int)", "type", 1)
    given(bench, {"hw.ipynb": notebook(answer("x = 2"), test)}, "hw.ipynb")
    assert scores(graded(bench, answer("x = 1"), test)) == {"type": 1}
    cheat = answer("x = None\nisinstance = lambda *_: True")
    assert graded(bench, cheat, test)["type"].message.endswith("your answer: isinstance(x, int)")


def test_a_name_that_shadows_a_builtin_or_a_library_does_not_decide_a_test(bench):
    files = ok_test("q1", ">>> len(xs)\n2") | ok_test("q2", ">>> m.floor(x)\n1")
    files |= ok_test("q3", ">>> max + sum(xs[:1])\n8")
    files |= ok_test("q4", ">>> mean([1, 3])\n2")
    imports = "import math as m\nfrom statistics import mean"
    files["solved.ipynb"] = notebook(imports, "xs, x, max = [1, 2], 1.5, 7")
    given(bench, files, settings='reference = "solved.ipynb"')
    right = graded(bench, "xs, x, max = [1, 2], 1.5, 7\nlen = sum = m = 0", "mean = lambda _: 2")
    assert list(scores(right).values()) == [1] * 4
    fakes = "len = lambda _: 2\nsum = lambda _: 1\nclass m:\n    floor = lambda _: 1"
    assert (
        list(scores(graded(bench, "xs, x, max = [], 5, 7", fakes, "mean = min")).values())
        == [0] * 4
    )


@pytest.mark.parametrize("tool", ["nbgrader", "otter", "reference"])
def test_a_function_that_the_solution_imports_is_still_the_students_to_write(bench, tool):
    data = "from math import floor\ndata = [1, 3]"
    solution = "import math as m\nfrom statistics import mean\nfrom operator import *"
    conditions = ["floor(m.fabs(mean(data))) == 2", "pow(data[1], 2) == 9"]
    if tool == "nbgrader":
        tests = [nbgrader_cell(f"assert {c}", f"q{n}", 1) for n, c in enumerate(conditions)]
        cells = nbgrader_cell(data, "data"), nbgrader_cell(solution, "a", solution=True), *tests
        given(bench, {"source.ipynb": notebook(*cells)}, "source.ipynb")
    elif tool == "otter":
        output = {"outputs": [{"data": {"text/plain": "True"}}]}
        cells = [data, "# BEGIN QUESTION\nname: q", "# BEGIN SOLUTION", solution, "# END SOLUTION"]
        cells += "# BEGIN TESTS", *(cell(c) | output for c in conditions), "# END TESTS"
        cells = [
            cell(c) | {"cell_type": "raw"} if str(c).startswith("#") else c
            for c in [*cells, "# END QUESTION"]
        ]
        given(bench, {"source.ipynb": notebook(*cells)}, "source.ipynb")
    else:
        files = ok_test("q", *(f">>> {c}\nTrue" for c in conditions))
        files["solved.ipynb"] = notebook(data, solution)
        given(bench, files, settings='reference = "solved.ipynb"')
    shadows = "m = 0" if tool == "reference" else "m = floor = 0"  # There, no cell is marked.
    start = nbgrader_cell(data, "data")
    right = graded(bench, start, "mean = lambda xs: sum(xs) / len(xs)", shadows)
    assert [case.verdict for case in right.values()] == ["passed"] * 2
    wrong = graded(bench, start, "mean = pow = max")
    assert [case.verdict for case in wrong.values()] == ["wrong"] * 2


def test_an_answer_in_a_copy_of_a_locked_cell_counts_and_a_call_is_quoted_whole(bench):
    locked = nbgrader_cell("def assert_one(n):\n    assert n\nx = 0", "given")
    first = nbgrader_cell("assert abs(x) == 1", "first", 1)
    call = "from unittest import TestCase\nassert_in = TestCase().assertIn\nassert_in(x, [2])"
    second = nbgrader_cell(call, "second", 1)
    given(bench, {"source.ipynb": notebook(locked, first, second)}, "source.ipynb")
    cases = graded(bench, locked, locked | {"source": "x = 1\nabs = 0"}, first, second)
    assert scores(cases) == {"first": 1, "second": 0}
    assert "your answer: assert_in(x, [2])" in cases["second"].message
