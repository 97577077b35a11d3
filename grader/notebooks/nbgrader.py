"""Reads an nbgrader notebook: the source, with solutions and hidden tests, or its release."""

import re
from hashlib import md5
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.common import text
from grader.common.errors import AssignmentError
from grader.notebooks import otter
from grader.notebooks.cells import Cell, ParsedNotebook
from grader.notebooks.model import (
    Check,
    LockedCell,
    ManualQuestion,
    NotebookTests,
    Question,
    Style,
    Tool,
)

_CODE_STUB = "# YOUR CODE HERE\nraise NotImplementedError()"
_TEXT_STUB = "YOUR ANSWER HERE"
_AUTOTEST = re.compile(r"^\s*###\s*(HASHED\s+)?AUTOTEST\b", re.MULTILINE)
_DELIMITER = re.compile(r"^c\.\w+\.(begin|end)_(\w+)_delimeter\s*=(.*)", re.MULTILINE)
_REGIONS = {"test": "HIDDEN TESTS", "solution": "SOLUTION", "mark_scheme": "MARK SCHEME"}
_TIMEOUT = re.compile(r"^c\.Execute(?:Preprocessor)?\.timeout\s*=\s*([1-9]\d*)\s*(?:#|$)", re.M)


class Role(Struct):
    """A cell's nbgrader metadata. Early versions wrote the points as text."""

    grade: bool = False
    solution: bool = False
    locked: bool = False
    task: bool = False
    grade_id: str | None = None
    points: otter.Points | None = None
    checksum: str | None = None


def role_of(cell: Cell) -> Role:
    written = otter.validate(cell.metadata.get("nbgrader") or {}, dict[str, object], cell.where)
    return otter.validate({k: v for k, v in written.items() if v != ""}, Role, cell.where)


def is_nbgrader(notebook: ParsedNotebook) -> bool:
    return any(role.grade or role.task for role in map(role_of, notebook.cells))


def read(notebook: ParsedNotebook) -> NotebookTests:
    questions, manual, locked, answers = [], [], {}, {}
    order: list[str] = []
    for cell in notebook.cells:
        role = role_of(cell)
        _validate(cell, role)
        name = role.grade_id
        if not name or not (role.grade or role.solution or role.locked or role.task):
            continue
        if name in order:
            raise cell.error(f"an earlier cell also has the grade_id {name}")
        order.append(name)
        points = role.points or 0
        if role.solution:
            answers[name] = cell.cell_type
        if role.task or (role.grade and (role.solution or cell.cell_type != "code")):
            manual.append(ManualQuestion(name, points))
        elif role.grade:
            questions.append(_question(cell, name, points))
        elif not role.solution:
            # Text has no effect on a run, and may hold a mark scheme.
            locked[name] = LockedCell(cell.cell_type, cell.source * (cell.cell_type == "code"))
    return NotebookTests(
        Tool.NBGRADER,
        tuple(questions),
        tuple(manual),
        locked,
        tuple(order),
        answer_types=answers,
        has_solutions=any(map(_is_unreleased, notebook.cells)),
    )


def validate_course_config(home: Path) -> None:
    """Refuse a course's own delimiters, since its hidden tests would be taken for public ones."""
    for edge, kind, value in _DELIMITER.findall(_course_config(home)):
        usual = f"{edge.upper()} {_REGIONS.get(kind)}"
        if kind in _REGIONS and usual not in value:
            raise AssignmentError(
                f"nbgrader_config.py sets {edge}_{kind}_delimeter to {value.strip()}, but only "
                f"`{usual}` is recognized. Use that in the notebook, and remove the setting"
            )


def cell_timeout(home: Path) -> int | None:
    """The seconds for each cell, if the course sets them."""
    found = _TIMEOUT.findall(_course_config(home))
    return int(found[-1]) if found else None


