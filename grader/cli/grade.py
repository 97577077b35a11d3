"""`grader grade`. It prints the summary; `grader.pipeline` does the work."""

from pathlib import Path

from grader import pipeline
from grader.cli.configuring import config_for
from grader.cli.export_formats import EXPORTS
from grader.common import text
from grader.loading import load as loading
from grader.report import class_summary, terminal


def run(
    assignment: str,
    source: Path,
    out: Path,
    jobs: int | None,
    time_scale: float | None,
    portable: bool,
    require_isolation: bool,
    fresh: bool,
    plain: bool | None,
    path: str | None,
    times: Path | None,
    scheduler: str | None,
    forget_options: bool,
) -> int:
    config = config_for(loading.load(assignment), portable, unreadable_paths=(source, out))
    options = pipeline.Options(
        source=source,
        out=out,
        jobs=jobs,
        scheduler=scheduler,
        require_isolation=require_isolation and not portable,
        fresh=fresh,
        plain=plain,
        path=path,
        times=times,
        time_scale=time_scale,
        forget_options=forget_options,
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
    held = [row.id for row in summary.overview.rows if row.is_held]
    if held:
        terminal.warn(
            f"no grade is given or exported for {text.listing(held, 5)} until you decide. See "
            '"Needs a look"'
        )
    return 3 if held or summary.overview.has_errors else 0
