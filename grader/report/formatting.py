"""Prepares a failure's text for reading: marks differences, folds repeats, and links to lines."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup, escape

from grader.common import text
from grader.common.language import ngettext
from grader.compare import numbers, showing
from grader.model.assignment import Comparison

_TOKENS = re.compile(r"\d+\.\d+|\w+|[ \t]+|.", re.DOTALL)
_DECIMAL = re.compile(r"\d+\.\d+")
_CODE = re.compile(r"`([^`\n]+)`")
_BACKTICK_IN_STRING = re.compile(r"""(?<!\w)['"].*`.*['"](?!\w)""")
_NUMBER = re.compile(r"\b\d{1,6}\b")
_MAX_TOKENS = 400  # Aligning takes quadratic time, so only this many differing tokens are aligned.
_MAX_PERIOD = 8  # lines in a block that is folded when it repeats
_MIN_FOLDED = 4  # lines
_QUOTE_START = 60  # characters; a message shortens a long line
_CUT_LENGTH = 2000  # An expected or actual output of this length has lost its end.


class Span(NamedTuple):
    """A piece of text, and whether a page highlights it."""

    text: str
    is_marked: bool = False


def prose(words: str) -> Markup:
    """A sentence as HTML, in which what stood between two backticks is code."""
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(words))))


def message(whole: str, source: Mapping[int, str], anchor: str) -> tuple[Markup, int]:
    """A message as HTML, and the first source line that it quotes, or 0.

    A line that both numbers and quotes a source line links to `anchor` and that number.
    """
    lines, shown, first = whole.split("\n"), [], 0
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        # Backticks in quoted code or in a quoted value are the student's, and must stay.
        is_prose = "`" in line and not (line.startswith(" ") or _BACKTICK_IN_STRING.search(line))
        html = prose(line) if is_prose else escape(line)
        number = _quoted_line(line, following, source)
        shown.append(f'<a href="#{escape(anchor)}{number}">{html}</a>' if number else html)
        first = first or number
    return Markup("\n".join(shown)), first


def _quoted_line(line: str, following: str, source: Mapping[int, str]) -> int:
    for number in filter(source.__contains__, map(int, _NUMBER.findall(line))):
        code = source[number].strip()[:_QUOTE_START]
        if len(code) > 3 and (f" {code}" in line or following.startswith(f"    {code}")):
            return number
    return 0


def marked(spans: Sequence[Span]) -> Markup:
    """The spans as HTML. A template's macro would take several times as long."""
    parts = (f"<strong>{escape(it)}</strong>" if mark else escape(it) for it, mark in spans)
    return Markup("".join(parts))


@lru_cache(maxsize=512)  # A failure is on two pages: the TA's and the student's.
def differences(
    expected: str, got: str, options: Comparison | None = None
) -> tuple[list[Span], list[Span]]:
    """Both texts, with the lines, words and numbers in which they differ marked.

    A difference that the `options` allow is not marked. If order doesn't matter, nothing is.
    """
    options = options or Comparison()
    if options.ignore_order:
        return [Span(expected)], [Span(got)]
    lines = expected.splitlines(keepends=True), got.splitlines(keepends=True)
    keys = [[line.rstrip() for line in side] for side in lines]
    if keys[0] == keys[1]:  # White space at a line's end is marked only if nothing else differs.
        keys = list(lines)
    is_cut = max(len(expected), len(got)) >= _CUT_LENGTH
    left: list[Span] = []
    right: list[Span] = []
    blocks = SequenceMatcher(None, keys[0], keys[1]).get_opcodes()
    for block in blocks:
        tag, start, end, other_start, other_end = block
        one, other = "".join(lines[0][start:end]), "".join(lines[1][other_start:other_end])
        pairs = [(Span(one), Span(other))]
        if tag != "equal":
            pairs = [_unmark_allowed(*pair, options) for pair in _differing_tokens(one, other)]
            if is_cut and block is blocks[-1]:
                pairs = _unmark_end(pairs)
        left += [span for span, _other in pairs if span.text]
        right += [span for _one, span in pairs if span.text]
    return left, right


def _differing_tokens(one: str, other: str) -> Iterator[tuple[Span, Span]]:
    left, right = _TOKENS.findall(one), _TOKENS.findall(other)
    first = text.first_difference(left, right)
    yield Span("".join(left[:first])), Span("".join(right[:first]))
    last = first + _MAX_TOKENS
    window = left[first:last], right[first:last]
    aligned = []
    for tag, a, b, c, d in SequenceMatcher(None, *window, autojunk=False).get_opcodes():
        texts = "".join(window[0][a:b]), "".join(window[1][c:d])
        aligned.append((Span(texts[0], tag != "equal"), Span(texts[1], tag != "equal")))
    rest = "".join(left[last:]), "".join(right[last:])
    yield from _unmark_end(aligned) if any(rest) and len(aligned) > 1 else aligned
    yield Span(rest[0]), Span(rest[1])


def _unmark_allowed(one: Span, other: Span, options: Comparison) -> tuple[Span, Span]:
    if not one.is_marked:
        return one, other
    is_allowed = showing.simplify(one.text, options) == showing.simplify(other.text, options)
    if numbers.has_tolerance(options) and all(map(_DECIMAL.fullmatch, (one.text, other.text))):
        wanted, found = float(one.text), float(other.text)
        is_allowed = is_allowed or numbers.are_near(wanted, found, options)
    return (Span(one.text), Span(other.text)) if is_allowed else (one, other)


def _unmark_end(pairs: list[tuple[Span, Span]]) -> list[tuple[Span, Span]]:
    """Where two texts were cut short, their last difference may be only where the cuts fell."""
    filled = [pair for pair in pairs if pair[0].text or pair[1].text]
    for index in reversed(range(len(filled))):
        one, other = filled[index]
        if one.is_marked:
            filled[index] = Span(one.text), Span(other.text)
        elif (one.text + other.text).strip(". \n"):
            break
    return filled


def folded(output: str) -> str:
    """Printed text, with each run of a repeated line or block of lines shown once."""
    lines = output.splitlines()
    shown, index = [], 0
    while index < len(lines):
        runs = ((period, _repeats(lines, index, period)) for period in range(1, _MAX_PERIOD + 1))
        period, count = max(runs, key=lambda run: run[0] * run[1])
        if period * count < _MIN_FOLDED or count < 2:
            period, count = 1, 0
        shown += lines[index : index + period]
        if count:
            note = ngettext(
                "[the line above is repeated {count:,} more times]",
                "[the {lines} lines above are repeated {count:,} more times]",
                period,
            )
            shown.append(note.format(lines=period, count=count))
        index += period * (count + 1)
    return "\n".join(shown)


def _repeats(lines: Sequence[str], start: int, period: int) -> int:
    """How many more times the `period` lines from `start` come, directly after themselves."""
    block, end = lines[start : start + period], start + period
    while lines[end : end + period] == block:
        end += period
    return (end - start) // period - 1


def headline(message: str) -> str:
    """A message in one short line. A first line that only introduces the next is joined to it."""
    first, _newline, rest = message.partition("\n")
    if first.endswith(":"):
        first += " " + rest.partition("\n")[0].strip()
    return text.shorten(first, 140)
