"""Explains a wrong result by the few steps of a traced run that produced it.

It says only what the run did, and never guesses which of those steps is the faulty one.
"""

import ast
from collections.abc import Mapping
from typing import NamedTuple

from grader.common.language import _
from grader.common.syntax import Loop
from grader.explain import pitfalls, seeds, step_text
from grader.explain.slicing import Slicer, controls
from grader.explain.targets import Crash, Target
from grader.explain.trace import Step, Trace
from grader.model.listing import Listing, Place

_MAX_STEPS = 10  # With a heading and the line that the message quotes, that makes a dozen.
_MAX_STEPS_OF_CRASH = 5  # Its message has the calls already.


class Explanation(NamedTuple):
    """Lines to append to a message, and the index of the step at which a replay starts."""

    lines: list[str]
    start: int = 0


def explain(trace: Trace, target: Target, listing: Listing) -> Explanation:
    """At most a dozen lines. There are none if the trace proves nothing about the target."""
    found = seeds.find(trace, target)
    if not found.costs:
        return Explanation([])
    start = min(found.costs, key=found.costs.__getitem__)
    advice = pitfalls.find(trace, target, listing)
    if len(advice) > 1 or (advice and isinstance(target, Crash)):  # It names the very line.
        return Explanation(advice, start.index)
    slicer = Slicer(trace, found.clue)
    room = _MAX_STEPS_OF_CRASH if isinstance(target, Crash) else _MAX_STEPS - len(advice)
    steps = _choose(found.costs, slicer, room)
    if len(steps) < 2 and not (steps and (steps[0].writes or steps[0].call.caller)):
        return Explanation(advice, start.index)  # The message has quoted that line already.
    if isinstance(target, Crash) and all(step is start or _dullness(step) > 1 for step in steps):
        return Explanation([], start.index)
    heading = found.heading or _("This is how it came about:")
    lines = step_text.lines(steps, found.clue, listing)
    return Explanation([*advice, heading, *lines], start.index)


def _choose(starts: Mapping[Step, float], slicer: Slicer, room: int) -> list[Step]:
    """The nearest steps that say something, one for each line, in the order in which they ran."""
    costs = slicer.costs(starts)

    def rank(step: Step) -> float:
        return costs[step] + _dullness(step) - slicer.interest(step) / 2

    best: dict[Place, Step] = {}
    for step in sorted(costs, key=rank):
        if not isinstance(step.node, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom):
            best.setdefault(step.place, step)
    chosen = dict(list(best.items())[:room])
    settled: set[Place] = set()
    # Show a step under its own round and decisions. Only a seed's decision overrides those.
    headers = {
        place
        for place, step in chosen.items()
        if isinstance(step.node, ast.If | Loop) and step not in starts
    }
    for place in sorted(chosen, key=headers.__contains__):
        for step in [chosen[place], *controls(chosen[place])]:
            if step.place in chosen and step.place not in settled:
                chosen[step.place] = step
                settled.add(step.place)
    return sorted(chosen.values(), key=lambda step: step.index)


def _dullness(step: Step) -> float:
    """An extra cost for a line that only passes a value on, and so is seldom the faulty one."""
    old = {(read.name, read.value) for read in step.reads}
    match step.node:
        case ast.AugAssign() if step.writes and all(
            (write.name, write.value) in old and not write.identity for write in step.writes
        ):
            return 0.7  # It added nothing.
        case ast.Assign(value=ast.Name() | ast.Constant()) | ast.Expr() if (
            step.call.function == "__init__"
        ):
            return 2
        case ast.Return(ast.Name()) | ast.With() | ast.Try() | ast.Pass():
            return 2
        case ast.Assign(value=ast.List([]) | ast.Dict([]) | ast.Call(args=[], func=ast.Name())):
            return 2
        case ast.Assign(value=ast.Name()):
            return 0.5
        case ast.Assign([ast.Name()], ast.Call(args=arguments)) if step.calls:
            return 1.2 * all(isinstance(each, ast.Name) for each in arguments)
        case ast.Assign(value=ast.Constant()) | ast.For():
            return 0.7
    return 2 if step.call.function == "<module>" and step.call.part < 0 else 0
