"""Answers intake's questions about a student's code from its tokens.

A hostile source can crash Python's parser, so intake never calls `ast.parse` or `compile`.
"""

import re
import tokenize
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from io import StringIO
from typing import NamedTuple

from grader.common.syntax import Import

_MAX_STARTER_LENGTH = 30_000
_DEFINITIONS = "def", "class"
_COMPOUND = re.compile("def|class|if|elif|else|for|while|try|except|finally|with|case")
_PLACEHOLDER = re.compile(
    r"""pass|\.\.\.|None|True|False|\d+|return( None)?|raise .*NotImplemented.*|[ru]?(['"]).*\2""",
    re.DOTALL | re.IGNORECASE,
)
_FENCE = re.compile(r"[ \t]*(```|~~~)[`~]*[\w ]*")


class _Statement(NamedTuple):
    """A simple statement, or the header of a compound one."""

    depth: int  # the number of blocks around it
    line: int
    tokens: list[str]


def imports(code: str) -> Iterator[Import]:
    """Every import in `code`, as `syntax.imported_modules` finds them in a parsed file."""
    # Imports are usually at the top, and tokenizing the rest would be slow.
    last_line = code.count("\n", 0, code.rfind("import") + 1) + 1
    for _depth, line, tokens in _statements(code):
        if line > last_line:
            return
        if tokens[0] == "import":
            yield from (Import(name, (), 0, line) for name in _imported_names(tokens[1:]))
        elif tokens[0] == "from" and "import" in tokens:
            keyword = tokens.index("import")
            written = "".join(tokens[1:keyword])
            module = written.lstrip(".")
            names = _imported_names(tokens[keyword + 1 :])
            yield Import(module, names, len(written) - len(module), line)


def is_starter(code: str, starter: str, required_names: Collection[str]) -> bool:
    """Whether the code is the starter or a translation: the required names do nothing new."""
    if len(code) > _MAX_STARTER_LENGTH:
        return False
    if not code.strip():
        return True
    if code.split() == starter.split():  # The exercise may be to fix the indentation.
        return [s.depth for s in _statements(code)] == [s.depth for s in _statements(starter)]
    given = [statement for body in _bodies(starter).values() for statement in body]
    bodies = _bodies(code)
    reached = [name for name in required_names if name in bodies]
    for name in reached:  # The list grows: the work may be in a function that the starter calls.
        for tokens in bodies[name]:
            if tokens not in given and not _PLACEHOLDER.fullmatch(" ".join(tokens)):
                return False
            reached += {token for token in tokens if token in bodies and token not in reached}
    # If the tokens end at an error, there may be work after it.
    return bool(reached) and any(token.type == tokenize.ENDMARKER for token in _tokens(code))


def has_markdown_fence(code: str) -> bool:
    """Whether a line such as ```python stands outside any string."""
    if "```" not in code and "~~~" not in code:
        return False
    fences = {number for number, line in enumerate(code.split("\n"), 1) if _FENCE.fullmatch(line)}
    for token in _tokens(code):
        fences.difference_update(range(token.start[0] + 1, token.end[0] + 1))
    return bool(fences)


def _imported_names(tokens: list[str]) -> tuple[str, ...]:
    """The names in a list such as `(a.b as c, d)`, without their aliases."""
    items = " ".join(tokens).strip("()").split(",")
    return tuple(item.partition(" as ")[0].replace(" ", "") for item in items if item.strip())


def _bodies(code: str) -> dict[str, list[list[str]]]:
    """The statements in each top-level function or class. A block is part of its statement."""
    bodies = defaultdict[str, list[list[str]]](list)
    name = ""  # of the definition that is being read; "" outside any
    outer_depth = None  # of the last statement, unless that was a definition's header
    for depth, _line, tokens in _statements(code):
        if depth == 0:
            name = "".join(tokens[1:2]) if tokens[0] in _DEFINITIONS else ""
            bodies[name] = []  # Of two definitions with one name, the last one counts.
        if outer_depth is not None and depth > outer_depth:
            bodies[name][-1] += [str(depth), *tokens]
        elif tokens[0] in (*_DEFINITIONS, "@"):
            outer_depth = None
        else:
            outer_depth = depth
            bodies[name].append(tokens)
    return bodies


def _statements(code: str) -> Iterator[_Statement]:
    """The statements in order, without comments or `async`. Double quotes become single ones."""
    tokens: list[str] = []
    indents = inline_blocks = brackets = line = 0
    for kind, text, start, _end, _text_of_line in _tokens(code):
        indents += (kind == tokenize.INDENT) - (kind == tokenize.DEDENT)
        if kind == tokenize.OP:
            brackets += (text in "([{") - (text in ")]}")
        ends_header = text == ":" and not brackets and _is_compound(tokens)
        if kind == tokenize.NEWLINE or (kind == tokenize.OP and (text == ";" or ends_header)):
            if tokens:
                yield _Statement(indents + inline_blocks, line, tokens)
            tokens = []
            inline_blocks = 0 if kind == tokenize.NEWLINE else inline_blocks + ends_header
        elif kind != tokenize.COMMENT and text.strip() and text != "async":
            line = line if tokens else start[0]
            tokens.append(text.replace('"', "'"))


def _is_compound(tokens: list[str]) -> bool:
    return bool(tokens and _COMPOUND.fullmatch(tokens[0]))


def _tokens(code: str) -> Iterator[tokenize.TokenInfo]:
    """The tokens up to the first error, which the student is told of when the code is compiled."""
    with suppress(tokenize.TokenError, SyntaxError, ValueError):
        for token in tokenize.generate_tokens(StringIO(code).readline):
            # Python 3.11 goes on after an error, in quadratic time. It also takes some valid
            # letters, such as Hindi vowel signs, for errors.
            if token.type == tokenize.ERRORTOKEN and token.string.isascii():
                return
            yield token
