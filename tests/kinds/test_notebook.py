"""A Jupyter notebook as the submission, or as the reference."""

import ast
import json

import pytest
from msgspec.structs import replace
from support import recorded, write

from grader.authoring.record import as_python
from grader.intake.notebooks import without_outputs
from grader.model.submission import Work
from grader.probe import mutants
from grader.sandbox import Session


def notebook(*cells):
    listed = [{"cell_type": "markdown", "source": "# Made up"}]
    listed += [{"cell_type": "code", "source": cell} for cell in cells]
    return json.dumps({"nbformat": 4, "cells": listed})


def test_a_notebook_may_use_magics_and_display(any_bench):
    cells = "%matplotlib inline\ndef f(x):\n    return x", "display(f(3))\n!ls"
    cells += ("from IPython.display import clear_output, display\nclear_output()",)
    any_bench.given("[rules]\nimports = []")
    assert any_bench.grade_files({"answer.ipynb": notebook(*cells)}).cases[0].verdict == "passed"


def test_a_script_has_no_display(bench):
    assert "NameError" in bench.body("display(x)").message


def test_a_message_names_the_cell(bench):
    cells = "y = 0", "def f(x):\n    return x / y"
    case = bench.grade_files({"answer.ipynb": notebook(*cells)}).cases[0]
    assert case.verdict == "crashed"
    assert "cell 3, line 2" in case.message


def test_the_reference_and_the_wanted_file_may_be_notebooks(bench):
    config = 'file = "lab.ipynb"\nreference = "key.ipynb"\n[[case]]\nname = "a"\ncode = "total"'
    files = {"assignment.toml": config, "key.ipynb": notebook("total = 2", "total += 3")}
    bench.using(recorded(write("a", files)))
    assert bench.grade_files({"lab.ipynb": notebook("total = 5")}).score == 1
    assert bench.grade_files({"lab.ipynb": notebook("total = 2")}).score == 0


REFERENCE = "def double(x):\n    return 2 * x\ndef half(x):\n    return x / 2\n"
DOUBLE = "def double(x):\n    return 2 * x"
HALF = "def half(x):\n    return x / 2"
CASES = '[[case]]\nname = "double"\ncode = "double(4)"\n[[case]]\nname = "half"\ncode = "half(3)"\n'
TESTS = """
import answer
def test_double(): assert answer.double(4) == 8
def test_half(): assert answer.half(3) == 1.5
"""
SHORT_LIMIT = "[limits]\ncell_seconds = 0.2"


@pytest.fixture(params=["recorded", "pytest"])
def given(request, bench):
    """Makes an assignment of two functions, with either kind of case."""
    if request.param == "pytest":
        return lambda settings="": bench.given_tests(TESTS, settings)
    return lambda settings="": bench.given_cases(CASES, REFERENCE, settings)


@pytest.fixture
def started_cells(monkeypatch):
    """The index of each cell that a guest starts."""
    started, start = [], Session._start_cell

    def counted(session, notebook, index):
        started.append(index)
        start(session, notebook, index)

    monkeypatch.setattr(Session, "_start_cell", counted)
    return started


def graded(bench, *cells, files=None):
    return bench.grade_files({"answer.ipynb": notebook(*cells), **(files or {})}).cases


def verdicts(cases):
    return [case.verdict for case in cases]


def test_what_jupyter_runs_costs_no_grade(given):
    cells = [
        "import math",
        "from __future__ import annotations",
        "from google.colab import drive\ndrive.mount('/content')\nimport otter\ntwo = 2",
        "import asyncio\nawait asyncio.sleep(0)\n!pip install numpy\nfiles = !ls\none = 1",
        "pip list",
        "len?",
        "%%bash\nexit 1",
        "%load_ext autoreload\n%config InlineBackend.figure_format = 'svg'\n%matplotlib inline",
        "%%writefile written.py\ndef double(x):\n    return 2 * x",
        "%run tools.py",
        "double()",
        "name = input()",
        "raise SystemExit",
        "def broken(:",
        "%%capture\nfrom written import double",
        "%%time\ndef half(x):\n    return divide(x, two) * one",
    ]
    tools = {"tools.py": "def divide(a, b):\n    return a / b\n"}
    cases = graded(given(), *cells, files=tools)
    assert verdicts(cases) == ["passed", "passed"], [case.message for case in cases]
    assert cases[0].failed_cells[-4:] == (12, 13, 14, 15)


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        (["def half(x):\n    return x /"], "cell 4, line 2: SyntaxError"),
        (["\nn = [][0]", "m = n", "def half(x):\n    return x / m"], "cell 4: IndexError"),
        (
            ["%%capture\nn = 3\nn = n + None", "half = lambda x: x / n"],
            "cell 4, line 3, at the top level",
        ),
    ],
)
def test_a_failed_case_names_only_the_cells_that_it_depends_on(given, cells, named):
    double, half = graded(given(), "scratch", DOUBLE, *cells)
    assert double.passed
    assert named in half.message
    assert "scratch" not in half.message


