"""Parses the execution trace that `tracer.py` writes into a tree of calls and steps.

Every value here is a `repr` string. All of it came from the submission, so it is untrusted.
"""

import ast
from collections.abc import Iterator, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, Literal

import msgspec
from msgspec import Struct

from grader.common.syntax import Loop, lines_of, walk_without_expressions
from grader.explain import watching
from grader.model.listing import Listing, Place

_MAX_DEPTH = 50  # calls
_Decision = ast.If | Loop
_Header = _Decision | ast.Match
_object = attrgetter("name", "identity")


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
    raised: str = ""  # the class of the exception that ended it

    def all_steps(self) -> Iterator["Step"]:
        """Its steps and those of nested calls, in order of completion."""
        for step in self.steps:
            for call in step.calls:
                yield from call.all_steps()
            yield step

    def ran_off_the_end(self, listing: Listing) -> bool:
        """Whether it is certain that it gave None without running a `return`.

        A `return` has no step of its own if it shares a line, as in `if x: return y`.
        It is not the last step if a `finally` runs after it.
        """
        if self.returned != "None" or not self.steps:
            return False
        last = self.steps[-1]
        tree = listing.tree(last.place.file)
        by_line = watching.statements(tree)
        lines = {line for line, statement in by_line.items() if statement is last.node}
        for each in listing.enclosing(last.place):
            if isinstance(each, ast.Try | ast.TryStar) and any(map(last.is_inside, each.finalbody)):
                lines.update(lines_of(each))
        returns = (node for node in walk_without_expressions(tree) if isinstance(node, ast.Return))
        return not any(node.lineno in lines for node in returns)


class Step(Struct, eq=False):
    """One execution of a statement, or of the header of an `if` or a loop."""

    call: Call
    place: Place
    node: ast.stmt
    after: dict[str, str] = {}  # the variables in it, with their values when it ended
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

    def is_inside(self, statement: ast.stmt) -> bool:
        return statement.lineno <= self.place.line <= (statement.end_lineno or statement.lineno)


class Trace(Struct, eq=False):
    """One run. A step comes before the steps of the calls that it makes.

    A module's top level is a call of "<module>". A comprehension is part of its statement.
    """

    steps: list[Step] = []
    calls: list[Call] = []  # those that no step of the student's made
    is_whole: bool = True  # False if steps are missing that no fold stands for


def watched(listing: Listing, files: Sequence[str]) -> dict[int, Any]:
    """Tells the tracer what to watch, by a file's index and then by a line."""
    return {number: watching.by_line(listing.tree(file)) for number, file in enumerate(files)}


def parse(notes: bytes, listing: Listing, files: Sequence[str]) -> Trace:
    """Parse the tracer's file. A malformed one gives a trace with no steps."""
    try:
        return _Parser(msgspec.json.decode(notes, type=_RawTrace), listing, files).parse()
    except (ValueError, LookupError, RecursionError):
        return Trace()


class _RawCall(Struct):
    """A call as the tracer serialized it. `caller` is the index of a step."""

    caller: int | None
    scope: int  # the call whose variables it has: itself, or a generator's first call
    part: int
    file: int
    function: str
    arguments: dict[str, str]
    identities: dict[str, int]
    returned: str | None = None  # None if it had not ended
    identity: int = 0
    raised: str = ""


class _RawValue(Struct, array_like=True, gc=False):
    """An expression's value. The `key` of a variable is its scope, such as "local"."""

    name: str
    text: str
    identity: int
    owner: int
    key: str
    length: int


class _RawStep(Struct):
    """A step as the tracer serialized it. It holds the indexes of a call and of values."""

    call: int
    line: int
    effects: list[Effect]
    before: list[int] = []
    after: list[int] = []
    round: int = 0
    folded: int = 0


class _RawTrace(Struct):
    """The schema of the trace file."""

    calls: list[_RawCall]
    steps: list[_RawStep]
    values: list[_RawValue]
    is_whole: bool


