"""`CaseRunner` runs and judges a submission's cases. Every command reaches its verdicts here."""

import json
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, takewhile

from msgspec.structs import replace

from grader import rules
from grader.common import language
from grader.common.errors import GraderError
from grader.compare.judging import Judge
from grader.explain import explain
from grader.kinds import Kinds, runs_together
from grader.kinds.base import BatchContext, Kind, Recorded, RunsTogether, Scripted
from grader.model.assignment import REFERENCE, Case, Expected
from grader.model.judgement import Judgement
from grader.model.limits import BORDERLINE
from grader.model.listing import Place
from grader.model.observed import Observed
from grader.model.results import Verdict
from grader.model.submission import Work
from grader.run import decoding, output_files, own_files, transcript
from grader.run.config import GradingConfig
from grader.run.judged import JudgedCase
from grader.run.preparing import Prepared, prepare
from grader.sandbox import Job, Program, Sandbox, Session, Stopped, machine
from grader.sandbox.launcher import Launcher
from grader.sandbox.outcomes import Ending, Raised, Stop, Violation

_MAX_RECORDED_RESULT = 64 << 20
_RESULT_SLACK = 1 << 20
_MOST_WARNINGS = 20
_MOST_PREPARED = 8
_TRACING_SLOWDOWN = 10
# A timeout in a used process is run again alone, so after this many no process is shared.
_MOST_TIMEOUTS_IN_A_BATCH = 2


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
        # Tests have a server of their own, so a second sandbox can keep its compiler for the class.
        self._compiler_for_tests = Sandbox(config.isolation, unreadable)
        self._prepared: dict[tuple[object, ...], Prepared] = {}

    def close(self) -> None:
        self._sandbox.close()
        self._compiler_for_tests.close()

    def abandon(self) -> None:
        """Close it from another thread, just before the process exits."""
        self._sandbox.abandon()
        self._compiler_for_tests.abandon()

    def kinds_of(self, case: Case) -> Kinds:
        return self._kinds[case.exercise]

    def kind_of(self, case: Case) -> Kind:
        return self._kinds[case.exercise][case.kind]

    def judge_of(self, case: Case) -> Judge:
        kind = self.kind_of(case)
        return Judge(case, kind.scripts, list(case.arguments))

    def grade(self, work: Work, case: Case) -> JudgedCase:
        return next(self.grade_batches(work, [case]))

    def grade_batches(
        self, work: Work, cases: Sequence[Case], most_timeouts: int | None = None
    ) -> Generator[JudgedCase, None, None]:
        """Grade the cases in order. Neighbours that are both public or both hidden share a process.

        It never raises: whatever goes wrong on the grader's side is the verdict `error`. A kind
        that runs its cases together may give fewer results, after `most_timeouts`.
        """
        for _key, batch in groupby(cases, self._batch_key):
            own = list(batch)
            if runs_together(own[0]):
                yield from self._grade_together(work, own, most_timeouts)
                continue
            try:
                timeouts = 0
                for case in own:
                    shares = len(own) > 1 and timeouts < _MOST_TIMEOUTS_IN_A_BATCH
                    judged = self._grade_in_batch(work, case, shares)
                    timeouts += judged.verdict is Verdict.TIMEOUT
                    yield judged
            finally:
                self._sandbox.end_batch()

    def observe_batches(
        self, work: Work, cases: Sequence[Case], references: Mapping[str, Observed]
    ) -> Generator[Observed, None, None]:
        """Run the teacher's own source, as for a recording. Each case that can runs alone."""
        for _key, batch in groupby(cases, self._batch_key):
            own = list(batch)
            if runs_together(own[0]):
                yield from self._observe_together(work, own, is_graded=False).values()
                continue
            for case in own:
                reference = references.get(case.name)
                yield self.observe(work, case, Expected(reference) if reference else None)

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
        prepared = self._prepare(work, case)
        if isinstance(prepared.program, Judgement):
            return Observed(judgement=prepared.program)
        job = replace(self._job(case, expected), in_batch=in_batch)
        reference = expected.reference if expected else None
        if self._launcher:  # A debugger has one run only.
            job = own_files.added(job, prepared.program, case, reference)
        observed, session = self._run(prepared, prepared.program, case, job, reference, draw)

        if not self._launcher and own_files.may_help(prepared.program, observed):
            is_wrong = reference and not self.judge_of(case).judge(reference, observed).passed
            if observed.failure or is_wrong:
                self._sandbox.end_batch()
                job = own_files.added(job, prepared.program, case, reference)
                observed, session = self._run(
                    prepared, prepared.program, case, job, reference, draw
                )

        # A run that only just misses the time limit, or meets a full disk, gets a second chance.
        limits = self.config.limits_of(case)
        near_miss = limits.seconds < observed.seconds <= limits.stop_after
        near_miss = near_miss and session.ending is not Stop.TIME
        if near_miss or machine.failure_may_be_temporary(session):
            self._sandbox.end_batch()
            again, _session = self._run(prepared, prepared.program, case, job, reference, draw)
            if again.seconds < observed.seconds or not near_miss:
                observed = again
        near_the_limit = (1 - BORDERLINE) * limits.seconds <= observed.seconds <= limits.seconds
        observed.borderline = near_miss or near_the_limit

        asks_recursion = prepared.rules.recursive and (reference is None or reference.recursed)
        if asks_recursion and not observed.failure:
            alone = replace(job, in_batch=False)
            observed.recursed = self._recurses(prepared.program, case, alone, reference)
        return observed

    def judge(
        self, work: Work, case: Case, expected: Expected, observed: Observed, retrace: bool = False
    ) -> JudgedCase:
        """Compare a run with the reference's, each accepted reading's and each known mistake's.

        With `retrace`, a wrong result's message also says how it came about.
        """
        exercise, judge = self.kind_of(case).exercise, self.judge_of(case)
        prepared = self._prepare(work, case)
        readings = {REFERENCE: expected.reference}
        for name, reading in expected.mistakes.items():
            if name in exercise.accept and not reading.failure and not observed.judgement:
                readings[name] = reading
        judgements = {}
        for name, reading in readings.items():
            judgement = judge.judge(reading, observed, prepared.listing)
            if judgement.passed and reading.recursed and not observed.recursed:
                judgement = _without_recursion(judgement, prepared, observed)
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
        if retrace and not judgements[REFERENCE].passed and len(readings) == 1:
            usual = judgements[REFERENCE]
            judgements[REFERENCE] = self._with_origin(usual, prepared, case, expected, observed)
        shown = transcript.of(case, observed, judgements[REFERENCE])
        return JudgedCase.of(case, judgements, observed, shown, matches)

    def _batch_key(self, case: Case) -> tuple[str, bool, bool]:
        return case.exercise, case.hidden, runs_together(case)

    def _grade_in_batch(self, work: Work, case: Case, in_batch: bool) -> JudgedCase:
        """A failure in a used process may be an earlier case's doing, so it is run again alone."""
        try:
            expected = self._expected(case)
            if self._sandbox.is_in_batch:
                with suppress(Exception):
                    observed = self.observe(work, case, expected, in_batch=in_batch)
                    if not observed.failure and not observed.borderline:
                        judged = self.judge(work, case, expected, observed)
                        if judged.verdict is Verdict.PASSED:
                            return judged
                self._sandbox.end_batch()
            observed = self.observe(work, case, expected, draw=True, in_batch=in_batch)
            judged = self.judge(work, case, expected, observed, retrace=not self._launcher)
            if judged.verdict is not Verdict.PASSED:  # The next is likely to fail too.
                self._sandbox.end_batch()
        except Exception as error:
            return self._error(case, error)
        return judged

    def _grade_together(
        self, work: Work, cases: list[Case], most_timeouts: int | None
    ) -> list[JudgedCase]:
        try:
            found = self._observe_together(work, cases, True, most_timeouts)
            return [
                self.judge(work, case, self._expected(case), found[case.name])
                for case in takewhile(lambda case: case.name in found, cases)
            ]
        except Exception as error:
            return [self._error(case, error) for case in cases]

    def _observe_together(
        self, work: Work, cases: list[Case], is_graded: bool, most_timeouts: int | None = None
    ) -> dict[str, Observed]:
        prepared = self._prepare(work, cases[0])
        if isinstance(prepared.program, Judgement):
            return {case.name: Observed(judgement=prepared.program) for case in cases}
        run = BatchContext(
            program=prepared.program,
            rules=prepared.rules,
            sandbox=self._sandbox,
            launcher=self._launcher,
            time_scale=self.config.time_scale,
            is_graded=is_graded,
            most_timeouts=most_timeouts,
        )
        kind = self.kind_of(cases[0])
        assert isinstance(kind, RunsTogether)
        found = kind.observe_together(cases, run)
        in_source = [rules.describe(v, prepared.rules, prepared.listing) for v in prepared.warnings]
        for observed in found.values():
            observed.warnings = tuple(dict.fromkeys([*in_source, *observed.warnings]))
        return found

    def _expected(self, case: Case) -> Expected:
        return self.kind_of(case).exercise.expected.get(case.name) or Expected(Observed())

    def _error(self, case: Case, error: Exception) -> JudgedCase:
        if isinstance(error, GraderError):
            return JudgedCase.error(str(error))
        return JudgedCase.error(self.kind_of(case).scripts.describe(error))

    def _prepare(self, work: Work, case: Case) -> Prepared:
        """Kinds that prepare a submission alike get the same program, and so can share a batch."""
        kind = self.kind_of(case)
        files = work.source, tuple(work.modules.items()), tuple(work.data_files.items()), work.cells
        key = *files, case.exercise, kind.runs_as_main, runs_together(case)
        if key not in self._prepared:
            if len(self._prepared) >= _MOST_PREPARED:
                del self._prepared[next(iter(self._prepared))]
            sandbox = self._compiler_for_tests if runs_together(case) else self._sandbox
            self._prepared[key] = prepare(work, kind, sandbox, self._paths)
        return self._prepared[key]

    def _job(self, case: Case, expected: Expected | None) -> Job:
        kind = self.kind_of(case)
        decoded = {}
        if kind.exercise.provides_images:
            rows = {content: decoding.rgb_rows(content) for content in case.inputs.values()}
            decoded = {content: found for content, found in rows.items() if found}
        max_result = _max_result(expected) if expected else _MAX_RECORDED_RESULT
        usual = Job(case.inputs, case.outputs, case.stdin, case.argv, decoded, max_result)
        return kind.job(case, usual)

    def _run(
        self,
        prepared: Prepared,
        program: Program,
        case: Case,
        job: Job,
        reference: Observed | None,
        draw: bool,
    ) -> tuple[Observed, Session]:
        """One run: in the process of the job's batch, or else in a fresh one."""
        kind, limits, observed = self.kind_of(case), self.config.limits_of(case), Observed()
        with self._sandbox.open(program, job, limits, self._launcher) as session:
            with suppress(Stopped):
                kind.observe(case, session, observed, reference)
                session.finish()
            session.end()
            output_files.add(session, observed)
            if reference is None and isinstance(kind, Recorded):
                own_files.note_written(session, job, observed)
            ending = _final_ending(session, limits.seconds)
            if isinstance(ending, Violation):
                observed.judgement = rules.forbidden([ending], prepared.rules, prepared.listing)
            elif ending:
                observed.judgement = explain(ending, prepared.listing, limits, session.stack)
            trouble = machine.trouble(session, limits, prepared.rules.imports or ())
        if trouble and not (reference and self.judge_of(case).judge(reference, observed).passed):
            raise GraderError(trouble)
        if observed.judgement and observed.failure and isinstance(kind, Scripted):
            observed.judgement = kind.explain(observed.judgement, draw)
        observed.seconds = session.seconds
        observed.printed = session.printed.shown()
        broken = list(dict.fromkeys([*prepared.warnings, *session.warnings]))[:_MOST_WARNINGS]
        observed.warnings = tuple(
            rules.describe(v, prepared.rules, prepared.listing) for v in broken
        )
        return observed, session

    def _with_origin(
        self,
        judgement: Judgement,
        prepared: Prepared,
        case: Case,
        expected: Expected,
        got: Observed,
    ) -> Judgement:
        """Tracing slows Python down, so it has a run of its own, which must give the same."""
        from grader.run import replay

        if not replay.is_worthwhile(case, judgement):
            return judgement
        program, kind = prepared.program, self.kind_of(case)
        if isinstance(program, Judgement) or not isinstance(kind, Recorded):
            return judgement
        limits = self.config.limits_of(case).scaled(2)
        job = self._job(case, expected)
        if own_files.may_help(program, got):
            job = own_files.added(job, program, case, expected.reference)
        with suppress(Exception):  # The verdict is settled, whatever goes wrong from here on.
            calls, again = replay.traced(
                lambda job: self._sandbox.open(program, job, limits),
                job,
                lambda session, seen: kind.observe(case, session, seen, expected.reference),
            )
            if calls and (judgement.crash or self.judge_of(case).alike(got, again)):
                reference, listing = expected.reference, prepared.listing
                return replay.with_origin(judgement, case, reference, got, calls, listing)
        return judgement

    def _recurses(self, program: Program, case: Case, job: Job, reference: Observed | None) -> bool:
        """Watching for recursion slows Python down, so it has a run of its own, off the clock."""
        limits = self.config.limits_of(case).scaled(_TRACING_SLOWDOWN)
        with self._sandbox.open(program, replace(job, watch_recursion=True), limits) as session:
            with suppress(Stopped):
                self.kind_of(case).observe(case, session, Observed(), reference)
            trouble = machine.trouble(session, limits)
        if trouble and session.ending is not Stop.RECURSED:
            raise GraderError(trouble)
        return session.ending is Stop.RECURSED


