"""The values that cross between the two processes as copies, and the classes known by name.

None, booleans, strings, floats and ordinary integers are themselves in JSON. Any other value is a
list that begins with its type's name, and goes on with the parts that it is rebuilt from.
"""

from __future__ import annotations

import builtins
import sys

TYPE_CHECKING = False  # Importing `typing` would slow every start and every fork.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SCALARS = frozenset({type(None), bool, int, float, str})
SMALL = 2**63  # Larger integers are sent in hexadecimal, which takes linear time to read.
_MAX_FRACTION_BITS = 100_000  # Reducing a fraction takes quadratic time.


class GarbledError(Exception):
    """The other side sent something that this code never sends."""


class TooLargeError(Exception):
    """A value is too large or too deeply nested to cross, or too many objects have crossed."""


def name_of(value: Any) -> str:
    """The name of a class or function, such as "decimal:Decimal"."""
    return f"{value.__module__}:{value.__qualname__}"


def find(name: str) -> Any:
    """The class, function or module with this name. Never call it with an unchecked name."""
    module, _, path = name.partition(":")
    if module not in sys.modules:
        __import__(module)
    found = sys.modules[module]
    for attribute in path.split(".") if path else ():
        found = getattr(found, attribute)
    return found


def _clock_parts(moment: Any) -> tuple[object, ...]:
    """`fold` tells the two apart when the clocks go back and an hour comes twice."""
    return moment.hour, moment.minute, moment.second, moment.microsecond, moment.tzinfo, moment.fold


def _path_parts(path: Any) -> tuple[object, ...]:
    return (str(path),)


# For each type, the arguments that rebuild a value of it.
_PARTS: dict[str, Callable[[Any], tuple[object, ...]]] = {
    "builtins:complex": lambda number: (number.real, number.imag),
    "builtins:range": lambda span: (span.start, span.stop, span.step),
    "builtins:slice": lambda span: (span.start, span.stop, span.step),
    "builtins:ellipsis": lambda _: (),
    "builtins:NotImplementedType": lambda _: (),
    "fractions:Fraction": lambda number: (number.numerator, number.denominator),
    "decimal:Decimal": lambda number: (str(number),),
    "uuid:UUID": lambda identifier: (str(identifier),),
    "datetime:date": lambda day: (day.year, day.month, day.day),
    "datetime:time": _clock_parts,
    "datetime:datetime": lambda day: (day.year, day.month, day.day, *_clock_parts(day)),
    "datetime:timedelta": lambda span: (span.days, span.seconds, span.microseconds),
    "datetime:timezone": lambda zone: zone.__getinitargs__(),
    "zoneinfo:ZoneInfo": lambda zone: (zone.key,),
    "pathlib:PosixPath": _path_parts,
    "pathlib:WindowsPath": _path_parts,
    "pathlib:PurePosixPath": _path_parts,
    "pathlib:PureWindowsPath": _path_parts,
}
_NAMELESS = {
    "builtins:ellipsis": type(...),
    "builtins:NotImplementedType": type(NotImplemented),
    "builtins:NoneType": type(None),
}
_BUILT_IN = "object type bool int float str bytes bytearray tuple list dict set frozenset"
_OTHER_CLASSES = (
    "collections:Counter collections:OrderedDict collections:defaultdict collections:deque "
    "json.decoder:JSONDecodeError statistics:StatisticsError dataclasses:FrozenInstanceError "
    "decimal:InvalidOperation decimal:DivisionByZero io:UnsupportedOperation re:error "
    "re:PatternError _queue:Empty queue:Full _csv:Error argparse:ArgumentTypeError"
)
# These would stop the test runner itself, or hold further exceptions that could.
_UNSAFE_EXCEPTIONS = (KeyboardInterrupt, GeneratorExit, BaseExceptionGroup)

# The only classes that the student's side can make the test's side use.
_SAFE_CLASSES = frozenset(
    [
        *_PARTS,
        *_NAMELESS,
        *_OTHER_CLASSES.split(),
        *(f"builtins:{name}" for name in _BUILT_IN.split()),
        *(
            name_of(value)
            for value in vars(builtins).values()
            if isinstance(value, type) and issubclass(value, BaseException)
            if not issubclass(value, _UNSAFE_EXCEPTIONS)
        ),
    ]
)
# A test may replace `datetime.date` with a mock, so each class is looked up only once.
_found: dict[str, type] = dict(_NAMELESS)


def safe_class(name: str) -> type:
    """The harmless class with this name."""
    if name not in _SAFE_CLASSES:
        raise GarbledError(f"no class is known as {name[:60]!r}")
    if name not in _found:
        _found[name] = find(name)
    return _found[name]


def remember_safe_classes(modules: tuple[str, ...]) -> None:
    """Look up the classes of these modules now, before anything can replace them."""
    for name in _PARTS:
        if name.partition(":")[0] in modules:
            safe_class(name)


def safe_name(cls: type) -> str | None:
    """The name of a harmless class, or None for any other, even one that is named alike."""
    name = name_of(cls).replace("pathlib._local:", "pathlib:")  # where Python 3.13 keeps them
    if name in _SAFE_CLASSES and name.partition(":")[0] in sys.modules and safe_class(name) is cls:
        return name
    return None


def take_apart(value: object) -> tuple[str, tuple[object, ...]] | None:
    """The type's name and the parts of a value such as a date. None if it isn't one of those."""
    name = safe_name(type(value))
    if name in _PARTS:
        return name, _PARTS[name](value)
    return None


def rebuild(name: str, parts: list[Any]) -> object:
    """The opposite of `take_apart`."""
    if name not in _PARTS:
        raise GarbledError(f"no type is known as {name[:60]!r}")
    if name == "fractions:Fraction":
        for part in parts:
            if type(part) is not int or part.bit_length() > _MAX_FRACTION_BITS:
                raise TooLargeError("a fraction has too many digits")
    if name in ("datetime:time", "datetime:datetime"):
        return safe_class(name)(*parts[:-1], fold=parts[-1])
    return safe_class(name)(*parts)
