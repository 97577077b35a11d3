"""Finds lines that look like otter-grader's and nbgrader's markers, however they are misspelt.

Both tools ignore a marker that they don't recognize, and hand out what it was meant to hide.
"""

import re
from difflib import get_close_matches

_EDGES = "BEGIN", "START", "END"
_REGIONS = (
    "SOLUTION",
    "SOLUTIONNOPROMPT",
    "HIDDEN",
    "HIDDENTESTS",
    "MARKSCHEME",
    "MARKINGSCHEME",
    "IGNORE",
)
_BLOCKS = "QUESTION", "PROMPT", "TESTS"  # Outside a raw cell, these are ordinary words.
_SIMILARITY = 0.75
_MARKER = re.compile(r"#+ ?((BEGIN|END) )?SOLUTION.*|# grader: ignore")
_LETTERS = re.compile(r"[A-Za-z]+")


def find_region_marker(source: str, cell_type: str) -> str:
    """The first line that looks like the start or the end of a region, or ""."""
    regions = _REGIONS + _BLOCKS if cell_type == "raw" else _REGIONS
    for line in source.splitlines():
        words = _words(line.rpartition("#")[2])
        if cell_type == "code" and "#" not in line:
            continue
        if _is_region_marker(words, regions) or re.search(r"(BEGIN|END) (SOLUTION|HIDDEN)", line):
            return line.strip()
    return ""


def find_solution_comment(code: str) -> str:
    """The first line of code that ends in something like `# SOLUTION`, or ""."""
    for line in code.splitlines():
        before, sign, comment = line.partition("#")
        words = _words(comment.rpartition("#")[2])
        if not sign or not words or not _is_like(words[0], ("SOLUTION",)):
            continue
        # `# Solution` on a line of its own is a heading, and `# solution of Ax = b` is prose.
        is_alone = len(words) == 1 or _is_like("".join(words[1:]), ("NOPROMPT",))
        if before.strip() and is_alone:
            return line.strip()
    return ""


def find_hidden_comment(code: str) -> str:
    """The first line of a test that looks like `# HIDDEN` or `hidden: true`, or ""."""
    for line in code.splitlines():
        words = _words(line.rpartition("#")[2]) if "#" in line or ": " in line else []
        if words and _is_like(words[0], ("HIDDEN",)) and words[1:] in ([], ["TEST"], ["TRUE"]):
            return line.strip()
    return ""


def bare_lines(source: str) -> list[str]:
    """The lines without markers, indentation or empty ones, to recognize a copy of a solution."""
    lines = [_MARKER.sub("", line).strip() for line in source.splitlines()]
    return [line for line in lines if line]


def searchable(source: str) -> str:
    """The bare lines between newlines, so that `in` finds whole lines only."""
    return "\n".join(["", *bare_lines(source), ""])


def _is_region_marker(words: list[str], regions: tuple[str, ...]) -> bool:
    if not 1 <= len(words) <= 4 or "OF" in words:  # "End of solution" is prose.
        return False
    joined = "".join(words)
    splits = [(words[0], "".join(words[1:])), (words[-1], "".join(words[:-1]))]
    splits += [(edge, joined.removeprefix(edge)) for edge in _EDGES if words[0].startswith(edge)]
    return any(_is_edge(edge) and _is_like(rest, regions) for edge, rest in splits)


def _is_edge(word: str) -> bool:
    return _is_like(word, ("BEGIN", "START")) or sorted(word) == sorted("END") or word == "ENDS"


def _is_like(word: str, known: tuple[str, ...]) -> bool:
    """Whether a typo or two turn the word into a known one."""
    near = [each for each in known if abs(len(each) - len(word)) <= 1]
    return bool(get_close_matches(word, near, n=1, cutoff=_SIMILARITY))


def _words(text: str) -> list[str]:
    return _LETTERS.findall(text.upper())
