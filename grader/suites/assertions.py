"""Describes a failed assertion as what was expected and what was got, in place of a raw diff."""

import json
import re
from collections import Counter
from typing import Any

from msgspec import Struct

from grader.common import text
from grader.common.language import _, listed
from grader.common.text import first_difference
from grader.compare import showing, value
from grader.compare.matching import Matcher, plain
from grader.model import values
from grader.model.assignment import Comparison
from grader.suites import sides
from grader.suites.records import Assertion, Failure

_EQUALITY = re.compile(r"==|is|assertIs|assert(Almost|Count|Dict|List|MultiLine|Set|Tuple)?Equal")
# The unittest methods that check one value, and the value that each expects.
_IMPLIED = {"assertTrue": True, "assertFalse": False, "assertIsNone": None}
_WHERE = re.compile(r"^ \+ ( +)(where|and) +", re.MULTILINE)  # pytest's " +  where 5 = double(3)"
_MAX_WHERE_LINES = 2


class Described(Struct, frozen=True):
    """A failed assertion. `pair` is (expected, got), if it is certain which is which."""

    message: str
    operands: list[Any]  # in the source's order
    pair: tuple[Any, Any] | None
    is_truth: bool  # It checks one value, which may be a condition that the test worked out.


def describe(failure: Failure, source: str, line: int) -> Described | None:
    """`source` and `line` locate the assertion. None if the tool's own text has to do."""
    assertion = failure.assertion
    found = assertion and sides.find(source, line, assertion.check)
    if not assertion or not found or values.holds_an_object(json.dumps(assertion.values)):
        return None
    try:
        operands = [values.decode(each, keep_names=True) for each in assertion.values]
    except ValueError:
        return None
    if len(operands) == 2 and plain(operands[0]) == plain(operands[1]):
        return None  # `is` failed, or a class has its own `==`.
    names = [text.shorten(each, 80) for each in found.sources]
    pair: tuple[Any, Any] | None = None
    if assertion.check in _IMPLIED and len(operands) == 1:
        pair = _IMPLIED[assertion.check], operands[0]
        lines = [f"{names[0]}: {showing.expected_and_got(*map(showing.show, pair))}"]
    elif not _EQUALITY.fullmatch(assertion.check) or len(operands) != 2 or len(names) != 2:
        return None
    elif found.expected is None:
        lines = _two_values(names, operands)
    else:
        pair = operands[found.expected], operands[1 - found.expected]
        lines = [_difference(names[1 - found.expected], *pair, assertion.check)]
    lines += _where_lines(failure.text, source)
    if message := _teachers_message(failure, assertion):
        lines.append(_("The test says: {message}").format(message=message))
    return Described("\n".join(lines), operands, pair, assertion.check in _IMPLIED)


def without_markers(pytest_text: str) -> str:
    """Drop the `+` before pytest's "where" lines, which reads like part of a diff."""
    return _WHERE.sub(r"\1\2 ", pytest_text)


def for_page(shown: object) -> str:
    """A value for the page's "Expected" or "Got". A text of several lines is shown as lines."""
    is_text = isinstance(shown, str) and "\n" in shown.strip()
    return text.shorten(str(shown), 2000) if is_text else showing.show_long(shown)


def _difference(subject: str, expected: Any, got: Any, check: str) -> str:
    if check == "assertCountEqual" and (counted := _in_any_order(expected, got)):
        return f"{subject}: {counted}"
    if isinstance(expected, str) and isinstance(got, str) and "\n" in expected.strip():
        wanted, found = expected.split("\n"), got.split("\n")
        index = first_difference(wanted, found)
        if index < min(len(wanted), len(found)):
            place = _("{name}, line {number}").format(name=subject, number=index + 1)
            return f"{place}: {showing.two_strings(wanted[index], found[index])}"
    matcher = Matcher(Comparison())
    first = matcher.first_mismatch(expected, got)
    # The matcher is stricter than `==` about types, and must not blame what the test accepts.
    if first and first.expected != first.got and got is not None and check != "assertCountEqual":
        difference = value.describe(expected, got, subject, matcher)
        if difference:
            return difference.message
    return f"{subject}: {showing.expected_and_got(showing.show(expected), showing.show(got))}"


def _in_any_order(expected: Any, got: Any) -> str:
    """The first item that two collections have different numbers of."""
    try:
        wanted, found = Counter(iter(expected)), Counter(iter(got))
    except TypeError:
        return ""
    message = _("the number of times that it has {item} is {got}, not {expected}")
    for item in sorted((wanted - found) + (found - wanted), key=showing.show):
        return message.format(item=showing.show(item), got=found[item], expected=wanted[item])
    return ""


def _two_values(names: list[str], operands: list[Any]) -> list[str]:
    """Both sides by name, when either might be the student's."""
    lines = [_("the test needs these two to be the same:")]
    left, right = operands
    shown = list(map(showing.show, operands))
    if isinstance(left, list | tuple) and isinstance(right, list | tuple) and "..." in str(shown):
        shown = [showing.around(each, first_difference(left, right)) for each in operands]
    lines += [f"  {name}: {each}" for name, each in zip(names, shown, strict=True)]
    if isinstance(left, set | frozenset) and isinstance(right, set | frozenset):
        for name, extra in zip(names, (left - right, right - left), strict=True):
            if extra:
                items = listed(sorted(map(showing.show, extra)), 3)
                lines.append(_("Only {name} has {items}.").format(name=name, items=items))
    return lines


def _where_lines(pytest_text: str, source: str) -> list[str]:
    """pytest's lines on the calls that gave the values, if they add the arguments' values."""
    lines = [without_markers(line) for line in pytest_text.split("\n") if _WHERE.match(line)]
    informative = [
        line
        for line in lines
        if line.rpartition(" = ")[2] not in source and "<" not in line and "approx" not in line
    ]
    return informative[:_MAX_WHERE_LINES]


def _teachers_message(failure: Failure, assertion: Assertion) -> str:
    """The message that the teacher gave the assertion. pytest puts it before its own text."""
    if assertion.check.startswith("assert"):
        return assertion.message.strip()
    own, found, _rest = failure.text.rpartition("\nassert ")
    return own.strip() if found else ""
