"""Compares values, with exact types, and says where they differ."""

import json
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from grader.common.language import _, listed, ngettext
from grader.compare import showing
from grader.compare.base import Context, Difference
from grader.compare.matching import Matcher, Mismatch, plain
from grader.compare.showing import expected_and_got, show
from grader.model import values
from grader.model.judgement import Cause
from grader.model.observed import Output
from grader.model.values import LibraryValue, Like, Opaque

__all__ = ["Matcher", "compare", "describe", "handles"]

_MOST_PARTS_SHOWN = 4
_MOST_ODD_ITEMS = 6
_CAUSES = {
    "type": Cause.WRONG_TYPE,
    "length": Cause.WRONG_LENGTH,
    "value": Cause.WRONG_VALUE,
    "members": Cause.WRONG_VALUE,
}


def handles(name: str, expected: Output, context: Context) -> bool:
    return expected.form == "value"


def compare(expected: Output, got: Output, context: Context) -> Difference | None:
    written = json.dumps(got.content)
    if written == json.dumps(expected.content) and not values.holds_an_object(written):
        return None  # Most results are right, and this is by far the quickest way to tell.
    wanted = values.decode(expected.content, keep_names=True)
    found = values.decode(got.content, keep_names=True)
    if found is None:
        message = _("{subject}: returned None; expected {expected}")
        message = message.format(subject=got.subject, expected=_with_type(wanted))
        return Difference(message, Cause.NO_VALUE)
    matcher = Matcher(context.options, lenient=context.lenient)
    difference = describe(wanted, found, got.subject, matcher, context.options.labels)
    if difference and context.detailed:
        own_words = context.hook(
            "explain_value", values.decode(expected.content), values.decode(got.content)
        )
        if own_words:
            return replace(difference, message=f"{difference.message}\n{own_words}")
    return difference


def describe(
    expected: Any, got: Any, subject: str, matcher: Matcher, labels: Sequence[str] = ()
) -> Difference | None:
    """How two decoded values differ. `labels` name the items of a list or a tuple."""
    first = matcher.first_mismatch(expected, got)
    if first is None:
        return None
    cause = _CAUSES[first.what]
    if first.what == "length" and not first.got:
        cause = Cause.EMPTY_RESULT
    items = plain(expected)
    if not (labels and isinstance(items, list | tuple) and len(items) == len(labels)):
        return Difference(_sentence(subject, expected, got, first, matcher), cause)
    if not first.path:
        subject = f"{subject} ({', '.join(labels)})"
        return Difference(_sentence(subject, expected, got, first, matcher), cause)
    lines = []
    for label, wanted, found in zip(labels, items, plain(got), strict=True):
        mismatch = matcher.first_mismatch(wanted, found, top=False)
        if mismatch:
            lines.append(_sentence(label, wanted, found, mismatch, matcher))
    more = len(lines) - _MOST_PARTS_SHOWN
    if more > 0:
        rest = ngettext("and {count} more part differs", "and {count} more parts differ", more)
        lines[_MOST_PARTS_SHOWN:] = [rest.format(count=more)]
    return Difference("\n".join(lines), cause)


def _sentence(subject: str, expected: Any, got: Any, mismatch: Mismatch, matcher: Matcher) -> str:
    """Short values are shown whole. Long ones are shown at their first difference."""
    place = "".join(f"[{show(step)}]" for step in mismatch.path)
    detail = _detail(mismatch, matcher)
    whole = expected_and_got(show(expected), show(got))
    if len(whole) > 2 * showing.SHORT or "..." in whole:
        return f"{subject}{place}: {detail}{_neighbours(expected, got, mismatch, matcher)}"
    if not place and mismatch.what in ("type", "value"):
        return f"{subject}: {detail}"
    is_plain_to_see = mismatch.what == "value" and detail.isascii() and len(whole) <= showing.SHORT
    if is_plain_to_see or (mismatch.what == "length" and not place and not (expected and got)):
        return f"{subject}: {whole}"
    if place:
        detail = _("at {place}: {detail}").format(place=place, detail=detail)
    return f"{subject}: {whole} ({detail})"


