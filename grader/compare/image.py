"""Compares PNG files by their pixels. `picture.py` draws the difference."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from grader.common import pixels
from grader.common.language import _, ngettext
from grader.compare.base import Context, Difference
from grader.model.judgement import Cause
from grader.model.observed import Output

if TYPE_CHECKING:  # Pillow is slow to import, and most assignments have no images.
    from PIL import Image

_MAX_DRAWN = 4_000_000  # pixels of a wrongly sized image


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
        found = _read_untrusted(got.content)
    except pixels.NotPngError as error:
        return Difference(_unreadable(got.content, error).format(name=got.subject), Cause.NOT_PNG)
    wanted = pixels.read(expected.content)
    if pixels.equal(wanted, found) or _within_tolerance(wanted, found, context):
        return None
    if not context.detailed:
        return Difference(got.subject, Cause.WRONG_PICTURE)
    wanted, found = pixels.in_full_colour(wanted), pixels.in_full_colour(found)
    return _wrong_pixels(got.subject, wanted, found, context)


def _read_untrusted(content: bytes) -> Image.Image:
    """Millions of tiny chunks would be slow to parse, so limit the file size by the image size."""
    width, height = pixels.size(content)
    if len(content) > 9 * width * height + height + (1 << 20):
        raise _TooLargeError
    return pixels.read(content)


def _unreadable(content: bytes, error: pixels.NotPngError) -> str:
    if isinstance(error, _TooLargeError):
        return _("{name} is far too large a file for an image of its size")
    if not content:
        return _("{name} is empty, so not a PNG file")
    if not content.startswith(pixels.SIGNATURE):
        return _("{name} is not a PNG file")
    return _("{name} is a damaged PNG file")


def _within_tolerance(wanted: Image.Image, found: Image.Image, context: Context) -> bool:
    options = context.options
    if not (options.image_tolerance or options.image_share):
        return False
    differing = pixels.differing(wanted, found, options.image_tolerance).histogram()[255]
    return differing <= options.image_share * wanted.width * wanted.height


def _wrong_pixels(
    name: str, wanted: Image.Image, found: Image.Image, context: Context
) -> Difference:
    from grader.compare import picture

    message = _first_wrong_pixel(name, wanted, found, context.options.image_tolerance)
    own: Any = None
    if not pixels.equal(wanted, found, "RGB"):  # A hook is not shown the alpha channel.
        # Each hook gets copies, as it might draw on them.
        message = (
            context.hook("explain_image", wanted.convert("RGB"), found.convert("RGB")) or message
        )
        own = context.hook("draw_difference", wanted.convert("RGB"), found.convert("RGB"))
    drawn = pixels.encode(own) if own else picture.side_by_side(wanted, found)
    return Difference(message, Cause.WRONG_PICTURE, picture=drawn)


def _first_wrong_pixel(name: str, wanted: Image.Image, found: Image.Image, tolerance: int) -> str:
    mask = pixels.differing(wanted, found, tolerance)
    row, column = divmod(mask.tobytes().index(255), mask.width)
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
        expected=_colour(wanted, column, row),
        got=_colour(found, column, row),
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
        found_image = _read_untrusted(got.content).convert("RGBA")
        drawn = picture.side_by_side(pixels.decode(expected.content), found_image)
    return Difference(message, Cause.WRONG_SIZE, picture=drawn)


def _colour(image: Image.Image, x: int, y: int) -> str:
    *rgb, alpha = image.crop((x, y, x + 1, y + 1)).convert("RGBA").tobytes()
    if alpha == 255:
        return str(tuple(rgb))
    return _("{colour} made transparent (alpha {alpha})").format(colour=tuple(rgb), alpha=alpha)
