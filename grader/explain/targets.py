"""The first wrong part of a result, from which an explanation works backwards."""

from msgspec import Struct

from grader.model.listing import Place


class Value(Struct, frozen=True):
    """A wrong value: one that a call returned, or that a case or an assertion looked at later."""

    expected: object = ...  # `...` if it is not known
    got: object = ...
    part: int | None = None  # the case's statement that gave it; None for the end of the trace
    items: tuple[object, ...] = ()  # its missing or extra items or keys, from `differing_items`
    file: str = ""  # the JSON file that it was read from, if any


class Text(Struct, frozen=True):
    """A wrong line of printed or written text. If `got` has no such line, it is missing."""

    expected: str  # the whole text, or "" if it is not known
    got: str  # the whole text
    line: int  # from 0
    file: str = ""  # "" for printed text


class Pixel(Struct, frozen=True):
    """A pixel of the wrong colour."""

    x: int
    y: int
    expected: tuple[int, ...]
    got: tuple[int, ...]


class Move(Struct, frozen=True):
    """The last call to a world, which was refused or lost the game."""


class Crash(Struct, frozen=True):
    """An exception."""

    place: Place


Target = Value | Text | Pixel | Move | Crash