def _detail(mismatch: Mismatch, matcher: Matcher) -> str:
    expected, got = mismatch.expected, mismatch.got
    if mismatch.what == "type":
        return _wrong_type(expected, got)
    if mismatch.what == "length":
        return _wrong_length(expected, got, matcher)
    if mismatch.what == "members":
        return _wrong_members(expected, got)
    if isinstance(expected, str | bytes):
        return showing.two_strings(expected, got)
    return expected_and_got(show(expected), show(got))


def _neighbours(expected: Any, got: Any, mismatch: Mismatch, matcher: Matcher) -> str:
    """The first item that differs in a long sequence, with those on either side of it."""
    for step in mismatch.path:
        expected, got = plain(expected), plain(got)
        if isinstance(expected, list | tuple) and isinstance(step, int) and len(expected) > 4:
            if len(show(expected[step])) <= 40:
                return _side_by_side(expected, got, step)
        elif isinstance(got, dict) and step not in got:
            return ""  # The keys are equal only as the options see them.
        expected, got = expected[step], got[step]
    if mismatch.what != "length" or not mismatch.got:
        return ""
    index = 0
    for wanted, found in zip(mismatch.expected, mismatch.got, strict=False):
        if matcher.first_mismatch(wanted, found, top=False):
            break
        index += 1
    return _side_by_side(mismatch.expected, mismatch.got, index)


def _side_by_side(expected: Sequence[object], got: Sequence[object], index: int) -> str:
    message = _("They first differ at index {index}:\n  expected {expected}\n  got      {got}")
    sides = {"expected": showing.around(expected, index), "got": showing.around(got, index)}
    return "\n" + message.format(index=index, **sides)


def _wrong_length(expected: Sequence[object], got: Sequence[object], matcher: Matcher) -> str:
    """A list that is nearly right is told by the items that differ, and any other by its length."""
    if not (expected and got):
        return expected_and_got(show(expected), show(got))
    if isinstance(expected, list):
        lacking, extra = matcher.lacking_and_extra(expected, got)
        if len(lacking) < len(expected) and len(lacking) + len(extra) <= _MOST_ODD_ITEMS:
            repeats = [item for item in lacking if item in got]
            repeats += [item for item in extra if item in expected]
            if not repeats:  # "lacks 7" would puzzle someone who has one 7 of two.
                return _wrong_members(lacking, extra)
    message = ngettext(
        "it has {got:,} item, not {expected:,}", "it has {got:,} items, not {expected:,}", len(got)
    )
    return message.format(expected=len(expected), got=len(got))


def _wrong_members(lacking: list[object], extra: list[object]) -> str:
    complaints = []
    if lacking:
        complaints.append(_("lacks {items}").format(items=_some(lacking)))
    if extra:
        complaints.append(_("should not have {items}").format(items=_some(extra)))
    return "; ".join(complaints)


def _some(items: list[object]) -> str:
    return listed(sorted({show(item) for item in items}, key=lambda each: (len(each), each)), 3)


def _wrong_type(expected: object, got: object) -> str:
    sides = expected_and_got(_with_type(expected), _with_type(got))
    detail = _("wrong type: {sides}").format(sides=sides)
    is_lazy = isinstance(got, Opaque) and got.type_name in ("generator", "map", "filter", "zip")
    if is_lazy and type(expected) in (list, tuple, set):
        advice = _("Try {type}(...) around it").format(type=type(expected).__name__)
        return f"{detail}. {advice}"
    return detail


def _with_type(value: object) -> str:
    if value is None or isinstance(value, Like | LibraryValue):
        return show(value)
    if isinstance(value, Opaque):
        return _("an object of type {type}").format(type=value.type_name)
    return _("the {type} {value}").format(type=type(value).__name__, value=show(value))
