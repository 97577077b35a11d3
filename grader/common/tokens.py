"""Splits Python source into statements and tokens, without Python's parser.

It takes any text, in time proportional to its length. `ast` and `tokenize` both give up on a
broken file, and a hostile one can crash the parser.
"""

import re
from collections.abc import Iterator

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
OPENING = frozenset("([{")
CLOSING = frozenset(")]}")
_BLOCK_WORDS = {"if", "elif", "else", "for", "while", "with", "try", "except", "finally", "def"}
_BLOCK_WORDS |= {"class", "async", "case"}


class Token(Struct, gc=False):
    """A name, literal or operator. A line's end is "\\n" and the next line's indentation."""

    text: str
    line: int
    is_string: bool


def split_statements(source: str) -> Iterator[tuple[int, list[Token]]]:
    """Each statement's indentation and tokens. `if a: b; c` gives what three lines would."""
    tokens = _tokenize(source)
    bracket_ends = _bracket_ends(tokens)
    brackets_end = -1
    indent = 0
    current: list[Token] = []
    for index, token in enumerate(tokens):
        is_newline = token.text[0] == "\n"
        if index <= brackets_end:
            if not is_newline:
                current.append(token)
            continue
        opens_block = token.text == ":" and bool(current) and current[0].text in _BLOCK_WORDS
        if not (is_newline or opens_block or token.text == ";"):
            current.append(token)
            brackets_end = bracket_ends.get(index, -1)
            continue
        if current:
            yield indent, current
            current = []
        if is_newline:
            indent = len(token.text[1:].expandtabs())
        elif opens_block:
            indent += 1


def _tokenize(source: str) -> list[Token]:
    tokens = []
    line = 0
    for match in _TOKEN.finditer("\n" + source + "\n"):
        text, kind = match[0], match.lastgroup
        if kind != "ignored":
            tokens.append(Token(text, line, kind == "string"))
        line += text.count("\n")
    return tokens


def _bracket_ends(tokens: list[Token]) -> dict[int, int]:
    """Match brackets. An unclosed one is omitted, so that it affects only its own line."""
    ends = {}
    still_open = []
    for index, token in enumerate(tokens):
        if token.text in OPENING:
            still_open.append(index)
        elif token.text in CLOSING and still_open:
            ends[still_open.pop()] = index
    return ends
