"""Grades a class from start to end: reads the submissions, runs their cases, writes the reports.

`grader grade` calls `grade_class`, and prints the summary that it returns.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import starmap
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.common import text
from grader.common.errors import UsageError
from grader.intake.reading import read_class
from grader.intake.times import with_worksheet_times
from grader.model.assignment import Assignment
from grader.model.results import SubmissionResult
from grader.model.submission import Submission
from grader.report import current, publish, terminal
from grader.report.overview import Overview
from grader.report.results_json import Results
from grader.review import lateness, overrides, remembered_options, symptoms, timed_work
from grader.review.history import History, Move
from grader.review.remembered_options import GradingOptions
from grader.run.cluster import ClusterWorkers
from grader.run.config import GradingConfig
from grader.run.grading import ClassRun
from grader.run.pool import LocalWorkers
from grader.store import results_folder as store

Workers = ClusterWorkers | LocalWorkers


class Options(Struct, frozen=True):
    """The arguments and options of `grader grade`."""

    source: Path
    out: Path
    jobs: int | None = None
    scheduler: str | None = None
    require_isolation: bool = True
    fresh: bool = False
    # None stands for what the results folder remembers.
    plain: bool | None = None
    path: str | None = None
    times: Path | None = None
    time_scale: float | None = None
    forget_options: bool = False


class Summary(Struct, frozen=True):
    """What the command has to tell when the class is graded."""

    overview: Overview
    moves: list[Move]
    cases_run: int


def grade_class(config: GradingConfig, options: Options) -> Summary:
    """Run whatever has no stored result, and bring every file in the results folder up to date."""
    out = options.out
    if out.resolve() == options.source.resolve():
        raise UsageError(f"--out must be a folder of its own, such as {out / 'results'}")
    if options.require_isolation and not options.scheduler:
        config.require_isolation()
    decisions = overrides.read(out)
    earlier = None if (out / remembered_options.FILE).exists() else current.last_results(out)
    earlier_results = earlier.submissions if earlier else []
    chosen = _chosen_options(options, earlier)
    config = replace(config, time_scale=chosen.time_scale or config.time_scale)
    submissions = _read_submissions(config.assignment, options, chosen, decisions)
    if not options.forget_options:
        remembered_options.require_same_as_before(earlier_results, submissions, decisions, chosen)
    if options.times:
        pairs = timed_work.paired(
            chosen.timed_work, submissions, decisions, config.assignment.late, chosen.path
        )
        chosen = replace(chosen, timed_work=pairs)
    misspelt = decisions.misspelt_ids(submissions)
    _warn_of_slips(config.assignment, submissions, decisions)

    with _start_workers(config, options) as workers:
        config = workers.config  # A cluster has its own isolation and Python version.
        _announce_isolation(config)
        with store.open_folder(out, publish.NAMES) as folder:
            history = History(folder, config, earlier_results)
            current.require_no_typed_grades(folder)
            (out / store.UNFINISHED).touch()
            if earlier:
                current.inherit_exports(folder, earlier)
            remembered_options.save(folder, chosen, options.times)
            if options.fresh:
                folder.forget_results()
            with _running_cases(workers, folder, submissions) as (cases_run, results):
                review = _Review(config.assignment, chosen, decisions, misspelt, history)
                reviewed = starmap(review.of, zip(results, submissions, strict=True))
                overview = publish.publish(
                    folder, config, reviewed, sorted(decisions.symptoms_with_points)
                )
            overrides.offer_template(out)
            moves = history.finish()
            _log_moves(out / publish.CHANGES, moves)
            _check_symptom_ids(decisions, overview, history)
            (out / store.UNFINISHED).unlink()
    return Summary(overview, moves, cases_run)


def _chosen_options(options: Options, earlier: Results | None) -> GradingOptions:
    """What the folder remembers, with what this run was given in its place."""
    kept = GradingOptions()
    if not options.forget_options:
        kept = remembered_options.read(options.out) or kept
        if earlier:
            kept = kept.updated(time_scale=earlier.time_scale)
    chosen = kept.updated(
        path=options.path,
        plain=options.plain,
        time_scale=options.time_scale,
        times=options.times and str(options.times),
    )
    if same := [flag for flag in chosen.flags() if flag in kept.flags()]:
        terminal.say(f"As before: {text.listing(same)}. --forget-options clears that.")
    return chosen


def _check_symptom_ids(
    decisions: overrides.Overrides, overview: Overview, history: History
) -> None:
    """Points for an id that never reached anyone were meant for students who now lack them."""
    unused = decisions.symptom.keys() - overview.symptom_ids
    unknown = sorted(unused & decisions.symptoms_with_points - history.used_ids)
    if unknown:
        raise UsageError(
            f"{overrides.FILE} gives points for {text.listing(unknown)}, which no student has. "
            "Copy the id from the report again, or remove its table. Until then, nothing can be "
            "exported"
        )
    if unused:
        listed = text.listing(sorted(unused))
        terminal.warn(f"no student has these symptoms in {overrides.FILE}: {listed}")


def _read_submissions(
    assignment: Assignment, options: Options, chosen: GradingOptions, decisions: overrides.Overrides
) -> Sequence[Submission]:
    intake = read_class(
        options.source,
        assignment,
        decisions.picks,
        plain=bool(chosen.plain),
        out=options.out,
        pattern=chosen.path or "",
    )
    for warning in intake.warnings:
        terminal.warn(warning)
    if intake.ignored:
        terminal.warn(f"these files are no student's: {text.listing(intake.ignored, 5)}")
    sheet = options.times or remembered_options.kept_sheet(options.out, chosen)
    if not sheet:
        return intake.submissions
    if not assignment.late:
        terminal.warn("the assignment has no [late] policy, so --times only finds the drafts")
    return with_worksheet_times(intake.submissions, sheet)


def _start_workers(config: GradingConfig, options: Options) -> Workers:
    if options.scheduler:
        return ClusterWorkers(config, options.scheduler, options.require_isolation)
    return LocalWorkers(config, options.jobs)


@contextmanager
def _running_cases(
    workers: Workers, folder: store.ResultsFolder, submissions: Sequence[Submission]
) -> Iterator[tuple[int, Iterator[SubmissionResult]]]:
    """Gives how many cases have no stored result, and the submissions' results.

    Those cases are run as the results are asked for.
    """
    grading = ClassRun(workers.config, workers.config.assignment.cases, folder)
    plan = grading.plan(submissions)
    count = sum(len(names) for _work, names in plan)
    with (
        terminal.progress("Grading", count) as advance,
        closing(grading.results(submissions, plan, workers, workers.jobs, advance)) as results,
    ):
        yield count, results


class _Review(Struct, frozen=True):
    """What stands between the cases' points and a grade."""

    assignment: Assignment
    options: GradingOptions
    decisions: overrides.Overrides
    misspelt: Mapping[str, Sequence[str]]
    history: History

    def of(self, result: SubmissionResult, submission: Submission) -> SubmissionResult:
        """Apply the TA's decisions, then lateness, and hold the grade if it is in doubt."""
        decisions, history, late = self.decisions, self.history, self.assignment.late
        own, misspelt = decisions.for_student(result.id), self.misspelt.get(result.id, ())
        found = symptoms.find(result, history.case_ages, history.symptom_ids)
        result = decisions.apply(replace(result, symptoms=found), misspelt)
        result = lateness.review(result, submission, late, own)
        holds = list(result.holds)
        if self.options.times:
            holds += timed_work.holds(self.options.timed_work, submission, late, own)
        if result.earned is not None and result.earned < result.max_score:
            advice = "To grade another file, name it with `file` in overrides.toml"
            holds += [f"{doubt.removesuffix('.')}. {advice}" for doubt in submission.unsure]
        # A fixed score depends on neither the time nor the file.
        result = replace(result, holds=() if result.override else tuple(holds))
        result = decisions.settle(history.review(result, decisions), misspelt)
        return history.add(result, decisions)


