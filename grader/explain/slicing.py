"""A backward dynamic slice of a trace: the steps that a result depends on, nearest first.

A step depends on those that made the values it read, on the calls it made, on the decision that
let it run, and on earlier decisions that could have changed its values or jumped past it. Each
such link has a cost, which is lower if the link has to do with the wrong value.
"""

import ast
import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache

from grader.common.syntax import Loop
from grader.explain.clues import Clue, is_close
from grader.explain.trace import Access, Call, Step, Trace
from grader.model.listing import Place

_MAX_COST = 6
_MAX_VISITED = 300
_MAX_CANDIDATES = 400  # the latest steps among which one link is chosen

Link = tuple[Step, float]


class Slicer:
    """Follows dependencies in one trace, guided by one clue."""

    def __init__(self, trace: Trace, clue: Clue) -> None:
        self._trace = trace
        self._clue = clue
        self.interest = cache(self._interest)
        self._simple_values = cache(_simple_values)
        self._executions: dict[Call, dict[ast.stmt, list[Step]]] = {}
        self._changes: dict[int, list[Step]] = defaultdict(list)  # by an object's identity
        for step in trace.steps:
            for identity in changed_objects(step):
                self._changes[identity].append(step)

    def costs(self, seeds: Mapping[Step, float]) -> dict[Step, float]:
        """The cheapest way back from a seed to each step, by Dijkstra's algorithm."""
        steps = self._trace.steps
        # An entry is a cost, a step's index (negated, for the latest first), and where it was from.
        queue = [(cost, -step.index, len(steps)) for step, cost in seeds.items()]
        heapq.heapify(queue)
        found: dict[Step, float] = {}
        visits: dict[Place, int] = defaultdict(int)
        while queue and len(found) < _MAX_VISITED:
            cost, negated, reached_from = heapq.heappop(queue)
            step = steps[-negated]
            if step in found or cost > _MAX_COST:
                continue
            found[step] = cost
            visits[step.place] += 1
            if visits[step.place] > 4:  # Other rounds of a loop lead to the same lines.
                continue
            for source, price in self._links(step, reached_from):
                limit = step.index if source.index < step.index else len(steps)
                heapq.heappush(queue, (cost + price, -source.index, limit))
        return found

    def _interest(self, step: Step) -> float:
        """How much more than other executions of its line this one is worth showing."""
        added = any(
            self._clue.count_in(write.value) != self._clue.count_in(read.value)
            for write in step.writes
            for read in step.reads
            if read.name == write.name
        )
        score = self._clue.match(step) + 0.5 * added + 0.4 * is_close(step)
        return score - 0.5 * bool(step.folded)

    def _one_per_line(self, steps: Sequence[Step], user: Step) -> list[Step]:
        """Of each line, the execution that has the most to do with `user`, or else the last."""
        wanted = self._simple_values(user)
        best: dict[Place, tuple[float, Step]] = {}
        for step in steps[-_MAX_CANDIDATES:]:
            score = self.interest(step) + 0.7 * len(wanted & self._simple_values(step))
            if score >= best.get(step.place, (score,))[0]:
                best[step.place] = score, step
        return [step for _score, step in best.values()]

    def _links(self, step: Step, reached_from: int) -> Iterator[Link]:
        for read in step.reads:
            yield from self._sources(step, read)
        ends = [call.steps[-1] for call in step.calls if call.steps]
        for end in self._one_per_line([end for end in ends if end.index < reached_from], step):
            is_decisive = isinstance(step.node, ast.If) or self._clue.count_in(end.call.returned)
            yield end, 0.1 if is_decisive else 0.5
        # A line such as `return False` has no values, so only decisions can explain it.
        weight = 1 if step.reads or step.calls else 0.3
        if any(self._clue.count_in(read.value) for read in step.reads):
            weight = 1.5  # It was given the wrong value, so the cause is further back.
        if step.control:
            yield step.control, 0.6 * weight if step.control.call is step.call else 1.5
        for decision in self._bypassed(step):
            yield decision, weight * max(0.6, 1.1 - self.interest(decision))

    def _sources(self, step: Step, read: Access) -> Iterator[Link]:
        """The step that assigned a value, and those that changed it in place."""
        parts = [each for each in step.reads if is_part_of(each.name, read.name)]
        if any(each.writer or each.identity for each in parts):  # `self.n` says more than `self`.
            if read.writer:
                yield read.writer, 2
            return
        # A step that has the wrong value, or computed it, leads on to what it was made from.
        price: float = 1
        if self._clue.count_in(read.value):
            price = 0.5
        elif any(each.value == self._clue.written != "" for each in step.reads):
            price = 1.6
        elif any(write.value == self._clue.written != "" for write in step.writes):
            price = 0.6
        if read.writer:
            # An argument that has nothing to do with the wrong value was probably right.
            is_argument = read.writer is step.call.caller
            yield read.writer, price + 0.5 if is_argument and price >= 1 else price
        changes = self._changes.get(read.identity, [])
        for change in self._one_per_line(changes[: _count_before(changes, step)], step):
            yield change, max(0.2, price - self.interest(change) / 2)

    def _bypassed(self, step: Step) -> Iterator[Step]:
        """Earlier decisions in its call with a branch that jumps, or changes what it reads."""
        if step.call not in self._executions:
            self._executions[step.call] = defaultdict(list)
            for each in step.call.steps:
                self._executions[step.call][each.node].append(each)
        names = {read.name for read in step.reads}
        loop = enclosing_round(step)
        for node, executions in self._executions[step.call].items():
            if not isinstance(node, (ast.If, Loop)) or step.is_inside(node):
                continue
            jumps, changed = _side_effects(node)
            earlier = executions[: _count_before(executions, step)]
            if earlier and (jumps or changed & names or step is step.call.steps[-1]):
                is_same_round = loop and earlier[-1].index > loop.index
                yield from earlier[-1:] if is_same_round else self._one_per_line(earlier, step)


