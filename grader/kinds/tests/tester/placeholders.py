"""Stands in for the student's module while tests are collected, when there is no student yet.

A test file's top level may import from that module, and even call it. A placeholder puts up with
any use, so that the file can be loaded far enough to list its tests.
"""

import dis
import sys
from collections.abc import Iterator
from typing import Any

from grader.sandbox.guest.objects import mirrors


class InheritanceError(Exception):
    """A test file inherits from a student's class."""


def _attribute(_owner: object, name: str) -> type:
    if name.startswith(("__", "_pytest", "pytest", "_hypothesis", "is_hypothesis")):
        raise AttributeError(name)
    return placeholder(name)


def _items(_owner: object) -> Iterator[object]:
    """No items, unless the caller is `a, b = ...` and needs so many."""
    frame = sys._getframe(1)
    operation, count = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    if dis.opname[operation] != "UNPACK_SEQUENCE":
        count = 0
    return iter([_result() for _ in range(count)])


def _result(*_args: object, **_kwargs: object) -> object:
    return _Result()


_METHODS: dict[str, Any] = {
    **dict.fromkeys(mirrors.OPERATORS - {"__repr__", "__dir__", "__hash__", "__await__"}, _result),
    **dict.fromkeys(["__len__", "__int__", "__index__"], lambda _: 0),
    **dict.fromkeys(["__str__", "__format__", "__fspath__"], lambda *_: "placeholder"),
    "__float__": lambda _: 0.0,
    "__bool__": lambda _: True,
    "__eq__": lambda self, other: self is other,
    "__ne__": lambda self, other: self is not other,
    "__hash__": object.__hash__,
    "__getattr__": _attribute,
    "__iter__": _items,
}
_Result = type("placeholder", (), _METHODS)


def _refuse_inheritance(_cls: type, name: str, bases: tuple[type, ...], *_: object) -> None:
    (base, *_others) = [base for base in bases if isinstance(base, _Placeholder)]
    raise InheritanceError(f"the class {name} inherits from {base.__name__}")


_Placeholder: Any = type("placeholder", (type,), {**_METHODS, "__new__": _refuse_inheritance})


def placeholder(name: str) -> type:
    """It is an exception class, since `pytest.raises` accepts nothing else."""
    made: type = type.__new__(_Placeholder, name, (Exception,), {})
    return made


def is_placeholder(value: object) -> bool:
    return type(value) in (_Placeholder, _Result)
