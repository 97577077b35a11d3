"""Decides where each check runs among a student's cells, as otter-grader or nbgrader would."""

import json
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, Literal

from msgspec import Struct

from grader.model.listing import Listing
from grader.notebooks.data_files import QUOTED_STRING
from grader.notebooks.model import NotebookTests, Question, Tool
from grader.notebooks.running import Cell


class QuestionAt(Struct, frozen=True):
    """A place where a question's checks run. The guest knows whether the notebook has asked."""

    question: Question
    when: Literal["always", "if asked", "at the end"] = "always"


class Restored(Struct, frozen=True):
    """An nbgrader cell that isn't among the student's code cells as it should be."""

    source: str
    is_students: bool = False  # an answer whose cell type the student has changed


class Seeding(Struct, frozen=True):
    """A place where otter sets its seed."""


Item = Cell | QuestionAt | Restored | Seeding


class _Written(Struct, frozen=True):
    """One cell of the student's notebook. Only a code cell has a `step`."""

    step: Cell | None
    source: str
    metadata: Any

    def setting(self, *path: str) -> Any:
        """A value in the metadata, which the student may have given any shape."""
        value = self.metadata
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def names(self, *path: str) -> set[str]:
        value = self.setting(*path)
        items = value if isinstance(value, list) else []
        return {each for each in items if isinstance(each, str)}


def place(tests: NotebookTests, listing: Listing) -> list[Item]:
    written = _written_cells(listing)
    return list((_as_otter if tests.tool is Tool.OTTER else _as_nbgrader)(tests, written))


def _written_cells(listing: Listing) -> list[_Written]:
    if not listing.notebook:  # a script
        return [_Written(Cell(i), cell.source, None) for i, cell in enumerate(listing.code_cells)]
    code = {cell.number: (Cell(i), cell.source) for i, cell in enumerate(listing.code_cells)}
    written = []
    for number, cell in enumerate(json.loads(listing.notebook)["cells"], start=1):
        source = cell.get("source")
        prose = "".join(map(str, source)) if isinstance(source, list | str) else ""
        step, source = code.get(number, (None, prose))
        written.append(_Written(step, source, cell.get("metadata")))
    return written


def _as_otter(tests: NotebookTests, written: list[_Written]) -> Iterator[Item]:
    checked = set()  # through a cell's metadata, of which the guest knows nothing
    numbers = defaultdict(list)  # of the questions that have each name
    for number, question in enumerate(tests.questions):
        for name in question.name, *question.aliases:
            numbers[name].append(number)
    for cell in written:
        if "otter_ignore" in cell.names("tags") or cell.setting("otter", "ignore"):
            continue
        if cell.step:
            if tests.seed and not cell.source.startswith("%%"):
                yield Seeding()
            yield cell.step
        # A request that names its question in another way waits until the end, with its variables.
        quoted = QUOTED_STRING.findall(cell.source) if cell.step else []
        listed = cell.names("otter", "tests")
        for number in sorted({n for name in (*quoted, *listed) for n in numbers.get(name, ())}):
            question = tests.questions[number]
            if not listed.isdisjoint([question.name, *question.aliases]):
                checked.add(question.name)
                yield QuestionAt(question)
            else:
                yield QuestionAt(question, "if asked")
    for question in tests.questions:
        yield QuestionAt(question, "if asked" if question.name in checked else "at the end")


def _as_nbgrader(tests: NotebookTests, written: list[_Written]) -> Iterator[Item]:
    """A teacher's cell that the student has deleted runs before the next one that is there."""
    questions = {question.name: question for question in tests.questions}

    def teachers(grade_id: str) -> Iterator[Item]:
        if grade_id in questions:
            yield QuestionAt(questions[grade_id])
        elif grade_id in tests.locked and tests.locked[grade_id].cell_type == "code":
            yield Restored(tests.locked[grade_id].source)

    positions = _positions(tests, written)
    deleted_before: dict[int, list[str]] = {}
    position = len(written)
    for grade_id in reversed(tests.cell_order):
        position = positions.get(grade_id, position)
        if grade_id not in positions:
            deleted_before.setdefault(position, []).insert(0, grade_id)

    grade_ids = {position: grade_id for grade_id, position in positions.items()}
    for position, cell in enumerate([*written, _Written(None, "", None)]):
        for deleted in deleted_before.get(position, ()):
            yield from teachers(deleted)
        grade_id = grade_ids.get(position, "")
        answer_type = tests.answer_types.get(grade_id)
        if grade_id in questions or grade_id in tests.locked:
            yield from teachers(grade_id)
        elif cell.step and answer_type in (None, "code"):
            yield cell.step
        elif answer_type == "code":
            yield Restored(cell.source, is_students=True)


def _positions(tests: NotebookTests, written: list[_Written]) -> dict[str, int]:
    """Where each of the teacher's cells is. One that has lost its metadata is known by its text.

    Jupyter copies a cell with its grade_id. The last of those most like the teacher's is the
    original, and the others are the student's own cells.
    """
    released = {grade_id: cell.source for grade_id, cell in tests.locked.items()}
    released |= {q.name: c.code for q in tests.questions for c in q.checks if not c.hidden}

    def likeness(grade_id: str, position: int) -> float:
        teachers, students = released.get(grade_id, "").split(), written[position].source.split()
        return SequenceMatcher(None, teachers, students).quick_ratio() if teachers else 0

    positions: dict[str, int] = {}
    known = set(tests.cell_order)
    for position, cell in enumerate(written):
        grade_id = cell.setting("nbgrader", "grade_id")
        if not isinstance(grade_id, str) or grade_id not in known:
            continue
        if cell.step and grade_id in tests.locked and tests.locked[grade_id].cell_type != "code":
            continue  # The student has made a code cell out of the teacher's text.
        best = positions.get(grade_id)
        if best is None or likeness(grade_id, position) >= likeness(grade_id, best):
            positions[grade_id] = position
    unclaimed = defaultdict(list)  # by their words, with the first at the end
    for position in sorted({*range(len(written))} - {*positions.values()}, reverse=True):
        unclaimed[tuple(written[position].source.split())].append(position)
    for grade_id in tests.cell_order:
        words = tuple(released.get(grade_id, "").split())
        if grade_id not in positions and words and unclaimed[words]:
            positions[grade_id] = unclaimed[words].pop()
    return positions
