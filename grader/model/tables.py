"""Checks what a TOML file holds against the types that a `Table` declares for its keys.

msgspec's own `convert` stops at the first problem, and can't say which student or group it is in.
This finds them all, and `schema.py` words them for the teacher.
"""

from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from msgspec import Struct, structs

from grader.common import text

UNKNOWN = "unknown key"
MISSING = "missing key"
NOT_A_LIST = "write a list in square brackets"

# For each type of a key: the types of TOML's values that it takes, and what to say of any other.
_TAKES: dict[object, tuple[set[type], str]] = {
    str: ({str}, "write text in quotes"),
    bool: ({bool}, "write true or false, with no quotes"),
    int: ({int}, "write a whole number"),
    float: ({int, float}, "write a number"),
    list: ({list}, NOT_A_LIST),
    dict: ({dict}, "write a table, under a [heading] or in curly brackets"),
}

Location = tuple[str | int, ...]  # the keys and list indexes that lead to a value


class Table(Struct):
    """A table in a TOML file. Its fields are its keys, and any other key is an error.

    A field's type may be `Annotated` with checks. A check is a function that takes the value,
    and returns it, perhaps converted, or raises ValueError with advice for the teacher.
    `__post_init__` may raise ValueError too, about several keys together.
    """

    @classmethod
    def key_names(cls) -> tuple[str, ...]:
        return cls.__struct_encode_fields__

    def as_written(self) -> dict[str, Any]:
        """The keys whose values are not their defaults, with those values."""
        written = {}
        for key, field in _fields(type(self)).items():
            value = getattr(self, field.name)
            default = field.default_factory() if callable(field.default_factory) else field.default
            if value != default:
                written[key] = value.as_written() if isinstance(value, Table) else value
        return written


class Problem(NamedTuple):
    """Something wrong in a file. `advice` is UNKNOWN, MISSING, or what to write instead."""

    location: Location
    advice: str
    value: object = None


class Reader:
    """Turns TOML's values into tables. What it returns is of no use if there are `problems`."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def read(self, wanted: Any, value: Any, location: Location = ()) -> Any:
        try:
            return self._convert(wanted, value, location)
        except ValueError as error:
            self.problems.append(Problem(location, str(error), value))
            return None

    def _convert(self, wanted: Any, value: Any, location: Location) -> Any:
        form, parts = get_origin(wanted) or wanted, get_args(wanted)
        if form is Annotated:
            value = self._convert(parts[0], value, location)
            for check in parts[1:]:
                value = check(value)
            return value
        if form in (Union, UnionType):
            return self._convert(_choose(parts, value), value, location)
        if form is Literal:
            return _one_of(parts, value)
        if issubclass(form, Table):
            _require(dict, value)
            return self._table(form, value, location)
        _require(form, value)
        if form is list:
            return [self.read(parts[0], item, (*location, n)) for n, item in enumerate(value)]
        if form is dict:
            return {
                self.read(parts[0], key, location): self.read(parts[1], item, (*location, key))
                for key, item in value.items()
            }
        return _as_float(value) if form is float else value

    def _table(self, table: type[Table], written: dict[str, Any], location: Location) -> Any:
        fields, values, earlier_problems = _fields(table), {}, len(self.problems)
        for key, field in fields.items():
            if key in written:
                values[field.name] = self.read(field.type, written[key], (*location, key))
            elif field.required:
                self.problems.append(Problem((*location, key), MISSING))
        for key in written:
            if key not in fields:
                self.problems.append(Problem((*location, key), UNKNOWN))
        return table(**values) if len(self.problems) == earlier_problems else None


def between(least: float, most: float) -> Callable[[Any], Any]:
    """A check on a number."""

    def check(number: Any) -> Any:
        if not least <= number <= most:
            raise ValueError(f"write a number from {least} to {most}, not {number}")
        return number

    return check


def at_least(least: float) -> Callable[[Any], Any]:
    """A check on a number."""

    def check(number: Any) -> Any:
        if not least <= number < float("inf"):
            raise ValueError(f"write a number that is {least} or more, not {number}")
        return number

    return check


def decimal(places: int) -> Callable[[object], Decimal]:
    """A check that makes a `Decimal` of a number, with or without quotes."""

    def check(written: object) -> Decimal:
        number = Decimal("NaN")
        with suppress(InvalidOperation):
            number = Decimal(str(written))
        if not number.is_finite():
            raise _instead_of(written, "write a number")
        _sign, digits, exponent = number.as_tuple()
        too_many = -int(exponent) - places
        if too_many > 0 and any(digits[-too_many:]):
            raise _instead_of(written, f"write no more than {places} decimal places")
        return number

    return check


def not_empty(value: object) -> object:
    """A check on a text or a list."""
    if not value:
        raise ValueError("it can't be empty")
    return value


@cache
def _fields(table: type[Table]) -> dict[str, structs.FieldInfo]:
    return {field.encode_name: field for field in structs.fields(table)}


def _choose(types: tuple[Any, ...], value: object) -> Any:
    """The member of a union that the value was meant to be. TOML has no None."""
    for each in types:
        if get_origin(each) is type(value):
            return each
    return next(each for each in types if each is not NoneType)


def _one_of(choices: tuple[object, ...], value: object) -> object:
    for choice in choices:
        if value == choice:
            return choice
    spelt = [str(each).lower() if isinstance(each, bool) else repr(each) for each in choices]
    *others, last = spelt
    offer = f"{', '.join(others)} or {last}" if others else last
    raise _instead_of(value, f"write {offer}")


def _require(form: object, value: object) -> None:
    """A type that TOML lacks, such as `Decimal`, is left to the key's checks."""
    if form in _TAKES:
        types, advice = _TAKES[form]
        if type(value) not in types:
            raise _instead_of(value, advice)


def _as_float(number: float) -> float:
    try:
        return float(number)
    except OverflowError:
        raise _instead_of(number, "write a smaller number") from None


def _instead_of(value: object, advice: str) -> ValueError:
    return ValueError(f"{advice}, not {text.shorten(repr(value), 40)}")
