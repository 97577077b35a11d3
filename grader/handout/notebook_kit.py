"""Builds a kit's notebook, with the cells and the script that check it in Jupyter and Colab."""

import json
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

from grader.common import text
from grader.common.language import _
from grader.handout import packing
from grader.kinds import notebook_tests
from grader.model.assignment import Assignment, Exercise
from grader.notebooks import cells, libraries, nbgrader
from grader.notebooks.cells import Cell
from grader.notebooks.model import NotebookTests, Tool

# Grading skips a cell with this comment. The tag makes otter-grader skip it too.
_IGNORE_COMMENT = "# grader: ignore"
_IGNORE_TAG = "otter_ignore"
_ONLY_CHECKS = re.compile(r"(\s*grader\.check(_all)?\(.*\))+\s*")


def with_checks(
    starter: bytes, assignment: Assignment, exercise: Exercise, place: PurePosixPath
) -> bytes:
    """The starter with a first cell that sets the checks up, and cells that run them."""
    parsed = cells.parse(starter, "the starter").cells
    document = json.loads(text.decode(starter))
    tests = notebook_tests(exercise)
    is_otter = tests and tests.tool is Tool.OTTER
    # otter-grader's check cells stay as they are, because they say where each question is graded.
    if not is_otter or not any("grader.check" in cell.source for cell in parsed):
        document["cells"] = _with_check_cells(parsed, document["cells"], exercise)
    document["cells"].insert(0, _ignored_cell(_first_cell(assignment, place / exercise.file)))
    return cells.serialize(document["cells"], document.get("metadata", {}))


def script(assignment: Assignment, wheel_name: str) -> dict[str, bytes]:
    """The file that the first cell runs, by its path in the kit."""
    content = packing.template(
        "check_cells.py",
        wheel=wheel_name,
        installing=_("Installing the checks. This can take a minute."),
        download=_("Choose File > Download > Download .ipynb, and hand in that file."),
        exported=_("Wrote {zip}, with {notebook} as you last saved it. Hand that in."),
    )
    return {_script_path(assignment): content}


def python_sources(exercise: Exercise, tests: NotebookTests) -> list[str]:
    """The teacher's cells, checks and modules as plain Python, to find what they import."""
    code = libraries.teachers_code(exercise.folder, tests, with_hidden=True)
    if any("%matplotlib" in source for source in code):
        code.append("import matplotlib")
    files = {**tests.files, **tests.hidden_files}
    modules = [text.decode(content) for name, content in files.items() if name.endswith(".py")]
    to_python = TransformerManager().transform_cell  # type: ignore[no-untyped-call]
    return [*map(to_python, code), *modules]


def _script_path(assignment: Assignment) -> str:
    """It is named after the assignment, so that a notebook can't pick up another kit's."""
    return f"harness/check_{text.slug(assignment.name)}.py"


def _first_cell(assignment: Assignment, notebook: PurePosixPath) -> str:
    not_found = _("The kit is missing. Keep this notebook in the kit's folder, beside its files.")
    source = packing.template(
        "first_cell.txt",
        run_first=_("Run this cell first. In Colab, it asks for the kit as a zip file."),
        script=repr(_script_path(assignment)),
        up=repr("../" * len(notebook.parent.parts)),
        notebook=repr(notebook.as_posix()),
        not_found=repr(not_found),
    )
    return source.decode().rstrip()


def _with_check_cells(
    parsed: Sequence[Cell], written: list[dict[str, Any]], exercise: Exercise
) -> list[dict[str, Any]]:
    """Add a check after each of nbgrader's test cells, or else one for everything at the end."""
    questions = {case.group for case in exercise.public_cases}
    result = []
    has_check = False
    for cell, as_written in zip(parsed, written, strict=True):
        if cell.cell_type == "code" and _ONLY_CHECKS.fullmatch(cell.source):  # The teacher's own.
            result.append(_check_cell(cell.source.strip()))
            has_check = True
            continue
        result.append(as_written)
        if (question := nbgrader.role_of(cell).grade_id) and question in questions:
            result.append(_check_cell(f"grader.check({json.dumps(question, ensure_ascii=False)})"))
            has_check = True
    return result if has_check else [*result, _check_cell("grader.check()")]


def _check_cell(call: str) -> dict[str, Any]:
    return _ignored_cell(f"{call}  {_IGNORE_COMMENT}")


def _ignored_cell(source: str) -> dict[str, Any]:
    return cells.as_json(Cell("", "code", source, {"tags": [_IGNORE_TAG], "editable": False}))
