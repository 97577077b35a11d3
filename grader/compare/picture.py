"""Draws the expected image, the submitted one and their difference side by side."""

from base64 import b64encode
from functools import cache
from math import ceil
from unicodedata import normalize

from msgspec.structs import replace
from PIL import Image, ImageChops, ImageColor, ImageDraw, ImageFont

from grader import images
from grader.common import pixels, zoom
from grader.common.language import _

_SMALLEST, _LARGEST = 280, 1200  # a panel's longer side
_PAPER, _INK, _FRAME = "#f3f4f6", "#111827", "#6b7280"
_MARK = "#c2007a"  # Far darker than the faded background, so it shows without colour vision.
_EASY_TO_MISS = 100  # Fewer marked pixels than this get a frame around them.
_NONZERO_TO_WHITE = [0] + [255] * 255
# A palette of 255 light greys, and then the mark.
_FADED = bytes(190 + shade // 4 for shade in range(255) for _channel in "RGB")
_FADED += bytes(ImageColor.getrgb(_MARK))
_font = cache(ImageFont.load_default)


def side_by_side(expected: Image.Image, got: Image.Image, mask: Image.Image | None = None) -> bytes:
    """A PNG of three panels, with close-ups of the first difference in its metadata.

    The images must be RGBA, or else RGB and of the same size. `mask` is their `differing`.
    """
    whole = 0, 0, max(expected.width, got.width), max(expected.height, got.height)
    longer = max(whole)
    scale: float = ceil(_SMALLEST / longer)
    if longer > _LARGEST:
        scale = _LARGEST / longer
    padded = _padded(expected, whole)
    mask = mask or pixels.differing(padded, _padded(got, whole))
    bounds = mask.getbbox()

    scaled_mask = _scaled(mask, scale).point(_NONZERO_TO_WHITE)
    difference = _marked(_opaque(_scaled(padded, scale)), scaled_mask)
    _frame_small_difference(difference, scaled_mask)
    panels = {
        _("Expected"): _opaque(_scaled(expected, scale)),
        _("Got"): _opaque(_scaled(got, scale)),
        _("Difference") if bounds else _("No difference"): difference,
    }
    sheet = _sheet(panels, difference.size)
    rows = list(pixels.rows(sheet))
    # Where rows repeat, as on a board, the encoder of `images` takes a third of the time.
    png = images.encode_rows(rows) if len(set(rows)) < len(rows) / 2 else pixels.encode(sheet)
    if not bounds:
        return png
    return zoom.attach(png, replace(_zoom(expected, got, mask, bounds), size=sheet.size))


def _padded(image: Image.Image, whole: tuple[int, int, int, int]) -> Image.Image:
    return image if image.size == whole[2:] else image.crop(whole)


def _sheet(panels: dict[str, Image.Image], largest: tuple[int, int]) -> Image.Image:
    """The panels in three equal columns, each under its title."""
    width, height = largest
    gap = max(14, width // 28)
    column = max(width, 14 * gap) + gap
    sheet = Image.new("RGB", (3 * column, height + 5 * gap), _PAPER)
    draw = ImageDraw.Draw(sheet)
    for index, (title, panel) in enumerate(panels.items()):
        left, top = gap // 2 + index * column, 4 * gap
        # Pillow's font has only ASCII, so a title loses its accents.
        letters = normalize("NFKD", title).replace("ø", "o").encode("ascii", "ignore").decode()
        draw.text((left, gap), letters, fill=_INK, font=_font(gap * 7 // 4))
        draw.rectangle((left - 1, top - 1, left + panel.width, top + panel.height), outline=_FRAME)
        sheet.paste(panel, (left, top))
    return sheet


def _scaled(image: Image.Image, scale: float) -> Image.Image:
    if scale == 1:
        return image
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    if image.mode == "L" and scale < 1:
        # Averaging 8-bit values would round a lone differing pixel away in a very large image.
        # Up to 15 by 15 they don't, and this first step saves most of the memory.
        image = image.reduce(min(15, int(1 / scale)))
        shrunk = image.convert("F").resize(size, Image.Resampling.BOX)
        return shrunk.point(lambda value: value * 10**6).convert("L")
    return image.resize(size, Image.Resampling.NEAREST if scale > 1 else Image.Resampling.BOX)


def _opaque(image: Image.Image) -> Image.Image:
    """Transparent pixels show a chequerboard, as in an image editor."""
    if image.mode == "RGB" or image.getchannel("A").getextrema()[0] == 255:
        return pixels.converted(image, "RGB")
    columns, rows = image.width // 8 + 1, image.height // 8 + 1
    shades = bytes(255 - 55 * ((x + y) % 2) for y in range(rows) for x in range(columns))
    board = _scaled(Image.frombytes("L", (columns, rows), shades), 8).crop((0, 0, *image.size))
    return Image.alpha_composite(board.convert("RGBA"), image).convert("RGB")


def _marked(background: Image.Image, mask: Image.Image) -> Image.Image:
    """The background faded to grey, with the masked pixels in colour."""
    panel = ImageChops.lighter(background.convert("L").point([*range(255), 254]), mask)
    panel.putpalette(_FADED)
    return panel.convert("RGB")


def _frame_small_difference(panel: Image.Image, mask: Image.Image) -> None:
    bounds = mask.getbbox()
    if bounds and mask.histogram()[255] < _EASY_TO_MISS:
        left, top, right, bottom = bounds
        frame = left - 12, top - 12, right + 11, bottom + 11
        ImageDraw.Draw(panel).rectangle(frame, outline=_MARK, width=3)


def _zoom(
    expected: Image.Image, got: Image.Image, mask: Image.Image, bounds: tuple[int, int, int, int]
) -> zoom.Zoom:
    left, top, right, bottom = bounds
    row, column = pixels.first_marked(mask)
    steps = (1, 5) if max(mask.size) > zoom.CELLS else (1,)
    return zoom.Zoom(
        row=row,
        column=column,
        expected=_colour(expected, row, column),
        got=_colour(got, row, column),
        rows=(top, bottom - 1),
        columns=(left, right - 1),
        close_ups=tuple(_close_up(expected, got, mask, row, column, step) for step in steps),
    )


def _close_up(
    expected: Image.Image, got: Image.Image, mask: Image.Image, row: int, column: int, step: int
) -> zoom.CloseUp:
    rows, columns = _around(row, mask.height, step), _around(column, mask.width, step)
    box = columns[0], rows[0], columns[-1] + step, rows[-1] + step
    background = expected.crop(box)
    parts = background, got.crop(box), _marked(background, mask.crop(box))
    files = [b64encode(pixels.encode(part)).decode() for part in parts]
    return zoom.CloseUp(step, rows, columns, *files)


def _around(position: int, length: int, step: int) -> tuple[int, ...]:
    """The rows or columns to number, with `position` as near their middle as the edges allow."""
    every = range(0, length, step)
    first = max(0, min(position // step - zoom.CELLS // 2, len(every) - zoom.CELLS))
    return tuple(every[first : first + zoom.CELLS])


def _colour(image: Image.Image, row: int, column: int) -> str:
    is_inside = row < image.height and column < image.width
    return str(pixels.colour(image, row, column)) if is_inside else ""
