"""Decodes a case's input images once, in the grader, and not again in each submission's process.

The rows are sent along with the case, and `images.load` then only has to turn them into tuples.
"""

from functools import lru_cache

from grader.common import pixels


@lru_cache(maxsize=256)
def rgb_rows(content: bytes) -> list[bytes] | None:
    """The rows that `images.load` would find, at 3 bytes a pixel. None if it is no PNG file."""
    try:
        image = pixels.read_rescaled(content)
    except pixels.NotPngError:
        return None
    row_bytes = 3 * image.width
    distinct: dict[bytes, bytes] = {}  # Equal rows are one object, so they are kept and sent once.
    rows = []
    for strip in pixels.strips(image, "RGB"):
        flat = strip.tobytes()
        for start in range(0, len(flat), row_bytes):
            row = flat[start : start + row_bytes]
            rows.append(distinct.setdefault(row, row))
    return rows
