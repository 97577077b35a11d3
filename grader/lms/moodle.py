"""Moodle: its "Download all submissions", and its offline grading worksheet.

A student's folder is called `Ada Quill_4711_assignsubmission_file`. The number is that of the
participant in this assignment or, in a team assignment, that of the group.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from unicodedata import normalize

from grader.common.errors import UsageError
from grader.lms import dates, matching
from grader.lms.gradebook import GradeColumn, late_policy_warnings
from grader.lms.interface import Claim, Export, Item, Lms, Outcome
from grader.lms.matching import AnySubmission, comparable
from grader.lms.sheets import Row, Sheet, normalized, parse_number
from grader.model.results import Origin, SubmissionResult

_ITEM = re.compile(
    r"(?P<prefix>(?P<name>.+?)(?:_(?P<id>\d+))?_+assignsubmission_)[a-z]+(?:_(?P<file>.*))?"
)

# The worksheet's headings in English and Italian. In another language, the TA names the columns.
_IDENTIFIER = "Identifier", "Identificativo"
_NAME = "Full name", "Nome completo", "Nome"
_STATUS = "Status", "Stato", "Statut", "Estado", "Tilstand"
_GROUP = "Group", "Gruppo", "Gruppe", "Groupe", "Grupo", "Grupp", "Groep"
_GRADE = "Grade", "Valutazione", "Voto"
_MAXIMUM = "Maximum Grade", "Valutazione massima", "Voto massimo"
_SCALE = "Scale", "Scala"
_EDITABLE = "Grade can be changed", "La valutazione può essere cambiata"
_HANDED_IN = "Last modified (submission)", "Ultima modifica (consegna)"
_COMMENT = "Feedback comments", "Commenti di feedback", "Commenti feedback", "Commenti", "Commento"


def claim(items: list[Item]) -> dict[str, Claim]:
    claims = {}
    for item in items:
        found = _ITEM.fullmatch(item.name)
        if not found:
            continue
        name = normalize("NFC", found["name"])
        number = found["id"] or ""  # The default group has none.
        file = found["file"] or ""
        feedback_folder = item.name if item.is_folder and not file else f"{found['prefix']}file_"
        student_id = f"{name}_{number}" if number else name
        claims[item.name] = Claim(student_id, name, Origin("moodle", number, feedback_folder), file)
    return claims


class Worksheet:
    """The participants' rows of a worksheet. The export and `--times` both read it."""

    def __init__(self, sheet: Sheet, header: Row, end_of_details: int) -> None:
        """The columns before `end_of_details` say who a participant is."""
        self.header = header
        self.rows = sheet.rows_below(header)
        self._identifier = header.find(_IDENTIFIER) or 0
        self._name = header.find(_NAME) or 1
        self._status = header.find(_STATUS)
        self._group = header.find(_GROUP)  # Only a team assignment has this column.
        self._details = range(self._name + 1, end_of_details)
        self._time = _time_column(header)
        columns = [c for c in range(len(header.cells)) if c == self._time or "(" in header[c]]
        self._orders = dates.possible_orders(row[c] for row in self.rows for c in columns)

    @property
    def has_teams(self) -> bool:
        return self._group is not None

    @property
    def has_times(self) -> bool:
        return self._time is not None

    @property
    def is_italian(self) -> bool:
        return normalized(self.header[self._identifier]) == "identificativo"

    def who(self, row: Row) -> str:
        return f"{row[self._name]} ({row[self._identifier]})"

    def number(self, row: Row) -> str:
        """The 4711 of "Participant 4711". In some languages no space comes before it."""
        identifier = row[self._identifier]
        return identifier[len(identifier.rstrip("0123456789")) :]

    def handed_in(self, row: Row) -> datetime | None:
        """The row's hand-in time, if it has one. Raises `UnclearDateError`."""
        if self._time is None or row[self._time] in ("", "-"):
            return None
        return dates.read(row[self._time], self._orders)

    def is_draft(self, row: Row) -> bool:
        """In other languages too, only this status has brackets: "Entwurf (nicht abgegeben)"."""
        return self._status_says(row, r"^(draft\b|bozza\b|\w+ \(\D+\))")

    def is_late(self, row: Row) -> bool:
        return self._status_says(row, r"\blate\b|\bin ritardo\b")

    def has_extension(self, row: Row) -> bool:
        """In any language, only an extension puts a year in the status."""
        return self._status_says(row, r"\b(extension|proroga|20\d\d)\b")

    def extended_to(self, row: Row) -> datetime | None:
        """The end of the row's extension, if it has one that can be read."""
        if self._status is None or not self.has_extension(row):
            return None
        for part in row[self._status].split(" - "):
            with suppress(dates.UnclearDateError):
                return dates.read(part.partition(": ")[2], self._orders)
        return None

    def times(self, row: Row) -> set[object]:
        """The row's time as it is written, and each minute that it may mean."""
        written = row[self._time] if self._time is not None else ""
        found: set[object] = {written or "-"}
        for order in self._orders:
            with suppress(dates.UnclearDateError):
                found.add(dates.read(written, (order,)).replace(second=0))
        return found

    def lateness(self, row: Row) -> tuple[bool, bool, datetime | None]:
        return self.is_late(row), self.has_extension(row), self.extended_to(row)

    def _status_says(self, row: Row, pattern: str) -> bool:
        return self._status is not None and bool(re.search(pattern, normalized(row[self._status])))

    def match(self, submissions: Sequence[AnySubmission]) -> dict[Row, AnySubmission]:
        """The submission of each row that has one. A team's is that of all its members' rows."""
        downloaded = [s for s in submissions if s.origin.platform == "moodle"]
        others = [s for s in submissions if s.origin.platform != "moodle"]
        by_team = self._match_teams(submissions if self.has_teams else downloaded)
        teams = {submission.id for submission in by_team.values()}

        numbers = {row: self.number(row) for row in self.rows}
        by_number = matching.by_number(numbers, [s for s in downloaded if s.id not in teams])
        if self.has_teams or teams:
            # A group's number can be some participant's too, so the name has to agree.
            by_number = {
                row: s for row, s in by_number.items() if self._is_named_in(row, _folder_name(s))
            }
        words = {row: [row[self._name], *self._details_of(row)] for row in self.rows}
        by_identity = matching.by_identity(words, [s for s in others if s.id not in teams])
        return by_team | by_identity | by_number

    def _match_teams(self, submissions: Sequence[AnySubmission]) -> dict[Row, AnySubmission]:
        if self._group is not None:
            cells = [(row, row[self._group]) for row in self.rows]
        else:
            # In a language that we don't know, any of the details may be the group.
            people = {row[self._name] for row in self.rows}
            cells = [(row, cell) for row in self.rows for cell in self._details_of(row)]
            cells = [(row, cell) for row, cell in cells if cell not in people]
        # Moodle drops punctuation from a folder's name, which can make two teams look alike.
        distinct = matching.unique(
            (comparable(cell), cell) for cell in {cell for _row, cell in cells}
        )
        # The roster's word on who is in a team stands, except against Moodle's own download.
        unlisted = [s for s in submissions if s.origin.platform == "moodle" or not s.origin.members]
        named = matching.unique((comparable(_folder_name(s)), s) for s in unlisted)
        teams = {cell: named[name] for name, cell in distinct.items() if name in named}
        return {row: teams[cell] for row, cell in cells if cell in teams}

    def _details_of(self, row: Row) -> list[str]:
        return [row[column] for column in self._details]

    def _is_named_in(self, row: Row, folder_name: str) -> bool:
        """Before Moodle 4.1, each member of a team had a folder, called "Team-Full name"."""
        name = comparable(folder_name)
        if row[self._name] and name.endswith(comparable(row[self._name])):
            return True
        return any(name.startswith(f"{comparable(cell)}-") for cell in self._details_of(row))


