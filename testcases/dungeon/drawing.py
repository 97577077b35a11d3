"""Maps as text, and as pictures.

A map's text is a line of style, then a row of cells a line: `#` obstacle, `.` floor, `@` start,
`D` door, `m10` monster, `t5` treasure. A line that starts with `;` is a comment.

    python drawing.py maps/*.txt     draws each as a PNG beside it, and says where its start is
"""

import sys
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from PIL import Image

Cell = tuple[int, int]
Colour = tuple[int, int, int]
Grid = list[list[str]]

COLOURS = {"#": (0, 0, 0), ".": (255, 255, 255), "@": (255, 255, 255), "D": (190, 100, 0)}


@dataclass(frozen=True)
class Style:
    cell: int = 20
    line: int = 1
    shade: int = 128
    border: int = 1  # 1 for a line round the edge

    def edge(self, index: int) -> int:
        """The first pixel of a row or column of cells."""
        return self.border * self.line + index * (self.cell + self.line)

    def length(self, cells: int) -> int:
        return self.edge(cells) - (0 if self.border else self.line)


def parse(text: str) -> tuple[Grid, Style]:
    style, *rows = [line.split() for line in text.splitlines() if line.strip() and line[0] != ";"]
    return rows, Style(**{key: int(value) for key, value in (pair.split("=") for pair in style)})


def as_text(grid: Grid, style: Style) -> str:
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    rows = (" ".join(map(str.ljust, row, widths)).rstrip() for row in grid)
    return "\n".join([" ".join(f"{k}={v}" for k, v in vars(style).items()), *rows]) + "\n"


def colour(word: str) -> Colour:
    if word in COLOURS:
        return COLOURS[word]
    return {"m": (255, 0, int(word[1:])), "t": (0, 255, int(word[1:]))}[word[0]]


def draw(grid: Grid, style: Style) -> bytes:
    image = Image.new(
        "RGB", (style.length(len(grid[0])), style.length(len(grid))), (style.shade,) * 3
    )
    for row, words in enumerate(grid):
        for column, word in enumerate(words):
            left, top = style.edge(column), style.edge(row)
            image.paste(colour(word), (left, top, left + style.cell, top + style.cell))
    file = BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def start(grid: Grid) -> Cell:
    return next((row, words.index("@")) for row, words in enumerate(grid) if "@" in words)


def as_case(
    path: str, grid: Grid, style: Style, offset: Cell, hit_points: int
) -> dict[str, object]:
    """A [[case]] table with its files. `offset` is the start's pixel within its cell."""
    y, x = (style.edge(i) + o % style.cell for i, o in zip(start(grid), offset, strict=True))
    return {
        "args": [{"input": f"{path}.png"}, {"output": "out.png"}, y, x, hit_points],
        "files": {f"{path}.png": draw(grid, style), f"{path}.txt": as_text(grid, style)},
    }


if __name__ == "__main__":
    for source in map(Path, sys.argv[1:]):
        cells, its_style = parse(source.read_text("utf-8"))
        source.with_suffix(".png").write_bytes(draw(cells, its_style))
        corner = tuple(map(its_style.edge, start(cells)))
        print(f"{source}: the start's top left pixel is (row, col) = {corner}")
