"""Finds the code that is using a proxy: a test, a library or pytest itself."""

import sys
from types import FrameType


def calling_frame() -> FrameType:
    """The innermost running frame that belongs neither to the grader nor to `inspect`."""
    frame = sys._getframe()
    while frame.f_back and module_of(frame).partition(".")[0] in ("grader", "inspect"):
        frame = frame.f_back
    return frame


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))
