"""The parts of a gradebook export that every LMS shares."""

import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal

from grader.common import text
from grader.common.errors import UsageError
from grader.lms.exported import as_stored
from grader.lms.interface import Export, Outcome
from grader.lms.sheets import Row, Sheet, normalized
from grader.model.results import SubmissionResult


def assignment_column(sheet: Sheet, header: Row, heading: re.Pattern[str], export: Export) -> int:
    """The column to fill, in a gradebook of many assignments.

    `heading` matches the heading of an assignment's column, and has a group called "title".
    """
    titles = {}
    for column, cell in enumerate(header.cells):
        found = heading.fullmatch(cell)
        if found:
            titles[column] = found["title"]
    asked = export.grade_column
    if asked and header.find([asked]) is not None:
        return sheet.column(header, [asked])
    wanted = {normalized(title) for title in ([asked] if asked else export.titles)}
    fitting = [column for column, title in titles.items() if normalized(title) in wanted]
    if len(fitting) == 1:
        return fitting[0]
    offer = text.listing([repr(header[column]) for column in titles], 30) or "no assignment"
    raise UsageError(f"say which column to fill, with --grade-column. {sheet.path} has {offer}")


def late_policy_warnings(lms: str, export: Export) -> list[str]:
    """Warns of late work that could lose its points twice."""
    penalised = [s for s in export.submissions if s.penalty and s.penalty.points and not s.holds]
    if not penalised:
        return []
    return [
        f"a late penalty is already taken off {text.count(len(penalised), 'grade')} in the "
        f"class. If {lms}'s own late policy is on for this assignment, turn it off, or the "
        "penalty is taken twice"
    ]


class GradeColumn:
    """Writes scores into one column, and records the rows that got none."""

    def __init__(
        self,
        sheet: Sheet,
        column: int,
        export: Export,
        numeric_columns: Sequence[int],
        *,
        decimal_comma: bool = False,
        comment_column: int | None = None,
    ) -> None:
        """Numbers are written like those in `numeric_columns`, if any of them has decimals."""
        self._sheet = sheet
        self._column = column
        self._comment_column = comment_column
        self._export = export
        usual_mark = "," if decimal_comma or sheet.separator == ";" else "."
        self._decimal_mark = sheet.decimal_mark(numeric_columns) or usual_mark
        self._matched: set[str] = set()
        self._shown: set[str] = set()
        self._above_maximum: list[str] = []
        self._outcome = Outcome()
        self._row_hash = ""  # of the row that is being filled, as it was given
        self._cleared: dict[tuple[Row, int], str] = {}  # by row and column

    def fill(
        self,
        row: Row,
        who: str,
        result: SubmissionResult | None,
        maximum: Decimal | None,
        locked: str = "",
        hold: str = "",
    ) -> bool:
        """Write the row's grade, if it can be written. Says whether the row now shows it.

        `locked` is why the LMS refuses any grade for the row. `hold` is why the TA must decide.
        """
        self._row_hash = text.digest([row[column] for column in range(len(row.cells))])
        self._clear_stale(row, who, result.id if result else None)
        if result is None:
            self._outcome.without_submission.append(who)
            return False
        self._matched.add(result.id)
        hold = "; ".join(result.holds) or hold
        if result.unmarked and not (locked or hold or result.has_error):
            return False  # The command names these in one line, as they may be the whole class.
        if locked or hold or result.score is None:
            why = locked or (f"held: {hold}" if hold else "the grader failed")
            self._outcome.left_alone.append(f"{who}: {why}")
            self._outcome.held |= not locked
            return False
        score = self._scaled(result.score, result.max_score, maximum)
        written = text.number(score).replace(".", self._decimal_mark)
        inherited = ""
        if old := self._export.earlier.inherited.get(result.id):
            inherited = text.number(self._scaled(old[0], result.max_score, maximum))
        if not self._write(row, self._column, who, result.id, "grade", written, inherited):
            return False
        if maximum and score > maximum:
            self._above_maximum.append(who)
        self._shown.add(result.id)
        self._outcome.filled += 1
        return True

    def comment(self, row: Row, column: int, who: str, student: str, comment: str) -> None:
        """Write the comment of the row that was just filled."""
        old = self._export.earlier.inherited.get(student)
        self._write(row, column, who, student, "comment", comment, old[1] if old else "")

    def _clear_stale(self, row: Row, who: str, student: str | None) -> None:
        """Empty the cells that were exported for another submission, as under a wrong roster."""
        earlier = self._export.earlier
        for what, column in ("grade", self._column), ("comment", self._comment_column):
            name = f"{what} of {who}"
            if column is not None and earlier.is_stale(name, row[column], self._row_hash, student):
                self._cleared[row, column] = f"{who}: the {what} {text.shorten(row[column], 40)!r}"
                self._sheet.set(row, column, "")

    def _write(
        self, row: Row, column: int, who: str, student: str, what: str, value: str, inherited: str
    ) -> bool:
        """Set a cell, unless a person has written in it. Says whether it now shows the value."""
        earlier, name, present = self._export.earlier, f"{what} of {who}", row[column]
        if earlier.is_ours(name, present, self._row_hash, inherited) or self._export.overwrite:
            self._sheet.set(row, column, value)
            earlier.add(name, value, self._row_hash, student)
        elif as_stored(present) != as_stored(value):
            self._outcome.kept.append(
                f"{who}: the {what} {text.shorten(present, 40)!r}, "
                f"where the grader has {text.shorten(value, 40)!r}"
            )
            return False
        return True

    def finish(
        self, above_maximum: str, advice: str = "Is it the sheet of this assignment?"
    ) -> Outcome:
        """The outcome of the export.

        `above_maximum` says what the LMS does with a grade above its maximum. `advice` ends the
        error that is raised if no row matched.
        """
        ids = [result.id for result in self._export.submissions]
        if not self._matched:
            raise UsageError(
                f"no row of {self._sheet.path} matches a submission, such as {ids[0]!r}. {advice}"
            )
        self._outcome.without_row = [name for name in ids if name not in self._matched]
        self._outcome.not_exported = self._matched - self._shown
        cleared = [said for (row, column), said in self._cleared.items() if not row[column]]
        if cleared:
            self._outcome.warnings.append(
                "these cells were cleared, because they were exported for a submission that the "
                "row no longer has. The LMS may ignore an empty cell, so check them there: "
                + "; ".join(cleared)
            )
        if self._above_maximum:
            self._outcome.warnings.append(
                f"these grades are above the sheet's maximum, and {above_maximum}: "
                + text.listing(self._above_maximum, 30)
            )
        return self._outcome

    def _scaled(self, score: Decimal, out_of: Decimal, maximum: Decimal | None) -> Decimal:
        scale = self._export.scale
        if scale and not (maximum and out_of):
            raise UsageError(f"--scale needs a maximum, and {self._sheet.path} gives none")
        if not maximum or maximum == out_of or scale is False:
            return score
        if scale is None:
            raise UsageError(
                f"the sheet is out of {text.number(maximum)}, and the assignment out of "
                f"{text.number(out_of)}. Say --scale to convert the scores, or --no-scale"
            )
        return (score * maximum / out_of).quantize(Decimal("0.01"), ROUND_HALF_UP)
