"""Turns a trace into the moments of a replay: each call's start, and each statement's end."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from msgspec import Struct

from grader.common import text
from grader.common.language import _, ngettext
from grader.common.syntax import Loop, lines_of
from grader.explain.trace import Call, Effect, Step, Trace
from grader.model.listing import Listing, Place

# The call whose local variable it is, or the file whose global it is, and its name.
Variable = tuple[Call | str, str]

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = _Function | ast.ClassDef | ast.Global | ast.Nonlocal
_OPAQUE = ast.Name | ast.Lambda | ast.comprehension  # No name of the scope is bound inside.
_Yield = ast.Yield | ast.YieldFrom


class Moment(Struct):
    """The state just after `step` ran. Without a step, `call` has just started."""

    call: Call
    place: Place
    step: Step | None
    changes: dict[Variable, str]

    @property
    def effects(self) -> list[Effect]:
        return self.step.effects if self.step else []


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


def describe(moment: Moment, name: Callable[[Place], str]) -> str:
    """A line such as "line 3: the condition is false · n = 2". `name` is a `Listing`'s."""
    call, step = moment.call, moment.step
    if step is None and call.caller:
        called = _("{place} calls {function}")
        return called.format(place=name(call.caller.place), function=title(call))
    if step is None:
        return _("{function} is called").format(function=title(call))
    facts = list(_outcomes(step))
    if step.reads and not step.folded:
        values = [f"{read.name} = {text.shorten(read.value, 40)}" for read in step.reads]
        facts.append(_("it used {values}").format(values=", ".join(values)))
    described = name(step.place) + (": " if facts else "") + " · ".join(facts)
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
    is_generator = isinstance(getattr(last.node, "value", None), _Yield)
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
        # Each is asked again for every run of a line.
        self.functions = cache(self._functions)
        self._home = cache(self._function_of)
        self._rebound = cache(self._rebound_by)
        self._local_names = cache(_local_names)
        self._rebound_names = cache(_rebound_names)

    def _functions(self, place: Place) -> list[_Function]:
        """The functions that a line is in the body of, innermost first."""
        return [
            node
            for node in reversed(self._listing.enclosing(place))
            if isinstance(node, _Function) and node.body[0].lineno <= place.line
        ]

    def on_entry(self, call: Call) -> dict[Variable, str]:
        for name, identity in call.identities.items():
            self._bind((call, name), identity)
        return self._set({(call, name): value for name, value in call.arguments.items()})

    def after(self, step: Step) -> dict[Variable, str]:
        """The variables whose values differ after the step, aliases included."""
        variables = {name: self._resolve(name, step) for name in step.after}
        for access in step.reads + step.writes:
            if access.name.isidentifier():
                variable = variables.get(access.name) or self._resolve(access.name, step)
                if self._identities.get(variable, 0) != access.identity:
                    self._bind(variable, access.identity)
            elif access.owner and access.identity:
                self._owners[access.identity].add(access.owner)
        fresh = {variables[name]: value for name, value in step.after.items()}
        values = self._outdated(step)
        for variable, value in fresh.items():
            for alias in self._aliases.get(self._identities.get(variable, 0), ()):
                values[alias] = value
        for write in step.writes:
            for alias in self._aliases.get(write.identity, ()):
                values[alias] = write.value
        # The trace omits a value that is gone or can't be shown. The old one must not stay.
        for name, placeholder in self._rebound(step.node, step.place, step.folded != 0).items():
            if name not in variables and (variable := self._resolve(name, step)) in self._values:
                self._bind(variable, 0)
                fresh[variable] = placeholder
        return self._set(values | fresh)

    def _rebound_by(self, node: ast.stmt, place: Place, is_folded: bool) -> dict[str, str]:
        by_line = self._rebound_names(self._listing.tree(place.file))
        lines = lines_of(node) if is_folded else [place.line]
        return {name: shown for line in lines for name, shown in by_line.get(line, {}).items()}

    def _outdated(self, step: Step) -> dict[Variable, str]:
        """The variables that hold something that the step changed, so their text is out of date."""
        pending = [write.identity if write.is_in_place else write.owner for write in step.writes]
        if not any(pending):
            return {}
        changed = set(pending)
        while pending:
            owners = self._owners[pending.pop()] - changed
            changed |= owners
            pending += owners
        holders = [found for identity in sorted(changed) for found in self._aliases[identity]]
        return dict.fromkeys(holders, _("(changed inside)"))

    def _bind(self, variable: Variable, identity: int) -> None:
        if previous := self._identities.pop(variable, 0):
            self._aliases[previous].remove(variable)
        if identity:
            self._aliases[identity].append(variable)
            self._identities[variable] = identity

    def forget(self, call: Call) -> None:
        """Drop the aliases of a call that has ended, or each change would update all past calls."""
        for variable in [variable for variable in self._identities if variable[0] is call]:
            self._bind(variable, 0)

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
        function, call = self._home(name, step.place), step.call
        if not function:
            return step.place.file, name
        while call.function != function and call.caller:
            call = call.caller.call
        # A closure may outlive the call that made it.
        return (call if call.function == function else step.call), name

    def _function_of(self, name: str, place: Place) -> str:
        """The function whose local variable a name is, or "" for a global."""
        found = (each.name for each in self.functions(place) if name in self._local_names(each))
        return next(found, "")


def _rebound_names(tree: ast.Module) -> dict[int, dict[str, str]]:
    """By line: the names that it sets or deletes, each with what to show if it has no value."""
    found: dict[int, dict[str, str]] = {}
    pending: list[tuple[ast.AST, int]] = [(tree, 0)]
    while pending:
        node, line = pending.pop()
        line = node.lineno if isinstance(node, ast.stmt) else line
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Del):
            found.setdefault(line, {}).setdefault(node.id, _("(deleted)"))
        elif not isinstance(node, ast.arg) and (name := _bound_name(node)):
            # An `except` line is not a step of its own.
            at = node.body[0].lineno if isinstance(node, ast.ExceptHandler) else line
            found.setdefault(at, {})[name] = ""
        if not isinstance(node, _OPAQUE):
            pending += [(child, line) for child in ast.iter_child_nodes(node)]
    return found


def _local_names(function: _Function) -> set[str | None]:
    names, declared = set(), set()
    pending: list[ast.AST] = [function.args, *function.body]
    while pending:
        names.add(_bound_name(node := pending.pop()))
        if isinstance(node, (ast.Global, ast.Nonlocal)):
            declared.update(node.names)
        if not isinstance(node, (_Function, _OPAQUE)):
            pending += ast.iter_child_nodes(node)
    return names - declared


def _bound_name(node: ast.AST) -> str | None:
    """The name that a node gives a value to, if any."""
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, (_Function, ast.ClassDef, ast.ExceptHandler)):
        return node.name
    return node.arg if isinstance(node, ast.arg) else None
