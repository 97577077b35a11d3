"""`grader export`: each format's arguments, and the function that writes it."""

from argparse import BooleanOptionalAction
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from grader import lms
from grader.cli.parsing import Command, Parser
from grader.common import language, text
from grader.common.errors import UsageError
from grader.lms import moodle
from grader.lms.exported import Exported
from grader.lms.interface import Export, Outcome
from grader.lms.sheets import Sheet
from grader.report import current, html, junit, moodle_feedback, terminal
from grader.report.class_summary import review_command
from grader.report.results_json import Results
from grader.review import overrides, remembered_options
from grader.store import results_folder as store

# Moodle has a command of its own, because it takes comments and feedback files too.
GRADEBOOKS = {
    system.name: system.fill
    for system in lms.registered()
    if system.fill and system.name != "moodle"
}
GRADEBOOK = "{lms}-gradebook.csv"
WORKSHEET = "moodle-worksheet.csv"
FEEDBACK = "moodle-feedback.zip"
JUNIT = "junit.xml"
# Every file that an export can write. `grader grade` warns when one is out of date.
EXPORTS = WORKSHEET, FEEDBACK, *(GRADEBOOK.format(lms=name) for name in GRADEBOOKS), JUNIT


def commands() -> dict[str, Command]:
    """The command for each format, by its name."""
    purpose = f"Write DIR/{FEEDBACK} and, given a worksheet, DIR/{WORKSHEET}."
    formats = {"moodle": Command("export.to_moodle", _moodle, purpose)}
    for name in GRADEBOOKS:
        purpose = f"Write DIR/{GRADEBOOK.format(lms=name)}."
        formats[name] = Command("export.to_gradebook", partial(_gradebook, name), purpose)
    formats["junit"] = Command("export.to_junit", _folder, f"Write DIR/{JUNIT}.")
    return formats


def _moodle(parser: Parser) -> None:
    _folder(parser)
    purpose = "The offline grading worksheet that Moodle gave you."
    parser.path("worksheet", "WORKSHEET", purpose, nargs="?")
    _filling_grades(parser)
    parser.value("--comment-column", "HEADING", "The column for comments.")


def _gradebook(name: str, parser: Parser) -> None:
    parser.set_defaults(system=name)
    _folder(parser)
    parser.path("gradebook", "GRADEBOOK", "The gradebook CSV that the LMS exported.")
    _filling_grades(parser)


def _folder(parser: Parser) -> None:
    parser.path("folder", "DIR", "The --out folder of `grader grade`.")


def _filling_grades(parser: Parser) -> None:
    parser.value("--grade-column", "HEADING", "The column to fill.")
    purpose = "Convert the scores to the sheet's maximum, or don't."
    parser.flag("--scale", purpose, action=BooleanOptionalAction)
    parser.flag(
        "--overwrite", "Replace the grades and comments that were typed into the sheet too."
    )


def to_moodle(
    folder: Path,
    worksheet: Path | None,
    grade_column: str | None,
    comment_column: str | None,
    scale: bool | None,
    overwrite: bool,
) -> int:
    results = with_feedback = _current_results(folder)
    files = {}
    outcome = earlier = None
    if worksheet:
        sheet = Sheet.read(worksheet)
        decisions = overrides.read(folder).student
        earlier = current.exported(folder)
        times = folder / remembered_options.SHEET_COPIES["times"]
        export = Export(
            results.submissions,
            grade_column=grade_column,
            scale=scale,
            comment_column=comment_column,
            comment=moodle_feedback.comment,
            decided={id for id, own in decisions.items() if own.score is not None or own.release},
            times=Sheet.read(times) if times.is_file() else None,
            earlier=earlier,
            overwrite=overwrite,
        )
        outcome = moodle.fill(sheet, export)
        files[WORKSHEET] = sheet.to_bytes()
        # A feedback file shows the score, so it goes only to those who get that score.
        graded = [s for s in results.submissions if s.id not in outcome.not_exported]
        with_feedback = replace(results, submissions=graded)
    archive = moodle_feedback.render(with_feedback, folder, outcome.participants if outcome else {})
    if archive:
        files[FEEDBACK] = archive
    if not files and not any(result.origin.folder for result in results.submissions):
        raise UsageError("these submissions did not come from Moodle. Give its worksheet too")
    return _write_export(folder, files, results, outcome, earlier)


def to_gradebook(
    system: str,
    folder: Path,
    gradebook: Path,
    grade_column: str | None,
    scale: bool | None,
    overwrite: bool,
) -> int:
    results = _current_results(folder)
    sheet = Sheet.read(gradebook)
    titles = results.title, results.assignment
    earlier = current.exported(folder)
    export = Export(
        results.submissions, titles, grade_column, scale, earlier=earlier, overwrite=overwrite
    )
    outcome = GRADEBOOKS[system](sheet, export)
    files = {GRADEBOOK.format(lms=system): sheet.to_bytes()}
    return _write_export(folder, files, results, outcome, earlier)


def to_junit(folder: Path) -> int:
    results = _current_results(folder)
    return _write_export(folder, {JUNIT: junit.render(results)}, results)


def _current_results(folder: Path) -> Results:
    results = current.read(folder)
    for result in results.submissions:
        html.copy_first_release_feedback(folder, result.id)
    language.use(results.language)
    return results


def _write_export(
    folder: Path,
    files: dict[str, bytes],
    results: Results,
    outcome: Outcome | None = None,
    exported: Exported | None = None,
) -> int:
    """Write the files, say what was left out of them, and return the exit status."""
    with store.open_folder(folder, list(files), terminal.warn) as opened:
        if exported:
            current.save_exported(opened, exported)
        for name, content in files.items():
            with opened.writing(name) as file:
                file.write(content)
            terminal.say(f"Wrote {folder / name}")
    if outcome:
        terminal.say(f"Filled in {text.count(outcome.filled, 'grade')}.")
        for heading, students in {
            "Rows with no submission": outcome.without_submission,
            "Submissions with no row": outcome.without_row,
            "Not changed": outcome.left_alone,
            "Already in the sheet, and kept (clear the cell, or say --overwrite)": outcome.kept,
        }.items():
            terminal.show_list(heading, students, None)
        terminal.warn(*outcome.warnings)
    ungraded = [result for result in results.submissions if result.score is None]
    if held := [result.id for result in ungraded if result.holds]:
        terminal.warn(f"these grades are held until you decide: {text.listing(held, len(held))}")
    if unmarked := [result.id for result in ungraded if result.unmarked]:
        terminal.warn(
            "no grade is exported for these students, whose rubric is not fully marked: "
            f"{text.listing(unmarked, len(unmarked))}. Mark them with: {review_command(folder)}"
        )
    if failed := [result.id for result in ungraded if result.has_error and not result.holds]:
        terminal.warn(f"the grader failed on {text.listing(failed)}, so they have no grade yet")
    return 3 if ungraded or (outcome and outcome.held) else 0
