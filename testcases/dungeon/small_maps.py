"""Lawful maps of at most 9 by 9 cells: any scribble of cells is mended until it is one."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import drawing
from drawing import Cell, Grid, Style, as_case

SIZE = 9
STEPS = (-1, 0), (0, 1), (1, 0), (0, -1)
EVERYWHERE = list(product(range(SIZE), range(SIZE)))
# Obstacles come first, since that is what Hypothesis shrinks towards.
PALETTE = ["#"] * 4 + ["."] * 12 + ["t1", "t2", "m1", "m2", "m3"]

Floor = dict[Cell, str]  # every cell that is not an obstacle


def mend(
    scribble: Sequence[str], doors: Sequence[tuple[Cell, int]], start: Cell, porch: int | None
) -> Grid:
    """With a `porch`, the start is a lone cell with a door on that side, and rooms are left big."""
    cells = {cell: word for cell, word in zip(EVERYWHERE, scribble, strict=True) if word != "#"}
    for cell, side in doors:
        _build_door(cells, cell, side)
    if porch is not None:
        for side in range(4):
            cells.pop(_beside(start, side), None)
        _build_door(cells, _beside(start, porch), porch)
    cells = {cell: word for cell, word in (cells | {start: "@"}).items() if cell in EVERYWHERE}
    while block := _first_block(_reachable(cells, start, through_doors=False)):
        del cells[max(block - {start})]
    while broken := [c for c, word in cells.items() if word == "D" and not _is_lawful(cells, c)]:
        del cells[broken[0]]

    # What can't be reached only gets in the way, and outside the map is an obstacle anyway.
    kept = _reachable(cells, start, through_doors=True)
    rows, columns = (range(min(side), max(side) + 1) for side in zip(*kept, strict=True))
    return [[cells[r, c] if (r, c) in kept else "#" for c in columns] for r in rows]


def grids() -> Any:
    from hypothesis import strategies as st

    cell, side = st.sampled_from(EVERYWHERE), st.integers(0, 3)
    # One draw of bytes is many times quicker than a draw for each cell.
    data = st.binary(min_size=SIZE**2, max_size=SIZE**2)
    scribble = data.map(lambda drawn: [PALETTE[byte % len(PALETTE)] for byte in drawn])
    doors = st.lists(st.tuples(cell, side), max_size=8)
    return st.builds(mend, scribble, doors, cell, st.none() | side)


def styles() -> Any:
    from hypothesis import strategies as st

    sizes = st.integers(8, 12), st.integers(1, 3)
    return st.builds(Style, *sizes, st.sampled_from([128, 60, 200]), st.sampled_from([1, 0]))


def cases() -> Any:
    from hypothesis import strategies as st

    offset = st.tuples(st.integers(0, 11), st.integers(0, 11))
    hit_points = st.integers(1, 6) | st.integers(1, 60)
    return st.builds(as_case, st.just("map"), grids(), styles(), offset, hit_points)


def simpler(case: dict[str, Any]) -> Iterator[dict[str, object]]:
    """Cases that are a step simpler, the biggest steps first."""
    grid, style = drawing.parse(case["files"]["map.txt"])
    *_, y, x, hit_points = case["args"]
    offset = y - style.edge(drawing.start(grid)[0]), x - style.edge(drawing.start(grid)[1])
    for other in _smaller(grid):
        words = {(r, c): word for r, row in enumerate(other) for c, word in enumerate(row)}
        if "@" in words.values():
            scribble = [words.get(cell, "#") for cell in EVERYWHERE]
            mended = mend(scribble, [], drawing.start(other), None)
            yield as_case("map", mended, style, offset, hit_points)
    for fewer in sorted({1, hit_points // 2, hit_points - 1} - {0, hit_points}):
        yield as_case("map", grid, style, offset, fewer)
    if (style, offset) != (Style(), (0, 0)):
        yield as_case("map", grid, Style(), (0, 0), hit_points)


def _smaller(grid: Grid) -> Iterator[Grid]:
    for row in range(len(grid)):
        yield grid[:row] + grid[row + 1 :]
    for column in range(len(grid[0])):
        yield [words[:column] + words[column + 1 :] for words in grid]
    for plainer, replaces in ("#", ".mtD"), (".", "mt"):
        for row, column in product(range(len(grid)), range(len(grid[0]))):
            if grid[row][column][0] in replaces:
                changed = [list(words) for words in grid]
                changed[row][column] = plainer
                yield changed


def _beside(cell: Cell, side: int) -> Cell:
    return cell[0] + STEPS[side % 4][0], cell[1] + STEPS[side % 4][1]


def _build_door(cells: Floor, cell: Cell, side: int) -> None:
    cells[cell] = "D"
    for turn in 0, 2:
        cells.setdefault(_beside(cell, side + turn), ".")
        cells.pop(_beside(cell, side + turn + 1), None)


def _is_lawful(cells: Floor, door: Cell) -> bool:
    around = [cells.get(_beside(door, side), "#") for side in range(4)]
    walls = [word == "#" for word in around]
    return "D" not in around and walls in ([True, False] * 2, [False, True] * 2)


def _reachable(cells: Floor, start: Cell, *, through_doors: bool) -> set[Cell]:
    found, to_do = {start}, [start]
    while to_do:
        here = to_do.pop()
        for cell in (_beside(here, side) for side in range(4)):
            if cell in cells and cell not in found and (through_doors or cells[cell] != "D"):
                found.add(cell)
                to_do.append(cell)
    return found


def _first_block(region: set[Cell]) -> set[Cell] | None:
    blocks = ({(r, c), (r, c + 1), (r + 1, c), (r + 1, c + 1)} for r, c in sorted(region))
    return next((block for block in blocks if block <= region), None)
