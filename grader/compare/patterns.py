"""Searches a program's output for the regular expressions in a case's `prints`.

It uses the `regex` library because `re` has no timeout, and a student chooses the text. That
library is imported late, so that other assignments don't wait for it.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from time import process_time

from grader.common.language import _

_TIMEOUT = 1.0  # seconds of processor time, for each pattern


def validate(pattern: str) -> str:
    """Raises ValueError for a pattern that doesn't compile, or that checks nothing."""
    import regex

    if "\b" in pattern:
        raise ValueError(
            "TOML reads \\b in double quotes as a backspace. Put the pattern in single quotes"
        )
    try:
        matches_nothing = regex.search(pattern, "")
    except regex.error as error:
        raise ValueError(f"'{pattern}' is not a regular expression: {error}") from None
    if matches_nothing:
        raise ValueError(
            f"'{pattern}' is found even if nothing is printed. Put \\ before a literal $, |, * or ?"
        )
    return pattern


def find_missing(patterns: Sequence[str], replies: Sequence[str], ignore_case: bool) -> str:
    """A message about the first pattern that is not found in its turn, or "" if all are.

    `replies` is the output, split at each read of input.
    """
    output = "".join(replies)
    ends = list(accumulate(map(len, replies)))
    position = 0
    for index, pattern in enumerate(patterns):
        bounds = [position, *(end for end in ends if end > position)]
        # Each reply is tried alone, so that ^ and $ match at its ends, and then all together.
        spans = list(dict.fromkeys([*pairwise(bounds), (position, len(output))]))
        try:
            found = _end_of_match(pattern, output, spans, ignore_case)
        except TimeoutError:
            message = _("searching what was printed for this pattern took too long: {pattern}")
            return message.format(pattern=pattern)
        if found is None:
            message = _("nothing that was printed matches this pattern: {pattern}")
            if index:
                message = _("{previous} was found, but nothing after it matches this: {pattern}")
            return message.format(pattern=pattern, previous=patterns[index - 1])
        position = found
    return ""


def _end_of_match(
    pattern: str, output: str, spans: Sequence[tuple[int, int]], ignore_case: bool
) -> int | None:
    """Where in `output` the first match in any of the spans ends. Raises TimeoutError."""
    import regex

    # As in check50, a dot matches a newline too.
    compiled = regex.compile(pattern, regex.DOTALL | (regex.IGNORECASE if ignore_case else 0))
    deadline = process_time() + _TIMEOUT
    for start, end in spans:
        seconds_left = deadline - process_time()
        if seconds_left <= 0:
            raise TimeoutError
        if match := compiled.search(output[start:end], timeout=seconds_left):
            return start + int(match.end())
    return None
