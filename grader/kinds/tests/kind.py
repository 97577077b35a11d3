"""The kind of exercise whose cases are a teacher's own tests."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from math import inf
from typing import TYPE_CHECKING, Any

from grader.assignment.case_files import CaseFiles
from grader.assignment.model import Case, Exercise
from grader.assignment.scripts import Scripts
from grader.common import text
from grader.common.errors import AssignmentError, GraderError
from grader.common.judgement import Judgement
from grader.common.observed import Observed, Step
from grader.kinds.base import Built, Kind
from grader.kinds.tests import suite, tables, wording
from grader.kinds.tests.keys import CaseKeys, Keys
from grader.kinds.tests.tester.outcome import PLAIN_LIBRARIES, Found, Outcome
from grader.sandbox import Job, Session
from grader.sandbox.endings import Stop
from grader.sandbox.guest.objects.peer import MAX_MESSAGE

if TYPE_CHECKING:
    from grader.kinds.tests.process import Tester

# The test's own code may take this many times the case's limit, and at least this many seconds.
_ALLOWANCE_FACTOR = 5
_LEAST_ALLOWANCE = 10
# A test that overruns after so many messages was kept busy by a loop in the student's code.
_MANY_MESSAGES = 10_000


@dataclass(frozen=True)
class TestDetails:
    """One test, and the suite that all the exercise's cases share."""

    test: Found
    suite: suite.Suite
    may_share_process: bool  # with the same student's other tests. See `tester/leftovers.py`.


class Tests(Kind):
    """The tests settle the verdict, so neither a reference nor a recording is needed."""

    name = "tests"
    Keys = Keys
    CaseKeys = CaseKeys
    needs_recording = False

    def __init__(self, exercise: Exercise, scripts: Scripts) -> None:
        super().__init__(exercise, scripts)
        self._tester: Tester | None = None
        self._last_program: object = None
        self._last_test: Found | None = None
        self._warnings: list[str] = []

    # Loading an assignment

    def more_tables(self) -> Iterable[dict[str, Any]]:
        if not self.keys.tests and not self.keys.hidden_tests:
            for key in self.keys.model_fields_set - {"tests", "hidden_tests"}:
                raise AssignmentError(f"`{key}` has no meaning without `tests`")
            return []
        from grader.kinds.tests import collection

        self._suite = suite.read(self.exercise, self.keys)
        self._digest = self._suite.digest()
        found = collection.of(self._suite, self._digest, self.exercise.folder)
        self._may_share_process = PLAIN_LIBRARIES.issuperset(found.libraries)
        for why in dict.fromkeys(test.left_out for test in found.tests if test.left_out):
            names = [test.path[-1] + test.parameters for test in found.tests if test.left_out == why]
            self._warnings.append(f"left out, as {why}: {text.listing(names, 5)}")
        if all(test.left_out for test in found.tests):
            raise AssignmentError(f"no test is left to grade with. {self._warnings[0].capitalize()}")
        return tables.for_tests(self._suite, found.tests, self.keys.test)

    def claims(self, table: Mapping[str, Any]) -> bool:
        return isinstance(table.get("collected"), Found)

    def build(self, table: CaseKeys, files: CaseFiles) -> Built:
        test = table.collected
        details = TestDetails(test, self._suite, self._may_share_process)
        return Built(details, given=[self._digest, test.file, test.path, test.index])

    def check(self, cases: list[Case]) -> Iterable[str]:
        if self.exercise.accept:
            raise AssignmentError("`accept` can't be used with `tests`: they decide what passes")
        return self._warnings

    # Running a case

    def job(self, case: Case, usual: Job) -> Job:
        own: suite.Suite = case.details.suite
        inputs = {name: own.files[name] for name in own.shared_files}
        return replace(usual, inputs=inputs, max_result=2 * MAX_MESSAGE, charge_sleep=False)

    def observe(
        self, case: Case, session: Session, observed: Observed, expected: Observed | None
    ) -> None:
        details: TestDetails = case.details
        test = self._last_test = details.test
        observed.steps.append(Step(tables.full_name(test)))
        tester = self._tester_for(details, session)
        conversation = _Conversation(tester, session, test)
        try:
            session.request("converse", answer=conversation.answer)
            session.stop(Stop.GARBLED)  # That operation never replies.
        except _Finished:
            session.end()
        finally:
            if not (conversation.is_clean and details.may_share_process):
                tester.retire_child()
        outcome = conversation.outcome
        if outcome.source and not test.instead_of_errors:
            observed.steps[:] = [Step(f"# {wording.place(outcome)}\n{outcome.source}")]
        observed.cautions = tuple(_cautions(outcome))
        observed.judgement = wording.judge(outcome, session, session.limits)

    def explain(self, failure: Judgement, draw: bool) -> Judgement:
        if self._last_test and self._last_test.instead_of_errors:
            message = self._last_test.instead_of_errors
            return Judgement(failure.verdict, message, "hidden error", share=failure.share)
        return failure

    def pack(self, cases: list[Case], settings: dict[str, Any]) -> dict[str, bytes]:
        from grader.kinds.tests import handing_out

        return handing_out.pack(self.exercise, cases, settings)

    def close(self) -> None:
        tester, self._tester = self._tester, None
        if tester:
            tester.close()

    def _tester_for(self, details: TestDetails, session: Session) -> "Tester":
        """A tester that has kept nothing of another student, with its folder as it should be."""
        from grader.kinds.tests.process import Tester

        if self._tester is None:
            self._tester = Tester(details.suite, sys.platform == "linux")
        if session.program is not self._last_program:
            self._tester.retire_child()
            self._last_program = session.program
        try:
            self._tester.root.restore()
        except OSError:  # A test has left something that can't be removed.
            self.close()
            self._tester = Tester(details.suite, sys.platform == "linux")
        main = next(iter(details.suite.students_files))
        self._tester.root.put(main, session.program.listing.sources[""].encode(errors="replace"))
        return self._tester


