"""GitHub Actions: annotations on the student's lines, and a job summary."""

import os
from html import escape
from pathlib import Path

from grader.common import text
from grader.common.results import SubmissionResult
from grader.report.overview import score_text

_MOST_ANNOTATIONS = 10  # GitHub shows no more for a step.
_SUMMARY_BUDGET = 200_000  # characters; GitHub drops a summary of over 1 MiB


def active() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def report(result: SubmissionResult, file: Path) -> None:
    if not active():
        return
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    inside = file.resolve().is_relative_to(workspace)
    for line in annotations(result, (file.resolve().relative_to(workspace) if inside else file)):
        print(line)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "a", encoding="utf-8") as stream:
            stream.write(summary(result))


def annotations(result: SubmissionResult, file: Path) -> list[str]:
    failed = {case.message: case for case in reversed(result.public) if not case.passed}
    lines = []
    for case in [c for c in result.public if failed.get(c.message) is c][:_MOST_ANNOTATIONS]:
        where = {"file": file.as_posix(), "line": str(case.line or 1)}
        properties = where | {"title": f"{case.name}: {case.verdict}"}
        listed = ",".join(f"{key}={_property(value)}" for key, value in properties.items())
        lines.append(f"::error {listed}::{_data(case.message_with_hint)}")
    return lines


def summary(result: SubmissionResult) -> str:
    """Every outside word is in a one-line HTML block, where Markdown is not read."""
    passed = sum(case.passed for case in result.public)
    parts = [
        f"## {passed} of {text.count(len(result.public), 'public case')} passed",
        f"{score_text(result.score)} of {text.number(result.max_score)} points. "
        "This is feedback, not your grade. The run's artifact has the full report, with pictures.",
    ]
    parts += [f"<p><b>Hint:</b> {_html(result.hint)}</p>"] if result.hint else []
    parts += [f"<pre>Warning: {_html(warning)}</pre>" for warning in result.public_warnings[:20]]
    room = _SUMMARY_BUDGET
    for case in result.public:
        title = f"<b>{_html(case.name)}</b>: {case.verdict}"
        block = f"<details><summary>{title}</summary><pre>{_html(case.message)}</pre></details>"
        if not case.passed and (room := room - len(block)) > 0:
            parts.append(block)
    return "\n\n".join(parts) + "\n"


def _html(words: str) -> str:
    return escape(text.printable(words)).replace("\n", "&#10;")


def _data(words: str) -> str:
    words = text.printable(words).replace("##[", "## [")
    return words.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(words: str) -> str:
    return _data(words).replace(":", "%3A").replace(",", "%2C")
