"""Compares values, and builds the message for their first difference."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from grader.common.language import _, listed, ngettext
from grader.compare import showing
from grader.compare.base import Context, Difference
from grader.compare.matching import Matcher, Mismatch, plain
from grader.compare.showing import expected_and_got, show
from grader.model import values
from grader.model.data import Figure, Table
from grader.model.judgement import Cause
from grader.model.observed import Output
from grader.model.values import LibraryValue, Like, Opaque

_MAX_PARTS_SHOWN = 4
_MAX_ITEMS_LISTED = 6


def handles(name: str, expected: Output, context: Context) -> bool:
    return expected.form == "value"


def compare(expected: Output, got: Output, context: Context) -> Difference | None:
    if values.are_identical(expected.content, got.content):
        return None  # Fast path: most results are right, and need no decoding.
    wanted = values.decode(expected.content, keep_names=True)
    found = values.decode(got.content, keep_names=True)
    if found is None:
        message = _("{subject}: returned None; expected {expected}")
        message = message.format(subject=got.subject, expected=_with_type(wanted))
        return Difference(message, Cause.NO_VALUE)
    matcher = Matcher(context.options, lenient=context.lenient)
    if context.lenient:  # This only tests for rounding, so it needs no message.
        mismatch = matcher.first_mismatch(wanted, found)
        return Difference(got.subject, mismatch.cause) if mismatch else None
    difference = describe(wanted, found, got.subject, matcher, context.options.labels)
    if difference:
        from_hook = context.hook(
            "explain_value", values.decode(expected.content), values.decode(got.content)
        )
        if from_hook:
            return replace(difference, message=f"{difference.message}\n{from_hook}")
    return difference


def describe(
    expected: Any, got: Any, subject: str, matcher: Matcher, labels: Sequence[str] = ()
) -> Difference | None:
    """How two decoded values differ. `labels` name the items of a list or a tuple."""
    first = matcher.first_mismatch(expected, got)
    if first is None:
        return None
    items = plain(expected)
    is_labelled = labels and isinstance(items, list | tuple) and len(items) == len(labels)
    if not (is_labelled and first.path):
        subject += f" ({', '.join(labels)})" if is_labelled else ""
        return _difference(subject, expected, got, first, matcher)
    lines = []
    for label, wanted, found in zip(labels, items, plain(got), strict=True):
        mismatch = matcher.first_mismatch(wanted, found, top=False)
        if mismatch:
            lines.append(_difference(label, wanted, found, mismatch, matcher).message)
    more = len(lines) - _MAX_PARTS_SHOWN
    if more > 0:
        rest = ngettext("and {count} more part differs", "and {count} more parts differ", more)
        lines[_MAX_PARTS_SHOWN:] = [rest.format(count=more)]
    return Difference("\n".join(lines), first.cause)


def _difference(
    subject: str, expected: Any, got: Any, mismatch: Mismatch, matcher: Matcher
) -> Difference:
    """Short values are shown whole. Long ones are shown at their first difference."""
    place = "".join(f"[{show(step)}]" for step in mismatch.path)
    detail, cause = _detail(mismatch, matcher), mismatch.cause
    if mismatch.what == "data":
        return Difference(f"{subject}{place}: {detail}", cause)
    if shapes := _wrong_shape(expected, got, mismatch.path):
        return Difference(subject + shapes, cause)
    whole = expected_and_got(show(expected), show(got))
    if len(whole) > 2 * showing.SHORT or "..." in whole:
        neighbours = _neighbours(expected, got, mismatch, matcher)
        return Difference(f"{subject}{place}: {detail}{neighbours}", cause)
    if not place and mismatch.what in ("type", "value"):
        return Difference(f"{subject}: {detail}", cause)
    summary = f"{subject}: {whole}"
    is_obvious = mismatch.what == "value" and detail.isascii() and len(whole) <= showing.SHORT
    if is_obvious or (mismatch.what == "length" and not place and not (expected and got)):
        return Difference(summary, cause)
    if place:
        detail = _("at {place}: {detail}").format(place=place, detail=detail)
    return Difference(f"{summary} ({detail})", cause, summary)


def _wrong_shape(expected: Any, got: Any, path: Sequence[Any]) -> str:
    """The place and the shapes of an array on `path`, if its shape is wrong."""
    if isinstance(expected, Like) and expected.type_name == "array":
        wanted, found = _shape(expected), _shape(got)
        if wanted == found or not found or 0 in wanted + found:
            return ""
        sides = expected_and_got(str(wanted), str(found))
        return ": " + _("wrong shape: {sides}").format(sides=sides)
    if not path or (isinstance(plain(got), dict) and path[0] not in plain(got)):
        return ""
    inner = _wrong_shape(plain(expected)[path[0]], plain(got)[path[0]], path[1:])
    return inner and f"[{show(path[0])}]{inner}"


def _shape(array: object) -> tuple[int, ...]:
    items = plain(array)
    if not isinstance(items, list):
        return ()
    return len(items), *(_shape(items[0]) if items else ())


def _detail(mismatch: Mismatch, matcher: Matcher) -> str:
    expected, got = mismatch.expected, mismatch.got
    if mismatch.what == "data":
        return mismatch.detail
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
    """Lists the missing and extra items if there are few. Otherwise it gives the lengths."""
    if not (expected and got):
        return expected_and_got(show(expected), show(got))
    if isinstance(expected, list):
        missing, extra = matcher.missing_and_extra(expected, got)
        if len(missing) < len(expected) and len(missing) + len(extra) <= _MAX_ITEMS_LISTED:
            repeats = [item for item in missing if item in got]
            repeats += [item for item in extra if item in expected]
            if not repeats:  # "lacks 7" would puzzle someone who has one 7 of two.
                return _wrong_members(missing, extra)
    message = ngettext(
        "it has {got:,} item, not {expected:,}", "it has {got:,} items, not {expected:,}", len(got)
    )
    return message.format(expected=len(expected), got=len(got))


def _wrong_members(missing: list[object], extra: list[object]) -> str:
    phrases = []
    if missing:
        phrases.append(_("lacks {items}").format(items=_list_items(missing)))
    if extra:
        phrases.append(_("should not have {items}").format(items=_list_items(extra)))
    return "; ".join(phrases)


def _list_items(items: list[object]) -> str:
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
    if value is None or isinstance(value, Like | LibraryValue | Table | Figure):
        return show(value)
    if isinstance(value, Opaque):
        return _("an object of type {type}").format(type=value.type_name)
    return _("the {type} {value}").format(type=type(value).__name__, value=show(value))
