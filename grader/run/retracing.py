"""Turns the traced second run of a failed case into an explanation and a replay.

That run is sandboxed like the first, and gets no expected result. It never changes a verdict.
`shown.py` decides which failures get one.
"""

import json
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from grader import compare
from grader.common import pixels, text
from grader.compare import numbers, showing
from grader.compare.base import Context
from grader.compare.matching import Matcher, differing_items
from grader.explain import replay, targets
from grader.explain.explanation import explain
from grader.explain.targets import Target
from grader.explain.trace import Trace
from grader.model import answers, values
from grader.model.assignment import Case, Comparison
from grader.model.judged import sanitize
from grader.model.judgement import Cause, Verdict
from grader.model.listing import Listing
from grader.model.observed import Observed, Output
from grader.model.results import CaseResult

if TYPE_CHECKING:
    from PIL import Image


class Retraced(Struct, frozen=True):
    """A second run that failed just as the first did."""

    trace: Trace
    target: Target | None  # None if no single part is wrong. There is still a replay.
    advice: str = ""  # the end of the message, which an explanation replaces
    remark: str = ""  # to add after the explanation
    frames: Iterator[Callable[[], "Image.Image"]] | None = None  # as in `Scripted.frames`


def explained(
    failure: CaseResult, run: Retraced, listing: Listing, with_replay: bool
) -> CaseResult:
    """The result with the steps that led to it in its message, and perhaps with a replay."""
    message, start = failure.message, None
    if run.target:
        lines, step = explain(run.trace, run.target, listing)
        if lines:
            message = "\n".join([message.removesuffix(f"\n{sanitize(run.advice)}"), *lines])
            start = step
    failure = replace(failure, message=text.printable(message + run.remark))
    if not with_replay:
        return failure
    return replace(failure, replay=replay.build(run.trace, start, listing, run.frames))


def fails_alike(first: CaseResult, again: Observed) -> bool:
    """Whether the second run repeats the first. If not, its steps would explain another result."""
    ending = again.judgement
    if ending is None:
        return answers.digest(again) == first.answer
    if first.verdict is Verdict.TIMEOUT:  # An endless game, which the second run cuts shorter.
        return (ending.cause, ending.detail) == (first.cause, first.detail)
    is_same_ending = (ending.cause, ending.place.line) == (first.cause, first.line)
    if ending.crash and first.crash:  # Its text may hold an address, which differs in each run.
        return is_same_ending and ending.crash.type == first.crash.type
    has_same_words = first.message.startswith(sanitize(ending.message).partition("\n")[0])
    return is_same_ending and has_same_words and text.printable(again.printed) == first.output


def first_wrong_part(
    case: Case, failure: CaseResult, expected: Observed, got: Observed
) -> Target | None:
    """The part of the result that the failure's message is about."""
    if ending := got.judgement:
        if ending.crash:
            return targets.Crash(ending.place)
        if got.wrong_line:
            return targets.Text("", *got.wrong_line)
        if ending.cause is not Cause.WORLD or ending.verdict is Verdict.TIMEOUT:
            return None
        # A script that ended before its game did has no place, and no move to blame.
        return targets.Move() if ending.place.line else targets.Value()
    parts = [step.output for step in got.steps]
    if not failure.parts:  # A checker decided, so the reference's answer may be one of many.
        returned = got.outputs.get("value")
        if not returned or len(got.outputs) > 1:
            return None
        return targets.Value(got=values.decode(returned.content), part=0)
    name = next(name for name in expected.outputs if not failure.parts[text.one_line(name)])
    wanted, found = expected.outputs[name], got.outputs.get(name)
    if found is None or found.form != wanted.form:
        return None
    if found.form == "exception":
        if found.content:
            return targets.Crash(found.places[0])
        return targets.Value(part=parts.index(name))
    if found.form == "value":
        both = values.decode(wanted.content), values.decode(found.content)
        items = tuple(differing_items(*both, Matcher(case.comparison)))
        return targets.Value(*both, parts.index(name), items) if name in parts else None
    context = Context(case.comparison, detailed=False)
    difference = compare.difference(name, wanted, found, context)
    if difference and difference.cause is Cause.WRONG_PICTURE:
        return _wrong_pixel(wanted, found, case.comparison.image_tolerance)
    if difference and compare.json.handles(name, wanted, context):
        return _wrong_json(case, wanted, found) if difference.cause is Cause.WRONG_FILE else None
    if difference and compare.text.handles(name, wanted, context):
        return _wrong_line(wanted, found, difference.line, case.comparison)
    return None


def _wrong_pixel(expected: Output, got: Output, tolerance: int) -> targets.Pixel:
    both = compare.image.read_both(expected, got)
    y, x = pixels.first_marked(pixels.differing(*both, tolerance))
    return targets.Pixel(x, y, *(pixels.colour(image, y, x)[:3] for image in both))


def _wrong_json(case: Case, expected: Output, got: Output) -> targets.Value:
    wanted, found = (json.loads(compare.text.read(each) or "null") for each in (expected, got))
    items = differing_items(wanted, found, Matcher(case.comparison, one_number_type=True))
    return targets.Value(wanted, found, None, tuple(items), file=got.subject)


def _wrong_line(
    expected: Output, got: Output, line: int | None, options: Comparison
) -> targets.Text | None:
    """`line` is None if the text lacks a line."""
    wanted, found = compare.text.read(expected), compare.text.read(got)
    file = got.subject if got.form == "file" else ""
    if wanted is None or found is None:
        return None
    if line is None and options.ignore_order:  # The missing line need not be the last.
        present = {showing.simplify(each.rstrip(), options) for each in found.split("\n")}
        lines = (each.rstrip() for each in wanted.split("\n"))
        missing = [each for each in lines if showing.simplify(each, options) not in present]
        is_certain = missing and not numbers.has_tolerance(options)
        return targets.Text(missing[0], "", 0, file) if is_certain else None
    if line is None:
        # Blank lines at the end of printed text are not compared.
        line = len((found if file else found.rstrip()).splitlines())
    return targets.Text(wanted, found, line, file)
