"""Workloads of images. Under pytest, Pillow loads and saves them."""

import json
import random
import tomllib
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from PIL import Image

from workloads.model import Files, Workload

_CELLS = 15

_FILL_CELLS = """\
import images


def change(fname_in, fname_out, steps):
    img = images.load(fname_in)
    side = len(img) // 15
    filled = 0
    for step in range(steps):
        row, column = divmod(step * 7 % 225, 15)
        if img[row * side][column * side] != (255, 0, 0):
            filled += 1
            for y in range(row * side, row * side + side):
                for x in range(column * side, column * side + side):
                    img[y][x] = (0, 255, 0)
    images.save(img, fname_out)
    return filled
"""
_INVERT = """\
import images


def change(fname_in, fname_out, top):
    img = images.load(fname_in)
    images.save([[(top - r, top - g, top - b) for r, g, b in row] for row in img], fname_out)
    return len(img)
"""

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
_TEST = """\
import pytest
from PIL import Image

import answer


@pytest.mark.parametrize("given, number, value, picture", {cases})
def test_change(given, number, value, picture):
    assert answer.change(given, "out.png", number) == value
    expected = Image.open(picture).convert("RGB")
    assert Image.open("out.png").convert("RGB").tobytes() == expected.tobytes()
"""


def boards(count: int, side: int, steps: int, *, is_right: bool = True) -> Workload:
    """A step fills one of the 225 cells, pixel by pixel."""
    title = f"{count} boards of {side} by {side}, filling {steps} cells"
    workload = _workload(title, [_board(seed, side) for seed in range(count)], _FILL_CELLS, steps)
    if is_right:
        return workload
    wrong = {"answer.py": _FILL_CELLS.replace("(0, 255, 0)", "(0, STUDENT, 255)")}
    return workload._replace(title=f"{title}, all wrong", submission=wrong, verdict="wrong")


def photographs(count: int, width: int, height: int) -> Workload:
    noise = (random.Random(seed).randbytes(3 * width * height) for seed in range(count))
    pictures = [Image.frombytes("RGB", (width, height), data) for data in noise]
    title = f"{count} noisy photographs of {width} by {height}, every pixel changed"
    return _workload(title, pictures, _INVERT, 255)


def _workload(title: str, pictures: Sequence[Image.Image], solution: str, number: int) -> Workload:
    settings = 'file = "answer.py"\nfunction = "change"\nreference = "solution.py"\n'
    settings += '[rules]\nimports = ["images"]\n[provides]\nimages = "images"\n'
    settings += "[limits]\nseconds = 20\nmemory_mb = 2048\n"
    files: dict[str, str | bytes] = {"solution.py": solution}
    for index, picture in enumerate(pictures):
        png = BytesIO()
        picture.save(png, "PNG")
        files[f"{index}.png"] = png.getvalue()
        settings += f'[[case]]\nname = "picture-{index}"\n'
        settings += f'args = [{{ input = "{index}.png" }}, {{ output = "out.png" }}, {number}]\n'
    files["assignment.toml"] = settings
    return Workload(title, files, {"answer.py": solution}, _pytest_files)


def _pytest_files(assignment: Path) -> Files:
    assignment = assignment.resolve()
    tables = tomllib.loads((assignment / "assignment.toml").read_text())["case"]
    recorded = json.loads((assignment / "expected/recording.json").read_text())["cases"]
    cases = []
    for table in tables:
        given, _output, number = table["args"]
        reference = recorded[table["name"]]["reference"]
        picture = assignment / "expected" / reference["files"]["out.png"]
        cases.append((str(assignment / given["input"]), number, reference["value"], str(picture)))
    return {"images.py": _IMAGES_WITH_PILLOW, "test_answer.py": _TEST.format(cases=cases)}


def _board(seed: int, side: int) -> Image.Image:
    """A chessboard, with about a tenth of its cells red."""
    rng = random.Random(seed)
    board = Image.new("P", (_CELLS, _CELLS))
    board.putpalette([0, 0, 0, 255, 255, 255, 255, 0, 0])
    for index in range(_CELLS**2):
        board.putpixel(divmod(index, _CELLS), 2 if rng.random() < 0.1 else index % 2)
    return board.convert("RGB").resize((side, side), Image.Resampling.NEAREST)
