"""Draws a student's painted map with numbered rows and columns, and marks what is wrong in it."""

from collections.abc import Collection, Mapping

from PIL import Image, ImageDraw, ImageFont
from route import Cell

from grader.hooks import translated

CELL, MARGIN, LEGEND_ROW, LEGEND_WIDTH = 32, 30, 30, 330  # pixels
AROUND = 7  # A large map is cut this many cells beyond the start and the first difference.
INK = "#111827"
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
    marks = [(start, "start"), *((cell, "fork") for cell in fork), *wrong.items()]
    focus = [start, *(fork or [min(wrong)])]
    rows, columns = (_window([cell[axis] for cell in focus], max(boxes)[axis]) for axis in (0, 1))
    legend = {kind: words for kind, words in _legend().items() if any(kind == k for _, k in marks)}
    bottom = MARGIN + len(rows) * CELL + 8
    width = max(MARGIN + len(columns) * CELL + 8, LEGEND_WIDTH)
    image = Image.new("RGB", (width, bottom + len(legend) * LEGEND_ROW + 4), "#e5e7eb")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(17)

    def badge(x: int, y: int, kind: str, radius: int = 12) -> None:
        sign, colour = LOOKS[kind]
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), colour, "white", 2)
        pen.text((x, y), sign, "white", font, "mm")

    xs = {column: MARGIN + n * CELL + CELL // 2 for n, column in enumerate(columns)}
    ys = {row: MARGIN + n * CELL + CELL // 2 for n, row in enumerate(rows)}
    for column, x in xs.items():
        pen.text((x, MARGIN // 2), str(column), INK, font, "mm")
    for row, y in ys.items():
        pen.text((MARGIN // 2, y), str(row), INK, font, "mm")
        for column, x in xs.items():
            cell = got.crop(boxes[row, column]).resize((CELL - 2,) * 2, Image.Resampling.NEAREST)
            image.paste(cell, (x - CELL // 2 + 1, y - CELL // 2 + 1))
            kinds = [kind for where, kind in marks if where == (row, column)]
            for n, kind in enumerate(kinds):  # Marks that share a cell stand on its diagonal.
                shift = (2 * n + 1 - len(kinds)) * 7
                badge(x + shift, y + shift, kind, 12 if len(kinds) == 1 else 10)
    for n, (kind, words) in enumerate(legend.items()):
        y = bottom + n * LEGEND_ROW + LEGEND_ROW // 2
        badge(18, y, kind)
        pen.text((38, y), words, INK, font, "lm")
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
