"""Turns a function into fingerprints: small facts about it that a disguised copy keeps.

There are three sorts: a statement's shape; two statements that follow one another; and two
statements through which a variable passes in turn. The last sort survives lines put in between.
"""

from collections.abc import Iterator, Set
from typing import NamedTuple

from grader.similar.functions import Function
from grader.similar.statements import Statement

_TYPICAL_TOKENS = 6
_MOST_TOKENS = 30  # A long table of data is no more telling than a long line of code.
_MOST_NAMES = 12
_LINK_SIZE = 0.5  # of a fact about two statements


class Fingerprint(NamedTuple):
    """One fact, and the statement at which it holds. Equal facts have equal keys within a run."""

    key: int
    size: float  # how much code it stands for; 1 is a typical statement
    statement: Statement


def fingerprints(function: Function, given_shapes: Set[str]) -> Iterator[Fingerprint]:
    """A fact is left out if it is only about `given_shapes`, which the teacher's code has."""
    # Unused statements follow only one another, so they never come between two that are used.
    previous: dict[bool, str] = {}
    last_mention: dict[tuple[bool, str], tuple[str, int]] = {}
    for statement in function.statements:
        shape = statement.shape
        is_own = shape not in given_shapes
        if is_own:
            tokens = min(shape.count(" ") + 1, _MOST_TOKENS)
            yield Fingerprint(hash(shape), tokens / _TYPICAL_TOKENS, statement)

        before = previous.get(statement.unused)
        if before is not None and (is_own or before not in given_shapes):
            yield Fingerprint(hash((before, shape)), _LINK_SIZE, statement)
        previous[statement.unused] = shape

        for number, name in enumerate(statement.names[:_MOST_NAMES]):
            mention = last_mention.get((statement.unused, name))
            if mention and (is_own or mention[0] not in given_shapes):
                yield Fingerprint(hash((mention, shape, number)), _LINK_SIZE, statement)
            last_mention[statement.unused, name] = shape, number
