"""A quick form for many scalars, and for many tuples of scalars, such as an image's pixels.

It is {"column": column} for scalars, and {"columns": [column, ...]} for tuples, which are cut into
one column for each position. A column is a JSON list, or else text: a format letter of `struct`,
and then the numbers' bytes in hexadecimal.

The items are looked at only from C, which is ten times as fast as a visit to each.
"""

from __future__ import annotations

from functools import reduce
from operator import iadd
from struct import calcsize
from struct import error as struct_error
from struct import pack as pack_numbers
from struct import unpack as unpack_numbers

from .values import SCALARS, GarbledError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

MAX_WIDTH = 16  # of a tuple
_FEWEST_ITEMS = 8
_BYTE = "B"
_FORMATS = {int: "hiq", float: "d"}  # the narrowest first
_SIZES = {letter: calcsize(f"<{letter}") for letter in "Bhiqd"}
# Zeros take more room in hexadecimal than in JSON, so a longer column might not fit in a message.
_MOST_WIDE_NUMBERS = 300_000


def joined(rows: Sequence[Sequence[object]]) -> list[Any]:
    """The items of all the rows, in one list."""
    return reduce(iadd, rows, [])


def pack(items: list[Any]) -> dict[str, object] | None:
    """None if the items are too few to gain by it, or can't take this form."""
    if len(items) < _FEWEST_ITEMS:
        return None
    if not _are_all(tuple, items):
        column = _pack_column(items)
        return {"column": column} if column else None
    width = len(items[0])
    if not 0 < width <= MAX_WIDTH or list(map(len, items)).count(width) != len(items):
        return None
    flat = joined(items)
    columns = [_pack_column(flat[position::width]) for position in range(width)]
    return {"columns": columns} if all(columns) else None


def _are_all(cls: type, items: list[Any]) -> bool:
    return type(items[0]) is cls and list(map(type, items)).count(cls) == len(items)


def _pack_column(items: list[Any]) -> str | list[Any] | None:
    cls = type(items[0])
    if cls not in SCALARS:
        return None
    if not _are_all(cls, items):
        types = set(map(type, items))
        return items if types <= SCALARS and int not in types else None
    if cls is int:
        try:
            return _BYTE + bytearray(items).hex()
        except ValueError:
            pass
    if cls not in _FORMATS:
        return items
    for letter in _FORMATS[cls]:
        try:
            packed = pack_numbers(f"<{len(items)}{letter}", *items)
        except struct_error:  # A number doesn't fit.
            continue
        return letter + packed.hex() if len(items) <= _MOST_WIDE_NUMBERS else items
    return None


def length(packed: dict[str, Any]) -> int:
    """How many items `unpack` would give."""
    column = packed["column"] if "column" in packed else packed["columns"][0]
    return len(column) // (2 * _SIZES[column[0]]) if type(column) is str else len(column)


def unpack(packed: dict[str, Any]) -> list[Any]:
    """The opposite of `pack`. It gives only scalars, or tuples of them, whatever it is given."""
    if "column" in packed:
        return list(_unpack_column(packed["column"]))
    if len(packed["columns"]) > MAX_WIDTH:
        raise GarbledError("a row has an impossible width")
    return list(zip(*map(_unpack_column, packed["columns"]), strict=True))


def _unpack_column(column: object) -> Sequence[object]:
    if type(column) is list and set(map(type, column)) <= SCALARS:
        return column
    if type(column) is not str:
        raise GarbledError("scalars were promised")
    letter, data = column[0], bytes.fromhex(column[1:])
    if letter == _BYTE:
        return data
    return unpack_numbers(f"<{len(data) // _SIZES[letter]}{letter}", data)
