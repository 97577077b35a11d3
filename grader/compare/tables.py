"""Describes the first difference between two DataFrames or two Series."""

from collections.abc import Sequence
from typing import Any, Protocol

from grader.common.language import _, listed, ngettext
from grader.compare.showing import expected_and_got, show, two_strings
from grader.model.assignment import Comparison
from grader.model.data import Column, Table

_MANY_ROWS = 2000  # Pairing more rows than this takes too long to do only for a message.


class CellMatcher(Protocol):
    """The part of `matching.Matcher` that compares cells and points."""

    @property
    def options(self) -> Comparison: ...

    def matches(self, expected: object, got: object) -> bool: ...

    def first_unequal(self, expected: Sequence[Any], got: Sequence[Any]) -> int | None: ...

    def missing_and_extra(self, expected: Any, got: Any) -> tuple[list[Any], list[Any]]: ...


def difference(expected: Table, got: Table, matcher: CellMatcher, *, any_order: bool) -> str:
    """How they differ, or "". With `any_order`, rows and columns may be in any order."""
    columns = got.data
    if expected.type_name == "DataFrame":
        if problem := _column_names(expected, got, matcher, any_order):
            return problem
        columns = _arranged_like(expected, got, matcher) if any_order else columns
    if len(expected.levels) != len(got.levels):
        message = _("the index has the wrong number of levels: {sides}")
        return message.format(sides=_sides(len(expected.levels), len(got.levels)))
    pairs = list(zip(expected.data, columns, strict=True))
    for wanted, found in pairs:
        if not _kinds_match(wanted, found, exact=matcher.options.exact_types):
            return _wrong_kind(_column(expected, wanted), wanted, found)
    for wanted, found in zip(expected.levels, got.levels, strict=True):
        if not _kinds_match(wanted, found, exact=False):
            return _wrong_kind(_("the index"), wanted, found)
    got = Table(got.type_name, got.levels, columns, got.is_numbered)
    if len(expected) != len(got):
        shape = _("wrong shape: {sides}").format(sides=_sides(expected.shape, got.shape))
        if max(len(expected), len(got)) > _MANY_ROWS:
            return shape
        return f"{shape}; {_unmatched_rows(expected, got, matcher)}"
    problem = _in_order(expected, got, matcher)
    if not problem:
        return ""
    if any_order:
        problem = _sorted_numbers(expected, got, matcher) if len(got) > _MANY_ROWS else ""
        return problem or _unmatched_rows(expected, got, matcher)
    if _is_reordered(expected, got):
        return _("the rows are in the wrong order: {detail}").format(detail=problem)
    return problem


def _column_names(expected: Table, got: Table, matcher: CellMatcher, any_order: bool) -> str:
    missing, extra = matcher.missing_and_extra(expected.columns, got.columns)
    phrases = []
    if missing:
        message = ngettext("lacks the column {names}", "lacks the columns {names}", len(missing))
        phrases.append(message.format(names=listed(list(map(show, missing)), 5)))
    if extra:
        message = ngettext(
            "should not have the column {names}", "should not have the columns {names}", len(extra)
        )
        phrases.append(message.format(names=listed(list(map(show, extra)), 5)))
    if phrases or any_order or matcher.first_unequal(expected.columns, got.columns) is None:
        return "; ".join(phrases)
    message = _("the columns are in the wrong order: {sides}")
    return message.format(sides=_sides(expected.columns, got.columns))


def _arranged_like(expected: Table, got: Table, matcher: CellMatcher) -> list[Column]:
    """`got`'s columns, in the order of the expected ones with the same names."""
    left, arranged = list(got.data), []
    for name in expected.columns:
        places = (at for at, column in enumerate(left) if matcher.matches(name, column.name))
        arranged.append(left.pop(next(places, 0)))
    return arranged


def _kinds_match(expected: Column, got: Column, *, exact: bool) -> bool:
    kinds = {expected.kind, got.kind}
    if len(kinds) == 1 or "empty" in kinds:
        return True
    if not exact:
        return kinds <= {"boolean", "integer", "float"}
    # One missing value makes pandas store a column of integers as floats.
    return kinds == {"integer", "float"} and (None in expected.cells or None in got.cells)


