"""Chooses the steps of a traced run that show where a wrong result came from.

It says only what the run did, and never guesses which of those steps is the faulty one.
"""

import ast
from collections.abc import Iterator, Sequence
from functools import lru_cache

from grader.common.language import _
from grader.common.syntax import Loop
from grader.explain import retelling
from grader.explain.retelling import as_called, indented
from grader.explain.trace import Call, Step, rounds, runs
from grader.model.listing import Listing, Place

_MAX_LINES = 14
_ENOUGH_CONTEXT = 8  # lines of an object's history

Handling = Call | list[Step]  # a call or a loop iteration that processed an item


def of_value(calls: Sequence[Call], expected: object, got: object, listing: Listing) -> list[str]:
    """Explain how the case's last call computed `got`."""
    call = calls[-1]
    if "self" in call.arguments:  # An object's state comes from all its earlier calls too.
        steps = [step for each in calls if "self" in each.arguments for step in each.steps]
        lines = retelling.outline(steps, listing)[-_ENOUGH_CONTEXT:]
        return _with_heading(_("These lines ran last:"), lines)
    if isinstance(expected, str) and isinstance(got, str):
        step = _first_wrong_piece(call, expected, got)
        if step and step.call.caller and retelling.is_lookup(step.call):
            # The bug is more likely in how the caller chose the key.
            return _leading_to(step.call.caller, listing, untaken=True)
        if step:
            return _leading_to(step, listing, untaken=False)
    source = _source_of(call)
    if source.returned != repr(got) and source.returned == call.returned == "None":
        return []
    if len(source.steps) == 1 and source is call and not source.steps[0].calls:
        return []  # The message has quoted that line already.
    if isinstance(got, str):  # The string's end is missing, so show the last iterations.
        return _leading_to(source.steps[-1], listing, untaken=False, last_iterations=2)
    return _leading_to(source.steps[-1], listing, untaken=True)


def of_item(call: Call, item: object, listing: Listing) -> list[str]:
    """Explain what a call did with an item that is missing from its result, or is extra."""
    written = repr(item)
    handling = list(_handling(call, written)) or _range_rounds(call, written)
    lines = []
    for each in handling:
        if isinstance(each, Call):
            lines.append(retelling.result_of(each, listing))
        else:
            lines += retelling.one_iteration(each, listing)
    for inner in _calls_given(handling, written):
        _expand_call(inner, lines, listing)
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES // 2 : -_MAX_LINES // 2] = ["..."]
    heading = _("This is what your code did with {item}:").format(item=written)
    return _with_heading(heading, lines) + _skipped(call, written, listing)


def of_argument(call: Call, expected: object, got: object, listing: Listing) -> list[str]:
    """Explain that the call mutated another object, not the argument that it should mutate."""
    for name, given in call.arguments.items():
        rebinding = [step for step in call.steps if _rebinds(step, name)]
        is_unchanged = given == repr(got)
        if rebinding and (is_unchanged or rebinding[-1].after.get(name) == repr(expected)):
            message = _(
                "{place} makes `{name}` the name of a new value, and the caller keeps the old one:"
            )
            place = rebinding[0].place
            lines = [
                message.format(place=listing.name(place).capitalize(), name=name),
                f"    {listing.quote(place)}",
            ]
            if isinstance(got, list):
                advice = _("To change the caller's list, write `{name}[:] = ...`.")
                lines.append(advice.format(name=name))
            return lines
        if is_unchanged:
            message = _("It is unchanged: {function} left it as it was.")
            return [message.format(function=call.function)]
    return []


def of_print(
    calls: Sequence[Call], places: Sequence[Place], index: int, listing: Listing
) -> list[str]:
    """Explain the printed line at `index`. `places` has each line's `print` location."""
    place = places[index]
    steps = [step for call in calls for step in call.all_steps() if step.place == place]
    if len(steps) not in (1, places.count(place)):  # Which of them printed that line is not known.
        return []
    step = steps[0] if len(steps) == 1 else steps[places[:index].count(place)]
    return _leading_to(step, listing, untaken=False) if step.before else []


