"""Turns values into JSON and back, for one end of the conversation.

Decoding is the widest door into the grader. It builds only plain data, the harmless classes that
`values` lists, and proxies. It runs nothing that it is sent.
"""

from __future__ import annotations

import sys
from itertools import groupby
from types import TracebackType

from . import columns, containers, mirrors, values
from .containers import Shared, SharedContainers
from .values import GarbledError, TooLargeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .peer import Peer

MAX_DEPTH = 120  # of tuples. Lists and dictionaries are sent side by side, and may nest freely.
MAX_HANDLES = 200_000
MAX_CLASSES = 5_000
MAX_PARTS = 10_000_000  # in one message
_MAX_ANCESTORS = 50
_ERROR_FIELDS = ("errno", "strerror", "filename", "name", "code", "value")

# How to copy the value out of an instance of a subclass, without calling its own methods.
_BASE_VALUE: dict[type, Any] = {
    int: int.__int__,
    float: float.__float__,
    complex: complex.__complex__,
    str: str.__str__,
    bytes: bytes.__bytes__,
    tuple: lambda value: tuple(tuple.__iter__(value)),
    frozenset: lambda value: frozenset(frozenset.__iter__(value)),
}


class Tables:
    """All that has crossed during one test. A handle is an object's place in `lent`."""

    def __init__(self, first_number: int) -> None:
        self.lent: list[object] = []
        self.lent_handles: dict[int, int] = {}  # by id
        self.borrowed: dict[int, object] = {}  # by handle
        self.borrowed_handles: dict[int, int] = {}  # by id
        self.hashes: dict[int, int] = {}  # of proxies, by id
        self.containers = SharedContainers(first_number)
        self.mirror_count = 0


class Encoder:
    """Encodes one message. Call `contents` last: it adds the containers' items."""

    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._tables = peer.tables
        self._unsent: list[Shared] = self._tables.containers.changed()
        self._parts = 0
        self._in_key = False

    def contents(self) -> list[object]:
        encoded: list[object] = []
        while self._unsent:  # Further containers are found among the items of these.
            unsent, self._unsent = self._unsent, []
            for _, alike in groupby(unsent, _type_of_row):
                group = list(alike)
                encoded += self._rows(group) or [self._content(shared) for shared in group]
        return encoded

    def _content(self, shared: Shared) -> object:
        keys = self._keys(shared.keys, 0) if shared.keys else []
        return [shared.number, keys, self.items(shared.values, 0)]

    def _rows(self, group: list[Shared]) -> list[object]:
        """The rows of an image or a table, packed as one. It is empty for any other group."""
        if len(group) < 2 or _type_of_row(group[0]) is None:
            return []
        rows = [shared.values for shared in group]
        lengths = list(map(len, rows))
        if self._parts + sum(lengths) > MAX_PARTS:
            raise TooLargeError("a value is far too large")
        packed = columns.pack(columns.joined(rows))
        if not packed:
            return []
        self._parts += sum(lengths)
        return [[[shared.number for shared in group], lengths, packed]]

    def items(self, items: list[Any], depth: int) -> object:
        self._parts += len(items)
        if self._parts > MAX_PARTS:
            raise TooLargeError("a value is far too large")
        if depth > MAX_DEPTH:
            raise TooLargeError("a value is nested far too deeply")
        return columns.pack(items) or [self._value(item, depth + 1) for item in items]

    def _keys(self, items: list[Any], depth: int) -> object:
        was_in_key, self._in_key = self._in_key, True
        encoded = self.items(items, depth)
        self._in_key = was_in_key
        return encoded

    def _value(self, value: Any, depth: int) -> object:
        cls = type(value)
        if cls is int and not -values.SMALL < value < values.SMALL:
            return ["int", hex(value)]
        if cls in values.SCALARS:
            return value
        if cls is tuple:
            return ["tuple", self.items(list(value), depth)]
        if cls in containers.TYPES:
            return self._container(value, cls)
        if cls is frozenset:
            return ["frozenset", self._keys(list(value), depth)]
        if cls is bytes:
            return ["bytes", value.hex()]
        if cls is TracebackType:  # as given to __exit__. It leads to frames, so it never crosses.
            return None
        if id(value) in self._tables.borrowed_handles:
            return ["yours", self._tables.borrowed_handles[id(value)]]
        substitute = self._peer.substitute(value)
        if substitute is not value:
            return self._value(substitute, depth)
        return self._own_object(value, depth)

    def _container(self, container: object, kind: type) -> object:
        shared = self._tables.containers.by_id.get(id(container))
        if shared:
            return ["shared", shared.number]
        return ["new", self._share(container, kind), containers.TYPES.index(kind)]

    def _share(self, container: object, kind: type) -> int:
        shared = self._tables.containers.add_own(container, kind)
        shared.note_items()
        self._unsent.append(shared)
        return shared.number

    def _own_object(self, value: Any, depth: int) -> object:
        apart = values.take_apart(value)
        if apart:
            return ["value", apart[0], self.items(list(apart[1]), depth)]
        name = self._peer.name_for(value)
        if name:
            return ["named", name]
        if issubclass(type(value), type):
            self._peer.about_to_lend(value)
            return self._class(value)
        if id(value) in self._tables.lent_handles:
            encoded: object = ["mine", self._tables.lent_handles[id(value)]]
        elif issubclass(type(value), BaseException):
            encoded = self._error(value, depth)
        else:
            encoded = self._instance(value, depth)
        # The other side can't stop to ask for a hash while it is filling a set.
        return ["hashed", hash(value), encoded] if self._in_key else encoded

    def _lend(self, value: object) -> int:
        tables = self._tables
        if len(tables.lent) >= MAX_HANDLES:
            raise TooLargeError("there are too many objects")
        tables.lent_handles[id(value)] = len(tables.lent)
        tables.lent.append(value)
        return len(tables.lent) - 1

    def _instance(self, value: object, depth: int) -> object:
        self._peer.about_to_lend(value)
        cls = self._class(type(value))
        base = mirrors.first_base(type(value), mirrors.PLAIN_BASES)
        content = None
        if base in _BASE_VALUE:
            content = self._value(_BASE_VALUE[base](value), depth)
        elif base:
            content = self._share(value, base)
        return ["object", self._lend(value), cls, content]

    def _error(self, error: BaseException, depth: int) -> object:
        name = self._peer.name_for(type(error))
        cls = ["named", name] if name else self._class(type(error))
        handle = self._lend(error)
        fields = {key: value for key, value in vars(error).items() if not key.startswith("_")}
        for key in _ERROR_FIELDS:
            if name and getattr(error, key, None) is not None:
                fields[key] = getattr(error, key)
        parts = [error.args, tuple(fields.items()) if name else (), self._peer.cause_of(error)]
        was_in_key, self._in_key = self._in_key, False
        encoded = ["error", handle, cls, self.items(parts, depth)]
        self._in_key = was_in_key
        return encoded

    def _class(self, cls: type) -> object:
        """A class as a mirror is made from it, even if the other side knows it by name."""
        if id(cls) in self._tables.lent_handles:
            return ["mine", self._tables.lent_handles[id(cls)]]
        bases = []
        for base in cls.__bases__:
            name = self._peer.name_for(base)
            if name and (base in mirrors.PLAIN_BASES or issubclass(base, BaseException)):
                bases.append(["named", name])
            elif base is not object:
                bases.append(self._class(base))  # type: ignore[arg-type]
        enum = sys.modules.get("enum")
        facts = {
            "__name__": cls.__name__,
            "__qualname__": cls.__qualname__,
            "__module__": str(cls.__module__),
            "__doc__": cls.__doc__ if isinstance(cls.__doc__, str) else None,
            "operators": mirrors.operators_of(cls),
            "hashable": cls.__hash__ is not None,
            "is_enum": enum is not None and isinstance(cls, enum.EnumMeta),
        }
        return ["class", self._lend(cls), bases, facts]


