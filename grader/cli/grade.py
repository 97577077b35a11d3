"""`grader grade`: calls `api.grade`, and prints a summary of the class."""

from pathlib import Path
from typing import Any

from grader import api
from grader.common import text
from grader.report import class_summary, terminal


def run(assignment: str, source: Path, out: Path, **options: Any) -> int:
    graded = api.grade(api.load(assignment), source, out, reporter=terminal, **options)

    class_summary.show(graded.overview, graded.moves)
    submissions = text.count(len(graded.overview.rows), "submission")
    ran = text.count(graded.cases_run, "case")
    terminal.say(f"\nGraded {submissions}; ran {ran}. Report: {out / 'index.html'}")
    class_summary.show_marking_to_do(graded.overview, out)
    if graded.moves:
        from grader.cli.export import EXPORTS

        if exported := [name for name in EXPORTS if (out / name).exists()]:
            terminal.warn(f"scores have moved, so export {text.listing(exported)} again")
    if graded.overview.has_errors:
        terminal.warn(
            "the grader failed on some cases, which have no score. Remove the cause that the "
            "report names, and run the command again"
        )
    if held := graded.held:
        terminal.warn(
            f"no grade is given or exported for {text.listing(held, 5)} until you decide. See "
            '"Needs a look"'
        )
    return 3 if held or graded.overview.has_errors else 0
