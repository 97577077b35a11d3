"""Reads and writes PNG files on the grader's side, with Pillow.

Images are compared, and given to `images.load`, at 8 bits a colour. A PNG file with 16 bits, or
with an sBIT chunk (which says how many of the bits matter), can be brought to 8 bits in two right
ways. `read` keeps each value's top 8 bits, as Pillow does. `read_rescaled` scales and rounds the
value, as pypng and `images.load` do.

Each function imports Pillow for itself, as that takes 20 ms and most assignments have no images.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from io import BytesIO
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL import Image

SIGNATURE = b"\x89PNG\r\n\x1a\n"

# Places in the file, all in its first chunk.
_BIT_DEPTH, _COLOUR_TYPE, _INTERLACED = 24, 25, 28
_PIXELS_IN_A_STRIP = 1 << 16

# For each colour type of a 16-bit file: the mode and raw mode that make Pillow keep the bottom
# 8 bits of each value, and the bands where it then puts them. Grey and alpha have four bytes a
# pixel, so reading them as "RGBA" gives the grey's bottom byte as "G".
_BOTTOM_BYTES = {
    0: ("LA", "LA", "AAA"),
    2: ("RGB", "RGB;16L", "RGB"),
    4: ("RGBA", "RGBA", "GGG"),
    6: ("RGBA", "RGBA;16L", "RGB"),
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


def read(content: bytes) -> Image.Image:
    """The image at 8 bits, in the mode that it was saved in. Check an untrusted `size` first."""
    from PIL import PngImagePlugin

    declared = size(content)
    try:
        image: Image.Image = PngImagePlugin.PngImageFile(BytesIO(content))
        if image.size != declared:
            raise ValueError("the file has a second header")
        image.load()
        return _to_8_bits(image, content[_BIT_DEPTH])
    except Exception as error:  # Pillow has no one exception for a bad file.
        raise NotPngError("is a damaged PNG file") from error


def decode(content: bytes) -> Image.Image:
    """The same as `read`, but always as RGBA."""
    return read(content).convert("RGBA")


def needs_rescaling(content: bytes) -> bool:
    """Whether `read_rescaled` may give other pixels than `read`."""
    size(content)
    return content[_BIT_DEPTH] == 16 or b"sBIT" in content


def read_rescaled(content: bytes) -> Image.Image:
    """The image with the colours that `images.load` gives. Check an untrusted `size` first.

    pypng itself is not asked: it is pure Python, and it decompresses without a limit.
    """
    from PIL import Image

    if not needs_rescaling(content):
        return read(content)
    depth = 16 if content[_BIT_DEPTH] == 16 else 8
    *colours, alpha = decode(content).split()
    try:
        chunks = _chunks(content)
        if depth == 16:
            colours = list(map(_join_bytes, colours, _bottom_bytes(content, chunks)))
        significant = max(dict(chunks).get(b"sBIT", [depth]))
        scale = 255 / (2**significant - 1)
        table = [round((value >> (depth - significant)) * scale) for value in range(2**depth)]
    except Exception as error:  # Neither library has one exception for a bad file.
        raise NotPngError("is a damaged PNG file") from error
    return Image.merge("RGBA", [*(band.point(table, "L") for band in colours), alpha])


def strips(image: Image.Image, mode: str) -> Iterator[Image.Image]:
    """The image in `mode`, a few rows at a time, so that a large one is never copied whole."""
    rows = max(1, _PIXELS_IN_A_STRIP // image.width)
    for top in range(0, image.height, rows):
        yield converted(image.crop((0, top, image.width, min(top + rows, image.height))), mode)


def equal(one: Image.Image, other: Image.Image, mode: str = "RGBA") -> bool:
    """Whether two images have the same size, and the same pixels once they are in `mode`."""
    if one.size != other.size:
        return False
    pairs = zip(strips(one, mode), strips(other, mode), strict=True)
    return all(left.tobytes() == right.tobytes() for left, right in pairs)


def differing(one: Image.Image, other: Image.Image, tolerance: int = 0) -> Image.Image:
    """A mask of the pixels in which some channel, alpha included, is more than `tolerance` off."""
    from PIL import Image, ImageChops

    mask, top = Image.new("L", one.size), 0
    threshold = [0] * (tolerance + 1) + [255] * (255 - tolerance)
    for left, right in zip(strips(one, "RGBA"), strips(other, "RGBA"), strict=True):
        difference = ImageChops.difference(left, right)
        if difference.getbbox(alpha_only=False):  # Most strips are equal.
            largest = reduce(ImageChops.lighter, difference.split())
            mask.paste(largest.point(threshold), (0, top))
        top += left.height
    return mask


def converted(image: Image.Image, mode: str) -> Image.Image:
    """The image itself if it is in `mode` already, where Pillow's `convert` would copy it."""
    if "transparency" in image.info:
        image = image.convert("RGBA")  # Going straight to RGB makes Pillow warn.
    return image if image.mode == mode else image.convert(mode)


def in_full_colour(image: Image.Image) -> Image.Image:
    """The image as RGBA, unless it is plain RGB. That is left alone, as a copy may be huge."""
    is_plain_rgb = image.mode == "RGB" and "transparency" not in image.info
    return image if is_plain_rgb else converted(image, "RGBA")


def encode(image: Image.Image) -> bytes:
    """The image as a PNG file."""
    buffer = BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def _to_8_bits(image: Image.Image, depth: int) -> Image.Image:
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


def _chunks(content: bytes) -> list[tuple[bytes, bytes]]:
    """The type and the data of each of the file's chunks."""
    import png

    return list(png.Reader(bytes=content).chunks())


def _bottom_bytes(content: bytes, chunks: list[tuple[bytes, bytes]]) -> list[Image.Image]:
    """The bottom 8 bits of the red, green and blue of a 16-bit file."""
    from PIL import Image

    mode, raw_mode, bands = _BOTTOM_BYTES[content[_COLOUR_TYPE]]
    data = b"".join(data for kind, data in chunks if kind == b"IDAT")
    image = Image.frombytes(mode, size(content), data, "zip", raw_mode, content[_INTERLACED])
    return [image.getchannel(band) for band in bands]


def _join_bytes(top: Image.Image, bottom: Image.Image) -> Image.Image:
    """One band of 16-bit values, from two bands of 8 bits."""
    from PIL import Image

    return Image.frombytes(
        "I", top.size, Image.merge("LA", [top, bottom]).tobytes(), "raw", "I;16B"
    )
