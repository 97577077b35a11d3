"""`grader grade`. It prints the summary; `grader.pipeline` does the work."""

from pathlib import Path

from grader import pipeline
from grader.cli.configuring import config_for
from grader.cli.export_formats import EXPORTS
from grader.common import text
from grader.engine import loading
from grader.report import class_summary, terminal


def run(
    assignment: str,
    source: Path,
    out: Path,
    jobs: int | None,
    time_scale: float,
    portable: bool,
    require_isolation: bool,
    fresh: bool,
    plain: bool,
    path: str,
    times: Path | None,
    scheduler: str | None,
    forget_options: bool = False,
) -> int:
    time_scale, path, plain = time_scale or 1.0, path or "", bool(plain)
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
        return 3
    return 0
