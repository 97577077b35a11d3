"""Grades with a teacher's own pytest, unittest and doctest files, unchanged. See docs/tests.md.

Three processes take part. The worker (`kind`) has the case's `Session`. The *tester* runs pytest,
and sees the student's module as a proxy. The sandbox runs the student's code. The worker passes
the messages between the other two, and never looks into them.
"""

from grader.kinds.tests.kind import Tests

__all__ = ["Tests"]
