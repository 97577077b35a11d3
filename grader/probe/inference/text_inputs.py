"""Parses a case's text inputs into slots: its `argv`, its `stdin` and its text files.

A line becomes a number, a list of numbers, a tuple of a few words and numbers, or else a string.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from grader.kinds.editing import IsFile, Slots
from grader.probe.inference.invariants import is_number, type_of

_MAX_FIELDS = 4
_Lines = list[Any]  # one text, with each line parsed


def argv_slots(argv: Sequence[str], is_file: IsFile) -> Slots:
    """One slot for each word that is neither an option nor a file's name."""
    free = {
        index: value
        for index, value in enumerate(map(_parse_word, argv))
        if not is_file(argv[index]) and (is_number(value) or not value.startswith("-"))
    }

    def fill(table: dict[str, Any], values: Sequence[Any]) -> None:
        for index, value in zip(free, values, strict=True):
            table["argv"][index] = str(value)

    layout = repr([None if index in free else word for index, word in enumerate(argv)])
    return Slots(layout, [f"{layout} {index}" for index in free], list(free.values()), fill)


def text_slots(name: str, texts: Sequence[tuple[str, str]]) -> list[Slots]:
    """The slots of the texts that several cases give in the same role, which `name` identifies.

    Each text comes after its file's path, which is "" for `stdin`.
    """
    documents = _parse_texts([text for _, text in texts])
    frame = _frame(documents)
    return [_slots(name, *text, lines, frame) for text, lines in zip(texts, documents, strict=True)]


def vary_in_length(texts: Sequence[str]) -> bool:
    """Whether `text_slots` makes these texts' lines a list, which can then be shrunk."""
    return _frame(_parse_texts(texts)) is not None


def _parse_texts(texts: Sequence[str]) -> list[_Lines]:
    documents = [list(map(_parse_line, _split_lines(text))) for text in texts]
    # A lone number is a list of one, if another text has a list on that line.
    lists = {n for lines in documents for n, line in enumerate(lines) if isinstance(line, list)}
    return [
        [[line] if n in lists and is_number(line) else line for n, line in enumerate(lines)]
        for lines in documents
    ]


def _slots(name: str, path: str, text: str, lines: _Lines, frame: tuple[int, int] | None) -> Slots:
    """Each line is a slot. With a `frame`, the lines between header and footer are one list."""
    head, foot = frame or (0, 0)
    end = len(lines) - foot
    values = [*lines[:head], lines[head:end], *lines[end:]] if frame else lines

    def fill(table: dict[str, Any], new: Sequence[Any]) -> None:
        if frame:
            new = [*new[:head], *new[head], *new[head + 1 :]]
        written = "".join(f"{_format_line(line)}\n" for line in new)
        if text and not text.endswith("\n"):
            written = written.removesuffix("\n")
        if path:
            table.setdefault("files", {})[path] = written
        else:
            table["stdin"] = written

    layout = name + repr(list(map(type_of, values)))
    return Slots(layout, [f"{layout} {index}" for index in range(len(values))], values, fill)


def _frame(documents: list[_Lines]) -> tuple[int, int] | None:
    """How many header and footer lines surround a varying number of like lines, if any do."""
    if len(set(map(len, documents))) == 1:
        return None
    for head in (1, 0) if _has_header(documents) else (0, 1):
        foot = int(_has_sentinel(documents, head))
        body = [line for lines in documents for line in lines[head : len(lines) - foot]]
        if min(map(len, documents)) >= head + foot and len(set(map(_line_type, body))) == 1:
            return head, foot
    return None


def _has_header(documents: list[_Lines]) -> bool:
    """Whether the first line is the same in all the texts, or counts the lines of each."""
    if not all(documents):
        return False
    are_numbers = all(type(lines[0]) is int for lines in documents)
    if are_numbers and len({len(lines) - lines[0] for lines in documents}) == 1:
        return True
    return len({repr(lines[0]) for lines in documents}) == 1


def _has_sentinel(documents: list[_Lines], head: int) -> bool:
    """Whether all end in the same line, or in a number that is below all the earlier ones."""
    if any(len(lines) <= head for lines in documents):
        return False
    last = [lines[-1] for lines in documents]
    before = [line for lines in documents for line in lines[head:-1]]
    if all(map(is_number, last + before)) and max(last) < min(before, default=0):
        return True
    return len(set(map(repr, last))) == 1


def _line_type(line: Any) -> object:
    return tuple(map(type_of, line)) if isinstance(line, tuple) else type_of(line)


def _split_lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _parse_line(line: str) -> Any:
    words = [_parse_word(word) for word in line.split(" ")]
    if len(words) == 1:
        return words[0]
    if all(map(is_number, words)):
        return words
    return tuple(words) if any(map(is_number, words)) and len(words) <= _MAX_FIELDS else line


def _parse_word(word: str) -> Any:
    """The number that Python writes exactly like this, or else the word."""
    for number_type in int, float:
        with suppress(ValueError):
            if str(number_type(word)) == word and word[-1].isdigit():
                return number_type(word)
    return word


def _format_line(line: Any) -> str:
    return " ".join(map(str, line)) if isinstance(line, list | tuple) else str(line)
