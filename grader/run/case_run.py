"""`CaseRun` starts the sandbox sessions of one case. `runner.py` decides which ones are needed."""

from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from grader import rules
from grader.common import pixels
from grader.common.errors import GraderError
from grader.common.language import _, listed
from grader.compare.judging import Judge
from grader.explain import explain
from grader.explain.cells import explain_cell, with_failed_cells
from grader.kinds.base import Kind, Recorded, Scripted
from grader.model.assignment import Case, Expected
from grader.model.judgement import Cause, Judgement
from grader.model.limits import Limits
from grader.model.observed import Observed, Output
from grader.model.results import CaseResult
from grader.run import own_files
from grader.run.preparing import Prepared, runs_as_main
from grader.sandbox import Job, Program, Sandbox, Session, Stopped, folders, machine
from grader.sandbox.folders import NoFile
from grader.sandbox.launcher import Launcher
from grader.sandbox.outcomes import Ending, Raised, Stop, Violation
from grader.sandbox.restarting import should_restart
from grader.sandbox.session import MAX_WARNINGS

if TYPE_CHECKING:
    from grader.run.retracing import Retraced

_MAX_RECORDED_RESULT = 64 << 20
_RESULT_SLACK = 1 << 20
_TRACING_SLOWDOWN = 10


class CaseRun(Struct, frozen=True):
    """One compiled submission and one case. Each method runs it in a session of its own."""

    case: Case
    kind: Kind
    judge: Judge
    prepared: Prepared
    program: Program
    expected: Expected | None  # None while the reference is being recorded
    limits: Limits
    sandbox: Sandbox
    launcher: Launcher | None

    @property
    def reference(self) -> Observed | None:
        return self.expected.reference if self.expected else None

    @property
    def needs_recursion(self) -> bool:
        """Whether the rules ask for recursion in this case."""
        return self.prepared.rules.recursive and (self.reference is None or self.reference.recursed)

    def job(self, *, with_own_files: bool) -> Job:
        """The settings for a session. `own_files.py` says when the student's files are added."""
        case, decoded = self.case, {}
        if self.kind.exercise.provides_images:
            rows = {content: pixels.rgb_rows(content) for content in case.inputs.values()}
            decoded = {content: found for content, found in rows.items() if found}
        max_result = _MAX_RECORDED_RESULT
        if self.expected:  # Twice the largest recorded output, plus slack.
            max_result = _RESULT_SLACK + 2 * self.expected.largest_output
        default = Job(case.inputs, case.outputs, case.stdin, case.argv, decoded, max_result)
        job = self.kind.job(case, default)
        return own_files.added(job, self.program, case, self.reference) if with_own_files else job

    def observe(self, job: Job, draw: bool) -> tuple[Observed, Session]:
        """Run the case: in the process of the job's batch, or else in a fresh one."""
        notebook = self.program.notebook
        if notebook and notebook.cell_seconds is None:
            notebook.failed.clear()  # They are the last case's.
        observed, session = self._observe_once(job, draw)
        if session.ending is Stop.MISPREDICTED:
            job = replace(job, may_predict=False, in_batch=False)
            observed, session = self._observe_once(job, draw)
        while should_restart(session):
            observed, session = self._observe_once(job, draw)
        observed.as_main = runs_as_main(self.kind.exercise)
        if notebook and self.expected is None:
            listing = self.prepared.listing
            if observed.judgement:
                ran = "\n".join(step.text for step in observed.steps)
                observed.judgement = with_failed_cells(observed.judgement, ran, notebook, listing)
            for index in sorted(notebook.failed):
                message = explain_cell(index, notebook, listing).message.partition("\n")[0]
                observed.cautions += (f"a cell of the reference fails. {message}",)
        return observed, session

    def _observe_once(self, job: Job, draw: bool) -> tuple[Observed, Session]:
        kind, prepared, reference, observed = self.kind, self.prepared, self.reference, Observed()
        with self.sandbox.open(self.program, job, self.limits, self.launcher) as session:
            with suppress(Stopped):
                kind.observe(self.case, session, observed, reference)
                session.finish()
            session.end()
            self._complete(session, observed)
            if reference is None and isinstance(kind, Recorded):
                own_files.note_written(session, job, observed)
            trouble = machine.trouble(session, self.limits, prepared.rules.imports or ())
        if trouble and not (reference and self.judge.judge(reference, observed).passed):
            raise GraderError(trouble)
        if observed.judgement and observed.failure and isinstance(kind, Scripted):
            observed.judgement = kind.explain(observed.judgement, draw)
        observed.seconds = session.seconds
        broken = list(dict.fromkeys([*prepared.warnings, *session.warnings]))[:MAX_WARNINGS]
        observed.warnings = tuple(
            rules.describe(violation, prepared.rules, prepared.listing) for violation in broken
        )
        return observed, session

    def _complete(self, session: Session, observed: Observed) -> None:
        """Add what an ended session left: its files and printed text, and any crash or stop."""
        _add_output_files(session, observed)
        observed.printed = session.printed.shown()
        listing, ending = self.prepared.listing, _final_ending(session, session.limits.seconds)
        if isinstance(ending, Violation):
            observed.judgement = rules.forbidden([ending], self.prepared.rules, listing)
        elif ending:
            observed.judgement = explain(ending, listing, session.limits, session.stack)

    def recurses(self, job: Job) -> bool:
        """Whether the submission recurses. Tracing slows it down, so this run isn't timed."""
        limits = self.limits.scaled(_TRACING_SLOWDOWN)
        job = replace(job, in_batch=False, watch_recursion=True, may_predict=False)
        with self.sandbox.open(self.program, job, limits) as session:
            with suppress(Stopped):
                self.kind.observe(self.case, session, Observed(), self.reference)
            trouble = machine.trouble(session, limits)
        if trouble and session.ending is not Stop.RECURSED:
            raise GraderError(trouble)
        return session.ending is Stop.RECURSED

    def retrace(self, failure: CaseResult) -> "Retraced | None":
        """Run a failed case again with the tracer. None if it doesn't fail as it did before."""
        from grader.explain import trace, uncalled
        from grader.run import retracing
        from grader.tracer import FILE

        kind, case, reference, again = self.kind, self.case, self.reference, Observed()
        notebook, listing = self.program.notebook, self.prepared.listing
        # A notebook's cells run again untraced, so a case that calls nothing has nothing to show.
        if reference is None or (notebook and "(" not in failure.input):
            return None
        first = Observed(judgement=Judgement(failure.verdict, crash=failure.crash))
        job = self.job(with_own_files=bool(notebook) or own_files.may_help(self.program, first))
        job = replace(job, outputs=[*job.outputs, FILE], is_traced=True, may_predict=False)
        limits = self.limits.scaled(_TRACING_SLOWDOWN)
        with self.sandbox.open(self.program, job, limits) as session:
            with suppress(Stopped):
                session.request("trace", trace.watched(listing, session.files_by_number))
                kind.observe(case, session, again, reference)
                session.finish()
            session.end()
            self._complete(session, again)
            again.outputs.pop(FILE, None)
            notes = folders.read_outputs(session.folder, [FILE])[FILE]
        if not (isinstance(notes, bytes) and retracing.fails_alike(failure, again)):
            return None
        # What the trace says of a None replaces the general advice on it.
        advice = again.judgement.advice if again.judgement else ""
        return retracing.Retraced(
            trace.parse(notes, listing, session.files_by_number),
            retracing.first_wrong_part(case, failure, reference, again),
            advice=advice if failure.cause is Cause.USED_NONE else "",
            remark="" if again.judgement else uncalled.remark(listing),
            frames=kind.frames(case) if isinstance(kind, Scripted) else None,
        )


