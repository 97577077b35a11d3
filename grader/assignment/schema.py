"""The tables and keys of assignment.toml and of a list of known mistakes."""

import builtins
import tomllib
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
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
    if not name.endswith(".py") or PurePosixPath(name).name != name or "\\" in name:
        raise ValueError(f"{name!r} must be a file's name, with no folder, ending in .py")
    return name


def _label(name: str) -> str:
    if not name.strip() or text.one_line(name) != name:
        raise ValueError("a name must be one line of text")
    return name


Identifier = Annotated[str, AfterValidator(_identifier)]
Label = Annotated[str, AfterValidator(_label)]
Points = Annotated[Decimal, Field(ge=0, le=10**4, decimal_places=6, strict=False)]
Share = Annotated[Decimal, Field(ge=0, le=1, decimal_places=4, strict=False)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


class Limits(Table):
    seconds: float = Field(default=2, gt=0, le=3600)
    memory_mb: int = Field(default=512, ge=1, le=1 << 20)


class Rules(Table):
    imports: list[Identifier] | None = None
    banned: list[Annotated[str, AfterValidator(_builtin)]] = []
    no_global: bool = False
    max_complexity: int | None = Field(default=None, ge=1)
    warn: list[Literal["imports", "banned", "no_global", "max_complexity"]] = []


class Credit(Table):
    value: Share
    files: Share


class Group(Table):
    points: Points | None = None


class Case(Table):
    name: Label
    args: list[Any] | None = None
    input: str | None = None
    points: Points | None = None
    hidden: bool = False
    group: str = ""


class AssignmentFile(Table):
    format: Literal[1] = 1
    name: Label | None = None
    title: str = ""
    file: Annotated[str, AfterValidator(_python_file)]
    path: str = ""  # a glob pattern for where the file lies in a student's folder
    function: Annotated[str, Field(pattern=r"^[^\W\d]\w*$")] | None = None
    world: str | None = None
    reference: str | None = None
    statement: str | None = None
    starter: str | None = None
    handout: list[str] = []
    generator: str | None = None
    mistakes: str | None = None
    accept: list[str] = []
    labels: list[str] = []
    tolerance: float = Field(default=1e-9, ge=0, allow_inf_nan=False)
    limits: Limits | None = None
    rules: Rules | None = None
    credit: Credit | None = None
    late: LatePolicy | None = None
    provides: dict[Identifier, str] = {}
    group: dict[str, Group] = {}
    case: list[Case] = Field(min_length=1)


class Edit(Table):
    old: str = Field(min_length=1)
    new: str


class Mistake(Table):
    name: Label
    hint: str = Field(min_length=1)
    patch: list[Edit] = Field(min_length=1)


class MistakesFile(Table):
    format: Literal[1] = 1
    mistake: list[Mistake] = []


AnyTable = TypeVar("AnyTable", bound=Table)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text.decode(path.read_bytes()))
    except OSError as error:
        raise AssignmentError(f"{path}: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        raise AssignmentError(f"{path} is not valid TOML: {error}") from None


def validate(table: type[AnyTable], data: object, where: object) -> AnyTable:
    try:
        return table.model_validate(data)
    except ValidationError as error:
        problems = [_explain(problem, data) for problem in error.errors()[:10]]
        raise AssignmentError(f"{where}: " + "\n  ".join(problems)) from None


def _explain(problem: Any, data: Any) -> str:
    steps, inside = [], data
    for step in problem["loc"]:
        try:
            inside = inside[step]
        except (LookupError, TypeError):
            inside = None
        name = inside.get("name") if isinstance(inside, dict) else None
        steps.append(step if isinstance(step, str) else repr(name) if name else f"#{step + 1}")
    *path, key = steps or [""]
    place = f" in {' '.join(path)}" if path else ""
    if problem["type"] == "extra_forbidden":
        tables: list[type[BaseModel]] = [*Table.__subclasses__(), LatePolicy]
        known = {field for table in tables for field in table.model_fields}
        if key in known:
            return (
                f"unknown key {key!r}{place}: it belongs under another heading, or above them all"
            )
        guess = get_close_matches(key, known, n=1)
        return f"unknown key {key!r}{place}" + (f". Did you mean {guess[0]!r}?" if guess else "")
    if problem["type"] == "missing":
        return f"the key {key!r} is missing{place}"
    if key == "format" and isinstance(inside, int):
        return f"format {inside!r} needs a newer version of the grader"
    return f"{' '.join(steps)}: {problem['msg'].removeprefix('Value error, ')}"
