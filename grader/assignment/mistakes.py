"""Known mistakes: each is a hint, and a patch that turns the reference into that mistake."""

from collections import Counter
from pathlib import Path

from grader.assignment import schema
from grader.assignment.model import Mistake
from grader.common.errors import AssignmentError


def read(path: Path) -> tuple[Mistake, ...]:
    """The known mistakes that a file lists."""
    tables = schema.validate(schema.MistakesFile, schema.read_toml(path), path).mistake
    for name, times in Counter(table.name for table in tables).items():
        if times > 1:
            raise AssignmentError(f"{path}: duplicate mistake {name!r}")
    return tuple(map(_mistake, tables))


def apply(mistake: Mistake, reference: str) -> str:
    """The reference's source, with the mistake made in it."""
    for old, new in mistake.patch:
        times = reference.count(old)
        if times != 1:
            raise AssignmentError(
                f"the patch of the mistake {mistake.name!r} must match the reference exactly "
                f"once, but this matches {times} times:\n  {old.strip()}"
            )
        reference = reference.replace(old, new)
    return reference


def _mistake(table: schema.Mistake) -> Mistake:
    hint = " ".join(table.hint.split())
    return Mistake(table.name, hint, tuple((edit.old, edit.new) for edit in table.patch))
