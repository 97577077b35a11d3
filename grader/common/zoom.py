"""Close-ups of the place where two images first differ.

The difference picture carries them in a PNG text chunk, so they are stored wherever it is. The
web pages read them back, and show them with their rows and columns.
"""

from io import BytesIO

import msgspec
import png
from msgspec import Struct
from PIL import PngImagePlugin

CELLS = 9  # the most rows, and the most columns, that a close-up numbers
_KEYWORD = "grader-zoom-1"
_HEADER_BYTES = 33  # a PNG file's signature and first chunk


class CloseUp(Struct, frozen=True):
    """One part of both images, and of their difference, as PNG files in base 64."""

    step: int  # pixels from one numbered row or column to the next
    rows: tuple[int, ...]  # those that are numbered
    columns: tuple[int, ...]
    expected: str
    got: str
    difference: str


class Zoom(Struct, frozen=True):
    """Where two images differ. Rows and columns count from 0, as a list of lists does."""

    row: int  # of the first pixel that differs
    column: int
    expected: str  # that pixel's colour; "" if it is outside the image
    got: str
    rows: tuple[int, int]  # the first and the last with a difference
    columns: tuple[int, int]
    close_ups: tuple[CloseUp, ...]
    # The picture's width and height. With them, a page can stack its three panels on a phone.
    size: tuple[int, int] | None = None


def attach(picture: bytes, zoom: Zoom) -> bytes:
    """The PNG file with the close-ups in it."""
    chunk = BytesIO()
    png.write_chunk(chunk, b"tEXt", b"%b\0%b" % (_KEYWORD.encode(), msgspec.json.encode(zoom)))
    return picture[:_HEADER_BYTES] + chunk.getvalue() + picture[_HEADER_BYTES:]


def read(picture: bytes) -> Zoom | None:
    """The close-ups in a picture. One that a world or a hook drew has none."""
    try:
        stored = PngImagePlugin.PngImageFile(BytesIO(picture)).info[_KEYWORD]
        return msgspec.json.decode(stored, type=Zoom)
    except (KeyError, ValueError, SyntaxError, OSError):  # Pillow's "not a PNG" is a SyntaxError.
        return None
