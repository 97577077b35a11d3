"""The class page, and the class list that the TA's pages search, filter and sort."""

from collections.abc import Iterable
from typing import Any

from grader.report import page_parts
from grader.report.html import page_name, render
from grader.report.overview import Overview, Row
from grader.run.config import GradingConfig

ROSTER = "roster.js"


def class_page(config: GradingConfig, overview: Overview) -> bytes:
    rows = {row.id: row for row in overview.rows}
    return render(
        "class.html",
        config=config,
        assignment=config.assignment,
        overview=overview,
        picture_links=page_parts.picture_links,
        alert_rows=[[rows[student] for student in alert.students] for alert in overview.alerts],
        roster=_roster(overview),
    )


def roster_script(overview: Overview) -> bytes:
    """The class list, from which a TA's page for one student finds the previous and the next."""
    return render(ROSTER, roster=_roster(overview))


def _roster(overview: Overview) -> dict[str, Any]:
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
    add("look", "Needs a look", overview.needs_a_look)
    add("failing", "Failed a case", failing)
    add("alone", "Failed like nobody else", [row for row in failing if row.id not in in_a_group])
    add("passed", "Passed every case", [row for row in rows if row.all_passed])
    add("zero", "Scored 0", [row for row in rows if row.score == 0])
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
            "score": -1 if row.score is None else float(row.score),
            "passes": row.passes,
            "remark": row.remark,
            # Searches look here too.
            "more": " ".join([row.tally, *row.comments, *symptom_ids[row.id]]),
        }
        for row in rows
    ]
    return {"students": students, "filters": filters}
