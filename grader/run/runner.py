"""`CaseRunner` runs and judges a submission's cases. Every command gets its verdicts here.

One case goes through three steps: `prepare` compiles the submission, `observe` runs it, and
`judge` compares the result with the recording. The methods on batches repeat those steps.
"""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, takewhile
from typing import Any, NamedTuple

from msgspec.structs import replace

from grader import rules
from grader.common import language
from grader.common.errors import GraderError
from grader.compare.judging import Judge
from grader.explain.cells import with_failed_cells
from grader.kinds import Kinds, runs_together
from grader.kinds.base import BatchContext, Kind, Retraces, RunsTogether
from grader.model.assignment import REFERENCE, Case, Expected
from grader.model.judged import JudgedCase
from grader.model.judgement import Judgement, Verdict
from grader.model.limits import BORDERLINE
from grader.model.listing import Place
from grader.model.observed import Observed
from grader.model.results import CaseResult
from grader.model.submission import Work
from grader.run import own_files, transcript
from grader.run.batch import Batch
from grader.run.case_run import CaseRun
from grader.run.config import GradingConfig
from grader.run.preparing import Prepared, prepare, runs_as_program
from grader.sandbox import Sandbox, machine
from grader.sandbox.launcher import Launcher
from grader.sandbox.outcomes import Stop, Violation

_PREPARED_CACHE_SIZE = 8
# Where processes fork, a guest that is kept for compiling pays off after this many submissions.
_COMPILATIONS_IN_A_CLASS = 8


class Failure(NamedTuple):
    """A case that is to be explained."""

    case: Case
    expected: Expected
    result: CaseResult


