"""The kind of exercise whose cases are a teacher's own tests. `grader.suites` does the work.

That package is imported lazily, to keep start-up fast for other kinds of exercise.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from grader.assignment import fingerprint
from grader.assignment.case_files import CaseFiles
from grader.common import text
from grader.common.errors import AssignmentError
from grader.kinds.base import (
    BatchContext,
    Built,
    CollectsCases,
    Kind,
    Packed,
    RunsTogether,
    SelfJudging,
    Summarized,
)
from grader.kinds.notebook import names_notebook_tests
from grader.model.assignment import Case
from grader.model.observed import Observed
from grader.suites.keys import CaseKeys, Keys
from grader.suites.records import Test

if TYPE_CHECKING:
    from grader.explain.targets import Target
    from grader.explain.trace import Trace
    from grader.suites.collection import Collection
    from grader.suites.grading import SuiteGrader
    from grader.suites.split import SuiteSplit
    from grader.suites.suite import Suite

# The timeout for loading the teacher's files: a multiple of their measured time, plus a margin.
_LOADING_FACTOR, _LOADING_SLACK = 3, 0.5


class TestDetails(Struct, frozen=True):
    """One test. All the exercise's cases share the `suite` and the `collection`."""

    test: Test
    suite: "Suite"
    collection: "Collection"


