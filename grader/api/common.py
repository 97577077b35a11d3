"""Shared by `api.check` and `api.grade`: the `Reporter` protocol and `configure`."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Protocol

from grader.common import language
from grader.common.errors import UsageError
from grader.model.assignment import Assignment
from grader.run.config import GradingConfig
from grader.sandbox import Isolation


class Reporter(Protocol):
    """Receives messages while a class is graded. The commands pass `grader.report.terminal`."""

    def say(self, words: str, /) -> None:
        """A line of information."""

    def warn(self, words: str, /) -> None:
        """Something that the TA should look at."""

    def progress(self, label: str, steps: int, /) -> AbstractContextManager[Callable[[int], None]]:
        """Yields a function, which is called with the number of steps just finished."""


class Silent:
    """A reporter that shows nothing. Subclass it to receive some of the messages."""

    def say(self, words: str, /) -> None:
        pass

    def warn(self, words: str, /) -> None:
        pass

    def progress(self, label: str, steps: int, /) -> AbstractContextManager[Callable[[int], None]]:
        return nullcontext(lambda _: None)


def configure(
    assignment: Assignment,
    portable: bool = False,
    time_scale: float = 1,
    unreadable: Iterable[str | Path] = (),
) -> GradingConfig:
    """Detect this machine's isolation, and switch messages to the assignment's language."""
    if not 0.01 <= time_scale <= 100:
        raise UsageError(f"the time scale must be from 0.01 to 100, not {time_scale}")
    language.use(assignment.language)
    paths = tuple(Path(path).resolve() for path in unreadable)
    isolation = Isolation.detect(portable=portable)
    return GradingConfig(assignment, isolation, time_scale, unreadable_paths=paths)
