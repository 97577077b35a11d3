"""Formats the steps of an execution trace like a debugger: each line, with its values."""

import ast
import re
from collections.abc import Sequence
from functools import lru_cache

from grader.common import text
from grader.common.language import _, ngettext
from grader.common.syntax import Loop
from grader.explain.trace import Call, Step, rounds, runs
from grader.model.listing import Listing, Place

_MAX_VALUES = 4
_MAX_CALLS = 3
_VALUE_WIDTH = 100
_ROUNDS_WIDTH = 24
_LONG = 24  # characters
_RECENT_STEPS = 6
_STRING_OR_COMMENT = re.compile(r"""('[^']*'|"[^"]*")|\s*#.*""")


def outline(steps: Sequence[Step], listing: Listing, *, untaken: bool = True) -> list[str]:
    """A line for each step that did something, and one for a whole loop.

    Without `untaken`, a condition that was false is left out.
    """
    lines = []
    open_ifs: list[Step] = []  # true conditions whose body is still running
    for run in runs(steps):
        first = run[0]
        while open_ifs and not first.is_inside(open_ifs[-1].node):
            lines += _skipped_elif(open_ifs.pop(), listing)
        if isinstance(first.node, Loop):
            lines += loop(run, listing)
        elif not _is_trivial(first) and (untaken or first.entered is not False):
            lines += one_step(first, listing)
        if untaken and first.entered and isinstance(first.node, ast.If):
            open_ifs.append(first)
    if steps and not isinstance(steps[-1].node, ast.Return | ast.If):
        for condition in reversed(open_ifs):
            lines += _skipped_elif(condition, listing)
    return lines


def one_iteration(steps: Sequence[Step], listing: Listing, *, untaken: bool = True) -> list[str]:
    return one_step(steps[0], listing) + indented(outline(steps[1:], listing, untaken=untaken))


def one_step(step: Step, listing: Listing) -> list[str]:
    """Format a step: its source line, the values it read and wrote, and its calls' results."""
    changes, remarks = step.changes, []
    used = {
        name: value
        for name, value in step.before.items()
        if name not in changes and not (changes and _is_long_and_recent(name, step))
    }
    if isinstance(step.node, ast.For):
        targets = loop_variables(step.node)
        used = {name: value for name, value in step.after.items() if name in targets}
        changes = {}
    if used:
        remarks.append(_values(used))
    if isinstance(step.node, ast.If | ast.While) and step.entered is not None:
        remarks.append(_("it is true") if step.entered else _("it is false"))
    if changes:
        remarks.append(_("now {values}").format(values=_values(changes)))
    if isinstance(step.node, ast.Return) and step.call.returned not in ("", *used.values()):
        is_constant = isinstance(step.node.value, ast.Constant)
        if not is_constant:
            remarks.append(_("it returns {value}").format(value=_truncate(step.call.returned)))
    lines = [_line(step.place, "; ".join(remarks), listing)]
    if len(step.calls) <= _MAX_CALLS:
        lines += indented([result_of(call, listing) for call in step.calls if _has_result(call)])
    return lines


def loop(run: Sequence[Step], listing: Listing, *, goes_on: bool = False) -> list[str]:
    """Summarize a loop: its iteration count, its final values, and any early exit.

    With `goes_on`, the steps cover only its first iterations.
    """
    head, count = run[0], len(rounds(run))
    counters = {name for step in run for name in loop_variables(step.node)}
    last_changes = {name: step for step in run for name in step.changes if name not in counters}
    remarks = []
    if not count:
        remarks.append(_values({k: v for k, v in head.before.items() if k not in counters}))
    if goes_on:
        remarks.append(
            ngettext("after {count} round", "after {count} rounds", count).format(count=count)
        )
    elif head.entered is not None:
        remarks.append(ngettext("{count} round", "{count} rounds", count).format(count=count))
    left = [
        f"{name} = {_truncate(step.changes[name])} ({_when(step, run, listing)})"
        for name, step in list(last_changes.items())[-_MAX_VALUES:]
    ]
    if left:
        remarks.append(_("now {values}").format(values=", ".join(left)))
    lines = [_line(head.place, "; ".join(filter(None, remarks)), listing)]
    if count and isinstance(run[-1].node, ast.Break | ast.Return):
        for step in rounds(run)[-1][1:][-2:]:
            lines += indented(one_step(step, listing))
    return lines


