"""Finds, in the trace of a failed test, the part of the student's work that the test rejected."""

import ast
import difflib
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from grader.common.text import first_difference
from grader.compare.matching import Matcher, differing_items, plain
from grader.explain.clues import literal
from grader.explain.targets import Target, Text, Value
from grader.explain.trace import Call, Trace
from grader.model.assignment import Comparison
from grader.suites.assertions import Described
from grader.suites.records import Assertion, Failure, Mismatch


def _up_to_part(trace: Trace, part: int) -> Trace:
    """The trace without what ran after the failure, such as later subtests and the teardown."""
    return _with_calls(trace, [call for call in trace.calls if call.part <= part])


def of_doctest(trace: Trace, mismatch: Mismatch) -> tuple[Trace, Target]:
    """An example's output is what it printed, followed by its value."""
    part = len(mismatch.sources) - 1
    trace = _up_to_part(trace, part)
    printed = _printed([call for call in trace.calls if call.part == part])
    line = first_difference(mismatch.expected.splitlines(), mismatch.got.splitlines())
    if printed and (printed == mismatch.got or line < printed.count("\n")):
        before = _printed([call for call in trace.calls if call.part < part])
        return trace, Text(before + mismatch.expected, before + printed, before.count("\n") + line)
    expected, got = (literal(each or "None", None) for each in (mismatch.expected, mismatch.got))
    if expected is ... or got is ...:
        return _of_last_call(trace)
    return _of_values(trace, expected, got)


def of_assertion(
    trace: Trace, failure: Failure | None, assertion: Described | None
) -> tuple[Trace, Target]:
    """If the source doesn't say which side is the student's, the last call's result may."""
    trace = _up_to_part(trace, 0)
    if assertion is None or not trace.calls:
        return _of_last_call(trace, _sought_text(failure))
    pair = assertion.pair
    if pair is None:
        for expected, got in assertion.operands, assertion.operands[::-1]:
            if trace.calls[-1].returned == repr(got):
                pair = expected, got
    if pair is None or (assertion.is_truth and trace.calls[-1].returned != repr(pair[1])):
        return _of_last_call(trace)
    return _of_values(trace, *map(plain, pair))


def _of_values(trace: Trace, expected: Any, got: Any) -> tuple[Trace, Target]:
    """The test may have taken the wrong part from printed text, or from one of several calls."""
    matcher = Matcher(Comparison())
    whole = Value(expected, got, items=tuple(differing_items(expected, got, matcher)))
    first = matcher.first_mismatch(expected, got)
    if not trace.calls or first is None:
        return trace, whole
    if trace.calls[-1].returned == repr(got):  # It holds even if a long trace lacks earlier calls.
        return trace, replace(whole, part=trace.calls[-1].part)
    if text := _in_printed(_printed(trace.calls), expected, got):
        return trace, text
    forms = repr(first.got), first.got
    results = [it for it in trace.calls if it.function != "__init__" and it.returned in forms]
    if len(results) == 1 and trace.is_whole and (first.path or isinstance(got, str)):
        earlier = trace.calls[: trace.calls.index(results[0]) + 1]
        value = Value(first.expected, first.got)
        if results[0].returned != repr(first.got):  # The test turned the result into text.
            value = Value(literal(first.expected, None), literal(first.got, None))
        return _with_calls(trace, earlier), value
    return trace, whole


def _in_printed(printed: str, expected: object, got: object) -> Text | None:
    """The first wrong line, if `got` is a text or a list of lines that the student printed."""
    wanted, found = _lines(expected), _lines(got)
    lines = printed.splitlines()
    numbers = [number for number, line in enumerate(lines) if line.strip()]
    stripped = [lines[number].strip() for number in numbers]
    starts = [n for n, line in enumerate(stripped) if [line] == found[:1]]
    starts = [n for n in starts if stripped[n : n + len(found)] == found]
    if not wanted or not found or wanted == found or not starts:
        return None
    index = first_difference(wanted, found)
    position = starts[-1] + index  # An assertion in a loop fails on the latest output.
    line = numbers[position] if position < len(numbers) else len(lines)
    return Text("".join(f"{each}\n" for each in [*lines[:line], *wanted[index:]]), printed, line)


def _lines(value: object) -> list[str]:
    """The stripped lines of a text or of a list of texts, without the empty ones."""
    items = value.splitlines() if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(each, str) for each in items):
        return []
    return [each.strip() for each in items if each.strip()]


def _of_last_call(trace: Trace, wanted: str = "") -> tuple[Trace, Target]:
    """With no value to go by: the last call's result, or else a line that it printed.

    That is the line most like the `wanted` text, or else the last one that shows a variable.
    """
    latest = _printed(trace.calls[-1:])
    if not latest.strip() or trace.calls[-1].returned not in ("None", ""):
        return trace, Value()
    printed, lines = _printed(trace.calls), latest.splitlines()
    first = _printed(trace.calls[:-1]).count("\n")
    if wanted and wanted not in latest and (like := difflib.get_close_matches(wanted, lines, 1)):
        return trace, Text("", printed, first + lines.index(like[0]))
    line, written = first + latest.rstrip().count("\n"), first
    for step in trace.calls[-1].all_steps():
        piece = "".join(effect.text for effect in step.effects if effect.kind == "print")
        if piece.strip() and any(read.value for read in step.reads):
            line = written + piece.rstrip().count("\n")
        written += piece.count("\n")
    return trace, Text("", printed, line)


def _sought_text(failure: Failure | None) -> str:
    """The text that a failed `in` or `assertIn` looked for, or ""."""
    match failure and failure.assertion:
        case Assertion("in" | "assertIn", [str(sought), _]):
            return sought[:200]
    return ""


def ends_with_return(trace: Trace) -> bool:
    """Whether the last call ended at a `return` that has a value."""
    steps = trace.calls[-1].steps if trace.calls else []
    return bool(steps) and isinstance(last := steps[-1].node, ast.Return) and bool(last.value)


def _printed(calls: Sequence[Call]) -> str:
    effects = (effect for call in calls for step in call.all_steps() for effect in step.effects)
    return "".join(effect.text for effect in effects if effect.kind == "print")


def _with_calls(trace: Trace, calls: list[Call]) -> Trace:
    """The trace of only these calls, which are its first ones."""
    kept = {step for call in calls for step in call.all_steps()}
    return replace(trace, steps=[step for step in trace.steps if step in kept], calls=calls)
