"""Parses a date and time as an LMS wrote it, in the language of whoever downloaded it."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Literal

from grader.common import text

if TYPE_CHECKING:
    from dateparser.date import DateDataParser

Order = Literal["DMY", "MDY", "YMD"]
_LONGEST = 100
_EITHER_ORDER: tuple[Order, ...] = "DMY", "MDY"
_SHORT_DATE = re.compile(r"\D*(\d\d?)([/.-])(\d\d?)\2\d\d")


class UnclearDateError(Exception):
    """The text is not a date with a time, or could be two dates. The message says which."""


def possible_orders(written: Iterable[str]) -> tuple[Order, ...]:
    """The order of day and month in one file's dates, if a date such as 3/13/2026 settles it."""
    proven: set[Order] = set()
    for found in filter(None, map(_SHORT_DATE.match, written)):
        if int(found[1]) > 12:
            proven.add("DMY")
        if int(found[3]) > 12:
            proven.add("MDY")
    return tuple(proven) if len(proven) == 1 else _EITHER_ORDER


def read(written: str, orders: tuple[Order, ...] = _EITHER_ORDER) -> datetime:
    """Parse a date and time. The result is naive unless the text names a time zone."""
    if re.match(r"\d{4}\D", written):
        orders = ("YMD",)
    readings = {_parse(written, order) for order in orders if len(written) <= _LONGEST}
    times = [reading for reading in readings if reading is not None]
    if not times:
        raise UnclearDateError(f"{text.shorten(written, 60)!r} can't be read as a date with a time")
    if len(times) > 1:
        raise UnclearDateError(f"the day and the month can't be told apart in {written!r}")
    return times[0]


@cache
def _parse(written: str, order: Order) -> datetime | None:
    try:
        found = _parser(order).get_date_data(written)
    except (ValueError, OverflowError):
        return None
    return found.date_obj if found.period == "time" else None


@cache
def _parser(order: Order) -> "DateDataParser":
    """A strict parser: it rejects relative dates, such as "yesterday", and dates with no year."""
    from dateparser.date import DateDataParser

    return DateDataParser(
        settings={
            "PARSERS": ["absolute-time"],
            "STRICT_PARSING": True,
            "RETURN_TIME_AS_PERIOD": True,
            "DATE_ORDER": order,
        }
    )