def of_none(calls: Sequence[Call], place: Place, listing: Listing) -> list[str]:
    """Explain a crash on None that came from a call which ended without `return`."""
    crashed = [step for step in calls[-1].all_steps() if step.place == place]
    crashed = [step for step in crashed if step is step.call.steps[-1] and not step.call.returned]
    if not crashed:
        return []
    candidates = list(crashed[0].calls)
    for name, value in crashed[0].before.items():
        setters = [step for step in crashed[0].call.steps[:-1] if name in step.changes]
        if value == "None" and setters:
            candidates += setters[-1].calls[-1:]
    for call in candidates:
        last = _source_of(call).steps[-1] if call.steps else None
        if last and call.returned == "None" and not isinstance(last.node, ast.Return):
            message = _("{call} gave None, because it reached its end with no `return`.")
            return [message.format(call=as_called(last.call))]
    return []


def _with_heading(heading: str, lines: Sequence[str]) -> list[str]:
    return [heading, *indented(lines)] if lines else []


def _source_of(call: Call) -> Call:
    """The innermost call whose return value this call returned unchanged."""
    match call.steps[-1].node:
        case ast.Return(ast.Call()):
            makers = call.steps[-1:]
        case ast.Return(ast.Name(name)):
            makers = [step for step in call.steps if name in step.changes][-1:]
        case _:
            return call
    for step in makers:
        is_one_call = isinstance(step.node, ast.Return | ast.Assign) and len(step.calls) == 1
        if is_one_call and step.calls[0].steps and step.calls[0].returned == call.returned:
            return _source_of(step.calls[0])
    return call


def _leading_to(
    step: Step, listing: Listing, *, untaken: bool, last_iterations: int = 1
) -> list[str]:
    """Format the step and the earlier steps of its call, with its loop iteration in full.

    If `last_iterations` is over 1, expand that many of the last loop, even a finished one.
    """
    call = step.call
    earlier = list(runs(call.steps[: call.steps.index(step) + 1]))
    loops = [run for run in earlier if isinstance(run[0].node, Loop) and rounds(run)]
    spelt_out = loops[-1] if loops and (last_iterations > 1 or loops[-1] is earlier[-1]) else None
    lines = []
    for run in earlier:
        if run is spelt_out:
            every = rounds(run)
            summed_up = [each for steps in every[:-last_iterations] for each in steps]
            if summed_up:
                lines += retelling.loop(summed_up, listing, goes_on=True)[:1]
            for steps in every[-last_iterations:]:
                lines += retelling.one_iteration(steps, listing, untaken=untaken)
        elif run[-1] is not step:
            lines += retelling.outline(run, listing, untaken=untaken)
    own = retelling.one_step(step, listing)
    if not any(line.strip() == own[0] for line in lines[-len(own) :]):
        lines += indented(own) if spelt_out is earlier[-1] else own
    for inner in (inner for run in earlier if run[0] is not step for inner in run[0].calls):
        if any(isinstance(each.node, Loop) for each in inner.steps):
            _expand_call(inner, lines, listing)
    if len(lines) > _MAX_LINES:
        lines[: 1 - _MAX_LINES] = ["..."]
    heading = _("This is how it came about, in {call}:").format(call=as_called(call))
    if call.function == "<module>":
        heading = _("This is how it came about:")
    if not call.caller:
        return _with_heading(heading, lines)
    called = _("That call came from {place}:").format(place=listing.name(call.caller.place))
    return [*_with_heading(heading, lines), called, f"    {listing.quote(call.caller.place)}"]


def _first_wrong_piece(call: Call, expected: str, got: str) -> Step | None:
    """The first step to build a substring of `got` that has the error and isn't in `expected`."""
    fault = 0
    while fault < min(len(expected), len(got)) and expected[fault] == got[fault]:
        fault += 1
    joined_wrongly = set()
    for step in call.all_steps():
        made = [] if isinstance(step.node, Loop) else list(step.changes.values())
        if step is step.call.steps[-1]:
            made.append(step.call.returned)
        for piece in map(_as_text, made):
            start = got.find(piece, max(0, fault - len(piece) + 1))
            if piece in expected or not 0 <= start <= fault or piece in joined_wrongly:
                continue
            # A helper's result may be right in itself, and wrong only before what follows it.
            is_helpers = step.call is not call and piece == _as_text(step.call.returned)
            if is_helpers and start + len(piece) == fault + 1 < len(got):
                joined_wrongly.add(piece)
            elif len(piece) > min(1, fault):
                return step
    return None


def _as_text(written: str) -> str:
    """A string, or a list of strings joined. Any other value gives ""."""
    if not written.startswith(("'", '"', "['", '["')):
        return ""
    try:
        return "".join(ast.literal_eval(written[:1000]))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ""


