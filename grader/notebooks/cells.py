"""Parses a teacher's notebook file into cells that know their place, for error messages.

The JSON is validated with msgspec, because importing nbformat would slow every command.
"""

import json
from typing import Any, Literal

import msgspec
from msgspec import Struct

from grader.common import text
from grader.common.errors import AssignmentError

_Text = str | list[str]  # The format allows one string, or a list of lines.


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

    @property
    def first_line(self) -> str:
        return self.source.partition("\n")[0]

    def error(self, cause: str) -> AssignmentError:
        return AssignmentError(f"{self.where}: {cause}")


class Notebook(Struct, frozen=True):
    name: str
    cells: tuple[Cell, ...]
    metadata: dict[str, Any]


def parse(content: bytes, name: str) -> Notebook:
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
    return Notebook(name, tuple(cells), file.metadata)


def _cell(cell: _Cell, where: str) -> Cell:
    shown = [each for each in cell.outputs if each.name != "stderr"]
    output = "".join(_joined(o.text) + _joined(o.data.get("text/plain", "")) for o in shown)
    was_run = bool(cell.outputs) or cell.execution_count is not None
    return Cell(where, cell.cell_type, _joined(cell.source), cell.metadata, output, was_run)


def _joined(lines: _Text) -> str:
    # JSON can spell half of a surrogate pair, which UTF-8 can't hold.
    return text.unix_newlines("".join(lines)).encode(errors="replace").decode()
