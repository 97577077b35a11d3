"""Traces an assertion's expected value back to the literal that defines it, and edits that.

A cheat may read the expected value from its caller's variables, the test's source or a file. It
passes a decoy only if the value is changed at that origin. Tracing stops at a value that has any
other use, because it may be an input, and changing an input proves nothing.
"""

import ast
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from grader.common import text
from grader.sandbox.guest.testing.decoy_values import CHANGE, VARIANTS, changed
from grader.suites import sources

Function = ast.FunctionDef | ast.AsyncFunctionDef

# The results of these functions and methods change whenever their input does.
_CONVERSIONS = {"array", "list", "tuple", "sorted", "set", "dedent", "DataFrame", "Series"}
_TEXT_METHODS = {"strip", "rstrip", "lstrip", "split", "splitlines", "lower"}
_INTROSPECTION_FUNCTIONS = {"eval", "exec", "locals", "globals", "vars"}
_FILE_READING_FUNCTIONS = {
    "open",
    "read",
    "read_text",
    "readlines",
    "load",
    "loads",
    "int",
    "float",
}
_FILE_READING_FUNCTIONS |= {"Path", "join", "dirname", "with_name", *_TEXT_METHODS}


class Edit(NamedTuple):
    """Replaces a byte range in a file. `texts` has a replacement for each decoy variant."""

    file: str
    start: int
    end: int
    texts: tuple[str, ...]
    in_constructor: bool = False  # A student's class may treat both values as equal.


class UntraceableError(Exception):
    """The value doesn't come from a literal, or it has another use."""


class SourceFile:
    """One of the teacher's Python files. `others` are the rest of the files in the same run."""

    def __init__(self, name: str, content: bytes, others: Mapping[str, bytes]) -> None:
        self.name = name
        self.content = content
        self.tree = sources.parse(content.decode(), name)
        self.others = others
        self._line_starts = [0, *accumulate(map(len, content.splitlines(keepends=True)))]

    def offset(self, line: int, column: int = 0) -> int:
        return self._line_starts[line - 1] + column

    def span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        end = self.offset(node.end_lineno or 0, node.end_col_offset or 0)
        return self.offset(node.lineno, node.col_offset), end

    def text_of(self, node: ast.expr | ast.stmt) -> str:
        return self.content[slice(*self.span(node))].decode()

    def replacing(self, node: ast.expr, texts: Sequence[str]) -> Edit:
        return Edit(self.name, *self.span(node), tuple(texts))

    def after(self, statement: ast.stmt, texts: Sequence[str]) -> Edit:
        """Append a statement to a simple statement, on the same line."""
        end = self.span(statement)[1]
        return Edit(self.name, end, end, tuple(f"; {each}" for each in texts))

    def before_body(self, block: Function | ast.For, texts: Sequence[str]) -> Edit:
        """Adds a first statement to a function or a loop."""
        first = block.body[0]
        start = self.span(first)[0]
        indent = self.content[self.offset(first.lineno) : start].decode()
        if indent.strip():  # The body is on the line of the `def` or the `for`.
            return Edit(self.name, start, start, tuple(f"{each}; " for each in texts))
        start = self.offset(sources.first_line(first))
        return Edit(self.name, start, start, tuple(f"{indent}{each}\n" for each in texts))

    def is_mentioned_elsewhere(self, word: str) -> bool:
        code = (content for name, content in self.others.items() if name.endswith(".py"))
        return any(word.encode() in content for content in code)

    @cached_property
    def functions(self) -> list[Function]:
        return [node for node in ast.walk(self.tree) if isinstance(node, Function)]

    @cached_property
    def fixture_arguments(self) -> set[str]:
        """The fixtures' argument names. A test parameter with such a name may be an input."""
        code = [c for name, c in self.others.items() if name.endswith(".py") and b"fixture" in c]
        trees = [self.tree, *(sources.parse(text.decode(content), "") for content in code)]
        return {
            argument.arg
            for node in (node for tree in trees for node in ast.walk(tree))
            if isinstance(node, Function)
            if any("fixture" in ast.unparse(each) for each in node.decorator_list)
            for argument in node.args.args
        }


