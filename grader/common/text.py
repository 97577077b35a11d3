"""Decodes, escapes, formats and hashes text."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from difflib import get_close_matches
from hashlib import sha256
from unicodedata import normalize

# In order of preference. UTF-16 needs a byte order mark, and Latin-1 accepts any bytes.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
# Control characters, marks that reorder or break text, and what UTF-8 or XML can't hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def decode_with_encoding(data: bytes) -> tuple[str, str]:
    """The text of a file, and the codec that writes it back, with its byte order mark if any."""
    from charset_normalizer import from_bytes

    # With no sample to score, the library takes the first encoding that fits. Its scores are made
    # for prose, and misread some valid UTF-8 source code.
    match = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )[0]
    encoding = match.encoding.replace("_", "-")
    return str(match), "utf-8-sig" if match.bom and encoding == "utf-8" else encoding


def decode(data: bytes) -> str:
    """The text of a file, however it was saved, with `\\n` for every line end."""
    # ASCII needs no library, whose import would add 20 ms to the start of every command.
    return unix_newlines(data.decode() if data.isascii() else decode_with_encoding(data)[0])


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Escape control characters and other unsafe ones, as `ascii` does."""
    if text.isprintable():  # This is much quicker than the search.
        return text
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Sequence[object], most: int = 8) -> str:
    """Such as "a, b and c", or "a, b and 5 more". For a student, use `language.listed`."""
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Such as ". Did you mean 'check'?", to end a message with. It is "" if nothing is close."""
    guesses = get_close_matches(word, known, n=1)
    return f". Did you mean {guesses[0]!r}?" if guesses else ""


def number(value: Decimal) -> str:
    """An exact number with no exponent and no trailing zeros."""
    return f"{value.normalize():f}"


def slug(name: str) -> str:
    """A short file name that is safe on every system, and that no other name shares."""
    plain = re.sub(r"[^a-z0-9]+", "-", normalize("NFKD", name).lower()).strip("-")[:50]
    reserved = re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", plain)
    return name if plain == name and name and not reserved else f"{plain}_{digest(name)[:8]}"


def digest(*parts: object) -> str:
    """A hash of bytes, and of values whose `repr` is the same on every run."""
    hashed = sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else ascii(part).encode()
        hashed.update(b"%d:%b" % (len(data), data))
    return hashed.hexdigest()[:32]


def first_difference(one: Sequence[object], other: Sequence[object]) -> int:
    """The first index at which the two differ, or else the length of the shorter."""
    indexes = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(indexes, min(len(one), len(other)))
