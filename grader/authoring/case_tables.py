"""[[case]] tables as plain dicts: the files that they read, and how they are written as TOML.

`new`, `reseed` and the kit's packing use this when they rewrite an assignment.toml.
"""

import tomllib
from collections.abc import Callable, Mapping
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Item, String, StringType, Table, Trivia

from grader.common.errors import AssignmentError

CaseTable = Mapping[str, Any]


def with_inputs_renamed(table: CaseTable, rename: Callable[[str], str]) -> dict[str, Any]:
    """A copy of the table, in which `rename` has been applied to the path of each input."""

    def renamed(argument: object) -> object:
        if isinstance(argument, list):
            return [renamed(item) for item in argument]
        match argument:
            case {"input": str(path), **others} if not others:
                return {"input": rename(path)}
        return argument

    copy = dict(table)
    if "input" in table:
        copy["input"] = rename(table["input"])
    if "inputs" in table:
        copy["inputs"] = [rename(path) for path in table["inputs"]]
    if "args" in table:
        copy["args"] = renamed(table["args"])
    return copy


def inputs(table: CaseTable) -> list[str]:
    """The paths of the files that the case reads."""
    paths = []

    def note(path: str) -> str:
        paths.append(path.replace("\\", "/"))
        return path

    with_inputs_renamed(table, note)
    return paths


def as_table(table: CaseTable) -> Table:
    """The case for a [[case]] heading, with each value on one line."""
    written = tomlkit.table()
    written.update(as_inline_table(table))
    return written


def as_inline_table(table: CaseTable) -> InlineTable:
    """The case for a `case = [...]` array. A value that TOML can't hold is refused."""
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
    """tomlkit alone would turn a tuple into a list, and so change what the function is given."""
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


def checked_text(document: tomlkit.TOMLDocument, tables: list[dict[str, Any]]) -> bytes:
    """The document as a file, once it is certain that its cases read back as `tables`."""
    content = tomlkit.dumps(document).rstrip() + "\n"
    try:
        read_back = tomllib.loads(content).get("case", [])
    except tomllib.TOMLDecodeError as error:
        raise AssignmentError(f"the cases can't be written as TOML: {error}") from None
    if repr(read_back) != repr(tables):  # Unlike ==, this tells 1 from 1.0, and matches nan.
        raise AssignmentError("the cases can't be written as TOML without changing them")
    return content.encode()
