"""Orders a class for marking, and finds the groups of submissions that one mark can serve.

This is much stricter than `grader similar`, which looks through disguises. The members of a group
have the same tokens, comments and verdicts. Only their spacing and their variables' names differ.
"""

import builtins
import keyword
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from grader.common import text
from grader.common.tokens import CLOSING, OPENING, split_statements
from grader.model.results import SubmissionResult

_KEYWORDS = frozenset(keyword.kwlist)
_RESERVED = _KEYWORDS | set(dir(builtins))
_COMMENT = re.compile(r"#(.*)")
_WORD = re.compile(r"\w+")


class StructureGroup(Struct, frozen=True):
    """Submissions with an identical structure. Most groups have one member."""

    name: str  # a short hash of the structure, so it is the same after a restart
    students: tuple[str, ...]  # their ids, sorted


class _Structure(NamedTuple):
    """One source file's sort key."""

    outline: str  # each statement's depth and keywords, which similar programs share
    digest: str  # of all but the spacing and the variables' names


def by_structure(
    results: Iterable[SubmissionResult], exercise: str | None = None
) -> list[StructureGroup]:
    """Put each student in one group, and order the groups so that similar ones are adjacent.

    With `exercise`, the other exercises are ignored. Students with no file come last, each alone.
    """
    members = defaultdict(list)
    for result in results:
        members[_sort_key(result, exercise)].append(result.id)
    return [
        StructureGroup(digest[:10], tuple(sorted(students)))
        for (_no_file, _outlines, digest), students in sorted(members.items())
    ]


def _sort_key(result: SubmissionResult, only: str | None) -> tuple[bool, tuple[str, ...], str]:
    exercises = [each for each in result.exercises if only in (None, each.name)]
    if not any(exercise.has_file for exercise in exercises):
        return True, (), text.digest(result.id)
    outlines = []
    must_match = []
    for exercise in exercises:
        structure = _structure(exercise.source)
        outlines.append(structure.outline)
        # A notebook's written answers and plots are marked too. A further module may define
        # what the main file uses, so no name in it is free to differ.
        must_match += [structure.digest, exercise.notebook, repr(sorted(exercise.modules.items()))]
        must_match.append(" ".join(case.verdict for case in result.cases_of(exercise)))
    return False, tuple(outlines), text.digest(*must_match)


@lru_cache(maxsize=1 << 14)
def _structure(source: str) -> _Structure:
    indents: list[int] = []
    statements = []
    for indent, tokens in split_statements(source):
        while indents and indents[-1] >= indent:
            indents.pop()
        indents.append(indent)
        statements.append((len(indents), [token.text for token in tokens]))

    variables = _variables([words for _, words in statements])
    numbers: dict[str, str] = {}
    outline = []
    renamed = []
    for depth, words in statements:
        outline.append(f"{depth} {' '.join(word for word in words if word in _KEYWORDS)}")
        renamed.append(f"\n{depth}")
        renamed += [
            numbers.setdefault(word, f"${len(numbers)}") if word in variables else word
            for word in words
        ]
    comments = [comment.strip() for comment in _COMMENT.findall(source)]
    return _Structure("\n".join(outline), text.digest(repr(renamed), *comments))


def _variables(statements: list[list[str]]) -> set[str]:
    """The names that the program binds, less any whose spelling could affect what it does."""
    bound: set[str] = set()
    fixed: set[str] = set()
    for words in statements:
        bound.update(_bound_names(words))
        fixed.update(_fixed_names(words))
    return {name for name in bound - fixed - _RESERVED if name.isidentifier()}


def _bound_names(words: list[str]) -> Iterator[str]:
    """Parameters, and the targets of `for`, `as` and `=`."""
    in_targets = "=" in words and words[0] not in _KEYWORDS
    for before, word in pairwise(["", *words]):
        is_parameter = words[0] == "def" and before in ("(", ",", "*", "**")
        if word in ("for", "lambda"):
            in_targets = True
        elif word in ("in", ":", "=") or (word in OPENING and before not in ("", ",", "for")):
            in_targets = False
        elif in_targets or is_parameter or before == "as":
            yield word


def _fixed_names(words: list[str]) -> Iterator[str]:
    """Imports, functions, classes, attributes, keyword arguments and the words in f-strings."""
    depth = 0
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        depth += (word in OPENING) - (word in CLOSING)
        is_keyword_argument = after == "=" and depth > 0 and words[0] != "def"
        if words[0] in ("import", "from") or before in (".", "def", "class") or is_keyword_argument:
            yield word
        elif "{" in word:
            yield from _WORD.findall(word)
