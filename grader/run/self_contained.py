"""Decides from a program's syntax that one run of it can't affect a later run in that process.

A case that fails in a used process is normally run again in a fresh one, which costs more than a
small case does. That is needless for a program that can reach no state outside its own module,
since the module, the folder, the streams and the seeds are reset between cases. Every doubt is
answered with "no", which only costs that second run.
"""

import ast
from collections.abc import Collection
from functools import cache

from grader.common.syntax import imported_modules, try_parse
from grader.sandbox import Program

# Apart from the names below, what these modules offer changes nothing that a guest does not reset.
_STATELESS_MODULES = frozenset(
    {"bisect", "cmath", "collections", "heapq", "itertools", "math", "random", "string", "time"}
)
_UNSAFE_NAMES = frozenset(
    # These reach other objects by a computed name.
    {"eval", "exec", "getattr", "setattr", "delattr", "vars", "globals", "locals", "type"}
    | {"help", "breakpoint"}
    # These show an object's address, or order objects by it.
    | {"id", "hash", "set", "frozenset"}
    # These are the stateful parts of the modules above.
    | {"abc", "register", "tzset"}
)
# The clocks that count from the start of the process.
_PROCESS_CLOCKS = "process_time", "thread_time", "clock_"
# Private attributes, and those that lead from a generator or a coroutine to its frame.
_INTERNAL_PREFIXES = "_", "gi_", "cr_", "ag_"


def is_self_contained(program: Program, stubs: Collection[str]) -> bool:
    """`stubs` are the modules that the grader makes anew for each case, as for a world."""
    if len(program.code) > 1 or program.listing.is_notebook:
        return False
    allowed = (_STATELESS_MODULES - program.provided.keys()).union(stubs)
    return _stays_inside(program.listing.python, allowed)


@cache
def is_harmless_case(code: str) -> bool:
    """The same test for the teacher's code in a case. Its imports might be provided modules."""
    return _stays_inside(code, ())


def _stays_inside(source: str, allowed: Collection[str]) -> bool:
    tree = try_parse(source)
    if tree is None or any(each.module not in allowed for each in imported_modules(tree)):
        return False
    return not any(map(_may_reach_outside, ast.walk(tree)))


def _may_reach_outside(node: ast.AST) -> bool:
    match node:
        case ast.ClassDef() | ast.MatchClass() | ast.Set() | ast.SetComp():
            return True
        case ast.Attribute(ctx=ast.Store() | ast.Del()):
            return True
        case ast.Attribute(attr=name) | ast.alias(name=name):
            return name in _UNSAFE_NAMES or name.startswith(_INTERNAL_PREFIXES + _PROCESS_CLOCKS)
        case ast.Name(id=name) if name != "__name__":
            return name in _UNSAFE_NAMES or name.startswith(("__", *_PROCESS_CLOCKS))
    return False
