"""Takes hand-in times from Moodle's grading worksheet, for `grader grade --times SHEET`."""

from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from grader.common import text
from grader.common.errors import UsageError
from grader.intake.submission import Submission
from grader.lms import dates, moodle
from grader.lms.sheets import Row, Sheet


def with_worksheet_times(submissions: list[Submission], sheet: Path) -> list[Submission]:
    """The submissions, each with the time in its row. An unclear date gives a doubt instead."""
    worksheet, column = moodle.find_times(Sheet.read(sheet))
    rows = defaultdict(list)  # A team has one for each member.
    for row, submission in worksheet.match(submissions).items():
        rows[submission.id].append(row)
    if submissions and not rows:
        raise UsageError(
            f"no row of {sheet} matches a submission, such as {submissions[0].id!r}. "
            "Is it the worksheet of this assignment?"
        )
    return [_with_time(s, worksheet, rows[s.id], column) for s in submissions]


def _with_time(
    submission: Submission, worksheet: moodle.Worksheet, rows: list[Row], column: int
) -> Submission:
    doubts = list(submission.doubts)
    times = []
    for words in sorted({row[column] for row in rows} - {"", "-"}):
        try:
            times.append(dates.read(words))
        except dates.UnclearDateError as unclear:
            doubts.append(
                f"the worksheet's time {text.shorten(words, 60)!r} was not used: {unclear}. "
                "Give the worksheet as Moodle wrote it"
            )
            times = []
            break
    if any(worksheet.is_draft(row) for row in rows):
        doubts.append("Moodle has this as a draft that was never handed in")
    if any(worksheet.has_extension(row) for row in rows):
        doubts.append("Moodle shows an extension, which counts only as a `due` in overrides.toml")
    return replace(
        submission,
        handed_in=max(times, default=submission.handed_in),
        marked_late=submission.marked_late or any(worksheet.is_late(row) for row in rows),
        doubts=tuple(doubts),
    )
