"""Formats the steps of an execution trace like a debugger: each line, with its values."""

import ast
import re
from collections.abc import Iterable, Sequence

from grader.common import text
from grader.common.language import _, ngettext
from grader.common.syntax import Loop
from grader.explain.clues import Clue
from grader.explain.slicing import controls, enclosing_round, is_part_of
from grader.explain.trace import Access, Call, Step
from grader.model.listing import Listing, Place

_MAX_VALUES = 5
_MAX_CALLS = 2
_MAX_COUNTED = 100  # executions of one condition
_MAX_INDENT = 5
_VALUE_WIDTH = 70
_ROUNDS_WIDTH = 24
_LONG = 24  # characters; a longer value is shown only once
_STRING_OR_COMMENT = re.compile(r"""('[^']*'|"[^"]*")|\s*#.*""")


def lines(steps: Sequence[Step], clue: Clue, listing: Listing) -> list[str]:
    """A line for each step, indented under the shown decisions and calls that it ran in."""
    found = []
    shown: set[str] = set()
    known_rounds = set(steps)  # the loop headers whose round has been named
    call = steps[0].call if steps and not steps[0].call.caller else None
    for step in steps:
        place = listing.name(step.place)
        if step.call is not call and step.call.function != "<module>":
            place = _("{place}, in {function}").format(place=place, function=step.call.function)
        call = step.call
        depth = min(_MAX_INDENT, sum(control in steps for control in controls(step)))
        code = text.shorten(_STRING_OR_COMMENT.sub(r"\1", listing.quote(step.place)), 100)
        notes = list(_remarks(step, shown, clue, listing))
        head = enclosing_round(step)
        if head and head not in known_rounds and not isinstance(step.node, Loop):
            known_rounds.add(head)
            notes.insert(0, _which_round(head, listing))
        remarks = "; ".join(filter(None, notes))
        found.append(f"{'  ' * (depth + 1)}{place}: {code}{'   # ' if remarks else ''}{remarks}")
    return found


def as_called(call: Call) -> str:
    arguments = call.arguments.items()
    shown = [
        value if 0 < len(value) <= _LONG else "..." for name, value in arguments if name != "self"
    ]
    return f"{call.function}({', '.join(shown)})"


def _remarks(step: Step, shown: set[str], clue: Clue, listing: Listing) -> Iterable[str]:
    written = {write.name for write in step.writes}
    if isinstance(step.node, ast.For):
        reads = [read for read in step.reads if read.name not in written]
        is_round = step.entered and not step.folded
        yield _values([*(step.writes if is_round else []), *reads], shown, clue)
    else:
        is_decision = isinstance(step.node, ast.If | ast.While)
        changed = {write.name for write in step.writes if write.is_in_place or write.identity}
        used = {read.name for read in step.reads} - (changed if _reads_itself(step) else written)
        yield _values(
            [read for read in step.reads if read.name in used],
            set() if is_decision else shown,
            clue,
        )
    results = [call for call in step.calls if call.returned and call.function != "__init__"]
    if len(results) <= _MAX_CALLS:
        for call in results:
            is_assigned = any(write.value == call.returned for write in step.writes)
            if not (is_assigned or (call.returned == "None" and isinstance(step.node, ast.Expr))):
                value = clue.shorten(call.returned, _VALUE_WIDTH)
                yield _("{call} returned {value}").format(call=as_called(call), value=value)
    for effect in step.effects[:_MAX_CALLS]:
        if effect.kind == "world" and not step.folded:
            call_text, value = text.shorten(effect.text, 40), text.shorten(effect.target, 40)
            if value not in ("", "None"):
                yield _("{call} returned {value}").format(call=call_text, value=value)
    if isinstance(step.node, Loop):
        yield _which_round(step, listing)
    elif isinstance(step.node, ast.If):
        yield from _outcome(step, listing)
    elif not (_is_constant(step) or _has_raised(step, listing)) and (
        changes := _values(step.writes, shown, clue)
    ):
        yield _("now {values}").format(values=changes)
        yield _other_rounds(step)
    if step is step.call.steps[-1] and _lacks_return(step.call, listing):
        yield _("then {function} ends with no `return`").format(function=step.call.function)
    if isinstance(step.node, ast.Return) and step is step.call.steps[-1] and not _is_constant(step):
        known = ["", *(read.value for read in step.reads), *(call.returned for call in results)]
        if step.call.returned not in known:
            value = clue.shorten(step.call.returned, _VALUE_WIDTH)
            yield _("it returns {value}").format(value=value)


