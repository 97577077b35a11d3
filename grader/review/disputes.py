"""Decides which entry counts when several markers have written the same key."""

from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from grader.common import text
from grader.review.decision_files import OVERRIDES


class Entry(NamedTuple):
    """What one marker wrote for one key."""

    marker: str
    key: str
    value: Any
    when: object = ""

    @property
    def shown(self) -> str:
        return text.number(self.value) if isinstance(self.value, Decimal) else str(self.value)

    @property
    def code(self) -> str:
        """For another marker's `overrules`. It changes when this entry is written again."""
        return text.digest(self.marker, self.key, self.shown, self.when)[:6]


def agreed(entries: Sequence[Entry], overruled: Collection[str]) -> Entry | None:
    """The entry that counts. None if there is none, or if those not overruled differ."""
    if overruled:
        entries = [entry for entry in entries if entry.code not in overruled] or entries
    if entries and all(entry.value == entries[0].value for entry in entries):
        return entries[0]
    return None


def describe(entries: Sequence[Entry]) -> str:
    """The hold for entries that differ."""
    sides = [f"{each.marker or OVERRIDES} has {each.shown} (code {each.code})" for each in entries]
    return text.one_line(
        f"markers disagree on {entries[0].key}: {text.listing(sides)}. To settle it, give yours "
        'again in `grader review`, or write overrules = ["CODE"] in the same table of your own file'
    )
