"""An assignment with all its files read in, so that it can be sent whole to any worker."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from grader.assignment.late import LatePolicy


@dataclass(frozen=True)
class Case:
    name: str
    args: tuple[object, ...]  # Files are already the names that they have in the working folder.
    inputs: Mapping[str, bytes]  # Against a world: the one file that the world is made from.
    outputs: tuple[str, ...]
    digest: str  # of all that decides what the reference gives
    points: Decimal = Decimal(1)
    hidden: bool = False
    group: str = ""


@dataclass(frozen=True)
class Rules:
    imports: frozenset[str] | None = None  # top-level names; None allows any
    banned: frozenset[str] = frozenset()
    no_global: bool = False
    max_complexity: int | None = None
    warn: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Reading:
    """What one way of reading the statement gives on one case."""

    value: object = None  # in its JSON form
    files: Mapping[str, bytes] = field(default_factory=dict)
    failure: str = ""  # how it failed, if it gave no result, such as "crashed: IndexError"


@dataclass(frozen=True)
class Expected:
    reference: Reading
    mistakes: Mapping[str, Reading] = field(default_factory=dict)  # only those that differ


@dataclass(frozen=True)
class Mistake:
    name: str
    hint: str
    patch: tuple[tuple[str, str], ...] = ()  # A student's kit has the hint alone.


@dataclass(frozen=True)
class Assignment:
    name: str
    title: str
    folder: Path
    file: str
    function: str | None
    world: str | None  # a key of `scripts`
    cases: tuple[Case, ...]
    seconds: float
    memory_mb: int
    rules: Rules
    provides: Mapping[str, str | None]  # source; None is the built-in `images`
    scripts: Mapping[str, str]  # the source of the hooks and the world, and of what they import
    labels: tuple[str, ...]
    tolerance: float
    value_share: Decimal | None  # the files earn the rest; None is all or nothing
    accept: tuple[str, ...]
    reference: Path | None
    starter: bytes | None
    mistakes: tuple[Mistake, ...] | None  # None while neither a list nor a recording is at hand
    expected: Mapping[str, Expected] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    path: str = ""  # a pattern for where the file lies in a student's folder
    prefix: str = ""  # its name, in a homework of several exercises
    language: str = "en"
    late: LatePolicy | None = None

    @property
    def exercises(self) -> tuple["Assignment", ...]:
        return (self,)

    @property
    def required_names(self) -> tuple[str, ...]:
        """The functions and classes that a solution has to define, as far as they are known."""
        return (self.function,) if self.function else ()

    @property
    def public_cases(self) -> tuple[Case, ...]:
        return tuple(case for case in self.cases if not case.hidden)

    @property
    def max_score(self) -> Decimal:
        return sum((case.points for case in self.cases), Decimal(0))

    @property
    def hints(self) -> dict[str, str]:
        return {mistake.name: mistake.hint for mistake in self.mistakes or ()}


Exercise = Assignment
