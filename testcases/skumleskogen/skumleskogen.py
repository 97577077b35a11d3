"""Skumleskogen, with a practice forest. Keep this beside your script, unedited."""

import json
from dataclasses import dataclass

KINDS = "entrance", "exit", "plain", "key", "lock", "superlock", "stench", "rabbit"
PRICES = {"lock": 1, "superlock": 2}
LABELS = dict(zip(KINDS, ["INN", "UT", None, "N", "L", "SL", "S", "K"], strict=True))
FUNCTIONS = (
    *("nummer", "er_vanlig", "er_nokkel", "er_laas", "er_superlaas", "er_inngang", "er_utgang"),
    *("er_stank", "gaa_venstre", "gaa_hoyre", "gaa_tilbake", "plukk_opp", "laas_opp", "gaa_ut"),
    "label",
)


class EatenError(Exception):
    """The player stepped on a rabbit."""


class PeekError(Exception):
    """The player asked about a node that it has not been to."""


@dataclass(frozen=True)
class Node:
    number: int
    kind: str
    left: int | None
    right: int | None

    @property
    def children(self) -> list[int]:
        return [child for child in (self.left, self.right) if child is not None]


class Forest:
    """Raises ValueError, naming the node, unless the text is a tree with one way in and one out."""

    def __init__(self, text: str) -> None:
        try:
            records = list(json.loads(text)["nodes"])
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f'a forest is JSON with a list of "nodes" ({error})') from None
        self.nodes: dict[int, Node] = {}
        for node in map(_node, records):
            if self.nodes.setdefault(node.number, node) is not node:
                raise ValueError(f"two nodes have the number {node.number}")
        self.entrance, self.exit = self._only("entrance"), self._only("exit")
        self.parents: dict[int, int] = {}
        self.order = [self.entrance]  # breadth first
        for number in self.order:
            for child in self.nodes[number].children:
                if child not in self.nodes:
                    raise ValueError(f"node {number} has the child {child}, which is missing")
                if child in self.parents or child == self.entrance:
                    raise ValueError(f"node {number} makes a cycle: {child} is reached already")
                self.parents[child] = number
                self.order.append(child)
        if strays := self.nodes.keys() - set(self.order):
            raise ValueError(f"node {min(strays)} can't be reached from the entrance")

    def _only(self, kind: str) -> int:
        found = [node.number for node in self.nodes.values() if node.kind == kind]
        if len(found) != 1:
            has = f"nodes {' and '.join(map(str, found))}" if found else "none"
            raise ValueError(f"a forest has exactly one {kind}, and this one has {has}")
        return found[0]


def _node(record: object) -> Node:
    if not isinstance(record, dict) or type(record.get("number")) is not int:
        raise ValueError(f"every node needs a whole number: {record}")
    node = Node(record["number"], record.get("kind", ""), record.get("left"), record.get("right"))
    if node.kind not in KINDS:
        raise ValueError(f"node {node.number} is of the unknown kind {node.kind!r}")
    if any(type(child) is not int for child in node.children):
        raise ValueError(f"node {node.number} has a child that is neither a number nor null")
    return node


