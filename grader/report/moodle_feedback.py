"""The zip of feedback files that Moodle hands out to students."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from grader.common import text
from grader.common.errors import UsageError
from grader.report.html import page_name
from grader.report.results_json import Results


def render(results: Results, folder: Path, participants: Mapping[str, str]) -> bytes | None:
    """`participants` has Moodle's number for each submission that a worksheet matched."""
    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for result in results.submissions:
            place = result.origin.folder
            if not place and (number := participants.get(result.id)):
                place = f"{text.slug(result.id).replace('_', '-')}_{number}_assignsubmission_file_"
            if place and result.score is not None:
                page = folder / "feedback" / page_name(result.id)
                if not page.is_file():
                    raise UsageError(f"{page} is missing. Run `grader grade` again")
                archive.writestr(f"{text.one_line(place)}/feedback.html", page.read_bytes())
        written = bool(archive.namelist())
    return buffer.getvalue() if written else None
