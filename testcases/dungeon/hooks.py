"""Explains a wrong result in the statement's terms, and gives `grader hunt` its maps.

The Italian here, in route.py and in marked_map.py is model-translated.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from io import BytesIO
from itertools import groupby, product
from typing import Any

import route
from PIL import Image, ImageChops

from grader.hooks import translated

Box = tuple[int, int, int, int]  # a cell's pixels: left, top, right, bottom
MOST_LISTED = 6


def explain_value(expected: Any, got: Any, inputs: Mapping[str, bytes], case: Any) -> str | None:
    """What the numbers mean, for the first direction that differs in the order of exploring."""
    if not (isinstance(got, list) and len(got) == 4 and all(map(_is_report, got))):
        return None
    directions = {
        0: translated("Going north", it="Verso nord"),
        2: translated("Going east", it="Verso est"),
        1: translated("Going south", it="Verso sud"),
        3: translated("Going west", it="Verso ovest"),
    }
    for index, going in directions.items():
        if expected[index] != got[index]:
            return f"{going}, {_compare_reports(expected[index], got[index], case.args[4])}"
    return None


class Paintings:
    """The expected picture and the student's, read as cells."""

    def __init__(
        self, expected: Image.Image, got: Image.Image, inputs: Mapping[str, bytes], case: Any
    ) -> None:
        self.boxes, self.colours = _read_map(*inputs.values())
        y, x = case.args[2:4]
        self.start = next(cell for cell, box in self.boxes.items() if y < box[3] and x < box[2])
        self.wanted, self.found = self._painted(expected), self._painted(got)
        self.on_lines = ImageChops.difference(expected, got)
        self.differing = list(_not_black(self.on_lines, self.boxes))
        for cell in self.differing:
            self.on_lines.paste(0, self.boxes[cell])
        self.partly_filled = {
            cell for cell in self.differing if not got.crop(self.boxes[cell]).getcolors(1)
        }

    def _painted(self, picture: Image.Image) -> set[route.Cell]:
        pixels: Any = picture.load()
        return {cell for cell, box in self.boxes.items() if pixels[box[:2]] != self.colours[cell]}

    def divergence(self) -> tuple[route.Stop, list[str]]:
        if self.partly_filled:
            return frozenset(), []
        return route.first_difference(self.start, self.wanted, self.found, self.colours)


def explain_image(
    expected: Image.Image, got: Image.Image, inputs: Mapping[str, bytes], case: Any
) -> str | None:
    """The cells that differ, and the step at which the painted route goes astray."""
    both = Paintings(expected, got, inputs, case)
    sentences = []
    if both.differing:
        box = both.boxes[both.differing[0]]
        sentences += _list_cells(both.differing, expected.crop(box), got.crop(box))
        sentences += both.divergence()[1]
    on_lines = both.on_lines.getbbox()
    if on_lines:
        sentences.append(_changed_line(both.on_lines, expected, got, y=on_lines[1]))
    return "\n".join(sentences)


def draw_difference(
    expected: Image.Image, got: Image.Image, inputs: Mapping[str, bytes], case: Any
) -> Image.Image | None:
    """The student's map in numbered cells. Paint on the lines is left to the picture of pixels."""
    import marked_map

    both = Paintings(expected, got, inputs, case)
    if both.on_lines.getbbox():
        return None
    marks = dict.fromkeys(both.differing, "other")
    marks |= dict.fromkeys(both.wanted - both.found - both.partly_filled, "missed")
    marks |= dict.fromkeys(both.found - both.wanted - both.partly_filled, "extra")
    return marked_map.draw(got, both.boxes, marks, both.start, fork=both.divergence()[0])


def strategy() -> Any:
    import small_maps

    return small_maps.cases()


def simpler(case: dict[str, Any]) -> Any:
    import small_maps

    return small_maps.simpler(case)


@lru_cache(maxsize=128)  # Every student is given the same maps.
def _read_map(content: bytes) -> tuple[dict[route.Cell, Box], dict[route.Cell, route.Colour]]:
    """Each cell's box and colour. Paint can be as grey as the lines, so a painted map won't do."""
    original = Image.open(BytesIO(content)).convert("RGB")
    width, height = original.size
    pixels: Any = original.load()
    first = next((n for n in range(min(width, height)) if not _is_grey(pixels[n, n])), 0)
    rows = _stretches([_is_grey(pixels[first, y]) for y in range(height)])
    columns = _stretches([_is_grey(pixels[x, first]) for x in range(width)])
    boxes = {
        (row, column): (xs.start, ys.start, xs.stop, ys.stop)
        for (row, ys), (column, xs) in product(enumerate(rows), enumerate(columns))
    }
    return boxes, {cell: pixels[box[:2]] for cell, box in boxes.items()}