def _folder_name(submission: AnySubmission) -> str:
    """The student's or the team's name in the download, which a roster may have replaced."""
    if submission.origin.platform == "moodle" and submission.origin.members:
        return submission.id.removesuffix(f"_{submission.origin.id}")
    return submission.name or submission.id


def worksheet_with_times(sheet: Sheet) -> Worksheet:
    """The worksheet, which must have a column of hand-in times, in any language."""
    for row in sheet.rows[:20]:
        column = _time_column(row)
        if column is not None:
            sheet.column(row, [row[column]])  # refuses a sheet that has the column twice
            return Worksheet(sheet, row, row.find(_GRADE) or column)
    raise UsageError(
        f"{sheet.path} has no column {_HANDED_IN[0]!r}. Use the grading worksheet that Moodle gives"
    )


def _time_column(header: Row) -> int | None:
    known = header.find(_HANDED_IN)
    if known is not None:
        return known
    # "Last modified (submission)" comes before "Last modified (grade)", and starts alike.
    starts = [normalized(cell).partition("(") for cell in header.cells]
    bracketed = [start if bracket else "" for start, bracket, _rest in starts]
    for column, start in enumerate(bracketed):
        if start and bracketed.count(start) == 2:
            return column
    return None


def fill(sheet: Sheet, export: Export) -> Outcome:
    headings = [export.grade_column] if export.grade_column else _GRADE
    header = sheet.header(headings, "Name it with --grade-column")
    grade = sheet.column(header, headings)
    comment = header.find(_COMMENT)
    if export.comment_column:
        comment = sheet.column(header, [export.comment_column])
    if comment == grade:
        raise UsageError("the grade and the comment need a column each")
    if header.find(_SCALE) is not None:
        raise UsageError(f"{sheet.path} is graded by a scale of words. Set Moodle to use points")
    editable = header.find(_EDITABLE)
    maximum = header.find(_MAXIMUM)
    if maximum is None:
        maximum = grade + 1  # where Moodle puts it, in every language

    worksheet = Worksheet(sheet, header, grade)
    matched = worksheet.match(export.submissions)
    grades = GradeColumn(
        sheet,
        grade,
        export,
        [maximum, grade],
        decimal_comma=worksheet.is_italian,
        comment_column=comment,
    )
    graded = worksheet_with_times(export.times) if export.times and worksheet.has_times else None
    graded_rows = {graded.number(row): row for row in graded.rows} if graded else {}
    for row in worksheet.rows:
        result = matched.get(row)
        who = worksheet.who(row)
        locked = ""
        if editable is not None and normalized(row[editable]) == "no":
            locked = "Moodle has locked the grade"
        hold = ""
        if result and graded and (seen := graded_rows.get(worksheet.number(row))):
            if (
                worksheet.times(row).isdisjoint(graded.times(seen))
                or worksheet.is_draft(row) != graded.is_draft(seen)
                or (result.timing and worksheet.lateness(row) != graded.lateness(seen))
            ):
                hold = (
                    "the time or the status is not the one that was graded. Download the "
                    "submissions again, and grade them with this worksheet as --times"
                )
        elif result and result.id not in export.decided:
            hold = _reason_to_regrade(worksheet, row, result)
        filled = grades.fill(row, who, result, parse_number(row[maximum]), locked, hold)
        if filled and result and comment is not None and export.comment:
            grades.comment(row, comment, who, result.id, export.comment(result))

    outcome = grades.finish(above_maximum="Moodle will skip them")
    outcome.warnings += late_policy_warnings("Moodle", export)
    if not worksheet.has_teams:
        for row, result in matched.items():
            outcome.participants.setdefault(result.id, []).append(worksheet.number(row))
    elif any(not result.origin.folder for result in matched.values()):
        outcome.warnings.append(
            "work that did not come in Moodle's download gets no feedback file: Moodle hands those "
            "out by a team's number, which the worksheet does not give"
        )
    return outcome


def _reason_to_regrade(worksheet: Worksheet, row: Row, result: SubmissionResult) -> str:
    """What the row says that would have held the grade, had `grader grade` been given it."""
    timing = result.timing
    if worksheet.is_draft(row):
        unseen = "a draft that was never handed in"
    elif timing and not timing.handed_in and _may_be_late(worksheet, row, timing.due):
        unseen = "work that may be late"
    elif result.penalty and worksheet.has_extension(row):
        unseen = "an extension"
    else:
        return ""
    return f"the worksheet shows {unseen}. Grade again with it as --times"


def _may_be_late(worksheet: Worksheet, row: Row, due: str) -> bool:
    try:
        time = worksheet.handed_in(row)
    except dates.UnclearDateError:
        return True
    if time is None:
        return worksheet.is_late(row)
    deadline = datetime.fromisoformat(due)
    return time.replace(tzinfo=time.tzinfo or deadline.tzinfo) > deadline


LMS = Lms("moodle", claim, fill)
