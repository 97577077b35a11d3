"""Quotes a command that is shown for the reader to paste into a shell."""

import os
import re
import shlex


def command(*words: str) -> str:
    return " ".join(map(quote, words))


def quote(word: str) -> str:
    """Prefers double quotes, because they work in POSIX shells and on Windows alike."""
    if re.fullmatch(r"[\w./-]+", word):
        return word
    if os.name == "nt" and not re.search(r'["$`!]', word):
        # A backslash is a path separator here, and only needs escaping before the closing quote.
        return '"' + re.sub(r"(\\+)$", r"\1\1", word) + '"'
    return shlex.quote(word) if re.search(r'["$`\\!]', word) else f'"{word}"'
