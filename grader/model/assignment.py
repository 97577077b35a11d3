"""The assignment's data model: an assignment has exercises, and an exercise has test cases.

File contents are loaded into memory, so that an assignment can be sent to a remote worker.
"""

import json
from collections.abc import Collection, Mapping
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Struct

from grader.model.constructs import construct
from grader.model.late import LatePolicy
from grader.model.limits import Limits
from grader.model.observed import Observed
from grader.model.tables import Table, at_least, between, python_name

REFERENCE = ""  # The reference solution's key among the accepted readings (interpretations).

Tolerance = Annotated[float, at_least(0)]
RuleName = Literal["imports", "banned", "required", "no_global", "max_complexity", "recursive"]


class Comparison(Table, frozen=True):  # type: ignore[misc]
    """`[compare]`: which outputs count as equal."""

    tolerance: Tolerance | None = None  # absolute. `compare/numbers.py` has the default for both.
    relative_tolerance: Tolerance | None = None
    exact_types: bool = True
    ignore_order: Literal[True, False, "deep"] = False
    ignore_case: bool = False
    ignore_whitespace: bool = False
    json: bool = False
    image_tolerance: Annotated[int, between(0, 255)] = 0
    image_share: Annotated[float, between(0, 1)] = 0
    printed: bool | None = None  # None: a program's always, and code's if the reference prints
    prompts: bool = False
    exit_status: bool = True
    checker: str = ""  # a function in hooks.py
    labels: tuple[str, ...] = ()  # names for the items of a function's result


class Case(Struct, frozen=True):
    """One test case. `details` is opaque to everything but its `Kind`."""

    name: str  # in a homework: "EXERCISE/NAME"
    kind: str
    details: Any
    digest: str  # a hash of everything that decides the reference's result
    limits: Limits
    run_digest: str = ""  # of anything else that decides a verdict, such as the tests before it
    comparison: Comparison = Comparison()
    inputs: Mapping[str, bytes] = {}  # by name in the working folder
    outputs: tuple[str, ...] = ()
    stdin: str | None = None
    argv: tuple[str, ...] = ()
    points: Decimal = Decimal(1)
    hidden: bool = False
    group: str = ""
    about: str = ""  # the teacher's sentence, shown with a failure
    exercise: str = ""  # its exercise's `prefix`
    arguments: tuple[Any, ...] = ()  # what a teacher's checker gets as `case.args`
    libraries: tuple[str, ...] = ()  # the top-level names that the case's own code imports
    required_names: tuple[str, ...] = ()  # the exercise's `required_names` that this case uses
    further_files: tuple[str, ...] = ()  # the exercise's `further_files` that this case uses
    size: int = 0  # about how many characters of input it has. `model/ordering.py` sorts by it.

    @property
    def short_name(self) -> str:
        """Its name in its own exercise's assignment.toml."""
        return self.name.removeprefix(f"{self.exercise}/") if self.exercise else self.name


Construct = Annotated[str, construct]


def _reject_contradiction(banned: Collection[str], required: Collection[str]) -> None:
    for name in sorted(set(banned) & set(required)):
        raise ValueError(f"{name!r} is both banned and required")


class FunctionRules(Table, frozen=True):  # type: ignore[misc]
    """`[rules.function.NAME]`: rules on one function or class, and the helpers that it calls."""

    # These are tuples since a set's repr, which the cache key hashes, differs between runs.
    banned: tuple[Construct, ...] = ()
    required: tuple[Construct, ...] = ()


class Rules(Table, frozen=True):  # type: ignore[misc]
    """`[rules]`: the course's rules, which `grader.rules` enforces."""

    # An allowlist of modules, or "stdlib". None allows any. Loading leaves only top-level names.
    imports: frozenset[Annotated[str, python_name]] | None = None
    banned: frozenset[Construct] = frozenset()
    required: frozenset[Construct] = frozenset()
    function: dict[Annotated[str, python_name], FunctionRules] = {}
    no_global: bool = False
    max_complexity: Annotated[int, at_least(1)] | None = None
    recursive: bool = False
    warn: frozenset[RuleName] = frozenset()

    def __post_init__(self) -> None:
        _reject_contradiction(self.banned, self.required)
        for own in filter(None, self.function.values()):
            _reject_contradiction([*self.banned, *own.banned], own.required)


class Expected(Struct, frozen=True, dict=True):
    """The recorded outputs of the reference and the known mistakes on one case."""

    reference: Observed
    mistakes: Mapping[str, Observed] = {}  # only those that differ

    @cached_property
    def largest_output(self) -> int:
        """The size as JSON of the largest output that is not a file."""
        runs = self.reference, *self.mistakes.values()
        outputs = [each for run in runs for each in run.outputs.values() if each.form != "file"]
        return max((len(json.dumps(output.content)) for output in outputs), default=0)


class Mistake(Struct, frozen=True):
    """A known mistake: a patch that turns the reference into it, and the hint to give."""

    name: str
    hint: str
    patch: tuple[tuple[str, str], ...] = ()  # A student's kit has the hint alone.


