"""Reruns a failed case with tracing, to show the student the steps that led to the result.

The second run is sandboxed like the first, and gets no expected result. It never changes a verdict.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from msgspec.structs import replace

from grader import compare
from grader.compare.base import Context
from grader.compare.matching import Matcher, differing_items
from grader.explain import origins, trace, uncalled
from grader.model import values
from grader.model.assignment import Case
from grader.model.judgement import Cause, Judgement
from grader.model.listing import Listing
from grader.model.observed import Observed
from grader.sandbox import Job, Session, Stopped, folders
from grader.tracer import FILE

_TRACEABLE = (
    Cause.WRONG_VALUE,
    Cause.WRONG_LENGTH,
    Cause.EMPTY_RESULT,
    Cause.WRONG_TEXT,
    Cause.USED_NONE,
)


def is_worthwhile(case: Case, judgement: Judgement) -> bool:
    """Whether a trace may add to the message. A case with files to write runs too many lines."""
    return judgement.cause in _TRACEABLE and not (case.hidden or case.outputs)


def traced(
    open_session: Callable[[Job], AbstractContextManager[Session]],
    job: Job,
    drive: Callable[[Session, Observed], None],
) -> tuple[list[trace.Call], Observed]:
    """Run the case with the tracer. Returns the recorded calls and this run's outputs."""
    observed = Observed()
    with open_session(replace(job, outputs=[FILE])) as session:
        listing, files = session.program.listing, session.files_by_number
        with suppress(Stopped, RecursionError):  # The latter: an expression too deep to walk.
            session.request("trace", trace.watched(listing, files))
            drive(session, observed)
            session.finish()
        session.end()
        notes = folders.read_outputs(session.folder, [FILE])[FILE]
    if not isinstance(notes, bytes):
        return [], observed
    return trace.read(notes, listing, files), observed


def with_origin(
    judgement: Judgement,
    case: Case,
    expected: Observed,
    got: Observed,
    calls: list[trace.Call],
    listing: Listing,
) -> Judgement:
    """The judgement, with lines on where its first wrong output came from."""
    is_whole = calls[-1].is_whole
    if judgement.crash:
        lines = origins.of_none(calls, judgement.place, listing)
        return replace(judgement, advice=lines[0]) if lines and is_whole else judgement
    name = next(name for name, is_right in judgement.parts.items() if not is_right)
    lines = []
    if got.outputs[name].form == "printed" and is_whole:
        printed = got.outputs[name]
        context = Context(case.comparison, detailed=False)
        difference = compare.difference(name, expected.outputs[name], printed, context)
        if difference and difference.line is not None and judgement.place.line:
            places = printed.places[: printed.content.removesuffix("\n").count("\n") + 1]
            lines = origins.of_print(calls, places, difference.line, listing)
    parts = [step.output for step in got.steps]
    if got.outputs[name].form == "value" and name in parts:
        part = parts.index(name)
        wanted, found = (values.decode(each.outputs[name].content) for each in (expected, got))
        calls = [call for call in calls if call.part <= part]
        is_returned = bool(calls) and calls[-1].part == part
        if calls and (is_whole or calls[-1].part >= part - 1):
            lines = _of_value(case, calls, wanted, found, is_returned, listing)
    message = "\n".join([judgement.message, *lines]) + uncalled.remark(listing)
    return replace(judgement, message=message)


def _of_value(
    case: Case,
    calls: list[trace.Call],
    expected: object,
    got: object,
    is_returned: bool,
    listing: Listing,
) -> list[str]:
    """Unless it `is_returned`, the value is an argument or object that the case inspects later."""
    call = calls[-1]
    lines = []
    if call.is_whole and not is_returned and isinstance(got, list | dict | set):
        lines = origins.of_argument(call, expected, got, listing)
    if len(lines) > 1:  # The line that changed the value was found.
        return lines
    for item in differing_items(expected, got, Matcher(case.comparison))[:2]:
        about_item = origins.of_item(call, item, listing)
        if about_item:
            return lines + about_item
    if call.is_whole and (is_returned or "self" in call.arguments):
        lines += origins.of_value(calls, expected, got, listing)
    return lines
