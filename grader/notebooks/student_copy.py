"""Writes the students' copy of a teacher's notebook: no solutions, hidden tests or outputs."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from grader.common import text
from grader.notebooks import cells, data_files, markers, nbgrader, otter_copy
from grader.notebooks.cells import Cell
from grader.notebooks.model import NotebookTests, Tool

# Allowlists. Other metadata can hold tests, widget state, outputs or earlier versions of a cell.
_NOTEBOOK_METADATA = "kernelspec", "language_info", "accelerator"
_CELL_METADATA = "tags", "editable", "deletable", "nbgrader", "otter", "jupyter", "cellView"
# A shorter piece of a solution, such as `return total`, can be in another file by chance.
_MIN_SECRET_LENGTH = 20


class StudentCopy(Struct, frozen=True):
    content: bytes
    # The pieces of solution that were removed, each with a description for errors.
    solutions: dict[str, str]


def make(folder: Path, tests: NotebookTests) -> StudentCopy:
    """Raises AssignmentError if a solution or a hidden test would be left in the copy."""
    content = data_files.read(folder, tests.notebook)
    notebook = cells.parse(content, tests.notebook)
    if tests.tool is Tool.OTTER:
        kept = otter_copy.students_cells(notebook, tests, folder / tests.home)
    else:
        kept = [_nbgrader_cell(cell) for cell in notebook.cells]
    for cell in kept:
        if line := markers.find_region_marker(cell.source, cell.cell_type):
            raise cell.error(
                f"`{line}` is misspelt or out of place, so students would get what it marks"
            )
    solutions = _solutions(notebook.cells, kept) if tests.has_solutions else {}

    written = json.loads(text.decode(content))["cells"]
    attachments = {
        cell.where: original.get("attachments") or {}
        for cell, original in zip(notebook.cells, written, strict=True)
    }
    document = {
        "cells": [as_json(cell, attachments.get(cell.where, {})) for cell in kept],
        "metadata": _only(notebook.metadata, _NOTEBOOK_METADATA),
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    return StudentCopy(serialize(document), solutions)


def as_json(cell: Cell, attachments: Mapping[str, Any] = {}) -> dict[str, Any]:
    """A cell with no outputs, and only those of the `attachments` that its text still shows."""
    written: dict[str, Any] = {
        "cell_type": cell.cell_type,
        "metadata": _only(cell.metadata, _CELL_METADATA),
        "source": cell.source.splitlines(keepends=True),
    }
    if cell.cell_type == "code":
        return written | {"execution_count": None, "outputs": []}
    shown = [name for name in attachments if f"attachment:{name}" in unquote(cell.source)]
    return written | ({"attachments": _only(attachments, shown)} if shown else {})


def serialize(document: Mapping[str, Any]) -> bytes:
    written = json.dumps(document, indent=1, sort_keys=True, ensure_ascii=False)
    return f"{written}\n".encode(errors="replace")


def _nbgrader_cell(cell: Cell) -> Cell:
    """As `nbgrader generate_assignment` writes it."""
    role = nbgrader.role_of(cell)
    metadata = dict(cell.metadata)
    if role.solution:
        cell = replace(cell, source=nbgrader.released_answer(cell, role))
        metadata["deletable"] = False
    elif role.grade or role.locked:
        metadata |= {"deletable": False, "editable": False}
    for region in "HIDDEN TESTS", "MARK SCHEME":
        cell = replace(cell, source=nbgrader.without_region(cell, region))
    if "nbgrader" in metadata:  # A checksum would let students test guesses at a short solution.
        metadata["nbgrader"] = {k: v for k, v in metadata["nbgrader"].items() if k != "checksum"}
    return replace(cell, metadata=metadata)


def _solutions(original: Sequence[Cell], kept: Sequence[Cell]) -> dict[str, str]:
    """The code that the answer cells have lost. Raises if another cell still shows some."""
    solved = {
        cell.where: markers.bare_lines(cell.source) for cell in original if cell.cell_type == "code"
    }
    shown = [(cell, "\n".join(["", *markers.bare_lines(cell.source), ""])) for cell in kept]
    found = {}
    for cell in kept:
        if cell.where not in solved or not _is_answer(cell):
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


def _is_answer(cell: Cell) -> bool:
    return nbgrader.role_of(cell).solution or "otter_answer_cell" in cell.metadata.get("tags", ())


def _removed(before: list[str], after: list[str]) -> Iterator[list[str]]:
    for change, start, end, *_ in SequenceMatcher(None, before, after, False).get_opcodes():
        lines = before[start:end]
        if change != "equal" and not all(re.match(r"(import|from) ", line) for line in lines):
            yield lines


def _only(mapping: Mapping[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {key: mapping[key] for key in keys if key in mapping}
