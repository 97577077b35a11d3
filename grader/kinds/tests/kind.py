"""The kind of exercise whose cases are a teacher's own tests.

Modules that start processes are imported late, so that other kinds of exercise don't pay for them.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from grader.assignment import fingerprint, schema
from grader.assignment.case_files import CaseFiles
from grader.assignment.model import Case, Comparison, Exercise
from grader.assignment.scripts import Scripts
from grader.common import text
from grader.common.errors import AssignmentError, GraderError
from grader.common.judgement import Judgement
from grader.common.observed import Observed, Step
from grader.common.results import Verdict
from grader.kinds.base import Built, Kind, Packed
from grader.kinds.tests import suite, tables, wording
from grader.kinds.tests.keys import CaseKeys, Keys
from grader.kinds.tests.suite import Suite
from grader.kinds.tests.tester.outcome import Found
from grader.sandbox import Job, Session
from grader.sandbox.guest.objects.peer import MAX_MESSAGE

if TYPE_CHECKING:
    from grader.kinds.tests.collection import Collection
    from grader.kinds.tests.kit import Division
    from grader.kinds.tests.relay import Relay


class TestDetails(Struct, frozen=True):
    """One test. All the exercise's cases share the `suite` and the `collection`."""

    test: Found
    suite: Suite
    collection: "Collection"


class Tests(Kind):
    """The tests settle the verdict, so neither a reference nor a recording is needed."""

    name = "tests"
    Keys = Keys
    CaseKeys = CaseKeys
    needs_recording = False

    def __init__(self, exercise: Exercise, scripts: Scripts) -> None:
        super().__init__(exercise, scripts)
        self._relay: Relay | None = None
        self._instead_of_errors = ""  # for the test that ran last

    # Loading an assignment

    def more_tables(self) -> Iterable[dict[str, Any]]:
        if not self.keys.tests and not self.keys.hidden_tests:
            written_keys = self.exercise.kind_keys.keys() & Keys.key_names()
            stray_keys = written_keys - {"tests", "hidden_tests"}
            if stray_keys:
                raise AssignmentError(f"`{min(stray_keys)}` has no meaning without `tests`")
            return []
        from grader.kinds.tests import collection

        own = suite.read(self.exercise, self.keys)
        found = collection.of(own, self.exercise.folder)
        if all(test.left_out for test in found.tests):
            raise AssignmentError("every test is skipped or expected to fail")
        written = tables.for_tests(own, found.tests, self.keys.test)
        for table in written:
            table["collected"] = TestDetails(table["collected"], own, found)
        return written

    def claims(self, table: Mapping[str, Any]) -> bool:
        return isinstance(table.get("collected"), TestDetails)

    def build(self, table: Any, files: CaseFiles) -> Built:
        return Built(table.collected, given=None)

    def digest(
        self, table: schema.Case, comparison: Comparison, built: Built, files: CaseFiles
    ) -> str:
        return self._digest(built.details.test, built.details.suite)

    def _digest(self, test: Found, own: Suite) -> str:
        recursive = self.exercise.rules.recursive
        return fingerprint.of(own.digest, test.file, test.path, test.index, recursive)

    def check(self, cases: list[Case]) -> Iterable[str]:
        if self.exercise.accept:
            raise AssignmentError("`accept` can't be used with `tests`: they decide what passes")
        left_out = [test for test in cases[0].details.collection.tests if test.left_out]
        for why in dict.fromkeys(test.left_out for test in left_out):
            names = [test.path[-1] for test in left_out if test.left_out == why]
            yield f"left out, as {why}: {text.listing(list(dict.fromkeys(names)), 5)}"

    def required_names(self, case: Case) -> Iterable[str]:
        details: TestDetails = case.details
        return details.collection.required_names

    # Handing it out

    def pack(self, cases: list[Case], for_students: bool) -> Packed:
        if not cases:
            return Packed(cases, keys={})
        from grader.kinds.tests import copying

        own = cases[0].details.suite
        if for_students:
            files = self._division(cases[0].details).public_files
        else:
            files = copying.without_reference(self.exercise, own)
        tests = [case.details.test for case in cases]
        copy = copying.make(self.exercise, self.keys, own, files, tests)
        cases = [replace(c, digest=self._digest(c.details.test, copy.suite)) for c in cases]
        return Packed(cases, copy.files, copy.keys)

    def secrets(self) -> Mapping[str, str]:
        for case in self.exercise.cases:
            if case.kind == self.name:
                return self._division(case.details).secrets
        return {}

    def libraries(self, case: Case) -> Iterable[str]:
        details: TestDetails = case.details
        return details.collection.libraries

    def _division(self, details: TestDetails) -> "Division":
        from grader.kinds.tests.kit import Division

        tests = tables.with_hidden(details.suite, details.collection.tests, self.keys.test)
        return Division(details.suite, tests)

    # Running a case

    def job(self, case: Case, usual: Job) -> Job:
        own: Suite = case.details.suite
        inputs = {name: own.files[name] for name in own.shared_files}
        # The test supplies the input. Having some tells --debug to keep the keyboard for pdb.
        return replace(
            usual, inputs=inputs, stdin="", max_result=2 * MAX_MESSAGE, charge_sleep=False
        )

    def observe(
        self, case: Case, session: Session, observed: Observed, expected: Observed | None
    ) -> None:
        from grader.kinds.tests.relay import Relay

        details: TestDetails = case.details
        test = details.test
        self._instead_of_errors = test.instead_of_errors
        self._relay = self._relay or Relay(details.suite, details.collection.libraries)
        observed.steps.append(Step(tables.full_name(test)))
        try:
            outcome = self._relay.run(test, session)
            observed.judgement = wording.judge(outcome, session)
        except wording.TestError as error:
            if expected is not None:
                raise GraderError(str(error)) from None
            # This is the reference, and `grader verify` goes on to list all such tests.
            observed.judgement = Judgement(Verdict.ERROR, str(error), "broken test")
            return
        if outcome.source and not test.instead_of_errors:
            observed.steps[:] = [Step(f"# {wording.place(outcome)}\n{outcome.source}")]
        observed.cautions = tuple(wording.cautions(outcome))

    def explain(self, failure: Judgement, draw: bool) -> Judgement:
        if self._instead_of_errors and failure.verdict is not Verdict.ERROR:
            message = self._instead_of_errors
            return Judgement(failure.verdict, message, "hidden error", share=failure.share)
        return failure

    def close(self) -> None:
        relay, self._relay = self._relay, None
        if relay:
            relay.close()
