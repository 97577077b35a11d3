"""Hiding a student's name in their own work."""

import json

from made_up import student, wrong
from made_up_notebooks import code, markdown, notebook, shown
from msgspec.structs import replace

from grader.marking.anonymous import NameMask, anonymize

MAX = replace(student("s1234567", wrong(got="Max Åberg", output="By Åberg")), name="Max Åberg")


def test_code_keeps_its_names_and_its_lines():
    source = '"""MAX ÅBERG\ns1234567"""\ntop = max(maximum)  # by max_åberg\n'
    assert NameMask(MAX).code(source) == '"""XXX\nXXX"""\ntop = max(maximum)  # by XXX_XXX\n'


def test_a_notebook_keeps_its_pictures():
    cells = markdown("Name: Åberg"), code("max(1, 2)  # Max", shown({"image/png": "AA+max/A"}))
    text, program = json.loads(NameMask(MAX).notebook(notebook(*cells)))["cells"]
    assert "".join(text["source"]) == "Name: XXX"
    assert "".join(program["source"]) == "max(1, 2)  # XXX"
    assert program["outputs"][0]["data"] == {"image/png": "AA+max/A"}


def test_a_result_keeps_its_score_and_loses_the_name():
    exercises = (replace(MAX.exercises[0], file="Åberg2_hw.py"),)
    hidden = anonymize(replace(MAX, exercises=exercises, doubts=("chose Åberg2_hw.py",)), "alias")
    assert "berg" not in repr(hidden)
    assert (hidden.id, hidden.score) == ("alias", MAX.score)
