"""Gradescope's results.json."""

import json
from collections.abc import Callable
from html import escape

from grader.common import text
from grader.common.results import CaseResult, SubmissionResult
from grader.report.html import embedded
from grader.report.results_json import exact

# Gradescope states no limit. These keep the file under a megabyte for a hundred cases.
PICTURE_BUDGET = 600_000
_MESSAGE_WIDTH, _OUTPUT_WIDTH = 1500, 500


def failure(why: str) -> str:
    """It has no score, so that the grader's failure can't be taken for a student's zero."""
    output = f"The grader failed, through no fault of yours. Tell your teacher.\n\n{why}"
    test = {"name": "The grader failed", "status": "failed", "output": output}
    return json.dumps({"output": output, "output_format": "text", "tests": [test]})


def render(result: SubmissionResult, isolation: str, picture: Callable[[str], bytes]) -> str:
    if result.has_error:
        return failure("Some cases could not be run. The staff can see why in the log.")
    names = [case.picture for case in result.public if case.picture]
    pictures = dict(embedded(names, picture, PICTURE_BUDGET))
    remarks = [result.hint, *result.notes, *(f"Warning: {w}" for w in result.public_warnings)]
    record = {
        "score": result.score,
        "output": text.printable("\n".join(filter(None, remarks))),
        "output_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {"isolation": isolation},
        "tests": [_test(case, pictures.get(case.picture)) for case in result.cases],
    }
    return json.dumps(record, default=exact)


def _test(case: CaseResult, picture: str | None) -> dict[str, object]:
    words = f"{case.verdict}\n{text.shorten(case.message_with_hint, _MESSAGE_WIDTH)}".strip()
    if case.output and not case.passed:
        words += f"\n\nYour code printed:\n{text.shorten(case.output, _OUTPUT_WIDTH)}"
    image = f'<img src="{picture}" alt="What went wrong" style="max-width:100%">' if picture else ""
    return {
        "name": case.name,
        "name_format": "text",
        "score": case.score,
        "max_score": case.max_score,
        "status": "passed" if case.passed else "failed",
        "output": f"<pre>{escape(words)}</pre>{image}",
        "output_format": "html",
        "visibility": "hidden" if case.hidden else "visible",
    }
