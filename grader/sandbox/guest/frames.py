"""Converts pandas objects to built-in values, for `plain.py`. `model/data.py` has the schema.

How a column is stored is left out: a categorical one gives its values, every width of integer is
"integer", and every kind of missing value is None.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_KINDS = {bool: "boolean", int: "integer", float: "float", str: "text"}


def table(value: Any) -> dict[str, object]:
    """A Series or a DataFrame."""
    pandas = sys.modules["pandas"]
    is_series = isinstance(value, pandas.Series)
    columns = [(value.name, value)] if is_series else value.items()
    index = value.index
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    is_numbered = isinstance(index, pandas.RangeIndex) and index.name is None
    return {
        "type_name": "Series" if is_series else "DataFrame",
        "levels": [_column(level.name, level) for level in levels],
        "data": [_column(name, column) for name, column in columns],
        "is_numbered": is_numbered and index.equals(pandas.RangeIndex(len(index))),
    }


def scalar(value: Any) -> tuple[str, str] | None:
    """The type's name and the text of a pandas scalar or a dtype. None for any other value."""
    pandas = sys.modules["pandas"]
    if isinstance(value, pandas.Timestamp):
        return "datetime", str(value)
    if isinstance(value, pandas.Timedelta):
        return "timedelta", str(value if value.nanoseconds else value.to_pytimedelta())
    if isinstance(value, pandas.Period):
        return "Period", str(value)
    if isinstance(value, pandas.Interval):
        ends = [str(end).removesuffix(".0") for end in (value.left, value.right)]
        opening, closing = "(["[value.closed_left], ")]"[value.closed_right]
        return "Interval", f"{opening}{', '.join(ends)}{closing}"
    if isinstance(value, sys.modules["numpy"].dtype | pandas.api.extensions.ExtensionDtype):
        return "dtype", str(value)
    return None


def _column(name: object, column: Any) -> dict[str, object]:
    pandas, numpy = sys.modules["pandas"], sys.modules["numpy"]
    array = column.array
    missing = numpy.asarray(array.isna())
    if isinstance(array.dtype, pandas.CategoricalDtype):
        array = array.categories.array.take(array.codes[~missing])
    else:
        array = array[~missing]
    kind, present = _cells(array)
    remaining = iter(present)
    cells = [None if gap else next(remaining) for gap in missing.tolist()]
    return {"name": name, "kind": kind, "cells": cells}


def _cells(array: Any) -> tuple[str, list[object]]:
    """The kind and the values of an array that has no missing ones."""
    pandas, numpy = sys.modules["pandas"], sys.modules["numpy"]
    if not len(array):
        return "empty", []
    if isinstance(array, pandas.arrays.DatetimeArray) and array.tz is None:  # Fast path.
        seconds = array.to_numpy().astype("datetime64[s]")
        if (seconds == array.to_numpy()).all():
            return "datetime", [each.replace("T", " ") for each in seconds.astype(str).tolist()]
    cells = numpy.asarray(array, dtype=object).tolist()
    if not set(map(type, cells)) <= _KINDS.keys():
        cells = list(map(_normalize, cells))
    types = set(map(type, cells))
    if types == {int, float}:
        return "float", cells
    if len(types) == 1 and (kind := _KINDS.get(type(cells[0]))):
        return kind, cells
    described = list(map(scalar, cells))
    kinds = {each[0] if each else "other" for each in described}
    if len(kinds) == 1 and kinds != {"other"}:
        return kinds.pop(), [each[1] for each in described if each]
    return "other", cells


def _normalize(cell: Any) -> object:
    """One type for each kind of value. A date counts as its midnight."""
    pandas, numpy = sys.modules["pandas"], sys.modules["numpy"]
    datetime = sys.modules["datetime"]
    if type(cell) in (datetime.date, datetime.datetime, numpy.datetime64):
        return pandas.Timestamp(cell)
    if type(cell) in (datetime.timedelta, numpy.timedelta64):
        return pandas.Timedelta(cell)
    return cell.item() if isinstance(cell, numpy.generic) else cell