def changed_objects(step: Step) -> set[int]:
    """The identities of the objects that a step changed, and of those that it reached them by."""
    found = set()
    for write in step.writes:
        if write.owner or write.is_in_place:
            found |= {write.owner, write.identity if write.is_in_place else 0}
            found |= {read.identity for read in step.reads if is_part_of(write.name, read.name)}
    return found - {0}


def is_part_of(name: str, whole: str) -> bool:
    """Whether an expression is an item or an attribute of another, as `a[i]` is of `a`."""
    return name.startswith((f"{whole}[", f"{whole}."))


def controls(step: Step) -> Iterable[Step]:
    """The decisions and calls that a step ran under, innermost first."""
    while step.control and step.control.index < step.index:
        step = step.control
        yield step


def enclosing_round(step: Step) -> Step | None:
    """The header that began the innermost round, in the step's own call, that it is in."""
    for control in controls(step):
        if control.call is not step.call:
            break
        if isinstance(control.node, Loop) and control.node is not step.node:
            return control
    return None


def _simple_values(step: Step) -> set[tuple[str, str]]:
    """The numbers, strings and tuples that a step had. One with the same name counts twice."""
    accesses = [each for each in [*step.reads, *step.writes] if each.value and not each.identity]
    values = [each.value for each in accesses] + [call.returned for call in step.calls[:3]]
    return {(each.name, each.value) for each in accesses} | {("", value) for value in values}


def _count_before(steps: Sequence[Step], step: Step) -> int:
    return bisect_left(steps, step.index, key=lambda each: each.index)


@lru_cache(maxsize=256)
def _side_effects(statement: ast.stmt) -> tuple[bool, set[str]]:
    """Whether a statement has a jump in it, and the expressions that it may assign or change."""
    jumps, changed = False, set()
    for node in ast.walk(statement):
        match node:
            case ast.Return() | ast.Break() | ast.Continue() | ast.Raise():
                jumps = True
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                changed.add(ast.unparse(node))
            case ast.Subscript(owner, ctx=ast.Store() | ast.Del()) | ast.Expr(
                ast.Call(ast.Attribute(owner))
            ):
                changed |= {ast.unparse(owner), ast.unparse(owner).partition("[")[0]}
    return jumps, changed
