"""Ties each time in the --times worksheet to the work that it was first seen with.

A new hand-in changes both. If only one has changed, the worksheet and the download are of
different ages, and the grade is held.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from grader.common import text
from grader.model.late import LatePolicy
from grader.model.submission import Submission
from grader.review import lateness
from grader.review.overrides import Overrides, StudentDecision


class TimedWork(Struct, frozen=True):
    """One student's work and its hand-in time."""

    work: str  # a hash
    time: datetime | None
    choice: str  # a hash of --path and the `file` override, which change the work but not its time


def paired(
    known: Mapping[str, TimedWork],
    submissions: Sequence[Submission],
    decisions: Overrides,
    policy: LatePolicy | None,
    path: str | None,
) -> dict[str, TimedWork]:
    """The pairs to keep when a worksheet is given. One that is only half changed stays as it is."""
    pairs = dict(known)
    for submission in submissions:
        own, student = decisions.for_student(submission.id), text.printable(submission.id)
        now = TimedWork(_work(submission), submission.handed_in, text.digest(path or "", own.files))
        old = known.get(student)
        if old and old.time and old.choice == now.choice:
            if old.work != now.work and old.time == now.time:
                continue
            if old.work == now.work and _costs_otherwise(old, submission, policy, own):
                continue
        pairs[student] = now
    return pairs


def holds(
    known: Mapping[str, TimedWork],
    submission: Submission,
    policy: LatePolicy | None,
    own: StudentDecision,
) -> list[str]:
    """Why the worksheet's time may not be this work's."""
    if not policy or own.handed_in:
        return []
    old = known.get(text.printable(submission.id))
    if not old or old.work != _work(submission):
        return ["the work has changed since the worksheet was given. Give a new one with --times"]
    if _costs_otherwise(old, submission, policy, own):
        return [
            f"the worksheet's time has moved from {old.time} to {submission.handed_in}, but the "
            "work is the same. Download the submissions and the worksheet again"
        ]
    return []


def _costs_otherwise(
    old: TimedWork, submission: Submission, policy: LatePolicy | None, own: StudentDecision
) -> bool:
    if not (policy and old.time and submission.handed_in):
        return False
    times = old.time, submission.handed_in
    return len({lateness.days_late(policy, time, own.due) for time in times}) > 1


def _work(submission: Submission) -> str:
    return text.digest([(work.source, sorted(work.modules.items())) for work in submission.work])
