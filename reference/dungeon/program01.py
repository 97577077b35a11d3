"""The dungeon: a model answer.

The picture is read once into a `Dungeon` of cells. A `Party` then explores it in each direction,
and the cells that the best one explored are painted back onto the picture.
"""

import random

import images

Colour = tuple[int, int, int]
Picture = list[list[Colour]]
Cell = tuple[int, int]  # row, column
Direction = tuple[int, int]  # what a step adds to each

FLOOR = (255, 255, 255)
OBSTACLE = (0, 0, 0)
DOOR = (190, 100, 0)
MONSTER = (255, 0)  # The third number of these two is their hit points.
TREASURE = (0, 255)
PAINT = (128, 128, 128)

NORTH, EAST, SOUTH, WEST = COMPASS = (-1, 0), (0, 1), (1, 0), (0, -1)
DIE_FACES = {1: NORTH, 2: EAST, 3: SOUTH, 4: WEST}


def roll_dice() -> int:
    return random.randint(1, 4)


def ex1(fname_in: str, fname_out: str, row: int, col: int, punti: int) -> list[tuple[int, ...]]:
    """Explore from the pixel (row, col) in each direction, and paint the best exploration."""
    random.seed("Dungeons and Dragons")
    picture = images.load(fname_in)
    dungeon = Dungeon(picture)
    start = dungeon.start_at(row, col)

    parties = {}
    for direction in COMPASS:
        if dungeon.colour(step(start, direction)) != OBSTACLE:
            parties[direction] = Party(dungeon, start, punti)
            parties[direction].explore(direction)

    # Of several equals, max() returns the first.
    best = max(parties.values(), key=lambda party: party.hit_points, default=None)
    for cell in best.explored if best else [start]:
        dungeon.paint(cell)
    images.save(picture, fname_out)
    return [parties[d].report() if d in parties else () for d in (NORTH, SOUTH, EAST, WEST)]


def step(cell: Cell, direction: Direction) -> Cell:
    return cell[0] + direction[0], cell[1] + direction[1]


def turn_right(direction: Direction) -> Direction:
    return direction[1], -direction[0]


def opposite(direction: Direction) -> Direction:
    return -direction[0], -direction[1]


def is_grey(colour: Colour) -> bool:
    red, green, blue = colour
    return 0 < red == green == blue < 255


def between_lines(is_line: list[bool]) -> list[range]:
    """The stretches of pixels, along one side of the picture, that the lines leave for cells."""
    stretches = []
    first = 0
    for position, on_line in enumerate([*is_line, True]):
        if on_line:
            if first < position:
                stretches.append(range(first, position))
            first = position + 1
    return stretches


