"""Moved to `wire.py`."""

from grader.sandbox.wire import limits_message

__all__ = ["limits_message"]
