"""Draws a forest with a walk on it."""

from collections import Counter
from functools import lru_cache

from forest import Forest, Walk
from PIL import Image, ImageDraw, ImageFont

COLUMN, LEVEL, RADIUS, MARGIN, LEGEND = 18, 50, 14, 34, 104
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
MOST_NODES = 32  # With more, their numbers would be too small to read.
SCALE = 2  # It is drawn large and halved, for smooth edges.
FONT = ImageFont.load_default(12 * SCALE)


def draw(walk: Walk, focus: int) -> Image.Image:
    """A small forest is drawn whole. Of a large one, the walked part around `focus` is."""
    forest = walk.forest
    places = _layout(forest, _shown(walk, focus))
    width = max(max(x for x, _ in places.values()) + MARGIN, 260)
    height = max(y for _, y in places.values()) + MARGIN
    image = Image.new("RGB", (width * SCALE + 2, height * SCALE + 2), "white")
    pen = ImageDraw.Draw(image)

    def line(x1: int, y1: int, x2: int, y2: int, colour: str, thickness: int) -> None:
        pen.line([n * SCALE for n in (x1, y1, x2, y2)], colour, thickness * SCALE)

    def ring(x: int, y: int, r: int, fill: str | None, colour: str, thickness: int) -> None:
        box = [n * SCALE for n in (x - r, y - r, x + r, y + r)]
        pen.ellipse(box, fill, colour, thickness * SCALE)

    def write(x: int, y: int, words: str, anchor: str = "mm", halo: int = 0) -> None:
        label, left, top = _label(words, anchor, halo)
        image.paste(label, (x * SCALE + left, y * SCALE + top), label)

    for child, parent in forest.parents.items():
        look = (WALKED, 4) if child in walk.visited else (FAINT, 1)
        if child in places and parent in places:
            line(*places[parent], *places[child], *look)
        elif parent in places:  # A stub shows a path to a node that is left out.
            x, y = places[parent]
            line(x, y, x + (-18 if child == forest.nodes[parent].left else 18), y + 20, *look)
        elif child in places:
            x, y = places[child]
            line(x, y, x, y - 24, *look)
    for number, (x, y) in places.items():
        word, fill = LOOKS[forest.nodes[number].kind]
        ring(x, y, RADIUS, fill, *((WALKED, 2) if number in walk.visited else (FAINT, 1)))
        write(x, y, str(number))
        write(x, y + RADIUS + 8, word, halo=3)
    if walk.here in places:
        ring(*places[walk.here], RADIUS + 4, None, END, 3)
    if len(places) < len(forest.nodes):
        write(16, 66, f"{len(places)} of the {len(forest.nodes)} nodes, around node {focus}", "lm")

    line(16, 22, 46, 22, WALKED, 4)
    write(54, 22, "walked", "lm")
    line(126, 22, 156, 22, FAINT, 1)
    write(164, 22, "not walked", "lm")
    ring(31, 44, 9, None, END, 3)
    write(54, 44, "where the walk ended", "lm")
    return image.reduce(SCALE)


@lru_cache(maxsize=2048)  # Drawing text is slow, and each frame of a replay has the same words.
def _label(words: str, anchor: str, halo: int) -> tuple[Image.Image, int, int]:
    """The words on a transparent image, and the offset of its corner from the anchor."""
    left, top, right, bottom = map(int, FONT.getbbox(words, stroke_width=halo, anchor=anchor))
    image = Image.new("RGBA", (right - left, bottom - top))
    pen = ImageDraw.Draw(image)
    pen.text((-left, -top), words, INK, FONT, anchor, stroke_width=halo, stroke_fill="white")
    return image, left, top


def _shown(walk: Walk, focus: int) -> set[int]:
    """The nodes nearest to `focus`, among those that were visited and their children."""
    forest = walk.forest
    if len(forest.nodes) <= MOST_NODES:
        return set(forest.nodes)
    nearest = [focus]
    for number in nearest:  # A breadth-first search: the list grows as it is read.
        if number in walk.visited and len(nearest) < MOST_NODES:
            beside = forest.parents.get(number), *forest.nodes[number].children
            nearest += [other for other in beside if other is not None and other not in nearest]
    return set(nearest)


def _layout(forest: Forest, shown: set[int]) -> dict[int, tuple[int, int]]:
    """Each node stands right of all its left branch, so a lone child shows which side it is on."""
    nodes = [forest.nodes[number] for number in forest.order if number in shown]
    sizes: Counter[int | None] = Counter()
    for node in reversed(nodes):
        sizes[node.number] = 1 + sizes[node.left] + sizes[node.right]
    places = {}
    branches: dict[int | None, tuple[int, int]] = {nodes[0].number: (0, 0)}  # first column, depth
    for node in nodes:
        first, depth = branches[node.number]
        column = first + sizes[node.left]
        places[node.number] = MARGIN + column * COLUMN, LEGEND + depth * LEVEL
        branches[node.left], branches[node.right] = (first, depth + 1), (column + 1, depth + 1)
    return places