def _course_config(home: Path) -> str:
    """The text of nbgrader_config.py, which lies above source/ASSIGNMENT. It is not run."""
    for folder in home.resolve(), *home.resolve().parents[:2]:
        if (path := folder / "nbgrader_config.py").is_file():
            return text.decode(path.read_bytes())
    return ""


def released_source(cell: Cell) -> str:
    """A cell's source as students get it: with no solution, hidden tests or mark scheme."""
    role = role_of(cell)
    if role.solution:
        cell = replace(cell, source=released_answer(cell, role))
    for region in "HIDDEN TESTS", "MARK SCHEME":
        cell = replace(cell, source=without_region(cell, region))
    return cell.source


def without_region(cell: Cell, region: str, stub: str = "") -> str:
    """The source with `stub` in place of the lines from `BEGIN region` to `END region`."""
    kept, is_inside = [], False
    for line in cell.source.split("\n"):
        if f"BEGIN {region}" in line:
            if is_inside:
                raise cell.error(f"`BEGIN {region}` comes twice before `END {region}`")
            is_inside = True
            indent = line.removesuffix(line.lstrip())
            kept += [indent + each for each in stub.splitlines()]
        elif f"END {region}" in line:
            if not is_inside:
                raise cell.error(f"`END {region}` has no `BEGIN {region}`")
            is_inside = False
        elif not is_inside:
            kept.append(line)
    if is_inside:
        raise cell.error(f"`BEGIN {region}` has no `END {region}`")
    return "\n".join(kept)


def _validate(cell: Cell, role: Role) -> None:
    if (role.grade or role.task) and not role.grade_id:
        raise cell.error("a graded cell needs a grade_id")
    if (role.grade or role.task) and role.points is None:
        raise cell.error(f"{role.grade_id} is graded, but has no points")
    if cell.cell_type != "code":
        return
    if "BEGIN HIDDEN TESTS" in cell.source and not role.grade:
        raise cell.error('it has hidden tests, but is not marked as "Autograder tests"')
    if without_region(cell, "SOLUTION") != cell.source and not role.solution:
        raise cell.error("it has a solution, but is not marked as an answer")
    if role.grade and _AUTOTEST.search(cell.source):
        raise cell.error(
            "AUTOTEST lines must be expanded first. Name the notebook that "
            "`nbgrader generate_assignment --source_with_tests` writes"
        )


def _question(cell: Cell, name: str, points: float) -> Question:
    public = without_region(cell, "HIDDEN TESTS")
    if public == cell.source:
        return Question(name, (Check(name, Style.CELL, public, points),))
    whole = Check(name, Style.CELL, cell.source, points, hidden=True)
    if not re.search(r"^\s*[^#\s]", public, re.MULTILINE):
        return Question(name, (whole,))
    return Question(name, (Check(f"{name} - visible", Style.CELL, public, 0), whole))


def _is_unreleased(cell: Cell) -> bool:
    role = role_of(cell)
    has_solution = role.solution and released_answer(cell, role) != cell.source
    return has_solution or (role.grade and "BEGIN HIDDEN TESTS" in cell.source)


def released_answer(cell: Cell, role: Role) -> str:
    """An answer cell as students get it."""
    stub = _CODE_STUB if cell.cell_type == "code" else _TEXT_STUB
    if "BEGIN SOLUTION" in cell.source:
        return without_region(cell, "SOLUTION", stub)
    has_stub = stub.partition("\n")[0] in cell.source
    is_released = role.checksum == _checksum(cell.source, cell.cell_type, role)
    return cell.source if is_released or (role.checksum and has_stub) else stub


def _checksum(source: str, cell_type: str, role: Role) -> str:
    """nbgrader's checksum of an answer cell."""
    points = str(float(role.points or 0)) if role.grade else ""
    content = f"{source}{cell_type}{role.grade}TrueFalse{role.grade_id}{points}"
    return md5(content.encode(errors="replace"), usedforsecurity=False).hexdigest()
