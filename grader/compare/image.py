"""Compares PNG files by their pixels. `picture.py` draws the difference."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from grader.common import pixels
from grader.common.language import _, ngettext
from grader.compare.base import Context, Difference
from grader.model.judgement import Cause
from grader.model.observed import Output

if TYPE_CHECKING:  # Pillow is slow to import, and most assignments have no images.
    from PIL import Image

_MAX_DRAWN = 4_000_000  # pixels of a wrongly sized image
# Every submission is compared with the same recorded images: the reference's and the mistakes'.
_recorded_digest = lru_cache(maxsize=4096)(pixels.digest)


class _TooLargeError(pixels.NotPngError):
    """The file has far more bytes than its pixels need."""


def handles(name: str, expected: Output, context: Context) -> bool:
    return expected.form == "file" and expected.content.startswith(pixels.SIGNATURE)


def compare(expected: Output, got: Output, context: Context) -> Difference | None:
    if got.content == expected.content:
        return None
    try:
        if pixels.size(got.content) != pixels.size(expected.content):
            return _wrong_size(expected, got, context)
        _check_file_size(got.content)
        found = pixels.digest(got.content)
    except pixels.NotPngError as error:
        return Difference(_unreadable(got.content, error).format(name=got.subject), Cause.NOT_PNG)
    if found == _recorded_digest(expected.content) or _within_tolerance(expected, got, context):
        return None
    if not context.detailed:
        return Difference(got.subject, Cause.WRONG_PICTURE)
    return _wrong_pixels(got.subject, *read_both(expected, got), context)


def read_both(expected: Output, got: Output) -> tuple[Image.Image, Image.Image]:
    found = pixels.in_full_colour(pixels.read(got.content))  # It is in the cache now.
    return pixels.in_full_colour(pixels.read(expected.content)), found


def _check_file_size(content: bytes) -> None:
    """Millions of tiny chunks would be slow to parse, so limit the file size by the image size."""
    width, height = pixels.size(content)
    if len(content) > 9 * width * height + height + (1 << 20):
        raise _TooLargeError


def _unreadable(content: bytes, error: pixels.NotPngError) -> str:
    if isinstance(error, _TooLargeError):
        return _("{name} is far too large a file for an image of its size")
    if not content:
        return _("{name} is empty, so not a PNG file")
    if not content.startswith(pixels.SIGNATURE):
        return _("{name} is not a PNG file")
    return _("{name} is a damaged PNG file")


def _within_tolerance(expected: Output, got: Output, context: Context) -> bool:
    options = context.options
    if not (options.image_tolerance or options.image_share):
        return False
    mask = pixels.differing(*read_both(expected, got), options.image_tolerance)
    return mask.histogram()[255] <= options.image_share * mask.width * mask.height


def _wrong_pixels(
    name: str, wanted: Image.Image, found: Image.Image, context: Context
) -> Difference:
    from grader.compare import picture

    tolerance = context.options.image_tolerance
    mask = pixels.differing(wanted, found, tolerance)
    message = _first_wrong_pixel(name, wanted, found, mask)
    own: Any = None
    # A hook is not shown the alpha channel.
    shown = [pixels.converted(each, "RGB") for each in (wanted, found)]
    if wanted.mode == found.mode == "RGB" or pixels.differing(shown[0], shown[1]).getbbox():
        message = context.hook("explain_image", *shown) or message
        own = context.hook("draw_difference", *shown)
    exact_mask = None if tolerance else mask
    drawn = pixels.encode(own) if own else picture.side_by_side(wanted, found, exact_mask)
    return Difference(message, Cause.WRONG_PICTURE, picture=drawn)


def _first_wrong_pixel(
    name: str, wanted: Image.Image, found: Image.Image, mask: Image.Image
) -> str:
    row, column = pixels.first_marked(mask)
    count = mask.histogram()[255]
    return ngettext(
        "{name}: {count:,} pixel differs; the first is row {row}, column {column}: "
        "expected {expected}, got {got}",
        "{name}: {count:,} pixels differ; the first is row {row}, column {column}: "
        "expected {expected}, got {got}",
        count,
    ).format(
        name=name,
        count=count,
        row=row,
        column=column,
        expected=_colour(wanted, row, column),
        got=_colour(found, row, column),
    )


def _wrong_size(expected: Output, got: Output, context: Context) -> Difference:
    from grader.compare import picture

    wanted, found = pixels.size(expected.content), pixels.size(got.content)
    message = _("{name} has the wrong size: expected {expected} pixels (width x height), got {got}")
    message = message.format(
        name=got.subject, expected="{} x {}".format(*wanted), got="{} x {}".format(*found)
    )
    if found == wanted[::-1]:
        message += ". " + _("Are rows and columns swapped?")
    drawn = None
    if context.detailed and max(wanted[0], found[0]) * max(wanted[1], found[1]) <= _MAX_DRAWN:
        _check_file_size(got.content)
        drawn = picture.side_by_side(pixels.decode(expected.content), pixels.decode(got.content))
    return Difference(message, Cause.WRONG_SIZE, picture=drawn)


def _colour(image: Image.Image, row: int, column: int) -> str:
    colour = pixels.colour(image, row, column)
    if len(colour) == 3:
        return str(colour)
    return _("{colour} made transparent (alpha {alpha})").format(colour=colour[:3], alpha=colour[3])