def _max_result(expected: Expected) -> int:
    """How many bytes a submission may send back: a good deal more than the reference did."""
    largest = 0
    for reading in expected.reference, *expected.mistakes.values():
        for output in reading.outputs.values():
            if output.form != "file":
                largest = max(largest, len(json.dumps(output.content)))
    return _RESULT_SLACK + 2 * largest


def _final_ending(session: Session, seconds: float) -> Ending | None:
    """A case may run a little past its limit before it is stopped, and has then timed out."""
    ending = session.ending
    # Filling memory takes time too, and a broken rule is broken whenever it happens.
    out_of_memory = isinstance(ending, Raised) and ending.type in ("MemoryError", "RecursionError")
    fails_anyway = out_of_memory or ending is Stop.MEMORY or isinstance(ending, Violation)
    if session.seconds > seconds and not fails_anyway:
        return Stop.TIME
    return None if ending is Stop.SETTLED else ending


def _without_recursion(passed: Judgement, prepared: Prepared, observed: Observed) -> Judgement:
    """The verdict on a right result that the rules wanted reached by recursion."""
    forbidden = rules.forbidden(
        [Violation("recursive", "", Place())], prepared.rules, prepared.listing
    )
    if "recursive" not in prepared.rules.warn:
        return forbidden
    observed.warnings = tuple(dict.fromkeys([*observed.warnings, forbidden.message]))
    return passed
