"""Translated phrases, such as the names of verdicts, for the reports that students read.

What a TA reads, and every field that a program reads, has the verdict's English name instead.
"""

from collections import Counter
from collections.abc import Iterable

from grader.common import text
from grader.common.language import _, ngettext
from grader.model.assignment import Assignment
from grader.model.judgement import Verdict
from grader.model.results import CaseResult


def verdict_name(verdict: Verdict) -> str:
    names = {
        Verdict.PASSED: _("passed"),
        Verdict.WRONG: _("wrong"),
        Verdict.TIMEOUT: _("timeout"),
        Verdict.MEMORY: _("memory"),
        Verdict.FORBIDDEN: _("forbidden"),
        Verdict.CRASHED: _("crashed"),
        Verdict.INVALID: _("invalid"),
        Verdict.ERROR: _("error"),
    }
    return names[verdict]


def tally(cases: Iterable[CaseResult]) -> str:
    """Such as "38 passed, 2 wrong"."""
    counts = Counter(case.verdict for case in cases)
    return ", ".join(_counted(verdict, counts[verdict]) for verdict in Verdict if counts[verdict])


def _counted(verdict: Verdict, count: int) -> str:
    """English has one form for any number, but other languages have two."""
    phrases = {
        Verdict.PASSED: ngettext("{count} passed", "{count} passed", count),
        Verdict.WRONG: ngettext("{count} wrong", "{count} wrong", count),
        Verdict.TIMEOUT: ngettext("{count} too slow", "{count} too slow", count),
        Verdict.MEMORY: ngettext("{count} out of memory", "{count} out of memory", count),
        Verdict.FORBIDDEN: ngettext("{count} forbidden", "{count} forbidden", count),
        Verdict.CRASHED: ngettext("{count} crashed", "{count} crashed", count),
        Verdict.INVALID: ngettext("{count} invalid", "{count} invalid", count),
        Verdict.ERROR: ngettext("{count} not graded", "{count} not graded", count),
    }
    return phrases[verdict].format(count=count)


def points_by_hand(assignment: Assignment) -> str:
    """For a report that counts only the cases: that there is a rubric too. "" if there is none."""
    if not assignment.rubric:
        return ""
    message = _("This score counts only the cases. Further points are given by hand: {points}.")
    return message.format(points=text.number(assignment.rubric_points))


def what_was_run(case: CaseResult, width: int) -> str:
    """The teacher's sentence and the input, for reports that give each case one block of text."""
    parts = [case.about, text.shorten(case.input, width)]
    return "\n".join(part for part in parts if part)
