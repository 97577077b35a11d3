"""What `grader check` and pytest print about one submission.

A failure says what was run, what happened, where, and how to run that case alone.
"""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from textwrap import fill, indent
from typing import NamedTuple

from msgspec import Struct

from grader.common import shell, text
from grader.common.language import _, listed, ngettext
from grader.model.assignment import Case
from grader.model.judgement import Cause, Verdict
from grader.model.ordering import smallest_first
from grader.model.results import CaseResult, SubmissionResult
from grader.report.formatting import folded
from grader.report.terminal import safe, say
from grader.report.wording import verdict_name
from grader.review.symptoms import failure_facts
from grader.run.one_submission import MAX_TIMEOUTS

_PRINTED_LINES = 20
_FAILURES_IN_FULL = 10
_MAX_NAMED = 40
_EXAMPLES = 2
_BROAD_CAUSES = {
    Cause.WRONG_VALUE,
    Cause.WRONG_LENGTH,
    Cause.EMPTY_RESULT,
    Cause.WRONG_TEXT,
    Cause.WRONG_PICTURE,
    Cause.WRONG_FILE,
}


class Setting(Struct, frozen=True):
    """Where the pictures are, and the arguments with which `grader check` finds this work."""

    pictures: Path
    arguments: Sequence[str] | None  # None if `grader check` can't rerun this submission


class Group(NamedTuple):
    """Cases that failed the same way at the same line. Only the first few are shown."""

    shown: list[CaseResult]
    others: list[CaseResult]


def show(result: SubmissionResult, asked: Sequence[Case], setting: Setting) -> None:
    """Print a whole check. Those of the `asked` cases that the result lacks were not run."""
    messages = {case.message for case in result.cases}
    for note in (note for note in result.notes if note not in messages):
        say(_("Note: {note}").format(note=note))
    for case in result.cases:
        if case.passed:
            _show_pass(case)
    _show_failures(result.cases, setting)
    for warning in result.public_warnings:
        say("\n" + _("Warning: {warning}").format(warning=warning), "yellow")
    if result.hint:
        say("\n" + _("Hint: {hint}").format(hint=result.hint), "bold yellow")
    if len(result.cases) < len(asked):
        say("\n" + stopped_early(len(asked) - len(result.cases)), "yellow")
    say("\n" + _score_line(result, asked), "bold")


def explanation(case: CaseResult, setting: Setting, *, with_hint: bool = True) -> str:
    """Why a case failed. Nothing of a hidden case's input is shown."""
    parts = [case.message_with_hint if with_hint else case.message]
    if not case.hidden:
        parts = [case.about, case.input, *parts]
    if case.input_picture and not case.hidden:
        parts.append(_("Input picture: {path}").format(path=setting.pictures / case.input_picture))
    if case.picture:
        parts.append(_("Picture: {path}").format(path=setting.pictures / case.picture))
    parts += _printed(case)
    parts.append(_rerun(case, setting))
    return safe("\n".join(part for part in parts if part))


def same_as(first: CaseResult, case: CaseResult, setting: Setting) -> str:
    """The short explanation of a case that failed as `first` did."""
    parts = [
        case.message.partition("\n")[0],
        _("It fails in the same way as {case}.").format(case=first.name),
        _rerun(case, setting),
    ]
    return safe("\n".join(part for part in parts if part))


def grouped(cases: Sequence[CaseResult]) -> list[Group]:
    """Group the failed cases that have the same explanation, with the smallest example first."""
    groups: dict[object, Group] = defaultdict(lambda: Group([], []))
    for case in smallest_first(cases):
        if case.passed:
            continue
        key = [case.exercise, case.file, case.line, case.cause_label, *failure_facts(case)]
        if case.verdict is Verdict.WRONG and not case.line:  # Then the function tells them apart.
            key.append(case.required_names)
        if case.verdict is Verdict.TIMEOUT:  # A loop is stopped at any one of its lines.
            key = [case.exercise, case.verdict, case.cause_label]
        if case.verdict is Verdict.ERROR or case.cause in (
            Cause.CHECKER_REFUSED,
            Cause.PARTLY_RIGHT,
        ):
            key.append(case.message)
        group = groups[tuple(key)]
        if not group.shown or _is_new_example(case, group.shown):
            group.shown.append(case)
        else:
            group.others.append(case)
    return list(groups.values())