class Walk:
    """One player in a forest. The methods in FUNCTIONS are the framework."""

    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self.kinds = {number: node.kind for number, node in forest.nodes.items()}
        self.here = forest.entrance
        self.visited = {self.here}
        self.keys = 0
        self.moves = 0

    def nummer(self) -> int:
        return self.here

    def er_vanlig(self) -> bool:
        return self.kinds[self.here] == "plain"

    def er_nokkel(self) -> bool:
        return self.kinds[self.here] == "key"

    def er_laas(self) -> bool:
        return self.kinds[self.here] in PRICES

    def er_superlaas(self) -> bool:
        return self.kinds[self.here] == "superlock"

    def er_inngang(self) -> bool:
        return self.kinds[self.here] == "entrance"

    def er_utgang(self) -> bool:
        return self.kinds[self.here] == "exit"

    def er_stank(self) -> bool:
        return self.kinds[self.here] == "stench"

    def gaa_venstre(self) -> bool:
        return self._go_down("left", self.forest.nodes[self.here].left)

    def gaa_hoyre(self) -> bool:
        return self._go_down("right", self.forest.nodes[self.here].right)

    def gaa_tilbake(self) -> bool:
        if self.here == self.forest.entrance:
            return self.failed("back", "this is the entrance")
        return self._go("back", self.forest.parents[self.here])

    def plukk_opp(self) -> bool:
        if not self.er_nokkel():
            return self.failed("pick up", "there is no key here")
        self.kinds[self.here] = "plain"
        self.keys += 1
        return self.did("pick up")

    def laas_opp(self) -> bool:
        if not self.er_laas():
            return self.failed("unlock", "there is no lock here")
        if self.keys < PRICES[self.kinds[self.here]]:
            return self.failed("unlock", "you have too few keys")
        self.keys -= PRICES[self.kinds[self.here]]
        self.kinds[self.here] = "plain"
        return self.did("unlock")

    def gaa_ut(self) -> bool:
        if not self.er_utgang():
            return self.failed("out", "this is not the exit")
        print(f"You are out of the forest, after {self.moves} moves.")
        return self.did("out")

    def label(self, n: int) -> str | None:
        if not isinstance(n, int) or n not in self.visited:
            raise PeekError(f"asked for label({n!r:.30}), of a node that it has not visited")
        return LABELS[self.kinds[n]]

    def did(self, action: str) -> bool:
        return True

    def failed(self, action: str, why: str) -> bool:
        verb = action if action in ("pick up", "unlock") else f"go {action}"
        print(f"Can't {verb} at node {self.here}: {why}.")
        return False

    def _go_down(self, side: str, child: int | None) -> bool:
        if self.er_laas():
            return self.failed(side, "it is locked")
        return self.failed(side, "there is no path") if child is None else self._go(side, child)

    def _go(self, way: str, number: int) -> bool:
        self._check_alive()
        self.here = number
        self.visited.add(number)
        self.moves += 1
        self.did(way)
        self._check_alive()
        return True

    def _check_alive(self) -> None:
        if self.kinds[self.here] == "rabbit":
            raise EatenError(f"eaten by the rabbit at node {self.here}")


