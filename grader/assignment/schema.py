"""The tables and keys of assignment.toml and of a list of known mistakes.

`[limits]`, `[rules]`, `[compare]` and `[late]` are declared in `grader.model`. The keys that belong
to one kind of exercise, such as `function`, are declared in `grader.kinds`.
"""

import tomllib
from decimal import Decimal
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, TypeVar

from grader.assignment import toml_errors
from grader.common import text
from grader.common.errors import AssignmentError
from grader.model import limits, tables
from grader.model.assignment import Comparison, Rules, Tolerance
from grader.model.late import LatePolicy
from grader.model.tables import Partial, Table, between, decimal, not_empty, python_name


def _python_file(name: str) -> str:
    path = PureWindowsPath(name)
    if not name.endswith((".py", ".ipynb")) or path.anchor or ".." in path.parts or "\\" in name:
        raise ValueError(f"{name!r} must be a relative path with /, ending in .py or .ipynb")
    return name


def _label(name: str) -> str:
    if not name.strip() or text.one_line(name) != name:
        raise ValueError("a name must be one line of text")
    return name


def _requirement(written: str) -> str:
    from packaging.requirements import Requirement  # It is slow to import.

    try:
        Requirement(_label(written))
    except ValueError:
        raise ValueError(
            f'write a library as pip takes it, such as "numpy" or "numpy<2", not {written!r}'
        ) from None
    return written.strip()


Identifier = Annotated[str, python_name]
Label = Annotated[str, _label]
Words = Annotated[str, not_empty]
Points = Annotated[Decimal, decimal(places=6), between(0, 10**4)]
Share = Annotated[Decimal, decimal(places=4), between(0, 1)]
# A case's own keys override the exercise's, so these two hold only the keys that were written.
Limits = Annotated[dict[str, Any], Partial(limits.Limits)]
Compare = Annotated[dict[str, Any], Partial(Comparison)]
_PARTIAL_TABLES: dict[str, type[Table]] = {"compare": Comparison, "limits": limits.Limits}


class Credit(Table):
    """`[credit]`: how a case's points are shared between its value and its files."""

    value: Share
    files: Share


class Group(Table):
    """`[group.NAME]`."""

    points: Points | None = None


class Case(Table):
    """The keys that any `[[case]]` may have. A kind of exercise adds its own in a subclass."""

    name: Label
    about: str = ""
    points: Points | None = None
    hidden: bool = False
    group: str = ""
    inputs: list[str] = []
    outputs: list[str] = []
    stdin: str | None = None
    argv: list[str] = []
    limits: Limits = {}
    compare: Compare = {}


class RubricItem(Table):
    """`[[rubric]]`: points that a person gives, on top of the cases'."""

    name: Label
    points: Points
    about: str = ""


class AssignmentFile(Table):
    """The keys that concern the whole assignment. With `exercises`, they are all that there is."""

    format: Literal[1] = 1
    name: Label | None = None
    title: str = ""
    language: Literal["en", "it", "nb"] = "en"
    late: LatePolicy | None = None
    statement: str | None = None
    handout: list[str] = []
    # What kits and autograders install. None means what the reference and the tests import.
    libraries: list[Annotated[str, _requirement]] | None = None
    exercises: list[Label] = []
    rubric: list[RubricItem] = []


class ExerciseFile(AssignmentFile, kw_only=True):
    """The assignment.toml of one exercise."""

    file: Annotated[str, _python_file]
    path: str = ""  # a glob pattern for where the file lies in a student's folder
    reference: str | None = None
    starter: str | None = None
    generator: str | None = None
    mistakes: str | None = None
    accept: list[str] = []
    labels: list[str] = []
    tolerance: Tolerance | None = None
    limits: Limits = {}
    rules: Rules = Rules()
    compare: Compare = {}
    credit: Credit | None = None
    provides: dict[Identifier, str] = {}
    group: dict[str, Group] = {}
    case: list[dict[str, Any]] = []  # Each is checked against the keys of its own kind.


class Edit(Table):
    """One replacement in the reference's source."""

    old: Words
    new: str


class Mistake(Table, kw_only=True):
    """`[[mistake]]`."""

    name: Label
    hint: Words
    hint_it: str = ""  # given instead, where the assignment has that `language`
    hint_nb: str = ""
    patch: Annotated[list[Edit], not_empty]


class Equivalent(Table, kw_only=True):
    """`[[equivalent]]`: equivalent mutants of a reference line, which no valid input kills."""

    line: Words
    inside: str | None = None  # the function that the line is in; None is any
    becomes: list[str] | None = None  # None is every change
    why: Words


class MistakesFile(Table):
    """The file that the key `mistakes` names."""

    format: Literal[1] = 1
    mistake: list[Mistake] = []
    equivalent: list[Equivalent] = []


AnyTable = TypeVar("AnyTable", bound=Table)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        document = text.decode(path.read_bytes())
        return tomllib.loads(document)
    except OSError as error:
        raise AssignmentError(f"{path}: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        cause = toml_errors.explain(document, error)
        raise AssignmentError(f"{path} is not valid TOML: {cause}") from None


def validate(table: type[AnyTable], data: object, where: object = "", inside: str = "") -> AnyTable:
    """The table, or an error that names each wrong key. `inside` is like "case 'small'"."""
    reader = tables.Reader(_explain_unknown_key)
    checked: AnyTable = reader.read(table, data, (inside,) if inside else ())
    if reader.errors:
        errors = "\n  ".join(reader.errors[:10])
        raise AssignmentError(f"{where}: {errors}" if where else errors)
    return checked


def _explain_unknown_key(key: str, path: tables.KeyPath) -> str:
    unknown = f"unknown key {key!r}{tables.in_table(path)}"
    if len(path) == 1 and path[0].startswith("case "):
        for name, table in _PARTIAL_TABLES.items():
            if key in table.key_names():
                return f"{unknown}: write {name} = {{ {key} = ... }}"
        if key in ("expected", "result", "returns", "stdout"):
            return f"{unknown}: `grader record` finds the expected results"
    known = _keys_of(Table)
    if key in known:
        return (
            f"{unknown}: it belongs under another heading, or above them all, "
            "or to another kind of case"
        )
    return unknown + text.did_you_mean(key, known)


def _keys_of(table: type[Table]) -> set[str]:
    """The keys of a table and of all its subclasses."""
    return set(table.key_names()).union(*map(_keys_of, table.__subclasses__()))