def _final_ending(session: Session, seconds: float) -> Ending | None:
    """How the session ended. A run that finished just after its time limit counts as a timeout."""
    ending = session.ending
    # Running out of memory takes time too, and a broken rule counts whenever it happens.
    out_of_memory = isinstance(ending, Raised) and ending.type in ("MemoryError", "RecursionError")
    fails_anyway = out_of_memory or ending is Stop.MEMORY or isinstance(ending, Violation)
    if session.seconds > seconds and not fails_anyway:
        return Stop.TIME
    return None if ending is Stop.SETTLED else ending


def _add_output_files(session: Session, observed: Observed) -> None:
    for name, content in session.files.items():
        if isinstance(content, NoFile):
            output = _absent(name, content, session.stray_files)
        else:
            output = Output("file" if isinstance(content, bytes) else "folder", content, name)
        observed.add_file(name, output)


def _absent(name: str, why: NoFile, stray_files: list[str]) -> Output:
    if why is NoFile.IRREGULAR:
        message = _("{name} is a link or a pipe, not an ordinary file").format(name=name)
        return Output("absent", message, name, remark=Cause.UNREADABLE_FILE)
    if why is NoFile.TOO_LARGE:
        message = _("{name} is far too large").format(name=name)
        return Output("absent", message, name, remark=Cause.UNREADABLE_FILE)
    message = _("{name} is missing: it was not written.").format(name=name)
    if stray_files:
        advice = _("You wrote {files} instead. Save under the name that you are given.")
        message += " " + advice.format(files=listed(stray_files, 3))
    return Output("absent", message, name, remark=Cause.MISSING_FILE)
