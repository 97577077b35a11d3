"""The tables and keys of assignment.toml and of a list of known mistakes.

The keys that belong to one kind of exercise, such as `function`, are declared in `grader.kinds`.
"""

import builtins
import tomllib
from decimal import Decimal
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, TypeVar

from msgspec import field

from grader.assignment import toml_errors
from grader.common import text
from grader.common.errors import AssignmentError
from grader.model import tables
from grader.model.late import LatePolicy
from grader.model.tables import Table, at_least, between, decimal, not_empty


def _identifier(name: str) -> str:
    if not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f"{name!r} is not a Python name")
    return name


def _builtin(name: str) -> str:
    if not hasattr(builtins, name) and name not in ("exit", "quit", "help"):
        raise ValueError(f"{name!r} is not one of Python's builtins")
    return name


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


def _time_limit(seconds: float) -> float:
    if not 0 < seconds <= 3600:
        raise ValueError(f"write a number above 0, and no more than 3600, not {seconds:g}")
    return seconds


Identifier = Annotated[str, _identifier]
Label = Annotated[str, _label]
Words = Annotated[str, not_empty]
Points = Annotated[Decimal, decimal(places=6), between(0, 10**4)]
Share = Annotated[Decimal, decimal(places=4), between(0, 1)]
Tolerance = Annotated[float, at_least(0)]
RuleName = Literal["imports", "banned", "no_global", "max_complexity", "recursive"]


class Limits(Table):
    """`[limits]`, for the exercise or for one case. The defaults are `model.USUAL_LIMITS`."""

    seconds: Annotated[float, _time_limit] | None = None
    memory_mb: Annotated[int, between(1, 1 << 20)] | None = None


class Rules(Table):
    """`[rules]`."""

    imports: list[Identifier] | None = None
    banned: list[Annotated[str, _builtin]] = []
    no_global: bool = False
    max_complexity: Annotated[int, at_least(1)] | None = None
    recursive: bool = False
    warn: list[RuleName] = []


class Compare(Table):
    """`[compare]`, for the exercise or for one case. The defaults are in `model.Comparison`."""

    tolerance: Tolerance | None = None
    relative_tolerance: Tolerance | None = None
    exact_types: bool | None = None
    ignore_order: Literal[True, False, "deep"] | None = None
    ignore_case: bool | None = None
    ignore_whitespace: bool | None = None
    as_json: bool | None = field(default=None, name="json")
    image_tolerance: Annotated[int, between(0, 255)] | None = None
    image_share: Annotated[float, between(0, 1)] | None = None
    printed: bool | None = None
    prompts: bool | None = None
    exit_status: bool | None = None
    checker: str | None = None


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
    limits: Limits | None = None
    compare: Compare | None = None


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
    limits: Limits | None = None
    rules: Rules | None = None
    compare: Compare | None = None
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
    """`[[equivalent]]`: changes to a line of the reference that no lawful input can tell apart."""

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
    reader = tables.Reader()
    checked: AnyTable = reader.read(table, data)
    if reader.problems:
        problems = "\n  ".join(_explain(problem, data, inside) for problem in reader.problems[:10])
        raise AssignmentError(f"{where}: {problems}" if where else problems)
    return checked


def _explain(problem: tables.Problem, data: Any, inside: str) -> str:
    steps = [inside] if inside else []
    steps += _name_steps(problem.location, data)
    *path, key = steps or [""]
    place = f" in {' '.join(path)}" if path else ""
    if problem.advice == tables.UNKNOWN:
        return _explain_unknown_key(key, place, inside.startswith("case ") and path == [inside])
    if problem.advice == tables.MISSING:
        return f"the key {key!r} is missing{place}"
    if key == "format" and isinstance(problem.value, int):
        return f"format {problem.value!r} needs a newer version of the grader"
    if problem.advice.startswith(tables.NOT_A_LIST) and isinstance(problem.value, dict):
        return f"write [[{key}]] with two pairs of brackets, since there can be several"
    return f"{' '.join(steps)}: {problem.advice}"


def _name_steps(location: tables.Location, data: Any) -> list[str]:
    """The way to a key. An item of a list goes by its `name`, or else by its number."""
    steps = []
    for step in location:
        try:
            data = data[step]
        except (LookupError, TypeError):
            data = None
        if isinstance(step, str):
            steps.append(step)
        elif isinstance(data, dict) and data.get("name"):
            steps.append(repr(data["name"]))
        else:
            steps.append(f"#{step + 1}")
    return steps


def _explain_unknown_key(key: str, place: str, is_in_a_case: bool) -> str:
    known = _keys_of(Table)
    if is_in_a_case:
        if key in _keys_of(Compare):
            return f"unknown key {key!r}{place}: write compare = {{ {key} = ... }}"
        if key in _keys_of(Limits):
            return f"unknown key {key!r}{place}: write limits = {{ {key} = ... }}"
        if key in ("expected", "result", "returns", "stdout"):
            return f"unknown key {key!r}{place}: `grader record` finds the expected results"
    if key in known:
        return (
            f"unknown key {key!r}{place}: it belongs under another heading, or above them all, "
            "or to another kind of case"
        )
    return f"unknown key {key!r}{place}{text.did_you_mean(key, known)}"


def _keys_of(table: type[Table]) -> set[str]:
    """The keys of a table and of all its subclasses."""
    return set(table.key_names()).union(*map(_keys_of, table.__subclasses__()))
