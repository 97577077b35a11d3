"""The benchmark's assignment of images: boards of 15 by 15 cells, which submissions fill."""

import json
import random
import tomllib
from pathlib import Path

import classes
from PIL import Image

_CELLS = 15

_SOLUTION = """\
import images


def walk(fname_in, fname_out, steps):  # {tag}
    img = images.load(fname_in)
    side = len(img) // 15
    filled = 0
    for step in range(steps):
        row, column = divmod(step * 7 % 225, 15)
        if img[row * side][column * side] != (255, 0, 0):
            filled += 1
            for y in range(row * side, row * side + side):
                for x in range(column * side, column * side + side):
                    img[y][x] = {colour}
    images.save(img, fname_out)
    return filled
"""
RIGHT_COLOUR, WRONG_COLOUR = (0, 255, 0), (0, 0, 255)

_IMAGES_WITH_PILLOW = """\
from itertools import chain

from PIL import Image


def load(filename):
    image = Image.open(filename).convert("RGB")
    pixels = list(image.getdata())
    return [pixels[start : start + image.width] for start in range(0, len(pixels), image.width)]


def save(img, filename):
    image = Image.new("RGB", (len(img[0]), len(img)))
    image.putdata(list(chain.from_iterable(img)))
    image.save(filename)
"""

_PYTEST_FILE = """\
import pytest
from PIL import Image

import robot


@pytest.mark.parametrize("board, steps, filled, picture", {cases})
def test_board(board, steps, filled, picture):
    assert robot.walk(board, "out.png", steps) == filled
    expected = Image.open(picture).convert("RGB")
    assert Image.open("out.png").convert("RGB").tobytes() == expected.tobytes()
"""


def write(
    folder: Path,
    students: int,
    steps: int,
    *,
    boards: int = 5,
    side: int = 600,
    colour: tuple[int, int, int] = RIGHT_COLOUR,
) -> None:
    """Write `assignment` and `class`. A step fills one cell, pixel by pixel, with `colour`."""
    assignment = folder / "assignment"
    assignment.mkdir(parents=True)
    config = 'title = "Boards"\nfile = "robot.py"\nfunction = "walk"\nreference = "solution.py"\n'
    config += '[rules]\nimports = ["images"]\n[provides]\nimages = "images"\n'
    config += "[limits]\nseconds = 20\nmemory_mb = 2048\n"
    for number in range(boards):
        _board(number, side).save(assignment / f"{number}.png")
        config += f'[[case]]\nname = "board-{number}"\n'
        config += f'args = [{{ input = "{number}.png" }}, {{ output = "out.png" }}, {steps}]\n'
    reference = _SOLUTION.format(tag="the reference", colour=RIGHT_COLOUR)
    sources = [_SOLUTION.format(tag=student, colour=colour) for student in range(students)]
    classes.write(folder, config, reference, "robot.py", sources)


def add_pytest_files(assignment: Path, student: Path) -> None:
    """Make a student's folder ready for pytest, with the cases of the recorded assignment."""
    assignment = assignment.resolve()
    tables = tomllib.loads((assignment / "assignment.toml").read_text())["case"]
    recorded = json.loads((assignment / "expected/recording.json").read_text())["cases"]
    cases = []
    for table in tables:
        board, _output, steps = table["args"]
        reference = recorded[table["name"]]["reference"]
        picture = assignment / "expected" / reference["files"]["out.png"]
        cases.append((str(assignment / board["input"]), steps, reference["value"], str(picture)))
    (student / "images.py").write_text(_IMAGES_WITH_PILLOW)
    (student / "test_robot.py").write_text(_PYTEST_FILE.format(cases=cases))


def _board(seed: int, side: int) -> Image.Image:
    """A chessboard, with about a tenth of its cells red."""
    rng = random.Random(seed)
    board = Image.new("P", (_CELLS, _CELLS))
    board.putpalette([0, 0, 0, 255, 255, 255, 255, 0, 0])
    for index in range(_CELLS**2):
        board.putpixel(divmod(index, _CELLS), 2 if rng.random() < 0.1 else index % 2)
    return board.convert("RGB").resize((side, side), Image.Resampling.NEAREST)
