"""The rule `banned`: finds uses of a banned builtin, and not of another thing with its name."""

import ast
import builtins
import re
import sys
import warnings
from collections.abc import Collection, Iterator, Mapping
from importlib import import_module

from grader.rules.imports import last_name
from grader.rules.walking import Node

_BUILTINS_MODULE = {"builtins", "__builtins__", "__self__"}
# Importing one of these does something, or would excuse the builtins themselves.
_NEVER_IMPORTED = {"antigravity", "builtins", "idlelib", "lib2to3", "this", "turtledemo"}


def find(nodes: list[Node], banned: Collection[str]) -> Iterator[tuple[str, int]]:
    """Each banned builtin that is used, with its line."""
    for node, scopes in nodes:
        match node:
            case ast.Name(name, ast.Load()) if name in banned:
                if not any(name in scope for scope in scopes):
                    yield name, node.lineno
            case ast.Attribute(owner, name) if name in banned:
                if last_name(owner) in _BUILTINS_MODULE:
                    yield name, node.lineno
            case ast.ImportFrom("builtins", aliases):
                yield from ((each.name, each.lineno) for each in aliases if each.name in banned)


def star_names(module: str, sources: Mapping[str, str | None]) -> Collection[str]:
    """What `from module import *` may bind: gzip's `open` is not the builtin.

    `sources` has the provided modules and the student's own. Where this excuses too much, the
    guard still stops any use of the builtin itself as the code runs.
    """
    if module in sources:
        return re.findall(r"(?m)^(?:def |class |from \S+ import )?(\w+)", sources[module] or "")
    parts = module.split(".")
    if parts[0] not in sys.stdlib_module_names:
        return dir(builtins)  # The grader imports no library on a student's word.
    if parts[0] in _NEVER_IMPORTED or any(part.startswith("_") for part in parts):
        return ()
    try:
        with warnings.catch_warnings(action="ignore"):
            library = import_module(module)
    except ImportError:
        return ()
    return list(getattr(library, "__all__", dir(library)))
