"""Reads text that is typed in, or that a file holds, as values that can be varied.

A line is a number, a list of numbers, a tuple of a few words and numbers, or else a string.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from grader.probe.inference import traits

_MOST_FIELDS = 4


def read(texts: Sequence[str]) -> list[list[Any]]:
    """The parts of each text, given all the texts that go to one place. `write` undoes this.

    Where the number of lines varies and the lines are alike, they make one part: a `list`, between
    a first line that counts or heads them and a last line that ends them, if there are such.
    Otherwise each line is a part, as in a dialogue. A single line is a `tuple` of its value.
    """
    documents = [[_read_line(line) for line in _lines(text)] for text in texts]
    if any(isinstance(line, list) for lines in documents for line in lines):
        documents = _with_lone_numbers_as_lists(documents)
    line_by_line: list[list[Any]] = [[(line,) for line in lines] for lines in documents]
    if len({len(lines) for lines in documents}) == 1:
        return line_by_line
    for head in (1, 0) if _has_heading(documents) else (0, 1):
        tail = int(_has_ending(documents, head))
        if any(len(lines) < head + tail for lines in documents):
            continue
        bodies = [lines[head : len(lines) - tail] for lines in documents]
        if len({_kind(line) for body in bodies for line in body}) == 1:
            return [
                [*parts[:head], body, *parts[len(parts) - tail :]]
                for parts, body in zip(line_by_line, bodies, strict=True)
            ]
    return line_by_line


def write(parts: Sequence[Sequence[Any]], like: str) -> str:
    """The text of these parts. It ends in a line end if `like` does."""
    lines = [write_line(line) for part in parts for line in part]
    if like and not like.endswith("\n"):
        return "\n".join(lines)
    return "".join(f"{line}\n" for line in lines)


def read_word(word: str) -> Any:
    """The number that is written in just this way, or else the word."""
    for number_type in int, float:
        with suppress(ValueError):
            if str(number_type(word)) == word and word[-1].isdigit():
                return number_type(word)
    return word


def write_line(line: Any) -> str:
    return " ".join(map(str, line)) if isinstance(line, list | tuple) else str(line)


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _read_line(line: str) -> Any:
    words = [read_word(word) for word in line.split(" ")]
    if len(words) == 1:
        return words[0]
    if all(map(traits.is_number, words)):
        return words
    if any(map(traits.is_number, words)) and len(words) <= _MOST_FIELDS:
        return tuple(words)
    return line


def _with_lone_numbers_as_lists(documents: list[list[Any]]) -> list[list[Any]]:
    """A number is a list of one, if another text has a list on that line."""
    listed = {n for lines in documents for n, line in enumerate(lines) if isinstance(line, list)}
    return [
        [[line] if n in listed and traits.is_number(line) else line for n, line in enumerate(lines)]
        for lines in documents
    ]


def _has_heading(documents: list[list[Any]]) -> bool:
    """Whether the first line is the same in all the texts, or tells how long each is."""
    if not all(documents):
        return False
    are_numbers = all(type(lines[0]) is int for lines in documents)
    if are_numbers and len({len(lines) - lines[0] for lines in documents}) == 1:
        return True
    return len({repr(lines[0]) for lines in documents}) == 1


def _has_ending(documents: list[list[Any]], head: int) -> bool:
    """Whether all end in the same line, or in a negative number after others that are not."""
    if any(len(lines) <= head for lines in documents):
        return False
    last = [lines[-1] for lines in documents]
    before = [line for lines in documents for line in lines[head:-1]]
    if all(map(traits.is_number, last + before)) and max(last) < min(before, default=0):
        return True
    return len(set(map(repr, last))) == 1


def _kind(line: Any) -> object:
    if isinstance(line, tuple):
        return tuple(map(_kind, line))
    return traits.is_number(line) or type(line)
