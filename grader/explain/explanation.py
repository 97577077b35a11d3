"""Explains a wrong result by the few steps of a traced run that produced it."""

from typing import Any, NamedTuple

from grader.explain.targets import Target
from grader.model.listing import Listing


class Explanation(NamedTuple):
    """Lines to append to a message, and the index of the step at which a replay starts."""

    lines: list[str]
    start: int = 0


def explain(trace: Any, target: Target, listing: Listing) -> Explanation:
    """At most a dozen lines. There are none if the trace proves nothing about the target."""
    return Explanation([])
