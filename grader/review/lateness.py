"""Applies an assignment's late policy to one student's score, or holds it if the time is in doubt.

This happens after the cases are scored, so changing the policy runs none of them again.
"""

from datetime import UTC, datetime, timedelta, tzinfo
from decimal import ROUND_DOWN, Decimal

from msgspec.structs import replace

from grader import lms
from grader.common import text
from grader.common.language import _, ngettext
from grader.model.late import LatePolicy
from grader.model.results import Penalty, SubmissionResult, Timing
from grader.model.submission import Submission
from grader.review.overrides import FILE
from grader.review.tables import StudentDecision

_SMALLEST_POINT = Decimal("0.000001")


def review(
    result: SubmissionResult,
    submission: Submission,
    policy: LatePolicy | None,
    own: StudentDecision,
) -> SubmissionResult:
    """Apply the late penalty. Hold a draft, an unclear time, or an extension not in `own`."""
    holds = [*result.holds, *submission.holds]
    if submission.is_draft:
        holds.append("Moodle has this as a draft that was never handed in")
    commit = submission.commit
    if policy and commit and commit.time:
        commit = replace(commit, time=commit.time.astimezone(policy.zone))
    if policy:
        handed_in = own.handed_in or submission.handed_in
        result = apply(result, policy, handed_in, own.due, submission.marked_late)
        if not handed_in and (doubt := _doubt_about_time(submission)):
            holds.append(f"{doubt}. You can write the time as `handed_in` in {FILE}")
        if handed_in and not own.handed_in:
            days = days_late(policy, handed_in, own.due)
            holds += [
                f"{each.reason}. You can write the time as `handed_in` in {FILE}"
                for each in submission.time_doubts
                if days_late(policy, each.time, own.due) != days
            ][:1]
        if handed_in and _extension_matters(submission, policy, handed_in, own.due):
            until = f" until {submission.extended_to}" if submission.extended_to else ""
            holds.append(f"Moodle shows an extension{until}. Write it as `due` in {FILE}")
    return replace(result, holds=tuple(holds), commit=commit)


def _extension_matters(
    submission: Submission, policy: LatePolicy, handed_in: datetime, due: datetime | None
) -> bool:
    """Whether the work may be less late by Moodle's extension than by the deadline in use."""
    days = days_late(policy, handed_in, due)
    if submission.extended_to:
        return days_late(policy, handed_in, submission.extended_to) < days
    return submission.has_extension and days > 0


def _doubt_about_time(submission: Submission) -> str:
    """Why work with no known time may be late, or "" if nothing suggests that it is."""
    if submission.unclear_time:
        return submission.unclear_time
    platform = submission.origin.platform
    if submission.marked_late:
        return f"{platform.title() or 'Moodle'} marks this work as late, but gives no time"
    if any(system.name == platform and system.gives_times for system in lms.registered()):
        return f"the hand-in time in {platform.title()}'s download can't be read"
    if platform == "moodle":
        return "Moodle's download has no times. They come from its worksheet, given with --times"
    return ""


def apply(
    result: SubmissionResult,
    policy: LatePolicy,
    handed_in: datetime | None,
    extension: datetime | None = None,
    marked_late: bool = False,
) -> SubmissionResult:
    """Give the result its timing, and its penalty if it is late. An unknown time costs nothing."""
    due = max(_in_utc(extension or policy.due, policy.zone))
    timing = Timing(
        _iso_format(due, policy.zone), extended=bool(extension), marked_late=marked_late
    )
    if handed_in is None:
        return replace(result, timing=timing)

    arrived = min(_in_utc(handed_in, policy.zone))
    days = days_late(policy, handed_in, extension)
    timing = replace(timing, handed_in=_iso_format(arrived, policy.zone), days_late=days)

    score = result.score_before_penalty
    if not days or score is None or result.override:
        return replace(result, timing=timing)
    return replace(result, timing=timing, penalty=_penalty(policy, timing, score))


def last_on_time(policy: LatePolicy, extension: datetime | None) -> datetime:
    """The last second at which work is 0 days late, the grace period included."""
    due = max(_in_utc(extension or policy.due, policy.zone))
    return due + timedelta(minutes=policy.grace_minutes, seconds=0 if due.second else 59)


def days_late(policy: LatePolicy, handed_in: datetime, extension: datetime | None) -> int:
    """Days late, rounded up. Each day ends at the deadline's time in the course's time zone."""
    arrived = min(_in_utc(handed_in, policy.zone))
    due = max(_in_utc(extension or policy.due, policy.zone))
    # A deadline of 23:59 includes that minute, and one of 23:59:59 that second.
    arrived = arrived.replace(second=arrived.second if due.second else 0, microsecond=0)
    if arrived - due <= timedelta(minutes=policy.grace_minutes):
        return 0
    local_due = due.astimezone(policy.zone).replace(tzinfo=None)
    days = max(1, (arrived - due).days)
    while arrived > max(_in_utc(local_due + timedelta(days=days), policy.zone)):
        days += 1
    return days


def _in_utc(time: datetime, zone: tzinfo) -> list[datetime]:
    """The UTC instants that a time can mean. In UTC, daylight saving does not affect subtraction.

    When the clocks go back, one hour happens twice. The caller takes the meaning that favours
    the student.
    """
    if time.tzinfo:
        return [time.astimezone(UTC)]
    return [time.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)]


def _iso_format(moment: datetime, zone: tzinfo) -> str:
    return moment.astimezone(zone).isoformat(sep=" ", timespec="seconds")


def _penalty(policy: LatePolicy, timing: Timing, score: Decimal) -> Penalty:
    days = timing.days_late
    when = ngettext(
        "Handed in {handed_in}, which is {days} day late: it was due {due}.",
        "Handed in {handed_in}, which is {days} days late: it was due {due}.",
        days,
    ).format(handed_in=_for_display(timing.handed_in), due=_for_display(timing.due), days=days)
    if policy.cutoff_days is not None and days > policy.cutoff_days:
        share = Decimal(1)
        rule = _("That is past the cut-off, so it earns no points.")
    else:
        share = min(Decimal(1), days * policy.per_day)
        rule = _("Each day begun costs {percent}% of the score.").format(
            percent=text.number(100 * policy.per_day)
        )
    points = score if share == 1 else (score * share).quantize(_SMALLEST_POINT, ROUND_DOWN)
    return Penalty(points, f"{when} {rule}")


def _for_display(written: str) -> str:
    """Format a time in the course's time zone, omitting zero seconds."""
    return f"{datetime.fromisoformat(written):%Y-%m-%d %H:%M:%S}".removesuffix(":00")
