"""Load and save PNG images, as lists of rows of (r, g, b) tuples.

This is the module `images` that an assignment can provide. Submissions import it, in the sandbox
and on the student's own computer. Saving needs only Python, and loading needs pypng.
"""

import re
import struct
import zlib
from collections.abc import Iterable, Sequence
from itertools import groupby, starmap
from operator import is_

__all__ = ["load", "save"]

_Pixel = tuple[int, int, int]
_RGB = struct.Struct("BBB")
_RUN_OF_ONE_COLOUR = re.compile(rb"(...)\1*", re.DOTALL)

# A cache of decoded PNG files: their rows, at 3 bytes a pixel. The key is a file's whole
# content, so an entry stays right when the file is rewritten. The grader adds each case's inputs.
_decoded: dict[bytes, list[bytes]] = {}
_MAX_CACHED_FILES = 8

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_ZLIB_HEADER = b"\x78\x01"
_NO_FILTER, _UP_FILTER = b"\0", b"\2"
_ADLER_BASE = 65521


def load(filename: str) -> list[list[_Pixel]]:
    """Return the PNG file as a list of rows, each a list of (r, g, b) tuples."""
    with open(filename, "rb") as file:
        content = file.read()
    rows = _decoded.get(content) or _decode(content, filename)
    distinct = set(rows)
    if len(distinct) >= len(rows) / 2:
        return [list(_RGB.iter_unpack(row)) for row in rows]
    unpacked = {row: _unpack_drawing(row) for row in distinct}
    return [unpacked[row].copy() for row in rows]


def save(img: Iterable[Iterable[Sequence[int]]], filename: str) -> None:
    """Write a list of rows, each a list of (r, g, b) pixels, as a PNG file."""
    rows = _pack(img)
    content = encode_rows(rows)
    with open(filename, "wb") as file:
        file.write(content)
    if len(_decoded) < _MAX_CACHED_FILES:
        _decoded[content] = rows


