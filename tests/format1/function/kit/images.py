"""Load and save PNG images, as lists of rows of (r, g, b) tuples."""

import struct
import zlib
from collections.abc import Iterable, Sequence
from itertools import chain, groupby

__all__ = ["load", "save"]

_Pixel = tuple[int, int, int]

# The RGB rows of PNG files that are already decoded. The key is a file's whole content, so an
# entry can't go stale when the file is rewritten.
_decoded: dict[bytes, list[bytes]] = {}
_REMEMBERED_FILES = 8
_ADLER_BASE = 65521


def load(filename: str) -> list[list[_Pixel]]:
    """Return the PNG file as a list of rows, each a list of (r, g, b) tuples."""
    with open(filename, "rb") as file:
        content = file.read()
    rows = _decoded.get(content) or _decode(content, filename)
    unpacked = {row: list(struct.iter_unpack("BBB", row)) for row in set(rows)}
    return [unpacked[row].copy() for row in rows]


def save(img: Iterable[Iterable[Sequence[int]]], filename: str) -> None:
    """Write a list of rows, each a list of (r, g, b) pixels, as a PNG file."""
    rows = _pack(img)
    content = _encode(rows)
    with open(filename, "wb") as file:
        file.write(content)
    if len(_decoded) < _REMEMBERED_FILES:
        _decoded[content] = rows


def _decode(content: bytes, filename: str) -> list[bytes]:
    import png

    try:
        width, _, rows, info = png.Reader(bytes=content).asDirect()
        return [_to_rgb(row, width, info["planes"], 2 ** info["bitdepth"] - 1) for row in rows]
    except (png.Error, zlib.error, EOFError) as error:
        raise ValueError(f"images.load: {filename} is not a readable PNG file") from error


def _to_rgb(row: Sequence[int], width: int, planes: int, brightest: int) -> bytes:
    """Grey is spread over the three colours, and alpha is dropped."""
    values = bytes(iter(row) if brightest == 255 else [round(v * (255 / brightest)) for v in row])
    rgb = bytearray(3 * width)
    for colour in range(3):
        rgb[colour::3] = values[colour if planes >= 3 else 0 :: planes]
    return bytes(rgb)


def _pack(img: Iterable[Iterable[Sequence[int]]]) -> list[bytes]:
    if isinstance(img, str | bytes) or not isinstance(img, Iterable):
        raise TypeError(
            f"images.save(img, filename): img must be a list of rows, not {type(img).__name__}"
        )
    rows: list[bytes] = []
    above: list[Sequence[int]] = []
    for y, row in enumerate(img):
        if not isinstance(row, Iterable):
            raise TypeError(f"images.save: row {y} is {row!r}; it must be a list of pixels")
        # A generator may refill one buffer, which would then always equal itself.
        pixels = row if type(img) is list and type(row) is list else list(row)
        if rows and len(pixels) != len(above):
            raise ValueError(
                f"images.save: row {y} has {len(pixels)} pixels, but row 0 has {len(above)}"
            )
        rows.append(rows[-1] if rows and _equal(pixels, above) else _pack_row(pixels, y))
        above = pixels
    if not above:
        raise ValueError("images.save: the image has no pixels")
    return rows


def _equal(row: list[Sequence[int]], other: list[Sequence[int]]) -> bool:
    try:
        return row == other
    except ValueError:  # NumPy pixels have no single truth value.
        return False


def _pack_row(row: list[Sequence[int]], y: int) -> bytes:
    try:
        if set(map(len, row)) <= {3}:
            return bytes(chain.from_iterable(row))
    except (TypeError, ValueError):
        pass
    x = next(x for x, pixel in enumerate(row) if not _is_pixel(pixel))
    raise ValueError(
        f"images.save: the pixel at row {y}, column {x} is {row[x]!r:.60}; "
        "a pixel is three integers (r, g, b), each from 0 to 255"
    )


def _is_pixel(pixel: Sequence[int]) -> bool:
    try:
        return len(pixel) == len(bytes(iter(pixel))) == 3
    except (TypeError, ValueError):
        return False


def _encode(rows: list[bytes]) -> bytes:
    # pypng writes in pure Python, which takes longer than most solutions do. Here a repeated
    # row becomes zeros (PNG's "up" filter), and each distinct piece is compressed only once.
    deflate = zlib.compressobj(1, wbits=-13, memLevel=5)
    pieces: dict[bytes | int, tuple[bytes, int, int]] = {}  # by a row, or by a number of repeats
    stream, checksum = [b"\x78\x01"], 1
    for row, run in groupby(rows):
        for key in row, len(list(run)) - 1:
            if key not in pieces:
                raw = (b"\2" + bytes(len(row))) * key if isinstance(key, int) else b"\0" + row
                deflated = deflate.compress(raw) + deflate.flush(zlib.Z_FULL_FLUSH)
                pieces[key] = deflated, zlib.adler32(raw, 0), len(raw)
            deflated, own_checksum, size = pieces[key]
            stream.append(deflated)
            checksum = _extend(checksum, own_checksum, size)
    stream += [deflate.flush(), struct.pack(">I", checksum)]
    header = struct.pack(">IIBBBBB", len(rows[0]) // 3, len(rows), 8, 2, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + b"".join(stream), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def _extend(checksum: int, added: int, size: int) -> int:
    """Adler-32 (RFC 1950) after `size` more bytes, whose own checksum from zero is `added`."""
    (high, low), (added_high, added_low) = divmod(checksum, 1 << 16), divmod(added, 1 << 16)
    return (high + added_high + size * low) % _ADLER_BASE << 16 | (low + added_low) % _ADLER_BASE
