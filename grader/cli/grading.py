"""`grader grade`. It reads the options and prints; `grader.pipeline` does the work."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import AssignmentName, Jobs, Portable, TimeScale, config_for
from grader.common import text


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
    path: Annotated[
        str,
        typer.Option(
            metavar="PATTERN",
            help="Where the file lies in each student's folder, such as 'homework03/*.py'.",
            show_default=False,
        ),
    ] = "",
    times: Annotated[
        Path | None,
        typer.Option(metavar="SHEET", help="Moodle's grading worksheet, for the hand-in times."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Grade a class on every case. Run it again to resume, or to grade what has changed."""
    from grader import pipeline
    from grader.cli.exporting import EXPORTS
    from grader.engine import loading
    from grader.report import class_summary, terminal

    config = config_for(loading.load(assignment), portable, time_scale, (source, out))
    options = pipeline.Options(
        source=source,
        out=out,
        jobs=jobs,
        scheduler=scheduler,
        require_isolation=require_isolation,
        fresh=fresh,
        plain=plain,
        path=path,
        times=times,
    )
    summary = pipeline.grade_class(config, options)

    class_summary.show(summary.overview, summary.moves)
    graded = text.count(len(summary.overview.rows), "submission")
    ran = text.count(summary.cases_run, "case")
    terminal.say(f"\nGraded {graded}; ran {ran}. Report: {out / 'index.html'}")
    exported = [name for name in EXPORTS if (out / name).exists()]
    if summary.moves and exported:
        terminal.warn(f"scores have moved, so export {text.listing(exported)} again")
    if summary.overview.has_errors:
        terminal.warn(
            "the grader failed on some cases, which have no score. Remove the cause that the "
            "report names, and run the command again"
        )
        raise typer.Exit(3)
