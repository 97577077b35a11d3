"""Formats a case's calls and input as an interactive session, up to the first wrong result."""

from grader.common import text
from grader.common.language import _
from grader.compare.showing import show
from grader.model import values
from grader.model.assignment import Case
from grader.model.judgement import Judgement
from grader.model.observed import Observed

_MAX_STDIN_LINES = 12


def of(case: Case, observed: Observed, judgement: Judgement) -> str:
    """The steps, each with its result if that was right, and then what was typed."""
    lines = []
    for step in observed.steps:
        lines.append(step.text)
        output = observed.outputs.get(step.output)
        if judgement.parts.get(step.output) is False:
            break
        is_known_right = judgement.parts.get(step.output)
        if output and is_known_right and output.form == "value" and output.content is not None:
            lines.append(show(values.decode(output.content, keep_names=True)))
    if case.stdin and observed.steps:
        typed = case.stdin.removesuffix("\n").split("\n")
        lines.append(_("with this typed in:"))
        lines += [f"  {text.shorten(line, 200)}" for line in typed[:_MAX_STDIN_LINES]]
        if len(typed) > _MAX_STDIN_LINES:
            lines.append("  ...")
    return "\n".join(lines)
