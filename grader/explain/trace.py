"""Parses the execution trace that `tracer.py` writes into a tree of calls and steps.

Every value here is a `repr` string. All of it came from the submission, so it is untrusted.
"""

import ast
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal

import msgspec
from msgspec import Struct

from grader.common.syntax import Loop, lines_of, walk_without_expressions
from grader.model.listing import Listing, Place

_MAX_WATCHED = 12  # expressions in one statement
_MAX_DEPTH = 50  # calls


class Access(Struct, eq=False):
    """A variable, item or attribute that a step read or wrote.

    Each mutable object has one number for the whole run, so aliases have the same `identity`.
    A change in place, such as `names.append(n)`, is a write of `names` that `is_in_place`.
    """

    name: str  # as in the source: `n`, `self.total`, `grid[y][x]`
    value: str  # before the step for a read, after it for a write. "" if it can't be shown.
    identity: int = 0  # of the value. 0 for a number, a string or another immutable value.
    owner: int = 0  # the identity of the object that has this item or attribute. 0 for a variable.
    key: str = ""  # the item's index or key as a `repr`, or the attribute's name
    is_in_place: bool = False
    # Of a read: the last step that assigned it. For a parameter, that is the calling step.
    writer: "Step | None" = None


class Effect(Struct):
    """Something that a step did to the outside world, or to a picture in memory.

    print: `text` went to standard output.    write: `text` went to the file named `target`.
    world: `text` is a call such as `move('up')`, and `target` is its result.
    save: the picture `identity` was saved as the file `target`.
    paint: `rectangles` of the picture `identity` changed. Its first paint covers all of it.
    """

    kind: Literal["print", "write", "world", "save", "paint"]
    text: str = ""
    target: str = ""
    identity: int = 0
    rectangles: list[tuple[int, int, int, int, int]] = []  # x, y, width, height, 0xRRGGBB
    size: tuple[int, int] = (0, 0)  # the picture's width and height
    is_exact: bool = True  # False if earlier steps may have painted some of the rectangles


class Call(Struct, eq=False):
    """One call of a function of the student's, or the run of a whole program."""

    function: str
    arguments: dict[str, str]
    returned: str  # "" if it raised, or if the value is not plain data
    part: int  # which of the case's own statements was running, from 0
    caller: "Step | None"
    steps: list["Step"] = []
    is_whole: bool = True  # False if the trace was truncated before the call ended
    identities: dict[str, int] = {}  # of the arguments that are mutable
    returned_identity: int = 0

    def all_steps(self) -> Iterator["Step"]:
        """Its steps and those of nested calls, in order of completion."""
        for step in self.steps:
            for call in step.calls:
                yield from call.all_steps()
            yield step


class Step(Struct, eq=False, dict=True):
    """One execution of a statement, or of the header of an `if` or a loop."""

    call: Call
    place: Place
    node: ast.stmt
    before: dict[str, str]  # the expressions in it, such as `n` and `ls[i]`, with their values
    after: dict[str, str]
    calls: list[Call] = []
    entered: bool | None = None  # whether the body of its `if` or loop ran next, if that is known
    index: int = 0  # in `Trace.steps`
    reads: list[Access] = []
    writes: list[Access] = []
    # The `if` or loop header whose body it is in, or else the calling step.
    control: "Step | None" = None
    effects: list[Effect] = []
    round: int = 0  # of a loop's header: which round it starts, from 1
    # A fold is a loop's header that stands for this many rounds that were not recorded.
    # It has the reads, writes and effects of all of them.
    folded: int = 0

    @cached_property
    def changes(self) -> dict[str, str]:
        """The variables that it set, or whose content it changed."""
        assigned = set()
        if isinstance(self.node, ast.Assign | ast.AugAssign | ast.AnnAssign):
            stored = (node for node in ast.walk(self.node) if isinstance(node, ast.Name))
            assigned = {node.id for node in stored if isinstance(node.ctx, ast.Store)}
        return {
            name: value
            for name, value in self.after.items()
            if "[" not in name and (name in assigned or self.before.get(name) != value)
        }

    def is_inside(self, statement: ast.stmt) -> bool:
        return self.place.line in lines_of(statement)


class Trace(Struct, eq=False):
    """One run. A step comes before the steps of the calls that it makes.

    A module's top level is a call of "<module>". A comprehension is part of its statement.
    """

    steps: list[Step] = []
    calls: list[Call] = []  # those that no step of the student's made
    is_whole: bool = True  # False if steps are missing that no fold stands for

    def changes_to(self, identity: int, before: Step) -> list[Step]:
        """The earlier steps that changed an object in place, or set its items or attributes."""
        return [
            step
            for step in self.steps[: before.index]
            if any(
                write.owner == identity or (write.is_in_place and write.identity == identity)
                for write in step.writes
            )
        ]


def parse(notes: bytes, listing: Listing, files: Sequence[str]) -> Trace:
    """Parse the tracer's file. A malformed one gives a trace with no steps."""
    calls = read(notes, listing, files)
    return Trace([step for call in calls for step in call.all_steps()], calls)