def stopped_early(not_run: int) -> str:
    message = ngettext(
        "Stopped early, after {timeouts} timeouts: {count} case was not run. "
        "To run every case, add --all.",
        "Stopped early, after {timeouts} timeouts: {count} cases were not run. "
        "To run every case, add --all.",
        not_run,
    )
    return message.format(timeouts=MAX_TIMEOUTS, count=not_run)


def fails_only_hidden(result: SubmissionResult) -> bool:
    failed = [case for case in result.cases if not case.passed]
    return bool(failed) and all(case.hidden for case in failed) and not result.has_error


def hidden_advice() -> str:
    return _(
        "Only hidden cases fail. Try the edge cases that the statement allows: empty input, "
        "a single item, ties, very large input. Or ask your TA to run `grader hunt` on your file, "
        "which looks for a small input on which it goes wrong."
    )


def has_general_cause(case: CaseResult) -> bool:
    """Whether its cause is so general that a second example with that cause is useful."""
    return _BROAD_CAUSES.issuperset(case.causes)


def _is_new_example(case: CaseResult, shown: list[CaseResult]) -> bool:
    is_new = all(case.answer != other.answer for other in shown)
    return has_general_cause(case) and is_new and len(shown) < _EXAMPLES


def _show_pass(case: CaseResult) -> None:
    parts = [case.name, verdict_name(case.verdict), case.message]
    if case.borderline:
        parts.append(_("borderline: {seconds:.2f} s").format(seconds=case.seconds))
    say("  ".join(part for part in parts if part), "green")


def _show_failures(cases: Sequence[CaseResult], setting: Setting) -> None:
    room = _FAILURES_IN_FULL
    for shown, others in grouped(cases):
        for case in shown:
            heading = f"{case.name}  {verdict_name(case.verdict)}"
            if case.borderline:
                heading += "  " + _("(borderline)")
            say(f"\n{heading}", "bold red")
            if room > 0:  # The hint comes once, at the end.
                say(indent(explanation(case, setting, with_hint=False), "  "))
            else:
                say(indent(case.message.partition("\n")[0], "  "))
            if case.replay:
                say("  " + _("You can step through this case in the report."))
            room -= 1
        if others:
            say(indent(more(others), "  "))


def more(others: list[CaseResult]) -> str:
    """The lines that name the cases of a group that are not shown."""
    count = len(others)
    if has_general_cause(others[0]):
        message = ngettext(
            "{count} more case is wrong: {cases}", "{count} more cases are wrong: {cases}", count
        )
    else:
        message = ngettext(
            "{count} more case fails in the same way: {cases}",
            "{count} more cases fail in the same way: {cases}",
            count,
        )
    line = message.format(count=count, cases=listed([case.name for case in others], _MAX_NAMED))
    return safe(fill(line, 96, break_on_hyphens=False, break_long_words=False))


def _score_line(result: SubmissionResult, asked: Sequence[Case]) -> str:
    score = result.earned
    line = ngettext(
        "{passed} of {cases} case passed: {score} of {maximum} points",
        "{passed} of {cases} cases passed: {score} of {maximum} points",
        len(asked),
    ).format(
        passed=sum(case.passed for case in result.cases),
        cases=len(asked),
        score=_("no score") if score is None else text.number(score),
        maximum=text.number(sum((case.points for case in asked), Decimal(0))),
    )
    if result.reading:
        line += " " + _("(by the accepted reading {name})").format(name=result.reading)
    return line


def _printed(case: CaseResult) -> list[str]:
    lines = folded(case.output).splitlines()
    if not lines:
        return []
    if len(lines) > _PRINTED_LINES:  # Keep both ends, as a dialogue's end matters most.
        half = _PRINTED_LINES // 2
        lines = [*lines[:half], "...", *lines[-half:]]
    shown = [f"| {text.shorten(line, 200)}" for line in lines]
    return [_("Your code printed:"), *shown]


def _rerun(case: CaseResult, setting: Setting) -> str:
    if case.hidden or setting.arguments is None or not case.input:
        return ""  # With no input, the file was not run at all.
    command = shell.command("grader", "check", *setting.arguments, "--case", case.name)
    return _("To run it alone: {command}").format(command=command)
