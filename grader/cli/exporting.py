"""`grader export`: from a results folder back to an LMS, or to CI."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.common import text
from grader.common.errors import UsageError

if TYPE_CHECKING:
    from grader.report.gradebooks import Outcome
    from grader.report.results_json import Results

app = typer.Typer(
    help="Write grades and feedback in another system's format.", no_args_is_help=True
)

_WORKSHEET = "moodle-worksheet.csv"
_FEEDBACK = "moodle-feedback.zip"
_GRADEBOOK = "canvas-gradebook.csv"
_JUNIT = "junit.xml"
EXPORTS = _WORKSHEET, _FEEDBACK, _GRADEBOOK, _JUNIT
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
    from grader.report import gradebooks, moodle_feedback
    from grader.report.sheets import Sheet

    results, files, outcome = _current_results(folder), {}, None
    if worksheet:
        sheet = Sheet.read(worksheet)
        outcome = gradebooks.fill_moodle(
            sheet, results, gradebooks.Options(grade_column, comment_column, scale)
        )
        files[_WORKSHEET] = sheet.to_bytes()
    if archive := moodle_feedback.render(results, folder, outcome.participants if outcome else {}):
        files[_FEEDBACK] = archive
    elif not worksheet:
        raise UsageError("these submissions did not come from Moodle. Give its worksheet too")
    _deliver(folder, files, results, outcome)


@app.command()
def canvas(
    folder: Folder,
    gradebook: Annotated[Path, typer.Argument(help="The gradebook CSV that Canvas exported.")],
    grade_column: GradeColumn = None,
    scale: Scale = None,
) -> None:
    """Write DIR/canvas-gradebook.csv."""
    from grader.report import gradebooks
    from grader.report.sheets import Sheet

    results, sheet = _current_results(folder), Sheet.read(gradebook)
    outcome = gradebooks.fill_canvas(sheet, results, gradebooks.Options(grade_column, None, scale))
    _deliver(folder, {_GRADEBOOK: sheet.to_bytes()}, results, outcome)


@app.command()
def junit(folder: Folder) -> None:
    """Write DIR/junit.xml."""
    from grader.report.junit import render

    results = _current_results(folder)
    _deliver(folder, {_JUNIT: render(results)}, results, None)


def _current_results(folder: Path) -> "Results":
    """Totals must be equal everywhere, so an override has to reach the reports first."""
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
    return results


def _deliver(
    folder: Path, files: dict[str, bytes], results: "Results", outcome: "Outcome | None"
) -> None:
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
    if failed := [result.id for result in results.submissions if result.score is None]:
        terminal.warn(f"the grader failed on {text.listing(failed)}, so they have no grade yet")
        raise typer.Exit(3)
