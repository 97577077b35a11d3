"""[[case]] tables as plain dicts: reading generated ones, finding inputs, and writing TOML."""

import tomllib
from collections.abc import Callable
from pathlib import PureWindowsPath
from typing import Any

import tomlkit
from msgspec import Struct
from tomlkit.items import InlineTable, Item, String, StringType, Table, Trivia

from grader.common.errors import AssignmentError
from grader.kinds import KINDS, Kinds
from grader.kinds.cases import build_case
from grader.kinds.editing import CaseTable, NamesInputs
from grader.loading import load as loading
from grader.model.assignment import Case, Exercise

_INPUT_MAPPERS = [kind.map_inputs for kind in KINDS if issubclass(kind, NamesInputs)]


class Example(Struct, frozen=True):
    """A generated [[case]] table, the input files that came with it, and the resulting case."""

    table: dict[str, Any]
    files: dict[str, bytes]
    case: Case


class ExampleParser:
    """Parses what a strategy or a generator yields: a [[case]] table as a dict, plus `files`."""

    def __init__(self, exercise: Exercise) -> None:
        self._kinds = Kinds(exercise)
        self._settings = loading.settings(exercise.folder)

    def parse(self, raw: object) -> Example:
        if not isinstance(raw, dict):
            raise AssignmentError(f"an example must be a dict, like a [[case]] table: {raw!r:.80}")
        table = {"name": "example", **raw}
        files = {}
        for name, content in table.pop("files", {}).items():
            path = PureWindowsPath(name)
            if path.anchor or ".." in path.parts:
                raise AssignmentError(f"an example's file must have a relative path, not {path}")
            files[name] = content.encode() if isinstance(content, str) else content
        return Example(table, files, build_case(table, self._kinds, self._settings, files))


def map_inputs(table: CaseTable, rename: Callable[[str], str]) -> dict[str, Any]:
    """A copy of the table, with `rename` applied to the path of each input file."""
    copy = dict(table)
    if "inputs" in table:
        copy["inputs"] = list(map(rename, table["inputs"]))
    for mapper in _INPUT_MAPPERS:
        copy |= mapper(table, rename)
    return copy


def inputs(table: CaseTable) -> list[str]:
    """The paths of the files that the case reads."""
    paths = []

    def collect(path: str) -> str:
        paths.append(path.replace("\\", "/"))
        return path

    map_inputs(table, collect)
    return paths


def as_table(table: CaseTable) -> Table:
    """The case for a [[case]] heading, with each value on one line."""
    written = tomlkit.table()
    written.update(as_inline_table(table))
    return written


def as_inline_table(table: CaseTable) -> InlineTable:
    """The case for a `case = [...]` array. Raises AssignmentError if TOML can't hold it."""
    written = tomlkit.inline_table()
    for key, value in table.items():
        try:
            written[key] = _item(value)
        except ValueError as error:
            raise AssignmentError(
                f"case {table['name']!r}: its `{key}` can't be written to assignment.toml, "
                f"because TOML has no way to hold {error}"
            ) from None
    return written


def _item(value: object) -> Item:
    """Stricter than tomlkit, which would change an argument by turning a tuple into a list."""
    if type(value) is list:
        array = tomlkit.array()
        array.extend(_item(member) for member in value)
        return array
    if type(value) is dict:
        table = tomlkit.inline_table()
        for key, member in value.items():
            if type(key) is not str:
                raise ValueError(f"the key {key!r:.60}. Use strings as keys")
            table[key] = _item(member)
        return table
    if type(value) is str:
        return _string(value)
    if type(value) in (bool, int, float):
        scalar: Item = tomlkit.item(value)
        return scalar
    kind = "None" if value is None else f"the {type(value).__name__} {value!r:.60}"
    raise ValueError(f"{kind}. Use strings, numbers, booleans, lists and dicts")


def _string(value: str) -> String:
    if any("\ud800" <= character <= "\udfff" for character in value):
        raise ValueError(f"{value!r:.60}, which is not valid Unicode")
    # tomlkit writes the escape character as TOML 1.1 does, which Python's reader refuses.
    parts = [tomlkit.string(part).as_string()[1:-1] for part in value.split("\x1b")]
    return String(StringType.SLB, value, "\\u001b".join(parts), Trivia())


def serialize(document: tomlkit.TOMLDocument, tables: list[dict[str, Any]]) -> bytes:
    """The document as a file. Raises AssignmentError unless its cases parse back to `tables`."""
    content = tomlkit.dumps(document).rstrip() + "\n"
    try:
        read_back = tomllib.loads(content).get("case", [])
    except tomllib.TOMLDecodeError as error:
        raise AssignmentError(f"the cases can't be written as TOML: {error}") from None
    if repr(read_back) != repr(tables):  # Unlike ==, this tells 1 from 1.0, and matches nan.
        raise AssignmentError("the cases can't be written as TOML without changing them")
    return content.encode()
