"""Failures that are reported as a message, never as a traceback."""


class UsageError(Exception):
    """The command can't do what was asked. Exit status 2."""


class AssignmentError(UsageError):
    """An assignment's folder has a mistake in it."""


class GraderError(Exception):
    """The grader itself failed, which is never the student's fault. Exit status 3."""
