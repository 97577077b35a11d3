"""Reads and writes PNG files on the grader's side, with Pillow.

Images are compared, and given to `images.load`, at 8 bits a channel. In a file with 16 bits, or
with an sBIT chunk (which says how many of the bits matter), each value is scaled and rounded, as
the PNG specification recommends and as `images.load` does. Pillow alone would truncate it.

Each function imports Pillow for itself, as that takes 20 ms and most assignments have no images.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from functools import lru_cache, reduce
from io import BytesIO
from typing import TYPE_CHECKING

from grader.common import text

if TYPE_CHECKING:
    from PIL import Image

SIGNATURE = b"\x89PNG\r\n\x1a\n"
MAX_HASHED_AT_ONCE = 4_000_000  # pixels

# Offsets in the file, all in its first chunk.
_BIT_DEPTH, _COLOUR_TYPE, _INTERLACED = 24, 25, 28
_PIXELS_IN_A_STRIP = 1 << 16
_MAX_COLOURS_OF_DRAWING = 2048  # Smooth text and lines add many shades.

# For each colour type of a 16-bit file: the mode and raw mode that make Pillow keep the bottom
# 8 bits of each value, and the bands where it then puts them. Grey and alpha have four bytes a
# pixel, so reading them as "RGBA" gives the grey's bottom byte as "G".
_BOTTOM_BYTES = {
    0: ("LA", "LA", "AAA"),
    2: ("RGB", "RGB;16L", "RGB"),
    4: ("RGBA", "RGBA", "GGGA"),
    6: ("RGBA", "RGBA;16L", "RGBA"),
}


class NotPngError(ValueError):
    """The file can't be read as a PNG. The message completes the sentence "the file ..."."""


def size(content: bytes) -> tuple[int, int]:
    """The width and height that the file declares. Nothing is decompressed."""
    if not content:
        raise NotPngError("is empty, so not a PNG file")
    if not content.startswith(SIGNATURE):
        raise NotPngError("is not a PNG file")
    if content[12:16] != b"IHDR" or len(content) <= _INTERLACED:
        raise NotPngError("is a damaged PNG file")
    return int.from_bytes(content[16:20]), int.from_bytes(content[20:24])


@lru_cache(maxsize=2)  # an expected image and a submitted one
def read(content: bytes) -> Image.Image:
    """The image at 8 bits a channel, in any mode. Check an untrusted file's `size` first.

    It is cached, so it must not be modified.
    """
    from PIL import PngImagePlugin

    declared = size(content)
    try:
        image: Image.Image = PngImagePlugin.PngImageFile(BytesIO(content))
        if image.size != declared:
            raise ValueError("the file has a second header")
        image.load()
        return _rescaled(_top_bytes(image, content[_BIT_DEPTH]), content)
    except Exception as error:  # Pillow has no one exception for a bad file.
        raise NotPngError("is a damaged PNG file") from error


def decode(content: bytes) -> Image.Image:
    """A copy of what `read` gives, as RGBA."""
    return read(content).convert("RGBA")


@lru_cache(maxsize=2)  # A submitted image is compared with each known mistake's.
def digest(content: bytes) -> str:
    """A hash of the size and the RGBA pixels. Stored answers rest on it, so it must not change."""
    image = read(content)
    parts = strips(image, "RGBA", MAX_HASHED_AT_ONCE)
    return "".join(text.digest(*image.size, part.tobytes()) for part in parts)


@lru_cache(maxsize=256)
def rgb_rows(content: bytes) -> list[bytes] | None:
    """The rows that `images.load` would decode, at 3 bytes a pixel. None if it is no PNG file.

    They are sent along with a case, so that no submission's process has to decode its inputs.
    """
    try:
        image = read(content)
    except NotPngError:
        return None
    distinct: dict[bytes, bytes] = {}  # Equal rows are one object, so they are kept and sent once.
    return [distinct.setdefault(row, row) for row in rows(image)]


def rows(image: Image.Image) -> Iterator[bytes]:
    """Each row of the image, at 3 bytes a pixel."""
    row_bytes = 3 * image.width
    for strip in strips(image, "RGB"):
        flat = strip.tobytes()
        yield from (flat[start : start + row_bytes] for start in range(0, len(flat), row_bytes))


