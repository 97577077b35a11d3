"""Writes the students' copy of a teacher's notebook: no solutions, hidden tests or outputs."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.notebooks import cells, data_files, markers, nbgrader, otter, otter_copy
from grader.notebooks.cells import Cell
from grader.notebooks.model import NotebookTests, Tool

# A shorter piece of a solution, such as `return total`, can be in another file by chance.
_MIN_SECRET_LENGTH = 20


class StudentCopy(Struct, frozen=True):
    content: bytes
    # The pieces of solution that were removed, each with a description for errors.
    solutions: dict[str, str]


def make(folder: Path, tests: NotebookTests) -> StudentCopy:
    """Raises AssignmentError if a solution or a hidden test would be left in the copy."""
    notebook = cells.parse(data_files.read(folder, tests.notebook), tests.notebook)
    metadata = cells.only(notebook.metadata, cells.NOTEBOOK_METADATA)
    if tests.tool is Tool.OTTER:
        metadata |= otter_copy.students_metadata(notebook, folder / tests.home)
        kept = otter_copy.students_cells(notebook, tests, folder / tests.home)
    else:
        kept = [_nbgrader_cell(cell) for cell in notebook.cells]
    for cell in kept:
        if line := markers.find_region_marker(cell.source, cell.cell_type):
            raise cell.error(
                f"`{line}` is misspelt or out of place, so students would get what it marks"
            )
    solutions = _solutions(notebook.cells, kept) if tests.has_solutions else {}
    return StudentCopy(cells.serialize(list(map(cells.as_json, kept)), metadata), solutions)


def _nbgrader_cell(cell: Cell) -> Cell:
    """As `nbgrader generate_assignment` writes it."""
    role = nbgrader.role_of(cell)
    metadata = dict(cell.metadata)
    if role.solution:
        metadata["deletable"] = False
    elif role.grade or role.locked:
        metadata |= cells.READ_ONLY
    if "nbgrader" in metadata:  # A checksum would let students test guesses at a short solution.
        metadata["nbgrader"] = {k: v for k, v in metadata["nbgrader"].items() if k != "checksum"}
    return replace(cell, source=nbgrader.released_source(cell), metadata=metadata)


def _solutions(original: Sequence[Cell], kept: Sequence[Cell]) -> dict[str, str]:
    """The code that the answer cells have lost. Raises if another cell still shows some."""
    solved = {
        cell.where: markers.bare_lines(cell.source) for cell in original if cell.cell_type == "code"
    }
    shown = [(cell, markers.searchable(cell.source)) for cell in kept]
    found = {}
    for cell in kept:
        is_answer = nbgrader.role_of(cell).solution or otter.ANSWER_TAG in cell.tags
        if cell.where not in solved or not is_answer:
            continue
        whole = solved[cell.where]
        pieces = list(_removed(whole, markers.bare_lines(cell.source)))
        for piece in [*pieces, whole] if pieces else []:
            secret = "\n".join(piece)
            if len(secret) < _MIN_SECRET_LENGTH:
                continue
            copy = next((other for other, lines in shown if f"\n{secret}\n" in lines), None)
            if copy is None:
                found[secret] = f"the solution in {cell.where}"
            # Code in the text is shown on purpose, and a line or two may be an idiom.
            elif copy.cell_type == "code" and len(piece) >= (2 if piece is whole else 3):
                raise copy.error(f"students would get this copy of the solution in {cell.where}")
    return found


def _removed(before: list[str], after: list[str]) -> Iterator[list[str]]:
    for change, start, end, *_ in SequenceMatcher(None, before, after, False).get_opcodes():
        lines = before[start:end]
        if change != "equal" and not all(re.match(r"(import|from) ", line) for line in lines):
            yield lines
