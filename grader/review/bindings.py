"""Records which version of a submission each TA decision applies to.

A decision is an `add`, `score` or `handed_in` in overrides.toml, or a time in the --times
worksheet. It stays bound to the same work until its own value changes. While the student's
current work is another version, the grade is held.
"""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import NamedTuple

from grader.common import text
from grader.model.submission import Submission

WORKSHEET = "times"  # the key of the worksheet's time. The others are keys of overrides.toml.

DaysLate = Callable[[datetime], int]


class Binding(NamedTuple):
    """A decision as it was written, and the version of the work that it was made for."""

    value: str
    work: str


class Stamp(NamedTuple):
    """What the marking page writes beside a mark or a note, kept here for a hand-written one."""

    value: str
    work: str  # a `SubmissionResult.version`
    when: str
    quote: str = ""
    context: str = ""
    out_of: str = ""  # the rubric item's maximum, for a mark


def data_digest(submission: Submission) -> str:
    files = [file for work in submission.work for file in sorted(work.data_files.items())]
    return text.digest(*(part for file in files for part in file))


def work_version(source: str, data: str, first_data: str) -> str:
    """Identifies a student's work by the hashes of its source and of its data files.

    While the data files are those that the folder first saw, this is the source's hash alone.
    That is what earlier releases stored, and what they made release codes from.
    """
    return source if data == first_data else text.digest(source, data)


def bind(old: Binding | None, value: str, work: str) -> Binding:
    return old if old and old.value == value else Binding(value, work)


def outdated(bindings: Mapping[str, Binding], work: str) -> list[str]:
    """The keys of the decisions that were made for another version of the work."""
    return [key for key, binding in bindings.items() if binding.work != work]


def time_value(time: datetime | None, selection: str) -> str:
    """`selection` is a hash of --path and `file`, which change the work but not its time."""
    return f"{selection} {time or ''}"


def bind_time(
    old: Binding | None, time: datetime | None, selection: str, work: str, days_late: DaysLate
) -> Binding:
    """Bind the time in a newly given worksheet.

    A resubmission changes both the work and its time. If only one has changed, the worksheet and
    the download were made at different times, so the old binding stays and holds the grade.
    """
    value = time_value(time, selection)
    if not old or not _time(old) or not old.value.startswith(selection):
        return Binding(value, work)
    if old.work == work and moved_from(old, time, days_late):
        return old
    return bind(old, value, work)


def moved_from(binding: Binding, time: datetime | None, days_late: DaysLate) -> datetime | None:
    """The bound time, if `time` is a different number of days late."""
    bound = _time(binding)
    return bound if bound and time and days_late(bound) != days_late(time) else None


def _time(binding: Binding) -> datetime | None:
    written = binding.value.partition(" ")[2]
    return datetime.fromisoformat(written) if written else None