class Dungeon:
    """A picture, seen as cells."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        width = len(picture[0])
        self.rows = between_lines([all(map(is_grey, pixels)) for pixels in picture])
        self.columns = between_lines([all(is_grey(p[x]) for p in picture) for x in range(width)])
        self.colours = {
            (row, column): picture[ys[0]][xs[0]]
            for row, ys in enumerate(self.rows)
            for column, xs in enumerate(self.columns)
        }
        for cell, colour in self.colours.items():
            if colour not in (FLOOR, OBSTACLE, DOOR) and colour[:2] not in (MONSTER, TREASURE):
                raise ValueError(f"the cell {cell} has the colour {colour}, which is no cell's")

    def start_at(self, y: int, x: int) -> Cell:
        if not (0 <= y < len(self.picture) and 0 <= x < len(self.picture[0])):
            raise ValueError(f"the start ({y}, {x}) is outside the map")
        if is_grey(self.picture[y][x]):
            raise ValueError(f"the start ({y}, {x}) is on a line")
        row = next(row for row, ys in enumerate(self.rows) if y in ys)
        column = next(column for column, xs in enumerate(self.columns) if x in xs)
        if self.colour((row, column)) != FLOOR or is_room(self.region((row, column))):
            raise ValueError(f"the start ({y}, {x}) is not an empty corridor cell")
        return row, column

    def colour(self, cell: Cell) -> Colour:
        return self.colours.get(cell, OBSTACLE)

    def is_door(self, cell: Cell) -> bool:
        return self.colour(cell) == DOOR

    def is_floor(self, cell: Cell) -> bool:
        return self.colour(cell) not in (OBSTACLE, DOOR)

    def points(self, kind: tuple[int, int], cells: set[Cell]) -> int:
        """The hit points of all the monsters, or of all the treasure, in these cells."""
        return sum(colour[2] for colour in map(self.colour, cells) if colour[:2] == kind)

    def region(self, cell: Cell) -> set[Cell]:
        """The floor that is joined to this cell. A to-do list, unlike recursion, has no limit."""
        found, to_do = {cell}, [cell]
        while to_do:
            here = to_do.pop()
            for direction in COMPASS:
                beside = step(here, direction)
                if beside not in found and self.is_floor(beside):
                    found.add(beside)
                    to_do.append(beside)
        return found

    def first_door(self, cell: Cell, facing: Direction) -> tuple[Cell, Direction]:
        """Follow the wall from the door behind: the next door, and the way through it.

        `hand` points from the party's cell to the piece of wall that it is touching.
        """
        hand = opposite(facing)
        while True:
            forward = turn_right(hand)
            ahead = step(cell, forward)
            if not self.is_floor(ahead):  # an inner corner
                hand = forward
            elif not self.is_floor(step(ahead, hand)):  # a straight wall
                cell = ahead
            else:  # an outer corner
                cell, hand = step(ahead, hand), opposite(forward)
            if self.is_door(step(cell, hand)):
                return step(cell, hand), hand

    def paint(self, cell: Cell) -> None:
        ys, xs = self.rows[cell[0]], self.columns[cell[1]]
        for y in ys:
            self.picture[y][xs.start : xs.stop] = [PAINT] * len(xs)


def is_room(region: set[Cell]) -> bool:
    return any({(r, c + 1), (r + 1, c), (r + 1, c + 1)} <= region for r, c in region)


class Party:
    """One exploration."""

    def __init__(self, dungeon: Dungeon, start: Cell, hit_points: int) -> None:
        self.dungeon = dungeon
        self.cell = start
        self.explored = {start}
        self.hit_points = hit_points
        self.lost = 0
        self.gained = 0

    def report(self) -> tuple[int, int, int]:
        return self.hit_points, self.lost, self.gained

    def explore(self, first_step: Direction) -> None:
        direction: Direction | None = first_step
        while direction and step(self.cell, direction) not in self.explored:
            through_a_door = self.dungeon.is_door(self.cell)
            self.cell = step(self.cell, direction)
            self.explored.add(self.cell)
            if self.dungeon.is_door(self.cell):
                continue  # straight on
            if through_a_door and is_room(region := self.dungeon.region(self.cell)):
                direction = self.cross_room(region, direction)
            elif self.survives({self.cell}):
                direction = self.choose_way()
            else:
                direction = None

    def survives(self, cells: set[Cell]) -> bool:
        """Fight all the monsters in these cells, and then take their treasure."""
        damage = self.dungeon.points(MONSTER, cells)
        self.lost += damage
        self.hit_points -= damage
        if self.hit_points < 0:
            return False
        treasure = self.dungeon.points(TREASURE, cells)
        self.gained += treasure
        self.hit_points += treasure
        return True

    def cross_room(self, room: set[Cell], facing: Direction) -> Direction | None:
        """Clear the room, and stand before the next door. The one it came by is explored."""
        self.explored |= room
        if not self.survives(room):
            return None
        door, direction = self.dungeon.first_door(self.cell, facing)
        self.cell = step(door, opposite(direction))
        return direction

    def choose_way(self) -> Direction | None:
        """The way on from a corridor cell, if there is one."""
        unexplored = [d for d in COMPASS if step(self.cell, d) not in self.explored]
        doors = [d for d in unexplored if self.dungeon.is_door(step(self.cell, d))]
        options = doors or [d for d in unexplored if self.dungeon.is_floor(step(self.cell, d))]
        if len(options) < 2:
            return options[0] if options else None
        while (direction := DIE_FACES[roll_dice()]) not in options:
            pass
        return direction
