"""`grader export`: from a results folder back to an LMS, or to CI."""

from pathlib import Path

from grader.cli.export_formats import FEEDBACK, GRADEBOOK, GRADEBOOKS, JUNIT, WORKSHEET
from grader.common import language, text
from grader.common.errors import UsageError
from grader.engine import overrides, store
from grader.lms import moodle
from grader.lms.interface import Export, Outcome
from grader.lms.sheets import Sheet
from grader.report import html, junit, moodle_feedback, results_json, terminal
from grader.report.results_json import Results


def to_moodle(
    folder: Path,
    worksheet: Path | None,
    grade_column: str | None,
    comment_column: str | None,
    scale: bool | None,
) -> int:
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
        outcome = moodle.fill(sheet, export)
        files[WORKSHEET] = sheet.to_bytes()
    archive = moodle_feedback.render(results, folder, outcome.participants if outcome else {})
    if archive:
        files[FEEDBACK] = archive
    if not files:
        raise UsageError("these submissions did not come from Moodle. Give its worksheet too")
    return _deliver(folder, files, results, outcome)


def to_gradebook(
    lms: str, folder: Path, gradebook: Path, grade_column: str | None, scale: bool | None
) -> int:
    results = _current_results(folder)
    sheet = Sheet.read(gradebook)
    titles = results.title, results.assignment
    outcome = GRADEBOOKS[lms](sheet, Export(results.submissions, titles, grade_column, scale))
    return _deliver(folder, {GRADEBOOK.format(lms=lms): sheet.to_bytes()}, results, outcome)


def to_junit(folder: Path) -> int:
    results = _current_results(folder)
    return _deliver(folder, {JUNIT: junit.render(results)}, results, None)


def _current_results(folder: Path) -> Results:
    """Totals must be equal everywhere, so an override has to reach the reports first."""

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
    folder: Path, files: dict[str, bytes], results: Results, outcome: Outcome | None
) -> int:
    """Write the files, say what was left out of them, and return the exit status."""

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
        return 3
    return 0
