"""Words, for a first-year student, a case that ended early: a crash, a timeout, a syntax error.

A hint is given only where it is sure to be the cause. Silence is better than a guess.
"""

from grader.explain.failures import explain, running

__all__ = ["explain", "running"]
