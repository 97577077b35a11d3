"""What a student's code may do with the objects that a test passes to it.

It may call them, use their public attributes, and apply the listed operators. It gets no handle on
anything that leads into the tester: no frame, code, module, fixture or library object that can run
text as code. A library's own functions and classes cross by name, so the student uses a copy.
"""

import sys
import types
from collections import UserString
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from grader.sandbox.guest.objects import containers, mirrors, values

_GRADER = str(Path(__file__).parents[3])
# Instances of the classes in these modules are harmless.
_HARMLESS_MODULES = frozenset(
    "builtins abc array collections collections.abc contextlib csv _csv dataclasses datetime "  # noqa: SIM905
    "decimal enum fractions functools io _io itertools numbers operator queue random _random re "
    "tempfile _thread time types typing".split()
)
_HARMLESS_CLASSES = frozenset(
    [
        *("argparse:Namespace", "argparse:_AttributeHolder", "os:stat_result"),
        *("unittest.mock:_SentinelObject", "unittest.mock:_ANY"),
    ]
)
_DOORS = (
    types.ModuleType,
    types.FrameType,
    types.CodeType,
    types.CellType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
    super,
)
_NEVER_NAMED = frozenset({"pytest", "_pytest", "hypothesis", "unittest", "grader", "__main__"})
_ALLOWED_PRIVATE_NAMES = mirrors.OPERATORS | {
    *("__name__", "__qualname__", "__module__", "__doc__", "__members__"),
    *("_fields", "_asdict", "_replace", "_make"),
}


class Lending:
    """The rules for one test. `is_teachers` tells a teacher's module by its name."""

    def __init__(self, is_teachers: Callable[[object], bool]) -> None:
        self._is_teachers = is_teachers

    def library_name(self, value: Any) -> str | None:
        """The name of a library's module, class or function, under which anyone can import it."""
        if isinstance(value, types.ModuleType):
            name = f"{value.__name__}:"
        elif isinstance(value, types.MethodDescriptorType | types.WrapperDescriptorType):
            name = f"{value.__objclass__.__module__}:{value.__qualname__}"
        elif isinstance(value, type | types.FunctionType | types.BuiltinFunctionType):
            name = values.name_of(value)
        else:
            return None
        module = name.partition(":")[0]
        if module not in sys.modules or self._is_teachers(module):
            return None
        if module.partition(".")[0] in _NEVER_NAMED:
            return None
        try:
            return name if values.find(name) is value else None
        except AttributeError:
            return None

    def may_lend(self, value: Any) -> bool:
        cls = type(value)
        if issubclass(cls, type):
            return self._is_teachers(value.__module__) and self._is_harmless(value)
        if cls is types.FunctionType:
            return not value.__code__.co_filename.startswith(_GRADER)
        if cls is types.MethodType:
            function = value.__func__
            is_teachers = self._is_teachers(getattr(function, "__module__", ""))
            return is_teachers or self.may_lend(value.__self__)
        if cls is types.BuiltinMethodType or cls is types.MethodWrapperType:
            owner = value.__self__
            if isinstance(owner, type):
                return self._is_harmless(owner)
            return type(owner) in containers.TYPES or self.may_lend(owner)
        return _is_mock(value) or issubclass(cls, BaseException) or self._is_harmless(cls)

    def _is_harmless(self, cls: type) -> bool:
        if issubclass(cls, _DOORS):
            return False
        return all(
            owner.__module__ in _HARMLESS_MODULES
            or values.name_of(owner) in _HARMLESS_CLASSES
            or self._is_teachers(owner.__module__)
            for owner in cls.__mro__
        )


def may_reach(target: object, name: object) -> bool:
    """Whether the student's code may get, set or delete this attribute of a lent object."""
    if type(name) is not str:
        return False
    if name.startswith("_"):
        return name in _ALLOWED_PRIVATE_NAMES
    if name in ("format", "format_map"):  # "{0.__globals__}".format(function) reads anything.
        return not isinstance(target, str | UserString)
    if _is_mock(target) or _is_mock(getattr(target, "__dict__", {}).get("mock")):
        return name not in _mock_controls()
    return True


def _is_mock(value: object) -> bool:
    mock = sys.modules.get("unittest.mock")
    return mock is not None and issubclass(type(value), mock.NonCallableMock)


def _mock_controls() -> Collection[str]:
    """A mock's own attributes, with which the student's code could forge its record of calls."""
    return {*dir(sys.modules["unittest.mock"].AsyncMock), "method_calls", "mock"}
