"""Turns source into normalized statements, without names, comments, strings or layout.

It doesn't use `ast`, because a copy with a syntax error must still match its original.
"""

import builtins
import io
import keyword
import sys
from collections.abc import Iterator

from msgspec import Struct

from grader.common.tokens import CLOSING, OPENING, split_statements

STRING = '"..."'
_KEYWORDS = frozenset([*keyword.kwlist, "print"])  # Python 2 writes `print` without brackets.
_BUILTINS = frozenset(dir(builtins))
_BUILTIN_METHODS = frozenset(
    name for kind in (str, list, dict, set, io.TextIOWrapper) for name in dir(kind)
)


class Statement(Struct):
    """A simple statement, or the first line of a block. The rest of the package compares these."""

    shape: str  # its tokens, with the student's names numbered: "for $0 in range len $1"
    names: tuple[str, ...]  # the names behind $0, $1 and so on; an attribute's starts with a dot
    indent: int
    first_line: int
    last_line: int
    unused: bool = False  # it has no effect; functions.py decides

    @property
    def first_word(self) -> str:
        return self.shape.partition(" ")[0]


def read_statements(source: str, first_line: int = 1) -> Iterator[Statement]:
    """The statements in order, except imports, docstrings, `pass` and IPython's commands."""
    offset = first_line - 1
    for indent, tokens in split_statements(source):
        words = [STRING if token.is_string else token.text for token in tokens]
        if words[:2] == ["%", "time"] and words[2:]:
            words = words[2:]
        if words[0] in ("import", "from", "pass", "%", "!", "?") or set(words) <= {
            STRING,
            "(",
            ")",
        }:
            continue
        shape, names = _shape(_normalize(words))
        yield Statement(shape, names, indent, tokens[0].line + offset, tokens[-1].line + offset)


def _normalize(words: list[str]) -> list[str]:
    """Rewrite equivalent forms as one: `x = x + 1` becomes `x += 1`, and `elif` becomes `if`."""
    if words[0] == "async" and len(words) > 1:
        words = words[1:]
    if words[0] == "def":
        return words[:2] + _parameters(words[2:])
    if words[0] == "elif":
        return ["if", *words[1:]]
    if words[1:2] == [":"] and "=" in words:  # x: int = 1
        words = [words[0], *words[words.index("=") :]]
    if len(words) > 4 and words[1:3] == ["=", words[0]] and words[3] in ("+", "-", "*"):
        return [words[0], words[3] + "=", *words[4:]]
    return words


def _parameters(words: list[str]) -> list[str]:
    """The names in a parameter list, without their types and defaults."""
    names = []
    depth = 0
    for before, word in zip(["", *words], words, strict=False):
        if word in OPENING:
            depth += 1
        elif word in CLOSING:
            depth -= 1
            if depth == 0:
                break
        elif depth == 1 and before in ("(", ",", "*", "**") and word.isidentifier():
            names.append(word)
    return names


def _shape(words: list[str]) -> tuple[str, tuple[str, ...]]:
    """Number the names that a student is free to choose, and drop the optional punctuation."""
    numbers: dict[str, int] = {}
    shape = []
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        is_trailing_comma = word == "," and after in ("", ")", "]", "}")
        if word in ("(", ")") or is_trailing_comma or word == before == STRING:
            continue
        if not word.isidentifier() or _is_keyword_or_builtin(before, word, after):
            shape.append(word)
        elif before == ".":
            shape.append(f"${numbers.setdefault('.' + word, len(numbers))}")
        else:
            shape.append(f"${numbers.setdefault(word, len(numbers))}")
    return sys.intern(" ".join(shape)), tuple(map(sys.intern, numbers))


def _is_keyword_or_builtin(before: str, word: str, after: str) -> bool:
    """Students name variables `list` and `count` too, so a builtin counts only when called."""
    if before in ("def", "class"):
        return False
    if before == ".":
        return after == "(" and word in _BUILTIN_METHODS
    return word in _KEYWORDS or (after == "(" and word in _BUILTINS)
