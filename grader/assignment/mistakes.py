"""Known mistakes: each is a hint, and a patch that turns the reference into that mistake."""

from collections import Counter
from pathlib import Path

from grader.assignment import schema
from grader.common import language
from grader.common.errors import AssignmentError
from grader.model.assignment import Mistake

_PART = ", only edit "


def read(path: Path) -> tuple[Mistake, ...]:
    """The known mistakes that a file lists."""
    tables = schema.validate(schema.MistakesFile, schema.read_toml(path), path).mistake
    for name, times in Counter(table.name for table in tables).items():
        if times > 1:
            raise AssignmentError(f"{path}: duplicate mistake {name!r}")
    return tuple(map(_mistake, tables))


def read_equivalents(path: Path) -> list[schema.Equivalent]:
    """The file's [[equivalent]] tables."""
    return schema.validate(schema.MistakesFile, schema.read_toml(path), path).equivalent


def apply(mistake: Mistake, reference: str) -> str:
    """Apply the mistake's patch to the reference's source."""
    for old, new in mistake.patch:
        times = reference.count(old)
        if times != 1:
            raise AssignmentError(
                f"the patch of the mistake {mistake.name!r} must match the reference exactly "
                f"once, but this matches {times} times:\n  {old.strip()}"
            )
        reference = reference.replace(old, new)
    return reference


def parts(mistake: Mistake) -> list[Mistake]:
    """Split a mistake with several edits into one mistake for each edit."""
    if len(mistake.patch) < 2:
        return []
    return [
        Mistake(f"{mistake.name}{_PART}{number}", mistake.hint, (edit,))
        for number, edit in enumerate(mistake.patch, 1)
    ]


def whole_name(name: str) -> str:
    """The name of the mistake that `parts` split, given a part's name. Others are unchanged."""
    return name.partition(_PART)[0]


def _mistake(table: schema.Mistake) -> Mistake:
    in_language = getattr(table, f"hint_{language.current()}", "") or table.hint
    hint = " ".join(in_language.split())
    return Mistake(table.name, hint, tuple((edit.old, edit.new) for edit in table.patch))
