"""A Jupyter notebook as the submission, or as the reference."""

import json

from support import recorded, write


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
