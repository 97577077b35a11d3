"""`grader export`: from a results folder back to an LMS, or to CI."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader import lms
from grader.common import text
from grader.common.errors import UsageError
from grader.lms.interface import Export, Fill, Outcome
from grader.lms.sheets import Sheet

if TYPE_CHECKING:
    from grader.report.results_json import Results

app = typer.Typer(
    help="Write grades and feedback in another system's format.", no_args_is_help=True
)

# Moodle has a command of its own, because it takes comments and feedback files too.
_GRADEBOOKS = {
    system.name: system.fill
    for system in lms.registered()
    if system.fill and system.name != "moodle"
}
_GRADEBOOK = "{lms}-gradebook.csv"
_WORKSHEET = "moodle-worksheet.csv"
_FEEDBACK = "moodle-feedback.zip"
_JUNIT = "junit.xml"
# Every file that an export can write. `grader grade` says when one has gone stale.
EXPORTS = _WORKSHEET, _FEEDBACK, *(_GRADEBOOK.format(lms=name) for name in _GRADEBOOKS), _JUNIT

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of `grader grade`.")]
GradeColumn = Annotated[str | None, typer.Option(metavar="HEADING", help="The column to fill.")]
Scale = Annotated[
    bool | None,
    typer.Option("--scale/--no-scale", help="Convert the scores to the sheet's maximum, or don't."),
]


@app.command()
def moodle(
    folder: Folder,
    worksheet: Annotated[
        Path | None, typer.Argument(help="The offline grading worksheet that Moodle gave you.")
    ] = None,
    grade_column: GradeColumn = None,
    comment_column: Annotated[
        str | None, typer.Option(metavar="HEADING", help="The column for comments.")
    ] = None,
    scale: Scale = None,
) -> None:
    """Write DIR/moodle-feedback.zip and, given a worksheet, DIR/moodle-worksheet.csv."""
    from grader.lms.moodle import fill
    from grader.report import moodle_feedback

    results = _current_results(folder)
    files = {}
    outcome = None
    if worksheet:
        sheet = Sheet.read(worksheet)
        export = Export(
            results.submissions,
            grade_column=grade_column,
            scale=scale,
            comment_column=comment_column,
            comment=moodle_feedback.comment,
        )
        outcome = fill(sheet, export)
        files[_WORKSHEET] = sheet.to_bytes()
    archive = moodle_feedback.render(results, folder, outcome.participants if outcome else {})
    if archive:
        files[_FEEDBACK] = archive
    if not files:
        raise UsageError("these submissions did not come from Moodle. Give its worksheet too")
    _deliver(folder, files, results, outcome)


def _add_gradebook_command(name: str, fill: Fill) -> None:
    """Add `grader export NAME DIR GRADEBOOK`."""
    file = _GRADEBOOK.format(lms=name)

    @app.command(name, help=f"Write DIR/{file}.")
    def command(
        folder: Folder,
        gradebook: Annotated[Path, typer.Argument(help="The gradebook CSV that the LMS exported.")],
        grade_column: GradeColumn = None,
        scale: Scale = None,
    ) -> None:
        results = _current_results(folder)
        sheet = Sheet.read(gradebook)
        titles = results.title, results.assignment
        outcome = fill(sheet, Export(results.submissions, titles, grade_column, scale))
        _deliver(folder, {file: sheet.to_bytes()}, results, outcome)


for _name, _fill in _GRADEBOOKS.items():
    _add_gradebook_command(_name, _fill)


@app.command()
def junit(folder: Folder) -> None:
    """Write DIR/junit.xml."""
    from grader.report.junit import render

    results = _current_results(folder)
    _deliver(folder, {_JUNIT: render(results)}, results, None)


def _current_results(folder: Path) -> "Results":
    """Totals must be equal everywhere, so an override has to reach the reports first."""
    from grader.common import language
    from grader.engine import overrides, store
    from grader.report import html, results_json

    results, decisions = results_json.read(folder), overrides.read(folder)
    if (folder / store.UNFINISHED).exists():
        raise UsageError("the last `grader grade` on this folder has not finished. Run it again")
    changed = [result.id for result in results.submissions if not decisions.are_applied_to(result)]
    if changed:
        raise UsageError(
            f"the override for {text.listing(changed, 3)} has changed. Run `grader grade` again"
        )
    for result in results.submissions:
        html.copy_first_release_feedback(folder, result.id)
    language.use(results.language)
    return results


def _deliver(
    folder: Path, files: dict[str, bytes], results: "Results", outcome: Outcome | None
) -> None:
    """Write the files, and say what was left out of them."""
    from grader.engine import store
    from grader.report import terminal

    with store.open_folder(folder, list(files)) as opened:
        for name, content in files.items():
            with opened.writing(name) as file:
                file.write(content)
            terminal.say(f"Wrote {folder / name}")
    if outcome:
        terminal.say(f"Filled in {text.count(outcome.filled, 'grade')}.")
        terminal.show_list(
            "Rows with no submission, left as they were", outcome.without_submission, None
        )
        terminal.show_list("Submissions with no row", outcome.without_row, None)
        terminal.show_list("Not changed", outcome.left_alone, None)
        for warning in outcome.warnings:
            terminal.warn(warning)
    failed = [result.id for result in results.submissions if result.score is None]
    if failed:
        terminal.warn(f"the grader failed on {text.listing(failed)}, so they have no grade yet")
        raise typer.Exit(3)