def test_an_endless_cell_loses_only_what_depends_on_it(given, started_cells):
    endless = f"{DOUBLE}\nwhile True:\n    pass\n{HALF}"
    double, half = graded(given(SHORT_LIMIT), endless, "import os\nos._exit(1)", "x = 1")
    assert double.passed
    assert "cell 2: took more than 0.2 s" in half.message
    assert started_cells.count(0) == started_cells.count(2) + 2  # Each stop costs one restart.


def test_cells_are_not_charged_to_a_case(given):
    slow = "import time\nend = time.process_time() + 0.3\nwhile time.process_time() < end: pass"
    cases = graded(given("[limits]\nseconds = 0.2"), slow, DOUBLE, HALF)
    assert verdicts(cases) == ["passed", "passed"]


@pytest.mark.parametrize(
    "cell", ["import os", "%%time\nimport os", "%time import os", "%reset -f\n%time x = sorted([])"]
)
def test_the_rules_apply_to_cells(given, cell):
    bench = given('[rules]\nimports = []\nbanned = ["sorted"]')
    assert verdicts(graded(bench, DOUBLE, HALF, cell)) == ["forbidden", "forbidden"]


def test_a_notebook_runs_once_even_if_its_cases_fail(any_bench, started_cells):
    codes = "absent(1)", "crashes(1)", "wrong(1)", "right(1)"
    cases = "".join(f'[[case]]\nname = "{code[:-3]}"\ncode = "{code}"\n' for code in codes)
    any_bench.given_cases(cases, "absent = crashes = wrong = right = lambda x: x")
    cell = """
        import random
        class Box:
            size = 1
        with open("notes.txt", "w") as file:
            file.write("a")
        crashes, wrong, right = lambda x: x / 0, lambda x: random.random(), lambda x: Box().size
    """
    assert verdicts(graded(any_bench, cell)) == ["invalid", "crashed", "wrong", "passed"]
    assert started_cells == [0] * 3  # Once for the verdicts, and once to trace each shown failure.


@pytest.mark.parametrize(
    "source",
    [
        "seen = []\ndef f():\n    seen.append(1)\n    return len(seen)",
        "def f(seen=[]):\n    seen.append(1)\n    return len(seen)",
        "class A:\n    n = 0\ndef f():\n    A.n += 1\n    return A.n",
        "numbers = (n for n in range(9))\ndef f():\n    return next(numbers)",
        "import random\nrandom.seed(4)\ndef f():\n    return random.random()",
        "def f():\n    with open('log', 'a') as log:\n        return log.tell() + log.write('a')",
    ],
)
def test_no_case_sees_what_an_earlier_one_changed(bench, source):
    cases = '[[case]]\nname = "a"\ncode = "f()"\n[[case]]\nname = "b"\ncode = "f() + 0"'
    assert verdicts(graded(bench.given_cases(cases, source), source)) == ["passed", "passed"]


def test_a_notebook_may_be_a_program(bench):
    bench.given_cases('[[case]]\nname = "a"\nstdin = "4\\n"', "print(2 * int(input()))")
    assert graded(bench, "n = int(input())", "n", "scratch", "print(2 * n)")[0].passed
    assert "cell 2: NameError" in graded(bench, "n = inpt()", "print(n)")[0].message


def test_an_exported_script_and_format_3_are_notebooks(bench):
    bench.given_cases(CASES, REFERENCE)
    cells = "get_ipython().run_line_magic('matplotlib', 'inline')", "scratch", DOUBLE, HALF
    cells += ("# grader: ignore\ndel half",)
    assert bench.grade("".join(f"# In[1]:\n\n{cell}\n\n" for cell in cells)).score == 2
    old = {"worksheets": [{"cells": [{"cell_type": "code", "input": REFERENCE}]}]}
    assert bench.grade_files({"answer.ipynb": json.dumps(old)}).score == 2


def test_without_ipython_a_notebook_has_no_score(bench, monkeypatch):
    monkeypatch.setattr("grader.run.preparing.find_spec", lambda _name: None)
    [case] = graded(bench, "def f(x):\n    return x")
    assert case.verdict == "error"
    assert "dungeon-grader[notebooks]" in case.message


def test_cells_move_with_an_edit():
    work = Work(source="a\nb\nc\nd\n", cells=((1, 1), (2, 3), (4, 4)))
    assert work.edited("a\nx\ny\nz\nc\nd\n").cells == ((1, 1), (2, 5), (4, 6))


