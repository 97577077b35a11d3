"""Prepares a failure's text for reading: marks differences, folds repeats, and links to lines."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from grader.common import text
from grader.common.language import ngettext
from grader.compare import numbers, showing
from grader.model.assignment import Comparison

_TOKENS = re.compile(r"\d+\.\d+|\w+|[ \t]+|.", re.DOTALL)
_DECIMAL = re.compile(r"\d+\.\d+")
_CODE = re.compile(r"`([^`\n]+)`")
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


class MessageLine(NamedTuple):
    spans: list[Span]  # the marked ones are code
    source_line: int  # the line of the student's file that it quotes, or 0


def code_spans(prose: str) -> list[Span]:
    """Splits a sentence at its backticks. What stood between two is marked."""
    return [Span(part, index % 2 == 1) for index, part in enumerate(_CODE.split(prose)) if part]


def message_lines(message: str, source: Mapping[int, str]) -> list[MessageLine]:
    """A message's lines, each with the source line that it both numbers and quotes."""
    lines, found = message.split("\n"), []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        number = _quoted_line(line, following, source)
        # Backticks in quoted code or in a quoted value are the student's, and must stay.
        is_prose = not (line.startswith(" ") or re.search(r"""(?<!\w)['"].*`.*['"](?!\w)""", line))
        found.append(MessageLine(code_spans(line) if is_prose else [Span(line)], number))
    return found


def _quoted_line(line: str, following: str, source: Mapping[int, str]) -> int:
    for number in map(int, _NUMBER.findall(line)):
        code = source.get(number, "").strip()[:_QUOTE_START]
        is_quoted = f" {code}" in line or following.startswith(f"    {code}")
        if len(code) > 3 and is_quoted:
            return number
    return 0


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
    pairs = enumerate(zip(left, right, strict=False))
    first = next((n for n, (a, b) in pairs if a != b), min(len(left), len(right)))
    yield Span("".join(left[:first])), Span("".join(right[:first]))
    last = first + _MAX_TOKENS
    window = left[first:last], right[first:last]
    aligned = [
        (
            Span("".join(window[0][a:b]), tag != "equal"),
            Span("".join(window[1][c:d]), tag != "equal"),
        )
        for tag, a, b, c, d in SequenceMatcher(None, *window, autojunk=False).get_opcodes()
    ]
    rest = "".join(left[last:]), "".join(right[last:])
    yield from _unmark_end(aligned) if any(rest) and len(aligned) > 1 else aligned
    yield Span(rest[0]), Span(rest[1])


def _unmark_allowed(one: Span, other: Span, options: Comparison) -> tuple[Span, Span]:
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
