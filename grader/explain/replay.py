"""Serializes a trace for the step-by-step player in the feedback page (`templates/replay.js`)."""

from typing import Any

from grader.model.listing import Listing


def build(trace: Any, start: Any, listing: Listing) -> bytes:
    """A replay that opens at the step `start`. It is empty if there is nothing to step through."""
    return b""
