"""Compares printed text, and files of UTF-8 text, line by line."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from grader.common import text
from grader.common.language import _
from grader.compare import numbers, pairing, showing
from grader.compare.base import Context, Difference
from grader.model.assignment import Comparison
from grader.model.judgement import Cause
from grader.model.observed import Output

_EXTRA_BYTES_ALLOWED = 1 << 20
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f]")  # A file with any of these is not text.
_NUMBER = re.compile(r"([-+]?(?:\d+\.\d*|\.\d+|\d+)(?:[eE][-+]?\d+)?)", re.ASCII)


class _Line(NamedTuple):
    """A line that takes part in the comparison."""

    number: int  # from 0
    written: str
    compared: str  # normalized by the options


def handles(name: str, expected: Output, context: Context) -> bool:
    if expected.form not in ("printed", "file"):
        return False
    content = read(expected)
    return expected.form == "printed" or (content is not None and not _CONTROL.search(content))


def compare(expected: Output, got: Output, context: Context) -> Difference | None:
    """Printed text may also match apart from its prompts, which `print` or `input` may show."""
    difference = _compare_lines(expected, got, context)
    if difference is None or expected.form != "printed":
        return difference
    screens = expected.with_prompts or expected.content, got.with_prompts or got.content
    pairs: list[tuple[str, str | None]]
    pairs = [screens, (expected.content, got.unprompted), (expected.content, got.without_questions)]
    if expected.without_questions and expected.without_questions.strip():
        others = got.content, got.unprompted, got.without_questions
        pairs += [(expected.without_questions, other) for other in others]
    for wanted, found in dict.fromkeys(pairs):
        if found is not None and (wanted, found) != (expected.content, got.content):
            outputs = replace(expected, content=wanted), replace(got, content=found)
            if not _compare_lines(*outputs, context):
                return None
    return difference


def _compare_lines(expected: Output, got: Output, context: Context) -> Difference | None:
    """The kind of line end doesn't matter, nor whether the last line has one."""
    if got.content == expected.content:
        return None
    problem = unreadable(expected, got)
    if problem:
        return problem
    wanted, found = _lines(expected, context.options), _lines(got, context.options)
    if context.options.ignore_order:
        return _compare_in_any_order(wanted, found, got, context.options)
    for wanted_line, found_line in zip(wanted, found, strict=False):
        if not _same(wanted_line.compared, found_line.compared, context.options):
            detail = showing.two_strings(wanted_line.written, found_line.written)
            return _at(got, found_line.number, detail)
    if len(found) > len(wanted):
        extra = found[len(wanted)]
        detail = _("expected nothing more, got {got}").format(got=showing.show(extra.written))
        if not extra.written:
            detail = _("expected nothing more, got an extra empty line")
        return _at(got, extra.number, detail)
    if len(found) < len(wanted):
        return _ends_early(got, found, showing.show(wanted[len(found)].written))
    return None


def read(output: Output) -> str | None:
    """The output as text, with `\\n` for every line end. None if it is not UTF-8."""
    if output.form == "printed":
        return str(output.content).replace("\r\n", "\n")
    try:
        return text.unix_newlines(output.content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return None


def unreadable(expected: Output, got: Output) -> Difference | None:
    """Why a submission's file can't be compared as text, if it can't."""
    if got.form != "file":
        return None
    if len(got.content) > 10 * len(expected.content) + _EXTRA_BYTES_ALLOWED:
        message = _("{name} is far too large: {got:,} bytes, where about {size:,} were expected")
        sizes = {"got": len(got.content), "size": len(expected.content)}
        return Difference(message.format(name=got.subject, **sizes), Cause.WRONG_FILE)
    if read(got) is None:
        return Difference(
            _("{name} is not text in UTF-8").format(name=got.subject), Cause.WRONG_FILE
        )
    return None


def floats_in(content: str) -> list[float]:
    """The numbers in a text to which a tolerance applies."""
    return [float(number) for number in _NUMBER.findall(content) if not _is_integer(number)]


def _is_integer(number: str) -> bool:
    return number.lstrip("+-").rstrip(".").isdigit()


def cause(output: Output) -> Cause:
    return Cause.WRONG_FILE if output.form == "file" else Cause.WRONG_TEXT


def _lines(output: Output, options: Comparison) -> list[_Line]:
    content = read(output) or ""
    if output.form == "printed":  # Nobody can see spaces at the end of a line, or of the text.
        content = content.rstrip()
    lines = []
    for number, line in enumerate(content.removesuffix("\n").split("\n") if content else ()):
        written = line.rstrip() if output.form == "printed" else line
        compared = showing.simplify(written, options)
        if compared or not options.ignore_whitespace:
            lines.append(_Line(number, written, compared))
    return lines


def _same(expected: str, got: str, options: Comparison) -> bool:
    """With a tolerance, a number that the reference wrote with a decimal point may be near."""
    if expected == got or not numbers.has_tolerance(options):
        return expected == got
    wanted, found = _NUMBER.split(expected), _NUMBER.split(got)
    if len(wanted) != len(found) or wanted[::2] != found[::2]:
        return False
    for one, other in zip(wanted[1::2], found[1::2], strict=True):
        near = numbers.are_near(float(one), float(other), options)
        if one != other and (_is_integer(one) or not near):
            return False
    return True


def _position(line: str, options: Comparison) -> pairing.Position:
    if not numbers.has_tolerance(options):
        return pairing.Position(line)
    pieces = _NUMBER.split(line)
    parts = (pairing.of_number(float(number), options) for number in pieces[1::2])
    return pairing.of_parts(tuple(pieces[::2]), parts, in_order=True)


def _compare_in_any_order(
    wanted: list[_Line], found: list[_Line], got: Output, options: Comparison
) -> Difference | None:
    missing, extra = pairing.unpaired(
        wanted,
        found,
        lambda line: _position(line.compared, options),
        lambda one, other: _same(one.compared, other.compared, options),
    )
    if extra:
        detail = _("{got} should not be there").format(got=showing.show(extra[0].written))
        return _at(got, extra[0].number, detail)
    if missing:
        message = _("{name} lacks the line {expected}")
        message = message.format(name=got.subject, expected=showing.show(missing[0].written))
        return Difference(message, cause(got))
    return None


def _ends_early(got: Output, found: list[_Line], expected: str) -> Difference:
    number = found[-1].number + 2 if found else 1
    if got.form == "file":
        message = _("{name}, line {number}: expected {expected}, got the end of the file")
    elif found:
        message = _("{name}, line {number}: expected {expected}, but nothing more was printed")
    else:
        message = _("nothing was printed; expected {expected}")
    return Difference(
        message.format(name=got.subject, number=number, expected=expected), cause(got)
    )


def _at(got: Output, index: int, detail: str) -> Difference:
    place = _("{name}, line {number}").format(name=got.subject, number=index + 1)
    return Difference(f"{place}: {detail}", cause(got), line=index)