class _Parser:
    """Builds the records, and links each read to its writer and each step to its control."""

    def __init__(self, raw: _RawTrace, listing: Listing, files: Sequence[str]) -> None:
        self._raw = raw
        self._statements = [watching.statements(listing.tree(file)) for file in files]
        self._place = cache(lambda line, file: Place(line, files[file]))
        self._steps: list[Step] = []
        self._calls = [self._call(call) for call in raw.calls]
        self._writes: dict[object, tuple[Step, _RawValue]] = {}  # the last one, by location
        self._cell_scopes: dict[str, int] = {}  # whose variable an inner function means by a name
        self._headers: dict[int, list[Step]] = {}  # the open `if`s and loops of each scope
        self._unfinished: list[tuple[Step, _RawStep]] = []  # the running step of each open call

    def parse(self) -> Trace:
        for raw in self._raw.steps:
            self._add_step(raw)
        while self._unfinished:
            self._add_writes(*self._unfinished.pop())
        top_level = [call for call in self._calls if call.caller is None and call.steps]
        return Trace(self._steps, top_level, self._raw.is_whole)

    def _call(self, raw: _RawCall) -> Call:
        call = Call(raw.function, raw.arguments, raw.returned or "", raw.part, None)
        call.is_whole = self._raw.is_whole or raw.returned is not None
        call.identities = {name: number for name, number in raw.identities.items() if number}
        call.returned_identity, call.raised = raw.identity, raw.raised
        return call

    def _add_step(self, raw: _RawStep) -> None:
        call, raw_call = self._calls[raw.call], self._raw.calls[raw.call]
        if not call.steps and raw_call.caller is not None:
            call.caller = self._steps[raw_call.caller]
            call.caller.calls.append(call)
        # A step's writes take effect when it ends, which is after those of the calls that it made.
        while self._unfinished and self._unfinished[-1][0] is not call.caller:
            self._add_writes(*self._unfinished.pop())
        if len(self._unfinished) > _MAX_DEPTH or (call.caller and not self._unfinished):
            raise ValueError("The calls are not nested as the tracer nests them.")
        node = self._statements[raw_call.file][raw.line]
        step = Step(call, self._place(raw.line, raw_call.file), node, index=len(self._steps))
        step.effects, step.round, step.folded = raw.effects, raw.round, raw.folded
        loaded = watching.uses(node, raw.folded != 0).loaded
        for index in raw.before:
            if (value := self._raw.values[index]).name in loaded:
                step.reads.append(self._read(value, raw_call))
        self._add_control(step, self._headers.setdefault(raw_call.scope, []))
        call.steps.append(step)
        self._steps.append(step)
        self._unfinished.append((step, raw))

    def _add_control(self, step: Step, headers: list[Step]) -> None:
        """Find the step's control, and record which branch the previous step took."""
        if step.call.steps:
            last = step.call.steps[-1]
            if isinstance(last.node, _Decision) and last.node.body[0].lineno > last.place.line:
                last.entered = bool(last.folded) or any(map(step.is_inside, last.node.body))
        while headers and (headers[-1].node is step.node or not step.is_inside(headers[-1].node)):
            headers.pop()
        step.control = headers[-1] if headers else step.call.caller
        if isinstance(step.node, _Header):
            headers.append(step)

    def _read(self, value: _RawValue, call: _RawCall) -> Access:
        access = _access(value)
        location = self._location(value, call)
        if last := self._writes.get(location):
            step, written = last
            # If the value differs, something that the trace doesn't show has set it since.
            if (written.identity or written.text) == (value.identity or value.text):
                access.writer = step
        elif location[1] == "local":
            access.writer = self._calls[location[0]].caller
        return access

    def _add_writes(self, step: Step, raw: _RawStep) -> None:
        uses, values = watching.uses(step.node, step.folded != 0), self._raw.values
        has_run_out = step.entered is False and isinstance(step.node, ast.For)
        for index in raw.after:
            value = values[index]
            name = value.name
            if name not in uses.expressions:
                continue
            if name.isidentifier():
                step.after[name] = value.text
            is_changed = name in uses.mutated or index not in raw.before
            if has_run_out or not (is_changed or name in uses.stored):
                continue
            before = map(values.__getitem__, raw.before)
            if is_changed and value.identity and _object(value) in map(_object, before):
                step.writes.append(_access(value, is_in_place=True))
            elif name in uses.stored and (is_changed or not step.folded):
                step.writes.append(_access(value))
                self._writes[self._location(value, self._raw.calls[raw.call])] = step, value

    def _location(self, value: _RawValue, call: _RawCall) -> tuple[int, str, str]:
        """What is the same for all accesses to one variable, item or attribute."""
        if not value.name.isidentifier():
            return value.owner, "member", value.key
        if value.key == "global":
            return call.file, "global", value.name
        if value.key == "cell":
            self._cell_scopes[value.name] = call.scope
        scope = self._cell_scopes.get(value.name, call.scope) if value.key == "free" else call.scope
        return scope, "local", value.name


def _access(value: _RawValue, is_in_place: bool = False) -> Access:
    key = "" if value.name.isidentifier() else value.key
    return Access(value.name, value.text, value.identity, value.owner, key, is_in_place)
