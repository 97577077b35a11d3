"""Tokenizes source into normalized statements, without names, comments, strings or layout.

It accepts any text, in linear time. `ast` and `tokenize` both reject a broken file, but a copy
with a syntax error must still match its original.
"""

import builtins
import io
import keyword
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

# A string that is never closed ends with its line, or with the file if it has three quotes.
_TOKEN = re.compile(
    r"""
      (?P<newline> \n [ \t]* )
    | (?P<ignored> \#[^\n]* | \\\n )
    | (?P<string> [rRbBuUfF]{0,2} (?:
          '{3} (?: [^'\\]+ | \\. | '(?!'') )* (?: '{3} )?
        | "{3} (?: [^"\\]+ | \\. | "(?!"") )* (?: "{3} )?
        | ' (?: [^'\\\n]+ | \\. )* '?
        | " (?: [^"\\\n]+ | \\. )* "? ) )
    | (?P<number> \.?\d [\w.]* )
    | (?P<name> \w+ )
    | (?P<sign> (?: \*\* | // | << | >> | [-+*/%&|^<>=!:] ) = | \*\* | // | << | >> | \S )
    """,
    re.VERBOSE | re.DOTALL,
)
STRING = '"..."'
_OPENING = frozenset("([{")
_CLOSING = frozenset(")]}")
_BLOCK_WORDS = {"if", "elif", "else", "for", "while", "with", "try", "except", "finally", "def"}
_BLOCK_WORDS |= {"class", "async"}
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


class _Token(NamedTuple):
    """A word or sign, and its place. A line's end is "\\n" and the next line's indentation."""

    text: str
    line: int


def read_statements(source: str) -> Iterator[Statement]:
    """The statements in order, except imports, docstrings and `pass`."""
    for indent, tokens in _split(_tokens(source)):
        words = [token.text for token in tokens]
        if words[0] in ("import", "from", "pass") or set(words) <= {STRING, "(", ")"}:
            continue
        shape, names = _shape(_normalize(words))
        yield Statement(shape, names, indent, tokens[0].line, tokens[-1].line)


def _tokens(source: str) -> list[_Token]:
    tokens = []
    line = 0
    for match in _TOKEN.finditer("\n" + source + "\n"):
        if match.lastgroup == "string":
            tokens.append(_Token(STRING, line))
        elif match.lastgroup != "ignored":
            tokens.append(_Token(match[0], line))
        line += match[0].count("\n")
    return tokens


def _bracket_ends(tokens: list[_Token]) -> dict[int, int]:
    """Maps each opening bracket to its closing one. An unclosed one affects only its own line."""
    ends = {}
    still_open = []
    for place, token in enumerate(tokens):
        if token.text in _OPENING:
            still_open.append(place)
        elif token.text in _CLOSING and still_open:
            ends[still_open.pop()] = place
    return ends


def _split(tokens: list[_Token]) -> Iterator[tuple[int, list[_Token]]]:
    """Each statement's indentation and tokens. `if a: b; c` gives what three lines would."""
    bracket_ends = _bracket_ends(tokens)
    brackets_end = -1
    indent = 0
    current: list[_Token] = []
    for place, token in enumerate(tokens):
        is_newline = token.text[0] == "\n"
        if place <= brackets_end:
            if not is_newline:
                current.append(token)
            continue
        opens_block = token.text == ":" and bool(current) and current[0].text in _BLOCK_WORDS
        if not (is_newline or opens_block or token.text == ";"):
            current.append(token)
            brackets_end = bracket_ends.get(place, -1)
            continue
        if current:
            yield indent, current
            current = []
        if is_newline:
            indent = len(token.text[1:].expandtabs())
        elif opens_block:
            indent += 1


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
        if word in _OPENING:
            depth += 1
        elif word in _CLOSING:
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
