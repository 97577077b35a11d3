"""Shrinks an input file: it removes lines, words or JSON items, or crops a picture.

A cut keeps what evidently belongs to the format, but may still break a rule of the statement.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from pathlib import PurePosixPath
from typing import Any

from grader.common import pixels
from grader.probe.inference.shapes import is_free_text, shorter

_TABLE_SUFFIXES = ".csv", ".tsv"  # Their first line may name the columns.
_MAX_RECORD_LENGTH = 4  # A list of this few scalars may be a point or a colour.


def cuts(
    path: str, content: bytes, samples: Sequence[bytes], numbers: Sequence[int]
) -> Iterator[bytes]:
    """Smaller versions of a file, with the biggest cuts first. None of them is empty.

    `samples` are the distinct files that the cases have in this role. `numbers` are the case's
    other integers, which may be coordinates in a picture.
    """
    suffix = PurePosixPath(path).suffix.lower()
    if content.startswith(pixels.SIGNATURE):
        yield from _crops(content, numbers)
    elif suffix == ".json":
        try:
            value = json.loads(content)
        except ValueError:
            return  # The case tests a malformed file.
        for smaller in _json_cuts(value):
            written = json.dumps(smaller, ensure_ascii=content.isascii())
            yield written.encode(errors="backslashreplace")
    elif b"\0" not in content:
        documents = [sample.splitlines() for sample in samples]
        lines = content.splitlines(keepends=True)
        yield from map(b"".join, _line_cuts(lines, documents, suffix in _TABLE_SUFFIXES))
        if suffix not in _TABLE_SUFFIXES:
            yield from map(b"".join, _word_cuts(lines, documents))


def _crops(content: bytes, numbers: Sequence[int]) -> Iterator[bytes]:
    """Crops from the right and the bottom only, so that a coordinate keeps its pixel."""
    from PIL import Image

    try:  # Unlike `pixels.decode`, this keeps the colour mode, on which a program may rely.
        image = Image.open(BytesIO(content)).copy()
    except (OSError, SyntaxError, ValueError):
        return  # The case tests a damaged file.

    def lengths(length: int) -> list[int]:
        least = 1 + max((n for n in numbers if 0 <= n < length), default=0)
        shortened = (length - (length >> n) for n in range(1, length.bit_length()))
        return [each for each in shortened if each >= least]

    width, height = image.size
    sizes = [(each, height) for each in lengths(width)]
    sizes += [(width, each) for each in lengths(height)]
    for size in sorted(sizes, key=lambda size: size[0] * size[1]):
        cropped = BytesIO()
        image.crop((0, 0, *size)).save(cropped, "PNG")
        yield cropped.getvalue()


def _json_cuts(value: Any) -> Iterator[Any]:
    """Removes items from lists, and entries from objects whose values are all lists or objects."""
    if not isinstance(value, list | dict):
        return
    items = list(value.items() if isinstance(value, dict) else enumerate(value))

    def rebuilt(kept: list[tuple[Any, Any]]) -> Any:
        return dict(kept) if isinstance(value, dict) else [item for _, item in kept]

    types = {type(item) for _, item in items}
    is_long_list = isinstance(value, list) and len(value) > _MAX_RECORD_LENGTH
    if is_long_list or types in ({list}, {dict}):
        yield from map(rebuilt, filter(None, shorter(items)))
    if isinstance(value, list) and types == {list} and len(set(map(len, value))) == 1:
        return  # The rows of a matrix stay equally long.
    for index, (key, item) in enumerate(items):
        for smaller in _json_cuts(item):
            yield rebuilt([*items[:index], (key, smaller), *items[index + 1 :]])


def _line_cuts(
    lines: list[bytes], documents: list[list[bytes]], is_table: bool
) -> Iterator[list[bytes]]:
    """Removes lines, except a header or a footer. A first line that counts the rest is updated."""

    def all_share(key: Callable[[list[bytes]], object]) -> bool:
        return len(documents) > 1 and len({repr(key(each)) for each in documents}) == 1

    if all_share(len) or all(map(_is_square, documents)):
        return
    is_counted = all(each[:1] == [b"%d" % (len(each) - 1)] for each in documents)
    head = int(is_table or is_counted or all_share(lambda each: each[:1]))
    end = len(lines) - all_share(lambda each: each[-1:])
    for body in filter(None, shorter(lines[head:end])):
        kept = [*lines[:head], *body, *lines[end:]]
        if is_counted:
            kept[0] = kept[0].replace(kept[0].strip(), b"%d" % (len(kept) - 1))
        yield kept


def _is_square(lines: list[bytes]) -> bool:
    """Whether each line has as many characters, or as many words, as there are lines."""
    count = {len(lines)}
    return count in ({len(line) for line in lines}, {len(line.split()) for line in lines})


def _word_cuts(lines: list[bytes], documents: list[list[bytes]]) -> Iterator[list[bytes]]:
    """Removes words from prose. Lines that all have as many words are records, and stay whole."""
    known = [line.decode(errors="replace") for each in documents for line in each if line.strip()]
    if len({len(line.split()) for line in known}) < 2 or not is_free_text(known):
        return
    for index, line in enumerate(lines):
        words = line.rstrip(b"\r\n")
        for kept in filter(None, shorter(words.split(b" "))):
            yield [*lines[:index], b" ".join(kept) + line[len(words) :], *lines[index + 1 :]]
