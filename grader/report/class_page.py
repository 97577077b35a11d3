"""The class page, and the class list that the TA's pages search, filter and sort."""

from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from grader.report import page_parts
from grader.report.html import page_name, render
from grader.report.marking_view import MarkingView
from grader.report.overview import Overview, Row
from grader.run.config import GradingConfig

ROSTER = "roster.js"


class MarkerProgress(NamedTuple):
    name: str
    marked: int  # of their share, if they have one
    share: int


class ItemProgress(NamedTuple):
    """How far one rubric item is marked."""

    name: str
    points: Decimal
    marked: int
    left: int  # for the marker who reads the page
    markers: list[MarkerProgress]


def class_page(
    title: str,
    overview: Overview,
    marking: MarkingView | None = None,
    config: GradingConfig | None = None,
) -> bytes:
    """With `marking` the page has forms. With `config` it says how the class was graded."""
    rows = {row.id: row for row in overview.rows}
    roster = _roster(overview, marking)
    return render(
        "class_page.html",
        title=title,
        config=config,
        marking=marking,
        overview=overview,
        progress=list(_progress(overview.rows, marking.marker if marking else "")),
        picture_links=page_parts.picture_links,
        alert_rows=[[rows[student] for student in alert.students] for alert in overview.alerts],
        roster=roster,
        pages={student["id"]: student["page"] for student in roster["students"]},
    )


def roster_script(overview: Overview, marking: MarkingView | None = None) -> bytes:
    """The class list, from which a TA's page for one student finds the previous and the next."""
    return render(ROSTER, roster=_roster(overview, marking))


def _progress(rows: list[Row], reader: str) -> Iterator[ItemProgress]:
    shares = Counter(row.assigned_to for row in rows if row.assigned_to)
    for position, item in enumerate(rows[0].rubric if rows else ()):
        waiting = [row for row in rows if item.name in row.unmarked]
        given = Counter(mark.by for row in rows for mark in row.rubric[position].marks)
        left = Counter(row.assigned_to for row in waiting)
        markers = [
            MarkerProgress(name, shares[name] - left[name], shares[name])
            if name in shares
            else MarkerProgress(name or "overrides.toml", given[name], 0)
            for name in sorted(shares | given)
        ]
        readers_left = left[reader] + left[""] if reader in shares else len(waiting)
        yield ItemProgress(
            item.name, item.max_points, len(rows) - len(waiting), readers_left, markers
        )


def _roster(overview: Overview, marking: MarkingView | None) -> dict[str, Any]:
    """The class list as data for the pages' scripts, which search, filter and sort it.

    `students` is in the order of the rows, and a filter's `members` are positions in it.
    """
    rows = overview.rows
    positions = {row.id: position for position, row in enumerate(rows)}
    filters = {}

    def add(key: str, label: str, members: Iterable[Row], *, in_menu: bool = True) -> None:
        found = [positions[row.id] for row in members]
        filters[key] = {"label": label, "members": found, "inMenu": in_menu and bool(found)}

    in_a_group = {row.id for group in overview.shared_symptoms for row in group.rows}
    failing = [row for row in rows if not row.all_passed]
    if marking:
        mine = [row for row in rows if row.assigned_to == marking.marker]
        add("mine", "Mine", mine)
        add("mine-unmarked", "Mine, unmarked", [row for row in mine if row.unmarked])
    add("unmarked", "Unmarked", [row for row in rows if row.unmarked])
    add("disputed", "Disputed", [row for row in rows if row.disputed])
    add("changed", "Changed since marked", [row for row in rows if row.changed])
    add("no-score", "No score yet", [row for row in rows if row.score is None])
    add("look", "Needs a look", overview.needs_a_look)
    add("failing", "Failed a case", failing)
    add("alone", "Failed like nobody else", [row for row in failing if row.id not in in_a_group])
    add("passed", "Passed every case", [row for row in rows if row.all_passed])
    add("zero", "Scored 0", [row for row in rows if overview.counted_score(row) == 0])
    add("no-file", "No file to grade", [row for row in rows if not row.has_file])
    add("late", "Late", [row for row in rows if row.late])
    add("adjusted", "Commented on or adjusted", [row for row in rows if row.adjusted])
    for number, alert in enumerate(overview.alerts, 1):
        members = [rows[positions[student]] for student in alert.students]
        add(f"alert-{number}", f"Alert {number}: {alert.kind}", members)
    symptom_ids: dict[str, list[str]] = {row.id: [] for row in rows}
    for group in sorted(overview.groups.values(), key=lambda group: -len(group.rows)):
        add(group.symptom.id, group.words, group.rows, in_menu=len(group.rows) > 1)
        for row in group.rows:
            symptom_ids[row.id].append(group.symptom.id)

    students = [
        {
            "id": row.id,
            "name": row.label,
            "page": page_name(row.id),
            "score": _score_to_sort_by(row),
            "passes": row.passes,
            "remark": row.remark,
            # Searches look here too.
            "more": " ".join([row.tally, *row.comments, *symptom_ids[row.id]]),
        }
        for row in rows
    ]
    if marking:
        ranks = {student: rank for rank, student in enumerate(marking.order)}
        for row, student in zip(rows, students, strict=True):
            first_alike = (marking.groups.get(row.id) or [row.id])[0]
            student.update(structure=ranks.get(row.id, 0), group=positions[first_alike])
    return {"students": students, "filters": filters}


def _score_to_sort_by(row: Row) -> float:
    """The number that the row shows."""
    score = row.so_far if row.unmarked else row.score
    return -1 if score is None else float(score)
