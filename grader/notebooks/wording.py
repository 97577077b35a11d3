"""Builds the student's message for one run of a notebook's check."""

import re
from functools import lru_cache

from msgspec.structs import replace

from grader.common import text
from grader.common.language import _
from grader.model.judgement import Cause, Judgement
from grader.model.limits import Limits
from grader.model.listing import Listing, Place
from grader.notebooks.check_runs import CheckFailure, CheckRun
from grader.notebooks.model import Check
from grader.sandbox import outcomes
from grader.suites import doctests, sources, wording
from grader.suites.records import Failure

_MAX_QUOTED_LINES = 12
_DEFINITION = re.compile(r"(?:def|class) +(\w+)|(\w+) *=(?!=)")


def judge(run: CheckRun, check: Check, base: wording.RunJudge, limits: Limits) -> Judgement:
    """`base` words what any test may meet: a timeout, a crash, a doctest's difference."""
    failure = _failure(run)
    raised = base.raised(failure.raised)
    # A traceback with none of the student's frames is the check's own complaint.
    run.failure = Failure(raised=failure.raised if raised and raised.frames else None)
    judgement = base.judge(run, limits)
    if judgement.passed:
        return replace(judgement, message=check.success_message)
    if judgement.cause is Cause.TEST_FAILED:
        judgement = replace(judgement, detail=f"fails {check.name}")
        if len(failure.operands) == 2 and not run.reply.undefined:
            got, expected = map(doctests.without_numpy_types, failure.operands)
            lines = [wording.difference(expected, got), _own_message(raised)]
            judgement = replace(judgement, message=_joined(lines), expected=expected, got=got)
        elif not run.mismatch or run.mismatch.is_unexpected_exception:
            judgement = replace(judgement, message=_why_raised(run, check, failure, raised))
    message = _joined([judgement.message, check.failure_message])
    place = judgement.place if judgement.place.line else _answer_place(run, check, base.listing)
    return replace(judgement, message=message, place=place)


def what_ran(run: CheckRun, check: Check) -> str:
    """The check's examples or lines, up to the one that failed."""
    if run.mismatch:
        return wording.quote_examples(run.mismatch.sources[-_MAX_QUOTED_LINES:])
    line = _failure(run).line
    if check.function:
        return sources.quote(check.code, line) or check.name
    lines = [each for each in check.code.split("\n")[: line or None] if each.strip()]
    return "\n".join(lines[-_MAX_QUOTED_LINES:])


def _answer_place(run: CheckRun, check: Check, listing: Listing) -> Place:
    """The student's last line that defines a variable or a function which the check names."""
    lines, names = _defining_lines(listing), re.findall(r"\w+", what_ran(run, check))
    return Place(max((lines.get(name, 0) for name in names), default=0))


@lru_cache(maxsize=1)
def _defining_lines(listing: Listing) -> dict[str, int]:
    found = enumerate(map(_DEFINITION.match, listing.lines()), start=1)
    return {match[1] or match[2]: number for number, match in found if match}


def _failure(run: CheckRun) -> CheckFailure:
    number = len(run.mismatch.sources) - 1 if run.mismatch else 0
    return run.reply.failures.get(number, CheckFailure())


def _why_raised(
    run: CheckRun, check: Check, failure: CheckFailure, raised: outcomes.Raised | None
) -> str:
    missing = run.reply.undefined
    if raised and raised.type == "NameError" and raised.missing:
        missing = [raised.missing]
    if missing:
        message = _("the test needs {name}, which your notebook has not defined at that point.")
        return message.format(name=text.shorten(missing[0], 80))
    if raised is None:
        message = _("the test gives no points, because this warning or error was printed:\n{text}")
        return message.format(text=run.reply.stderr.strip())
    if raised.type != "AssertionError":
        error = f"{raised.type}: {raised.text}".removesuffix(": ")
        lines = [_("the test could not use your answer: {error}").format(error=error)]
        if "ellipsis" in raised.text:
            lines.append(_("It is still `...`, which you should replace with your own code."))
        return _joined(lines)
    code = run.mismatch.sources[-1] if run.mismatch else _line(check.code, failure.line)
    message = _("this is not true of your answer: {condition}")
    condition = text.shorten(re.sub(r"^assert\b", "", code.strip()).strip(), 300)
    return _joined([message.format(condition=condition), _own_message(raised)])


def _line(code: str, number: int) -> str:
    return "".join(code.split("\n")[number - 1 : number])


def _own_message(raised: outcomes.Raised | None) -> str:
    """What the teacher wrote after the comma of an `assert`."""
    return raised.text if raised else ""


def _joined(lines: list[str]) -> str:
    return "\n".join(line.strip() for line in lines if line.strip())
