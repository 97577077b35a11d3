"""Reads PNG files on the grader's side."""

from io import BytesIO

from PIL import Image, PngImagePlugin

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_BIT_DEPTH = 24  # its place in the file


class NotPngError(ValueError):
    """Completes the sentence "the file ..."."""


def size(content: bytes) -> tuple[int, int]:
    """The width and height that the file declares. Nothing is decompressed."""
    if not content.startswith(SIGNATURE):
        raise NotPngError("is not a PNG file" if content else "is empty, so not a PNG file")
    if content[12:16] != b"IHDR" or len(content) <= _BIT_DEPTH:
        raise NotPngError("is a damaged PNG file")
    return int.from_bytes(content[16:20]), int.from_bytes(content[20:24])


def decode(content: bytes) -> Image.Image:
    """The image as 8-bit RGBA. Check the `size` of an untrusted file first."""
    declared = size(content)
    try:
        image: Image.Image = PngImagePlugin.PngImageFile(BytesIO(content))
        if image.size != declared:
            raise ValueError("a second header")
        image.load()
        return _to_8_bits(image, content[_BIT_DEPTH]).convert("RGBA")
    except Exception as error:  # Pillow has no one exception for a bad file.
        raise NotPngError("is a damaged PNG file") from error


def _to_8_bits(image: Image.Image, depth: int) -> Image.Image:
    """Pillow clips 16-bit grey instead of scaling it, and leaves the transparent colour as is."""
    key = image.info.get("transparency")
    if image.mode.startswith("I"):
        image = Image.frombytes("L", image.size, image.tobytes("raw", "I;16B")[::2])
    if depth == 16 and key is not None:
        image.info["transparency"] = (
            key >> 8 if isinstance(key, int) else tuple(k >> 8 for k in key)
        )
    elif depth in (2, 4) and image.mode == "L" and key is not None and key < 2**depth:
        image.info["transparency"] = key * 255 // (2**depth - 1)
    return image


def encode(image: Image.Image) -> bytes:
    buffer = BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()
