"""The `[late]` table of assignment.toml: when work is due, and what each late day costs.

`grader.review.lateness` applies the policy to a student's score.
"""

from contextlib import suppress
from datetime import UTC, date, datetime, time, tzinfo
from decimal import Decimal
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from grader.model.tables import Table, at_least, between, decimal

_END_OF_DAY = time(23, 59, 59)
_YEARS = range(1970, 3000)


def _date_or_time(written: object) -> date:
    """Parse a TOML date or date-time, with or without quotes."""
    if isinstance(written, str):
        with suppress(ValueError):
            written = date.fromisoformat(written)
    if isinstance(written, str):
        with suppress(ValueError):
            written = datetime.fromisoformat(written)
    if not isinstance(written, date) or written.year not in _YEARS:
        raise ValueError("write a date and a time, such as 2025-10-10T23:59:00")
    return written


def _deadline(written: object) -> datetime:
    """A date alone means the end of that day."""
    due = _date_or_time(written)
    if isinstance(due, datetime):
        return due
    return datetime.combine(due, _END_OF_DAY)


def _hand_in_time(written: object) -> datetime:
    """A date alone is refused, since the time of day decides how many days late the work is."""
    handed_in = _date_or_time(written)
    if not isinstance(handed_in, datetime):
        raise ValueError(f"write the time of day too, such as {handed_in}T14:30:00")
    return handed_in


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone's name, such as 'Europe/Rome'") from None
    return name


def _share(share: Decimal) -> Decimal:
    if not 0 <= share <= 1:
        raise ValueError("write a share from 0 to 1, such as 0.1 for 10% a day")
    return share


Deadline = Annotated[datetime, _deadline]
HandInTime = Annotated[datetime, _hand_in_time]


class LatePolicy(Table, kw_only=True):
    """The keys of `[late]`. Each late day ends at the deadline's time on the clock."""

    due: Deadline
    timezone: Annotated[str, _known_zone] | None = None
    per_day: Annotated[Decimal, decimal(places=4), _share]
    grace_minutes: Annotated[int, between(0, 10**6)] = 0  # work this late still costs nothing
    cutoff_days: Annotated[int, at_least(0)] | None = None  # work later than this earns nothing

    def __post_init__(self) -> None:
        if self.timezone is None and self.due.tzinfo is None:
            raise ValueError("say which `timezone` the deadline is in, such as 'Europe/Rome'")

    @property
    def zone(self) -> tzinfo:
        """The zone of every time that is written without one."""
        if self.timezone:
            return ZoneInfo(self.timezone)
        return self.due.tzinfo or UTC