def _warn_of_slips(
    assignment: Assignment, submissions: Sequence[Submission], decisions: overrides.Overrides
) -> None:
    """Warn of what is more likely a slip of the TA's than what they meant."""
    if len(submissions) == 1 and submissions[0].doubts:
        terminal.warn(f"all of the source was taken for one student's: {submissions[0].id}")
    slips = defaultdict(list)
    for student, decision in decisions.student.items():
        if decision.score is not None and decision.score > assignment.max_score:
            slips["are above the maximum, which an LMS may refuse"].append(student)
        if (decision.due or decision.handed_in) and not assignment.late:
            slips["give a time, but the assignment has no [late] policy"].append(student)
    for slip, students in slips.items():
        terminal.warn(f"these overrides {slip}: {text.listing(students)}")


def _announce_isolation(config: GradingConfig) -> None:
    gaps = f"without full isolation, a submission can {'; and '.join(config.isolation.gaps)}"
    announcement = f"{config.assignment.title}. Isolation: {config.isolation}."
    if config.time_scale != 1:
        announcement += f" Time limits are scaled by {config.time_scale:g}."
    terminal.say(announcement)
    if config.isolation.gaps:
        terminal.warn(gaps)


def _log_moves(path: Path, moves: list[Move]) -> None:
    if moves:
        with path.open("a", encoding="utf-8") as log:
            print(f"{datetime.now():%Y-%m-%d %H:%M}", *moves, sep="\n  ", file=log)
