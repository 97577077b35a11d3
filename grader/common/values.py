"""Reads plain data back from its JSON form, which `sandbox/guest/plain.py` describes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

_MAX_DEPTH = 200
_MAX_EQUAL_HASHES = 256


@dataclass(frozen=True, eq=False)
class Opaque:
    """Stands for an object that was not plain data. It equals nothing."""

    type_name: str

    def __repr__(self) -> str:
        return f"<{self.type_name} object>"


def decode(encoded: object) -> object:
    """Raises ValueError, and nothing else, for anything that is not a well-formed value."""
    try:
        return _decode(encoded, _MAX_DEPTH)
    except (TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"not plain data: {error}") from None


def _decode(encoded: object, depth: int) -> object:
    if encoded is None or isinstance(encoded, int | float | str):
        return encoded
    if depth == 0:
        raise ValueError("nested too deeply")
    if isinstance(encoded, list):
        return [_decode(item, depth - 1) for item in encoded]
    match encoded:
        case {"tuple": list(items)}:
            return tuple([_decode(item, depth - 1) for item in items])
        case {"set": list(items)}:
            return set(_keys(items, depth))
        case {"frozenset": list(items)}:
            return frozenset(_keys(items, depth))
        case {"dict": list(pairs)}:
            keys = _keys((key for key, _ in pairs), depth)
            return dict(zip(keys, [_decode(item, depth - 1) for _, item in pairs], strict=True))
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


def _keys(items: Iterable[object], depth: int) -> list[object]:
    """Keys that were chosen to collide would take quadratic time to put in a set."""
    keys = [_decode(item, depth - 1) for item in items]
    if max(Counter(map(hash, keys)).values(), default=0) > _MAX_EQUAL_HASHES:
        raise ValueError("too many keys with one hash")
    return keys
