# A made-up submission. It sets aside far too much memory.
import images
import random


def roll_dice():
    return random.randint(1, 4)


DIRS = {1: (-1, 0), 2: (0, 1), 3: (1, 0), 4: (0, -1)}


def grey(p):
    return p[0] == p[1] == p[2] and p[0] not in (0, 255)


def starts(line):
    # where each cell begins, along one line of pixels
    return [i for i in range(len(line)) if not grey(line[i]) and (i == 0 or grey(line[i - 1]))]


def read_grid(img, row, col):
    ys = starts([r[col] for r in img])
    xs = starts(img[row])
    size = 0
    while xs[0] + size < len(img[0]) and not grey(img[row][xs[0] + size]):
        size += 1
    return [[img[y][x] for x in xs] for y in ys], ys, xs, size


def kind(grid, r, c):
    if r < 0 or c < 0 or r >= len(grid) or c >= len(grid[0]) or grid[r][c] == (0, 0, 0):
        return "wall"
    return "door" if grid[r][c] == (190, 100, 0) else "floor"


def flood(grid, r, c):
    seen = {(r, c)}
    stack = [(r, c)]
    while stack:
        r, c = stack.pop()
        for dr, dc in DIRS.values():
            if (r + dr, c + dc) not in seen and kind(grid, r + dr, c + dc) == "floor":
                seen.add((r + dr, c + dc))
                stack.append((r + dr, c + dc))
    return seen


def next_door(grid, r, c, face):
    while True:
        for turn in (-1, 0, 1, 2):
            d = (face - 1 + turn) % 4 + 1
            what = kind(grid, r + DIRS[d][0], c + DIRS[d][1])
            if what == "door":
                return r, c, d
            if what == "floor":
                r, c, face = r + DIRS[d][0], c + DIRS[d][1], d
                break


def explore(grid, r, c, face, hp):
    seen = {(r, c)}
    lost = gained = 0
    while (r + DIRS[face][0], c + DIRS[face][1]) not in seen:
        r, c = r + DIRS[face][0], c + DIRS[face][1]
        seen.add((r, c))
        if kind(grid, r, c) == "door":
            continue
        area = flood(grid, r, c)
        room = any((y + 1, x) in area and (y, x + 1) in area and (y + 1, x + 1) in area for y, x in area)
        if not room:
            area = {(r, c)}
        seen |= area
        monsters = sum(grid[y][x][2] for y, x in area if grid[y][x][1] == 0)
        gold = sum(grid[y][x][2] for y, x in area if grid[y][x][0] == 0)
        hp -= monsters
        lost += monsters
        if hp < 0:
            break
        hp += gold
        gained += gold
        if room:
            r, c, face = next_door(grid, r, c, face)
            continue
        free = [d for d in DIRS if (r + DIRS[d][0], c + DIRS[d][1]) not in seen]
        ways = [d for d in free if kind(grid, r + DIRS[d][0], c + DIRS[d][1]) == "door"]
        if not ways:
            ways = [d for d in free if kind(grid, r + DIRS[d][0], c + DIRS[d][1]) == "floor"]
        if not ways:
            break
        face = ways[0] if len(ways) == 1 else roll_dice()
        while face not in ways:
            face = roll_dice()
    return (hp, lost, gained), seen


def ex1(fname_in, fname_out, row, col, punti):
    random.seed("Dungeons and Dragons")
    img = images.load(fname_in)
    grid, ys, xs, size = read_grid(img, row, col)
    r = len([y for y in ys if y <= row]) - 1
    c = len([x for x in xs if x <= col]) - 1
    visits = [0] * (10000 * 10000)  # big enough for any map
    results = {}
    best, to_paint = None, {(r, c)}
    for face in (1, 2, 3, 4):
        results[face] = ()
        if kind(grid, r + DIRS[face][0], c + DIRS[face][1]) != "wall":
            results[face], seen = explore(grid, r, c, face, punti)
            if best is None or results[face][0] > best:
                best, to_paint = results[face][0], seen
    for r, c in to_paint:
        for y in range(ys[r], ys[r] + size):
            for x in range(xs[c], xs[c] + size):
                img[y][x] = (128, 128, 128)
    images.save(img, fname_out)
    return [results[1], results[3], results[2], results[4]]
