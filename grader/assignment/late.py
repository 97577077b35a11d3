"""The `[late]` table of assignment.toml: when work is due, and what each late day costs.

`grader.engine.lateness` applies the policy to a student's score.
"""

from contextlib import suppress
from datetime import UTC, date, datetime, time, tzinfo
from decimal import Decimal
from typing import Annotated, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

_END_OF_DAY = time(23, 59, 59)
_YEARS = range(1970, 3000)


def _date_or_time(written: object) -> date:
    """Take a TOML date or date-time, with or without quotes."""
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
    """A date alone is refused, since the time of day decides how many days are begun."""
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


Deadline = Annotated[datetime, BeforeValidator(_deadline)]
HandInTime = Annotated[datetime, BeforeValidator(_hand_in_time)]


class LatePolicy(BaseModel):
    """The keys of `[late]`. A day is 24 hours, counted from the deadline."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    due: Deadline
    timezone: Annotated[str, AfterValidator(_known_zone)] | None = None
    per_day: Annotated[Decimal, Field(decimal_places=4, strict=False), AfterValidator(_share)]
    grace_minutes: int = Field(default=0, ge=0, le=10**6)  # work this late still costs nothing
    cutoff_days: int | None = Field(default=None, ge=0)  # work later than this earns nothing

    @model_validator(mode="after")
    def _check_zone_is_known(self) -> Self:
        if self.timezone is None and self.due.tzinfo is None:
            raise ValueError("say which `timezone` the deadline is in, such as 'Europe/Rome'")
        return self

    @property
    def zone(self) -> tzinfo:
        """The zone of every time that is written without one."""
        if self.timezone:
            return ZoneInfo(self.timezone)
        return self.due.tzinfo or UTC
