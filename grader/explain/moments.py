"""Turns a trace into the moments of a replay: each call's start, and each statement's end."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from grader.common import text
from grader.common.language import _, ngettext
from grader.common.syntax import Loop, lines_of
from grader.explain.trace import Call, Step, Trace
from grader.model.listing import Listing, Place

# The call whose local variable it is, or the file whose global it is, and its name.
Variable = tuple[Call | str, str]

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = _Function | ast.ClassDef | ast.Global | ast.Nonlocal


class Moment(Struct):
    """The state just after `step` ran. Without a step, `call` has just started."""

    call: Call
    place: Place
    step: Step | None
    changes: dict[Variable, str]


def of(trace: Trace, listing: Listing) -> list[Moment]:
    """The moments in order. A statement that makes calls ends after them."""
    variables = _Variables(listing)
    moments = []
    for step, has_ended in _events(trace):
        call = step.call
        if has_ended:
            changes = variables.after(step)
            if changes or not _is_silent(step):
                moments.append(Moment(call, step.place, step, changes))
        elif call.steps and step is call.steps[0] and title(call):
            for function in variables.functions(step.place)[:1]:
                place = Place(function.lineno, step.place.file)
                moments.append(Moment(call, place, None, variables.on_entry(call)))
        if has_ended and call.steps and step is call.steps[-1]:
            variables.forget(call)
    return moments


def describe(moment: Moment, listing: Listing) -> str:
    """A line such as "line 3: the condition is false · n = 2"."""
    call, step = moment.call, moment.step
    if step is None and call.caller:
        called = _("{place} calls {function}")
        return called.format(place=listing.name(call.caller.place), function=title(call))
    if step is None:
        return _("{function} is called").format(function=title(call))
    facts = list(_outcomes(step))
    read = {access.name: access.value for access in step.reads if access.value}
    if read and not step.folded:
        values = (f"{name} = {text.shorten(value, 40)}" for name, value in read.items())
        facts.append(_("it used {values}").format(values=", ".join(values)))
    described = listing.name(step.place) + (": " if facts else "") + " · ".join(facts)
    return text.shorten(described, 300)


def title(call: Call) -> str:
    """The call as it would be typed, or "" for a module's top level."""
    if call.function == "<module>":
        return ""
    arguments = (
        text.shorten(value, 24) if value and name != "self" else name
        for name, value in call.arguments.items()
    )
    return f"{call.function}({', '.join(arguments)})"


def _outcomes(step: Step) -> Iterator[str]:
    if step.folded:
        skipped = ngettext(
            "{count} round of this loop is not shown",
            "{count} rounds of this loop are not shown",
            step.folded,
        )
        yield skipped.format(count=step.folded)
        return
    # A generator has a call for each item, so its rounds are miscounted, and it doesn't return.
    last = step.call.steps[-1]
    is_generator = isinstance(getattr(last.node, "value", None), ast.Yield | ast.YieldFrom)
    if isinstance(step.node, ast.If) and step.entered is not None:
        yield _("the condition is true") if step.entered else _("the condition is false")
    elif isinstance(step.node, Loop) and step.entered is False:
        yield _("the loop ends")
    elif step.entered and step.round and not is_generator:
        yield _("round {number} starts").format(number=step.round)
    if step is last and step.call.returned and title(step.call) and not is_generator:
        returns = _("{function} returns {value}")
        yield returns.format(function=step.call.function, value=step.call.returned)
    for effect in step.effects:
        if effect.kind == "world":
            yield f"{effect.text} → {effect.target}" if effect.target else effect.text
        elif effect.kind == "write":
            written = text.shorten(repr(effect.text), 80)
            yield _("it wrote {text} to {file}").format(text=written, file=effect.target)
    for write in step.writes:
        if write.owner and write.value:
            yield _("{name} is now {value}").format(name=write.name, value=write.value)


def _events(trace: Trace) -> Iterator[tuple[Step, bool]]:
    """Each step twice, in order of time: with False when it starts, and True when it ends."""
    running: list[Step] = []
    for step in trace.steps:
        while running and running[-1] is not step.call.caller:
            yield running.pop(), True
        running.append(step)
        yield step, False
    for step in reversed(running):
        yield step, True


def _is_silent(step: Step) -> bool:
    """Whether it is a definition or a docstring, which there is no point in stepping through."""
    node = step.node
    if isinstance(node, _Function) and node.name == step.call.function:
        return False  # The function's body is on the line of its `def`.
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, _Definition)


