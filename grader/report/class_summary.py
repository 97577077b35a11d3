"""What `grader grade` prints about a class when it is done."""

from collections.abc import Sequence

from grader.common import text
from grader.engine.history import Move
from grader.report import terminal
from grader.report.overview import Overview, Row

_MOST_SYMPTOMS = 10
_REMARK_WIDTH = 100


def show(overview: Overview, moves: Sequence[Move]) -> None:
    _show_alerts(overview)
    _show_students(overview)
    symptoms = [
        f"{text.count(len(group.rows), 'student')}: {group.words} [{group.symptom.id}]"
        for group in overview.shared_symptoms
    ]
    terminal.show_list("Symptoms", symptoms, _MOST_SYMPTOMS)
    concerns = [
        f"{row.id}: {'; '.join(concern.words for concern in row.concerns)}"
        for row in overview.needs_a_look
    ]
    terminal.show_list("Needs a look", concerns)
    terminal.show_list("Scores that moved", [str(move) for move in moves])
    if overview.alerts:  # The list of a large class has pushed them off the screen.
        alerts = text.count(len(overview.alerts), "alert")
        terminal.say(f"\nSee the {alerts} at the top before you give out grades.", "bold yellow")


def _show_alerts(overview: Overview) -> None:
    if not overview.alerts:
        return
    terminal.say("\nAlerts:", "bold yellow")
    for alert in overview.alerts:
        terminal.say(f"  {text.one_line(alert.finding)}", "yellow")
        terminal.say(f"    Who: {text.one_line(text.listing(alert.students, 5))}")
        terminal.say(f"    {text.one_line(alert.advice)}")
    terminal.say()


def _show_students(overview: Overview) -> None:
    out_of = text.number(overview.max_score)
    lines = []
    for row in overview.rows:
        score = "error" if row.score is None else f"{text.number(row.score)}/{out_of}"
        lines.append([row.id, score, row.tally, text.shorten(row.remark, _REMARK_WIDTH)])
    colours = [_colour(row) for row in overview.rows]
    terminal.table(["Student", "Score", "Cases", "Remark"], lines, colours)


def _colour(row: Row) -> str:
    if row.all_passed:
        return "green"
    return "yellow" if row.score else "red"
