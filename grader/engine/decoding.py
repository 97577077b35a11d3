"""Decodes a case's input images once, so that `images.load` has little left to do in each run."""

from functools import lru_cache

from grader.common import pixels
from grader.sandbox.guest import images


@lru_cache(maxsize=256)
def rgb_rows(content: bytes) -> list[bytes] | None:
    """The rows that `images.load` would find. Equal rows are one object, and so are sent once."""
    try:
        width, _ = pixels.size(content)
        if content[24] == 16 or b"sBIT" in content:  # Pillow and pypng round these differently.
            rows = images._decode(content, "")
        else:
            flat = pixels.decode(content).convert("RGB").tobytes()
            rows = [flat[start : start + 3 * width] for start in range(0, len(flat), 3 * width)]
    except ValueError:
        return None
    shared: dict[bytes, bytes] = {}
    return [shared.setdefault(row, row) for row in rows]
