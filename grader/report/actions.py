"""What `grader check` adds under GitHub Actions: annotations, and a job summary."""

import os
from html import escape
from pathlib import Path

from grader.common import text
from grader.common.language import _, ngettext
from grader.model.results import CaseResult, SubmissionResult
from grader.report import wording

_MAX_ANNOTATIONS = 10  # GitHub shows no more for a step.
_MAX_WARNINGS = 20
_INPUT_WIDTH = 1000
_SUMMARY_BUDGET = 200_000  # characters; GitHub drops a summary of over 1 MiB


def active() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def report(result: SubmissionResult, file: Path, remark: str = "") -> None:
    """Print the annotations and write the job's summary. Elsewhere than Actions, do nothing."""
    if not active():
        return
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    if file.resolve().is_relative_to(workspace):
        file = file.resolve().relative_to(workspace)
    for line in annotations(result, file):
        print(line)
    summary_file = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary_file:
        with open(summary_file, "a", encoding="utf-8") as stream:
            stream.write(summary(result, remark))


def annotations(result: SubmissionResult, file: Path) -> list[str]:
    """A workflow command for each distinct failure. `file` is the first exercise's main file."""
    from grader.report.page_parts import group_failures

    lines = []
    for alike in group_failures(case for case in result.public if not case.passed):
        case = alike[0]
        properties = {
            "file": _file_of(case, result, file).as_posix(),
            "line": str(case.line or 1),
            "title": f"{case.name}: {wording.verdict_name(case.verdict)}",
        }
        listed = ",".join(f"{key}={_escape_property(value)}" for key, value in properties.items())
        lines.append(f"::error {listed}::{_escape_message(case.message_with_hint)}")
    return lines[:_MAX_ANNOTATIONS]


def _file_of(case: CaseResult, result: SubmissionResult, first_file: Path) -> Path:
    """The file that a case's line is in: its exercise's main file, or a module beside that."""
    main = first_file
    for exercise in result.exercises[1:]:
        if exercise.name == case.exercise and exercise.file:
            depth = len(Path(result.exercises[0].file).parts)
            main = Path(*first_file.parts[: len(first_file.parts) - depth], exercise.file)
    return main.parent / case.file if case.file else main


def summary(result: SubmissionResult, remark: str = "") -> str:
    """Build the job summary. Untrusted text goes in one-line HTML, where Markdown isn't parsed."""
    cases = len(result.public)
    heading = ngettext(
        "{passed} of {cases} public case passed", "{passed} of {cases} public cases passed", cases
    ).format(passed=sum(case.passed for case in result.public), cases=cases)
    parts = [f"## {heading}", _score_sentence(result)]
    if remark:
        parts.append(f"<p>{_escape_html(remark)}</p>")
    if result.hint:
        hint = _("Hint: {hint}").format(hint=result.hint)
        parts.append(f"<p>{_escape_html(hint)}</p>")
    for warning in result.public_warnings[:_MAX_WARNINGS]:
        words = _("Warning: {warning}").format(warning=warning)
        parts.append(f"<pre>{_escape_html(words)}</pre>")

    bytes_left = _SUMMARY_BUDGET
    for case in result.public:
        if case.passed:
            continue
        title = f"<b>{_escape_html(case.name)}</b>: {wording.verdict_name(case.verdict)}"
        details = f"{wording.what_was_run(case, _INPUT_WIDTH)}\n{case.message}".strip()
        block = f"<details><summary>{title}</summary><pre>{_escape_html(details)}</pre></details>"
        bytes_left -= len(block)
        if bytes_left > 0:
            parts.append(block)
    return "\n\n".join(parts) + "\n"


def _score_sentence(result: SubmissionResult) -> str:
    if result.score is None:
        return _(
            "The grader itself failed on some cases, so they have to be graded again. "
            "This is not a zero."
        )
    return _(
        "{score} of {maximum} points. This is feedback, not your grade. "
        "The run's artifact has the full report, with pictures."
    ).format(score=text.number(result.score), maximum=text.number(result.max_score))


def _escape_html(words: str) -> str:
    return escape(text.printable(words)).replace("\n", "&#10;")


def _escape_message(words: str) -> str:
    """Text escaped for the message of a workflow command."""
    words = text.printable(words).replace("##[", "## [")
    return words.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _escape_property(words: str) -> str:
    """Text escaped for a property of a workflow command."""
    return _escape_message(words).replace(":", "%3A").replace(",", "%2C")
