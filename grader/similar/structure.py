"""Orders a class for marking, and finds the groups of submissions that one mark can serve.

This is much stricter than `grader similar`, which looks through disguises. The members of a group
have the same tokens, comments and verdicts. Only their spacing and their variables' names differ.
"""

import builtins
import keyword
import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from grader.common import text
from grader.common.tokens import CLOSING, OPENING, split_statements
from grader.model.results import ExerciseResult, SubmissionResult

_KEYWORDS = frozenset(keyword.kwlist)
_RESERVED = _KEYWORDS | set(dir(builtins))
_OUTLINE_WORD = re.compile(r"\n[ \t]*(def|class|for|while|if|elif|else|try|with|return)\b")
_WITHOUT_WORDS = str.maketrans("", "", f"{string.ascii_letters}{string.digits}_{string.whitespace}")
_COMMENT = re.compile(r"#(.*)")
_WORD = re.compile(r"\w+")


class StructureGroup(Struct, frozen=True):
    """Submissions with an identical structure. Most groups have one member."""

    name: str  # a short hash of its members, so it is the same after a restart
    students: tuple[str, ...]  # their ids, sorted


def by_structure(
    results: Iterable[SubmissionResult], exercise: str | None = None
) -> list[StructureGroup]:
    """Put each student in one group, and order the groups so that similar ones are adjacent.

    With `exercise`, the other exercises are ignored. Students with no file come last, each alone.
    """
    by_outline = defaultdict(list)
    no_file = []
    for result in results:
        if any(each.has_file for each in _chosen(result, exercise)):
            by_outline[_outline(result, exercise)].append(result)
        else:
            no_file.append(result.id)

    groups: list[tuple[str, ...]] = []
    for _, alike in sorted(by_outline.items()):
        members = defaultdict(list)
        for result in alike:
            # Tokenizing is the slow part, and few programs share a whole outline.
            members[_identity(result, exercise) if len(alike) > 1 else ""].append(result.id)
        groups += [tuple(sorted(students)) for _, students in sorted(members.items())]
    groups += [(student,) for student in sorted(no_file)]
    return [StructureGroup(text.digest(students)[:10], students) for students in groups]


def _chosen(result: SubmissionResult, exercise: str | None) -> list[ExerciseResult]:
    return [each for each in result.exercises if exercise in (None, each.name)]


def _outline(result: SubmissionResult, exercise: str | None) -> tuple[str, ...]:
    """A sort key that similar programs share: each line's first keyword, then the punctuation."""
    sources = [each.source for each in _chosen(result, exercise)]
    keywords = [" ".join(_OUTLINE_WORD.findall(f"\n{source}")) for source in sources]
    return *keywords, *(source.translate(_WITHOUT_WORDS) for source in sources)


def _identity(result: SubmissionResult, exercise: str | None) -> str:
    """A hash of all that the members of a group must share."""
    parts: list[object] = []
    for each in _chosen(result, exercise):
        if each.notebook or each.modules:
            # A notebook's written answers are marked too, and modules share their
            # names with each other. So neither may differ at all.
            notebook = each.notebook.encode(errors="surrogatepass")
            parts += [each.source, notebook, sorted(each.modules.items())]
        else:
            parts.append(_normalized_digest(each.source))
        parts.append([str(case.verdict) for case in result.cases_of(each)])
    return text.digest(*parts)


@lru_cache(maxsize=1 << 14)
def _normalized_digest(source: str) -> str:
    """A hash of the tokens, nesting and comments, with the variables numbered in order."""
    indents: list[int] = []
    statements = []
    for indent, tokens in split_statements(source):
        while indents and indents[-1] >= indent:
            indents.pop()
        indents.append(indent)
        statements.append((len(indents), [token.text for token in tokens]))

    variables = _variables([words for _, words in statements])
    numbers: dict[str, str] = {}
    renamed = []
    for depth, words in statements:
        renamed.append(f"\n{depth}")
        renamed += [
            numbers.setdefault(word, f"${len(numbers)}") if word in variables else word
            for word in words
        ]
    comments = [comment.strip() for comment in _COMMENT.findall(source)]
    return text.digest(renamed, comments)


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
