"""What one end does with its own objects when the other end uses their proxies.

The student's end offers all of these. The test's end checks each request first.
"""

from __future__ import annotations

from . import mirrors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def call(function: Any, args: tuple[object, ...], keywords: tuple[Any, ...]) -> object:
    return function(*args, **dict(keywords))


def operate(target: object, operator: str, args: tuple[object, ...]) -> object:
    """Call a special method as Python does: the class's, never the instance's own."""
    if operator not in mirrors.OPERATORS:
        raise TypeError(f"{operator} is not an operator")
    cls = type(target)
    for owner in cls.__mro__:
        if operator in vars(owner):
            method = vars(owner)[operator]
            if hasattr(type(method), "__get__"):
                method = type(method).__get__(method, target, cls)
            return method(*args)
    raise TypeError(f"{cls.__name__!r} object has no {operator}")


def copy(target: object, deep: bool) -> object:
    import copy

    return copy.deepcopy(target) if deep else copy.copy(target)


def signature(target: Any) -> tuple[Any, ...]:
    """The parameters of a function or class, and what it says that it returns."""
    import inspect

    try:
        found = inspect.signature(target)
    except (TypeError, ValueError):
        raise AttributeError("__signature__") from None

    def given(**options: object) -> tuple[object, ...]:
        return tuple(pair for pair in options.items() if pair[1] is not found.empty)

    parameters = tuple(
        (each.name, int(each.kind), given(default=each.default, annotation=each.annotation))
        for each in found.parameters.values()
    )
    return parameters, given(return_annotation=found.return_annotation)


ACTIONS: dict[str, Callable[..., object]] = {
    "call": call,
    "operate": operate,
    "copy": copy,
    "signature": signature,
    "get": getattr,
    "set": setattr,
    "delete": delattr,
    "subscript": lambda cls, key: cls[key],
}
