"""Optional protocols for kinds whose [[case]] tables the teacher's tools rewrite.

Copying an assignment moves a case's input files, and `grader hunt` replaces its values.
"""

import ast
import builtins
from collections.abc import Callable, Iterator, Mapping, Sequence
from textwrap import dedent
from typing import Any, Protocol, runtime_checkable

from msgspec import Struct

CaseTable = Mapping[str, Any]
IsFile = Callable[[object], bool]  # whether a value stands for one of the case's files


class Slots(Struct, frozen=True):
    """Some of a case's values, and the function that writes replacements into a copy of its table.

    Slots with the same name, such as "argument 0 of area", hold the same sort of value in every
    case. Cases with the same `layout` differ only in their values.
    """

    layout: str = ""
    names: list[str] = []
    values: list[Any] = []
    fill: Callable[[dict[str, Any], Sequence[Any]], None] = lambda table, values: None


@runtime_checkable
class NamesInputs(Protocol):
    """A kind that has keys of its own, beside `inputs`, that name input files."""

    @staticmethod
    def map_inputs(table: CaseTable, rename: Callable[[str], str]) -> dict[str, Any]:
        """Those of its keys that the table has, with `rename` applied to each input's path."""


@runtime_checkable
class HasSlots(Protocol):
    """A kind whose cases `hunt` may vary. It then varies `stdin`, `argv` and text files too."""

    def slots(self, table: CaseTable, is_file: IsFile) -> Slots:
        """The values, under its own keys, that the submission is given."""


def map_file_arguments(argument: object, rename: Callable[[str], str]) -> object:
    """A copy of an argument, with `rename` applied to the path in each `{ input = ... }`."""
    match argument:
        case list():
            return [map_file_arguments(item, rename) for item in argument]
        case {"input": str(path), **others} if not others:
            return {"input": rename(path)}
    return argument


def argument_slots(table: CaseTable, function: str | None, is_file: IsFile) -> Slots:
    """One slot for each of the `args` that is not a file."""
    args = table.get("args", [])
    free = [index for index, arg in enumerate(args) if not is_file(arg)]

    def fill(copy: dict[str, Any], values: Sequence[Any]) -> None:
        for index, value in zip(free, values, strict=True):
            copy["args"][index] = value

    names = [f"argument {index} of {function}" for index in free]
    return Slots(f"{function}{free}", names, [args[index] for index in free], fill)


def code_slots(table: CaseTable, is_file: IsFile) -> Slots:
    """One slot for each literal that the `code` gives to the submission."""
    code = dedent(table["code"])

    def with_values(values: Sequence[Any]) -> str:
        tree = ast.parse(code)
        new = dict(zip(_literals(tree, is_file), map(_as_node, values), strict=True))
        return ast.unparse(_Replace(new).visit(tree))

    literals = _literals(ast.parse(code), is_file)
    layout = with_values([...] * len(literals))
    return Slots(
        layout,
        names=[name or f"{layout}{index}" for index, name in enumerate(literals.values())],
        values=list(map(ast.literal_eval, literals)),
        fill=lambda copy, values: copy.update(code=with_values(values)),
    )


class _Replace(ast.NodeTransformer):
    """Replaces the given nodes."""

    def __init__(self, new: Mapping[Any, ast.expr]) -> None:
        self._new = new

    def visit(self, node: ast.AST) -> ast.AST:
        return self._new.get(node) or self.generic_visit(node)


def _as_node(value: Any) -> ast.expr:
    if isinstance(value, set) and value:  # Sorted, so that the order doesn't depend on hashes.
        return ast.Set([_as_node(item) for item in sorted(value, key=repr)])
    return ast.parse(repr(value), mode="eval").body


def _literals(tree: ast.Module, is_file: IsFile) -> dict[ast.expr, str]:
    """The literals that are passed or assigned, with their slots' names.

    One that is assigned to a variable is named after the variable's first use, if there is one.
    """
    uses = dict(_arguments(tree))
    found = dict(uses)
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(variable)], value):
                names = (name for node, name in uses.items() if getattr(node, "id", "") == variable)
                found[value] = next(names, "")
    return {node: name for node, name in found.items() if _is_literal(node, is_file)}


def _arguments(tree: ast.Module) -> Iterator[tuple[ast.expr, str]]:
    """The arguments of every call, except calls to builtins and to imported modules."""
    nodes = list(ast.walk(tree))
    foreign = {*dir(builtins), *(n.asname or n.name for n in nodes if isinstance(n, ast.alias))}
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        path = ast.unparse(call.func).split(".")
        if path[0].partition("(")[0] not in foreign:
            for index, argument in enumerate(call.args):
                yield argument, f"argument {index} of {path[-1]}"
            for keyword in call.keywords:
                yield keyword.value, f"argument {keyword.arg} of {path[-1]}"


def _is_literal(node: ast.expr, is_file: IsFile) -> bool:
    try:
        value = ast.literal_eval(node)
        ast.literal_eval(repr(value))  # This fails for infinity, whose repr is a name.
    except (ValueError, TypeError):
        return False
    return not is_file(value)