class Tracer:
    """Traces values in one function. Uses inside the failure `messages` are ignored."""

    def __init__(
        self, file: SourceFile, function: Function | None, messages: Collection[ast.AST] = ()
    ) -> None:
        self.file = file
        self._function = function
        self._messages = _message_nodes(function, messages)

    def edits(self, node: ast.expr, is_approximate: bool) -> list[Edit]:
        """The changes that give the expression another value. Raises UntraceableError."""
        try:
            value = ast.literal_eval(node)
        except (ValueError, TypeError):
            pass
        else:
            return [self.file.replacing(node, _variants(value, is_approximate))]
        match node:
            case ast.Name():
                return [
                    edit
                    for tracer, source in self._sources_of(node)
                    for edit in tracer.edits(source, is_approximate)
                ]
            case ast.List([*_, last]) | ast.Tuple([*_, last]) | ast.Dict(_, [*_, last]):
                return self.edits(last, is_approximate)
            case ast.Call(function, [inner, *_]) if last_name(function) == "approx":
                return self.edits(inner, True)
            case ast.Call(function, [inner], []) if last_name(function) in _CONVERSIONS:
                return self.edits(inner, is_approximate)
            case ast.Call(ast.Attribute(inner, method), [], []) if method in _TEXT_METHODS:
                return self.edits(inner, is_approximate)
            case ast.Call(function, [_, *_]) if last_name(function)[:1].isupper():
                return [self._changed_argument(arg, n) for n, arg in enumerate(node.args)]
        raise UntraceableError

    def resolved(self, node: ast.expr) -> ast.expr:
        """A variable's assigned expression, if `node` is its only use. Otherwise `node` itself."""
        if isinstance(node, ast.Name):
            scope = self._scope_of(node.id)
            if self._is_only_use(node, scope):
                for statement in ast.walk(scope):
                    match statement:
                        case ast.Assign([ast.Name(node.id)], value):
                            return value
                        case ast.AnnAssign(ast.Name(node.id), _, ast.expr() as value):
                            return value
                        case ast.withitem(value, ast.Name(node.id)):
                            return value
        return node

    def reassignment(self, node: ast.expr, is_approximate: bool) -> Edit:
        """An edit that changes a variable right after it is bound. Raises UntraceableError."""
        function = self._function
        if not (isinstance(node, ast.Name) and function and self._is_only_use(node, function)):
            raise UntraceableError
        texts = [f"{node.id} = {CHANGE}({node.id}, {v}, {is_approximate})" for v in range(VARIANTS)]
        for statement in ast.walk(function):
            match statement:
                case ast.Assign([target]) if _has_binding(target, node.id):
                    return self.file.after(statement, texts)
                case ast.For(target) | ast.FunctionDef(args=target) if _has_binding(
                    target, node.id
                ):
                    return self.file.before_body(statement, texts)
        raise UntraceableError

    def data_file(self, node: ast.expr, unshared: Collection[str]) -> tuple[str, list[Edit]]:
        """The data file that the expression reads, and edits to it. Raises UntraceableError."""
        strings = list(self._strings_read_from(node))
        files = [f for f in unshared if any(f"/{f}".endswith(f"/{each}") for each in strings)]
        if len(files) != 1:
            raise UntraceableError
        name, content = PurePosixPath(files[0]).name, self.file.others[files[0]]
        if self.file.content.count(name.encode()) > 1 or self.file.is_mentioned_elsewhere(name):
            raise UntraceableError
        try:
            texts = [json.dumps(changed(json.loads(content), v, True)) for v in range(VARIANTS)]
        except (ValueError, TypeError):
            texts = [changed(text.decode(content), variant) for variant in range(VARIANTS)]
        return name, [Edit(files[0], 0, len(content), tuple(texts))]

    def _strings_read_from(self, node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Name):
            node = self.resolved(node)
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        is_other_call = (
            isinstance(node, ast.Call) and last_name(node.func) not in _FILE_READING_FUNCTIONS
        )
        if is_other_call or isinstance(node, ast.Subscript | ast.Compare):
            raise UntraceableError
        for child in ast.iter_child_nodes(node):
            yield from self._strings_read_from(child)

    def _changed_argument(self, node: ast.expr, position: int) -> Edit:
        """Change each argument by a different amount, as Fraction(1, 1) == Fraction(2, 2)."""
        try:
            values = [ast.literal_eval(node)] * VARIANTS
            for _ in range(2 * position + 1):
                values = [changed(value, variant) for variant, value in enumerate(values)]
        except (ValueError, TypeError):
            raise UntraceableError from None
        return self.file.replacing(node, list(map(repr, values)))._replace(in_constructor=True)

    def _sources_of(self, name: ast.Name) -> list[tuple["Tracer", ast.expr]]:
        """Every expression whose value the variable takes."""
        value = self.resolved(name)
        if value is not name:
            return [(self, value)]
        function = self._function
        if function is None or not self._is_only_use(name, function):
            raise UntraceableError
        for loop in ast.walk(function):
            if isinstance(loop, ast.For) and name.id in _names(loop.target):
                return [
                    (self, cell) for cell in self._column(loop.iter, _names(loop.target), name.id)
                ]
        for decorator in function.decorator_list:
            match decorator:
                case ast.Call(ast.Attribute(_, "parametrize"), [argnames, table]):
                    columns = re.findall(r"\w+", " ".join(sources.strings_in(argnames)))
                    is_input = name.id in self.file.fixture_arguments or any(
                        keyword.arg == "indirect" for keyword in decorator.keywords
                    )
                    if name.id in columns and not is_input:
                        outside = Tracer(self.file, None)
                        return [
                            (outside, cell) for cell in outside._column(table, columns, name.id)
                        ]
        return self._arguments_for(function, name.id)

    def _column(self, table: ast.expr, columns: list[str], wanted: str) -> list[ast.expr]:
        """The expressions that the variable `wanted` takes from a table of rows."""
        position = columns.index(wanted)
        match self.resolved(table):
            case ast.List(rows) | ast.Tuple(rows) if rows and len(columns) == 1:
                return rows
            case ast.List(rows) | ast.Tuple(rows) if rows:
                cells = [getattr(row, "elts", None) or getattr(row, "args", []) for row in rows]
                is_plain = all(
                    last_name(getattr(row, "func", row)) in ("", "param") for row in rows
                )
                if is_plain and all(len(row) == len(columns) for row in cells):
                    return [row[position] for row in cells]
            case ast.Call(ast.Name("zip"), lists, []) if len(lists) == len(columns):
                return self._column(lists[position], [wanted], wanted)
            case ast.Call(ast.Attribute(owner, "items"), []) if (position, len(columns)) == (1, 2):
                mapping = self.resolved(owner)
                if isinstance(mapping, ast.Dict) and mapping.keys and None not in mapping.keys:
                    return mapping.values
        raise UntraceableError

    def _arguments_for(self, helper: Function, parameter: str) -> list[tuple["Tracer", ast.expr]]:
        """The argument for `parameter` in each call of a helper, such as `self.check(got, 5)`."""
        parameters = [each.arg for each in helper.args.args if each.arg not in ("self", "cls")]
        found = []
        for caller in self.file.functions:
            for call in ast.walk(caller):
                if isinstance(call, ast.Call) and last_name(call.func) == helper.name:
                    given: dict[Any, ast.expr] = dict(zip(parameters, call.args, strict=False))
                    given |= {keyword.arg: keyword.value for keyword in call.keywords}
                    is_plain = not any(isinstance(each, ast.Starred) for each in call.args)
                    if caller is helper or parameter not in given or not is_plain:
                        raise UntraceableError
                    found.append((Tracer(self.file, caller), given[parameter]))
        mentions = [node for node in ast.walk(self.file.tree) if last_name(node) == helper.name]
        same_name = [function for function in self.file.functions if function.name == helper.name]
        if not found or len(mentions) != len(found) or len(same_name) > 1:
            raise UntraceableError
        if self.file.is_mentioned_elsewhere(helper.name):
            raise UntraceableError
        return found

    def _scope_of(self, name: str) -> ast.AST:
        if self._function and _has_binding(self._function, name):
            return self._function
        return self.file.tree

    def _is_only_use(self, name: ast.Name, scope: ast.AST) -> bool:
        """Whether the variable is bound once, and is read only at `name`."""
        if scope is self.file.tree and self.file.is_mentioned_elsewhere(name.id):
            return False
        nodes = list(ast.walk(scope))
        uses = [n for n in nodes if last_name(n) == name.id and not _binds(n, name.id)]
        uses += [n for n in nodes if isinstance(n, ast.Name) and n.id in _INTROSPECTION_FUNCTIONS]
        bindings = [node for node in nodes if _binds(node, name.id)]
        return len(bindings) == 1 and all(use is name or use in self._messages for use in uses)


