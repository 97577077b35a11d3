"""The forest as the grader plays it: the rules are forest.py's, and the verdicts are made here."""

from collections import deque
from typing import Any

import fairness
from forest import FUNCTIONS, PRICES, EatenError, Forest, PeekError, Walk

from grader.world import Forbidden, Lost, Won


class World(Walk):
    modules = "skumleskogen", "skumleskogen2"
    functions = FUNCTIONS
    budget = 50_000

    def __init__(self, text: str) -> None:
        super().__init__(Forest(text))
        self.latest: deque[str] = deque(maxlen=8)
        self.tried_locks: set[int] = set()

    def warnings(self) -> list[str]:
        return [f"unfair forest: {complaint}" for complaint in fairness.complaints(self.forest)]

    def label(self, n: int) -> str | None:
        try:
            return super().label(n)
        except PeekError as peek:
            raise Forbidden(str(peek), cause="peeked with label()") from None

    def did(self, action: str) -> bool:
        if action == "out":
            raise Won(f"escaped in {_count(self.moves, 'move')}")
        self.latest.append(
            f"{action} {'at' if action in ('pick up', 'unlock') else 'to'} {self.here}"
        )
        return True

    def failed(self, action: str, why: str) -> bool:
        self.latest.append(f"{action} (failed)")
        if action == "unlock":
            self.tried_locks.add(self.here)
        return super().failed(action, why)

    def _go(self, way: str, number: int) -> bool:
        came_from = self.here
        try:
            return super()._go(way, number)
        except EatenError:
            if self.kinds[came_from] != "stench":
                raise Lost(f"eaten at node {number}, with no warning", cause="ambushed") from None
            message = f"eaten at node {number} after ignoring the stench at {came_from}"
            raise Lost(message, cause="eaten") from None

    def unfinished(self) -> None:
        if self.er_utgang():
            raise Lost("stood on the exit and never called gaa_ut()", cause="stood on the exit")
        cause, detail = self._what_was_left()
        unused = f" with {_count(self.keys, 'key')} unused" if self.keys else ""
        raise Lost(f"stopped{unused}, without escaping: {detail}", cause=cause)

    def describe(self) -> str:
        where = f"It stood at node {self.here}, after {_count(self.moves, 'move')}."
        return f"{where} Last moves: {', '.join(self.latest)}" if self.latest else where

    def picture(self) -> Any:
        import sketch

        return sketch.draw(self)

    def _what_was_left(self) -> tuple[str, str]:
        """The first thing that the player could still have done, as a cause and as a sentence."""
        if not self.moves:
            return "never moved", "it never left the entrance"
        if self.forest.exit in self.visited:
            return (
                "passed the exit",
                f"it passed the exit, node {self.forest.exit}, and never called gaa_ut() there",
            )
        seen = [self.forest.nodes[number] for number in self.forest.order if number in self.visited]
        for node in seen:
            if self.kinds[node.number] == "key":
                return "left a key", f"it left the key at node {node.number} lying"
        for node in sorted(seen, key=lambda node: node.number in self.tried_locks):
            if PRICES.get(kind := self.kinds[node.number], self.keys + 1) <= self.keys:
                how = "never went back to" if node.number in self.tried_locks else "never tried"
                return f"{how} a {kind}", f"it {how} the {kind} at node {node.number}"
        for node in seen:
            if self.kinds[node.number] not in ("stench", *PRICES):
                for child in (child for child in node.children if child not in self.visited):
                    side = "left" if child == node.left else "right"
                    cause = "missed a lone right path" if node.left is None else "missed a path"
                    return cause, f"it never went {side} from node {node.number}"
        return "stranded", "it had too few keys for any lock that was left"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
