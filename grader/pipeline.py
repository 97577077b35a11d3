"""Grades a class from start to end: reads the submissions, runs their cases, writes the reports.

`grader grade` calls `grade_class`, and prints the summary that it returns.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from grader.common import text
from grader.common.errors import UsageError
from grader.common.results import Override, SubmissionResult
from grader.engine import overrides, store
from grader.engine.cluster import ClusterWorkers
from grader.engine.config import GradingConfig
from grader.engine.grading import Grading
from grader.engine.history import History, Move
from grader.engine.pool import LocalWorkers
from grader.intake.reading import Intake, read_class
from grader.intake.submission import Submission
from grader.report import publish, terminal
from grader.report.overview import Overview

Workers = ClusterWorkers | LocalWorkers


@dataclass(frozen=True)
class Options:
    """The arguments and options of `grader grade`."""

    source: Path
    out: Path
    jobs: int | None = None
    scheduler: str | None = None
    require_isolation: bool = False
    fresh: bool = False
    plain: bool = False


@dataclass(frozen=True)
class Summary:
    """What the command has to tell when the class is graded."""

    overview: Overview
    moves: list[Move]
    cases_run: int


def grade_class(config: GradingConfig, options: Options) -> Summary:
    """Run whatever has no stored result, and bring every file in the results folder up to date."""
    out = options.out
    if out.resolve() == options.source.resolve():
        raise UsageError(f"--out must be a folder of its own, such as {out / 'results'}")
    scores, picks = overrides.read(out)
    intake = read_class(options.source, config.assignment, picks, plain=options.plain, out=out)
    _warn_of_slips(intake, scores, picks, config)

    with _start_workers(config, options) as workers:
        config = workers.config  # A cluster has its own isolation and Python version.
        _announce_isolation(config, options.require_isolation)
        with store.open_folder(out, publish.NAMES) as folder:
            history = History(folder, config)
            (out / store.UNFINISHED).touch()
            if options.fresh:
                folder.forget_results()
            cases_run, result_of = _run_cases(workers, folder, intake.submissions)

            def results() -> Iterator[SubmissionResult]:
                for submission in intake.submissions:
                    result = replace(result_of(submission), override=scores.get(submission.id))
                    history.add(result)
                    yield result

            overview = publish.publish(folder, config, results())
            overrides.offer_template(out)
            moves = history.finish()
            _log_moves(out / publish.CHANGES, moves)
            (out / store.UNFINISHED).unlink()
    return Summary(overview, moves, cases_run)


def _start_workers(config: GradingConfig, options: Options) -> Workers:
    if options.scheduler:
        return ClusterWorkers(config, options.scheduler)
    return LocalWorkers(config, options.jobs)


def _run_cases(
    workers: Workers, folder: store.ResultsFolder, submissions: Sequence[Submission]
) -> tuple[int, Callable[[Submission], SubmissionResult]]:
    """Run the cases that have no stored result.

    Returns how many were run, and a function that scores a submission from the stored results.
    """
    grading = Grading(workers.config, workers.config.assignment.cases, folder)
    plan = grading.plan(submissions)
    count = sum(len(cases) for cases in plan.values())
    with terminal.progress("Grading", count) as advance:
        grading.run(plan, workers, workers.jobs, advance)
    return count, grading.result


def _warn_of_slips(
    intake: Intake, scores: dict[str, Override], picks: dict[str, str], config: GradingConfig
) -> None:
    """Warn of what is more likely a slip of the TA's than what they meant."""
    if intake.ignored:
        terminal.warn(f"these files are no student's: {text.listing(intake.ignored, 5)}")
    if len(intake.submissions) == 1 and intake.submissions[0].doubts:
        terminal.warn(f"all of the source was taken for one student's: {intake.submissions[0].id}")
    unknown = sorted({*scores, *picks} - {submission.id for submission in intake.submissions})
    if unknown:
        terminal.warn(f"these overrides name no submission: {text.listing(unknown)}")
    too_high = [name for name, fixed in scores.items() if fixed.score > config.assignment.max_score]
    if too_high:
        names = text.listing(too_high)
        terminal.warn(f"these overrides are above the maximum, which an LMS may refuse: {names}")


def _announce_isolation(config: GradingConfig, required: bool) -> None:
    gaps = f"without full isolation, a submission can {'; and '.join(config.isolation.gaps)}"
    if config.isolation.gaps and required:
        raise UsageError(f"--require-isolation was given, and {gaps}")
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
