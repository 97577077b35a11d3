"""Fills in the sheet that an LMS gave out. Only grade and comment cells change."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import ROUND_HALF_UP, Decimal
from unicodedata import normalize

from grader.common import text
from grader.common.errors import UsageError
from grader.common.results import SubmissionResult
from grader.report.overview import tally
from grader.report.results_json import Results
from grader.report.sheets import Row, Sheet, inert, parse_number

# Moodle's headings in English and Italian. For any other language, the TA names the columns.
_IDENTIFIER = "Identifier", "Identificativo"
_GRADE = "Grade", "Valutazione", "Voto"
_MAXIMUM = "Maximum Grade", "Valutazione massima", "Voto massimo"
_COMMENT = "Feedback comments", "Commenti di feedback", "Commenti feedback", "Commenti", "Commento"
_NAME = "Full name", "Nome completo", "Nome"
_SCALE = "Scale", "Scala"
_EDITABLE = "Grade can be changed", "La valutazione può essere cambiata"
_CANVAS_IDS = "SIS User ID", "SIS Login ID"


@dataclass(frozen=True)
class Options:
    grade_column: str | None = None
    comment_column: str | None = None
    scale: bool | None = None  # None: refuse if the sheet's maximum is not the assignment's


@dataclass
class Outcome:
    filled: int = 0
    without_submission: list[str] = field(default_factory=list)
    without_row: list[str] = field(default_factory=list)
    left_alone: list[str] = field(default_factory=list)
    participants: dict[str, str] = field(default_factory=dict)  # Moodle's number for each id


def fill_moodle(sheet: Sheet, results: Results, options: Options) -> Outcome:
    named = [options.grade_column] if options.grade_column else _GRADE
    header, rows = _table(sheet, named, "Name it with --grade-column")
    grade = _required(sheet, header, named)
    comment = _column(header, _COMMENT)
    if options.comment_column:
        comment = _required(sheet, header, [options.comment_column])
    if comment == grade:
        raise UsageError("the grade and the comment need a column each")
    if _column(header, _SCALE) is not None:
        raise UsageError(f"{sheet.path} is graded by a scale of words. Set Moodle to use points")
    maximum, editable = (_column(header, names) for names in (_MAXIMUM, _EDITABLE))
    if maximum is None:
        maximum = grade + 1  # where Moodle puts it, in every language
    identifier, name = _column(header, _IDENTIFIER) or 0, _column(header, _NAME) or 1

    # A team's number could be some participant's too, so teams are matched by name alone.
    details = range(name + 1, grade)  # The group's column is among these, in any language.
    teams = {_folded(row[column]) for row in rows for column in details} - {""}
    teams -= {_folded(row[name]) for row in rows}
    index = _Index(results.submissions, "moodle", rows, range(name, max(grade, name + 1)), teams)
    italian = _folded(header[identifier]) == _folded(_IDENTIFIER[1])
    filler = _Filler(sheet, results, options, [maximum, grade], comma=italian)
    participants = {}
    for row in rows:
        number = row[identifier][len(row[identifier].rstrip("0123456789")) :]
        result = index.by_number(number) or index.by_words(row)
        result = result or next(filter(None, (index.by_team(row[c]) for c in details)), None)
        locked = editable is not None and _folded(row[editable]) == "no"
        top = parse_number(row[maximum])
        who = f"{row[name]} ({row[identifier]})"
        filled = filler.fill(row, grade, who, result, top, "Moodle has locked the grade" * locked)
        if filled and result and comment is not None:
            sheet.set(row, comment, _comment(result))
        if result:
            participants[result.id] = number
    return replace(filler.finish(), participants=participants)


def fill_canvas(sheet: Sheet, results: Results, options: Options) -> Outcome:
    header, rows = _table(sheet, ["ID"], "Use the gradebook that Canvas exports")
    identifier = _required(sheet, header, ["ID"])
    grade = _canvas_column(sheet, header, options.grade_column, results)
    # "Points Possible", in any language, is the first row that has a number and no student.
    maxima = (parse_number(row[grade]) for row in rows if not row[identifier])
    top = next((maximum for maximum in maxima if maximum is not None), None)
    logins = [column for name in _CANVAS_IDS if (column := _column(header, [name])) is not None]
    filler = _Filler(sheet, results, options, [grade, *range(grade + 1, len(header.raw))])
    students = [row for row in rows if row[identifier]]
    index = _Index(results.submissions, "canvas", students, [*logins, 0], set())
    for row in students:
        result = index.by_number(re.sub(r"[.,]0+$", "", row[identifier])) or index.by_words(row)
        excused = "excused in Canvas" * (row[grade].upper() == "EX")
        filler.fill(row, grade, f"{row[0]} ({row[identifier]})", result, top, excused)
    return filler.finish()


class _Index:
    """Finds a row's submission: by the LMS's own number, or else by a login or a unique name."""

    def __init__(
        self,
        submissions: Sequence[SubmissionResult],
        platform: str,
        rows: list[Row],
        columns: Sequence[int],
        teams: set[str],
    ) -> None:
        self._columns = columns
        self._rows_with = Counter(word for row in rows for word in self._names(row))
        self._numbers = defaultdict(list)
        self._teams = defaultdict(list)
        self._words = defaultdict(list)
        for result in submissions:
            if result.origin.platform != platform:
                self._words[_folded(result.id)].append(result)
            elif _folded(result.name) not in teams:
                self._numbers[result.origin.id].append(result)
            else:
                self._teams[_folded(result.name)].append(result)

    def by_number(self, number: str) -> SubmissionResult | None:
        return _only(self._numbers[number]) if number else None

    def by_team(self, team: str) -> SubmissionResult | None:
        return _only(self._teams[_folded(team)])

    def by_words(self, row: Row) -> SubmissionResult | None:
        unique = (word for word in self._names(row) if self._rows_with[word] == 1)
        return next(filter(None, (_only(self._words[word]) for word in unique)), None)

    def _names(self, row: Row) -> list[str]:
        cells = [_folded(row[column]) for column in self._columns if row[column]]
        return list(dict.fromkeys(cells + [cell.partition("@")[0] for cell in cells]))


class _Filler:
    def __init__(
        self,
        sheet: Sheet,
        results: Results,
        options: Options,
        numeric: list[int],
        *,
        comma: bool = False,
    ) -> None:
        self._sheet = sheet
        self._results = results
        self._scale = options.scale
        usual = "," if comma or sheet.separator == ";" else "."
        self._mark = sheet.decimal_mark(numeric) or usual
        self._matched: set[str] = set()
        self._outcome = Outcome()

    def fill(
        self,
        row: Row,
        column: int,
        who: str,
        result: SubmissionResult | None,
        maximum: Decimal | None,
        obstacle: str,
    ) -> bool:
        if not result:
            self._outcome.without_submission.append(who)
            return False
        self._matched.add(result.id)
        if result.score is None or obstacle:
            self._outcome.left_alone.append(f"{who}: {obstacle or 'the grader failed'}")
            return False
        score = self._scaled(result.score, result.max_score, maximum)
        self._sheet.set(row, column, text.number(score).replace(".", self._mark))
        self._outcome.filled += 1
        return True

    def finish(self) -> Outcome:
        ids = [result.id for result in self._results.submissions]
        self._outcome.without_row = [name for name in ids if name not in self._matched]
        if not self._matched:
            raise UsageError(
                f"no row of {self._sheet.path} matches a submission, such as {ids[0]!r}. "
                "Is it the sheet of this assignment?"
            )
        return self._outcome

    def _scaled(self, score: Decimal, out_of: Decimal, maximum: Decimal | None) -> Decimal:
        if self._scale and not (maximum and out_of):
            raise UsageError(f"--scale needs a maximum, and {self._sheet.path} gives none")
        if not maximum or maximum == out_of or self._scale is False:
            return score
        if self._scale is None:
            raise UsageError(
                f"the sheet is out of {text.number(maximum)}, and the assignment out of "
                f"{text.number(out_of)}. Say --scale to convert the scores, or --no-scale"
            )
        return (score * maximum / out_of).quantize(Decimal("0.01"), ROUND_HALF_UP)


def _only(found: list[SubmissionResult]) -> SubmissionResult | None:
    return found[0] if len(found) == 1 else None


def _folded(words: str) -> str:
    return " ".join(normalize("NFKC", words).casefold().replace("_", " ").split())


def _column(header: Row, names: Sequence[str]) -> int | None:
    headings = [_folded(cell) for cell in header.cells]
    return next((headings.index(n) for n in map(_folded, names) if n in headings), None)


def _required(sheet: Sheet, header: Row, names: Sequence[str]) -> int:
    if (column := _column(header, names)) is None:
        raise UsageError(f"{sheet.path} has no column {names[0]!r}")
    if [_folded(cell) for cell in header.cells].count(_folded(header[column])) > 1:
        raise UsageError(f"{sheet.path} has more than one column {header[column]!r}")
    return column


def _table(sheet: Sheet, names: Sequence[str], advice: str) -> tuple[Row, list[Row]]:
    """The row of headings, which has one of these names, and the rows below that have content."""
    for number, row in enumerate(sheet.rows[:20]):
        if _column(row, names) is not None:
            below = sheet.rows[number + 1 :]
            return row, [other for other in below if any(other.cells) and other.cells != row.cells]
    found = text.listing([cell for row in sheet.rows[:1] for cell in row.cells], 15)
    raise UsageError(f"{sheet.path} has no column {names[0]!r}. {advice}. Its headings: {found}")


def _canvas_column(sheet: Sheet, header: Row, asked: str | None, results: Results) -> int:
    titles = {
        column: re.sub(r"\s*\(\d+\)$", "", cell)
        for column, cell in enumerate(header.cells)
        if re.search(r"\(\d+\)$", cell)
    }
    if asked and _column(header, [asked]) is not None:
        return _required(sheet, header, [asked])
    wanted = {_folded(name) for name in ([asked] if asked else [results.title, results.assignment])}
    fitting = [column for column, title in titles.items() if _folded(title) in wanted]
    if len(fitting) == 1:
        return fitting[0]
    offer = text.listing([repr(header[column]) for column in titles], 30) or "no assignment"
    raise UsageError(f"say which column to fill, with --grade-column. {sheet.path} has {offer}")


def _comment(result: SubmissionResult) -> str:
    """Moodle shows a comment as HTML. Like all feedback, it tells nothing of hidden cases."""
    public = SubmissionResult(result.id, tuple(result.public))
    parts = [f"Public cases: {tally(public)}." if public.cases else "", result.hint]
    parts += [result.override.reason] if result.override else []
    words = " ".join(filter(None, parts))
    return inert(words.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))
