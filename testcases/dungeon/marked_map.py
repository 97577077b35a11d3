"""Draws a student's painted map with numbered rows and columns, and marks what is wrong in it."""

from collections.abc import Collection, Mapping
from functools import cache

from PIL import Image, ImageDraw, ImageFont
from route import Cell

from grader.hooks import translated

CELL, MARGIN, LEGEND_ROW, LEGEND_WIDTH = 32, 30, 30, 330  # pixels
AROUND = 7  # A large map is cut this many cells beyond the start and the first difference.
INK, PAPER = "#111827", "#e5e7eb"
FONT = ImageFont.load_default(17)
# Each mark has a sign as well as a colour, so the picture reads without colour vision.
LOOKS = {
    "start": ("S", INK),
    "fork": ("F", "#6d28d9"),
    "missed": ("-", "#0b5cad"),
    "extra": ("+", "#c2007a"),
    "other": ("?", "#993d00"),
}


def draw(
    got: Image.Image,
    boxes: Mapping[Cell, tuple[int, int, int, int]],
    wrong: Mapping[Cell, str],
    start: Cell,
    fork: Collection[Cell],
) -> Image.Image:
    """`wrong` has a key of `LOOKS` for each cell that differs."""
    marks: dict[Cell, list[str]] = {start: ["start"]}
    for cell, kind in (dict.fromkeys(fork, "fork") | dict(wrong)).items():
        marks.setdefault(cell, []).append(kind)
    focus = [start, *(fork or [min(wrong)])]
    rows, columns = (_window([cell[axis] for cell in focus], max(boxes)[axis]) for axis in (0, 1))
    used = {kind for kinds in marks.values() for kind in kinds}
    legend = {kind: words for kind, words in _legend().items() if kind in used}
    bottom = MARGIN + len(rows) * CELL + 8
    width = max(MARGIN + len(columns) * CELL + 8, LEGEND_WIDTH)
    image = Image.new("RGB", (width, bottom + len(legend) * LEGEND_ROW + 4), PAPER)

    def stamp(part: Image.Image, x: int, y: int) -> None:
        image.paste(part, (x - part.width // 2, y - part.height // 2), part)

    xs = {column: MARGIN + n * CELL + CELL // 2 for n, column in enumerate(columns)}
    ys = {row: MARGIN + n * CELL + CELL // 2 for n, row in enumerate(rows)}
    for column, x in xs.items():
        stamp(_text(str(column)), x, MARGIN // 2)
    for row, y in ys.items():
        stamp(_text(str(row)), MARGIN // 2, y)
        for column, x in xs.items():
            scaled = got.resize((CELL - 2,) * 2, Image.Resampling.NEAREST, boxes[row, column])
            image.paste(scaled, (x - CELL // 2 + 1, y - CELL // 2 + 1))
            kinds = marks.get((row, column), [])
            for n, kind in enumerate(kinds):  # Marks that share a cell stand on its diagonal.
                shift = (2 * n + 1 - len(kinds)) * 7
                stamp(_badge(kind, 25 if len(kinds) == 1 else 21), x + shift, y + shift)
    for n, (kind, words) in enumerate(legend.items()):
        y = bottom + n * LEGEND_ROW + LEGEND_ROW // 2
        stamp(_badge(kind, 25), 18, y)
        stamp(_text(words), 38 + _text(words).width // 2, y)
    return image


# Drawing text is slow, and a class needs the same few words and signs again and again.
@cache
def _text(words: str) -> Image.Image:
    image = Image.new("RGBA", (int(FONT.getlength(words)) + 2, 24))
    ImageDraw.Draw(image).text((1, 12), words, INK, FONT, "lm")
    return image


@cache
def _badge(kind: str, side: int) -> Image.Image:
    sign, colour = LOOKS[kind]
    image = Image.new("RGBA", (side, side))
    pen = ImageDraw.Draw(image)
    pen.ellipse((0, 0, side - 1, side - 1), colour, "white", 2)
    pen.text((side // 2, side // 2), sign, "white", FONT, "mm")
    return image


def _window(needed: list[int], last: int) -> range:
    if last <= 2 * AROUND:
        return range(last + 1)
    return range(max(0, min(needed) - AROUND), min(last, max(needed) + AROUND) + 1)


def _legend() -> dict[str, str]:
    """Pillow's font has only ASCII, so these have no accents."""
    return {
        "start": translated("the start", it="la partenza"),
        "fork": translated("the routes part after this", it="dopo qui i percorsi si separano"),
        "missed": translated("you should have painted it", it="dovevi dipingerla"),
        "extra": translated("you should not have painted it", it="non dovevi dipingerla"),
        "other": translated(
            "wrong colour, or partly filled", it="colore errato, o riempita in parte"
        ),
    }
