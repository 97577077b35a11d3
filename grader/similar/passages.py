"""Lays out a pair for the page: the functions that match, and the whole files, line beside line."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal

from msgspec import Struct

from grader.common import text
from grader.model.submission import Work
from grader.similar.comparison import Pair, Program
from grader.similar.functions import Function
from grader.similar.scoring import fingerprints

_MAX_PASSAGES = 30
_MAX_FUNCTION_LINES = 150
_MAX_FILE_LINES = 3000
_LINE_WIDTH = 500
_MAX_GAP = 4  # Comments between statements are shown, up to this many lines of them.
_MIN_MATCHES = 4  # A function is shown a second time only for this many more fingerprints.
_MAX_PLACES = 5  # A fingerprint is looked for in this many of a program's functions.


class Line(Struct):
    """A line of a student's file. One with no number is a heading, or marks a gap."""

    number: int | None
    text: str
    key: str = ""  # what is compared: its statement's shape, or else its text
    # A "match" adds to the score. A "same" line is on both sides too, but doesn't count.
    likeness: Literal["match", "same", ""] = ""


class Row(Struct, frozen=True):
    """Two lines that are shown level with each other."""

    left: Line | None
    right: Line | None
    starts_match: bool  # it is the first of a run of matching rows


class Passage(Struct, frozen=True):
    """Two functions, or two whole submissions, side by side."""

    files: tuple[str, str]
    rows: list[Row]


class Layout(Struct, frozen=True):
    """All that the page shows of one pair."""

    passages: list[Passage]  # the largest match first
    whole: Passage


def lay_out(pair: Pair, given_shapes: Set[str]) -> Layout:
    first, second = _Side(pair.first, given_shapes), _Side(pair.second, given_shapes)
    shared = pair.first.profile.weights.keys() & pair.second.profile.weights.keys()
    passages = [
        Passage(
            (first.file_of(left), second.file_of(right)),
            _align(first.excerpt(left, keys), second.excerpt(right, keys)),
        )
        for left, right, keys in _matching_functions(first, second, shared)
    ]
    files = pair.first.work.file, pair.second.work.file
    whole = Passage(files, _align(first.whole(shared), second.whole(shared)))
    return Layout(passages, whole)


class _Side:
    """One program of a pair. Its functions are referred to by their index."""

    def __init__(self, program: Program, given_shapes: Set[str]) -> None:
        self.work = program.work
        self.functions = program.functions
        self.fingerprints = [list(fingerprints(each, given_shapes)) for each in self.functions]
        self.shapes = {
            (function.file, number): statement.shape
            for function in self.functions
            for statement in reversed(function.statements)
            for number in range(statement.first_line, statement.last_line + 1)
        }

    def file_of(self, index: int) -> str:
        return self.functions[index].file or self.work.file

    def places(self, keys: Set[int]) -> dict[int, list[int]]:
        """For each of these fingerprints, the functions that have it."""
        places = defaultdict(list)
        for index, found in enumerate(self.fingerprints):
            for key in keys & {fingerprint.key for fingerprint in found}:
                places[key].append(index)
        return places

    def excerpt(self, index: int, keys: Set[int]) -> list[Line]:
        function = self.functions[index]
        matching = self._matching_lines(index, keys)
        numbers = _line_numbers(function)
        if matching and len(numbers) > _MAX_FUNCTION_LINES:  # Start where it begins to match.
            start = min(matching) - _MAX_GAP
            numbers = [number for number in numbers if number >= start]
        return self._lines(function.file, numbers, matching, _MAX_FUNCTION_LINES)

    def whole(self, keys: Set[int]) -> list[Line]:
        """The main file, and then each further module under its name."""
        matching: dict[str, set[int]] = defaultdict(set)
        for index, function in enumerate(self.functions):
            matching[function.file] |= self._matching_lines(index, keys)
        lines: list[Line] = []
        for file, source in {"": self.work.source, **self.work.modules}.items():
            if file:
                lines.append(Line(None, file))
            numbers = range(1, source.rstrip().count("\n") + 2)
            lines += self._lines(file, numbers, matching[file], _MAX_FILE_LINES - len(lines))
        return lines

    def _matching_lines(self, index: int, keys: Set[int]) -> set[int]:
        return {
            number
            for key, _, statement in self.fingerprints[index]
            if key in keys
            for number in range(statement.first_line, statement.last_line + 1)
        }

    def _lines(
        self, file: str, numbers: Sequence[int], matching: Set[int], limit: int
    ) -> list[Line]:
        shown = numbers[: max(limit, 0)]
        lines = []
        for number, line in _numbered_lines(self.work, file, shown):
            if line.number:
                line.key = self.shapes.get((file, number), line.text.strip())
                line.likeness = "match" if number in matching else ""
            lines.append(line)
        if left_out := len(numbers) - len(shown):
            lines.append(Line(None, f"... and {text.count(left_out, 'more line')}"))
        return lines