def strips(image: Image.Image, mode: str, area: int = _PIXELS_IN_A_STRIP) -> Iterator[Image.Image]:
    """The image in `mode`, a few rows at a time, so that a large one is never copied whole."""
    height = max(1, area // image.width)
    for top in range(0, image.height, height):
        yield converted(image.crop((0, top, image.width, min(top + height, image.height))), mode)


def differing(one: Image.Image, other: Image.Image, tolerance: int = 0) -> Image.Image:
    """A mask of the pixels in which some channel, alpha included, is more than `tolerance` off."""
    from PIL import Image, ImageChops

    mask, top = Image.new("L", one.size), 0
    threshold = [0] * (tolerance + 1) + [255] * (255 - tolerance)
    mode = "RGB" if _is_plain_rgb(one) and _is_plain_rgb(other) else "RGBA"
    for left, right in zip(strips(one, mode), strips(other, mode), strict=True):
        difference = ImageChops.difference(left, right)
        if box := difference.getbbox(alpha_only=False):  # Most strips are equal.
            largest = reduce(ImageChops.lighter, difference.crop(box).split())
            mask.paste(largest.point(threshold), (box[0], top + box[1]))
        top += left.height
    return mask


def first_marked(mask: Image.Image) -> tuple[int, int]:
    """The row and column of the first pixel that is set in a mask from `differing`."""
    return divmod(mask.tobytes().index(255), mask.width)


def colour(image: Image.Image, row: int, column: int) -> tuple[int, ...]:
    """A pixel's red, green and blue, and its alpha unless it is opaque."""
    channels = tuple(image.crop((column, row, column + 1, row + 1)).convert("RGBA").tobytes())
    return channels[:3] if channels[3] == 255 else channels


def converted(image: Image.Image, mode: str) -> Image.Image:
    """The image itself if it is in `mode` already, where Pillow's `convert` would copy it."""
    if "transparency" in image.info:
        image = image.convert("RGBA")  # Going straight to RGB makes Pillow warn.
    return image if image.mode == mode else image.convert(mode)


def in_full_colour(image: Image.Image) -> Image.Image:
    """The image as RGBA, unless it is plain RGB. That is left alone, as a copy may be huge."""
    return image if _is_plain_rgb(image) else converted(image, "RGBA")


def _is_plain_rgb(image: Image.Image) -> bool:
    return image.mode == "RGB" and "transparency" not in image.info


def encode(image: Image.Image) -> bytes:
    """The image as a PNG file."""
    buffer = BytesIO()
    if _is_plain_rgb(image) and image.getcolors(_MAX_COLOURS_OF_DRAWING):
        import png

        # Pillow spends most of its time on choosing a filter for each row. A drawing needs none.
        png.Writer(*image.size, greyscale=False, compression=3).write_packed(buffer, rows(image))
    else:
        # A photograph has no long repeats, so run-length coding is quicker and no larger.
        strategy = zlib.Z_RLE if _is_plain_rgb(image) else zlib.Z_DEFAULT_STRATEGY
        image.save(buffer, "PNG", compress_level=3, compress_type=strategy)
    return buffer.getvalue()


def _top_bytes(image: Image.Image, depth: int) -> Image.Image:
    """Pillow leaves 16-bit grey at 16 bits, and the transparent colour at the file's depth."""
    from PIL import Image

    transparent = image.info.get("transparency")
    if image.mode.startswith("I"):
        image = Image.frombytes("L", image.size, image.tobytes("raw", "I;16B")[::2])
    if transparent is None:
        return image
    if depth == 16 and isinstance(transparent, int):
        image.info["transparency"] = transparent >> 8
    elif depth == 16:
        image.info["transparency"] = tuple(value >> 8 for value in transparent)
    elif depth in (2, 4) and image.mode == "L" and transparent < 2**depth:
        image.info["transparency"] = transparent * 255 // (2**depth - 1)
    return image


def _rescaled(image: Image.Image, content: bytes) -> Image.Image:
    """Scale the file's significant bits to 8. `image` holds the top byte of each value.

    pypng is not used for this, because it is slow and decompresses without a limit.
    """
    from PIL import Image

    depth = 16 if content[_BIT_DEPTH] == 16 else 8
    if depth == 8 and b"sBIT" not in content:
        return image
    significant = max(b"".join(_chunks(content, b"sBIT")), default=depth)
    if not 0 < significant <= depth:  # libpng ignores an invalid sBIT chunk too.
        significant = depth
    if significant == depth == 8:
        return image
    bands = list(image.convert("RGBA").split())
    if depth == 16:
        # Where the file has no alpha channel, alpha is 0 or 255, and so are both of its bytes.
        bottom = [*_bottom_bytes(content), bands[3]]
        bands = list(map(_join_bytes, bands, bottom))
    scale = 255 / (2**significant - 1)
    table = [round((value >> (depth - significant)) * scale) for value in range(2**depth)]
    return Image.merge("RGBA", [band.point(table, "L") for band in bands])


def _chunks(content: bytes, kind: bytes) -> Iterator[bytes]:
    """The data of each chunk of one type. A chunk is a length, a type, data and a checksum."""
    start = len(SIGNATURE)
    while start < len(content):
        end = start + 8 + int.from_bytes(content[start : start + 4])
        if content[start + 4 : start + 8] == kind:
            yield content[start + 8 : end]
        start = end + 4


def _bottom_bytes(content: bytes) -> list[Image.Image]:
    """The bottom 8 bits of the red, green, blue and, if it has one, alpha of a 16-bit file."""
    from PIL import Image

    mode, raw_mode, bands = _BOTTOM_BYTES[content[_COLOUR_TYPE]]
    data = b"".join(_chunks(content, b"IDAT"))
    image = Image.frombytes(mode, size(content), data, "zip", raw_mode, content[_INTERLACED])
    return [image.getchannel(band) for band in bands]


def _join_bytes(top: Image.Image, bottom: Image.Image) -> Image.Image:
    """One band of 16-bit values, from two bands of 8 bits."""
    from PIL import Image

    pairs = Image.merge("LA", [top, bottom]).tobytes()
    return Image.frombytes("I", top.size, pairs, "raw", "I;16B")
