"""Draws expected, got and their difference side by side."""

from functools import cache

from PIL import Image, ImageChops, ImageDraw, ImageFont

from grader.common import pixels

_SMALLEST, _LARGEST = 280, 1200  # a panel's longer side
_PAPER, _INK, _FRAME = "#f3f4f6", "#111827", "#6b7280"
_MARK = "#c2007a"  # Far darker than the faded background, so it shows without colour vision.


def differing(expected: Image.Image, got: Image.Image) -> Image.Image:
    """A mask of the pixels that differ in any channel, alpha included."""
    red, green, blue, alpha = ImageChops.difference(expected, got).split()
    largest = ImageChops.lighter(ImageChops.lighter(red, green), ImageChops.lighter(blue, alpha))
    return largest.point([0] + [255] * 255)


def side_by_side(expected: Image.Image, got: Image.Image) -> bytes:
    whole = max(expected.width, got.width), max(expected.height, got.height)
    longer = max(whole)
    scale = -(-_SMALLEST // longer) if longer <= _LARGEST else _LARGEST / longer
    mask = differing(expected.crop((0, 0, *whole)), got.crop((0, 0, *whole)))
    panels = {
        "Expected": _opaque(_scaled(expected, scale)),
        "Got": _opaque(_scaled(got, scale)),
        "Difference" if mask.getbbox() else "No difference": _marked(
            _opaque(_scaled(expected.crop((0, 0, *whole)), scale)), mask, scale
        ),
    }
    width, height = (max(1, round(side * scale)) for side in whole)
    gap = max(14, width // 28)
    column = max(width, 8 * gap) + gap
    sheet = Image.new("RGB", (3 * column + gap, height + 4 * gap), _PAPER)
    draw = ImageDraw.Draw(sheet)
    for index, (title, panel) in enumerate(panels.items()):
        left, top = gap + index * column, 3 * gap
        draw.text((left, gap), title, fill=_INK, font=_font(gap * 5 // 4))
        draw.rectangle((left - 1, top - 1, left + panel.width, top + panel.height), outline=_FRAME)
        sheet.paste(panel, (left, top))
    return pixels.encode(sheet)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _scaled(image: Image.Image, scale: float) -> Image.Image:
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return image.resize(size, Image.Resampling.NEAREST if scale >= 1 else Image.Resampling.BOX)


def _opaque(image: Image.Image) -> Image.Image:
    """Transparent pixels show a chequerboard, as in an image editor."""
    if image.getchannel("A").getextrema()[0] == 255:
        return image.convert("RGB")
    columns, rows = image.width // 8 + 1, image.height // 8 + 1
    shades = bytes(255 - 55 * ((x + y) % 2) for y in range(rows) for x in range(columns))
    board = _scaled(Image.frombytes("L", (columns, rows), shades), 8).crop((0, 0, *image.size))
    return Image.alpha_composite(board.convert("RGBA"), image).convert("RGB")


def _marked(background: Image.Image, mask: Image.Image, scale: float) -> Image.Image:
    panel = background.convert("L").point([190 + shade // 4 for shade in range(256)]).convert("RGB")
    mask = _scaled(mask, scale).point([0] + [255] * 255)
    panel.paste(_MARK, mask=mask)
    if (box := mask.getbbox()) and mask.histogram()[255] < 100:  # A few pixels are easy to miss.
        left, top, right, bottom = box
        ring = left - 12, top - 12, right + 11, bottom + 11
        ImageDraw.Draw(panel).rectangle(ring, outline=_MARK, width=3)
    return panel
