"""Grades one notebook on its public or its hidden checks, and tries the passes with decoys."""

from collections.abc import Sequence
from functools import cache, cached_property

from msgspec import Struct

from grader.common.errors import GraderError
from grader.model.assignment import Rules
from grader.model.judgement import Cause, Judgement, Verdict
from grader.model.observed import Observed, Step
from grader.notebooks import wording
from grader.notebooks.check_runs import CheckRun, CheckRunner, failed_imports
from grader.notebooks.decoy_sites import CheckSites
from grader.sandbox import Program
from grader.suites.decoys import Control, Decoys, SiteByTest
from grader.suites.records import Test
from grader.suites.wording import FAILED_BY_REFERENCE, RunJudge, cheated


class Graded(Struct, frozen=True):
    """The checks of one case, by name. It passes if they all do."""

    checks: tuple[str, ...]
    has_points: bool


class NotebookGrader:
    """`control` is the reference if there is one, and `secret` decides the decoys.

    `libraries` are the teacher's imports. A failure is an error if it missed one of them.
    """

    def __init__(
        self, runner: CheckRunner, control: Control, secret: str, libraries: Sequence[str]
    ) -> None:
        self._libraries = set(libraries)
        self._can_import = cache(runner.can_import)
        self._runner = runner
        self._control = control
        self._secret = secret
        self._tests = {check.name: test for test, check in runner.checks.items()}

    def observe(
        self, program: Program, rules: Rules, cases: Sequence[Graded], is_graded: bool
    ) -> list[Observed]:
        """Unless the run `is_graded`, it has no decoys, and the reference is not consulted."""
        wanted = [self._tests[name] for case in cases for name in case.checks]
        runs = {run.test: run for run in self._runner.run(program, self._runner.files, wanted)}
        by_case = [[runs[self._tests[name]] for name in case.checks] for case in cases]
        cheats: SiteByTest = {}
        if is_graded:
            pairs = zip(cases, by_case, strict=True)
            earning = [run for case, own in pairs if case.has_points for run in own]
            cheats = self._decoys.cheats(program, earning)
        judge = RunJudge(program.listing, rules, self._runner.files, {})
        cells = program.notebook.failed.values() if program.notebook else ()
        missing = failed_imports(cell.ending for cell in cells)
        results = []
        for own in by_case:
            failed = [run for run in own if not run.passed or run.test in cheats]
            observed = self._observed((failed or own)[0], judge)
            if failed and failed[0].test in cheats:
                observed.judgement = cheated(failed[0].test, cheats[failed[0].test])
            elif failed and (why := self._why_not_students(missing, failed, is_graded)):
                observed.judgement = Judgement(Verdict.ERROR, why, Cause.GRADER_FAILED)
            results.append(observed)
        return results

    def _observed(self, run: CheckRun, judge: RunJudge) -> Observed:
        check = self._runner.checks[run.test]
        return Observed(
            judgement=wording.judge(run, check, judge, self._runner.check_limits),
            steps=[Step(wording.what_ran(run, check))],
            seconds=run.seconds,
            printed=run.printed,
            warnings=judge.warnings_of(run),
        )

    def _why_not_students(
        self, missing: set[str], failed: Sequence[CheckRun], is_graded: bool
    ) -> str:
        """Why the machine or the test is to blame for all these failures, or "".

        `missing` are the modules that the student's cells didn't find.
        """
        if failed[0].trouble:
            return failed[0].trouble
        for name in sorted(self._libraries & missing.union(*(run.missing for run in failed))):
            if not self._can_import(name):
                return f"the assignment imports {name}, which is not installed"
        if is_graded and all(run.test in self._failed_by_reference for run in failed):
            return FAILED_BY_REFERENCE
        return ""

    @cached_property
    def _decoys(self) -> Decoys:
        runner = self._runner
        return Decoys(
            runner.run,
            runner.files,
            list(runner.checks),
            finder=CheckSites(runner.files, runner.questions),
            control=self._control,
            secret=self._secret,
            max_screenings=1,  # Each one runs the whole notebook again.
        )

    @cached_property
    def _failed_by_reference(self) -> set[Test]:
        if not self._control.is_reference:
            return set()
        runner = self._runner
        runs = runner.run(self._control.program, runner.files, list(runner.checks))
        for run in runs:
            if run.trouble:
                raise GraderError(run.trouble)
        return {run.test for run in runs if not run.outcome or run.outcome.status != "passed"}
