"""Refuses a change to a value that another tab or marker has changed since the page showed it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

from grader.api.marking import MarkingSession
from grader.common import text
from grader.common.errors import UsageError
from grader.marking import changes
from grader.review.tables import StudentDecision

_LABELS = {
    "add": "the added points",
    "deduct": "the deduction",
    "due": "the extension",
    "others": "another marker's mark",
    "points": "your mark",
}


def current_values(
    marks: MarkingSession, change: changes.Change, students: Sequence[str]
) -> dict[str, Any]:
    """What a new page would show in the fields of this change. For a group, it is the first's."""
    decisions = marks.decisions
    student = students[0] if students else ""
    own = decisions.student_tables(student).get(marks.marker) or StudentDecision()
    match change:
        case changes.Reusable():
            if not (note := decisions.reusable_notes.get(change.id)):
                raise UsageError("that reusable note has been removed")
            return {"text": note.text, "deduct": note.deduct}
        case changes.Comment() if change.symptom:
            # With no answer of the marker's own, the page shows another's, which this can't change.
            if not (table := decisions.symptom.get(change.symptom, {}).get(marks.marker)):
                return {}
            return {"comment": table.comment, "add": table.add}
        case changes.Comment():
            return {"comment": own.reason, "add": own.add, "score": own.score}
        case changes.Extension():
            timing = marks.results[student].timing if student else None
            return {"due": timing.due if timing and timing.extended else None}
        case changes.File():
            return {"files": own.files}
        case changes.Mark():
            given = {it.marker: it.value for it in decisions.mark_entries(student, change.item)}
            return {"points": given.pop(marks.marker, None), "others": given}
    return {}


def require_seen(seen: Mapping[str, Any], current: Mapping[str, Any]) -> None:
    for key in sorted(seen.keys() & current.keys()):
        try:
            is_same = _normalize(key, seen[key]) == _normalize(key, current[key])
        except (ArithmeticError, AttributeError, ValueError):
            raise UsageError(f"the change is not valid: `seen` has a bad {key}") from None
        if not is_same:
            label = _LABELS.get(key, f"the {key}")
            raise UsageError(f"{label} changed after you opened this page. Reload it")


def _normalize(key: str, value: Any) -> object:
    """A form's field and a file's value may spell the same thing differently."""
    if key == "others":
        return {marker: Decimal(str(points)) for marker, points in value.items()}
    if key == "files":
        return value or []
    if key in ("text", "comment"):
        return "".join(text.printable(str(value or "")).split())
    if key in ("add", "deduct"):
        return Decimal(str(value or 0))
    if value in (None, ""):
        return None
    if key == "due":
        return datetime.fromisoformat(str(value)).strftime("%Y-%m-%d %H:%M")
    return Decimal(str(value))
