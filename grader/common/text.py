"""Text from outside: how it is decoded, and how it is made safe to show."""

import codecs
import re
from collections.abc import Sequence
from decimal import Decimal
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
    """The byte order mark and the encoding that an editor saved `data` with."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark) and _decodes(data, encoding):
            return mark, encoding
    if data.startswith(codecs.BOM_UTF8):  # Then edited in a program that ignored the mark.
        return codecs.BOM_UTF8, detect_encoding(b" " + data[3:])[1]
    head = data[:200]
    for zeros, encoding in (head[1::2], "utf-16-le"), (head[::2], "utf-16-be"):
        if zeros.count(0) > len(head) / 3 and head.strip(b"\0") and _decodes(data, encoding):
            return b"", encoding
    return b"", next(name for name in ("utf-8", "cp1252", "latin-1") if _decodes(data, name))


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
    """Such as "a, b and c", or "a, b and 5 more"."""
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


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
