"""Reads a date and time as an LMS wrote it, in the language of whoever downloaded it."""

import re
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from dateparser.date import DateDataParser

_Order = Literal["DMY", "MDY", "YMD"]
_LONGEST = 100


class UnclearDateError(Exception):
    """The words are not a date with a time, or could be two dates. The message says which."""


def read(words: str) -> datetime:
    """The time that `words` give. It has no zone, unless they name one."""
    if len(words) > _LONGEST:
        raise UnclearDateError("it can't be read as a date with a time")
    orders: tuple[_Order, ...] = ("DMY", "MDY")
    if re.match(r"\d{4}\D", words):
        orders = ("YMD",)
    readings = {_parse(words, order) for order in orders}
    times = [reading for reading in readings if reading is not None]
    if not times:
        raise UnclearDateError("it can't be read as a date with a time")
    if len(times) > 1:
        raise UnclearDateError("the day and the month can't be told apart")
    return times[0]


@cache
def _parse(words: str, order: _Order) -> datetime | None:
    try:
        found = _parser(order).get_date_data(words)
    except (ValueError, OverflowError):
        return None
    return found.date_obj if found.period == "time" else None


@cache
def _parser(order: _Order) -> "DateDataParser":
    """A parser that fills in nothing: it takes no "yesterday", and no date without its year."""
    from dateparser.date import DateDataParser

    return DateDataParser(
        settings={
            "PARSERS": ["absolute-time"],
            "STRICT_PARSING": True,
            "RETURN_TIME_AS_PERIOD": True,
            "DATE_ORDER": order,
        }
    )
