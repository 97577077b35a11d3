"""What `grader grade` prints about a class when it is done."""

from collections.abc import Sequence

from grader.common import text
from grader.engine.history import Move
from grader.report import terminal
from grader.report.overview import Overview, Row


def show(overview: Overview, moves: Sequence[Move]) -> None:
    out_of = text.number(overview.max_score)
    lines = []
    for row in overview.rows:
        score = "error" if row.score is None else f"{text.number(row.score)}/{out_of}"
        lines.append([row.id, score, row.tally, row.remark])
    colours = [_colour(row) for row in overview.rows]
    terminal.table(["Student", "Score", "Cases", "Remark"], lines, colours)
    terminal.show_list("Needs a look", [f"{row.id}: {what}" for row, _, what in overview.attention])
    terminal.show_list("Scores that moved", [str(move) for move in moves])


def _colour(row: Row) -> str:
    if row.all_passed:
        return "green"
    return "yellow" if row.score else "red"
