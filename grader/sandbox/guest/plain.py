"""Plain data as JSON that keeps exact types: the form of every value sent or recorded.

None, booleans, strings, lists and ordinary numbers are themselves. Anything else is an object
with one key, its type: `{"tuple": [1, 2]}`. A value that is not plain data, such as an instance
of a subclass, is only named: `{"object": "Point"}`.
"""

from math import isfinite

MAX_DEPTH = 150
_SMALL = 2**63
_COLLECTIONS: dict[type, str] = {tuple: "tuple", set: "set", frozenset: "frozenset"}


class UnsendableError(Exception):
    """Completes the sentence "the result ..."."""


def encode(value: object, max_parts: int = 10**8) -> object:
    """Return `value` in a form that `json.dumps` takes, without calling any method of its own."""
    enclosing: set[int] = set()
    parts = 0

    def visit(item: object) -> object:
        nonlocal parts
        parts += 1
        if parts > max_parts or (type(item) is str and (parts := parts + len(item)) > max_parts):
            raise UnsendableError("is far too large")
        if item is None or type(item) is bool or type(item) is str:
            return item
        if type(item) is int:
            return item if -_SMALL < item < _SMALL else {"int": hex(item)}
        if type(item) is float:
            return item if isfinite(item) else {"float": repr(item)}
        if type(item) is complex:
            return {"complex": repr(item)}
        if type(item) is bytes:
            if (parts := parts + len(item)) > max_parts:
                raise UnsendableError("is far too large")
            return {"bytes": item.hex()}
        if type(item) is list:
            return visit_all(item, item)
        if type(item) is dict:
            return {"dict": visit_all(item, [list(pair) for pair in item.items()])}
        if type(item) is tuple or type(item) is set or type(item) is frozenset:
            items = visit_all(item, list(item))
            return {_COLLECTIONS[type(item)]: items if type(item) is tuple else _sorted(items)}
        return {"object": str(type(item).__name__)[:60]}

    def visit_all(container: object, items: list[object]) -> list[object]:
        if id(container) in enclosing:
            raise UnsendableError("contains itself")
        if len(enclosing) >= MAX_DEPTH:
            raise UnsendableError("is nested far too deeply")
        enclosing.add(id(container))
        encoded = list(map(visit, items))
        enclosing.remove(id(container))
        return encoded

    return visit(value)


def _sorted(items: list[object]) -> list[object]:
    """Equal sets are encoded alike, whatever order they were built in."""
    return sorted(items, key=repr)
