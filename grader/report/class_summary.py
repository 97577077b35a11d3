"""What `grader grade` prints about a class when it is done."""

from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from grader.common import shell, text
from grader.report import terminal
from grader.report.overview import Overview, Row, score_text
from grader.review.history import Move

_MAX_STUDENTS = 50  # A longer table would push all that matters off the screen.
_MAX_SYMPTOMS = 10
_REMARK_WIDTH = 100


def show(overview: Overview, moves: Sequence[Move]) -> None:
    _show_alerts(overview)
    if len(overview.rows) <= _MAX_STUDENTS:
        _show_students(overview)
    else:
        _show_statistics(overview)
    symptoms = [
        f"{text.count(len(group.rows), 'student')}: {group.words} [{group.symptom.id}]"
        for group in overview.shared_symptoms
    ]
    terminal.show_list("Symptoms", symptoms, _MAX_SYMPTOMS)
    concerns = [
        f"{row.id}: {'; '.join(concern.words for concern in row.concerns)}"
        for row in overview.needs_a_look
    ]
    terminal.show_list("Needs a look", concerns)
    if overview.roster:
        terminal.show_list("Check against the roster", overview.roster.problems, None)
        terminal.show_list("Handed in nothing, and given no grade", overview.roster.absent, None)
    # A new rubric item takes away every grade at once. `show_marking_to_do` says that in a line.
    unmarked = {row.id for row in overview.rows if row.unmarked}
    moved = [str(move) for move in moves if move.id not in unmarked]
    terminal.show_list("Scores that moved", moved)
    if overview.alerts:  # The lists may have pushed them off the screen.
        terminal.say("\nRead the alerts at the top before you give out grades.", "bold yellow")


def show_marking_to_do(overview: Overview, folder: Path) -> None:
    """One sentence however many are unmarked, as a whole class is at first."""
    if unmarked := [row for row in overview.rows if row.unmarked]:
        items = list(dict.fromkeys(item for row in unmarked for item in row.unmarked))
        terminal.say(
            f"No grade yet for {text.count(len(unmarked), 'submission')}, until a person marks "
            f"{text.listing(items, 5)}. Run: {review_command(folder)}",
            "bold",
        )


def review_command(folder: Path) -> str:
    return shell.command("grader", "review", str(folder), "--marker", "YOUR_NAME")


def _show_alerts(overview: Overview) -> None:
    if not overview.alerts:
        return
    terminal.say("\nAlerts:", "bold yellow")
    for alert in overview.alerts:
        terminal.say(f"  {text.one_line(alert.finding)}", "yellow")
        terminal.say(f"    Who: {text.one_line(text.listing(alert.students, 5))}")
        terminal.say(f"    {text.one_line(alert.advice)}")
    terminal.say()


def _show_statistics(overview: Overview) -> None:
    passed = sum(row.all_passed for row in overview.rows)
    zeros = overview.scores.count(Decimal(0))
    without_file = sum(not row.has_file for row in overview.rows)
    label = "Median on the cases" if overview.is_being_marked else "Median"
    terminal.say(
        f"{label}: {score_text(overview.median)} of {text.number(overview.out_of)}. "
        f"Passed every case: {passed:,}. Scored 0: {zeros:,}. No file: {without_file:,}."
    )
    if not overview.is_being_marked:
        terminal.say("Every student's score is in grades.csv, and in the report.")


def _show_students(overview: Overview) -> None:
    out_of = text.number(overview.max_score)
    lines = []
    for row in overview.rows:
        score = "error"
        if row.score is not None:
            score = f"{text.number(row.score)}/{out_of}"
        elif row.is_held:
            score = "held"
        elif row.unmarked and row.earned is not None:
            so_far = row.earned + sum(item.points or 0 for item in row.rubric)
            score = f"({text.number(so_far)}+?)/{out_of}"
        lines.append([row.id, score, row.tally, text.shorten(row.remark, _REMARK_WIDTH)])
    colours = [_colour(row) for row in overview.rows]
    terminal.table(["Student", "Score", "Cases", "Remark"], lines, colours)


def _colour(row: Row) -> str:
    if row.all_passed:
        return "green"
    return "yellow" if row.score or (row.unmarked and row.earned) else "red"
