"""Finds which of a submission's files can run, what they import, and which rules they break."""

import sys
from collections.abc import Collection, Iterator, Mapping
from functools import partial

from msgspec import Struct

from grader.model.assignment import Rules
from grader.model.listing import Place
from grader.rules import checks, style, walking
from grader.rules.calls import CallGraph
from grader.sandbox.guest.modules import module_name
from grader.sandbox.outcomes import Violation

STANDARD_LIBRARY = "stdlib"  # In `imports`, it stands for every module of the standard library.
# These have side effects on import, so they must not be preloaded.
_IMPORTED_FOR_EFFECT = "this", "antigravity", "idlelib", "__hello__", "__phello__", "turtledemo"


class Scan(Struct, frozen=True):
    """The result of statically analysing a submission."""

    violations: list[Violation]
    allowed: frozenset[str] | None  # every top-level module that it may import; None for any
    libraries: list[str]  # the third-party modules that it, or a provided module, imports
    standard_modules: list[str]  # the same, from the standard library
    graph: CallGraph | None  # only if there are rules on functions


def scan(
    sources: Mapping[str, str],
    rules: Rules,
    provided: Mapping[str, str | None],
    runs_as_main: bool,
    also_run: Collection[str] = (),
    written: Collection[str] = (),
    is_program: bool = False,
    is_mixed: bool = False,
) -> Scan:
    """`sources` has the main file under "", and the student's modules by file name.

    `also_run` names files that are run even if the main file doesn't import them, and `written`
    those that a notebook writes, whose code is part of the main file. With `is_program`, no case
    calls a function from outside. With `is_mixed`, cases of another kind may run the file as a
    program, so code under the main guard satisfies `required`.
    Every source must be known to compile, since parsing a hostile one can crash Python.
    """
    own = {module_name(file): file for file in sources if file}
    own_packages = {name.partition(".")[0] for name in (*own, *map(module_name, written))}
    allowed = _allowed(rules, own_packages)
    known = {**{name: sources[file] for name, file in own.items()}, **provided}
    has_style = rules.banned or rules.required or rules.function
    star_names = partial(checks.star_names, sources=known) if has_style else lambda _module: ()

    violations: set[Violation] = set()
    imported: list[str] = []
    files: dict[str, list[walking.Node]] = {}
    pending = ["", *(file for file in sources if file in also_run)]
    seen = set(pending)
    while pending:  # A module that is imported only under the main guard never runs.
        file = pending.pop()
        tree = walking.parse(sources[file])
        nodes = files[file] = walking.walk(tree, runs_as_main and not file, star_names)
        for rule, what, line in _broken_rules(nodes, rules, allowed):
            violations.add(Violation(rule, what, Place(line, file)))
        names = walking.imported_modules(nodes)
        imported += names
        reached = _own_files(names, own) - seen
        pending += reached
        seen |= reached

    graph = CallGraph(files) if rules.function else None
    if has_style:
        as_main = walking.walk(walking.parse(sources[""]), True, star_names) if is_mixed else []
        violations.update(style.violations(files, as_main, graph, rules, own_packages, is_program))

    wanted = [name for name in imported if allowed is None or name.partition(".")[0] in allowed]
    for name in set(imported) & provided.keys():
        tree = walking.parse(provided[name] or "")
        wanted += walking.imported_modules(walking.walk(tree, False, star_names))
    ordered = sorted(violations, key=lambda v: (v.place.file, v.place.line, v.what, v.function))
    modules = _with_top_levels(wanted, {*own_packages, *provided, *_IMPORTED_FOR_EFFECT})
    standard = [name for name in modules if name.partition(".")[0] in sys.stdlib_module_names]
    libraries = [name for name in modules if name not in standard]
    public = [name for name in standard if "._" not in name]
    return Scan(ordered, allowed, libraries[:300], public[:80], graph)


def _allowed(rules: Rules, own_packages: Collection[str]) -> frozenset[str] | None:
    if rules.imports is None:
        return None
    standard = sys.stdlib_module_names if STANDARD_LIBRARY in rules.imports else ()
    return rules.imports.union(standard, own_packages)


def _broken_rules(
    nodes: list[walking.Node], rules: Rules, allowed: frozenset[str] | None
) -> Iterator[tuple[str, str, int]]:
    """Each broken rule's name, with what broke it and on which line."""
    if allowed is not None:
        yield from (("imports", *found) for found in checks.forbidden_imports(nodes, allowed))
    if rules.no_global:
        yield from (("no_global", *found) for found in checks.global_statements(nodes))
    if rules.max_complexity:
        too_complex = checks.too_complex(nodes, rules.max_complexity)
        yield from (("max_complexity", *found) for found in too_complex)


def _own_files(imported: list[str], own: Mapping[str, str]) -> set[str]:
    """The student's files that these imports may run. A package counts as a whole."""
    words = {part for name in imported for part in name.split(".")}
    return {file for name, file in own.items() if name.partition(".")[0] in words}


def _with_top_levels(imported: list[str], left_out: Collection[str]) -> list[str]:
    modules = []
    for name in dict.fromkeys(imported):
        top = name.partition(".")[0]
        if top and top not in left_out:
            modules += [top, name.removesuffix(".*")]
    return list(dict.fromkeys(modules))
