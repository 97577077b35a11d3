"""Draws a forest with a walk on it."""

from forest import Forest, Walk
from PIL import Image, ImageDraw, ImageFont

COLUMN, LEVEL, RADIUS, MARGIN, LEGEND = 18, 50, 14, 34, 64
INK, FAINT, WALKED, END = "#111827", "#aab1bd", "#0b5cad", "#c2007a"
# Each kind has a word as well as a colour, so the picture reads without colour vision.
LOOKS = {
    "entrance": ("in", "#cfe4fb"),
    "exit": ("exit", "#8fe0bf"),
    "key": ("key", "#ffe066"),
    "lock": ("lock", "#d6c4f2"),
    "superlock": ("lock x2", "#b598e8"),
    "stench": ("stench", "#d3dcae"),
    "rabbit": ("rabbit", "#ffab8a"),
    "plain": ("", "#ffffff"),
}
LARGEST = 3000  # pixels along a side


def draw(walk: Walk) -> Image.Image:
    forest, places = walk.forest, _layout(walk.forest)
    width = max(max(x for x, _ in places.values()) + MARGIN, 470)
    height = max(y for _, y in places.values()) + MARGIN
    scale = min(2, 2 * LARGEST / max(width, height))  # Drawn large and halved, for smooth edges.
    image = Image.new("RGB", (int(width * scale) + 2, int(height * scale) + 2), "white")
    pen = ImageDraw.Draw(image)
    font = ImageFont.load_default(max(1, 12 * scale))

    def line(x1: float, y1: float, x2: float, y2: float, colour: str, thickness: int) -> None:
        pen.line([n * scale for n in (x1, y1, x2, y2)], colour, max(1, round(thickness * scale)))

    def ring(x: float, y: float, r: float, fill: str | None, colour: str, thickness: int) -> None:
        box = [n * scale for n in (x - r, y - r, x + r, y + r)]
        pen.ellipse(box, fill, colour, max(1, round(thickness * scale)))

    def write(x: float, y: float, words: str, anchor: str = "mm", halo: int = 0) -> None:
        pen.text(
            (x * scale, y * scale), words, INK, font, anchor, stroke_width=halo, stroke_fill="white"
        )

    for child, parent in forest.parents.items():
        line(
            *places[parent], *places[child], *((WALKED, 4) if child in walk.visited else (FAINT, 1))
        )
    for number, (x, y) in places.items():
        word, fill = LOOKS[forest.nodes[number].kind]
        ring(x, y, RADIUS, fill, *((WALKED, 2) if number in walk.visited else (FAINT, 1)))
        write(x, y, str(number))
        write(x, y + RADIUS + 8, word, halo=3)
    ring(*places[walk.here], RADIUS + 4, None, END, 3)

    line(16, 22, 46, 22, WALKED, 4)
    write(54, 22, "walked", "lm")
    line(126, 22, 156, 22, FAINT, 1)
    write(164, 22, "not walked", "lm")
    ring(268, 22, 9, None, END, 3)
    write(284, 22, "where the walk ended", "lm")
    return image.reduce(2)


def _layout(forest: Forest) -> dict[int, tuple[int, int]]:
    """Each node stands right of all its left branch, so a lone child shows which side it is on."""
    sizes: dict[int | None, int] = {None: 0}
    for node in map(forest.nodes.__getitem__, reversed(forest.order)):
        sizes[node.number] = 1 + sizes[node.left] + sizes[node.right]
    places = {}
    branches: dict[int | None, tuple[int, int]] = {forest.entrance: (0, 0)}  # first column, depth
    for node in map(forest.nodes.__getitem__, forest.order):
        first, depth = branches[node.number]
        column = first + sizes[node.left]
        places[node.number] = MARGIN + column * COLUMN, LEGEND + depth * LEVEL
        branches[node.left], branches[node.right] = (first, depth + 1), (column + 1, depth + 1)
    return places
