"""Takes hand-in times from Moodle's grading worksheet, for `grader grade --times SHEET`."""

from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from grader.common.errors import UsageError
from grader.lms import dates, moodle
from grader.lms.sheets import Row, Sheet
from grader.model.submission import Submission


def with_worksheet_times(submissions: list[Submission], sheet: Path) -> list[Submission]:
    """The submissions, each with the time and the status in its row."""
    worksheet = moodle.worksheet_with_times(Sheet.read(sheet))
    rows = defaultdict(list)  # A team has one for each member.
    for row, submission in worksheet.match(submissions).items():
        rows[submission.id].append(row)
    if submissions and not rows:
        raise UsageError(
            f"no row of {sheet} matches a submission, such as {submissions[0].id!r}. "
            "Is it the worksheet of this assignment?"
        )
    return [_with_time(s, worksheet, rows[s.id]) for s in submissions]


def _with_time(submission: Submission, worksheet: moodle.Worksheet, rows: list[Row]) -> Submission:
    unclear = "" if rows else "no row of the --times worksheet matches this submission"
    try:
        times = [time for row in rows if (time := worksheet.handed_in(row))]
    except dates.UnclearDateError as error:
        times, unclear = [], str(error)
    return replace(
        submission,
        handed_in=max(times, default=submission.handed_in),
        marked_late=submission.marked_late or any(worksheet.is_late(row) for row in rows),
        is_draft=any(worksheet.is_draft(row) for row in rows),
        has_extension=any(worksheet.has_extension(row) for row in rows),
        extended_to=max(filter(None, map(worksheet.extended_to, rows)), default=None),
        unclear_time=unclear,
    )
