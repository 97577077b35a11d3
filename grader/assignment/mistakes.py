"""Known mistakes: each is a hint, and a patch that turns the reference into that mistake."""

from collections import Counter
from pathlib import Path

from grader.assignment import schema
from grader.assignment.model import Mistake
from grader.common.errors import AssignmentError


def read(path: Path) -> tuple[Mistake, ...]:
    listed = schema.validate(schema.MistakesFile, schema.read_toml(path), path).mistake
    for name, times in Counter(mistake.name for mistake in listed).items():
        if times > 1:
            raise AssignmentError(f"{path}: duplicate mistake {name!r}")
    return tuple(
        Mistake(m.name, " ".join(m.hint.split()), tuple((e.old, e.new) for e in m.patch))
        for m in listed
    )


def apply(mistake: Mistake, reference: str) -> str:
    for old, new in mistake.patch:
        if (times := reference.count(old)) != 1:
            raise AssignmentError(
                f"the patch of the mistake {mistake.name!r} must match the reference exactly "
                f"once, but this matches {times} times:\n  {old.strip()}"
            )
        reference = reference.replace(old, new)
    return reference
