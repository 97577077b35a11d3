"""Proves that no run of a program can affect a later run in the same process.

A case that fails in a used process is normally run again in a fresh one, which costs more than a
small case does. That is needless for a program that can reach no state outside its own module,
since the module, the folder, the streams and the seeds are reset between cases. Every doubt is
answered with "no", which only costs that second run.
"""

import ast
from collections.abc import Collection
from functools import cache

from grader.common.syntax import imported_modules
from grader.rules import walking
from grader.sandbox import Program

# Calling what these modules offer changes nothing that a guest does not reset.
_STATELESS_MODULES = frozenset(
    {"bisect", "cmath", "collections", "heapq", "itertools", "math", "random", "string", "time"}
)
# These builtins reach other objects by a computed name, or give an object's address.
_REFLECTIVE_NAMES = frozenset(
    {"eval", "exec", "getattr", "setattr", "delattr", "vars", "globals", "locals", "id", "hash"}
    | {"type", "object", "help", "breakpoint"}
)
# Private attributes, and those that lead from a generator or a coroutine to its frame.
_INTERNAL_PREFIXES = "_", "gi_", "cr_", "ag_"


def is_self_contained(program: Program, stubs: Collection[str]) -> bool:
    """`stubs` are the modules that the grader makes anew for each case, as for a world."""
    if len(program.code) > 1 or program.listing.is_notebook:
        return False
    built_in = {name for name, code in program.provided.items() if code is None}
    allowed = (_STATELESS_MODULES - program.provided.keys()).union(built_in, stubs)
    return _stays_inside(program.listing.python, allowed)


@cache
def is_harmless_case(code: str) -> bool:
    """The same test for the teacher's code in a case. Its imports might be provided modules."""
    return _stays_inside(code, ())


def _stays_inside(source: str, allowed: Collection[str]) -> bool:
    try:
        tree = walking.parse(source)
    except (RecursionError, MemoryError):
        return False
    for imported in imported_modules(tree):
        if imported.module not in allowed or any(name.startswith("_") for name in imported.names):
            return False
    return not any(map(_may_reach_outside, ast.walk(tree)))


def _may_reach_outside(node: ast.AST) -> bool:
    match node:
        case ast.ClassDef():  # Its instances hash by address, which decides the order of a set.
            return True
        case ast.Attribute(attr=name, ctx=context):
            return name.startswith(_INTERNAL_PREFIXES) or not isinstance(context, ast.Load)
        case ast.MatchClass(kwd_attrs=names):
            return bool(names)
        case ast.Name(id=name):
            return name in _REFLECTIVE_NAMES or (name.startswith("__") and name != "__name__")
    return False
