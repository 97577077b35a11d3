"""Work that fails only because the sandbox refuses what plain Python allows."""

import json

from support import make_assignment, needs_kernel, numbered_cases, write

from grader import api

POOL = "import multiprocessing as m\nwith m.Pool(1) as pool:\n    one = pool.apply(int, '1')\n"
USES_IT = "def f(x):\n    return x * one\n"


@needs_kernel
def test_work_that_needs_multiprocessing_is_held():
    cells = [
        {"cell_type": "code", "metadata": {}, "outputs": [], "source": source}
        for source in (POOL, USES_IT)
    ]
    notebook = {"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": cells}
    write(
        "class",
        {"script.py": POOL + USES_IT, "notebook.ipynb": json.dumps(notebook), "wrong.py": USES_IT},
    )
    graded = api.grade(make_assignment("hw", cases=numbered_cases(1)), "class", "out", jobs=1)
    assert graded.scores == {"script": None, "notebook": None, "wrong": 0}
