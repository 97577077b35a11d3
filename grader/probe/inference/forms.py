"""Splits a [[case]] table into the values that can vary, and a form that they are filled into."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from pathlib import Path, PurePosixPath
from textwrap import dedent
from typing import Any

from msgspec import Struct

from grader.assignment.case_files import file_argument
from grader.authoring import case_tables
from grader.probe.inference import traits, typed

Table = dict[str, Any]

_LABELS = "name", "about", "points", "hidden", "group"  # keys that don't change what is run
_LARGEST_TEXT_FILE = 20_000


class Blank(Struct, frozen=True):
    """Some values of a case, and the function that writes others in their stead into a table.

    Values in places of the same name, such as "argument 0 of area", are learned from together.
    """

    places: list[str]
    values: list[Any]
    fill: Callable[[Table, Sequence[Any]], None]


class Form(Struct):
    """One case. Cases of the same `layout` differ only in their values."""

    table: Table
    layout: str
    has_fixed_files: bool
    blanks: list[Blank] = []

    @property
    def places(self) -> list[str]:
        return [place for blank in self.blanks for place in blank.places]

    @property
    def values(self) -> tuple[Any, ...]:
        return tuple(value for blank in self.blanks for value in blank.values)

    def filled(self, values: Sequence[Any]) -> Table:
        """An example, as a teacher's strategy would give it."""
        table = {key: deepcopy(value) for key, value in self.table.items() if key not in _LABELS}
        rest = iter(values)
        for blank in self.blanks:
            blank.fill(table, [next(rest) for _ in blank.values])
        return table


def forms_of(tables: Sequence[Table], folder: Path, function: str) -> list[Form]:
    """A form for each table. `function` is the one that a case calls if it names none."""
    forms = []
    texts: dict[tuple[str, str], list[tuple[Form, str, str]]] = defaultdict(list)
    for table in tables:
        readable = _text_files(table, folder)
        fixed = [path for path in case_tables.inputs(table) if path not in readable]
        # A lawful value depends on these: an error's arguments, or a pixel of one picture.
        setting = repr([table.get("raises"), table.get("compare"), fixed])
        called = table.get("function", function) if "args" in table else ""
        form = Form(table, setting + called, bool(fixed))
        if "code" in table:
            _add_code(form, setting)
        elif "args" in table:
            _add_arguments(form, setting, called)
        _add_argv(form, setting)
        if "stdin" in table:
            texts[form.layout, "stdin"].append((form, "", table["stdin"]))
        for number, (path, content) in enumerate(readable.items()):
            texts[form.layout, f"file {number}"].append((form, path, content))
        forms.append(form)
    for where, uses in texts.items():
        read = typed.read([content for _, _, content in uses])
        for (form, path, content), parts in zip(uses, read, strict=True):
            _add_text(form, repr(where), path, content, parts)
    return forms


def _add_arguments(form: Form, setting: str, function: str) -> None:
    args = form.table["args"]
    free = [index for index, arg in enumerate(args) if not _names_a_file(arg, form.table)]

    def fill(table: Table, values: Sequence[Any]) -> None:
        for index, value in zip(free, values, strict=True):
            table["args"][index] = value

    places = [f"{setting} argument {index} of {function}" for index in free]
    form.layout += repr(free)
    form.blanks.append(Blank(places, [args[index] for index in free], fill))


def _add_argv(form: Form, setting: str) -> None:
    """The options, and the names of files, stay as they are."""
    argv = form.table.get("argv", [])
    free = [
        index
        for index, word in enumerate(argv)
        if not _names_a_file(word, form.table) and not _is_option(word)
    ]
    outline = repr([None if index in free else word for index, word in enumerate(argv)])

    def fill(table: Table, values: Sequence[Any]) -> None:
        for index, value in zip(free, values, strict=True):
            table["argv"][index] = str(value)

    places = [f"{setting} {outline} {index}" for index in free]
    form.layout += outline
    form.blanks.append(Blank(places, [typed.read_word(argv[index]) for index in free], fill))


