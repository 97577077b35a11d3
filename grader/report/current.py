"""Checks that a results folder's grades are up to date with overrides.toml and grades.csv.

It also keeps the folder's record of what exports wrote.
"""

import csv
from io import StringIO
from pathlib import Path

import msgspec

from grader.common import text
from grader.common.errors import UsageError
from grader.common.markers import RESULTS_MARKER
from grader.lms.exported import Exported
from grader.report import moodle_feedback, publish, results_json
from grader.report.results_json import Results
from grader.review import overrides
from grader.store import results_folder as store
from grader.store.folder_files import FolderFiles

_EXPORTED = f"{RESULTS_MARKER}/exported.json"


def read(folder: Path) -> Results:
    """Load the results for an export. Raises UsageError if they are out of date."""
    results, decisions = results_json.read(folder), overrides.read(folder)
    if (folder / store.UNFINISHED).exists():
        raise UsageError("the last `grader grade` on this folder has not finished. Run it again")
    _require_same_scores(folder, results)
    misspelt = decisions.misspelt_ids(results.submissions)
    changed = [
        result.id
        for result in results.submissions
        if not decisions.are_applied_to(result, misspelt.get(result.id, ()))
    ]
    if not changed and results.decided_symptoms is not None:  # A misspelt id changes nobody's.
        changed = sorted(decisions.symptoms_with_points.difference(results.decided_symptoms))
    if changed:
        raise UsageError(
            f"a mark or the override for {text.listing(changed, 3)} has changed. Run "
            "`grader grade` again"
        )
    return results


def last_results(folder: Path) -> Results | None:
    """None if the folder has no results.json that can be read."""
    try:
        return results_json.read(folder)
    except UsageError:
        return None


def exported(folder: Path) -> Exported:
    """Load the export record. Without one, every filled cell is treated as typed by hand."""
    try:
        return msgspec.json.decode((folder / _EXPORTED).read_bytes(), type=Exported)
    except (OSError, ValueError):
        return Exported()


def save_exported(folder: FolderFiles, record: Exported) -> None:
    with folder.writing(_EXPORTED) as file:
        file.write(msgspec.json.encode(record))


def inherit_exports(folder: FolderFiles, earlier: Results) -> None:
    """An earlier release kept no record of exports, so assume that it exported its results."""
    record = exported(folder.path)
    for result in earlier.submissions:
        if result.score is not None:
            comment = text.printable(moodle_feedback.comment(result))
            record.inherited[text.printable(result.id)] = result.score, comment
    save_exported(folder, record)


def require_no_typed_grades(folder: FolderFiles) -> None:
    """Stop before a regrade would drop a score that a person typed into grades.csv."""
    if folder.is_edited(publish.GRADES) or not folder.has_checksum(publish.GRADES):
        results = last_results(folder.path)
        # After an interrupted run, the two files may come from different runs.
        if results and not (folder.path / store.UNFINISHED).exists():
            _require_same_scores(folder.path, results)


def _require_same_scores(folder: Path, results: Results) -> None:
    path = folder / publish.GRADES
    if not path.is_file():
        return
    given = {
        (publish.escape_formula(each.id), publish.number(each.score))
        for each in results.submissions
    }
    table = text.decode(path.read_bytes())
    separator = ";" if table.startswith("id;") else ","  # A spreadsheet may have saved it.
    try:
        rows = list(csv.DictReader(StringIO(table), delimiter=separator))
    except csv.Error as error:
        raise UsageError(f"can't read {path}: {error}. Move or delete it") from None
    found = [(row.get("id") or "", (row.get("score") or "").replace(",", ".")) for row in rows]
    typed = [
        student or "a row" for student, score in found if score and (student, score) not in given
    ]
    if typed:
        raise UsageError(
            f"{path} has been edited: the score for {text.listing(typed, 5)} is not the grader's, "
            f"and would be lost. Write it as a `score` in {overrides.FILE}. Then move or delete "
            f"{publish.GRADES}, and run `grader grade` again"
        )
