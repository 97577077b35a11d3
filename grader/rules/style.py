"""Checks `banned` and `required`, for the whole submission and for single functions."""

import re
from collections.abc import Collection, Iterator, Mapping

from grader.common import text
from grader.common.errors import AssignmentError
from grader.model.assignment import FunctionRules, Rules
from grader.model.listing import Place
from grader.rules import walking
from grader.rules.calls import CallGraph
from grader.rules.uses import Uses, without_dead_code
from grader.sandbox.outcomes import Violation

Files = Mapping[str, list[walking.Node]]


def violations(
    files: Files,
    also_runs: list[walking.Node],
    graph: CallGraph | None,
    rules: Rules,
    own_modules: Collection[str],
    is_program: bool,
) -> Iterator[Violation]:
    """`also_runs` counts only for the file's `required`. `graph` is for rules on functions."""
    everything = [node for nodes in (*files.values(), also_runs) for node in nodes]
    uses = Uses(everything, own_modules)
    has_required = rules.required or any(each.required for each in rules.function.values())
    live = {n.syntax for n in without_dead_code(everything, is_program)} if has_required else set()

    def check(own: Rules | FunctionRules, code: Files, name: str, at: Place) -> Iterator[Violation]:
        for what in own.banned:
            for file, nodes in code.items():
                for line in uses.lines(what, nodes, only_sure=True):
                    yield Violation("banned", what, Place(line, file), name)
        candidates = [node for nodes in code.values() for node in nodes] if name else everything
        running = [node for node in candidates if node.syntax in live]
        for what in own.required:
            if not any(uses.lines(what, running, only_sure=False)):
                yield Violation("required", what, at, name)

    yield from check(rules, files, "", Place())
    for name, own in rules.function.items():
        assert graph
        places = (Place(graph.line(each), each[0]) for each in graph.find_ruled(name))
        yield from check(own, graph.with_helpers(name), name, next(places, Place()))


def validate_functions(rules: Rules, reference: str) -> None:
    """Raise AssignmentError for a rule on a function that the reference's source doesn't name."""
    words = set(re.findall(r"\w+", reference))
    for name in rules.function:
        for part in name.split("."):
            if part not in words:
                raise AssignmentError(
                    f"rules function: the reference has no {part!r}{text.did_you_mean(part, words)}"
                )
