"""Proxies: objects and classes that stand in for those in the other process.

The other side's class becomes a real class here, a *mirror*, so that `isinstance` and `except`
work. A proxy is an instance of a mirror. Neither holds anything: each asks its peer.
"""

from __future__ import annotations

import types

from . import containers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .peer import Peer


def _special_names(names: str) -> frozenset[str]:
    return frozenset(f"__{name}__" for name in names.split())


_BINARY = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and xor or"
COMPARISONS = _special_names("eq ne lt le gt ge")
# Forwarded whether or not the class defines them.
_ALWAYS = _special_names("repr str format dir")
# The operators that work across the processes.
OPERATORS = (
    COMPARISONS
    | _ALWAYS
    | _special_names(_BINARY)
    | _special_names(" ".join(f"r{name} i{name}" for name in _BINARY.split()))
    | _special_names("neg pos abs invert bool int float complex index round trunc floor ceil")
    | _special_names("len iter next reversed contains getitem setitem delitem hash bytes fspath")
    | _special_names("call enter exit await aiter aenter")
)
IMMUTABLE_BASES: tuple[type, ...] = (int, float, complex, str, bytes, tuple, frozenset)
PLAIN_BASES = IMMUTABLE_BASES + containers.TYPES

# An instance of these claims the real type as its `__class__`, which `inspect` believes.
_CLAIMED_TYPES = {
    f"builtins:{cls.__name__}": cls
    for cls in (
        types.FunctionType,
        types.MethodType,
        types.GeneratorType,
        types.CoroutineType,
        types.CodeType,
        types.ModuleType,
        property,
    )
}
_OWN_ATTRIBUTES = COMPARISONS | _special_names("class copy deepcopy reduce reduce_ex")
_OWN_ERROR_ATTRIBUTES = _special_names("traceback context cause suppress_context notes") | {
    "add_note",
    "with_traceback",
}
_OWN_CLASS_ATTRIBUTES = _special_names(
    "class name qualname module mro bases base subclasses copy deepcopy reduce reduce_ex "
    "instancecheck subclasscheck"
) | {"mro"}


def operators_of(cls: type) -> list[str]:
    """The operators that `cls` has, other than those that its mirror inherits here too."""
    found: dict[str, object] = {}
    for owner in reversed(cls.__mro__):
        for name in OPERATORS.intersection(vars(owner)):
            if owner is object or owner in PLAIN_BASES:
                found.pop(name, None)
            else:
                found[name] = vars(owner)[name]
    return sorted(name for name, method in found.items() if method is not None)


def first_base(cls: type, choices: tuple[type, ...]) -> type | None:
    """The first of `choices` that `cls` is or inherits from."""
    for choice in choices:
        if type.__subclasscheck__(choice, cls):
            return choice
    return None


def is_proxy(value: object) -> bool:
    return issubclass(type(type(value)), Mirror)


def _own(cls: type, name: str) -> Any:
    return type.__getattribute__(cls, name)


def _peer(cls: type) -> Peer:
    peer: Peer = _own(cls, "_peer")
    return peer


class Mirror(type):
    """The class of every mirror. Calling a mirror, or using its attributes, asks the other side."""

    def __new__(cls, name: str, bases: tuple[type, ...], *_: object, **__: object) -> Any:
        """Only a `class` statement comes here, because `make_mirror` goes round it."""
        for base in bases:
            if isinstance(base, Mirror):
                _peer(base).refuse(f"the class {name} inherits from {base.__name__}")
        raise TypeError("only a peer makes mirrors")

    def __call__(cls, *args: object, **kwargs: object) -> Any:
        return _peer(cls).request("call", cls, args, tuple(kwargs.items()))

    def __getattribute__(cls, name: str) -> Any:
        if name in _OWN_CLASS_ATTRIBUTES or _peer(cls).is_busy():
            return _own(cls, name)
        return _peer(cls).get_attribute(cls, name)

    def __setattr__(cls, name: str, value: object) -> None:
        _peer(cls).request("set", cls, name, value)

    def __delattr__(cls, name: str) -> None:
        _peer(cls).request("delete", cls, name)

    def __dir__(cls) -> Any:
        return _peer(cls).request("operate", cls, "__dir__", ())

    def __getitem__(cls, key: object) -> Any:
        return _peer(cls).request("subscript", cls, key)


