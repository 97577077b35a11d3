"""What a student reads in Moodle: the comment beside the grade, and the feedback file.

`grader export moodle` uses both. Neither reveals anything about individual hidden cases.
"""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from html import escape
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from grader.common import text
from grader.common.errors import UsageError
from grader.common.language import _
from grader.model.results import Note, SubmissionResult
from grader.report import wording
from grader.report.html import page_name
from grader.report.publish import escape_formula
from grader.report.results_json import Results

_QUOTE_WIDTH = 60


def comment(result: SubmissionResult) -> str:
    """The worksheet's comment cell, which Moodle shows as HTML."""
    sentences = []
    if result.public:
        sentences.append(_("Public cases: {tally}.").format(tally=wording.tally(result.public)))
    sentences.append(result.hint)
    before = result.score_before_penalty
    if result.penalty and result.penalty.points and before is not None:
        sentences.append(
            _("Score before the late penalty: {score} of {maximum}. Penalty: {points}.").format(
                score=text.number(before),
                maximum=text.number(result.max_score),
                points=text.number(result.penalty.points),
            )
        )
        sentences.append(result.penalty.reason)
    if result.override:
        sentences.append(result.override.reason)
    for each in result.adjustments:
        sentences += [each.comment, f"({_signed(each.add)})" if each.add else ""]
    lines = [" ".join(sentences), *_rubric_lines(result)]
    lines += [_note_line(note, result) for note in result.marker_notes]
    lines.append(_limit_line(result))
    escaped = [escape(" ".join(line.split()), quote=False) for line in lines]
    return escape_formula("<br>".join(line for line in escaped if line))


def _signed(points: Decimal) -> str:
    return f"+{text.number(points)}" if points > 0 else text.number(points)


def _limit_line(result: SubmissionResult) -> str:
    """The points that keep the score between 0 and the maximum, so that the parts add up."""
    written = sum(each.add for each in result.adjustments)
    difference = result.added - written + sum(note.deduction for note in result.marker_notes)
    if not difference or result.override or result.has_error:
        return ""
    words = _("Kept between 0 and the maximum")
    return f"{words} ({_signed(difference)})"


def _rubric_lines(result: SubmissionResult) -> list[str]:
    """The agreed points only. A fixed score replaces them."""
    return [
        f"{item.name}: {text.number(item.points)} / {text.number(item.max_points)}"
        for item in result.rubric
        if item.points is not None and not result.override
    ]


def _note_line(note: Note, result: SubmissionResult) -> str:
    """Such as "maze.py, line 2, `size = 42`: Name this number. (-0.5)"."""
    place = [note.exercise, note.file]
    if note.cell:
        place.append(_("cell {cell}").format(cell=note.cell))
    if note.line:
        place.append(_("line {line}").format(line=note.line))
    if note.quote.strip():
        place.append(f"`{text.shorten(note.quote.strip(), _QUOTE_WIDTH)}`")
    where = ", ".join(part for part in place if part)
    line = f"{where}: {note.text}" if where else note.text
    if note.deduction and not result.override:
        line += f" ({text.number(-note.deduction)})"
    return line


def render(
    results: Results, folder: Path, participants: Mapping[str, Sequence[str]]
) -> bytes | None:
    """The zip of feedback files, or None if Moodle could hand out none of them.

    `participants` has Moodle's numbers for each submission that a worksheet matched.
    """
    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for result in results.submissions:
            places = _zip_folders(result, participants)
            if not places or result.score is None:
                continue
            page = folder / "feedback" / page_name(result.id)
            if not page.is_file():
                raise UsageError(f"{page} is missing. Run `grader grade` again")
            for place in places:
                archive.writestr(f"{text.one_line(place)}/feedback.html", page.read_bytes())
        if not archive.namelist():
            return None
    return buffer.getvalue()


def _zip_folders(result: SubmissionResult, participants: Mapping[str, Sequence[str]]) -> list[str]:
    """The zip's folder names that Moodle maps to this student, or to each member of this team."""
    if result.origin.folder:
        return [result.origin.folder]
    # Moodle takes the field after the first underscore for the number.
    name = text.slug(result.id).replace("_", "-")
    return [
        f"{name}_{number}_assignsubmission_file_"
        for number in participants.get(result.id, ())
        if number
    ]
