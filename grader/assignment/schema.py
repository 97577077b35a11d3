"""The tables and keys of assignment.toml and of a list of known mistakes.

The keys that belong to one kind of exercise, such as `function`, are declared in `grader.kinds`.
"""

import builtins
import tomllib
from copy import deepcopy
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from grader.assignment.late import LatePolicy
from grader.common import text
from grader.common.errors import AssignmentError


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


Identifier = Annotated[str, AfterValidator(_identifier)]
Label = Annotated[str, AfterValidator(_label)]
Points = Annotated[Decimal, Field(ge=0, le=10**4, decimal_places=6, strict=False)]
Share = Annotated[Decimal, Field(ge=0, le=1, decimal_places=4, strict=False)]


Tolerance = Annotated[float, Field(ge=0, allow_inf_nan=False)]
RuleName = Literal["imports", "banned", "no_global", "max_complexity", "recursive"]


class Table(BaseModel):
    """A table in a TOML file. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


class Limits(Table):
    """`[limits]`, for the exercise or for one case."""

    seconds: float = Field(default=2, gt=0, le=3600)
    memory_mb: int = Field(default=512, ge=1, le=1 << 20)


class Rules(Table):
    """`[rules]`."""

    imports: list[Identifier] | None = None
    banned: list[Annotated[str, AfterValidator(_builtin)]] = []
    no_global: bool = False
    max_complexity: int | None = Field(default=None, ge=1)
    recursive: bool = False
    warn: list[RuleName] = []


class Compare(Table):
    """`[compare]`, for the exercise or for one case. The defaults are in `model.Comparison`."""

    tolerance: Tolerance | None = None
    exact_types: bool | None = None
    ignore_order: Literal[True, False, "deep"] | None = None
    ignore_case: bool | None = None
    ignore_whitespace: bool | None = None
    as_json: bool | None = Field(default=None, alias="json")
    image_tolerance: int | None = Field(default=None, ge=0, le=255)
    image_share: float | None = Field(default=None, ge=0, le=1)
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
    exercises: list[Label] = []


class ExerciseFile(AssignmentFile):
    """The assignment.toml of one exercise."""

    file: Annotated[str, AfterValidator(_python_file)]
    path: str = ""  # a glob pattern for where the file lies in a student's folder
    reference: str | None = None
    starter: str | None = None
    generator: str | None = None
    mistakes: str | None = None
    accept: list[str] = []
    labels: list[str] = []
    tolerance: Tolerance = 1e-9
    limits: Limits | None = None
    rules: Rules | None = None
    compare: Compare | None = None
    credit: Credit | None = None
    provides: dict[Identifier, str] = {}
    group: dict[str, Group] = {}
    case: list[dict[str, Any]] = []  # Each is checked against the keys of its own kind.


class Edit(Table):
    """One replacement in the reference's source."""

    old: str = Field(min_length=1)
    new: str


class Mistake(Table):
    """`[[mistake]]`."""

    name: Label
    hint: str = Field(min_length=1)
    hint_it: str = ""  # given instead, where the assignment has that `language`
    hint_nb: str = ""
    patch: list[Edit] = Field(min_length=1)


class Equivalent(Table):
    """`[[equivalent]]`: changes to a line of the reference that no lawful input can tell apart."""

    line: str = Field(min_length=1)
    inside: str | None = None  # the function that the line is in; None is any
    becomes: list[str] | None = None  # None is every change
    why: str = Field(min_length=1)


class MistakesFile(Table):
    """The file that the key `mistakes` names."""

    format: Literal[1] = 1
    mistake: list[Mistake] = []
    equivalent: list[Equivalent] = []


AnyTable = TypeVar("AnyTable", bound=Table)

# What to write instead, for pydantic's commonest complaints.
_FIXES = {
    "string_type": "write text in quotes",
    "list_type": "write a list in square brackets",
    "bool_type": "write true or false, with no quotes",
    "int_type": "write a whole number",
    "float_type": "write a number",
}


@lru_cache(maxsize=2)
def _parsed_toml(content: bytes) -> dict[str, Any]:
    """Loading an assignment reads its file three times, and parsing is the slow part of that."""
    return tomllib.loads(text.decode(content))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return deepcopy(_parsed_toml(path.read_bytes()))
    except OSError as error:
        raise AssignmentError(f"{path}: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        raise AssignmentError(f"{path} is not valid TOML: {error}") from None


def validate(table: type[AnyTable], data: object, where: object = "", inside: str = "") -> AnyTable:
    """The table, or an error that names each wrong key. `inside` is like "case 'small'"."""
    try:
        return table.model_validate(data)
    except ValidationError as error:
        problems = "\n  ".join(_explain(problem, data, inside) for problem in error.errors()[:10])
        raise AssignmentError(f"{where}: {problems}" if where else problems) from None


def _explain(problem: Any, data: Any, inside: str) -> str:
    steps = [inside] if inside else []
    steps += _name_steps(problem["loc"], data)
    *path, key = steps or [""]
    place = f" in {' '.join(path)}" if path else ""
    if problem["type"] == "extra_forbidden":
        return _explain_unknown_key(key, place, inside.startswith("case ") and path == [inside])
    if problem["type"] == "missing":
        return f"the key {key!r} is missing{place}"
    if key == "format" and isinstance(problem["input"], int):
        return f"format {problem['input']!r} needs a newer version of the grader"
    if problem["type"] == "list_type" and isinstance(problem["input"], dict):
        return f"write [[{key}]] with two pairs of brackets, since there can be several"
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] in _FIXES:
        message = f"{_FIXES[problem['type']]}, not {text.shorten(repr(problem['input']), 40)}"
    return f"{' '.join(steps)}: {message}"


def _name_steps(location: tuple[str | int, ...], data: Any) -> list[str]:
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
    known = _keys_of(Table) | set(LatePolicy.model_fields)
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
    for guess in get_close_matches(key, known, n=1):
        return f"unknown key {key!r}{place}. Did you mean {guess!r}?"
    return f"unknown key {key!r}{place}"


def _keys_of(table: type[Table]) -> set[str]:
    """The keys of a table and of all its subclasses."""
    keys = {field.alias or name for name, field in table.model_fields.items()}
    return keys.union(*map(_keys_of, table.__subclasses__()))
