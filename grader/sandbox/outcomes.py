"""The ways in which a case can end early. These are facts; `grader.explain` words them."""

from enum import Enum
from typing import NamedTuple

from msgspec import Struct

from grader.model.listing import Place


class Frame(NamedTuple):
    """One of the student's own calls on the stack."""

    place: Place
    function: str


class Variable(NamedTuple):
    """A name that a line of the student's could see."""

    name: str
    value: str  # written out briefly; "" for a function, a module or the like
    length: int  # of a list or a string; 0 for any other value
    row_length: int  # of each of its items, if they are lists of one length; or else 0
    is_callable: bool


class Uncompilable(Struct, frozen=True):
    """The file has a syntax error, or is too much for the compiler."""

    type: str
    text: str
    line: int


class Unsendable(Struct, frozen=True):
    """The result is "too large", "too deep" or "circular"."""

    why: str


class Missing(Struct, frozen=True):
    """The file doesn't define `name`. `found` lists the functions and classes that it does."""

    name: str
    found: tuple[str, ...]


class Raised(Struct, frozen=True):
    """An exception that the submission didn't catch."""

    type: str
    text: str
    frames: tuple[Frame, ...] = ()  # outermost first
    depth: int = 0  # how many frames there were, before the middle ones were dropped
    importing: bool = False  # It was raised as the file was imported.
    classes: tuple[str, ...] = ()  # its class and bases; those that aren't builtins start with "."
    inside: str = ""  # the library or provided module that the student's last line had called
    missing: str = ""  # the module, name or attribute that was not found
    variables: tuple[Variable, ...] = ()  # those that the student's last line could see
    members: tuple[str, ...] = ()  # of the object or module that lacked `missing`

    @property
    def place(self) -> Place:
        return self.frames[-1].place if self.frames else Place()


class Violation(Struct, frozen=True):
    """One of the course's rules was broken."""

    rule: str
    what: str
    place: Place


class Prompted(Struct, frozen=True):
    """It waited for a person: `what` is "input", "breakpoint", "sys.stdin.read" or "more input"."""

    what: str
    place: Place


class Died(Struct, frozen=True):
    """The process ended without a word."""

    status: int  # negative for a signal


class Stop(Enum):
    """The grader stopped the process."""

    SETTLED = "the kind of exercise has its verdict"
    RECURSED = "it recursed, which is all that this run was to find out"
    TIME = "over the time limit"
    MEMORY = "over the memory limit"
    THREADS = "too many threads"
    DISK = "too many files, or too large"
    GARBLED = "it wrote to the grader's channel"


Ending = Uncompilable | Unsendable | Missing | Raised | Violation | Prompted | Died | Stop
