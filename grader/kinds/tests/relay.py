"""Runs one test: passes the messages between the sandbox and the tester, and never reads them."""

from contextlib import suppress
from math import inf
from typing import Any

from grader.kinds.tests.process import Tester, TesterStoppedError
from grader.kinds.tests.suite import Suite
from grader.kinds.tests.tester.outcome import Found, Outcome
from grader.kinds.tests.wording import TestError
from grader.sandbox import Program, Session
from grader.sandbox.outcomes import Stop

# The test's own code may take this many times the case's limit, and at least this many seconds.
_ALLOWANCE_FACTOR = 5
_LEAST_ALLOWANCE = 10
# A test that overruns after so many messages was kept busy by a loop in the student's code.
_MANY_MESSAGES = 10_000
# What a test can change in these libraries, `tester/leftovers.py` can see or undo. Any other may
# keep state out of its sight, as `logging` and `decimal` do, and so each test gets a new tester.
_PLAIN_LIBRARIES = frozenset(
    "__future__ abc ast bisect builtins collections contextlib copy dataclasses datetime "  # noqa: SIM905
    "difflib doctest enum errno fractions functools gradescope_utils heapq importlib inspect io "
    "itertools json math numbers operator os pathlib pytest random re runpy shutil statistics "
    "string sys tempfile textwrap time traceback types typing unittest".split()
)


class _FinishedError(Exception):
    """The tester has given its outcome, so the sandbox gets no answer."""


class Relay:
    """One for each worker and exercise. `libraries` are those that the tests import."""

    def __init__(self, suite: Suite, libraries: list[str]) -> None:
        self._suite = suite
        self._may_reuse_process = _PLAIN_LIBRARIES.issuperset(libraries)
        self._tester: Tester | None = None
        self._last_program: Program | None = None

    def run(self, test: Found, session: Session) -> Outcome:
        """Raises `Stopped` if the submission ends the case, and `TestError` if the test does."""
        tester = self._tester_for(session)
        replies = 0
        reply: tuple[Any, ...] = ()

        def answer(said: object) -> object:
            nonlocal replies, reply
            if not isinstance(said, str):
                session.stop(Stop.GARBLED)
            reply = tester.ask(("heard", said)) if replies else _begin(tester, test, session)
            replies += 1
            if reply[0] != "say":
                raise _FinishedError
            return reply[1]

        is_clean = False
        try:
            with suppress(_FinishedError):
                session.request("converse", answer=answer)
                session.stop(Stop.GARBLED)  # That operation never replies.
            session.end()
            _, outcome, is_clean = reply
            return Outcome(**outcome)
        except TesterStoppedError as error:
            if error.overran and replies > _MANY_MESSAGES:
                session.stop(Stop.TIME, locate=True)
            raise TestError(f"the test {error}") from None
        finally:
            if not (is_clean and self._may_reuse_process):
                tester.retire_child()

    def close(self) -> None:
        tester, self._tester = self._tester, None
        if tester:
            tester.close()

    def _tester_for(self, session: Session) -> Tester:
        """A tester that has kept nothing of another student, with its folder as it should be."""
        if self._tester:
            if session.program is not self._last_program:
                self._tester.retire_child()
            try:
                self._tester.root.restore()
            except OSError:  # A test has left something that can't be removed.
                self.close()
        self._tester = self._tester or Tester(self._suite, session.was_forked)
        self._last_program = session.program
        sources = session.program.listing.sources
        self._tester.root.put(self._suite.main, sources[""].encode(errors="replace"))
        return self._tester


def _begin(tester: Tester, test: Found, session: Session) -> tuple[Any, ...]:
    allowance, lifetime = inf, 0.0
    if session.has_limits:
        allowance = max(_LEAST_ALLOWANCE, _ALLOWANCE_FACTOR * session.limits.seconds)
        lifetime = 2 * session.limits.backstop + 20 * allowance
    return tester.ask(("run", vars(test), str(session.folder), lifetime), allowance)