class EnumMirror(Mirror):
    """The class of an enumeration's mirror, which has members to count and to go through."""

    def __iter__(cls) -> Any:
        return _peer(cls).request("operate", cls, "__iter__", ())

    def __len__(cls) -> Any:
        return _peer(cls).request("operate", cls, "__len__", ())


def _is_own_attribute(proxy: object, name: str) -> bool:
    if name in _OWN_ERROR_ATTRIBUTES:
        return issubclass(type(proxy), BaseException)
    return name in _OWN_ATTRIBUTES


def _get_attribute(self: object, name: str) -> object:
    if _is_own_attribute(self, name):
        return object.__getattribute__(self, name)
    return _peer(type(self)).get_attribute(self, name)


def _set_attribute(self: object, name: str, value: object) -> None:
    if _is_own_attribute(self, name):
        object.__setattr__(self, name, value)
    else:
        _peer(type(self)).request("set", self, name, value)


def _call(self: object, /, *args: object, **kwargs: object) -> object:
    return _peer(type(self)).request("call", self, args, tuple(kwargs.items()))


def _bind(self: Any, instance: object, _owner: object = None) -> object:
    """A function that is stored in a class becomes a method."""
    return self if instance is None else types.MethodType(self, instance)


def _forwarded(operator: str) -> Callable[..., object]:
    return lambda self, *args: _peer(type(self)).operate(self, operator, args)


_FORWARDED = {operator: _forwarded(operator) for operator in OPERATORS} | {"__call__": _call}
_COMMON_METHODS: dict[str, object] = {
    "__getattribute__": _get_attribute,
    "__setattr__": _set_attribute,
    "__delattr__": lambda self, name: _peer(type(self)).request("delete", self, name),
    "__copy__": lambda self: _peer(type(self)).request("copy", self, False),
    "__deepcopy__": lambda self, _memo: _peer(type(self)).request("copy", self, True),
    "__reduce_ex__": lambda self, _protocol: _peer(type(self)).refuse("an object is pickled"),
    **{operator: _FORWARDED[operator] for operator in _ALWAYS},
}


def make_mirror(peer: Peer, facts: dict[str, Any], bases: tuple[type, ...]) -> type:
    """A class like the one that `facts` describes. Only listed operators can be forwarded."""
    operators = OPERATORS.intersection(facts["operators"])
    names = {key: facts[key] for key in ("__name__", "__qualname__", "__module__")}
    if not all(type(name) is str for name in names.values()):
        raise TypeError("a class's names must be text")
    namespace = _COMMON_METHODS | {operator: _FORWARDED[operator] for operator in operators}
    namespace |= names | {"_peer": peer}
    namespace["__doc__"] = facts["__doc__"] if type(facts["__doc__"]) is str else None
    if not facts["hashable"]:
        namespace["__hash__"] = None
    elif "__eq__" in operators:
        namespace["__hash__"] = _FORWARDED["__hash__"]

    full_name = f"{names['__module__']}:{names['__qualname__']}"
    claimed = _CLAIMED_TYPES.get(full_name) or peer.claimed_class(full_name)
    if claimed:
        namespace["__class__"] = property(lambda _self: claimed)
    if claimed is types.FunctionType:
        namespace["__get__"] = _bind
    metaclass = EnumMirror if facts["is_enum"] else Mirror
    return type.__new__(metaclass, str(namespace.pop("__name__")), bases, namespace)


def make_proxy(mirror: type, *value: object) -> Any:
    """An instance of a mirror. One that inherits from `int`, say, needs its value."""
    return _own(mirror, "__new__")(mirror, *value)