@pytest.mark.parametrize(
    "cell",
    [
        "%matplotlib inline\nlen?\n??len\n",
        "\n\nif True:\n    !ls \\\n  -l\n",
        "\n%%time\n\n",
        "%%writefile tools.py\n",
        "x = (7\n% 4)\n",
    ],
)
def test_the_rules_see_a_cell_with_its_lines(cell):
    python = as_python(
        Work(source=f"{cell}import os\n(\n", cells=((1, 1), (2, cell.count("\n") + 2)))
    )
    assert isinstance(ast.parse(python).body[-1], ast.Import)
    assert python.count("\n") == cell.count("\n") + 2


def test_mutants_of_a_notebook_keep_its_magics(bench):
    config = 'file = "lab.ipynb"\nreference = "key.ipynb"\n[[case]]\nname = "a"\ncode = "total"'
    key = notebook("%matplotlib inline", "%%time\ntotal = 2 + 3")
    bench.using(recorded(write("a", {"assignment.toml": config, "key.ipynb": key})))
    sources = [mutant.source for mutant in mutants.plan(bench.assignment.exercises[0]).to_run]
    assert "%matplotlib inline\n%%time\ntotal = 2 - 3\n" in sources


def test_a_cell_that_fills_the_memory_leaves_it_for_the_others(given):
    filling = f"{DOUBLE}\nrows = []\nfor _ in range(300):\n    rows.append(bytes(1 << 20))"
    cases = graded(given("[limits]\nmemory_mb = 100"), filling, f"table = bytes(50 << 20)\n{HALF}")
    assert verdicts(cases) == ["passed", "passed"]


def test_a_notebook_may_run_another(given):
    cases = graded(
        given(),
        "%run other.ipynb",
        HALF,
        files={"other.ipynb": notebook("%matplotlib inline", DOUBLE)},
    )
    assert verdicts(cases) == ["passed", "passed"], cases[0].message


def test_a_main_guard_runs_only_if_it_did_for_the_recording(bench):
    config = 'file = "lab.ipynb"\nreference = "key.ipynb"\n[[case]]\nname = "a"\ncode = "total"'
    key = notebook("total = 2\nif __name__ == '__main__':\n    total = 5")
    folder = recorded(write("a", {"assignment.toml": config, "key.ipynb": key}))
    assert bench.using(folder).grade_files({"lab.ipynb": notebook("total = 5")}).score == 1
    assert bench.grade_files({"lab.ipynb": key}).score == 1

    [exercise] = bench.assignment.exercises
    older = exercise.expected["a"].reference
    older.as_main = False
    older.outputs["line 1"] = replace(older.outputs["line 1"], content=2)
    assert bench.grade_files({"lab.ipynb": key}).score == 1


def test_the_hidden_cases_do_not_wait_again_for_an_endless_cell(bench, started_cells):
    bench.given_cases(f"{CASES}hidden = true", REFERENCE, SHORT_LIMIT)
    assert verdicts(graded(bench, "while True: print(1)", REFERENCE)) == ["passed", "passed"]
    assert started_cells == [0, 0, 1, 0, 1]


def test_only_a_quick_notebooks_wrong_result_is_traced(bench, monkeypatch):
    reference = "def total(ls):\n    return sum(ls)"
    wrong = "def total(ls):\n    t = 0\n    for x in ls:\n        t = x\n    return t"
    bench.given_cases('[[case]]\nname = "a"\ncode = "total([1, 2, 4])"', reference, "")
    monkeypatch.setattr("grader.sandbox.cells._QUICK_SECONDS", 10)
    traced = graded(bench, "!pip install x\ntotal = None", wrong, "total([9])")[0].message
    monkeypatch.setattr("grader.sandbox.cells._QUICK_SECONDS", 0)
    untraced = graded(bench, "!pip install x", wrong)[0].message
    assert "cell 3, line 4: t = x" in traced
    assert "came about" not in untraced


def test_outputs_stay_out_of_the_work_but_reach_the_report(bench):
    saved = json.loads(notebook("def f(x):\n    return x"))
    saved["cells"][1]["outputs"] = [{"output_type": "stream", "text": "x" * 100_000}]
    content = json.dumps(saved)
    result = bench.grade_files({"answer.ipynb": content})
    assert result.exercises[0].notebook == content
    assert len(without_outputs(content)) < 1000


def test_shell_commands_run_but_downloads_change_nothing(given):
    cells = [
        "folder = 'out'\n!mkdir -p {folder}\n!echo 2 > out/a.txt\n!cp out/a.txt out/b.txt",
        "%%bash\npip install nothing\nmv out/b.txt out/c.txt",
        "!rm out/c.txt\n!curl --version > out/c.txt\n!false\nnames = !ls out",
        "lines = !head -1 out/c.txt\nassert names == ['a.txt', 'c.txt']\ntwo = int(lines[0])",
        "def double(x):\n    return two * x",
    ]
    cases = graded(given(), *cells, HALF)
    assert verdicts(cases) == ["passed", "passed"], [case.message for case in cases]