class Landmark(Struct, frozen=True):
    """What a notebook's cell is recognized by."""

    text: str  # its source, with whitespace normalized
    grade_id: str = ""  # nbgrader's


class WrittenQuestion(Struct, frozen=True):
    """How `notebooks/answers.py` finds a manual question's answer in a student's notebook."""

    text: str = ""  # the question as students read it, in Markdown
    landmarks: tuple[Landmark, ...] = ()  # the teacher's cells. All its questions share them.
    # The answer belongs in `landmarks[start:end]`. That is empty if students must add the cells.
    start: int = 0
    end: int = 0
    grade_id: str = ""  # of nbgrader's answer cell, which earns 0 if it is unchanged


class Answer(Struct, frozen=True):
    """Where one student has answered a `WrittenQuestion`."""

    cells: tuple[int, ...] = ()  # from 1, counting text cells too. Empty if none was found.
    is_unchanged: bool = False  # It is as it was released, and earns 0 with no marker.


class RubricItem(Struct, frozen=True):
    """Points that a person gives: a `[[rubric]]` table, or a notebook's manual question."""

    name: str  # "EXERCISE/NAME" if it belongs to one exercise of a homework
    points: Decimal
    about: str = ""  # what earns the points. Markers and students see it.
    exercise: str = ""  # its exercise's `prefix`
    question: WrittenQuestion | None = None


class Exercise(Struct, frozen=True):
    """One file that students hand in, and its cases: one folder with an assignment.toml."""

    title: str
    folder: Path
    file: str
    limits: Limits
    prefix: str = ""  # its name, in a homework of several exercises
    path: str = ""  # a pattern for where the file lies in a student's folder
    cases: tuple[Case, ...] = ()
    kind_keys: Mapping[str, Any] = {}  # the keys that kinds declare
    required_names: tuple[str, ...] = ()  # the names that a solution must define, where known
    further_files: tuple[str, ...] = ()  # optional student files that cases use
    rules: Rules = Rules()
    provides: Mapping[str, str | None] = {}  # None: built-in `images`
    scripts: Mapping[str, str] = {}  # the hooks, a world, their imports
    value_share: Decimal | None = None  # the files earn the rest; None is all or nothing
    threshold: Decimal | None = None  # the share of the points that earns them all; less earns none
    accept: tuple[str, ...] = ()
    reference: Path | None = None
    reference_modules: Mapping[str, Path] = {}  # what it imports, by their paths from its folder
    starter: bytes | None = None
    mistakes: tuple[Mistake, ...] | None = None  # None if there is no mistakes file or recording
    expected: Mapping[str, Expected] = {}  # by the case's name
    warnings: tuple[str, ...] = ()
    rubric: tuple[RubricItem, ...] = ()

    @property
    def public_cases(self) -> tuple[Case, ...]:
        return tuple(case for case in self.cases if not case.hidden)

    @property
    def provides_images(self) -> bool:
        """Whether students get the built-in module `images`."""
        return None in self.provides.values()

    @property
    def hints(self) -> dict[str, str]:
        return {mistake.name: mistake.hint for mistake in self.mistakes or ()}

    def qualified(self, name: str) -> str:
        """Prefix a case's or a known mistake's name, to make it unique in the assignment."""
        return f"{self.prefix}/{name}" if self.prefix else name


class Assignment(Struct, frozen=True):
    """What gets one report and one grade: a single exercise, or a homework of several."""

    name: str
    title: str
    folder: Path
    exercises: tuple[Exercise, ...]
    language: str = "en"
    late: LatePolicy | None = None
    homework_rubric: tuple[RubricItem, ...] = ()  # the items that belong to no one exercise

    @property
    def cases(self) -> tuple[Case, ...]:
        return tuple(case for exercise in self.exercises for case in exercise.cases)

    @property
    def public_cases(self) -> tuple[Case, ...]:
        return tuple(case for case in self.cases if not case.hidden)

    @property
    def hand_in(self) -> str:
        """What is checked in a student's kit: the exercise's file, or a homework's folder."""
        first = self.exercises[0]
        return "." if first.prefix else first.file

    @property
    def rubric(self) -> tuple[RubricItem, ...]:
        return *(item for each in self.exercises for item in each.rubric), *self.homework_rubric

    @property
    def case_points(self) -> Decimal:
        return sum((case.points for case in self.cases), Decimal(0))

    @property
    def rubric_points(self) -> Decimal:
        return sum((item.points for item in self.rubric), Decimal(0))

    @property
    def max_score(self) -> Decimal:
        return self.case_points + self.rubric_points

    @property
    def hints(self) -> dict[str, str]:
        return {
            exercise.qualified(name): hint
            for exercise in self.exercises
            for name, hint in exercise.hints.items()
        }

    @property
    def accept(self) -> tuple[str, ...]:
        return tuple(each.qualified(name) for each in self.exercises for name in each.accept)

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(warning for exercise in self.exercises for warning in exercise.warnings)

    def exercise_of(self, case: Case) -> Exercise:
        return next(each for each in self.exercises if each.prefix == case.exercise)
