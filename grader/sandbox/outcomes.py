"""Records for a case that ends early, as by a crash. `grader.explain` builds their messages.

The constraints on the fields are checked when a record comes from a guest. See `wire.py`.
"""

from enum import Enum
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from grader.model.listing import Place

_Text = Annotated[str, Meta(max_length=600)]
_Names = Annotated[tuple[_Text, ...], Meta(max_length=500)]
_Count = Annotated[int, Meta(ge=0, lt=2**62)]


class Tagged(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """A message from a guest. Its JSON form is a list: the tag, and then the fields in order."""


class Frame(NamedTuple):
    """One of the student's own calls on the stack."""

    place: Place
    function: _Text


class Variable(NamedTuple):
    """A variable in scope at a line of the student's code."""

    name: _Text
    value: _Text  # written out briefly; "" for a function, a module or the like
    length: _Count  # of a list or a string; 0 for any other value
    row_length: _Count  # of each of its items, if they are lists of one length; or else 0
    is_callable: bool


class Uncompilable(Struct, frozen=True):
    """The file has a syntax error, or is too much for the compiler."""

    type: _Text
    text: _Text
    line: _Count


class Unsendable(Tagged, tag="unsendable", frozen=True):
    """The result is "too large", "too deep" or "circular"."""

    why: _Text


class Missing(Tagged, tag="missing", frozen=True):
    """The file doesn't define `name`. `found` lists the functions and classes that it does."""

    name: _Text
    found: _Names


class Raised(Struct, frozen=True):
    """An exception that the submission didn't catch."""

    type: _Text
    text: _Text
    frames: Annotated[tuple[Frame, ...], Meta(max_length=100)] = ()  # outermost first
    depth: _Count = 0  # how many frames there were, before the middle ones were dropped
    importing: bool = False  # It was raised as the file was imported.
    classes: _Names = ()  # its class and bases; those that aren't builtins start with "."
    inside: _Text = ""  # the library or provided module that the student's last line had called
    missing: _Text = ""  # the module, name or attribute that was not found
    variables: Annotated[tuple[Variable, ...], Meta(max_length=500)] = ()  # at the last frame
    members: _Names = ()  # of the object or module that lacked `missing`

    @property
    def place(self) -> Place:
        return self.frames[-1].place if self.frames else Place()


class Violation(Tagged, tag="violation", frozen=True):
    """One of the course's rules was broken."""

    rule: str
    what: _Text
    place: Place
    function: _Text = ""  # if the rule is on one function


class Prompted(Tagged, tag="prompted", frozen=True):
    """It waited for input that the case doesn't have."""

    what: Literal["input", "breakpoint", "sys.stdin.read", "more input"]
    place: Place


class Died(Struct, frozen=True):
    """The process exited without sending a message."""

    status: int  # negative for a signal


class Stop(Enum):
    """The grader stopped the process."""

    SETTLED = "the kind of exercise has its verdict"
    RECURSED = "it recursed, which is all that this run was to find out"
    MISPREDICTED = "it was given an answer from a cycle that the world would not have given"
    TIME = "over the time limit"
    MEMORY = "over the memory limit"
    THREADS = "too many threads"
    DISK = "too many files, or too large"
    PROTOCOL_ERROR = "it wrote to the grader's channel"


Ending = Uncompilable | Unsendable | Missing | Raised | Violation | Prompted | Died | Stop
