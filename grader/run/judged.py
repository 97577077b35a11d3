"""`JudgedCase` is defined in `grader.model.judged`."""

from grader.model.judged import JudgedCase

__all__ = ["JudgedCase"]
