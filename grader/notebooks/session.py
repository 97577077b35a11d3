"""Builds a notebook to grade from the cells that a student's kernel has run.

The cells are replayed in the order that they ran, because a kernel doesn't know their order on the
page. Each is replayed in its latest version, so a mistake that has been edited away doesn't count.
"""

from collections.abc import Collection, Sequence

from msgspec import Struct

from grader.notebooks import nbgrader
from grader.notebooks.cells import Cell, as_json, parse, serialize


class Run(Struct, frozen=True):
    """One run of a cell."""

    number: int  # the execution count, which the front end shows beside the cell
    source: str
    id: str = ""  # empty if the front end doesn't send cell ids

    @property
    def cell(self) -> str:
        return self.id or self.source


def notebook_of(runs: Sequence[Run], starter: bytes, questions: Collection[str]) -> bytes:
    """A notebook in which each cell's position is its execution count, so messages can name it.

    `starter` is the notebook that was handed out. Its test cells for `questions` go at the end.
    """
    given = [cell for cell in parse(starter, "the starter").cells if cell.cell_type == "code"]
    tags = {cell.source.strip(): cell.tags for cell in given}
    tests = [cell for cell in given if nbgrader.role_of(cell).grade_id in questions]
    latest = {run.cell: run.source for run in runs}
    if len(tests) == 1:  # It moves to the end. Of several, a later answer may depend on one.
        runs = [run for run in runs if latest[run.cell].strip() != tests[0].source.strip()]
    cells: list[Cell] = []
    for run in _without_repeats(runs):
        while len(cells) < run.number - 1:
            cells.append(Cell("", "raw", ""))
        source = latest[run.cell]
        cells.append(Cell("", "code", source, {"tags": tags.get(source.strip(), [])}))
    return serialize(list(map(as_json, [*cells, *tests])), {})


def _without_repeats(runs: Sequence[Run]) -> list[Run]:
    """Where a sequence of cells ran twice in a row, as with Run All, keep only the second time."""
    kept: list[Run] = []
    for run in runs:
        kept.append(run)
        cells = [each.cell for each in kept]
        for length in range(1, len(cells) // 2 + 1):
            if cells[-1 - length] == run.cell and cells[-2 * length : -length] == cells[-length:]:
                del kept[-2 * length : -length]
                break
    return kept