def _wrong_kind(place: str, expected: Column, got: Column) -> str:
    example = next((cell for cell in got.cells if cell is not None), None)
    message = _("{place} has the wrong type: {sides}, such as {example}")
    sides = expected_and_got(expected.kind, got.kind)
    return message.format(place=place, sides=sides, example=show(example))


def _in_order(expected: Table, got: Table, matcher: CellMatcher) -> str:
    labels = expected.index
    if (row := matcher.first_unequal(labels, got.index)) is not None:
        message = _("the index differs at position {position}: {sides}")
        return message.format(position=row, sides=_sides(labels[row], got.index[row]))
    for wanted, found in zip(expected.data, got.data, strict=True):
        if (row := matcher.first_unequal(wanted.cells, found.cells)) is not None:
            place = _("row {label}").format(label=show(labels[row]))
            if expected.type_name == "DataFrame":
                place = f"{_column(expected, wanted)}, {place}"
            return f"{place}: {_cells(wanted.cells[row], found.cells[row])}"
    return ""


def _sorted_numbers(expected: Table, got: Table, matcher: CellMatcher) -> str:
    """A difference that no order of the rows can explain. It is quicker to find than a pairing."""
    for columns in zip(expected.data, got.data, strict=True):
        wanted, found = (
            sorted(cell for cell in each.cells if isinstance(cell, int | float)) for each in columns
        )
        if len(wanted) == len(found) and (row := matcher.first_unequal(wanted, found)) is not None:
            message = _("{place}, once sorted: {sides}")
            sides = _sides(wanted[row], found[row])
            return message.format(place=_column(expected, columns[0]), sides=sides)
    return ""


def _is_reordered(expected: Table, got: Table) -> bool:
    """Whether they have exactly the same rows. It is quick, as only a message needs it."""
    for wanted, found in zip(expected.data, got.data, strict=True):
        if wanted.kind == "other" or sorted(map(str, wanted.cells)) != sorted(
            map(str, found.cells)
        ):
            return False
    with_labels = _labels_count(expected, got)
    wanted_rows, found_rows = (list(map(str, _rows(each, with_labels))) for each in (expected, got))
    return wanted_rows != found_rows and sorted(wanted_rows) == sorted(found_rows)


def _unmatched_rows(expected: Table, got: Table, matcher: CellMatcher) -> str:
    with_labels = _labels_count(expected, got)
    missing, extra = matcher.missing_and_extra(
        _rows(expected, with_labels), _rows(got, with_labels)
    )
    phrases = []
    for rows, message in (
        (missing, _("lacks the row {row}")),
        (extra, _("should not have the row {row}")),
    ):
        if rows:
            first = rows[0]
            row = f"{show(first[0])}: {show(list(first[1:]))}" if with_labels else show(list(first))
            more = _(" and {count:,} more").format(count=len(rows) - 1) if rows[1:] else ""
            phrases.append(message.format(row=row) + more)
    return "; ".join(phrases)


def _labels_count(expected: Table, got: Table) -> bool:
    """False if the labels are only row numbers, which don't move with their rows."""
    levels = expected.levels + got.levels
    are_numbers = all(each.name is None and each.kind in ("integer", "empty") for each in levels)
    is_renumbered = expected.is_numbered or (got.is_numbered and got.type_name == "DataFrame")
    return not (are_numbers and is_renumbered and len(levels) == 2 and expected.data)


def _rows(table: Table, with_labels: bool) -> list[tuple[Any, ...]]:
    columns = [column.cells for column in table.data]
    return list(zip(*([table.index, *columns] if with_labels else columns), strict=True))


def _column(table: Table, column: Column) -> str:
    if table.type_name == "Series":
        return _("the Series")
    return _("column {name}").format(name=show(column.name))


def _cells(expected: object, got: object) -> str:
    if isinstance(expected, str) and isinstance(got, str):
        return two_strings(expected, got)
    return expected_and_got(
        *(_("a missing value") if each is None else show(each) for each in (expected, got))
    )


def _sides(expected: object, got: object) -> str:
    return expected_and_got(show(expected), show(got))