def _handling(call: Call, item: str) -> Iterator[Handling]:
    """Each loop's first iteration that processes the item, and other calls that receive it."""
    for run in runs(call.steps):
        if isinstance(run[0].node, Loop):
            yield from [steps for steps in rounds(run) if item in _subjects(steps)][:1]
            continue
        given = [inner for inner in run[0].calls if list(inner.arguments.values())[:1] == [item]]
        if given and given[0].steps and given[0].returned:
            yield given[0]
        elif len(run[0].calls) == 1:
            yield from _handling(run[0].calls[0], item)


def _calls_given(handling: Sequence[Handling], item: str) -> list[Call]:
    """The calls that had the item as an argument: each once, and the latest first."""
    calls = []
    for each in handling:
        if isinstance(each, Call):
            calls.append(each)
        else:
            calls += [call for step in each for call in step.calls]
    given = {as_called(call): call for call in calls if item in call.arguments.values()}
    return [call for call in reversed(given.values()) if call.steps]


def _expand_call(call: Call, lines: list[str], listing: Listing) -> None:
    """If there is room, insert a call's steps under the line that shows its result."""
    result, inside = retelling.result_of(call, listing), retelling.outline(call.steps, listing)
    for index, line in enumerate(lines):
        if line.strip() == result and len(lines) + len(inside) <= _MAX_LINES:
            margin = line.removesuffix(result)
            lines[index + 1 : index + 1] = [margin + each for each in indented(inside)]
            return


def _subjects(steps: Sequence[Step]) -> list[str]:
    """The item an iteration processes: its `for` value, or else the first that it looks up."""
    head = steps[0]
    if isinstance(head.node, ast.For) and not _is_range_loop(head, head.node):
        return [head.after.get(retelling.loop_variables(head.node)[-1], "")]
    return [value for step in steps for name, value in step.before.items() if "[" in name][:1]


def _is_range_loop(head: Step, loop: ast.For) -> bool:
    """Whether the loop iterates over a range, and not over the items themselves."""
    source = _iterable_of(loop)
    is_range = "range(" in source or head.before.get(source, "").startswith("range(")
    return is_range or not retelling.loop_variables(loop)


@lru_cache(maxsize=64)  # It is called for each iteration of the loop.
def _iterable_of(loop: ast.For) -> str:
    return ast.unparse(loop.iter)


def _range_rounds(call: Call, item: str) -> list[Handling]:
    """The iteration of `for n in range(...)` where n was the item, if the loop collects n."""
    for run in runs(call.steps):
        for name in retelling.loop_variables(run[0].node):
            is_index = any(f"{name}]" in each for step in run for each in step.before)
            for steps in rounds(run):
                if steps[0].after.get(name) == item and not is_index:
                    return [steps]
    return []


def _skipped(call: Call, item: str, listing: Listing) -> list[str]:
    """Explain a loop that skipped the item because its list shrank during iteration."""
    for run in runs(call.steps):
        head = run[0].node
        if not (isinstance(head, ast.For) and isinstance(head.iter, ast.Name)):
            continue
        items = _as_items(run[0].before.get(head.iter.id, ""))
        reached = [_subjects(steps)[:1] for steps in rounds(run)]
        ran_out = run[-1].node is head
        if not ran_out or reached.count([item]) >= items.count(item):
            continue
        content = run[0].before[head.iter.id]
        for step in run:
            if any(step.before.get(name) == content for name in step.changes if step.node != head):
                message = _(
                    "The loop at {loop} skipped {item}, because {place} changes the list while "
                    "the loop goes through it:"
                )
                places = {"loop": listing.name(run[0].place), "place": listing.name(step.place)}
                advice = _("Go through a copy instead: `{name}[:]`.").format(name=head.iter.id)
                quoted = f"    {listing.quote(step.place)}"
                return [message.format(item=item, **places), quoted, advice]
    return []


def _as_items(written: str) -> list[str]:
    """Parse a list's `repr` into the `repr` of each item. Other values have no items."""
    try:
        value = ast.literal_eval(written[:1000])
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return []
    return [repr(item) for item in value] if isinstance(value, list) else []


def _rebinds(step: Step, name: str) -> bool:
    if not isinstance(step.node, ast.Assign):
        return False
    return any(getattr(target, "id", "") == name for target in step.node.targets)
