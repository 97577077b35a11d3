"""Compares, byte by byte, any file that no other comparator handles."""

from itertools import zip_longest

from grader.common.language import _
from grader.compare.base import Context, Difference
from grader.model.judgement import Cause
from grader.model.observed import Output


def handles(name: str, expected: Output, context: Context) -> bool:
    return expected.form == "file"


def compare(expected: Output, got: Output, context: Context) -> Difference | None:
    if got.content == expected.content:
        return None
    pairs = enumerate(zip_longest(expected.content, got.content))
    first = next(index for index, (wanted, found) in pairs if wanted != found)
    message = _("{name} differs, first at byte {number:,}").format(name=got.subject, number=first)
    return Difference(message, Cause.WRONG_FILE)
