"""Text from outside: how it is decoded, and how it is made safe to show."""

import codecs
import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from difflib import get_close_matches
from hashlib import sha256
from unicodedata import normalize

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Control characters, marks that reorder or break text, and what UTF-8 or XML can't hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def detect_encoding(data: bytes) -> tuple[bytes, str]:
    """The byte order mark and the encoding that an editor saved `data` with.

    charset-normalizer chooses, but only among the encodings that are possible. Left to choose among
    all five, it misread valid UTF-8 (3 of 2,813 real programs), and took short cp1252 for UTF-16.
    """
    mark, encoding = b"", "utf-8"
    for known in _BYTE_ORDER_MARKS:
        if data.startswith(known):
            mark, encoding = known, _BYTE_ORDER_MARKS[known]
    # In UTF-16, every other byte of Latin text is zero, which is valid UTF-8 too.
    head = data[:200]
    zeros = max(head[::2].count(0), head[1::2].count(0))
    is_wide = not mark and len(data) % 2 == 0 and zeros > len(head) / 3 and any(head)
    if not is_wide and _decodes(data, encoding):
        return mark, encoding

    from charset_normalizer import from_bytes

    mark = mark if encoding == "utf-8" else b""  # An editor may keep the mark, and save as cp1252.
    possible = ["utf_16_le", "utf_16_be"] if is_wide else ["cp1252"]
    # Source code looks like noise to the library, so no amount of noise may rule an encoding out.
    best = from_bytes(data[len(mark) :], cp_isolation=possible, threshold=math.inf).best()
    return mark, best.encoding.replace("_", "-") if best else "latin-1"


def decode(data: bytes) -> str:
    """The text of a file, however it was saved, with `\\n` for every line end."""
    mark, encoding = detect_encoding(data)
    return unix_newlines(data[len(mark) :].decode(encoding))


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Spell out, as Python would, each character that could do something other than show."""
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


def _decodes(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True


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
