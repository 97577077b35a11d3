"""Exceptions that a teacher's world (a simulation) raises to end a game or refuse a call.

See docs/worlds.md.
"""

from grader.model.judgement import Verdict

__all__ = ["Forbidden", "Lost", "Refused", "Won"]


class Settled(Exception):
    """Ends the game, and stops the script immediately.

    `cause` is a few words that are the same whenever a game ends this way, whatever the case.
    It groups failures in the report, and tells known mistakes apart.
    """

    verdict: Verdict

    def __init__(self, message: str = "", *, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


class Won(Settled):
    """The script has done what was asked."""

    verdict = Verdict.PASSED


class Lost(Settled):
    """The script has failed at the game."""

    verdict = Verdict.WRONG


class Forbidden(Settled):
    """The script has broken a rule of the game."""

    verdict = Verdict.FORBIDDEN


class Refused(Exception):
    """The call's arguments are invalid. The script gets a TypeError, and the game continues."""
