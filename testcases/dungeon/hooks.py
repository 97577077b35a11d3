"""Explains a wrong picture in terms of cells, and gives `grader hunt` its maps."""

from collections.abc import Mapping
from io import BytesIO
from itertools import groupby, product
from typing import Any

from PIL import Image, ImageChops

NAMES = {(128, 128, 128): "grey", (255, 255, 255): "white", (0, 0, 0): "black"}
FAMILIES = {(255, 0): "red", (0, 255): "green", (190, 100): "brown"}


def explain_image(
    expected: Image.Image, got: Image.Image, inputs: Mapping[str, bytes]
) -> str | None:
    # Paint can be as grey as the lines, so they are found in the map as it was given.
    rows, columns = _cells(Image.open(BytesIO(*inputs.values())).convert("RGB"))
    difference = ImageChops.difference(expected, got)
    differing = []
    for (row, ys), (column, xs) in product(enumerate(rows), enumerate(columns)):
        box = xs.start, ys.start, xs.stop, ys.stop
        if difference.crop(box).getbbox():
            differing.append((row, column, box))
            difference.paste(0, box)

    sentences = []
    if differing:
        row, column, box = differing[0]
        count = (
            "1 cell differs; it"
            if len(differing) == 1
            else f"{len(differing)} cells differ; the first"
        )
        colours = f"expected {_describe(expected.crop(box))}, got {_describe(got.crop(box))}"
        sentences.append(f"{count} is row {row}, column {column}: {colours}")
        if others := [f"({row}, {column})" for row, column, _ in differing[1:]]:
            sentences.append(
                f"the others, as (row, column): {', '.join(others[:6])}{', ...' * bool(others[6:])}"
            )
    if difference.getbbox():
        sentences.append("pixels of the lines differ: the lines must stay as they were")
    return "\n".join(sentences)


def strategy() -> Any:
    import small_maps

    return small_maps.cases()


def simpler(case: dict[str, Any]) -> Any:
    import small_maps

    return small_maps.simpler(case)


def _cells(original: Image.Image) -> tuple[list[range], list[range]]:
    """The pixels of each row of cells, and of each column."""
    width, height = original.size
    pixel: Any = original.getpixel
    first = next((n for n in range(min(width, height)) if not _is_grey(pixel((n, n)))), 0)
    down = [_is_grey(pixel((first, y))) for y in range(height)]
    across = [_is_grey(pixel((x, first))) for x in range(width)]
    return _stretches(down), _stretches(across)


def _is_grey(colour: tuple[int, int, int]) -> bool:
    return 0 < colour[0] == colour[1] == colour[2] < 255


def _stretches(on_line: list[bool]) -> list[range]:
    runs = (
        list(run) for grey, run in groupby(range(len(on_line)), on_line.__getitem__) if not grey
    )
    return [range(run[0], run[-1] + 1) for run in runs]


def _describe(cell: Image.Image) -> str:
    found: Any = cell.getcolors(1)
    if not found:
        return "a mix of colours (is only part of the cell filled?)"
    colour = found[0][1]
    return NAMES.get(colour) or f"{FAMILIES.get(colour[:2], 'the colour')} {colour}"
