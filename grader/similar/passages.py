"""Chooses what the page shows of a pair: the functions that match, and the lines in them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Set

from msgspec import Struct

from grader.common import text
from grader.model.submission import Work
from grader.similar.comparison import Pair, Program
from grader.similar.functions import Function
from grader.similar.scoring import fingerprints

_MAX_PASSAGES = 12
_MAX_LINES = 150
_LINE_WIDTH = 200
_MAX_GAP = 4  # Comments between statements are shown, up to this many lines of them.
_MIN_MATCHES = 4  # Functions that share fewer fingerprints than this are not shown.
_MAX_PLACES = 5  # A fingerprint is looked for in this many of a program's functions.


class Line(Struct, frozen=True):
    """A line of a student's file. One with no number marks a gap, or a notebook's next cell."""

    number: int | None
    text: str
    matches: bool = False


class Excerpt(Struct, frozen=True):
    """One student's side of a passage."""

    program: Program
    file: str
    lines: list[Line]


def passages(pair: Pair, given_shapes: Set[str]) -> list[tuple[Excerpt, Excerpt]]:
    """Each function beside its best match in the other program, the largest match first."""
    shared = pair.first.profile.weights.keys() & pair.second.profile.weights.keys()
    first_places = _places(pair.first, shared, given_shapes)
    second_places = _places(pair.second, shared, given_shapes)
    in_common: dict[tuple[int, int], set[int]] = defaultdict(set)
    for key, places in first_places.items():
        for first in places[:_MAX_PLACES]:
            for second in second_places[key][:_MAX_PLACES]:
                in_common[first, second].add(key)

    found: list[tuple[Excerpt, Excerpt]] = []
    shown: set[int] = set()
    for (first, second), keys in sorted(in_common.items(), key=lambda item: -len(item[1])):
        if found and len(keys - shown) < _MIN_MATCHES:
            continue
        shown |= keys
        left = _excerpt(pair.first, pair.first.functions[first], keys, given_shapes)
        right = _excerpt(pair.second, pair.second.functions[second], keys, given_shapes)
        found.append((left, right))
        if len(found) == _MAX_PASSAGES:
            break
    return found


def _places(program: Program, shared: Set[int], given_shapes: Set[str]) -> dict[int, list[int]]:
    """For each shared fingerprint, the indexes of the functions that have it."""
    places = defaultdict(list)
    for index, function in enumerate(program.functions):
        for key in dict.fromkeys(found.key for found in fingerprints(function, given_shapes)):
            if key in shared:
                places[key].append(index)
    return places


def _excerpt(
    program: Program, function: Function, keys: Set[int], given_shapes: Set[str]
) -> Excerpt:
    matching: set[int] = set()
    for key, _, statement in fingerprints(function, given_shapes):
        if key in keys:
            matching.update(range(statement.first_line, statement.last_line + 1))

    numbers: list[int] = []
    for statement in function.statements:
        start = statement.first_line
        if numbers and start - numbers[-1] <= _MAX_GAP + 1:
            start = numbers[-1] + 1
        numbers += range(start, statement.last_line + 1)
    if len(numbers) > _MAX_LINES:  # Start a long function where it begins to match.
        numbers = [number for number in numbers if number >= min(matching) - _MAX_GAP]

    lines = _lines(program.work, function.file, numbers[:_MAX_LINES], matching)
    if len(numbers) > _MAX_LINES:
        lines.append(Line(None, f"... and {text.count(len(numbers) - _MAX_LINES, 'more line')}"))
    return Excerpt(program, function.file or program.work.file, lines)


def _lines(work: Work, file: str, numbers: list[int], matching: Set[int]) -> list[Line]:
    """The lines with these numbers, less the blank ones. A notebook's are counted in each cell."""
    source, cells = work.source, work.cells if work.notebook else ()
    if file:
        source, cells = work.modules[file], ()
    source_lines = source.split("\n")
    cell_starts = [first_line for _, first_line in cells]

    lines = []
    previous = numbers[0] - 1
    cell_start = 0
    for number in numbers:
        cells_begun = bisect_right(cell_starts, number)
        if cells_begun and cell_starts[cells_begun - 1] != cell_start:
            cell, cell_start = cells[cells_begun - 1]
            lines.append(Line(None, f"Cell {cell}"))
        elif number > previous + 1:
            lines.append(Line(None, "..."))
        previous = number
        code = text.shorten(source_lines[number - 1].rstrip(), _LINE_WIDTH)
        if code:
            lines.append(Line(number - max(cell_start - 1, 0), code, number in matching))
    return lines
