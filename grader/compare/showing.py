"""Formats values and strings for messages, truncating long ones."""

import reprlib
import unicodedata
from collections.abc import Sequence
from typing import Any

from grader.common import text
from grader.common.language import _
from grader.model.assignment import Comparison
from grader.model.data import Figure, Table
from grader.model.values import LibraryValue, Like

SHORT = 70  # characters; what is longer is shown only around its first difference
SHOWN_ITEMS = 10  # of each container, by `show`
_NEIGHBOURS = 2


class _Repr(reprlib.Repr):
    """`repr`, with at most `items` items from each container."""

    def __init__(self, items: int, characters: int) -> None:
        super().__init__()
        self.maxlist = self.maxtuple = self.maxset = self.maxfrozenset = self.maxdict = items
        self.maxstring = self.maxother = characters
        self.maxlevel = 4

    def repr_int(self, x: int, level: int) -> str:
        if x.bit_length() > 10_000:  # Python refuses to print these.
            return _("<an integer of {bits:,} bits>").format(bits=x.bit_length())
        return super().repr_int(x, level)

    def repr_set(self, x: Any, level: int) -> str:
        # reprlib sorts what it can, and leaves the rest in an order that changes between runs.
        ordered: Any = sorted(x, key=self.repr)
        return super().repr_set(ordered, level)

    def repr_Like(self, x: Like, level: int) -> str:
        content = x.content
        if x.fields and isinstance(content, list):
            return f"{x.type_name}([], shape=({', '.join(x.fields[: self.maxtuple])}))"
        if not (x.fields and isinstance(content, tuple)):
            return f"{x.type_name}({self.repr1(content, level)})"
        pairs = zip(x.fields[: self.maxtuple], content, strict=False)
        fields = ", ".join(f"{name}={self.repr1(item, level - 1)}" for name, item in pairs)
        return f"{x.type_name}({fields})"

    def repr_Table(self, x: Table, level: int) -> str:
        shown = [column.cells for column in x.data[: self.maxdict]]
        cells = [self.repr1(each, level) for each in shown]
        if x.type_name == "DataFrame":
            pairs = zip(x.columns, cells, strict=False)
            columns = [f"{self.repr1(name, level)}: {each}" for name, each in pairs]
            cells = ["{" + ", ".join(columns + ["..."] * (len(x.data) > len(shown))) + "}"]
        index = "" if x.is_numbered else f", index={self.repr1(x.index, level)}"
        return f"{x.type_name}({cells[0]}{index})"

    def repr_Figure(self, x: Figure, level: int) -> str:
        series = [each for panel in x.panels for each in panel.series][: self.maxlist]
        titles = [x.title, *(panel.title for panel in x.panels)]
        parts = [self.repr1(title, level) for title in titles if title]
        for each in series:
            label = f" {self.repr1(each.label, level)}" if each.label else ""
            parts.append(f"{each.kind}{label}: {self.repr1(each.points, level)}")
        return f"Figure({', '.join(parts)})"

    def repr_LibraryValue(self, x: LibraryValue, level: int) -> str:
        return f"{x.type_name}({self.repr1(x.content, level)})"


_SHORT_REPR, _LONG_REPR = (
    _Repr(items=SHOWN_ITEMS, characters=100),
    _Repr(items=100, characters=2000),
)


def show(value: object) -> str:
    """A short `repr` for a message, with "..." wherever it was truncated."""
    return text.shorten(_SHORT_REPR.repr(value), 200)


def show_long(value: object) -> str:
    """A longer `repr`, for the report's pages."""
    return text.shorten(_LONG_REPR.repr(value), 2000)


def expected_and_got(expected: str, got: str) -> str:
    return _("expected {expected}, got {got}").format(expected=expected, got=got)


def around(items: Sequence[object], index: int) -> str:
    """An item with its neighbours, such as "[..., 4, 5, 6, 7, 8, ...]"."""
    first, end = max(0, index - _NEIGHBOURS), index + _NEIGHBOURS + 1
    shown = [text.shorten(show(item), 40) for item in items[first:end]]
    if first > 0:
        shown.insert(0, "...")
    if end < len(items):
        shown.append("...")
    return f"[{', '.join(shown)}]"


def two_strings(expected: Any, got: Any) -> str:
    """Two strings or two byte strings that differ, shown so that the difference can be seen."""
    first = text.first_difference(expected, got)
    if max(len(expected), len(got)) <= SHORT:
        sentence = expected_and_got(repr(expected), repr(got))
    else:
        message = _("near character {number}, expected {expected}, got {got}")
        sentence = message.format(
            number=first, expected=_excerpt(expected, first), got=_excerpt(got, first)
        )
    code_points = _code_points(expected, got, first) if isinstance(expected, str) else ""
    return f"{sentence} ({code_points})" if code_points else sentence


def simplify(string: str, options: Comparison) -> str:
    """Normalizes case and white space, if the options say to ignore them."""
    if options.ignore_case:
        string = string.casefold()
    if options.ignore_whitespace:
        string = " ".join(string.split())
    return string


def _excerpt(content: Any, index: int) -> str:
    first, end = max(0, index - 20), index + 40
    before = "..." if first > 0 else ""
    after = "..." if end < len(content) else ""
    return f"{before}{content[first:end]!r}{after}"


def _code_points(expected: str, got: str, index: int) -> str:
    """Names the characters that differ, unless they are ASCII, since they may look alike."""
    wanted, found = _letter_at(expected, index), _letter_at(got, index)
    if (wanted + found).isascii():
        return ""
    message = _("they differ in a character: expected {expected}, got {got}")
    return message.format(expected=_name_characters(wanted), got=_name_characters(found))


def _letter_at(string: str, index: int) -> str:
    """A character, with the combining accents that follow it."""
    end = index + 1
    while end < min(len(string), index + 4) and unicodedata.combining(string[end]):
        end += 1
    return string[index:end]


def _name_characters(characters: str) -> str:
    names = [f"U+{ord(each):04X} {unicodedata.name(each, '')}".strip() for each in characters]
    return " + ".join(names) or _("nothing")
