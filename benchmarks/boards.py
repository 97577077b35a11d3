"""The benchmark's assignment: five boards of 600 by 600 pixels, and submissions that fill cells."""

import random
from pathlib import Path

from PIL import Image

CELL, CELLS = 40, 15
OWN_WORK = 0.020  # seconds that a submission spends on a case, apart from loading and saving

SOLUTION = """\
import images


def walk(fname_in, fname_out, steps):  # {tag}
    img = images.load(fname_in)
    filled = 0
    for step in range(steps):
        row, column = divmod(step * 7 % 225, 15)
        if img[row * 40][column * 40] != (255, 0, 0):
            filled += 1
            for y in range(row * 40, row * 40 + 40):
                for x in range(column * 40, column * 40 + 40):
                    img[y][x] = (0, 255, 0)
    images.save(img, fname_out)
    return filled
"""

# The same, but it returns the processor time of its own work.
TIMED_SOLUTION = (
    SOLUTION.replace("import images", "import time\nimport images")
    .replace("    filled = 0\n", "    filled, began = 0, time.process_time()\n")
    .replace("    images.save", "    filled = time.process_time() - began\n    images.save")
)

# What a course gives its students today.
PLAIN_IMAGES = """\
import png


def load(filename):
    with open(filename, "rb") as file:
        width, _, rows, _ = png.Reader(file=file).asRGB8()
        return [[(r[i], r[i + 1], r[i + 2]) for i in range(0, 3 * width, 3)] for r in rows]


def save(img, filename):
    flat = [[value for pixel in row for value in pixel] for row in img]
    png.from_array(flat, "RGB").save(filename)
"""

PLAIN_TESTS = """\
import pytest
from PIL import Image

import robot


@pytest.mark.timeout(20)
@pytest.mark.parametrize("number", range(5))
def test_board(number):
    assert robot.walk(f"{folder}/{{number}}.png", "out.png", {steps}) == {values}[number]
    expected = Image.open(f"{folder}/expected/board-{{number}}.out.png").convert("RGB")
    assert Image.open("out.png").convert("RGB").tobytes() == expected.tobytes()
"""


def write_assignment(folder: Path, steps: int, solution: str = SOLUTION, boards: int = 5) -> None:
    folder.mkdir()
    config = 'title = "Boards"\nfile = "robot.py"\nfunction = "walk"\nreference = "solution.py"\n'
    config += '[rules]\nimports = ["images", "time"]\n[provides]\nimages = "images"\n'
    for number in range(boards):
        rng = random.Random(number)
        board = Image.new("RGB", (CELLS, CELLS))
        for index in range(CELLS**2):
            colour = (255, 0, 0) if rng.random() < 0.1 else (255 * (index % 2),) * 3
            board.putpixel(divmod(index, CELLS), colour)
        board.resize((CELL * CELLS,) * 2, Image.Resampling.NEAREST).save(folder / f"{number}.png")
        config += f'[[case]]\nname = "board-{number}"\n'
        config += f'args = [{{ input = "{number}.png" }}, {{ output = "out.png" }}, {steps}]\n'
    (folder / "assignment.toml").write_text(config)
    (folder / "solution.py").write_text(solution.format(tag="the reference"))


def write_class(folder: Path, size: int) -> None:
    """No two are alike, so none can be answered from another's result."""
    for number in range(size):
        (folder / f"s{number}").mkdir(parents=True)
        (folder / f"s{number}" / "robot.py").write_text(SOLUTION.format(tag=number))
