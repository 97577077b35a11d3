"""Answers intake's questions about a student's code from its tokens.

A hostile source can crash Python's parser, so intake never calls `ast.parse` or `compile`.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache

from grader.common.syntax import Import
from grader.common.tokens import split_statements

_MAX_STARTER_LENGTH = 30_000
_DEFINITIONS = "def", "class"
_PLACEHOLDER = re.compile(
    r"""pass|[. ]+|None|True|False|\d+|return( None)?|raise .*NotImplemented.*|[ru]?(['"]).*\2""",
    re.DOTALL | re.IGNORECASE,
)
_FENCE = re.compile(r"[ \t]*(```|~~~)[`~]*[\w ]*")


def imports(code: str) -> Iterator[Import]:
    """Every import in `code`, as `syntax.imported_modules` finds them in a parsed file."""
    for _indent, statement in split_statements(code) if "import" in code else ():
        tokens, line = [token.text for token in statement], statement[0].line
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
    written, handed_out = _statements(code), _statements(starter)
    if written == handed_out:
        return True
    given = [statement for body in _bodies(handed_out).values() for statement in body]
    bodies = _bodies(written)
    reached = [name for name in required_names if name in bodies]
    for name in reached:  # The list grows: the work may be in a function that the starter calls.
        for tokens in bodies[name]:
            if tokens not in given and not _PLACEHOLDER.fullmatch(" ".join(tokens)):
                return False
            reached += {token for token in tokens if token in bodies and token not in reached}
    return bool(reached)


def has_markdown_fence(code: str) -> bool:
    """Whether a line such as ```python stands outside any string."""
    if "```" not in code and "~~~" not in code:
        return False
    fences = {number for number, line in enumerate(code.split("\n"), 1) if _FENCE.fullmatch(line)}
    return any(token.line in fences for _, tokens in split_statements(code) for token in tokens)


def _imported_names(tokens: list[str]) -> tuple[str, ...]:
    """The names in a list such as `(a.b as c, d)`, without their aliases."""
    items = " ".join(tokens).strip("()").split(",")
    return tuple(item.partition(" as ")[0].replace(" ", "") for item in items if item.strip())


def _bodies(statements: list[tuple[int, list[str]]]) -> dict[str, list[list[str]]]:
    """The statements in each top-level function or class. A block is part of its statement."""
    bodies = defaultdict[str, list[list[str]]](list)
    name = ""  # of the definition that is being read; "" outside any
    outer_depth = None  # of the last statement, unless that was a definition's header
    for depth, tokens in statements:
        tokens = tokens[1:] if tokens[:2] == ["async", "def"] else tokens
        if depth == 0:
            name = "".join(tokens[1:2]) if tokens[0] in _DEFINITIONS else ""
            bodies[name] = []  # Of two definitions with one name, the last one counts.
        if outer_depth is not None and depth > outer_depth:
            bodies[name][-1] += [str(depth), *tokens]
        elif tokens[0] in (*_DEFINITIONS, "@"):
            outer_depth = None
        else:
            outer_depth = depth
            bodies[name].append([*tokens])
    return bodies


@lru_cache(maxsize=8)  # The starter is compared with many files.
def _statements(code: str) -> list[tuple[int, list[str]]]:
    """Each statement's nesting depth and tokens. Double quotes become single ones."""
    found = []
    indents: list[int] = []  # of the blocks that are open
    for indent, tokens in split_statements(code):
        indents = [*(outer for outer in indents if outer < indent), indent]
        found.append((len(indents) - 1, [token.text.replace('"', "'") for token in tokens]))
    return found
