"""Builds the edits that `decision_files.edit` applies to one table of a marker's file."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

import tomlkit

from grader.assignment import schema
from grader.common import text
from grader.review.decision_files import Edit
from grader.review.disputes import Entry
from grader.review.tables import NoteEntry


def now() -> datetime:
    return datetime.now().astimezone().replace(microsecond=0)


def set_keys(keys: Mapping[str, object], overrule: Iterable[Entry] = ()) -> Edit:
    """An empty value removes its key. If only stamps are left, they go too."""

    def edit(table: Any) -> None:
        for key, value in keys.items():
            if value is None or value in ("", []) or value is False:
                table.pop(key, None)
            else:
                table[key] = _toml(value)
        _extend(table, "overrules", [entry.code for entry in overrule])
        if table.keys() <= {"when", "work", "overrules"}:
            table.clear()

    return edit


def set_mark(
    item: str,
    points: Decimal | None,
    version: str,
    overrule: Iterable[Entry],
    out_of: Decimal | None = None,
) -> Edit:
    def edit(table: Any) -> None:
        if points is not None:
            marks = table.setdefault("marks", tomlkit.inline_table())
            keys = {"points": points, "out_of": out_of, "when": now(), "work": version}
            marks[item] = _toml({key: each for key, each in keys.items() if each is not None})
            _extend(table, "overrules", [entry.code for entry in overrule])
        elif item in table.get("marks", {}):
            del table["marks"][item]
            if not table["marks"]:
                del table["marks"]

    return edit


def replace_note(old_id: str, new: NoteEntry | None) -> Edit:
    """Remove the note with the old id, if there is one, and add the new one, if there is one."""

    def edit(table: Any) -> None:
        notes = table.setdefault("notes", tomlkit.array().multiline(True))
        for index in reversed(range(len(notes))):
            if schema.validate(NoteEntry, notes[index].unwrap()).id in (old_id, new and new.id):
                del notes[index]
        if new:
            keys = _toml(new.as_written() | {"when": now()})
            notes.append(keys if isinstance(notes, tomlkit.items.Array) else keys.unwrap())
        if not notes:
            del table["notes"]

    return edit


def add_releases(codes: Sequence[str]) -> Edit:
    return partial(_extend, key="release", codes=codes)


def _extend(table: Any, key: str, codes: Sequence[str]) -> None:
    if codes:
        old = table.get(key, [])
        table[key] = list(dict.fromkeys([*([old] if isinstance(old, str) else old), *codes]))


def _toml(value: object) -> Any:
    if isinstance(value, Decimal):
        # What is not a plain number is written as text, for the reader to refuse by its key.
        is_plain = value.is_finite() and abs(value.adjusted()) < 20
        return tomlkit.value(text.number(value)) if is_plain else str(value)
    if isinstance(value, str):
        return text.printable(value)
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _toml(item) for key, item in value.items()})
        return table
    return value
