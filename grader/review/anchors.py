"""Finds a note's line, and finds it again in another version of the submission."""

from bisect import bisect_left
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from grader.common import text
from grader.model.results import ExerciseResult, Note, SubmissionResult
from grader.review.tables import NoteEntry
from grader.review.work_hash import written_cells

_QUOTE_WIDTH = 120


class Anchor(NamedTuple):
    """What identifies a line, apart from its number."""

    quote: str = ""
    context: str = ""  # the hashes of the nearest lines above and below it that are not blank


class _Line(NamedTuple):
    cell: int
    number: int
    text: str


def anchor(entry: NoteEntry, result: SubmissionResult) -> Anchor:
    """The anchor of a note's place in this version. It is empty if there is no such line."""
    found = _find_file(entry, result)
    lines = _lines(*found) if found and (entry.line or entry.cell) else []
    index = _index(entry, lines)
    return Anchor() if index is None else _anchor_at(lines, index)


def place(note: Note, entry: NoteEntry, result: SubmissionResult, moved: Anchor | None) -> Note:
    """Give the note its place. `moved` is its anchor, if it was written for another version."""
    found = _find_file(entry, result)
    if not found:
        return replace(note, lost=bool(entry.file or entry.line or entry.cell))
    note = replace(note, exercise=found[0].name, file=found[1])
    if not entry.line and not entry.cell:
        return note
    lines = _lines(*found)
    index = _index(entry, lines)
    if moved is not None:
        index = _follow(moved, lines, index)
    if index is None:
        return replace(note, lost=True)
    return replace(note, cell=lines[index].cell, line=lines[index].number if entry.line else 0)


def _find_file(entry: NoteEntry, result: SubmissionResult) -> tuple[ExerciseResult, str] | None:
    """The one exercise that the note can mean, and its module's name or "" for its main file."""
    found = []
    for exercise in result.exercises:
        if entry.exercise not in ("", exercise.name) or not exercise.has_file:
            continue
        if entry.file in exercise.modules:
            found.append((exercise, entry.file))
        elif entry.file in ("", exercise.file, PurePosixPath(exercise.file).name):
            found.append((exercise, ""))
    is_shared_module = bool(found) and all(module for _, module in found)
    return found[0] if len(found) == 1 or is_shared_module else None


def _lines(exercise: ExerciseResult, module: str) -> list[_Line]:
    if module:
        return _split(exercise.modules[module], "")
    return _split(exercise.source, exercise.notebook)


@lru_cache(maxsize=8)  # Every note on a file needs its lines.
def _split(code: str, notebook: str) -> list[_Line]:
    cells = [(0, code)]
    if notebook:
        cells = [(n, cell[0]) for n, cell in enumerate(written_cells(notebook), 1)]
    return [
        _Line(cell, number, line.strip())
        for cell, source in cells
        for number, line in enumerate(source.removesuffix("\n").split("\n"), 1)
    ]


def _index(entry: NoteEntry, lines: list[_Line]) -> int | None:
    """A note on a whole cell is tied to the cell's first line that is not blank."""
    in_cell = range(bisect_left(lines, (entry.cell,)), bisect_left(lines, (entry.cell + 1,)))
    if not entry.line:
        return min(in_cell, key=lambda index: not lines[index].text, default=None)
    return in_cell[entry.line - 1] if entry.line <= len(in_cell) else None


def _anchor_at(lines: list[_Line], index: int) -> Anchor:
    hashes = []
    for indexes in range(index - 1, -1, -1), range(index + 1, len(lines)):
        neighbour = next((lines[each].text for each in indexes if lines[each].text), "")
        hashes.append(text.digest(neighbour)[:4])
    return Anchor(text.shorten(text.one_line(lines[index].text), _QUOTE_WIDTH), " ".join(hashes))


def _follow(old: Anchor, lines: list[_Line], same_place: int | None) -> int | None:
    """The one line with the same text, or else between the same lines. It never guesses."""
    likeness = {}
    for index, line in enumerate(lines):
        if line.text:
            new = _anchor_at(lines, index)
            neighbours = zip(old.context.split(), new.context.split(), strict=False)
            likeness[index] = 3 * (new.quote == old.quote) + sum(a == b for a, b in neighbours)
    most = max(likeness.values(), default=0)
    best = [index for index in likeness if likeness[index] == most >= 2]
    if len(best) == 1:
        return best[0]
    return same_place if same_place in best else None
