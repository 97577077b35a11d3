"""Compares the exception of a case that has `raises`."""

from grader.common.language import _
from grader.compare.base import Context, Difference
from grader.model.judgement import Cause
from grader.model.observed import Output


def handles(name: str, expected: Output, context: Context) -> bool:
    return expected.form == "exception"


def compare(expected: Output, got: Output, context: Context) -> Difference | None:
    """A subclass of the wanted class was observed under the wanted name, so names are enough."""
    if got.content == expected.content:
        return None
    fields = {"subject": got.subject, "expected": expected.content, "got": got.remark}
    if got.content is None:
        message = _("{subject}: expected it to raise {expected}, but it returned {got}")
        return Difference(message.format_map(fields), Cause.NO_EXCEPTION)
    message = _("{subject}: expected it to raise {expected}, but it raised {got}")
    return Difference(message.format_map(fields), Cause.WRONG_EXCEPTION)