class CaseRunner:
    """One for each worker. Only --debug gives it a `launcher`, and the `paths` of the files."""

    def __init__(
        self,
        config: GradingConfig,
        launcher: Launcher | None = None,
        paths: Mapping[str, str] | None = None,
    ) -> None:
        language.use(config.assignment.language)
        self.config = config
        self._launcher = launcher
        self._paths = dict(paths or {})
        exercises = config.assignment.exercises
        self._kinds = {exercise.prefix: Kinds(exercise) for exercise in exercises}
        unreadable = [config.assignment.folder, *config.unreadable_paths]
        for exercise in exercises:
            unreadable += [exercise.folder, exercise.reference or exercise.folder]
            unreadable += exercise.reference_modules.values()
        self._sandbox = Sandbox(config.isolation, unreadable)
        self._compiler = Sandbox(config.isolation, unreadable, only_compiles=True)
        self._compilations = 0
        self._prepared: dict[tuple[object, ...], Prepared] = {}

    def close(self) -> None:
        self._sandbox.close()
        self._compiler.close()

    def abandon(self) -> None:
        """Close it from another thread, just before the process exits."""
        self._sandbox.abandon()
        self._compiler.abandon()

    def kinds_of(self, case: Case) -> Kinds:
        return self._kinds[case.exercise]

    def kind_of(self, case: Case) -> Kind:
        return self.kinds_of(case)[case.kind]

    def judge_of(self, case: Case) -> Judge:
        return Judge(case, self.kinds_of(case).scripts, list(case.arguments))

    # One case

    def grade(self, work: Work, case: Case) -> JudgedCase:
        return next(self.grade_batches(work, [case]))

    def prepare(self, work: Work, case: Case) -> Prepared:
        """Compile the submission. Cases that get the same cached program can share a batch."""
        kind, together = self.kind_of(case), runs_together(case)
        files = work.source, tuple(work.modules.items()), tuple(work.data_files.items()), work.cells
        key: tuple[object, ...] = *files, case.exercise, kind.runs_as_main, together
        public_key = None
        if work.cells:
            # A program remembers its endless cells. They may depend on the case's files, and what
            # a hidden run finds must not show in a public one.
            read = tuple(item for item in case.inputs.items() if item[0] in work.source)
            key += work.notebook, runs_as_program(kind), read, case.stdin
            public_key, key = (*key, False), (*key, case.hidden)
        if key not in self._prepared:
            if len(self._prepared) >= _PREPARED_CACHE_SIZE:
                del self._prepared[next(iter(self._prepared))]
            self._compilations += 1
            # Tests and the portable launcher would start another interpreter in any case.
            is_free = together or self.config.isolation.launcher == "portable"
            keeps_guest = is_free or self._compilations > _COMPILATIONS_IN_A_CLASS
            sandbox = self._compiler if keeps_guest else self._sandbox
            prepared = prepare(work, kind, sandbox, self._paths, self.config.time_scale)
            public = self._prepared.get(public_key) if public_key else None
            if public and public.notebook and prepared.notebook:
                prepared.notebook.inherit_stops(public.notebook)
            self._prepared[key] = prepared
        return self._prepared[key]

    def observe(
        self,
        work: Work,
        case: Case,
        expected: Expected | None = None,
        *,
        draw: bool = False,
        in_batch: bool = False,
    ) -> Observed:
        """Run the case. `expected` is None while the reference is being recorded."""
        if runs_together(case):
            return self._observe_together(work, [case], is_graded=False)[case.name]
        run = self.case_run(work, case, expected)
        if isinstance(run, Judgement):
            return Observed(judgement=run)
        is_debugging = self._launcher is not None  # It gets one run, with the student's files.
        has_own_files = is_debugging or bool(work.cells)
        job = replace(run.job(with_own_files=has_own_files), in_batch=in_batch)
        observed, session = run.observe(job, draw)

        # Retry a failure with the student's own files in the working folder.
        if not has_own_files and own_files.may_help(run.program, observed):
            is_wrong = run.reference and not run.judge.judge(run.reference, observed).passed
            if observed.failure or is_wrong:
                self._sandbox.end_batch()
                job = own_files.added(job, run.program, case, run.reference)
                observed, session = run.observe(job, draw)

        # Retry a run that only just missed the time limit, or that met a full disk.
        limit = run.limits.seconds
        near_miss = limit < observed.seconds <= run.limits.stop_after
        near_miss = near_miss and session.ending is not Stop.TIME
        if near_miss or machine.failure_may_be_temporary(session):
            self._sandbox.end_batch()
            again, _session = run.observe(job, draw)
            if again.seconds < observed.seconds or not near_miss:
                observed = again
        observed.borderline = near_miss or (1 - BORDERLINE) * limit <= observed.seconds <= limit
        if run.needs_recursion and not observed.failure:
            observed.recursed = run.recurses(job)
        return observed

    def judge(
        self,
        work: Work,
        case: Case,
        expected: Expected,
        observed: Observed,
        known_pass: Judgement | None = None,
    ) -> JudgedCase:
        """Compare a run with the reference's, each accepted reading's and each known mistake's.

        `known_pass` is the comparison with the reference's, if that has been made already.
        """
        exercise, judge = self.kind_of(case).exercise, self.judge_of(case)
        prepared = self.prepare(work, case)
        readings = {REFERENCE: expected.reference}
        for name, reading in expected.mistakes.items():
            if name in exercise.accept and not reading.failure and not observed.judgement:
                readings[name] = reading
        judgements = {}
        for name, reading in readings.items():
            known = known_pass if name == REFERENCE else None
            judgement = known or judge.judge(reading, observed, prepared.listing)
            if judgement.passed and reading.recursed and not observed.recursed:
                judgement = _without_recursion(judgement, prepared, observed)
            if prepared.notebook and not judgement.passed:
                ran = "\n".join([*(step.text for step in observed.steps), *case.required_names])
                judgement = with_failed_cells(judgement, ran, prepared.notebook, prepared.listing)
            judgements[name] = judgement

        if judgements[REFERENCE].passed:
            # A mistake is recorded only for the cases that it fails. The others pass, as this did.
            matches = [name for name in exercise.hints if name not in expected.mistakes]
        else:
            matches = [
                name for name, own in expected.mistakes.items() if judge.alike(own, observed)
            ]
        if judgements[REFERENCE].verdict is Verdict.ERROR:  # The kind has found a broken test.
            return JudgedCase.error(judgements[REFERENCE].message)
        shown = transcript.of(case, observed, judgements[REFERENCE])
        if notebook := prepared.notebook:
            numbers = (notebook.cells[index].number for index in sorted(notebook.failed))
            observed.failed_cells = tuple(filter(None, numbers))
            observed.slow_cells = not notebook.is_quick
        return JudgedCase.of(case, judgements, observed, shown, matches)

    def explain(
        self, work: Work, failures: Sequence[Failure], *, with_replay: bool
    ) -> Iterator[CaseResult]:
        """Run failed public cases of one exercise again with the tracer, and explain each result.

        With `with_replay`, the first gets a replay too.
        """
        from grader.run import retracing

        # The verdicts are final, whatever goes wrong from here on.
        tests = {}
        with suppress(Exception):
            tests = self._retrace_together(work, failures)
        for number, (case, expected, result) in enumerate(failures):
            with suppress(Exception):
                again = retracing.Retraced(*tests[case.name]) if case.name in tests else None
                if not runs_together(case):
                    run = self.case_run(work, case, expected)
                    again = run.retrace(result) if isinstance(run, CaseRun) else None
                if again:
                    listing = self.prepare(work, case).listing
                    result = retracing.explained(result, again, listing, with_replay and not number)
            yield result

    def _retrace_together(self, work: Work, failures: Sequence[Failure]) -> dict[str, Any]:
        """The traces of those cases whose kind runs them all in one guest."""
        own = [each for each in failures if isinstance(self.kind_of(each.case), Retraces)]
        if not own or not isinstance(kind := self.kind_of(own[0].case), Retraces):
            return {}
        context = self._batch_context(self.prepare(work, own[0].case), is_graded=True)
        return kind.retrace([(each.case, each.result.message) for each in own], context)

    def expected_by(self, case: Case, reading: str) -> Expected:
        """The recording, with an accepted reading's run in place of the reference's."""
        expected, exercise = self._expected(case), self.kind_of(case).exercise
        for name, run in expected.mistakes.items():
            if exercise.qualified(name) == reading and not run.failure:
                return replace(expected, reference=replace(expected.reference, outputs=run.outputs))
        return expected

    def case_run(self, work: Work, case: Case, expected: Expected | None) -> CaseRun | Judgement:
        """Build the `CaseRun`, or a verdict if the source doesn't compile or breaks a rule."""
        prepared = self.prepare(work, case)
        if isinstance(prepared.program, Judgement):
            return prepared.program
        if forbidden := prepared.forbidden_in(case, self.kind_of(case)):
            return forbidden
        return CaseRun(
            case=case,
            kind=self.kind_of(case),
            judge=self.judge_of(case),
            prepared=prepared,
            program=prepared.program,
            expected=expected,
            limits=self.config.limits_of(case),
            sandbox=self._sandbox,
            launcher=self._launcher,
        )

    # Batches

    def grade_batches(
        self, work: Work, cases: Sequence[Case], max_timeouts: int | None = None
    ) -> Generator[JudgedCase, None, None]:
        """Grade the cases in order. Neighbours that are both public or both hidden share a process.

        It never raises: whatever goes wrong on the grader's side is the verdict `error`. A kind
        that runs its cases together may give fewer results, after `max_timeouts`.
        """
        for batch in _batches(cases):
            if runs_together(batch[0]):
                yield from self._grade_together(work, batch, max_timeouts)
                continue
            shared = Batch(self, self._sandbox, work, batch)
            try:
                for case in batch:
                    try:
                        expected = self._expected(case)
                        if work.cells:
                            judged = self._grade_in_notebook(work, case, expected, len(batch) > 1)
                        else:
                            judged = shared.grade(case, expected)
                    except Exception as error:
                        judged = self._error(case, error)
                    yield judged
            finally:
                self._sandbox.end_batch()

    def observe_batches(
        self, work: Work, cases: Sequence[Case], references: Mapping[str, Observed]
    ) -> Generator[Observed, None, None]:
        """Run the teacher's own source, as for a recording. A script's cases run alone."""
        for batch in _batches(cases):
            if runs_together(batch[0]):
                yield from self._observe_together(work, batch, is_graded=False).values()
                continue
            try:
                for case in batch:
                    reference = references.get(case.name)
                    expected = Expected(reference) if reference else None
                    yield self.observe(work, case, expected, in_batch=self._shares_run(work, case))
            finally:
                self._sandbox.end_batch()

    def _shares_run(self, work: Work, case: Case) -> bool:
        """Whether the case can use the run of a notebook that an earlier case has used."""
        return bool(work.cells) and not runs_as_program(self.kind_of(case))

    def _grade_in_notebook(
        self, work: Work, case: Case, expected: Expected, in_batch: bool
    ) -> JudgedCase:
        """A guest is reused only while it is as the cells left it, so no failure is retried."""
        in_batch = in_batch and self._shares_run(work, case)
        observed = self.observe(work, case, expected, draw=True, in_batch=in_batch)
        return self.judge(work, case, expected, observed)

    def _grade_together(
        self, work: Work, cases: list[Case], max_timeouts: int | None
    ) -> list[JudgedCase]:
        try:
            found = self._observe_together(work, cases, True, max_timeouts)
            return [
                self.judge(work, case, self._expected(case), found[case.name])
                for case in takewhile(lambda case: case.name in found, cases)
            ]
        except Exception as error:
            return [self._error(case, error) for case in cases]

    def _observe_together(
        self, work: Work, cases: list[Case], is_graded: bool, max_timeouts: int | None = None
    ) -> dict[str, Observed]:
        prepared = self.prepare(work, cases[0])
        if isinstance(prepared.program, Judgement):
            return {case.name: Observed(judgement=prepared.program) for case in cases}
        run = self._batch_context(prepared, is_graded, max_timeouts)
        kind = self.kind_of(cases[0])
        assert isinstance(kind, RunsTogether)
        found = kind.observe_together(cases, run)
        for case in cases:
            if case.name in found and (forbidden := prepared.forbidden_in(case, kind)):
                found[case.name] = Observed(judgement=forbidden)
        in_source = [rules.describe(v, prepared.rules, prepared.listing) for v in prepared.warnings]
        for observed in found.values():
            observed.warnings = tuple(dict.fromkeys([*in_source, *observed.warnings]))
        return found

    def _batch_context(
        self, prepared: Prepared, is_graded: bool, max_timeouts: int | None = None
    ) -> BatchContext:
        assert not isinstance(prepared.program, Judgement)
        return BatchContext(
            program=prepared.program,
            rules=prepared.rules,
            sandbox=self._sandbox,
            launcher=self._launcher,
            time_scale=self.config.time_scale,
            is_graded=is_graded,
            max_timeouts=max_timeouts,
        )

    def _expected(self, case: Case) -> Expected:
        """The recording. It is empty for a test, whose `Observed` brings its own judgement."""
        return self.kind_of(case).exercise.expected.get(case.name) or Expected(Observed())

    def _error(self, case: Case, error: Exception) -> JudgedCase:
        if isinstance(error, GraderError):
            return JudgedCase.error(str(error))
        return JudgedCase.error(self.kind_of(case).scripts.describe(error))


def _batches(cases: Sequence[Case]) -> list[list[Case]]:
    """Split the cases, in order, into the groups that may share a process."""
    groups = groupby(cases, lambda case: (case.exercise, case.hidden, runs_together(case)))
    return [list(group) for _key, group in groups]


def _without_recursion(passed: Judgement, prepared: Prepared, observed: Observed) -> Judgement:
    """Fail or warn about a correct result that did not use the required recursion."""
    forbidden = rules.forbidden(
        [Violation("recursive", "", Place())], prepared.rules, prepared.listing
    )
    if "recursive" not in prepared.rules.warn:
        return forbidden
    observed.warnings = tuple(dict.fromkeys([*observed.warnings, forbidden.message]))
    return passed
