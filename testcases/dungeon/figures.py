"""Draws the statement's figures from the maps and the recording: `python figures.py`."""

from pathlib import Path

import drawing
from PIL import Image, ImageDraw, ImageFont

HERE = Path(__file__).parent
CASES = "crypt", "island", "touching-corners", "example-corridor", "example-room", "example-dice"
GAP = 24


def labelled(picture: Path, grid: drawing.Grid, style: drawing.Style) -> Image.Image:
    image = Image.open(picture).convert("RGB")
    font = ImageFont.load_default(style.cell // 2)
    for row, words in enumerate(grid):
        for column, word in enumerate(words):
            if word[0] in "@mt":
                centre = [style.edge(index) + style.cell / 2 for index in (column, row)]
                label = word.replace("m", "-").replace("t", "+")
                ink = "white" if word[0] == "m" else "black"
                ImageDraw.Draw(image).text((centre[0], centre[1]), label, ink, font, anchor="mm")
    return image


if __name__ == "__main__":
    for name in CASES:
        source = drawing.parse((HERE / f"maps/{name}.txt").read_text("utf-8"))
        before = labelled(HERE / f"maps/{name}.png", *source)
        figure = Image.new("RGB", (2 * before.width + GAP, before.height), "white")
        figure.paste(before)
        figure.paste(labelled(HERE / f"expected/{name}.out.png", *source), (before.width + GAP, 0))
        figure.save(HERE / f"figures/{name}.png", optimize=True)
