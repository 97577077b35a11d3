"""Names the beginner's mistakes that a trace can prove, which its steps alone don't make plain."""

import ast

from grader.common.language import _
from grader.explain import seeds
from grader.explain.clues import literal
from grader.explain.slicing import changed_objects
from grader.explain.step_text import as_called
from grader.explain.targets import Crash, Target, Value
from grader.explain.trace import Call, Step, Trace
from grader.model.listing import Listing


def find(trace: Trace, target: Target, listing: Listing) -> list[str]:
    if isinstance(target, Crash):
        return _missing_return(trace, target, listing)
    calls = seeds.calls_behind(trace, target) if isinstance(target, Value) else []
    if not (isinstance(target, Value) and calls and calls[-1].is_whole):
        return []
    lines = []
    is_inspected_later = target.part is not None and calls[-1].part < target.part
    if is_inspected_later and isinstance(target.got, list | dict | set):
        lines += _unchanged_argument(calls[-1], target, listing)
    skipped = [_skipped_item(calls[-1], item, listing) for item in target.items]
    return lines or next(filter(None, skipped), [])


def _missing_return(trace: Trace, target: Crash, listing: Listing) -> list[str]:
    """A crash on None that came from a call which ended without `return`."""
    for crashed in seeds.find(trace, target).costs:
        candidates = list(crashed.calls)
        for read in crashed.reads:
            if read.value == "None" and read.writer and read.writer.call is crashed.call:
                candidates += read.writer.calls[-1:]
        for call in map(_source_of, candidates):
            if call.function != "__init__" and call.ran_off_the_end(listing):
                message = _("{call} gave None, because it reached its end with no `return`.")
                return [message.format(call=as_called(call))]
    return []


def _source_of(call: Call) -> Call:
    """The innermost call whose return value this call returned unchanged."""
    for last in call.steps[-1:]:
        returns_a_call = isinstance(last.node, ast.Return) and isinstance(last.node.value, ast.Call)
        if returns_a_call and len(last.calls) == 1 and last.calls[0].returned == call.returned:
            return _source_of(last.calls[0])
    return call


def _unchanged_argument(call: Call, target: Value, listing: Listing) -> list[str]:
    """The call changed another object, and not the argument that it should change."""
    for name, given in call.arguments.items():
        rebinding = [step for step in call.steps if _rebinds(step, name)]
        is_unchanged = given == repr(target.got)
        new = [each.value for step in rebinding[-1:] for each in step.writes if each.name == name]
        if rebinding and (is_unchanged or repr(target.expected) in new):
            message = _(
                "{place} makes `{name}` the name of a new value, and the caller keeps the old one:"
            )
            place = rebinding[0].place
            lines = [
                message.format(place=listing.name(place).capitalize(), name=name),
                f"    {listing.quote(place)}",
            ]
            if isinstance(target.got, list):
                advice = _("To change the caller's list, write `{name}[:] = ...`.")
                lines.append(advice.format(name=name))
            return lines
        if is_unchanged:
            return [
                _("It is unchanged: {function} left it as it was.").format(function=call.function)
            ]
    return []


def _skipped_item(call: Call, item: object, listing: Listing) -> list[str]:
    """A loop skipped the item because its list shrank during iteration."""
    loops = {step.node: step for step in reversed(call.steps) if isinstance(step.node, ast.For)}
    for loop, first in loops.items():
        if not (isinstance(loop.iter, ast.Name) and isinstance(loop.target, ast.Name)):
            continue
        inside = [step for step in call.steps if step.is_inside(loop)]
        if inside[-1].node is not loop or any(step.folded for step in inside):
            continue  # It was left early, or some of its rounds are not known.
        heads = [step for step in inside if step.node is loop and step.entered]
        reached = [each.value for step in heads for each in step.writes].count(repr(item))
        for read in first.reads:
            items = literal(read.value) if read.name == loop.iter.id else None
            changes = [step for step in inside if read.identity in changed_objects(step)]
            if isinstance(items, list) and changes and reached < items.count(item):
                message = _(
                    "The loop at {loop} skipped {item}, because {place} changes the list while "
                    "the loop goes through it:"
                )
                place = changes[0].place
                places = {"loop": listing.name(first.place), "place": listing.name(place)}
                return [
                    message.format(item=repr(item), **places),
                    f"    {listing.quote(place)}",
                    _("Go through a copy instead: `{name}[:]`.").format(name=read.name),
                ]
    return []


def _rebinds(step: Step, name: str) -> bool:
    targets = step.node.targets if isinstance(step.node, ast.Assign) else []
    return any(getattr(target, "id", "") == name for target in targets)
