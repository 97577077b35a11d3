"""Parses a teacher's notebook into cells that know their place, and serializes new notebooks.

The JSON is validated with msgspec, because importing nbformat would slow every command.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from grader.common import text
from grader.common.errors import AssignmentError

_Text = str | list[str]  # The format allows one string, or a list of lines.
READ_ONLY = {"editable": False, "deletable": False}  # a cell's metadata
GIVEN_TAG = "grader_given_cell"  # on a cell of the solution that students get as it is
# Allowlists. Other metadata can hold tests, widget state, outputs or earlier versions of a cell.
NOTEBOOK_METADATA = "kernelspec", "language_info", "accelerator"
_CELL_METADATA = "tags", "editable", "deletable", "nbgrader", "otter", "jupyter", "cellView"


class _Output(Struct):
    name: str = ""
    text: _Text = ""
    data: dict[str, Any] = {}


class _Cell(Struct):
    cell_type: Literal["code", "markdown", "raw"]
    source: _Text = ""
    metadata: dict[str, Any] = {}
    outputs: list[_Output] = []
    execution_count: int | None = None
    attachments: Any = None


class _File(Struct):
    cells: list[_Cell]
    metadata: dict[str, Any] = {}


class Cell(Struct, frozen=True):
    where: str  # such as "hw.ipynb, cell 3". Text cells are counted too.
    cell_type: str
    source: str
    metadata: dict[str, Any] = {}
    output: str = ""  # the saved standard output and results, as plain text
    was_run: bool = False
    attachments: dict[str, Any] = {}

    @property
    def tags(self) -> list[str]:
        return list(self.metadata.get("tags") or ())

    @property
    def first_line(self) -> str:
        return self.source.partition("\n")[0]

    def error(self, cause: str) -> AssignmentError:
        return AssignmentError(f"{self.where}: {cause}")


class ParsedNotebook(Struct, frozen=True):
    name: str
    cells: tuple[Cell, ...]
    metadata: dict[str, Any]


def parse(content: bytes, name: str) -> ParsedNotebook:
    """`name` is the file's name in messages."""
    try:
        document = json.loads(text.decode(content))
        if isinstance(document, dict) and "worksheets" in document:
            raise ValueError("it is in format 3. Open it in Jupyter, and save it again")
        file = msgspec.convert(document, _File)
        cells = [_cell(cell, f"{name}, cell {n}") for n, cell in enumerate(file.cells, start=1)]
    except (ValueError, TypeError, RecursionError) as error:
        raise AssignmentError(f"{name} can't be read as a Jupyter notebook: {error}") from None
    kernel = file.metadata.get("kernelspec")
    language = str(kernel.get("language") or "python") if isinstance(kernel, dict) else "python"
    if not language.lower().startswith("python"):
        raise AssignmentError(f"{name} is a notebook in {language}, and only Python can be graded")
    return ParsedNotebook(name, tuple(cells), file.metadata)


def as_json(cell: Cell) -> dict[str, Any]:
    """A cell with no outputs, and only those of its attachments that its text still shows."""
    written: dict[str, Any] = {
        "cell_type": cell.cell_type,
        "metadata": only(cell.metadata, _CELL_METADATA),
        "source": cell.source.splitlines(keepends=True),
    }
    if cell.cell_type == "code":
        return written | {"execution_count": None, "outputs": []}
    shown = [name for name in cell.attachments if f"attachment:{name}" in unquote(cell.source)]
    return written | ({"attachments": only(cell.attachments, shown)} if shown else {})


def serialize(cells: Sequence[Mapping[str, Any]], metadata: Mapping[str, Any]) -> bytes:
    """A notebook file in format 4.4, where cells have no ids."""
    without_ids = [only(cell, cell.keys() - {"id"}) for cell in cells]
    document = {"cells": without_ids, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
    written = json.dumps(document, indent=1, sort_keys=True, ensure_ascii=False)
    return f"{written}\n".encode(errors="replace")


def only(mapping: Mapping[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {key: mapping[key] for key in keys if key in mapping}


def _cell(cell: _Cell, where: str) -> Cell:
    shown = [each for each in cell.outputs if each.name != "stderr"]
    output = "".join(_joined(o.text) + _joined(o.data.get("text/plain", "")) for o in shown)
    was_run = bool(cell.outputs) or cell.execution_count is not None
    source, attachments = _joined(cell.source), dict(cell.attachments or {})
    return Cell(where, cell.cell_type, source, cell.metadata, output, was_run, attachments)


def _joined(lines: _Text) -> str:
    # JSON can spell half of a surrogate pair, which UTF-8 can't hold.
    return text.unix_newlines("".join(lines)).encode(errors="replace").decode()
