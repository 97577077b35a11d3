"""`grader grade`."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.exporting import EXPORTS
from grader.cli.options import AssignmentName, Jobs, Portable, TimeScale, config_for
from grader.common import text
from grader.common.errors import UsageError

if TYPE_CHECKING:
    from grader.common.results import Override, SubmissionResult
    from grader.engine.config import GradingConfig
    from grader.engine.history import Move
    from grader.intake.reading import Intake


def grade(
    assignment: AssignmentName,
    source: Annotated[
        Path, typer.Argument(help="A file, a folder of students, or an LMS download.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")],
    jobs: Jobs = None,
    time_scale: TimeScale = 1,
    portable: Portable = False,
    require_isolation: Annotated[
        bool, typer.Option("--require-isolation", help="Refuse to run without full isolation.")
    ] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Run everything again.")] = False,
    plain: Annotated[
        bool,
        typer.Option("--plain", help="Take names as they are, even if they look like an LMS's."),
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Grade a class on every case. Run it again to resume, or to grade what has changed."""
    from grader.assignment import loading
    from grader.engine import overrides, store
    from grader.engine.cluster import ClusterWorkers
    from grader.engine.grading import Grading
    from grader.engine.history import History
    from grader.engine.pool import LocalWorkers
    from grader.intake.reading import read_class
    from grader.report import publish, terminal

    if out.resolve() == source.resolve():
        raise UsageError(f"--out must be a folder of its own, such as {out / 'results'}")
    config = config_for(loading.load(assignment), portable, time_scale, (source, out))
    scores, picks = overrides.read(out)
    intake = read_class(source, config.assignment, picks, plain=plain, out=out)
    _question(intake, scores, picks, config)

    with ClusterWorkers(config, scheduler) if scheduler else LocalWorkers(config, jobs) as workers:
        config = workers.config
        _announce_isolation(config, require_isolation)
        with store.open_folder(out, publish.NAMES) as folder:
            history = History(folder, config)
            (out / store.UNFINISHED).touch()
            if fresh:
                folder.forget_results()
            grading = Grading(config, config.assignment.cases, folder)
            plan = grading.plan(intake.submissions)
            runs = sum(map(len, plan.values()))
            with terminal.progress("Grading", runs) as advance:
                grading.run(plan, workers, workers.jobs, advance)

            def results() -> Iterator["SubmissionResult"]:
                for submission in intake.submissions:
                    result = replace(grading.result(submission), override=scores.get(submission.id))
                    history.add(result)
                    yield result

            overview = publish.publish(folder, config, results())
            overrides.offer_template(out)
            _log(out / publish.CHANGES, moves := history.finish())
            (out / store.UNFINISHED).unlink()

    terminal.show_class(overview, moves)
    graded = text.count(len(overview.rows), "submission")
    terminal.say(f"\nGraded {graded}; ran {text.count(runs, 'case')}. Report: {out / 'index.html'}")
    if moves and (stale := [name for name in EXPORTS if (out / name).exists()]):
        terminal.warn(f"scores have moved, so export {text.listing(stale)} again")
    if overview.has_errors:
        terminal.warn("the grader failed on some cases, which have no score. Run the command again")
        raise typer.Exit(3)


def _question(
    intake: "Intake", scores: dict[str, "Override"], picks: dict[str, str], config: "GradingConfig"
) -> None:
    """Warn of what is more likely a slip of the TA's than what they meant."""
    from grader.report.terminal import warn

    if intake.ignored:
        warn(f"these files are no student's: {text.listing(intake.ignored, 5)}")
    if len(intake.submissions) == 1 and intake.submissions[0].doubts:
        warn(f"all of the source was taken for one student's: {intake.submissions[0].id}")
    if unknown := sorted({*scores, *picks} - {submission.id for submission in intake.submissions}):
        warn(f"these overrides name no submission: {text.listing(unknown)}")
    if over := [
        name for name, given in scores.items() if given.score > config.assignment.max_score
    ]:
        warn(
            f"these overrides are above the maximum, which an LMS may refuse: {text.listing(over)}"
        )


def _announce_isolation(config: "GradingConfig", required: bool) -> None:
    from grader.report import terminal

    gaps = f"without full isolation, a submission can {'; and '.join(config.isolation.gaps)}"
    if config.isolation.gaps and required:
        raise UsageError(f"--require-isolation was given, and {gaps}")
    scaled = f" Time limit: {config.budget.seconds:g} s (scaled)." if config.time_scale != 1 else ""
    terminal.say(f"{config.assignment.title}. Isolation: {config.isolation}.{scaled}")
    if config.isolation.gaps:
        terminal.warn(gaps)


def _log(path: Path, moves: list["Move"]) -> None:
    from grader.report.terminal import move_text

    if moves:
        with path.open("a", encoding="utf-8") as log:
            print(f"{datetime.now():%Y-%m-%d %H:%M}", *map(move_text, moves), sep="\n  ", file=log)
