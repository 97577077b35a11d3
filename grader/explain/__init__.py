"""Builds the messages for crashes, timeouts and syntax errors, and explains wrong results.

The reader is a first-year student. Give advice only when it is certain to apply.
"""

from grader.explain.failures import explain, running

__all__ = ["explain", "running"]