def _add_text(form: Form, where: str, path: str, content: str, parts: list[Any]) -> None:
    """The text is that of the file at `path`, or with no path it is what is typed in."""
    is_line = [isinstance(part, tuple) for part in parts]

    def fill(table: Table, values: Sequence[Any]) -> None:
        new = [[value] if one else value for value, one in zip(values, is_line, strict=True)]
        if path:
            table.setdefault("files", {})[path] = typed.write(new, content)
        else:
            table["stdin"] = typed.write(new, content)

    values = [part[0] if one else part for part, one in zip(parts, is_line, strict=True)]
    outline = repr([traits.is_number(value) or type(value) for value in values])
    form.layout += where + outline
    form.blanks.append(Blank([f"{where} {outline} {n}" for n in range(len(values))], values, fill))


def _add_code(form: Form, setting: str) -> None:
    code = dedent(form.table["code"])

    def fill(table: Table, values: Sequence[Any]) -> None:
        table["code"] = _with_literals(code, values, form.table)

    literals = list(_literals(ast.parse(code), form.table))
    form.layout += _with_literals(code, [...] * len(literals), form.table)
    places = [f"{setting} {place or form.layout + str(n)}" for n, (_, place) in enumerate(literals)]
    form.blanks.append(Blank(places, [ast.literal_eval(node) for node, _ in literals], fill))


def _with_literals(code: str, values: Sequence[Any], table: Table) -> str:
    tree = ast.parse(code)
    nodes = [node for node, _ in _literals(tree, table)]
    new = {node: _as_node(value) for node, value in zip(nodes, values, strict=True)}

    class Replace(ast.NodeTransformer):
        """Puts each new value where the old one stood."""

        def visit(self, node: ast.AST) -> ast.AST:
            return new.get(node) or self.generic_visit(node)  # type: ignore[call-overload]

    return ast.unparse(Replace().visit(tree))


def _as_node(value: Any) -> ast.expr:
    if isinstance(value, set) and value:  # In one order, whatever this process's hashes are.
        return ast.Set([_as_node(item) for item in sorted(value, key=repr)])
    return ast.parse(repr(value), mode="eval").body


def _literals(tree: ast.Module, table: Table) -> Iterator[tuple[ast.expr, str]]:
    """The literals that are given to the submission, each with the name of its place.

    One that is assigned to a variable has the place where that is first used, if there is one.
    """
    uses = list(_arguments(tree))
    for node, place in uses:
        if _is_literal(node, table):
            yield node, place
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) if _is_literal(value, table):
                used = [place for node, place in uses if getattr(node, "id", "") == name]
                yield value, used[0] if used else ""


def _arguments(tree: ast.Module) -> Iterator[tuple[ast.expr, str]]:
    """The arguments of every call, except those of builtins and of imported modules."""
    foreign = set(dir(builtins))
    for node in ast.walk(tree):
        if isinstance(node, ast.alias):
            foreign.add(node.asname or node.name)
    for node in ast.walk(tree):
        if not isinstance(node, ast.Call):
            continue
        path = ast.unparse(node.func).split(".")
        if path[0].partition("(")[0] not in foreign:
            for index, argument in enumerate(node.args):
                yield argument, f"argument {index} of {path[-1]}"
            for keyword in node.keywords:
                yield keyword.value, f"argument {keyword.arg} of {path[-1]}"


def _is_literal(node: ast.expr, table: Table) -> bool:
    try:
        value = ast.literal_eval(node)
        ast.literal_eval(repr(value))  # Infinity is written as a name.
    except (ValueError, TypeError):
        return False
    return not _names_a_file(value, table)


def _names_a_file(value: object, table: Table) -> bool:
    if isinstance(value, list):
        return any(_names_a_file(item, table) for item in value)
    if not isinstance(value, str):
        return bool(file_argument(value))
    names = [PurePosixPath(path).name for path in case_tables.inputs(table)]
    names += table.get("outputs", [])
    return any(value == name or value.startswith(f"{name}/") for name in names)


def _is_option(word: str) -> bool:
    return word.startswith("-") and not traits.is_number(typed.read_word(word))


def _text_files(table: Table, folder: Path) -> dict[str, str]:
    """The case's small .txt files. Any other file may have a format, and a world's has rules."""
    texts = {}
    for name in case_tables.inputs(table):
        path = folder / name
        is_own = ".." not in PurePosixPath(name).parts and not Path(name).is_absolute()
        if "input" in table or path.suffix != ".txt" or not is_own or not path.is_file():
            continue
        content = path.read_bytes()
        text = content.decode(errors="replace")
        if len(content) <= _LARGEST_TEXT_FILE and text.encode() == content and "\r" not in text:
            texts[name] = text
    return texts