def watched(listing: Listing, files: Sequence[str]) -> dict[tuple[int, int], Any]:
    """Tells the tracer what to watch: (file index, line) -> (first line, expressions)."""
    found = {}
    for number, file in enumerate(files):
        for first_line, statement in _statements(listing.tree(file)).items():
            parts = _own_parts(statement)
            expressions = {}
            for node in (node for part in parts for node in _outside_comprehensions(part)):
                if isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
                    encoded = _encoded(node)
                    if encoded:
                        expressions[ast.unparse(node)] = encoded
            kept = dict(list(expressions.items())[:_MAX_WATCHED])
            last_line = max((getattr(part, "end_lineno", 0) for part in parts), default=0)
            for line in range(first_line, max(first_line, last_line) + 1):
                found[number, line] = first_line, kept
    return found


def read(notes: bytes, listing: Listing, files: Sequence[str]) -> list[Call]:
    """Parse a trace into its top-level calls. A malformed trace gives an empty list."""
    statements = [_statements(listing.tree(file)) for file in files]
    try:
        noted = msgspec.json.decode(notes, type=_RawTrace)
        calls = [
            Call(call.function, call.arguments, call.returned or "", call.part, None)
            for call in noted.calls
        ]
        steps = []
        for step in noted.steps:
            file = noted.calls[step.call].file
            place, node = Place(step.line, files[file]), statements[file][step.line]
            steps.append(Step(calls[step.call], place, node, step.before, step.after))
            _append(steps[-1])
        for call, note in zip(calls, noted.calls, strict=True):
            if note.caller is not None:
                call.caller = steps[note.caller]
                call.caller.calls.append(call)
    except (ValueError, LookupError, RecursionError):
        return []
    if any(_is_too_deep(call) for call in calls):
        return []
    for call, note in zip(calls, noted.calls, strict=True):
        call.is_whole = noted.is_whole
        if not noted.is_whole and note.returned is None:  # Its last step or loop was cut off.
            call.steps = [step for run in list(runs(call.steps))[:-1] for step in run]
    return [call for call in calls if call.caller is None and call.steps]


def runs(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """Group the steps: a loop with all its iterations, and any other step alone."""
    run: list[Step] = []
    for step in steps:
        if run and isinstance(run[0].node, Loop) and step.is_inside(run[0].node):
            run.append(step)
            continue
        if run:
            yield run
        run = [step]
    if run:
        yield run


def rounds(run: Sequence[Step]) -> list[list[Step]]:
    """Split a loop from `runs` into iterations. Each begins with the loop's header."""
    found: list[list[Step]] = []
    for step in run:
        if step.node is run[0].node:
            found.append([])
        found[-1].append(step)
    return [steps for steps in found if steps[0].entered]


class _RawCall(Struct):
    """A call as the tracer serialized it. `caller` is the index of a step."""

    caller: int | None
    part: int
    file: int
    function: str
    arguments: dict[str, str]
    returned: str | None = None  # None if it had not ended


class _RawStep(Struct):
    """A step as the tracer serialized it. `call` is the index of a call."""

    call: int
    line: int
    before: dict[str, str]
    after: dict[str, str] = {}


class _RawTrace(Struct):
    """The schema of the trace file."""

    calls: list[_RawCall]
    steps: list[_RawStep]
    is_whole: bool = True


def _append(step: Step) -> None:
    """Add a step to its call, and record which branch the previous step took."""
    steps = step.call.steps
    if steps and isinstance(steps[-1].node, ast.If | Loop):
        head = steps[-1].node
        if head.body[0].lineno > head.lineno:
            steps[-1].entered = any(step.is_inside(statement) for statement in head.body)
    steps.append(step)


def _is_too_deep(call: Call) -> bool:
    for _level in range(_MAX_DEPTH):
        if call.caller is None:
            return False
        call = call.caller.call
    return True


def _statements(tree: ast.Module) -> dict[int, ast.stmt]:
    """Index statements by first line. If several start on one line, keep the outermost."""
    found: dict[int, ast.stmt] = {}
    for node in walk_without_expressions(tree):
        if isinstance(node, ast.stmt):
            found.setdefault(node.lineno, node)
    return found


def _own_parts(statement: ast.stmt) -> list[ast.AST]:
    """Its expressions, and any statement that shares its line."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return []
    return [
        part
        for part in ast.iter_child_nodes(statement)
        if isinstance(part, ast.expr) or getattr(part, "lineno", 0) == statement.lineno
    ]


def _outside_comprehensions(node: ast.AST) -> Iterator[ast.AST]:
    """Walk the tree but skip comprehensions, whose variables shadow the function's."""
    if isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
        yield from _outside_comprehensions(node.generators[0].iter)
    elif not isinstance(node, ast.Lambda):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _outside_comprehensions(child)


def _encoded(node: ast.AST) -> tuple[Any, ...] | None:
    """Serialize an expression for the tracer's `_evaluate`. None if it is unsupported."""
    match node:
        case ast.Name(name):
            return "name", name
        case ast.Constant(int(value) | str(value)):
            return "constant", value
        case ast.Attribute(owner, name):
            encoded = "attribute", _encoded(owner), ("constant", name)
            return encoded if all(encoded) else None
        case ast.UnaryOp(ast.USub(), operand):
            return _encoded(ast.BinOp(ast.Constant(0), ast.Sub(), operand))
        case ast.Subscript(left, right):
            operation = "index"
        case ast.BinOp(left, operator, right):
            operation = type(operator).__name__
        case _:
            return None
    both = _encoded(left), _encoded(right)
    return (operation, *both) if all(both) else None
