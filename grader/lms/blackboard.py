"""Blackboard: its download of an assignment's files. Its grades go back through grades.csv.

A file is called `ASSIGNMENT_USERNAME_attempt_TIME_FILE`, and each attempt has a receipt called
`ASSIGNMENT_USERNAME_attempt_TIME.txt`. The word "attempt" may be translated.
"""

import re
from datetime import datetime

from grader.lms.interface import Claim, Item, Lms
from grader.model.results import Origin

_ITEM = re.compile(r"(?P<prefix>.+?)_[^\W\d_]+_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)")
_RECEIPT_LINE = re.compile(r"[^:]*: *(?P<name>.*) \((?P<username>[^()]+)\)\s*")


def claim(items: list[Item]) -> dict[str, Claim]:
    matches = {}
    receipts = {}
    for item in items:
        found = _ITEM.fullmatch(item.name)
        if found:
            matches[item.name] = found
            if not found["file"]:
                receipts[found["prefix"]] = item
    prefixes = {found["prefix"] for found in matches.values()}
    title_length = _shared_fields(prefixes)
    people = {prefix: _person(prefix, receipts.get(prefix), title_length) for prefix in prefixes}

    claims = {}
    for item_name, found in matches.items():
        username, name = people[found["prefix"]]
        claims[item_name] = Claim(
            id=username,
            name=name,
            origin=Origin("blackboard", username),
            file=found["file"] or "",
            handed_in=_time(found["time"]),
            is_receipt=not found["file"],
        )
    return claims


def _shared_fields(prefixes: set[str]) -> int:
    """How many of the fields between underscores are the assignment's name, which all share."""
    count = 0
    for fields in zip(*(prefix.split("_")[:-1] for prefix in prefixes), strict=False):
        if len(set(fields)) > 1:
            break
        count += 1
    return count


def _person(prefix: str, receipt: Item | None, title_length: int) -> tuple[str, str]:
    """The username and full name. A username may contain `_`, so prefer the receipt's."""
    first_line = receipt.read().partition("\n")[0][:300] if receipt else ""
    found = _RECEIPT_LINE.fullmatch(first_line)
    name = found["name"] if found else ""
    if found and prefix.endswith(f"_{found['username']}"):
        return found["username"], name
    return "_".join(prefix.split("_")[title_length:]), name


def _time(stamp: str) -> datetime | None:
    try:
        return datetime.strptime(stamp, "%Y-%m-%d-%H-%M-%S")
    except ValueError:
        return None


LMS = Lms("blackboard", claim, gives_times=True)