def _outcome(step: Step, listing: Listing) -> Iterable[str]:
    """Which way an `if` went, and the `elif` that it skipped. Beginners expect both to run."""
    entered = _entered(step, listing)
    if entered is None:
        return
    executions = _executions(step)
    outcomes = [_entered(each, listing) for each in executions[: _MAX_COUNTED + 1]]
    if 2 < len(outcomes) <= _MAX_COUNTED and len(set(outcomes)) == 1:
        message = _("it is true, all {count} times")
        if not entered:
            message = _("it is false, all {count} times")
        yield message.format(count=len(outcomes))
    else:
        yield _("it is true") if entered else _("it is false")
    match step.node:
        case ast.If(orelse=[ast.If() as following]) if step.entered:
            place = Place(following.lineno, step.place.file)
            if listing.quote(place).startswith("elif"):
                yield _("so the `elif` at {place} is not tried").format(place=listing.name(place))


def _entered(step: Step, listing: Listing) -> bool | None:
    """Whether a header's body ran next. None if that is not known, or if the header raised."""
    call, node = step.call, step.node
    if _has_raised(step, listing):
        return None
    if step is call.steps[-1]:
        has_own_line = isinstance(node, ast.If | Loop) and node.body[0].lineno > node.lineno
        return False if has_own_line and call.returned else None
    return step.entered


def _has_raised(step: Step, listing: Listing) -> bool:
    """Whether it may have ended in an exception, and so not have had its effect."""
    steps = step.call.steps
    if step is steps[-1]:
        return bool(step.call.raised) or not step.call.is_whole
    following = steps[steps.index(step) + 1]
    for outer in listing.enclosing(step.place):
        if isinstance(outer, ast.Try) and any(map(step.is_inside, outer.body)):
            stays = any(map(following.is_inside, [*outer.body, *outer.orelse]))
            if following.is_inside(outer) and not stays:
                return True
    return False


def _lacks_return(call: Call, listing: Listing) -> bool:
    """Whether it ran off the end of a function that returns a value on another path."""
    if not call.ran_off_the_end(listing):
        return False
    last = call.steps[-1]
    functions = [
        each for each in listing.enclosing(last.place) if isinstance(each, ast.FunctionDef)
    ]
    nodes = (node for function in functions[-1:] for node in ast.walk(function))
    return any(isinstance(node, ast.Return) and node.value for node in nodes)


def _which_round(step: Step, listing: Listing) -> str:
    entered = _entered(step, listing)
    # A generator's rounds are counted anew each time that it is resumed.
    yields = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(step.node))
    if step.folded or entered is None or yields or not step.round:
        return ""
    if entered:
        return _("round {number}").format(number=step.round)
    count = step.round - 1
    message = ngettext("it ends after {count} round", "it ends after {count} rounds", count)
    return message.format(count=count)


def _other_rounds(step: Step) -> str:
    """The values of the loop's variable for which a line ran, if they are few."""
    heads = [enclosing_round(each) for each in _executions(step)]
    variables = [
        head.writes[0] for head in heads if head and isinstance(head.node, ast.For) and head.writes
    ]
    if len({head.control for head in heads if head}) > 1:  # They are of several runs of the loop.
        return ""
    values = ", ".join(variable.value or "?" for variable in variables)
    if len(variables) < max(2, len(heads)) or len(values) > _ROUNDS_WIDTH:
        return ""
    return _("it ran for {name} = {values}").format(name=variables[0].name, values=values)


def _executions(step: Step) -> list[Step]:
    """Every execution of its line in its call, or none if the trace may lack some."""
    if not step.call.is_whole or any(each.folded for each in step.call.steps):
        return []
    return [each for each in step.call.steps if each.node is step.node]


def _reads_itself(step: Step) -> bool:
    """Whether the old value of what it assigns is worth showing, as in `n += 1`."""
    return not isinstance(step.node, ast.Assign) or any(
        isinstance(node, ast.Name | ast.Attribute | ast.Subscript)
        and ast.unparse(node) == ast.unparse(step.node.targets[0])
        for node in ast.walk(step.node.value)
    )


def _is_constant(step: Step) -> bool:
    """Whether the line shows its own value, as `count = 0` does."""
    if not isinstance(step.node, ast.Assign | ast.Return):
        return False
    nodes = ast.walk(step.node.value or step.node)
    return not any(isinstance(node, ast.Name) for node in nodes)


def _values(accesses: Sequence[Access], shown: set[str], clue: Clue) -> str:
    """Format the values, omitting a long `names` if `names[i]` is shown, and adding to `shown`."""
    found: list[str] = []
    for access in accesses:
        has_part = any(is_part_of(each.name, access.name) and each.value for each in accesses)
        is_long = len(access.value) > _LONG
        is_holder = access.name == "self" or (has_part and (access.owner or access.is_in_place))
        if (is_holder and len(accesses) > 1) or access.value == repr(access.name):
            continue
        entry = f"{access.name} = {clue.shorten(access.value, _VALUE_WIDTH)}"
        if access.value and entry not in found and not (is_long and (has_part or entry in shown)):
            found.append(entry)
    shown.update(found[:_MAX_VALUES])
    return ", ".join(found[:_MAX_VALUES])