def as_called(call: Call) -> str:
    shown = [_truncate(value) or name for name, value in call.arguments.items() if name != "self"]
    return f"{call.function}({', '.join(shown)})"


def result_of(call: Call, listing: Listing) -> str:
    message = _("{call} returned {value}, at {place}")
    place = listing.name(call.steps[-1].place)
    return message.format(call=as_called(call), value=_truncate(call.returned), place=place)


@lru_cache(maxsize=256)  # It is called for each step of a trace.
def loop_variables(node: ast.stmt) -> Sequence[str]:
    if not isinstance(node, ast.For):
        return []
    return [name.id for name in ast.walk(node.target) if isinstance(name, ast.Name)]


def indented(lines: Sequence[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def is_lookup(call: Call) -> bool:
    """Whether the call only returned an item of a lookup table."""
    *earlier, last = call.steps
    returns_an_item = isinstance(last.node, ast.Return) and isinstance(
        last.node.value, ast.Subscript
    )
    return returns_an_item and all(map(_is_trivial, earlier))


def _skipped_elif(step: Step, listing: Listing) -> list[str]:
    """A line for the `elif` after a true condition. Beginners often expect both to run."""
    match step.node:
        case ast.If(orelse=[ast.If() as following]):
            place = Place(following.lineno, step.place.file)
            if listing.quote(place).startswith("elif"):
                remark = _("not tried, because {place} was true")
                return [_line(place, remark.format(place=listing.name(step.place)), listing)]
    return []


def _when(step: Step, run: Sequence[Step], listing: Listing) -> str:
    """The step's line, and the iterations in which it ran, if they were few."""
    place, counters = listing.name(step.place), loop_variables(run[0].node)
    if isinstance(run[0].node, ast.While):
        counters = [name for name in run[0].before if any(name in each.changes for each in run)][:1]
    with_it = [steps for steps in rounds(run) if any(each.node is step.node for each in steps)]
    values = [steps[0].after.get(counters[-1], "") for steps in with_it if counters]
    is_the_counter = counters and counters[-1] in step.changes
    if is_the_counter or not (values and all(values)) or len(", ".join(values)) > _ROUNDS_WIDTH:
        return place
    message = _("{place} ran for {name} = {values}")
    return message.format(place=place, name=counters[-1], values=", ".join(values))


def _is_long_and_recent(name: str, step: Step) -> bool:
    """Whether a long value was set a few lines up, where it has been shown already."""
    value, index = step.before[name], step.call.steps.index(step)
    recent = step.call.steps[max(0, index - _RECENT_STEPS) : index]
    return len(value) > _LONG and any(each.changes.get(name) == value for each in recent)


def _has_result(call: Call) -> bool:
    return bool(call.steps) and call.returned not in ("", "None")


def _is_trivial(step: Step) -> bool:
    """Whether the line needs no values to be understood, such as `count = 0`."""
    match step.node:
        case ast.Assign([ast.Subscript(slice=ast.Constant())], ast.Constant()):
            return True  # It fills in a table, as `names[3] = "three"` does.
        case ast.Assign(value=ast.Constant(constant)) if constant and step.before:
            return False  # It overwrites an earlier value.
        case ast.Assign(value=value):
            is_constant = not any(isinstance(node, ast.Name) for node in ast.walk(value))
            return is_constant and isinstance(step.node.targets[0], ast.Name)
        case ast.Expr(ast.Call(ast.Name("print"))):
            return not step.calls
        case ast.Expr():
            return not (step.changes or step.calls)
    telling = ast.If | ast.Return | ast.AugAssign | ast.AnnAssign | ast.Delete | ast.Continue
    return not isinstance(step.node, telling | ast.Break | ast.Raise)


def _line(place: Place, remark: str, listing: Listing) -> str:
    code = _STRING_OR_COMMENT.sub(r"\1", listing.quote(place))
    line = f"{listing.name(place)}: {text.shorten(code, 80)}"
    return f"{line}   # {remark}" if remark else line


def _values(values: dict[str, str]) -> str:
    """Format the values, omitting `names` if `names[i]` is shown."""
    indexed = {name.partition("[")[0] for name in values if "[" in name}
    shown = [
        f"{name} = {_truncate(value)}" for name, value in values.items() if name not in indexed
    ]
    return ", ".join(shown[:_MAX_VALUES])


def _truncate(value: str) -> str:
    return text.shorten(value, _VALUE_WIDTH)
