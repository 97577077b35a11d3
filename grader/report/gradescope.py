"""Renders Gradescope's results.json, and applies the late policy from its metadata."""

import json
from collections.abc import Callable
from datetime import datetime
from html import escape

import msgspec
from msgspec import Struct

from grader.common import text
from grader.common.language import _
from grader.model.late import LatePolicy
from grader.model.results import CaseResult, Penalty, SubmissionResult
from grader.report import wording
from grader.report.html import embedded
from grader.report.overview import score_text
from grader.report.results_json import exact
from grader.review import lateness

# Gradescope states no limit. These keep the file under a megabyte for a hundred cases.
PICTURE_BUDGET = 600_000
_MESSAGE_WIDTH = 1500
_INPUT_WIDTH = 500
_OUTPUT_WIDTH = 500


class _Dates(Struct):
    """An `assignment` in submission_metadata.json: the class's, or one student's own."""

    due_date: datetime | None = None


class _User(Struct):
    """One of the students who handed the submission in."""

    assignment: _Dates | None = None


class _Metadata(Struct):
    """The parts of submission_metadata.json that decide lateness."""

    created_at: datetime | None = None
    assignment: _Dates | None = None
    users: list[_User] = []


def with_lateness(
    result: SubmissionResult, policy: LatePolicy, metadata: bytes
) -> SubmissionResult:
    """Apply the late policy using submission_metadata.json. If that is invalid, nothing is late."""
    try:
        known = msgspec.json.decode(metadata, type=_Metadata)
    except ValueError:
        known = _Metadata()
    extensions = []
    for user in known.users:
        own = user.assignment.due_date if user.assignment else None
        if own and known.assignment and own != known.assignment.due_date:
            extensions.append(own)
    return lateness.apply(result, policy, known.created_at, max(extensions, default=None))


def failure(why: str) -> str:
    """The results.json for a grader failure. It has no score, so it can't be read as a zero."""
    output = _("The grader failed, through no fault of yours. Tell your teacher.") + f"\n\n{why}"
    test = {"name": _("The grader failed"), "status": "failed", "output": output}
    return json.dumps({"output": output, "output_format": "text", "tests": [test]})


def render(result: SubmissionResult, isolation: str, picture: Callable[[str], bytes]) -> str:
    if result.has_error:
        return failure(_("Some cases could not be run. The staff can see why in the log."))
    names = [case.picture for case in result.public if case.picture]
    pictures = dict(embedded(names, picture, PICTURE_BUDGET))
    tests = [_test(case, pictures.get(case.picture)) for case in result.cases]

    remarks = [result.hint, *result.notes]
    for warning in result.public_warnings:
        remarks.append(_("Warning: {warning}").format(warning=warning))
    if result.penalty:
        remarks.append(result.penalty.reason)
        tests.append(_penalty_test(result, result.penalty))
    if result.timing and not result.timing.handed_in:
        remarks.append(_("The hand-in time is unknown, so no late penalty was taken."))
    record = {
        "score": result.score,
        "output": text.printable("\n".join(remark for remark in remarks if remark)),
        "output_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {"isolation": isolation},
        "tests": tests,
    }
    return json.dumps(record, default=exact)


def _test(case: CaseResult, picture: str | None) -> dict[str, object]:
    parts = [
        wording.verdict_name(case.verdict),
        wording.what_was_run(case, _INPUT_WIDTH),
        text.shorten(case.message_with_hint, _MESSAGE_WIDTH),
    ]
    words = "\n".join(part for part in parts if part)
    if case.output and not case.passed:
        printed = text.shorten(case.output, _OUTPUT_WIDTH)
        words += "\n\n" + _("Your code printed:") + f"\n{printed}"
    output = f"<pre>{escape(words)}</pre>"
    if picture:
        description = escape(_("What went wrong in {case}").format(case=case.name))
        output += f'<img src="{picture}" alt="{description}" style="max-width:100%">'
    return {
        "name": case.name,
        "name_format": "text",
        "score": case.score,
        "max_score": case.max_score,
        "status": "passed" if case.passed else "failed",
        "output": output,
        "output_format": "html",
        "visibility": "hidden" if case.hidden else "visible",
    }


def _penalty_test(result: SubmissionResult, penalty: Penalty) -> dict[str, object]:
    """The late penalty as a test. Hidden until publication if it would leak the hidden score."""
    score = score_text(result.score_before_penalty)
    before = _("Score before the late penalty: {score}.").format(score=score)
    return {
        "name": _("Late penalty"),
        "name_format": "text",
        "score": -penalty.points,
        "max_score": 0,
        "status": "failed",
        "output": f"{before} {penalty.reason}",
        "output_format": "text",
        "visibility": "after_published" if result.hidden else "visible",
    }