def _matching_functions(
    first: _Side, second: _Side, shared: Set[int]
) -> list[tuple[int, int, Set[int]]]:
    """Each function's best match, and the fingerprints that they share, the largest first."""
    second_places = second.places(shared)
    in_common: dict[tuple[int, int], set[int]] = defaultdict(set)
    for key, places in first.places(shared).items():
        for left in places[:_MAX_PLACES]:
            for right in second_places[key][:_MAX_PLACES]:
                in_common[left, right].add(key)
    # Two equal functions are shown even if they are too commonplace to have a fingerprint.
    by_shapes = {_shapes(function): right for right, function in enumerate(second.functions)}
    for left, function in enumerate(first.functions):
        if _shapes(function) in by_shapes:
            in_common.setdefault((left, by_shapes[_shapes(function)]), set())

    found: list[tuple[int, int, Set[int]]] = []
    shown_keys: set[int] = set()
    for (left, right), keys in sorted(in_common.items(), key=lambda item: (-len(item[1]), item[0])):
        is_shown = any(left == one or right == other for one, other, _ in found)
        if not is_shown or len(keys - shown_keys) >= _MIN_MATCHES:
            shown_keys |= keys
            found.append((left, right, keys))
        if len(found) == _MAX_PASSAGES:
            break
    return found


def _shapes(function: Function) -> tuple[str, ...]:
    return tuple(statement.shape for statement in function.statements)


def _line_numbers(function: Function) -> list[int]:
    numbers: list[int] = []
    for statement in function.statements:
        start = statement.first_line
        if numbers and start - numbers[-1] <= _MAX_GAP + 1:
            start = numbers[-1] + 1
        numbers += range(start, statement.last_line + 1)
    return numbers


def _numbered_lines(work: Work, file: str, numbers: Sequence[int]) -> Iterator[tuple[int, Line]]:
    """The lines with these numbers, less the blank ones. A notebook's are counted in each cell."""
    source, cells = work.source, work.cells if work.notebook else ()
    if file:
        source, cells = work.modules[file], ()
    source_lines = source.split("\n")
    cell_starts = [first_line for _, first_line in cells]

    previous = None
    cell_start = 0
    for number in numbers:
        cells_begun = bisect_right(cell_starts, number)
        if cells_begun and cell_starts[cells_begun - 1] != cell_start:
            cell, cell_start = cells[cells_begun - 1]
            yield number, Line(None, f"Cell {cell}")
        elif previous and number > previous + 1:
            yield number, Line(None, "...")
        previous = number
        if code := text.shorten(source_lines[number - 1].rstrip(), _LINE_WIDTH):
            yield number, Line(number - max(cell_start - 1, 0), code)


def _align(left: list[Line], right: list[Line]) -> list[Row]:
    """Put equal statements level, as a diff does, and label the lines that both sides have."""
    left_keys, right_keys = [line.key for line in left], [line.key for line in right]
    on_both_sides = set(left_keys) & set(right_keys)
    for line in *left, *right:
        if line.number and line.key in on_both_sides:
            line.likeness = line.likeness or "same"

    rows = []
    in_match = False
    matcher = SequenceMatcher(None, left_keys, right_keys)
    for _change, start, end, other_start, other_end in matcher.get_opcodes():
        for one, other in zip_longest(left[start:end], right[other_start:other_end]):
            likenesses = {line.likeness for line in (one, other) if line}
            starts_match = "match" in likenesses and not in_match
            rows.append(Row(one, other, starts_match))
            # A run goes on past a line that only one side has, and ends where the sides differ.
            in_match = starts_match or (in_match and not (one and other and likenesses == {""}))
    return rows
