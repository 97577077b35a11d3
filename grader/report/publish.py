"""Writes a class's results folder, one submission at a time, so that memory stays flat.

A page is written again only if what it shows has changed.
"""

import codecs
import csv
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import partial
from io import StringIO

from grader.common import text
from grader.lms.matching import ID_FIELDS
from grader.model.results import Penalty, Person, RosterFindings, SubmissionResult
from grader.report import class_page, html, page_parts, results_json
from grader.report.overview import Overview, Row
from grader.run.config import GradingConfig
from grader.store.results_folder import ResultsFolder

CHANGES = "changes.txt"
GRADES = "grades.csv"
_INDEX = "index.html"
_FOLDERS = "students", "feedback", "pictures"
NAMES = results_json.FILE, GRADES, _INDEX, class_page.ROSTER, CHANGES, *_FOLDERS

_COLUMNS = "id", "name", "score", "max_score", "cases", "remark", "notes"
_LATE_COLUMNS = "score_before_penalty", "penalty", "penalty_reason"


def publish(
    folder: ResultsFolder,
    config: GradingConfig,
    results: Iterable[SubmissionResult],
    decided_symptoms: Sequence[str] = (),
    roster: RosterFindings | None = None,
) -> Overview:
    """`decided_symptoms` are the ids that overrides.toml gives points for."""
    assignment = config.assignment
    overview = Overview(assignment.max_score, roster)
    opening = results_json.opening(config)
    rubric = repr(assignment.rubric)  # Pages show a manual question's text, which no result holds.
    design = text.digest(html.design_digest(), assignment.title, assignment.language, rubric)
    whole_class = text.digest(design, opening, repr(roster))
    grades = StringIO()
    columns = list(_COLUMNS)
    if assignment.late:
        columns += _LATE_COLUMNS
    columns += [_rubric_column(item.name) for item in assignment.rubric]
    if roster:
        columns += ID_FIELDS
    sheet = csv.DictWriter(grades, columns, extrasaction="ignore")
    sheet.writeheader()

    with folder.writing(results_json.FILE) as file:
        file.write(opening.encode())
        for result in results:
            entry = results_json.entry(result).encode()
            if overview.rows:
                file.write(b",\n")
            file.write(entry)
            # The entry's hashes cover the code, but not a notebook's text cells and outputs.
            made_from = text.digest(design, entry, *_write_notebooks(folder, result))
            whole_class = text.digest(whole_class, made_from)
            _write_pages(folder, config, result, made_from)
            line = _grade_line(result, overview.add(result))
            sheet.writerows(
                [line | _member_cells(each) for each in result.origin.members or ()] or [line]
            )
        file.write(results_json.closing(overview.alerts, decided_symptoms, roster).encode())

    with folder.writing(GRADES) as file:
        # Excel reads a CSV as UTF-8 only after a byte order mark. Plain ASCII needs none.
        table = grades.getvalue()
        if not table.isascii():
            file.write(codecs.BOM_UTF8)
        file.write(table.encode())
    folder.page(
        _INDEX,
        whole_class,
        partial(class_page.class_page, assignment.title, overview, config=config),
    )
    folder.page(class_page.ROSTER, whole_class, partial(class_page.roster_script, overview))
    folder.remove_old_pages(tuple(f"{name}/" for name in _FOLDERS))
    return overview


def _write_notebooks(folder: ResultsFolder, result: SubmissionResult) -> list[str]:
    """Keep a copy of each notebook beside the TA's page. Returns their hashes."""
    hashes = []
    for exercise in result.exercises:
        if exercise.notebook:
            content = exercise.notebook.encode(errors="replace")
            hashes.append(text.digest(content))
            name = html.notebook_name(result.id, exercise.name)
            folder.page(f"students/{name}", hashes[-1], partial(bytes, content))
    return hashes


def _write_pages(
    folder: ResultsFolder, config: GradingConfig, result: SubmissionResult, made_from: str
) -> None:
    for picture in page_parts.picture_names(result.cases):
        folder.page(f"pictures/{picture}", "", partial(folder.picture, picture))
    name = html.page_name(result.id)
    for place, render in ("students", html.student_page), ("feedback", html.feedback_page):
        folder.page(
            f"{place}/{name}", made_from, partial(render, config.assignment, result, folder.picture)
        )


def _grade_line(result: SubmissionResult, row: Row) -> dict[str, str]:
    """A student's line in grades.csv."""
    penalty = result.penalty or Penalty(Decimal(0), "")
    return {
        "id": escape_formula(row.id),
        "name": escape_formula(row.name),
        "score": number(row.score),
        "max_score": number(result.max_score),
        "cases": row.tally,
        "remark": escape_formula(row.remark),
        "notes": escape_formula("; ".join([*result.comments, *result.notes])),
        "score_before_penalty": "" if row.score is None else number(result.score_before_penalty),
        "penalty": "" if result.holds or result.unmarked else number(penalty.points),
        "penalty_reason": escape_formula(penalty.reason),
        **{_rubric_column(item.name): number(item.points) for item in result.rubric},
    }


def _member_cells(person: Person) -> dict[str, str]:
    """With a roster, each member of a team has a line of their own."""
    return {field: escape_formula(getattr(person, field)) for field in ("name", *ID_FIELDS)}


def _rubric_column(item: str) -> str:
    return f"rubric:{item}"


def escape_formula(words: str) -> str:
    """One line of text that a spreadsheet won't run as a formula."""
    words = text.one_line(words)
    if words.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{words}"
    return words


def number(score: Decimal | None) -> str:
    return "" if score is None else text.number(score)