def _not_black(image: Image.Image, boxes: Mapping[route.Cell, Box]) -> Iterator[route.Cell]:
    """Most cells are black, so it first finds the part of each row that is not."""
    for (row, column), (left, top, right, bottom) in boxes.items():
        if column == 0:
            part = image.crop((0, top, image.width, bottom)).getbbox()
        if part and part[0] < right and left < part[2] and image.crop(boxes[row, column]).getbbox():
            yield row, column


def _is_grey(colour: tuple[int, int, int]) -> bool:
    return 0 < colour[0] == colour[1] == colour[2] < 255


def _stretches(on_line: list[bool]) -> list[range]:
    runs = (
        list(run) for grey, run in groupby(range(len(on_line)), on_line.__getitem__) if not grey
    )
    return [range(run[0], run[-1] + 1) for run in runs]


def _is_report(report: object) -> bool:
    if not isinstance(report, tuple):
        return False
    return len(report) in (0, 3) and all(type(number) is int for number in report)


def _compare_reports(expected: tuple[int, ...], got: tuple[int, ...], hit_points: int) -> str:
    if not expected:
        return translated(
            "the first step is into an obstacle or off the map, so the result is ().",
            it="il primo passo finisce su un ostacolo o fuori dalla mappa: il risultato è ().",
        )
    if not got:
        return translated(
            "the first step is open. () is only for an obstacle or the edge of the map.",
            it="il primo passo è libero. () vale solo per un ostacolo o per il bordo della mappa.",
        )
    sentence = translated(
        "the party starts with {start}, loses {0[1]} to monsters, gains {0[2]} from treasure and "
        "is left with {0[0]}. Yours loses {1[1]}, gains {1[2]} and is left with {1[0]}.",
        it="il gruppo parte con {start}, perde {0[1]} con i mostri, guadagna {0[2]} con i tesori e "
        "resta con {0[0]}. Il tuo perde {1[1]}, guadagna {1[2]} e resta con {1[0]}.",
    ).format(expected, got, start=hit_points)
    left, lost, gained = got
    if hit_points - lost + gained == left:
        return sentence
    addition = translated(
        " Your three numbers don't agree: {start} - {lost} + {gained} is not {left}.",
        it=" I tuoi tre numeri non tornano: {start} - {lost} + {gained} non fa {left}.",
    )
    return sentence + addition.format(start=hit_points, lost=lost, gained=gained, left=left)


def _list_cells(differing: list[route.Cell], expected: Image.Image, got: Image.Image) -> list[str]:
    (row, column), *others = differing
    sentence = translated(
        "1 cell differs; it is row {row}, column {column}: expected {expected}, got {got}",
        it="1 cella è diversa: riga {row}, colonna {column}: atteso {expected}, ottenuto {got}",
    )
    if others:
        sentence = translated(
            "{count} cells differ; the first is row {row}, column {column}: "
            "expected {expected}, got {got}",
            it="{count} celle sono diverse; la prima è a riga {row}, colonna {column}: "
            "atteso {expected}, ottenuto {got}",
        )
    colours = {"expected": _describe(expected), "got": _describe(got)}
    sentences = [sentence.format(count=len(differing), row=row, column=column, **colours)]
    if others:
        cells = ", ".join(map(str, others[:MOST_LISTED]))
        if len(others) > MOST_LISTED:
            cells += ", ..."
        rest = translated(
            "the others, as (row, column): {cells}", it="le altre, come (riga, colonna): {cells}"
        )
        sentences.append(rest.format(cells=cells))
    return sentences


def _changed_line(difference: Image.Image, expected: Image.Image, got: Image.Image, y: int) -> str:
    x = next(x for x in range(difference.width) if difference.getpixel((x, y)) != (0, 0, 0))
    return translated(
        "pixels of the lines differ: the lines must stay as they were. "
        "The first is y = {y}, x = {x}: expected {expected}, got {got}",
        it="alcuni pixel delle linee sono diversi: le linee devono restare com'erano. "
        "Il primo è y = {y}, x = {x}: atteso {expected}, ottenuto {got}",
    ).format(y=y, x=x, expected=expected.getpixel((x, y)), got=got.getpixel((x, y)))


def _describe(cell: Image.Image) -> str:
    found: Any = cell.getcolors(1)
    if not found:
        return translated(
            "a mix of colours (only part of the cell is filled)",
            it="un misto di colori (solo una parte della cella è riempita)",
        )
    colour = found[0][1]
    names = {
        (128, 128, 128): translated("grey", it="grigio"),
        (255, 255, 255): translated("white", it="bianco"),
        (0, 0, 0): translated("black", it="nero"),
        (190, 100, 0): translated("brown", it="marrone"),
        (255, 0, colour[2]): translated("red", it="rosso"),
        (0, 255, colour[2]): translated("green", it="verde"),
    }
    return f"{names.get(colour, '')} {colour}".strip()
