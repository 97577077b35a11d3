"""Reads the party's route off a painted map, and says where another painting leaves it."""

from collections.abc import Mapping

from grader.hooks import translated

Cell = tuple[int, int]  # row, column
Colour = tuple[int, int, int]
Stop = frozenset[Cell]  # one cell, or a whole room

DOOR = 190, 100, 0
SHOWN_BEFORE = 2


def first_difference(
    start: Cell, expected: set[Cell], got: set[Cell], colours: Mapping[Cell, Colour]
) -> tuple[Stop, list[str]]:
    """The last cell or room that both routes share, and lines that say how they part there.

    Both are empty where the picture doesn't settle the order of the steps.
    """
    fork, lines = _divergence(start, expected, got, colours)
    if got != expected and got == {(column, row) for row, column in expected}:
        swapped = translated(
            "Your painted cells are the expected ones with row and column swapped.",
            it="Le celle dipinte sono quelle attese, con riga e colonna scambiate.",
        )
        return fork, [swapped]
    return fork, lines


def _divergence(
    start: Cell, expected: set[Cell], got: set[Cell], colours: Mapping[Cell, Colour]
) -> tuple[Stop, list[str]]:
    stops, is_whole = _stops(start, expected, colours)
    for number, stop in enumerate(stops if start in got else []):
        strays = sorted(_beside(stop) & got - expected)
        following = stops[number + 1 : number + 2]
        if following and not following[0] <= got:
            wanted = _describe(following[0], colours)
            if following[0] & got:
                found = translated("only part of it", it="solo una parte")
            elif strays:
                found = _describe(frozenset(strays[:1]), colours)
            else:
                found = translated("no cell for this step", it="nessuna cella per questo passo")
        elif strays and not following and is_whole:
            wanted = translated("the end of the route", it="la fine del percorso")
            found = _describe(frozenset(strays[:1]), colours)
        else:
            continue
        lines = _lines(stops[: number + 1], wanted, found, colours)
        if number == 0 and strays and following:
            lines.append(
                translated(
                    "So another direction than the best one is painted.",
                    it="Quindi è dipinta una direzione diversa dalla migliore.",
                )
            )
        return stop, lines
    return frozenset(), []


def _lines(
    agreed: list[Stop], wanted: str, found: str, colours: Mapping[Cell, Colour]
) -> list[str]:
    heading = translated(
        "The painted route first differs at step {number}. Cells are (row, column), from 0:",
        it="Il percorso dipinto differisce al passo {number}. Celle come (riga, colonna), da 0:",
    )
    lines = [heading.format(number=len(agreed))]
    for number, stop in list(enumerate(agreed))[-SHOWN_BEFORE:]:
        label = translated("step {number}", it="passo {number}").format(number=number)
        if number == 0:
            label = translated("start", it="partenza")
        lines.append(f"  {label}: {_describe(stop, colours)}")
    last = translated(
        "  step {number}: expected {wanted}; you painted {found}",
        it="  passo {number}: atteso: {wanted}; hai dipinto: {found}",
    )
    return [*lines, last.format(number=len(agreed), wanted=wanted, found=found)]


def _stops(
    start: Cell, painted: set[Cell], colours: Mapping[Cell, Colour]
) -> tuple[list[Stop], bool]:
    """The route for as long as there is one way on, and whether that is the whole of it."""
    floor = {cell for cell in painted if colours[cell] != DOOR}
    stops, left = [frozenset([start])], painted - {start}
    while True:
        ways = _beside(stops[-1]) & left
        if len(stops) > 1 and ways - floor:  # A door wins, except at the first step.
            ways -= floor
        if len(ways) != 1:
            return stops, not left
        (cell,) = ways
        is_behind_a_door = cell in floor and not stops[-1] <= floor
        stops.append(_room(cell, floor) if is_behind_a_door else frozenset([cell]))
        left -= stops[-1]


def _room(cell: Cell, floor: set[Cell]) -> Stop:
    """The room that a cell is in, or the cell alone."""
    joined, edge = {cell}, frozenset([cell])
    while edge := frozenset((_beside(edge) & floor) - joined):
        joined |= edge
    for row, column in joined:
        if joined.issuperset([(row + 1, column), (row, column + 1), (row + 1, column + 1)]):
            return frozenset(joined)
    return frozenset([cell])


def _beside(stop: Stop) -> set[Cell]:
    sides = (-1, 0), (0, 1), (1, 0), (0, -1)
    return {(row + down, column + right) for row, column in stop for down, right in sides}


def _describe(stop: Stop, colours: Mapping[Cell, Colour]) -> str:
    cell = min(stop)
    red, green, points = colours[cell]
    if len(stop) > 1:
        words = translated(
            "the room of {count} cells at {cell}", it="la stanza di {count} celle in {cell}"
        )
    elif colours[cell] == DOOR:
        words = translated("the door at {cell}", it="la porta in {cell}")
    elif (red, green) == (255, 0):
        words = translated("a monster of {points} at {cell}", it="un mostro da {points} in {cell}")
    elif (red, green) == (0, 255):
        words = translated("a treasure of {points} at {cell}", it="un tesoro da {points} in {cell}")
    elif (red, green) == (0, 0):
        words = translated("the obstacle at {cell}", it="l'ostacolo in {cell}")
    else:
        words = translated("the floor at {cell}", it="il pavimento in {cell}")
    return words.format(cell=cell, count=len(stop), points=points)
