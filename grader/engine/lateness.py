"""Applies an assignment's late policy to one student's score.

This happens after the cases are scored, so changing the policy runs none of them again.
"""

from datetime import UTC, datetime, timedelta, tzinfo
from decimal import ROUND_DOWN, Decimal

from msgspec.structs import replace

from grader.assignment.late import LatePolicy
from grader.common import text
from grader.common.language import _, ngettext
from grader.common.results import Penalty, SubmissionResult, Timing

_DAY = timedelta(hours=24)
_SMALLEST_POINT = Decimal("0.000001")


def apply(
    result: SubmissionResult,
    policy: LatePolicy,
    handed_in: datetime | None,
    extension: datetime | None = None,
    marked_late: bool = False,
) -> SubmissionResult:
    """Give the result its timing, and its penalty if it is late. An unknown time costs nothing."""
    due = max(_moments(extension or policy.due, policy.zone))
    timing = Timing(_written(due, policy.zone), extended=bool(extension), marked_late=marked_late)
    if handed_in is None:
        return replace(result, timing=timing)

    arrived = min(_moments(handed_in, policy.zone))
    days = 0
    if arrived - due > timedelta(minutes=policy.grace_minutes):
        whole_days, rest = divmod(arrived - due, _DAY)
        days = whole_days + 1 if rest else whole_days
    timing = replace(timing, handed_in=_written(arrived, policy.zone), days_late=days)

    score = result.score_before_penalty
    if not days or score is None or result.override:
        return replace(result, timing=timing)
    return replace(result, timing=timing, penalty=_penalty(policy, timing, score))


def _moments(time: datetime, zone: tzinfo) -> list[datetime]:
    """What a time can mean, in UTC, where subtracting is not fooled by a change of clocks.

    When the clocks go back, one hour happens twice. The caller takes the meaning that favours
    the student.
    """
    if time.tzinfo:
        return [time.astimezone(UTC)]
    return [time.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)]


def _written(moment: datetime, zone: tzinfo) -> str:
    return moment.astimezone(zone).isoformat(sep=" ", timespec="seconds")


def _penalty(policy: LatePolicy, timing: Timing, score: Decimal) -> Penalty:
    days = timing.days_late
    when = ngettext(
        "Handed in {handed_in}, which is {days} day late: it was due {due}.",
        "Handed in {handed_in}, which is {days} days late: it was due {due}.",
        days,
    ).format(handed_in=_shown(timing.handed_in), due=_shown(timing.due), days=days)
    offsets = {datetime.fromisoformat(time).utcoffset() for time in (timing.due, timing.handed_in)}
    if len(offsets) > 1:
        when += " " + _("The clocks changed in between, and a day is 24 hours.")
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


def _shown(written: str) -> str:
    """The time on the course's clock, with seconds only where there are any."""
    return f"{datetime.fromisoformat(written):%Y-%m-%d %H:%M:%S}".removesuffix(":00")