class _Finished(Exception):  # noqa: N818
    """The tester has given its outcome."""


class _Conversation:
    """Passes one test's messages between the sandbox and the tester."""

    def __init__(self, tester: "Tester", session: Session, test: Found) -> None:
        self.outcome: Outcome
        self.is_clean = False
        self._tester = tester
        self._session = session
        self._test = test
        self._messages = 0

    def answer(self, said: object) -> str:
        from grader.kinds.tests.process import TesterStoppedError

        if not isinstance(said, str):
            self._session.stop(Stop.GARBLED)
        self._messages += 1
        try:
            reply = self._begin() if self._messages == 1 else self._tester.ask(("heard", said))
        except TesterStoppedError as error:
            if error.overran and self._messages > _MANY_MESSAGES:
                self._session.stop(Stop.TIME, locate=True)
            raise GraderError(f"the test {error}") from None
        if reply[0] == "say":
            return str(reply[1])
        self.outcome, self.is_clean = Outcome(**reply[1]), reply[2]
        raise _Finished

    def _begin(self) -> tuple[Any, ...]:
        session, test = self._session, self._test
        allowance, lifetime = inf, 0.0
        if session.has_limits:
            allowance = max(_LEAST_ALLOWANCE, _ALLOWANCE_FACTOR * session.limits.seconds)
            lifetime = 2 * session.limits.backstop + 20 * allowance
        is_a_copy = test.file.startswith(suite.DOCTESTS)
        order = "run", asdict(test), is_a_copy, str(session.folder.resolve()), lifetime
        return self._tester.ask(order, allowance)


def _cautions(outcome: Outcome) -> Iterator[str]:
    """What the teacher should know of a test that the reference passes."""
    if outcome.trusted:
        yield f"the student's own {text.listing(outcome.trusted)} is believed"
    if not outcome.used_student:
        yield "the student's code is never used, so everyone passes"
