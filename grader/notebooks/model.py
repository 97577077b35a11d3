"""The teacher's side of a notebook assignment: one model for otter-grader and nbgrader.

`reading.read` builds it. The records are plain data.
"""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct


class Tool(StrEnum):
    """The tool that the assignment was written for, which decides where the checks run."""

    # A question's checks run at each `grader.check(name)` and `grader.check_all()`, and after a
    # cell whose metadata lists it under otter.tests. The last result counts. A question that is
    # never checked runs at the end.
    OTTER = "otter"
    # A question's check runs in place of the student's last cell whose grade_id is its name.
    NBGRADER = "nbgrader"


class Style(StrEnum):
    """How a check's code is run."""

    # A doctest, run in the notebook's namespace with no option flags.
    DOCTEST = "doctest"
    # A module, run in a namespace of its own, that defines `Check.function`. That is called with
    # the notebook's variables by parameter name (None if missing, and the whole namespace for
    # `env`), and must not raise.
    FUNCTION = "function"
    # An IPython cell. It must not raise or write to standard error. If its result prints as a
    # number from 0 to its points, it earns that number.
    CELL = "cell"


class Check(Struct, frozen=True):
    """One test case of a question. `name` is unique in the assignment."""

    name: str
    style: Style
    code: str
    points: float
    hidden: bool = False
    function: str = ""
    success_message: str = ""
    failure_message: str = ""


class Question(Struct, frozen=True):
    """A question that is graded automatically. `name` is otter's test name, or the grade_id.

    An nbgrader cell with hidden tests has two checks: a public one for no points, without the
    hidden regions, and a hidden one with the whole cell. A run executes only one of them.
    The public one is left out if it has no code.
    """

    name: str
    checks: tuple[Check, ...]
    all_or_nothing: bool = False
    # Other names by which `grader.check` finds it: the stem of a test file that names it otherwise.
    aliases: tuple[str, ...] = ()

    @property
    def points(self) -> float:
        return sum(check.points for check in self.checks)


class ManualQuestion(Struct, frozen=True):
    """A question that a person marks."""

    name: str
    points: float


class LockedCell(Struct, frozen=True):
    """An nbgrader read-only cell, which replaces the student's cell with the same grade_id."""

    cell_type: str
    source: str


class Seed(Struct, frozen=True):
    """otter's seeding before each code cell: of `variable`, or else of `random` and NumPy."""

    value: int
    variable: str = ""
    student_value: int | None = None  # what the students' notebook sets the variable to


class NotebookTests(Struct, frozen=True):
    """Everything that grading needs. Paths are relative to `home`, with "/"."""

    tool: Tool
    questions: tuple[Question, ...]
    manual: tuple[ManualQuestion, ...] = ()
    locked: Mapping[str, LockedCell] = {}  # by grade_id
    # The grade_ids of all nbgrader's cells, answers included, in the teacher's order.
    cell_order: tuple[str, ...] = ()
    # Data files and helper modules, to put beside the student's notebook in every run.
    files: Mapping[str, bytes] = {}
    # Files for the hidden run only: otter's `autograder_files`.
    hidden_files: Mapping[str, bytes] = {}
    seed: Seed | None = None
    # otter's `score_threshold`: the share of the points that earns them all. Less earns none.
    threshold: float | None = None
    # The folder that the notebook runs in, relative to the assignment's folder.
    home: str = "."
    # The teacher's notebook, relative to the assignment's folder, or "" if there are only tests.
    notebook: str = ""
    # Whether that notebook is a master or a source, with solutions, and not a student's copy.
    has_solutions: bool = False
    # The cell type of each nbgrader answer, by grade_id, which is restored if a student changed it.
    answer_types: Mapping[str, str] = {}
    # Files in `home` that nothing names, and that no run gets.
    unused_files: tuple[str, ...] = ()
    # The teacher's solved notebook, as a student would hand it in, or "". It is the reference.
    solution: str = ""
    # The files that the tests and their settings were read from.
    sources: tuple[str, ...] = ()
    # For the teacher: what looks like a slip, such as a question that has no tests.
    warnings: tuple[str, ...] = ()

    @property
    def checks(self) -> list[Check]:
        return [check for question in self.questions for check in question.checks]
