"""The forest as the grader plays it: the rules are forest.py's, and the verdicts are made here."""

from collections import deque
from typing import Any

import fairness
from forest import FUNCTIONS, PRICES, EatenError, Forest, PeekError, Walk

from grader.hooks import translated
from grader.world import Forbidden, Lost, Won

NORWEGIAN = {  # This file's Norwegian is model-translated.
    "left": "venstre",
    "right": "høyre",
    "back": "tilbake",
    "out": "ut",
    "pick up": "plukk opp",
    "unlock": "lås opp",
    "lock": "låsen",
    "superlock": "superlåsen",
    "never tried": "prøvde aldri",
    "never went back to": "gikk aldri tilbake til",
}


class World(Walk):
    """One game, which notes the latest moves for the message."""

    modules = "skumleskogen", "skumleskogen2"
    functions = FUNCTIONS
    budget = 50_000

    def __init__(self, text: str) -> None:
        super().__init__(Forest(text))
        self.latest: deque[str] = deque(maxlen=8)
        self.tried_locks: set[int] = set()
        self.blamed: int | None = None  # the node that the message is about, for the picture

    def warnings(self) -> list[str]:
        return [f"unfair forest: {complaint}" for complaint in fairness.complaints(self.forest)]

    def label(self, n: int) -> str | None:
        try:
            return super().label(n)
        except PeekError as peek:
            nb = f"spurte om label({n!r:.30}), for en node som ikke er besøkt"
            raise Forbidden(translated(str(peek), nb=nb), cause="peeked with label()") from None

    def did(self, action: str) -> bool:
        if action == "out":
            moves = _moves(self.moves)
            raise Won(translated(f"escaped in {moves}", nb=f"slapp ut på {moves}"))
        where = translated("to", nb="til")
        if action in ("pick up", "unlock"):
            where = translated("at", nb="ved")
        self.latest.append(f"{_word(action)} {where} {self.here}")
        return True

    def failed(self, action: str, why: str) -> bool:
        self.latest.append(_word(action) + translated(" (failed)", nb=" (mislyktes)"))
        if action == "unlock":
            self.tried_locks.add(self.here)
        return super().failed(action, why)

    def _go(self, way: str, number: int) -> bool:
        came_from = self.here
        try:
            return super()._go(way, number)
        except EatenError:
            if self.kinds[came_from] != "stench":
                message = translated(
                    f"eaten at node {number}, with no warning",
                    nb=f"spist ved node {number}, uten forvarsel",
                )
                raise Lost(message, cause="ambushed") from None
            message = translated(
                f"eaten at node {number} after ignoring the stench at {came_from}",
                nb=f"spist ved node {number} etter å ha oversett stanken ved {came_from}",
            )
            raise Lost(message, cause="eaten") from None

    def unfinished(self) -> None:
        if self.er_utgang():
            message = translated(
                "stood on the exit and never called gaa_ut()",
                nb="sto på utgangen og kalte aldri gaa_ut()",
            )
            raise Lost(message, cause="stood on the exit")
        cause, detail = self._what_was_left()
        unused = ""
        if self.keys == 1:
            unused = translated(" with 1 key unused", nb=" med 1 ubrukt nøkkel")
        elif self.keys:
            unused = translated(" with {} keys unused", nb=" med {} ubrukte nøkler")
        message = translated(
            "stopped{unused}, without escaping: {detail}",
            nb="stoppet{unused}, uten å slippe ut: {detail}",
        )
        raise Lost(message.format(unused=unused.format(self.keys), detail=detail), cause=cause)

    def describe(self) -> str:
        where = translated(
            f"It stood at node {self.here}, after {_moves(self.moves)}.",
            nb=f"Den sto ved node {self.here}, etter {_moves(self.moves)}.",
        )
        if not self.latest:
            return where
        return where + translated(" Last moves: ", nb=" Siste trekk: ") + ", ".join(self.latest)

    def picture(self) -> Any:
        import sketch

        return sketch.draw(self, self.here if self.blamed is None else self.blamed)

    def _what_was_left(self) -> tuple[str, str]:
        """The first thing that the player could still have done, as a cause and as a sentence."""
        if not self.moves:
            return "never moved", translated(
                "it never left the entrance", nb="den forlot aldri inngangen"
            )
        if self.forest.exit in self.visited:
            self.blamed = self.forest.exit
            return "passed the exit", translated(
                f"it passed the exit, node {self.forest.exit}, and never called gaa_ut() there",
                nb=f"den gikk forbi utgangen, node {self.forest.exit}, uten å kalle gaa_ut() der",
            )
        seen = [self.forest.nodes[number] for number in self.forest.order if number in self.visited]
        for node in seen:
            if self.kinds[node.number] == "key":
                self.blamed = node.number
                return "left a key", translated(
                    f"it left the key at node {node.number} lying",
                    nb=f"den lot nøkkelen ved node {node.number} ligge",
                )
        for node in sorted(seen, key=lambda node: node.number in self.tried_locks):
            if PRICES.get(kind := self.kinds[node.number], self.keys + 1) <= self.keys:
                how = "never went back to" if node.number in self.tried_locks else "never tried"
                self.blamed = node.number
                return f"{how} a {kind}", translated(
                    f"it {how} the {kind} at node {node.number}",
                    nb=f"den {_word(how)} {_word(kind)} ved node {node.number}",
                )
        for node in seen:
            if self.kinds[node.number] not in ("stench", *PRICES):
                for child in (child for child in node.children if child not in self.visited):
                    side = "left" if child == node.left else "right"
                    cause = "missed a lone right path" if node.left is None else "missed a path"
                    self.blamed = node.number
                    return cause, translated(
                        f"it never went {side} from node {node.number}",
                        nb=f"den gikk aldri til {_word(side)} fra node {node.number}",
                    )
        return "stranded", translated(
            "it had too few keys for any lock that was left",
            nb="den hadde for få nøkler til låsene som var igjen",
        )


def _word(english: str) -> str:
    return translated(english, nb=NORWEGIAN[english])


def _moves(number: int) -> str:
    return translated("1 move" if number == 1 else f"{number} moves", nb=f"{number} trekk")
