"""Builds forests a node at a time, for the generator and for `grader hunt`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import fairness
from forest import PRICES, Forest


@dataclass(eq=False)
class Branch:
    kind: str
    parent: "Branch | None" = None
    sides: "list[Branch | None]" = field(default_factory=lambda: [None, None])

    def sprout(self, side: int, kind: str = "plain") -> "Branch":
        child = self.sides[side] = Branch(kind, self)
        return child

    def breadth_first(self) -> list["Branch"]:
        found = [self]
        for branch in found:
            found += filter(None, branch.sides)
        return found

    def ancestors(self) -> list["Branch"]:
        return [self.parent, *self.parent.ancestors()] if self.parent else []


def as_json(root: Branch, numbers: Sequence[int] | None = None) -> str:
    branches = root.breadth_first()
    number: dict[Branch | None, int] = dict(
        zip(branches, numbers or range(len(branches)), strict=False)
    )
    records = (
        {
            "number": number[b],
            "kind": b.kind,
            "left": number.get(b.sides[0]),
            "right": number.get(b.sides[1]),
        }
        for b in branches
    )
    return '{"nodes": [\n' + ",\n".join(map(json.dumps, records)) + "\n]}\n"


def mend(shoots: Sequence[tuple[int, str]], opt_out_hint: int, first_number: int) -> str:
    """Each shoot is a kind, and a choice among the free places. Locks go until it is fair."""
    root = Branch("entrance")
    safe = [root]
    for choice, kind in shoots:
        free = [(branch, side) for branch in safe for side in (0, 1) if not branch.sides[side]]
        parent, side = free[-1 - choice % len(free)]
        # Stench ends a branch, so it may take neither the first place nor the last.
        child = parent.sprout(side, kind if kind != "stench" or len(free) > 2 else "plain")
        if child.kind == "stench":
            child.sprout(choice % 2, "rabbit")
        else:
            safe.append(child)
    safe[-1 - opt_out_hint % (len(safe) - 1)].kind = "exit"
    numbers = range(first_number, first_number + len(root.breadth_first()))
    locks = [branch for branch in safe if branch.kind in PRICES]
    while locks and fairness.complaints(Forest(as_json(root, numbers))):
        locks.pop().kind = "plain"
    return as_json(root, numbers)


def fair_forests(most: int = 25) -> Any:
    from hypothesis import strategies as st

    kind = st.sampled_from(["plain", "key", "key", "lock", "superlock", "stench"])
    shoots = st.lists(st.tuples(st.integers(0, 30), kind), min_size=1, max_size=most)
    return st.builds(mend, shoots, st.integers(0, 30), st.integers(0, 9))
