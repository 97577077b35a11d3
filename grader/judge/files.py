"""Compares an output file in the way that suits it: image, JSON, text or bytes."""

import json
import re
from io import StringIO
from itertools import zip_longest

from grader.common import pixels, text
from grader.judge import image
from grader.judge.judgement import Difference
from grader.judge.value import Comparison

_SLACK = 1 << 20
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f]")  # A file with any of these is not text.


def same(name: str, expected: bytes, got: bytes, tolerance: float) -> bool:
    if expected != got and expected.startswith(pixels.SIGNATURE):
        return image.same(expected, got)
    return difference(name, expected, got, tolerance, lambda *_: None) is None


def difference(
    name: str, expected: bytes, got: bytes, tolerance: float, explain: image.Explain
) -> Difference | None:
    if got == expected:
        return None
    if expected.startswith(pixels.SIGNATURE):
        return image.difference(name, expected, got, explain)
    if len(got) > 10 * len(expected) + _SLACK:
        sizes = f"{len(got):,} bytes, where about {len(expected):,} were expected"
        return Difference(f"{name} is far too large: {sizes}", "wrong file")
    wanted, found = _as_text(expected), _as_text(got)
    if wanted is None or _CONTROL.search(wanted):
        at = next(n for n, (a, b) in enumerate(zip_longest(expected, got)) if a != b)
        return Difference(f"{name} differs, first at byte {at:,}", "wrong file")
    if found is None:
        return Difference(f"{name} is not text in UTF-8", "wrong file")
    if name.lower().endswith(".json"):
        return _json_difference(name, wanted, found, tolerance)
    return _text_difference(name, wanted, found)


def _as_text(content: bytes) -> str | None:
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        return None


def _json_difference(name: str, expected: str, got: str, tolerance: float) -> Difference | None:
    try:
        wanted = json.loads(expected)
    except ValueError:
        return _text_difference(name, expected, got)
    try:
        found = Comparison(tolerance, json=True).difference(wanted, json.loads(got), name)
    except (ValueError, RecursionError) as error:
        return Difference(f"{name} is not valid JSON: {error}", "not JSON")
    return found and Difference(found.message, "wrong file")


def _text_difference(name: str, expected: str, got: str) -> Difference | None:
    """The kind of line end doesn't matter, nor whether the last line has one."""
    lines = ((line.removesuffix("\n") for line in StringIO(side)) for side in (expected, got))
    for number, (wanted, found) in enumerate(zip_longest(*lines), 1):
        if wanted == found:
            continue
        place = f"{name}, line {number}"
        if wanted is None or found is None:
            sides = (
                "the end of the file" if line is None else repr(text.shorten(line, 80))
                for line in (wanted, found)
            )
            return Difference("{}: expected {}, got {}".format(place, *sides), "wrong file")
        differing = Comparison().difference(wanted, found, place)
        return differing and Difference(differing.message, "wrong file")
    return None
