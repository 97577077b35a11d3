"""Gradescope: its "Export Submissions". Grading on Gradescope itself is in `grader.handout`.

The folders are called `submission_123`, and submission_metadata.yml says whose each one is. A
student's id is their e-mail address. A group is one submission, with all its members in its id.
"""

import re
from datetime import datetime
from functools import lru_cache
from typing import Any

from grader.common.errors import UsageError
from grader.lms.interface import MEMBER_SEPARATOR, Claim, Item, Lms
from grader.model.results import Origin

_METADATA = "submission_metadata.yml"


def claim(items: list[Item]) -> dict[str, Claim]:
    for item in items:
        if item.name == _METADATA and not item.is_folder:
            return _claims(item.read())
    return {}


@lru_cache(maxsize=1)  # Intake asks more than once, and the file holds every test's output.
def _claims(metadata: str) -> dict[str, Claim]:
    import yaml

    # The base loader is the safest: it makes only strings, lists and dicts. Unlike `safe_load`, it
    # passes over Ruby's tags, and keeps a student number such as 00123 as it is written.
    loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
    try:
        records = yaml.load(metadata, loader)
        return {folder: _claim(folder, record) for folder, record in records.items()}
    except yaml.YAMLError as error:
        problem = " ".join(str(error).split())
    except (AttributeError, TypeError, RecursionError):
        problem = "it is not a list of submissions and their submitters"
    raise UsageError(f"{_METADATA} can't be read: {problem}. Export the submissions again")


def _claim(folder: str, record: dict[str, Any]) -> Claim:
    members = []
    for person in record.get(":submitters") or ():
        name, email, number = (_text(person, key) for key in (":name", ":email", ":sid"))
        if email or number or name:
            members.append((email or number or name, name, number))
    members.sort()
    student_id = MEMBER_SEPARATOR.join(login for login, _, _ in members) or folder
    return Claim(
        id=student_id,
        name=MEMBER_SEPARATOR.join(name for _, name, _ in members),
        origin=Origin("gradescope", student_id, numbers=tuple(number for *_, number in members)),
        handed_in=_time(record.get(":created_at")),
    )


def _text(person: dict[str, str], key: str) -> str:
    value = person.get(key, "").strip()
    return "" if value in ("~", "null") else value


def _time(written: object) -> datetime | None:
    """Read a time such as `2025-10-09 21:05:33.123456000 Z`, or one with an offset."""
    if isinstance(written, dict):
        written = written.get("utc")  # Rails can write a time together with its zone.
    if not isinstance(written, str) or ":" not in written:
        return None
    try:
        return datetime.fromisoformat(re.sub(r" +(?=[Z+-])", "", written))
    except ValueError:
        return None


LMS = Lms("gradescope", claim, own_files=(_METADATA,), gives_times=True)
