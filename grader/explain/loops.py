"""Describes the call stack and the enclosing loops of a case that was stopped."""

import ast
from collections.abc import Sequence

from grader.common.language import _, listed
from grader.common.syntax import Loop, lines_of
from grader.explain import crashes
from grader.model.listing import Listing, Place
from grader.sandbox.outcomes import Frame

_NON_MUTATING = {"print", "len", "int", "str", "abs", "range"}  # Calling these changes no variable.


def trail(stack: Sequence[Frame], listing: Listing) -> list[str]:
    """A traceback, outermost call first, with each call's enclosing loops before it."""
    if not stack or not listing.quote(stack[-1].place):
        return []
    steps: list[Frame] = []
    for frame in stack:
        for loop in _loops(frame, listing):
            head = Frame(Place(loop.lineno, frame.place.file), frame.function)
            if head != frame and head not in steps:
                steps.append(head)
        steps.append(frame)
    heading = _("It was running {place}:").format(place=listing.name(stack[-1].place))
    return [heading, *crashes.calls(steps, len(stack), listing, most=10)]


def advice(stack: Sequence[Frame], listing: Listing) -> str:
    """What to look for after a timeout. It depends on the kinds of loop that the case was in."""
    whiles = _whiles(stack, listing)
    for place, loop in whiles:
        unchanged = _unchanged_names(loop)
        if unchanged:
            message = _("Nothing in the loop at {place} changes {name}, so it never ends.")
            return message.format(place=listing.name(place), name=listed(unchanged))
    if whiles:
        return _(
            "Check that every round of the `while` loop brings its end nearer. "
            "If it does, it needs too many rounds for this input: look for a way with fewer."
        )
    is_in_a_loop = any(_loops(frame, listing) for frame in stack)
    if is_in_a_loop and len({frame.function for frame in stack}) == len(stack):
        return _(
            "Look at how many rounds these loops make for this input. "
            "Can one of them stop sooner, or skip what is already known?"
        )
    return _("Look for a loop that never ends, or for work that is done again and again.")


def blamed(stack: Sequence[Frame], listing: Listing) -> Place:
    """The `while` loop that `advice` is about, or else the line that was running."""
    if whiles := _whiles(stack, listing):
        return next((place for place, loop in whiles if _unchanged_names(loop)), whiles[-1][0])
    return stack[-1].place if stack else Place()


def _whiles(stack: Sequence[Frame], listing: Listing) -> list[tuple[Place, ast.While]]:
    """The `while` loops that were running, outermost first."""
    return [
        (Place(loop.lineno, frame.place.file), loop)
        for frame in stack
        for loop in _loops(frame, listing)
        if isinstance(loop, ast.While)
    ]


def _loops(frame: Frame, listing: Listing) -> list[Loop]:
    """The loops of the frame's own function that its line is in, outermost first."""
    found: list[Loop] = []
    for statement in listing.enclosing(frame.place):
        if isinstance(statement, ast.FunctionDef):
            found = []
        elif isinstance(statement, Loop):
            is_in_its_else = frame.place.line >= lines_of(statement.body[-1]).stop
            if not is_in_its_else:
                found.append(statement)
    return found


def _unchanged_names(loop: ast.While) -> list[str]:
    """The variables in a loop's condition, if it is certain that the loop can't change any."""
    ways_out = ast.Break | ast.Return | ast.Raise | ast.Yield | ast.YieldFrom | ast.Await
    ways_to_change = ast.Attribute | ast.Subscript | ast.AugAssign
    tested = {node.id for node in ast.walk(loop.test) if isinstance(node, ast.Name)} - _NON_MUTATING
    for node in ast.walk(loop):
        if isinstance(node, ways_out):
            return []
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") not in _NON_MUTATING:
            return []
        if isinstance(node, ast.Name) and node.id in tested and not isinstance(node.ctx, ast.Load):
            return []
        if isinstance(node, ways_to_change) and _may_change_an_object(node):
            return []
    return sorted(tested)


def _may_change_an_object(node: ast.Attribute | ast.Subscript | ast.AugAssign) -> bool:
    """`other += [1]` mutates a list in place, and the condition may use an alias of it."""
    if isinstance(node, ast.AugAssign):
        return not (isinstance(node.value, ast.Constant) and type(node.value.value) is int)
    return not isinstance(node.ctx, ast.Load)
