"""Writes a class's results folder, one submission at a time, so that memory stays flat."""

import csv
from collections.abc import Iterable
from functools import partial
from io import StringIO

from grader.common import text
from grader.common.results import SubmissionResult
from grader.engine.config import GradingConfig
from grader.engine.store import ResultsFolder
from grader.report import html, results_json
from grader.report.overview import Overview
from grader.report.sheets import inert

CHANGES = "changes.txt"
NAMES = results_json.FILE, "grades.csv", "index.html", "students", "feedback", "pictures", CHANGES


def publish(
    folder: ResultsFolder, config: GradingConfig, results: Iterable[SubmissionResult]
) -> Overview:
    overview = Overview(config.assignment.max_score)
    opening = results_json.opening(config)
    design = text.digest(html.design_digest(), config.assignment.title)
    everything = text.digest(design, opening, config.assignment.hints)
    grades = StringIO()
    sheet = csv.writer(grades)
    sheet.writerow(["id", "name", "score", "max_score", "cases", "remark", "notes"])

    with folder.writing(results_json.FILE) as file:
        file.write(opening.encode())
        for number, result in enumerate(results):
            entry = results_json.entry(result).encode()
            file.write(b",\n" * bool(number) + entry)
            made_from = text.digest(design, entry)  # The entry's hashes cover the source.
            everything = text.digest(everything, made_from)
            _write_pages(folder, config, result, made_from)

            row = overview.add(result)
            score = "" if row.score is None else text.number(row.score)
            notes = "; ".join(
                [*([result.override.reason] if result.override else []), *result.notes]
            )
            names, words = (
                map(inert, (row.id, row.name)),
                map(inert, (row.tally, row.remark, notes)),
            )
            sheet.writerow([*names, score, text.number(result.max_score), *words])
        file.write(results_json.CLOSING.encode())

    with folder.writing("grades.csv") as file:
        # Excel reads a CSV as UTF-8 only after a byte order mark. Plain ASCII needs none.
        table = grades.getvalue()
        file.write(table.encode("utf-8" if table.isascii() else "utf-8-sig"))
    folder.page("index.html", everything, partial(html.class_page, config, overview))
    folder.remove_old_pages(("students/", "feedback/", "pictures/"))
    return overview


def _write_pages(
    folder: ResultsFolder, config: GradingConfig, result: SubmissionResult, made_from: str
) -> None:
    for case in result.cases:
        if case.picture:
            folder.page(f"pictures/{case.picture}", "", partial(folder.picture, case.picture))
    name = html.page_name(result.id)
    folder.page(f"students/{name}", made_from, partial(html.student_page, config, result))
    feedback = partial(html.feedback_page, config, result, folder.picture)
    folder.page(f"feedback/{name}", made_from, feedback)