def _type_of_row(shared: Shared) -> type | None:
    """The type of a list's first item. None for an empty list, and for any other container."""
    if shared.kind is list and shared.values:
        return type(shared.values[0])
    return None


class Decoder:
    """Decodes one message. Whatever is malformed raises some exception, and nothing else."""

    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._tables = peer.tables
        self._parts = 0

    def contents(self, encoded: list[Any]) -> None:
        for entry in encoded:
            match entry:
                case [list(numbers), list(lengths), packed]:
                    self._rows(numbers, lengths, self.items(packed, 0))
                case [number, keys, others]:
                    shared = self._tables.containers.by_number[number]
                    shared.fill(self.items(keys, 0) if keys else [], self.items(others, 0))
                case _:
                    raise GarbledError("a container's items have an unknown form")

    def _rows(self, numbers: list[int], lengths: list[int], items: list[Any]) -> None:
        if min(lengths) < 1 or sum(lengths) != len(items):
            raise GarbledError("the rows' lengths don't add up")
        start = 0
        for number, length in zip(numbers, lengths, strict=True):
            self._tables.containers.by_number[number].fill([], items[start : start + length])
            start += length

    def items(self, encoded: object, depth: int) -> list[Any]:
        if depth > MAX_DEPTH:
            raise TooLargeError("a value is nested far too deeply")
        if type(encoded) is dict:
            self._count(columns.length(encoded))
            return columns.unpack(encoded)
        if type(encoded) is not list:
            raise GarbledError("a list was expected")
        self._count(len(encoded))
        return [self._value(item, depth + 1) for item in encoded]

    def _count(self, parts: int) -> None:
        self._parts += parts
        if self._parts > MAX_PARTS:
            raise TooLargeError("a value is far too large")

    def _value(self, encoded: Any, depth: int) -> Any:
        if type(encoded) in values.SCALARS:
            return encoded
        match encoded:
            case ["tuple", items]:
                return tuple(self.items(items, depth))
            case ["new", number, kind]:
                kind = containers.TYPES[kind]
                return self._tables.containers.add_theirs(number, kind(), kind).container
            case ["shared", number]:
                return self._tables.containers.by_number[number].container
            case ["frozenset", items]:
                return frozenset(self.items(items, depth))
            case ["int", str(digits)]:
                return int(digits, 16)
            case ["bytes", str(digits)]:
                return bytes.fromhex(digits)
            case ["value", str(name), parts]:
                return values.rebuild(name, self.items(parts, depth))
        return self._object(encoded, depth)

    def _object(self, encoded: Any, depth: int) -> Any:
        if depth > MAX_DEPTH + _MAX_ANCESTORS:
            raise TooLargeError("a value is nested far too deeply")
        match encoded:
            case ["mine", int(handle)]:
                return self._tables.borrowed[handle]
            case ["yours", int(handle)] if handle >= 0:
                return self._tables.lent[handle]
            case ["named", str(name)]:
                return self._peer.find_named(name)
            case ["hashed", int(number), inner]:
                proxy = self._object(inner, depth + 1)
                self._tables.hashes[id(proxy)] = number
                return proxy
            case ["object", int(handle), cls, content]:
                return self._borrow(handle, self._instance(cls, content, depth + 1))
            case ["error", int(handle), cls, parts]:
                return self._error(handle, self._object(cls, depth + 1), parts, depth)
            case ["class", int(handle), list(bases), dict(facts)]:
                return self._borrow(handle, self._class(bases, facts, depth + 1))
        raise GarbledError("a value has an unknown form")

    def _borrow(self, handle: int, proxy: object) -> Any:
        tables = self._tables
        if handle in tables.borrowed or id(proxy) in tables.borrowed_handles:
            raise GarbledError("a handle is in use")
        if len(tables.borrowed) >= MAX_HANDLES:
            raise TooLargeError("there are too many objects")
        tables.borrowed[handle] = proxy
        tables.borrowed_handles[id(proxy)] = handle
        return proxy

    def _instance(self, encoded_class: object, content: Any, depth: int) -> object:
        cls = self._object(encoded_class, depth)
        if not issubclass(type(cls), mirrors.Mirror):
            raise GarbledError("an object's class must be a mirror")
        base = mirrors.first_base(cls, mirrors.PLAIN_BASES)
        if base in _BASE_VALUE:
            value = self._value(content, depth)
            if type(value) is not base:
                raise GarbledError("an object's value is not of its base type")
            return mirrors.make_proxy(cls, value)
        proxy = mirrors.make_proxy(cls)
        if base:
            self._tables.containers.add_theirs(content, proxy, base)
        return proxy

    def _error(self, handle: int, cls: Any, parts: object, depth: int) -> BaseException:
        if id(cls) in self._tables.lent_handles:
            raise GarbledError("an exception can't be made from one of our own classes")
        if not issubclass(cls, BaseException):
            raise GarbledError("an exception's class is not an exception")
        error: BaseException = self._borrow(handle, mirrors.make_proxy(cls))
        args, fields, cause = self.items(parts, depth)
        if type(args) is not tuple or type(fields) is not tuple:
            raise GarbledError("an exception's parts must be tuples")
        if issubclass(cls, UnicodeError | SyntaxError) and not mirrors.is_proxy(error):
            error.__init__(*args)  # type: ignore[misc]  # These make their text from fields.
        object.__setattr__(error, "args", args)
        for key, value in fields:
            if key.startswith("_"):
                raise GarbledError("an exception's fields must be public")
            object.__setattr__(error, key, value)
        if cause is not None:
            error.__cause__ = cause
        return error

    def _class(self, encoded_bases: list[object], facts: dict[str, Any], depth: int) -> type:
        self._tables.mirror_count += 1
        if self._tables.mirror_count > MAX_CLASSES:
            raise TooLargeError("there are too many classes")
        bases = tuple(self._object(base, depth) for base in encoded_bases[:_MAX_ANCESTORS])
        for base in bases:
            if id(base) in self._tables.lent_handles:
                raise GarbledError("a mirror can't inherit from one of our own classes")
            is_real_base = base in mirrors.PLAIN_BASES or issubclass(base, BaseException)
            if not is_real_base and not issubclass(type(base), mirrors.Mirror):
                raise GarbledError("a mirror can't inherit from that class")
            if len(base.__mro__) > _MAX_ANCESTORS:
                raise TooLargeError("a class has too many ancestors")
        mirror = mirrors.make_mirror(self._peer, facts, bases)
        self._peer.mirrored(mirror)
        return mirror