class Tests(Kind, SelfJudging, RunsTogether, CollectsCases, Summarized):
    """The tests decide the verdict, so neither a reference nor a recording is needed."""

    name = "tests"
    Keys = Keys
    CaseKeys = CaseKeys

    # Loading an assignment

    def collect_tables(self) -> Iterable[dict[str, Any]]:
        if not self.keys.tests and not self.keys.hidden_tests:
            written_keys = self.exercise.kind_keys.keys() & Keys.key_names()
            stray_keys = written_keys - {"tests", "hidden_tests"}
            if stray_keys:
                raise AssignmentError(f"`{min(stray_keys)}` has no meaning without `tests`")
            return []
        if names_notebook_tests(self.exercise.folder, self.keys):
            return []
        from grader.suites import collection, suite, tables

        own = suite.read(self.exercise, self.keys)
        found = collection.of(own, self.keys.test, self.exercise.folder)
        if all(test.left_out for test in found.tests):
            raise AssignmentError("every test is skipped or expected to fail")
        written = tables.for_tests(found.tests, self.keys.test)
        for table in written:
            table["collected"] = TestDetails(table["collected"], own, found)
        return written

    def claims(self, table: Mapping[str, Any]) -> bool:
        return isinstance(table.get("collected"), TestDetails)

    def build(self, table: Any, files: CaseFiles) -> Built:
        details: TestDetails = table.collected
        collection = details.collection
        return Built(
            details,
            digest=self._digest(details.test, details.suite),
            run_digest=collection.settings_digest,
            libraries=tuple({name.partition(".")[0] for name in collection.libraries}),
            required_names=collection.required_names,
            further_files=collection.further_files,
        )

    def _digest(self, test: Test, own: "Suite") -> str:
        recursive = self.exercise.rules.recursive
        return fingerprint.of(own.digest, test.file, list(test.path), test.index, recursive)

    def validate_cases(self, cases: list[Case]) -> Iterable[str]:
        if self.exercise.accept:
            raise AssignmentError("`accept` can't be used with `tests`: they decide what passes")
        left_out = [test for test in cases[0].details.collection.tests if test.left_out]
        for why in dict.fromkeys(test.left_out for test in left_out):
            names = [test.path[-1] for test in left_out if test.left_out == why]
            yield f"left out, as {why}: {text.listing(list(dict.fromkeys(names)), 5)}"

    def summary(self) -> Iterable[str]:
        details: TestDetails = self._cases[0].details
        collection = details.collection
        given = [name for name in self._split.public_files if name not in details.suite.test_files]
        if given:
            yield (
                f"Students are given your {text.listing(given, 20)}, which the tests need. "
                "List any file that students are to write under `student_modules`."
            )
        if self._split.unused_files:
            yield (
                f"No test names {text.listing(self._split.unused_files, 10)}. "
                "List any file that the students' code opens under `shared_files`."
            )
        if collection.passed_when_empty:
            yield f"An empty file passes {text.listing(collection.passed_when_empty, 5)}."
        if broken := [test for test in collection.tests if test.broken]:
            names = text.listing([test.full_name for test in broken], 3)
            yield f"Nobody can pass {names}. Mend the tests, starting {broken[0].broken}"

    # Packaging for kits and autograders

    def pack(self, cases: list[Case], for_students: bool) -> Packed:
        if not cases:
            return Packed(cases)
        from grader.suites import copying

        tests = [case.details.test for case in cases]
        own = cases[0].details.suite
        copy = copying.make(self.exercise, self.keys, own, self._split, tests, for_students)
        cases = [replace(c, digest=self._digest(c.details.test, copy.suite)) for c in cases]
        return Packed(cases, copy.files, copy.keys)

    def secrets(self) -> Mapping[str, str]:
        return self._split.secrets if self._cases else {}

    # Running cases

    def given_modules(self) -> Iterable[str]:
        """The teacher's modules that students are given."""
        from grader.suites.sources import top_modules

        test_files = self._cases[0].details.suite.test_files
        return top_modules(name for name in self._split.public_files if name not in test_files)

    def names_used(self, case: Case) -> set[str]:
        from grader.suites.names_used import names_used

        return names_used(case.details.test, case.details.suite)

    def observe_together(self, cases: Sequence[Case], run: BatchContext) -> dict[str, Observed]:
        batch = self._grader(cases[0].hidden, run)
        tests = {case.details.test: case for case in cases}
        found = batch.observe(
            run.program,
            run.rules,
            list(tests),
            is_graded=run.is_graded,
            alone=run.launcher is not None,
            max_timeouts=run.max_timeouts,
        )
        results = {case.name: found[test] for test, case in tests.items() if test in found}
        for test, case in tests.items():
            if not run.is_graded and test.full_name in case.details.collection.passed_when_empty:
                results[case.name].cautions = ("an empty file passes, so everyone does",)
        if run.rules.recursive:
            passed = [test for test in found if test in tests and not found[test].failure]
            for test in batch.recursing(run.program, passed):
                found[test].recursed = True
        return results

    def retrace(
        self, failures: Sequence[tuple[Case, str]], run: BatchContext
    ) -> "dict[str, tuple[Trace, Target, str]]":
        messages = {case.details.test: message for case, message in failures if not case.hidden}
        names = {case.details.test: case.name for case, _message in failures}
        found = self._grader(False, run).retrace(run.program, run.rules, messages)
        return {names[test]: traced for test, traced in found}

    def _grader(self, hidden: bool, run: BatchContext) -> "SuiteGrader":
        from grader.suites.grading import SuiteGrader
        from grader.suites.running import Settings, SuiteRunner

        if hidden not in self._graders:
            details: TestDetails = self._cases[0].details
            loading = _LOADING_FACTOR * details.collection.loading_seconds + _LOADING_SLACK
            settings = Settings(
                limits=self.exercise.limits.scaled(run.time_scale),
                test_limits={c.details.test: c.limits.scaled(run.time_scale) for c in self._cases},
                loading_seconds=loading * max(1, run.time_scale),
                libraries=details.collection.libraries,
                doctest_flags=details.collection.doctest_flags,
                shared_files=frozenset(self._split.shared_files),
            )
            runner = SuiteRunner(details.suite, settings, run.sandbox, run.launcher)
            tests = [case.details.test for case in self._cases]
            self._graders[hidden] = SuiteGrader(runner, self._split, tests, hidden)
        return self._graders[hidden]

    @cached_property
    def _graders(self) -> dict[bool, "SuiteGrader"]:
        """The public batch under False, and the hidden batch under True."""
        return {}

    @cached_property
    def _cases(self) -> list[Case]:
        return [case for case in self.exercise.cases if case.kind == self.name]

    @cached_property
    def _split(self) -> "SuiteSplit":
        from grader.suites.split import SuiteSplit

        details: TestDetails = self._cases[0].details
        return SuiteSplit(details.suite, details.collection.tests, details.collection.opened_files)