class _Variables:
    """Follows every variable's value. A trace has only those that each statement mentions."""

    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._values: dict[Variable, str] = {}
        self._identities: dict[Variable, int] = {}
        # By an object's identity: the variables that were bound to it, and the objects it is in.
        self._aliases: dict[int, list[Variable]] = defaultdict(list)
        self._owners: dict[int, set[int]] = defaultdict(set)
        self._functions: dict[Place, list[_Function]] = {}
        self._local_names = cache(_local_names)
        self._rebound_names = cache(_rebound_names)

    def functions(self, place: Place) -> list[_Function]:
        """The functions that a line is in the body of, innermost first."""
        if place not in self._functions:
            self._functions[place] = [
                node
                for node in reversed(self._listing.enclosing(place))
                if isinstance(node, _Function) and node.body[0].lineno <= place.line
            ]
        return self._functions[place]

    def on_entry(self, call: Call) -> dict[Variable, str]:
        for name, identity in call.identities.items():
            self._bind((call, name), identity)
        return self._set({(call, name): value for name, value in call.arguments.items()})

    def after(self, step: Step) -> dict[Variable, str]:
        """The variables whose values differ after the step, aliases included."""
        for access in *step.reads, *step.writes:
            if access.name.isidentifier():
                self._bind(self._resolve(access.name, step), access.identity)
            elif access.owner and access.identity:
                self._owners[access.identity].add(access.owner)
        seen = {name: value for name, value in step.after.items() if value}
        seen |= {write.name: write.value for write in step.writes}
        fresh = {self._resolve(name, step): seen[name] for name in seen if name.isidentifier()}
        values = self._outdated(step)
        for variable, value in fresh.items():
            values |= dict.fromkeys(self._bound_to(self._identities.get(variable, 0)), value)
        for write in step.writes:
            values |= dict.fromkeys(self._bound_to(write.identity), write.value)
        # The trace omits a value that is gone or can't be shown. The old one must not stay.
        for name, placeholder in self._rebound_by(step).items():
            if name not in seen and (variable := self._resolve(name, step)) in self._values:
                self._bind(variable, 0)
                fresh[variable] = placeholder
        return self._set(values | fresh)

    def _rebound_by(self, step: Step) -> dict[str, str]:
        by_line = self._rebound_names(self._listing.tree(step.place.file))
        lines = lines_of(step.node) if step.folded else [step.place.line]
        return {name: shown for line in lines for name, shown in by_line.get(line, {}).items()}

    def _outdated(self, step: Step) -> dict[Variable, str]:
        """The variables that hold something that the step changed, so their text is out of date."""
        changed = {write.identity if write.is_in_place else write.owner for write in step.writes}
        pending = list(changed)
        while pending:
            owners = self._owners[pending.pop()] - changed
            changed |= owners
            pending += owners
        unknown = _("(changed inside)")
        return {
            found: unknown for identity in sorted(changed) for found in self._bound_to(identity)
        }

    def _bind(self, variable: Variable, identity: int) -> None:
        previous = self._identities.get(variable, 0)
        if previous == identity:
            return
        if previous:
            self._aliases[previous].remove(variable)
        if identity:
            self._aliases[identity].append(variable)
        self._identities[variable] = identity

    def _bound_to(self, identity: int) -> list[Variable]:
        return self._aliases.get(identity, [])

    def forget(self, call: Call) -> None:
        """Drop the aliases of a call that has ended, or each change would update all past calls."""
        for variable in [variable for variable in self._identities if variable[0] is call]:
            self._bind(variable, 0)
            del self._identities[variable]

    def _set(self, values: dict[Variable, str]) -> dict[Variable, str]:
        changes = {
            variable: value or "…"
            for variable, value in values.items()
            if self._values.get(variable) != value
        }
        self._values |= values
        return changes

    def _resolve(self, name: str, step: Step) -> Variable:
        """Find a name's scope as Python does."""
        for function in self.functions(step.place):
            if name in self._local_names(function):
                call = step.call
                while call.function != function.name and call.caller:
                    call = call.caller.call
                # A closure may outlive the call that made it.
                return (call if call.function == function.name else step.call), name
        return step.place.file, name


def _rebound_names(tree: ast.Module) -> dict[int, dict[str, str]]:
    """By line: the names that it sets or deletes, each with what to show if it has no value."""
    found: dict[int, dict[str, str]] = {}
    pending: list[tuple[ast.AST, int]] = [(tree, 0)]
    while pending:
        node, line = pending.pop()
        line = node.lineno if isinstance(node, ast.stmt) else line
        match node:
            case ast.Name(name, ast.Del()):
                found.setdefault(line, {}).setdefault(name, _("(deleted)"))
            case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.ClassDef(name):
                found.setdefault(line, {})[name] = ""
            case ast.alias():
                found.setdefault(line, {})[_imported_name(node)] = ""
            case ast.ExceptHandler(name=str(name)):  # An `except` line is not a step of its own.
                found.setdefault(node.body[0].lineno, {})[name] = ""
        if not isinstance(node, ast.Lambda | ast.comprehension):
            pending += [(child, line) for child in ast.iter_child_nodes(node)]
    return found


def _imported_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _local_names(function: _Function) -> set[str]:
    names, declared = set(), set()
    pending: list[ast.AST] = [function.args, *function.body]
    while pending:
        match node := pending.pop():
            case ast.arg(name) | ast.Name(name, ast.Store()) | ast.ExceptHandler(name=str(name)):
                names.add(name)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                names.add(name)
            case ast.alias():
                names.add(_imported_name(node))
            case ast.Global(outer) | ast.Nonlocal(outer):
                declared.update(outer)
        if not isinstance(node, _Function | ast.Lambda | ast.comprehension):
            pending += ast.iter_child_nodes(node)
    return names - declared
