"""Finds what the traced code painted, by comparing each picture with a copy of it.

A picture is a list of rows of (r, g, b) tuples, as in `images.py`.
"""

from __future__ import annotations

from itertools import groupby
from time import process_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_PICTURES = 4
_MAX_PIXELS = 2_000_000
_MAX_RECTANGLES = 30_000  # in a whole trace
_MAX_SECONDS = 0.4


def picture_size(value: Any) -> tuple[int, int]:
    """The width and height of what looks like a picture, or (0, 0)."""
    if type(value) is list and value and type(value[0]) is list and type(value[-1]) is list:
        row = value[0]
        if row and len(row) == len(value[-1]) and _colour(row[0]) is not None:
            return len(row), len(value)
    return 0, 0


class Paints:
    """The pictures that are being watched. Each method returns effects, as the trace has them."""

    def __init__(self) -> None:
        self._pictures: dict[int, tuple[Any, list[Any]]] = {}  # by identity, each with its copy
        self._rectangles = 0
        self._seconds = 0.0
        self._is_behind = False  # whether a comparison was left out to save time

    def watch(self, picture: Any, identity: int) -> list[dict[str, Any]]:
        """Start to watch a list, if it is a picture."""
        if identity in self._pictures or self._rectangles > _MAX_RECTANGLES:
            return []
        width, height = picture_size(picture)
        if not 0 < width * height <= _MAX_PIXELS:
            return []
        if len(self._pictures) == _MAX_PICTURES:
            del self._pictures[next(iter(self._pictures))]
        self._pictures[identity] = picture, []
        return self._compare(identity, is_exact=False)

    def changes(self, *, is_final: bool = False) -> list[dict[str, Any]]:
        """What was painted since the last call. When time is up, only a final call compares."""
        if self._seconds > _MAX_SECONDS and not is_final:
            self._is_behind = True
            return []
        started = process_time()
        is_exact = not (self._is_behind or is_final)
        found = [effect for key in list(self._pictures) for effect in self._compare(key, is_exact)]
        self._seconds += process_time() - started
        return found

    def _compare(self, identity: int, is_exact: bool) -> list[dict[str, Any]]:
        picture, copy = self._pictures[identity]
        size = picture_size(picture)
        if len(copy) != size[1] or (copy and len(copy[0]) != size[0]):
            copy[:] = [[None] * size[0]] * size[1]
            is_exact = False
        rectangles = _changed(picture, copy, _MAX_RECTANGLES - self._rectangles)
        if rectangles is None:
            del self._pictures[identity]
            self._rectangles += _MAX_RECTANGLES // _MAX_PICTURES  # so that retries are few
        if not rectangles:
            return []
        self._rectangles += len(rectangles)
        effect = {"kind": "paint", "identity": identity, "size": size, "is_exact": is_exact}
        return [{**effect, "rectangles": rectangles}]


def _changed(picture: Any, copy: list[Any], limit: int) -> list[list[int]] | None:
    """Update the copy, and return where it differed. None if that can't be told within `limit`."""
    rectangles: list[list[int]] = []
    above: list[list[int]] = []  # the rectangles that reach the row above
    old_above = None
    for y, (row, old) in enumerate(zip(picture, copy, strict=False)):
        if type(row) is not list or len(row) != len(old) or len(rectangles) > limit:
            return None
        if row == old:
            above = []
            continue
        if above and row == copy[y - 1] and old == old_above:
            for rectangle in above:
                rectangle[3] += 1
        else:
            above, x = [], 0
            pixels = (None if new is was else new for new, was in zip(row, old, strict=True))
            for pixel, run in groupby(pixels):
                width, colour = len(list(run)), _colour(pixel)
                if colour is not None:
                    above.append([x, y, width, 1, colour])
                elif pixel is not None:
                    return None
                x += width
            rectangles += above
        old_above, copy[y] = old, row.copy()
    return rectangles


def _colour(pixel: Any) -> int | None:
    """A pixel as 0xRRGGBB, or None if it is no pixel."""
    if type(pixel) is tuple and len(pixel) == 3:
        red, green, blue = pixel
        if type(red) is type(green) is type(blue) is int and 0 <= red | green | blue < 256:
            return red << 16 | green << 8 | blue
    return None
