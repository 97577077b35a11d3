"""What happened in a run. These are facts; the judge turns them into verdicts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum


@dataclass(frozen=True)
class Compiled:
    code: bytes  # Marshalled. The grader passes it on and never loads it.


@dataclass(frozen=True)
class Uncompilable:
    kind: str
    text: str
    line: int


@dataclass(frozen=True)
class Returned:
    value: object
    encoded: object


@dataclass(frozen=True)
class Unsendable:
    why: str


@dataclass(frozen=True)
class Missing:
    """The function is not there. These are."""

    functions: tuple[str, ...]


@dataclass(frozen=True)
class Raised:
    kind: str
    text: str
    frames: tuple[tuple[int, str], ...]  # the submission's own lines and functions, outermost first
    depth: int  # how many frames there were, before the middle ones were dropped
    importing: bool


@dataclass(frozen=True)
class Violation:
    rule: str
    what: str
    line: int


@dataclass(frozen=True)
class Prompted:
    """It called input() or breakpoint()."""

    builtin: str
    line: int


@dataclass(frozen=True)
class Died:
    status: int  # negative for a signal


class Stop(Enum):
    ENDED = "the script reached its end"
    SETTLED = "the world settled the game"
    TIME = "over the time limit"
    MEMORY = "over the memory limit"
    THREADS = "too many threads"
    DISK = "too many files, or too large"
    GARBLED = "it wrote to the grader's channel"


class NoFile(Enum):
    MISSING = "was not written"
    IRREGULAR = "is a link, a pipe or a folder, not an ordinary file"
    TOO_LARGE = "is far too large"


Ending = (
    Compiled
    | Uncompilable
    | Returned
    | Unsendable
    | Missing
    | Raised
    | Violation
    | Prompted
    | Died
    | Stop
)


@dataclass(frozen=True)
class Run:
    ending: Ending
    seconds: float = 0
    printed: str = ""
    line: int = 0  # where it stood when it was stopped or died, if that is known
    files: Mapping[str, bytes | NoFile] = field(default_factory=dict)
    stray_files: tuple[str, ...] = ()  # what it wrote in place of a missing output
    warnings: tuple[Violation, ...] = ()