_FOREST = """{"nodes": [
{"number": 0, "kind": "entrance", "left": 1, "right": 2},
{"number": 1, "kind": "plain", "left": 3, "right": 4},
{"number": 2, "kind": "plain", "left": 5, "right": 6},
{"number": 3, "kind": "lock", "left": 7, "right": 8},
{"number": 4, "kind": "plain", "left": 9, "right": 10},
{"number": 5, "kind": "key", "left": null, "right": null},
{"number": 6, "kind": "plain", "left": 11, "right": 12},
{"number": 7, "kind": "plain", "left": 13, "right": 14},
{"number": 8, "kind": "plain", "left": 15, "right": 16},
{"number": 9, "kind": "plain", "left": 17, "right": 18},
{"number": 10, "kind": "plain", "left": 19, "right": 20},
{"number": 11, "kind": "plain", "left": 21, "right": 22},
{"number": 12, "kind": "stench", "left": 23, "right": 24},
{"number": 13, "kind": "key", "left": 25, "right": 26},
{"number": 14, "kind": "plain", "left": 27, "right": null},
{"number": 15, "kind": "plain", "left": null, "right": null},
{"number": 16, "kind": "plain", "left": 28, "right": null},
{"number": 17, "kind": "key", "left": 29, "right": 30},
{"number": 18, "kind": "plain", "left": 31, "right": 32},
{"number": 19, "kind": "superlock", "left": 33, "right": 34},
{"number": 20, "kind": "plain", "left": 35, "right": null},
{"number": 21, "kind": "plain", "left": 36, "right": null},
{"number": 22, "kind": "plain", "left": 37, "right": null},
{"number": 23, "kind": "plain", "left": 38, "right": null},
{"number": 24, "kind": "rabbit", "left": null, "right": null},
{"number": 25, "kind": "stench", "left": 39, "right": null},
{"number": 26, "kind": "plain", "left": 40, "right": 41},
{"number": 27, "kind": "plain", "left": null, "right": null},
{"number": 28, "kind": "plain", "left": null, "right": null},
{"number": 29, "kind": "plain", "left": 42, "right": 43},
{"number": 30, "kind": "plain", "left": null, "right": null},
{"number": 31, "kind": "plain", "left": 44, "right": null},
{"number": 32, "kind": "stench", "left": 45, "right": 46},
{"number": 33, "kind": "lock", "left": 47, "right": 48},
{"number": 34, "kind": "plain", "left": 49, "right": 50},
{"number": 35, "kind": "plain", "left": null, "right": null},
{"number": 36, "kind": "plain", "left": null, "right": null},
{"number": 37, "kind": "plain", "left": null, "right": null},
{"number": 38, "kind": "plain", "left": 51, "right": 52},
{"number": 39, "kind": "rabbit", "left": 53, "right": 54},
{"number": 40, "kind": "plain", "left": null, "right": null},
{"number": 41, "kind": "plain", "left": 55, "right": null},
{"number": 42, "kind": "plain", "left": 56, "right": 57},
{"number": 43, "kind": "key", "left": 58, "right": 59},
{"number": 44, "kind": "plain", "left": null, "right": null},
{"number": 45, "kind": "rabbit", "left": 60, "right": null},
{"number": 46, "kind": "plain", "left": null, "right": null},
{"number": 47, "kind": "lock", "left": 61, "right": 62},
{"number": 48, "kind": "plain", "left": null, "right": null},
{"number": 49, "kind": "plain", "left": null, "right": null},
{"number": 50, "kind": "plain", "left": null, "right": null},
{"number": 51, "kind": "plain", "left": null, "right": null},
{"number": 52, "kind": "plain", "left": null, "right": null},
{"number": 53, "kind": "plain", "left": null, "right": null},
{"number": 54, "kind": "plain", "left": null, "right": null},
{"number": 55, "kind": "plain", "left": null, "right": null},
{"number": 56, "kind": "stench", "left": 63, "right": null},
{"number": 57, "kind": "key", "left": null, "right": null},
{"number": 58, "kind": "stench", "left": 64, "right": null},
{"number": 59, "kind": "plain", "left": null, "right": null},
{"number": 60, "kind": "plain", "left": null, "right": null},
{"number": 61, "kind": "plain", "left": 65, "right": 66},
{"number": 62, "kind": "plain", "left": 67, "right": null},
{"number": 63, "kind": "rabbit", "left": 68, "right": 69},
{"number": 64, "kind": "rabbit", "left": 70, "right": null},
{"number": 65, "kind": "plain", "left": null, "right": null},
{"number": 66, "kind": "exit", "left": null, "right": null},
{"number": 67, "kind": "plain", "left": null, "right": null},
{"number": 68, "kind": "plain", "left": 71, "right": null},
{"number": 69, "kind": "plain", "left": null, "right": null},
{"number": 70, "kind": "plain", "left": null, "right": null},
{"number": 71, "kind": "plain", "left": null, "right": null}
]}
"""

_walk = Walk(Forest(_FOREST))

__all__ = [
    "er_inngang",
    "er_laas",
    "er_nokkel",
    "er_stank",
    "er_superlaas",
    "er_utgang",
    "er_vanlig",
    "gaa_hoyre",
    "gaa_tilbake",
    "gaa_ut",
    "gaa_venstre",
    "laas_opp",
    "label",
    "nummer",
    "plukk_opp",
]

nummer = _walk.nummer
er_vanlig = _walk.er_vanlig
er_nokkel = _walk.er_nokkel
er_laas = _walk.er_laas
er_superlaas = _walk.er_superlaas
er_inngang = _walk.er_inngang
er_utgang = _walk.er_utgang
er_stank = _walk.er_stank
gaa_venstre = _walk.gaa_venstre
gaa_hoyre = _walk.gaa_hoyre
gaa_tilbake = _walk.gaa_tilbake
plukk_opp = _walk.plukk_opp
laas_opp = _walk.laas_opp
gaa_ut = _walk.gaa_ut
label = _walk.label
