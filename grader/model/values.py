"""Deserializes a value from its JSON form, which `sandbox/guest/plain.py` describes.

The JSON may come from a submission, so all of it is validated.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import msgspec
from msgspec import Struct

from grader.model.data import Figure, Table

_MAX_DEPTH = 200
_MAX_EQUAL_HASHES = 256
SCALAR_TYPES = frozenset({type(None), bool, int, float, str})


class Opaque(Struct, frozen=True, eq=False):
    """A placeholder for an object that can't be compared by value. It equals nothing."""

    type_name: str

    def __repr__(self) -> str:
        return f"<{self.type_name} object>"


class Like(Struct, frozen=True):
    """A Counter, a named tuple, an array or the like. It counts as its plain `content`."""

    type_name: str
    content: object
    fields: tuple[str, ...] = ()  # of a named tuple; or the shape of an array with no items


class LibraryValue(Struct, frozen=True):
    """A date, a fraction, a deque or the like. It equals one of the same type and `content`."""

    type_name: str
    content: object


def decode(encoded: object, *, keep_names: bool = False) -> object:
    """The value. With `keep_names`, a Counter is a `Like`, for showing; without, it is a dict.

    Raises ValueError, and nothing else, for anything that is not a well-formed value.
    """
    try:
        return _decode(encoded, _MAX_DEPTH, keep_names)
    except (TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"not plain data: {error}") from None


def _decode(encoded: object, depth: int, keep_names: bool) -> object:
    if encoded is None or isinstance(encoded, int | float | str):
        return encoded
    if depth == 0:
        raise ValueError("nested too deeply")
    depth -= 1
    if isinstance(encoded, list):
        return _decode_items(encoded, depth, keep_names)
    match encoded:
        case {"tuple": list(items)}:
            return tuple(_decode_items(items, depth, keep_names))
        case {"set": list(items)}:
            return set(_keys(items, depth))
        case {"frozenset": list(items)}:
            return frozenset(_keys(items, depth))
        case {"dict": list(pairs)}:
            keys = _keys([key for key, _ in pairs], depth)
            contents = _decode_items([item for _, item in pairs], depth, keep_names)
            return dict(zip(keys, contents, strict=True))
        case {"like": [str(name), content, list(fields)]}:
            value = _decode(content, depth, keep_names)
            names = tuple(str(field)[:60] for field in fields)
            return Like(name[:60], value, names) if keep_names else value
        case {"library": [str(name), content]}:
            return LibraryValue(name[:60], _decode(content, depth, False))
        case {"table": content}:
            return msgspec.convert(_decode(content, depth, False), Table)
        case {"figure": content}:
            return msgspec.convert(_decode(content, depth, False), Figure)
    return _decode_scalar(encoded)


def _decode_items(items: Sequence[Any], depth: int, keep_names: bool) -> list[object]:
    """Scalars, and lists or tuples of them, take a fast path."""
    kinds = set(map(type, items))
    if kinds <= SCALAR_TYPES:
        return list(items)
    rows = [item.get("tuple") for item in items] if kinds == {dict} else items
    is_flat = set(map(type, rows)) == {list}
    if is_flat and SCALAR_TYPES.issuperset(map(type, chain.from_iterable(rows))):
        return list(map(list if rows is items else tuple, rows))
    return [_decode(item, depth, keep_names) for item in items]


def _decode_scalar(encoded: object) -> object:
    """A value that is not a container."""
    match encoded:
        case {"int": str(digits)}:
            return int(digits, 16)
        case {"float": str(word)}:
            return float(word)
        case {"complex": str(word)}:
            return complex(word)
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
        case {"object": str(name)}:
            return Opaque(name[:60])
    raise ValueError("unknown type")


def _keys(items: Sequence[object], depth: int) -> list[object]:
    """Guards against hash flooding: colliding keys make building a set quadratic."""
    keys = _decode_items(items, depth, False)
    if len(keys) > _MAX_EQUAL_HASHES and max(Counter(map(hash, keys)).values()) > _MAX_EQUAL_HASHES:
        raise ValueError("too many keys with one hash")
    return keys


def floats_in(value: object) -> Iterator[complex]:
    """Every float in a decoded value."""
    if isinstance(value, float | complex):
        yield value
    elif isinstance(value, LibraryValue):
        yield from floats_in(value.content)
    elif isinstance(value, Table):
        yield from floats_in([column.cells for column in value.data])
    elif isinstance(value, Figure):
        yield from floats_in([each.points for panel in value.panels for each in panel.series])
    elif isinstance(value, dict | list | tuple | set | frozenset):
        for item in value.items() if isinstance(value, dict) else value:
            yield from floats_in(item)


def are_identical(one: object, other: object) -> bool:
    """A quick test of two encoded values. If it fails, they may still count as equal."""
    try:
        written = msgspec.json.encode(one)
        return written == msgspec.json.encode(other) and b'{"object":' not in written
    except UnicodeEncodeError:  # a lone surrogate
        return False


def holds_an_object(written: str) -> bool:
    """Whether a value, written as JSON, has a part that is not plain data. It equals nothing."""
    return '{"object": ' in written
