"""Turns a notebook's questions into [[case]] tables."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from grader.common.errors import AssignmentError
from grader.notebooks.check_runs import code_of
from grader.notebooks.model import Check, Question


def rounded(points: float) -> Decimal:
    return round(Decimal(str(points)), 6).normalize() + 0


def for_questions(questions: Sequence[Question], seconds: float) -> list[dict[str, Any]]:
    """A case's checks are under `collected`. The public cases come first, to form one batch."""
    tables = []
    for question in questions:
        for check in question.checks:
            try:
                code_of(check)
            except ValueError as error:
                raise AssignmentError(f"{check.name} is not a valid doctest: {error}") from None
        # Rounding the running total makes three thirds add up to 1.
        total = 0.0
        for name, checks, points in _cases_of(question):
            before, total = total, total + points
            table: dict[str, Any] = {"name": name, "group": question.name, "collected": checks}
            table |= {"points": rounded(total) - rounded(before), "limits": {"seconds": seconds}}
            tables.append(table | {"hidden": any(check.hidden for check in checks)})
    return sorted(tables, key=lambda table: bool(table["hidden"]))


def _cases_of(question: Question) -> Iterator[tuple[str, tuple[Check, ...], float]]:
    """Each case's name, checks and points, with the public ones first."""
    if not question.all_or_nothing:
        for check in sorted(question.checks, key=lambda check: check.hidden):
            yield check.name, (check,), check.points
        return
    # The hidden case has all the points, as a public case's score would give its result away.
    public = tuple(check for check in question.checks if not check.hidden)
    has_hidden = public != question.checks
    if public:
        yield question.name, public, 0 if has_hidden else question.points
    if has_hidden:
        yield f"{question.name} hidden", question.checks, question.points
