"""Moved to `folders.py`."""

from grader.sandbox.folders import without_clashes

__all__ = ["without_clashes"]
