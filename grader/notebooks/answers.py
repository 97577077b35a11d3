"""Finds a student's written answers to a notebook's manual questions.

Students add, delete and edit cells. So their notebook is aligned with the teacher's, and an answer
is whatever lies between the nearest of the teacher's cells that are still there. In doubt that
gives a marker too many cells, and never too few.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from grader.intake.notebooks import without_outputs
from grader.model.assignment import Answer, Landmark, RubricItem, WrittenQuestion
from grader.notebooks import nbgrader, otter, otter_master
from grader.notebooks.cells import Cell, ParsedNotebook
from grader.notebooks.model import Tool

# What `otter assign` adds to a cell's text, and the cells that it adds.
_ADDED_TEXT = re.compile(r"<!--\s*(?:BEGIN|END) QUESTION[^>]*>|_Points:_ [\d.]+")
_ADDED_CELL = re.compile(r"grader\.(?:check|check_all|export)\([^()]*\)")
_OPENING_LENGTH = 30


def written_questions(notebook: ParsedNotebook, tool: Tool) -> dict[str, WrittenQuestion]:
    """Where the teacher's notebook expects the answer to each question, by its name."""
    if tool is Tool.NBGRADER:
        return dict(_in_nbgrader(notebook.cells))
    if otter_master.is_master(notebook):
        return dict(_in_otter_master(list(otter_master.parts(notebook))))
    return dict(_in_otter_copy(notebook))


def find_answers(items: Sequence[RubricItem], notebook: str) -> dict[str, Answer]:
    """The answers by item name. `notebook` is the .ipynb text that the student handed in."""
    questions = {item.name: item.question for item in items if item.question}
    if not questions or not notebook:
        return dict.fromkeys(questions, Answer())
    cells = _students_cells(notebook)
    landmarks = next(iter(questions.values())).landmarks
    positions = _align(landmarks, cells)
    return {name: _answer(question, cells, positions) for name, question in questions.items()}


def _answer(question: WrittenQuestion, cells: list[Landmark], positions: dict[int, int]) -> Answer:
    before = max((at for own, at in positions.items() if own < question.start), default=-1)
    after = min((at for own, at in positions.items() if own >= question.end), default=len(cells))
    if before >= 0 and cells[before] not in question.landmarks and not cells[before].grade_id:
        before -= 1  # The question's own cell was edited, so it may hold the answer.
    found = {
        number: cell
        for number, cell in enumerate(cells, start=1)
        if (before + 1 < number <= after and cell.text and not _ADDED_CELL.fullmatch(cell.text))
        or (question.grade_id and cell.grade_id == question.grade_id)  # It may have been moved.
    }
    # nbgrader looks only at the answer cell. A student may have answered in a new cell beside it.
    stub = question.landmarks[question.start].text if question.grade_id else None
    return Answer(tuple(found), is_unchanged={cell.text for cell in found.values()} == {stub})


def _align(landmarks: Sequence[Landmark], cells: Sequence[Landmark]) -> dict[int, int]:
    """The index among the student's `cells` of each of the teacher's that is still in its place."""
    by_id = {each.grade_id: n for n, each in enumerate(landmarks) if each.grade_id}
    by_text = _unique([each.text for each in landmarks])
    by_opening = _unique([_opening(each) for each in landmarks])
    known = [
        by_id.get(cell.grade_id, by_text.get(cell.text, by_opening.get(_opening(cell))))
        for cell in cells
    ]
    matcher = SequenceMatcher(None, range(len(landmarks)), known, autojunk=False)
    return {a + n: b + n for a, b, size in matcher.get_matching_blocks() for n in range(size)}


def _unique(texts: list[str]) -> dict[str, int]:
    """The index of each text. One that is empty or repeated marks no place."""
    counts = Counter(texts)
    return {text: n for n, text in enumerate(texts) if text and counts[text] == 1}


def _opening(cell: Landmark) -> str:
    """What is left to recognize a cell by, once a student has typed into it."""
    return "".join(re.findall(r"\w+", cell.text[:200]))[:_OPENING_LENGTH]


def _students_cells(notebook: str) -> list[Landmark]:
    cells = []
    for cell in json.loads(without_outputs(notebook))["cells"]:
        role = (cell["metadata"] or {}).get("nbgrader")  # A student can give it any shape.
        grade_id = role.get("grade_id") if isinstance(role, dict) else None
        cells.append(_landmark(cell["source"], str(grade_id or "")))
    return cells


def _landmark(source: str, grade_id: str = "") -> Landmark:
    return Landmark(" ".join(_ADDED_TEXT.sub("", source).split()), grade_id)


def _in_nbgrader(cells: Sequence[Cell]) -> Iterator[tuple[str, WrittenQuestion]]:
    roles = [nbgrader.role_of(cell) for cell in cells]
    released = [nbgrader.released_source(cell) for cell in cells]
    landmarks = tuple(
        _landmark(source, role.grade_id or "") for source, role in zip(released, roles, strict=True)
    )
    text = ""  # of the last cell that the teacher wrote in Markdown
    for n, (cell, role) in enumerate(zip(cells, roles, strict=True)):
        if cell.cell_type == "markdown" and not role.solution:
            text = released[n]
        if not role.grade_id:
            continue
        if role.grade and role.solution:
            yield role.grade_id, WrittenQuestion(text, landmarks, n, n + 1, role.grade_id)
        elif role.task or (role.grade and cell.cell_type != "code"):
            end = n + 1  # A task is answered in the code and answer cells that follow it.
            while end < len(cells) and not roles[end].grade and not roles[end].task:
                if cells[end].cell_type != "code" and not roles[end].solution:
                    break
                end += 1
            yield role.grade_id, WrittenQuestion(released[n], landmarks, n + 1, end)


def _in_otter_master(parts: list[otter_master.Part]) -> Iterator[tuple[str, WrittenQuestion]]:
    # Students get no tests or solutions as they are, so only the other cells can mark a place.
    landmarks = tuple(
        _landmark(p.cell.source if p.block in ("", "question") else "") for p in parts
    )
    for end, last in enumerate(parts):
        if last.block != "end" or not last.question:
            continue
        own = [n for n in range(end) if parts[n].question is last.question]
        start = next((n for n in own if parts[n].block != "question"), end)
        texts = [parts[n].cell for n in own if parts[n].block == "question"]
        text = "\n\n".join(cell.source for cell in texts if cell.cell_type == "markdown")
        yield str(last.question.name), WrittenQuestion(text, landmarks, start, end)


def _in_otter_copy(notebook: ParsedNotebook) -> Iterator[tuple[str, WrittenQuestion]]:
    """Before otter 4, a comment in the question's text names it."""
    landmarks = tuple(
        _landmark("" if otter.ANSWER_TAG in cell.tags else cell.source) for cell in notebook.cells
    )
    for n, cell in enumerate(notebook.cells):
        for question in otter_master.manual_questions_in_copy(ParsedNotebook("", (cell,), {})):
            later = range(n + 1, len(landmarks))
            end = next((m for m in later if "END QUESTION" in notebook.cells[m].source), n + 2)
            text = _ADDED_TEXT.sub("", cell.source).strip()
            yield question.name, WrittenQuestion(text, landmarks, n + 1, end)
