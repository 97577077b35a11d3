"""Makes hidden cases: `grader reseed` calls `hidden_cases` with the TA's own seed."""

from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import product
from random import Random
from typing import Any

import small_maps
from drawing import Cell, Grid, Style, as_case
from PIL import Image
from small_maps import STEPS

Solve = Callable[[object], tuple[Any, dict[str, bytes]]]

TINY = Style(cell=1, line=1, shade=60)  # for trying out a map, with one pixel a cell
LARGE_SIZES = (31, 31), (35, 47), (45, 37), (49, 49), (61, 61)


def hidden_cases(rng: Random, solve: Solve) -> Iterator[dict[str, object]]:
    for number in range(1, 5):
        trials = [(tangle(rng), rng.randint(4, 30)) for _ in range(20)]
        yield _case(f"tangle-{number}", rng, *_richest(trials, solve), pixels=300)
    for number in range(1, 5):
        trials = [(dungeon(rng, 13, 17), rng.choice([10, 20, 40, 80])) for _ in range(8)]
        yield _case(f"cellar-{number}", rng, *_richest(trials, solve), pixels=500)
    for number, size in enumerate(LARGE_SIZES, 1):
        trials = [(dungeon(rng, *size), rng.randint(300, 900)) for _ in range(25)]
        yield _case(f"labyrinth-{number}", rng, *_richest(trials, solve), pixels=1000)


def _case(name: str, rng: Random, grid: Grid, hit_points: int, pixels: int) -> dict[str, object]:
    line = rng.randint(1, 4)
    cell = pixels // max(len(grid), len(grid[0])) - line
    style = Style(cell, line, rng.choice([128, rng.randint(40, 220)]), rng.randint(0, 1))
    offset = rng.randrange(cell), rng.randrange(cell)
    return {"name": f"hidden-{name}", **as_case(f"hidden/{name}", grid, style, offset, hit_points)}


def _richest(trials: list[tuple[Grid, int]], solve: Solve) -> tuple[Grid, int]:
    """The trial whose best walk passes the most doors, with the most directions open."""

    def richness(trial: tuple[Grid, int]) -> int:
        grid, hit_points = trial
        results, files = solve(as_case("trial", grid, TINY, (0, 0), hit_points))
        painted = Image.open(BytesIO(files["out.png"])).convert("RGB")
        doors = [(r, c) for r, row in enumerate(grid) for c, word in enumerate(row) if word == "D"]
        colours = [painted.getpixel((TINY.edge(c), TINY.edge(r))) for r, c in doors]
        return colours.count((128, 128, 128)) + len(set(results))

    return max(trials, key=richness)


def tangle(rng: Random) -> Grid:
    """A small map with rooms of odd shapes."""
    scribble = rng.choices(small_maps.PALETTE, k=len(small_maps.EVERYWHERE))
    doors = [(rng.choice(small_maps.EVERYWHERE), rng.randrange(4)) for _ in range(7)]
    return small_maps.mend(scribble, doors, rng.choice(small_maps.EVERYWHERE), None)


def dungeon(rng: Random, height: int, width: int) -> Grid:
    """Rooms, with a maze between. Both sides are odd, so walls fall on even rows and columns."""
    rooms = _place_rooms(rng, height, width)
    in_room = {cell: number for number, room in enumerate(rooms) for cell in room}
    lattice = set(product(range(1, height, 2), range(1, width, 2))) - in_room.keys()
    corridors = _dig_maze(rng, lattice)
    doors = _hang_doors(rng, rooms, corridors)
    _fill_dead_ends(corridors, doors, set(in_room))
    if not corridors:
        return dungeon(rng, height, width)

    grid = [["#"] * width for _ in range(height)]
    for row, column in sorted(corridors | in_room.keys()):
        kind = rng.choices(".mt", [22, 1, 1] if (row, column) in in_room else [14, 1, 1])[0]
        grid[row][column] = kind if kind == "." else f"{kind}{rng.randint(1, 40)}"
    for row, column in doors:
        grid[row][column] = "D"
    for room in rooms:
        for row, column in sorted(room) if rng.random() < 0.4 else ():
            if row % 2 == column % 2 == 0 and rng.random() < 0.5 and len(room) > 15:
                grid[row][column] = "#"  # a pillar
    row, column = max(
        rng.choices(sorted(corridors), k=6), key=lambda c: len(_around(c) & corridors)
    )
    grid[row][column] = "@"
    return grid


def _around(cell: Cell) -> set[Cell]:
    return {(cell[0] + down, cell[1] + across) for down, across in STEPS}


def _place_rooms(rng: Random, height: int, width: int) -> list[set[Cell]]:
    rooms: list[set[Cell]] = []
    for _ in range(height * width // 14):
        tall, wide = rng.choice([3, 3, 5, 5, 7]), rng.choice([3, 5, 5, 7, 9])
        top, left = rng.randrange(1, height - tall, 2), rng.randrange(1, width - wide, 2)
        room = set(product(range(top, top + tall), range(left, left + wide)))
        if all(map(room.isdisjoint, rooms)) and sum(map(len, rooms)) < 0.36 * height * width:
            rooms.append(room)
    return rooms


def _dig_maze(rng: Random, lattice: set[Cell]) -> set[Cell]:
    dug: set[Cell] = set()
    for first in sorted(lattice):
        trail, heading = [] if first in dug else [first], STEPS[0]
        dug.add(first)
        while trail:
            row, column = trail[-1]
            ways = [(r, c) for r, c in STEPS if (row + 2 * r, column + 2 * c) in lattice]
            ways = [(r, c) for r, c in ways if (row + 2 * r, column + 2 * c) not in dug]
            if not ways:
                trail.pop()
                continue
            heading = heading if heading in ways and rng.random() < 0.7 else rng.choice(ways)
            trail.append((row + 2 * heading[0], column + 2 * heading[1]))
            dug |= {trail[-1], (row + heading[0], column + heading[1])}
    return dug


def _hang_doors(rng: Random, rooms: list[set[Cell]], corridors: set[Cell]) -> set[Cell]:
    """Each room gets doors on two of its sides, so that a walk can go on through it."""
    floor = corridors.union(*rooms)
    doors: set[Cell] = set()
    for room in rooms:
        edge = sorted((row, column) for row, column in room if row % 2 and column % 2)
        sides = [
            [
                (row + r, column + c)
                for row, column in edge
                if (row + 2 * r, column + 2 * c) in floor
            ]
            for r, c in STEPS
        ]
        sides = [[cell for cell in side if cell not in room] for side in sides]
        free = [side for side in sides if side and doors.isdisjoint(side)]
        wanted = max(0, 2 - sum(not doors.isdisjoint(side) for side in sides))
        doors.update(map(rng.choice, rng.sample(free, min(wanted, len(free)))))
    return doors


def _fill_dead_ends(corridors: set[Cell], doors: set[Cell], rooms: set[Cell]) -> None:
    while True:
        open_cells = corridors | doors | rooms
        dead = {cell for cell in corridors | doors if len(_around(cell) & open_cells) < 2}
        if not dead:
            return
        corridors -= dead
        doors -= dead