def last_name(node: ast.AST) -> str:
    """The `c` of `c` or of `a.b.c`. It is "" for any other node."""
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def _variants(value: object, is_approximate: bool) -> list[str]:
    try:
        values = [changed(value, variant, is_approximate) for variant in range(VARIANTS)]
        texts = list(map(repr, values))
        if list(map(ast.literal_eval, texts)) == values:  # Not so for inf, or an empty set.
            return texts
    except (TypeError, ValueError, OverflowError):
        pass
    raise UntraceableError


def _binds(node: ast.AST, name: str) -> bool:
    is_stored = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id == name
    return is_stored or (isinstance(node, ast.arg) and node.arg == name)


def _has_binding(tree: ast.AST, name: str) -> bool:
    return any(_binds(node, name) for node in ast.walk(tree))


def _message_nodes(function: Function | None, messages: Collection[ast.AST]) -> set[ast.AST]:
    """The nodes that only build failure messages, including f-strings and subtest labels."""
    found = {node for message in messages for node in ast.walk(message)}
    nodes = list(ast.walk(function)) if function else []
    reads = [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]
    for node in nodes:
        match node:
            case ast.Call(ast.Attribute(_, "subTest")):
                found.update(ast.walk(node))
            case ast.Assign([ast.Name(name)], ast.JoinedStr() as value):
                if all(read in found for read in reads if read.id == name):
                    found.update(ast.walk(value))
    return found


def _names(target: ast.expr) -> list[str]:
    return [last_name(each) for each in getattr(target, "elts", [target])]
