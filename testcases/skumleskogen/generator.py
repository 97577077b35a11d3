"""Makes fair forests from a seed. `grader reseed` calls `hidden_cases`.

python generator.py course-like SEED > forest.json
python generator.py general SEED > forest.json
"""

import sys
from collections.abc import Iterator
from random import Random

import fairness
from forest import PRICES, Forest
from growing import Branch, as_json

GROUPS = "course-like", "general"


def hidden_cases(rng: Random, _solve: object) -> Iterator[dict[str, object]]:
    for group in GROUPS:
        for number in range(1, 5):
            path = f"hidden/{group}-{number}.json"
            files = {path: fair_forest(rng, group)}
            yield {
                "name": f"hidden-{group}-{number}",
                "input": path,
                "group": group,
                "files": files,
            }


def fair_forest(rng: Random, group: str) -> str:
    """assignment.toml says what sets the two groups apart."""
    general = group == "general"
    while True:
        root = _grow(rng, rng.randint(105, 130) if general else rng.randint(70, 100), general)
        if not _furnish(rng, root, general):
            continue
        size = len(root.breadth_first())
        text = as_json(root, rng.sample(range(1000), size) if general else None)
        forest = Forest(text)
        # A solution may recurse on a move that fails, too.
        tries = (fairness.hinted_search(forest, side)[1] for side in ("left", "right"))
        if not fairness.complaints(forest) and max(tries) < fairness.MOST_MOVES:
            return text


def _grow(rng: Random, size: int, general: bool) -> Branch:
    branches = [Branch("entrance")]
    while len(branches) < size:
        parent = rng.choice([b for b in branches if None in b.sides and len(b.ancestors()) < 13])
        free = [side for side in (0, 1) if not parent.sides[side]]
        branches.append(parent.sprout(rng.choice(free) if general else free[0]))
    return branches[0]


def _furnish(rng: Random, root: Branch, general: bool) -> bool:
    """Place the exit, rabbits, locks and keys. False if this tree has no room for them."""
    branches = root.breadth_first()
    deep = [b for b in branches if len(b.ancestors()) >= 7 and any(b.sides) == general]
    if not deep:
        return False
    opt_out_hint = rng.choice(deep)
    opt_out_hint.kind = "exit"
    path = opt_out_hint.ancestors()[:-1]
    if general and all(branch.sides[0] for branch in path):
        return False  # The way out must take a lone right path.

    def free() -> list[Branch]:
        reachable = (
            b for b in branches if {"stench", "exit"}.isdisjoint(a.kind for a in b.ancestors())
        )
        return [b for b in reachable if b.kind == "plain"]

    for _ in range(rng.randint(3, 5)):
        dens = [b for b in free() if b not in path and 1 < len(b.breadth_first()) < 9]
        dens = [den for den in dens if all(b.kind == "plain" for b in den.breadth_first())]
        if dens:
            den = rng.choice(dens)
            den.kind = "stench"
            rng.choice(list(filter(None, den.sides))).kind = "rabbit"

    decoys = [b for b in free() if b not in path and any(b.sides)]
    locks = rng.sample(path, 3) + rng.sample(decoys, min(len(decoys), rng.randint(1, 2)))
    for lock in locks:
        lock.kind = "superlock" if lock is locks[0] else "lock"
    for lock in locks + rng.sample(locks, 2 if general else 0):  # Those two give spare keys.
        spots = [b for b in free() if lock not in b.ancestors() and b not in path]
        if len(spots) < 2:
            return False
        for spot in rng.sample(spots, PRICES[lock.kind]):
            spot.kind = "key"
    return True


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in GROUPS:
        sys.exit(__doc__)
    print(fair_forest(Random(sys.argv[2]), sys.argv[1]), end="")