def _unpack_drawing(row: bytes) -> list[_Pixel]:
    """Unpack a row. Each run of one colour shares one tuple, to save memory."""
    pixels: list[_Pixel] = []
    for run in _RUN_OF_ONE_COLOUR.finditer(row):
        pixels += [_RGB.unpack(run[1])] * (len(run[0]) // 3)
    return pixels


def _decode(content: bytes, filename: str) -> list[bytes]:
    import png

    try:
        width, _, rows, info = png.Reader(bytes=content).asDirect()
        return [_to_rgb(row, width, info["planes"], 2 ** info["bitdepth"] - 1) for row in rows]
    except (png.Error, zlib.error, EOFError) as error:
        raise ValueError(f"images.load: {filename} is not a readable PNG file") from error


def _to_rgb(row: Sequence[int], width: int, planes: int, brightest: int) -> bytes:
    """One row at 3 bytes a pixel. Grey is copied to the three colours, and alpha is dropped."""
    if brightest == 255:
        values = bytes(iter(row))
    else:
        values = bytes(round(value * (255 / brightest)) for value in row)
    rgb = bytearray(3 * width)
    for colour in range(3):
        plane = colour if planes >= 3 else 0
        rgb[colour::3] = values[plane::planes]
    return bytes(rgb)


def _pack(img: Iterable[Iterable[Sequence[int]]]) -> list[bytes]:
    """Validate the image, and return its rows at 3 bytes a pixel."""
    if isinstance(img, str | bytes) or not isinstance(img, Iterable):
        raise TypeError(
            f"images.save(img, filename): img must be a list of rows, not {type(img).__name__}"
        )
    rows: list[bytes] = []
    for y, row in enumerate(img):
        # Only in a list: a generator may change its pixels between one row and the next.
        if y and type(img) is list and _is_repeat(row, img[y - 1]):
            rows.append(rows[-1])
            continue
        if not isinstance(row, Iterable):
            raise TypeError(f"images.save: row {y} is {row!r}; it must be a list of pixels")
        pixels = tuple(row)
        if rows and 3 * len(pixels) != len(rows[0]):
            raise ValueError(
                f"images.save: row {y} has {len(pixels)} pixels, but row 0 has {len(rows[0]) // 3}"
            )
        rows.append(_pack_row(pixels, y))
    if not rows or not rows[0]:
        raise ValueError("images.save: the image has no pixels")
    return rows


def _is_repeat(row: object, above: object) -> bool:
    """Whether two rows are lists of the same pixel objects. `==` would take 255.0 for 255."""
    if type(row) is not list or type(above) is not list or len(row) != len(above):
        return False
    return row is above or all(map(is_, row, above))


def _pack_row(row: Sequence[Sequence[int]], y: int) -> bytes:
    try:
        return b"".join(starmap(_RGB.pack, row))
    except (TypeError, struct.error):
        x = [_is_pixel(pixel) for pixel in row].index(False)
    raise ValueError(
        f"images.save: the pixel at row {y}, column {x} is {row[x]!r:.60}; "
        "a pixel is three integers (r, g, b), each from 0 to 255"
    )


def _is_pixel(pixel: Sequence[int]) -> bool:
    try:
        _RGB.pack(*pixel)
    except (TypeError, struct.error):
        return False
    return True


def encode_rows(rows: list[bytes]) -> bytes:
    """The PNG file for these rows.

    No library writes it, because the time counts against the student. On a board of 600 by 600
    pixels this takes 0.3 ms, pypng takes 3 ms, and Pillow takes 6 ms after 60 ms to import it.
    """
    # Width, height, 8 bits a colour, RGB, and the usual compression, filters and order of rows.
    header = struct.pack(">IIBBBBB", len(rows[0]) // 3, len(rows), 8, 2, 0, 0, 0)
    data = _compress_photograph(rows) if _is_photograph(rows) else _compress_drawing(rows)
    return _SIGNATURE + _chunk(b"IHDR", header) + _chunk(b"IDAT", data) + _chunk(b"IEND", b"")


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def _is_photograph(rows: list[bytes]) -> bool:
    """Whether its rows differ, and a sample of them hardly shrinks when it is compressed."""
    if len(set(rows)) < len(rows):
        return False
    sample = b"".join(rows[:: len(rows) // 8 + 1])
    return len(zlib.compress(sample, 1)) > 0.8 * len(sample)


def _compress_photograph(rows: list[bytes]) -> bytes:
    """The rows as a zlib stream. It does not search for repeats, which would find few."""
    deflate = zlib.compressobj(1, strategy=zlib.Z_HUFFMAN_ONLY)
    return deflate.compress(_NO_FILTER + _NO_FILTER.join(rows)) + deflate.flush()


def _compress_drawing(rows: list[bytes]) -> bytes:
    """The rows as a zlib stream. A drawing repeats itself, so each piece is compressed only once.

    A piece is a row, or the number of times that the row above is repeated. A repeat is written as
    zeros, with PNG's "up" filter.
    """
    deflate = zlib.compressobj(1, wbits=-13, memLevel=5)
    known: dict[bytes | int, tuple[bytes, int, int]] = {}
    stream = [_ZLIB_HEADER]
    checksum = 1
    for row, run in groupby(rows):
        repeats = len(list(run)) - 1
        for piece in row, repeats:
            if piece not in known:
                if isinstance(piece, bytes):
                    raw = _NO_FILTER + row
                else:
                    raw = (_UP_FILTER + bytes(len(row))) * repeats
                # After a full flush, what follows doesn't refer back, so a piece can be reused.
                deflated = deflate.compress(raw) + deflate.flush(zlib.Z_FULL_FLUSH)
                known[piece] = deflated, zlib.adler32(raw, 0), len(raw)
            deflated, piece_checksum, size = known[piece]
            stream.append(deflated)
            checksum = _extend_checksum(checksum, piece_checksum, size)
    return b"".join(stream) + deflate.flush() + struct.pack(">I", checksum)


def _extend_checksum(checksum: int, added: int, size: int) -> int:
    """Adler-32 (RFC 1950) after `size` more bytes, whose own checksum from zero is `added`."""
    high, low = divmod(checksum, 1 << 16)
    added_high, added_low = divmod(added, 1 << 16)
    new_high = (high + added_high + size * low) % _ADLER_BASE
    new_low = (low + added_low) % _ADLER_BASE
    return new_high << 16 | new_low
