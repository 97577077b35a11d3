"""Runs one submission's public or hidden tests, checks the passes with decoys, and judges each."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial

from grader.common.errors import GraderError
from grader.explain import trace
from grader.explain.targets import Crash, Target
from grader.model.assignment import Rules
from grader.model.judged import sanitize
from grader.model.judgement import Cause, Judgement, Verdict
from grader.model.limits import BORDERLINE
from grader.model.listing import Place
from grader.model.observed import Observed, Step
from grader.sandbox import Program
from grader.sandbox.outcomes import Stop, Violation
from grader.suites import sources, tracing, wording
from grader.suites.decoy_sites import SiteFinder
from grader.suites.decoys import Control, Decoys
from grader.suites.records import Test, TestRun
from grader.suites.running import SuiteRunner
from grader.suites.split import SuiteSplit


class SuiteGrader:
    """The public or the hidden tests of one suite. `tests` are all that are cases, in order.

    The hidden tests' run has the public tests in it too, since they may leave state behind.
    """

    def __init__(
        self, runner: SuiteRunner, split: SuiteSplit, tests: list[Test], hidden: bool
    ) -> None:
        self._runner = runner
        self._split = split
        self._hidden = hidden
        self._files = split.all_files if hidden else split.public_files
        self._own_tests = [test for test in tests if test.hidden is hidden]
        self._tests = tests if hidden else self._own_tests
        self._reference_failures: dict[Test, str] | None = None

    def observe(
        self,
        program: Program,
        rules: Rules,
        wanted: Sequence[Test],
        *,
        is_graded: bool,
        alone: bool = False,
        max_timeouts: int | None = None,
    ) -> dict[Test, Observed]:
        """Each of the wanted tests' results, or fewer after `max_timeouts`.

        The tests before them run too, unless they are to run `alone`. Unless the run `is_graded`,
        it has no decoys, and what the reference does is not looked at.
        """
        last = max(map(self._positions.__getitem__, wanted))
        tests = list(wanted) if alone else self._tests[: last + 1]
        hidden_import = self._hidden_import(program)
        if hidden_import:
            runs = [TestRun(test, ending=hidden_import) for test in tests]
        else:
            runs = self._run(program, tests, max_timeouts)
        own_runs = [run for run in runs if run.test.hidden is self._hidden]
        cheats = self._decoys.cheats(program, own_runs) if is_graded and not alone else {}
        judge = self._judge(program, rules)
        results = {}
        for run in own_runs:
            observed = self._observed(run, judge)
            broken = self._why_broken(run) if is_graded and not alone else ""
            if run.test in cheats:
                observed.judgement = wording.cheated(run.test, cheats[run.test])
            if run.trouble or broken:
                observed.judgement = Judgement(
                    Verdict.ERROR, run.trouble or broken, Cause.GRADER_FAILED
                )
            results[run.test] = observed
        return results

    def recursing(self, program: Program, tests: Sequence[Test]) -> set[Test]:
        """The tests that recurse. Tracing is slow, so this is a separate, untimed run."""
        runs = self._runner.run(program, self._files, tests, describe=False, watch_recursion=True)
        return {run.test for run in runs if run.ending is Stop.RECURSED}

    def retrace(
        self, program: Program, rules: Rules, messages: Mapping[Test, str]
    ) -> Iterator[tuple[Test, tuple[trace.Trace, Target, str]]]:
        """Run failed public tests with the tracer. Gives those that fail with the same message.

        The tests before them run untraced, so that each sees the state that it was graded in.
        """
        traced = [test for test in messages if not test.hide_errors_message]
        tests = self._tests[: max(map(self._positions.__getitem__, traced), default=-1) + 1]
        judge = self._judge(program, rules)
        for run in self._runner.run(program, self._files, tests, traced=traced):
            if run.trace and (found := self._retraced(run, judge, messages[run.test])):
                yield run.test, found

    def _retraced(
        self, run: TestRun, judge: wording.RunJudge, message: str
    ) -> tuple[trace.Trace, Target, str] | None:
        """The last item is any advice in the message that the trace shows not to apply."""
        again = judge.judge(run, self._runner.settings.limits_of(run.test))
        if again.passed or not message.startswith(sanitize(again.message)):
            return None
        steps = trace.parse(run.trace, judge.listing, list(judge.listing.sources))
        if again.place.line:  # The student's code raised an exception there.
            return steps, Crash(again.place), ""
        if run.mismatch:
            return *tracing.of_doctest(steps, run.mismatch), ""
        steps, target = tracing.of_assertion(steps, run.failure, judge.assertion(run))
        return steps, target, wording.advice_on_none() if tracing.ends_with_return(steps) else ""

    @cached_property
    def _positions(self) -> dict[Test, int]:
        return {test: position for position, test in enumerate(self._tests)}

    @cached_property
    def _decoys(self) -> Decoys:
        runner, files = self._runner, self._files
        reference = runner.suite.reference
        control = runner.program_of(reference) if reference else runner.placeholders
        shared = runner.settings.shared_files
        unshared = [name for name in files if not name.endswith(".py") and name not in shared]
        return Decoys(
            partial(runner.run, describe=False),
            files,
            self._own_tests,
            finder=SiteFinder(files, unshared),
            control=Control(control, is_reference=bool(reference)),
            secret=runner.suite.digest,  # It covers the hidden tests and the reference.
        )

    def _run(self, program: Program, tests: list[Test], max_timeouts: int | None) -> list[TestRun]:
        runs: list[TestRun] = []
        timeouts = 0
        for run in self._runner.run(program, self._files, tests):
            runs.append(run)
            timeouts += run.ending is Stop.TIME
            if timeouts == max_timeouts:
                break
        near_misses = [n for n, run in enumerate(runs) if run.outcome and run.ending is Stop.TIME]
        if near_misses:  # They get a second chance, and the faster run counts.
            completed = [run.test for run in runs[: near_misses[-1] + 1] if run.outcome]
            again = {run.test: run for run in self._runner.run(program, self._files, completed)}
            for number in near_misses:
                second = again[runs[number].test]
                if second.passed:
                    runs[number] = second
                runs[number].borderline = True
        return runs

    def _judge(self, program: Program, rules: Rules) -> wording.RunJudge:
        original_lines = {} if self._hidden else self._split.original_lines
        return wording.RunJudge(program.listing, rules, self._files, original_lines)

    def _observed(self, run: TestRun, judge: wording.RunJudge) -> Observed:
        limits = self._runner.settings.limits_of(run.test)
        is_near_limit = (1 - BORDERLINE) * limits.seconds <= run.seconds <= limits.seconds
        return Observed(
            judgement=judge.judge(run, limits),
            steps=[Step(judge.what_ran(run))],
            seconds=run.seconds,
            borderline=run.borderline or is_near_limit,
            printed=run.printed,
            warnings=judge.warnings_of(run),
        )

    def _why_broken(self, run: TestRun) -> str:
        """Why the test is the teacher's error, as when it fails on the reference, or ""."""
        reference = self._runner.suite.reference
        if withheld := self._unshared_file_error(run):
            return f"the code opens the teacher's {withheld}, which `shared_files` doesn't list"
        if not reference:
            return run.test.broken and f"the test is broken, {run.test.broken}"
        if self._reference_failures is None:
            self._reference_failures = dict(self._failures(self._runner.program_of(reference)))
        return self._reference_failures.get(run.test, "")

    def _unshared_file_error(self, run: TestRun) -> str:
        """A data file that the student's code missed, and would have found under plain pytest."""
        if not run.failure or run.failure.type != "FileNotFoundError":
            return ""
        absent = (name for name in self._split.unused_files if name not in self._files)
        return next((n for n in absent if run.failure.text.endswith((f"'{n}'", f"'./{n}'"))), "")

    def _failures(self, reference: Program) -> Iterator[tuple[Test, str]]:
        """The tests that the reference fails. Students may see the messages, so none quotes it."""
        for run in self._run(reference, self._tests, None):
            if run.trouble:
                raise GraderError(run.trouble)
            if run.ending or not run.outcome or run.outcome.status != "passed":
                yield run.test, wording.FAILED_BY_REFERENCE

    def _hidden_import(self, program: Program) -> Violation | None:
        """A violation if the program imports a hidden tests' module, which may hold answers."""
        known = *self._split.public_files, *self._runner.suite.students_files
        secret = sources.top_modules(self._files) - sources.top_modules(known)
        imported = [name for name in program.libraries if name in secret]
        return Violation("tests' module", imported[0], Place()) if imported else None
