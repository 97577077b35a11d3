"""Validates the contents of a TOML file against the types that a `Table` declares for its keys.

This doesn't use `msgspec.convert`, which stops at the first error, can't name the student or the
group that it is in, and has no custom validators.
"""

from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from msgspec import Struct, structs

from grader.common import text

# For each type of key: the types of TOML value that it accepts, and the advice for any other.
_ACCEPTED: dict[object, tuple[set[type], str]] = {
    str: ({str}, "write text in quotes"),
    bool: ({bool}, "write true or false, with no quotes"),
    int: ({int}, "write a whole number"),
    float: ({int, float}, "write a number"),
    list: ({list}, "write a list in square brackets"),
    dict: ({dict}, "write a table, under a [heading] or in curly brackets"),
}

KeyPath = tuple[str, ...]  # the keys and list items that lead to a value, as a message names them


class Table(Struct):
    """A table in a TOML file. Its fields are its keys, and any other key is an error.

    A field's type may be `Annotated` with validators. Each is a function that takes the value,
    and returns it, perhaps converted, or raises ValueError with advice for the teacher.
    `__post_init__` may raise ValueError too, about several keys together.

    msgspec lets a subclass be frozen. mypy doesn't know that, so it needs `type: ignore[misc]`.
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


class Partial(Struct, frozen=True):
    """Marks `Annotated[dict, Partial(table)]`: validate, but keep only the explicit keys.

    They can then override another table's, even where they have the default value.
    """

    table: type[Table]


class Reader:
    """Converts TOML's values to tables. Its result is valid only if there are no `errors`."""

    def __init__(self, explain_unknown_key: Callable[[str, KeyPath], str]) -> None:
        self.errors: list[str] = []
        self._explain_unknown_key = explain_unknown_key

    def read(self, wanted: Any, value: Any, path: KeyPath) -> Any:
        try:
            return self._convert(wanted, value, path)
        except ValueError as error:
            key = path[-1] if path else ""
            if key == "format" and isinstance(value, int):
                self.errors.append(f"format {value!r} needs a newer version of the grader")
            elif isinstance(value, dict) and str(error).startswith(_ACCEPTED[list][1]):
                advice = "with two pairs of brackets, since there can be several"
                self.errors.append(f"write [[{key}]] {advice}")
            else:
                self.errors.append(f"{' '.join(path)}: {error}")
            return None

    def _convert(self, wanted: Any, value: Any, path: KeyPath) -> Any:
        form, parts = get_origin(wanted) or wanted, get_args(wanted)
        if form is Annotated and isinstance(parts[1], Partial):
            return self._read_keys(parts[1].table, value, path)
        if form is Annotated:
            value = self._convert(parts[0], value, path)
            for validator in parts[1:]:
                value = validator(value)
            return value
        if form in (Union, UnionType):
            return self._convert(_union_member(parts, value), value, path)
        if form is Literal:
            return _one_of(parts, value)
        if issubclass(form, Table):
            earlier_errors = len(self.errors)
            values = self._read_keys(form, value, path)
            return form(**values) if len(self.errors) == earlier_errors else None
        if form in (list, tuple, frozenset):
            _require(list, value)
            items = enumerate(value, 1)
            return form(self.read(parts[0], item, (*path, _name(item, n))) for n, item in items)
        _require(form, value)
        if form is dict:
            return {
                self.read(parts[0], key, path): self.read(parts[1], item, (*path, key))
                for key, item in value.items()
            }
        return _as_float(value) if form is float else value

    def _read_keys(self, table: type[Table], written: Any, path: KeyPath) -> dict[str, Any]:
        _require(dict, written)
        fields, values = _fields(table), {}
        for key, field in fields.items():
            if key in written:
                values[field.name] = self.read(field.type, written[key], (*path, key))
            elif field.required:
                self.errors.append(f"the key {key!r} is missing{in_table(path)}")
        self.errors += [
            self._explain_unknown_key(key, path) for key in written if key not in fields
        ]
        return values


def in_table(path: KeyPath) -> str:
    """The end of a message about a key, such as " in case 'small' limits"."""
    return f" in {' '.join(path)}" if path else ""


def between(least: float, most: float) -> Callable[[Any], Any]:
    """A validator for a number."""

    def check(number: Any) -> Any:
        if not least <= number <= most:
            raise ValueError(f"write a number from {least} to {most}, not {number}")
        return number

    return check


def at_least(least: float) -> Callable[[Any], Any]:
    """A validator for a number."""

    def check(number: Any) -> Any:
        if not least <= number < float("inf"):
            raise ValueError(f"write a number that is {least} or more, not {number}")
        return number

    return check


def decimal(places: int) -> Callable[[object], Decimal]:
    """A validator that makes a `Decimal` of a number, with or without quotes."""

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
    """A validator for a string or a list."""
    if not value:
        raise ValueError("it can't be empty")
    return value


def python_name(name: str) -> str:
    """A validator for an identifier, or for several with dots between them."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f"{name!r} is not a Python name")
    return name


@cache
def _fields(table: type[Table]) -> dict[str, structs.FieldInfo]:
    return {field.encode_name: field for field in structs.fields(table)}


def _name(item: object, number: int) -> str:
    """A message refers to an item of a list by its `name`, or else by its number."""
    return repr(item["name"]) if isinstance(item, dict) and item.get("name") else f"#{number}"


def _union_member(types: tuple[Any, ...], value: object) -> Any:
    """The member of a union that the value was meant to be. TOML has no None."""
    for each in types:
        is_table = isinstance(each, type) and issubclass(each, Table)
        if (dict if is_table else get_origin(each)) is type(value):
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
    """A type that TOML lacks, such as `Decimal`, is left to the key's validators."""
    if form in _ACCEPTED:
        types, advice = _ACCEPTED[form]
        if type(value) not in types:
            raise _instead_of(value, advice)


def _as_float(number: float) -> float:
    try:
        return float(number)
    except OverflowError:
        raise _instead_of(number, "write a smaller number") from None


def _instead_of(value: object, advice: str) -> ValueError:
    return ValueError(f"{advice}, not {text.shorten(repr(value), 40)}")
