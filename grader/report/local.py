"""The folder where a self-check leaves its pictures and its page."""

import os
import re
import tempfile
from pathlib import Path

from grader.engine.exam import Exam
from grader.report import html
from grader.results import SubmissionResult

DEFAULT = Path("grader-report")
PAGE = "feedback.html"
_OURS = re.compile(rf".*-[0-9a-f]{{12}}\.png|{PAGE}")


def prepare(folder: Path | None) -> Path:
    """Clear away the last check's files, which would now mislead. The folder is made on demand."""
    if folder is None:
        folder = DEFAULT if os.access(".", os.W_OK) else Path(tempfile.mkdtemp(prefix="report-"))
    for file in folder.iterdir() if folder.is_dir() else ():
        if _OURS.fullmatch(file.name):
            file.unlink(missing_ok=True)
    return folder


def write_page(folder: Path, exam: Exam, result: SubmissionResult) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    page = html.feedback_page(exam, result, lambda name: (folder / name).read_bytes())
    (folder / PAGE).write_bytes(page)
    return folder / PAGE
