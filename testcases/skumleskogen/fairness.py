"""A fair forest lets any correct blind strategy win."""

from collections import deque
from collections.abc import Iterator

from forest import PRICES, Forest, Walk

MOST_MOVES = 900  # A solution may recurse once for each move, and Python stops at 1,000.
_MOST_STATES = 50_000


def complaints(forest: Forest) -> list[str]:
    """Each names the rule that is broken. `Forest` itself holds rule 1: that it is a tree."""
    found = [*_about_rabbits(forest), *_about_the_way_out(forest)]
    for side in () if found else ("left", "right"):
        if (moves := hinted_search(forest, side)[0]) >= MOST_MOVES:
            found.append(
                f"the hint's search, {side} first, takes {moves} moves: over {MOST_MOVES - 1}"
            )
    return found


def _about_rabbits(forest: Forest) -> Iterator[str]:
    for node in forest.nodes.values():
        parent = forest.nodes[forest.parents.get(node.number, node.number)]
        neighbours = [parent, *(forest.nodes[child] for child in node.children)]
        if node.kind == "rabbit" and parent.kind != "stench":
            yield f"rule 2: no stench warns of the rabbit at node {node.number}"
        if node.kind == "stench" and all(other.kind != "rabbit" for other in neighbours):
            yield f"rule 2: the stench at node {node.number} is next to no rabbit"


def _about_the_way_out(forest: Forest) -> Iterator[str]:
    # Each safe node lies behind a nearest lock, or behind none.
    behind: dict[int, int | None] = {forest.entrance: None}
    for number in forest.order[1:]:
        parent = forest.nodes[forest.parents[number]]
        if parent.number in behind and forest.nodes[number].kind not in ("stench", "rabbit"):
            behind[number] = parent.number if parent.kind in PRICES else behind[parent.number]
    if forest.exit not in behind:
        yield f"rule 3: the exit, node {forest.exit}, can't be reached without passing stench"
        return
    winnable, stranding, complete = _try_every_order(forest, behind)
    if not winnable and complete:
        yield "rule 3: too few keys for the exit can be reached without passing stench"
    elif stranding is not None:
        locks = ", then ".join(map(str, stranding))
        yield f"rule 4: opening the locks at {locks} strands the player, short of keys"
    elif not complete:
        yield "rule 4 could not be checked: the locks can be opened in too many orders"


def _try_every_order(
    forest: Forest, behind: dict[int, int | None]
) -> tuple[bool, tuple[int, ...] | None, bool]:
    """Whether some order of locks wins, the shortest that strands, and whether all were tried."""
    prices = {n: PRICES[forest.nodes[n].kind] for n in behind if forest.nodes[n].kind in PRICES}
    keys = dict.fromkeys([None, *prices], 0)
    for number, lock in behind.items():
        keys[lock] += forest.nodes[number].kind == "key"

    winnable, stranding = False, None
    seen: set[frozenset[int]] = set()
    orders: deque[tuple[tuple[int, ...], int]] = deque([((), keys[None])])
    while orders and len(seen) < _MOST_STATES:
        opened, held = orders.popleft()
        shut = [lock for lock in prices if lock not in opened]
        if behind[forest.exit] not in shut or held >= sum(prices[lock] for lock in shut):
            winnable = True
            continue
        payable = [lock for lock in shut if behind[lock] not in shut and prices[lock] <= held]
        if not payable and stranding is None:
            stranding = opened
        for lock in payable:
            if (state := frozenset([*opened, lock])) not in seen:
                seen.add(state)
                orders.append(((*opened, lock), held - prices[lock] + keys[lock]))
    return winnable, stranding, not orders


class _QuietWalk(Walk):
    def failed(self, action: str, why: str) -> bool:
        return False


def hinted_search(forest: Forest, first: str) -> tuple[int, int]:
    """The moves that the statement's hint makes in a fair forest, and the moves that it tries."""
    walk = _QuietWalk(forest)
    ways = [walk.gaa_venstre, walk.gaa_hoyre][:: 1 if first == "left" else -1]
    tried: set[tuple[int, int]] = set()
    tries = 0
    while not walk.er_utgang() and walk.moves < 20 * MOST_MOVES:
        if walk.plukk_opp():
            tried.clear()
        walk.laas_opp()
        tries += 1
        way = next((way for way in (0, 1) if (walk.here, way) not in tried), None)
        if way is not None and not walk.er_stank() and not walk.er_laas():
            tried.add((walk.here, way))
            ways[way]()
        elif not walk.gaa_tilbake():
            return 20 * MOST_MOVES, tries
    return walk.moves, tries
