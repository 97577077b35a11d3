"""Traces an assertion's expected value back to the literal that defines it, and edits that.

A cheat may read the expected value from its caller's variables, the test's source or a file. It
passes a decoy only if the value is changed at that origin. Tracing stops at a value that has any
other use, because it may be an input, and changing an input proves nothing.
"""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from itertools import accumulate, chain
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from grader.common import text
from grader.common.syntax import last_name
from grader.sandbox.guest.testing.decoy_values import CHANGE, VARIANTS, changed
from grader.suites import sources

Function = ast.FunctionDef | ast.AsyncFunctionDef
DataFiles = Mapping[str, list[str]]  # their paths, under each ending of the path

# The results of these functions and methods change whenever their input does.
_CONVERSIONS = {"array", "list", "tuple", "sorted", "set", "dedent", "DataFrame", "Series"}
_TEXT_METHODS = {"strip", "rstrip", "lstrip", "split", "splitlines", "lower"}
_INTROSPECTION_FUNCTIONS = {"eval", "exec", "locals", "globals", "vars"}
_FILE_READING_FUNCTIONS = {"open", "read", "read_text", "readlines", "load", "loads"}
_FILE_READING_FUNCTIONS |= {"int", "float", "Path", "join", "dirname", "with_name", *_TEXT_METHODS}


class Edit(NamedTuple):
    """Replaces a byte range in a file. `texts` has a replacement for each decoy variant."""

    file: str
    start: int
    end: int
    texts: tuple[str, ...]
    in_constructor: bool = False  # A student's class may treat both values as equal.


class UntraceableError(Exception):
    """The value doesn't come from a literal, or it has another use."""


class Scope:
    """An index of a function or a whole file, so that no assertion needs to walk all of it."""

    def __init__(self, tree: ast.AST) -> None:
        self.parents: dict[ast.AST, ast.AST] = {}
        self.bindings: dict[str, list[ast.AST]] = defaultdict(list)
        self.uses: dict[str, list[ast.expr]] = defaultdict(list)  # as a variable or an attribute
        self.introspection: list[ast.Name] = []  # With one of these, any variable may be read.
        self.labels: list[ast.AST] = []  # subtests, and assignments of f-strings
        for node in ast.walk(tree):
            self.parents |= dict.fromkeys(ast.iter_child_nodes(node), node)
            match node:
                case ast.Name(name, ast.Store()) | ast.arg(name):
                    self.bindings[name].append(node)
                case ast.Name(name) | ast.Attribute(_, name):
                    self.uses[name].append(node)
                case ast.Call(ast.Attribute(_, "subTest")) | ast.Assign([_], ast.JoinedStr()):
                    self.labels.append(node)
            if isinstance(node, ast.Name) and node.id in _INTROSPECTION_FUNCTIONS:
                self.introspection.append(node)


class SourceFile:
    """One of the teacher's Python files. `files` are all those in the same run."""

    def __init__(self, name: str, content: bytes, files: Mapping[str, bytes]) -> None:
        self.name = name
        self.content = content
        self.tree = sources.parse(content.decode(), name)
        self.files = files
        self.scope = cache(Scope)
        self.line_starts = [0, *accumulate(map(len, content.splitlines(keepends=True)))]

    def offset(self, line: int, column: int = 0) -> int:
        return self.line_starts[line - 1] + column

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
        code = (c for name, c in self.files.items() if name.endswith(".py") and name != self.name)
        return any(word.encode() in content for content in code)

    @cached_property
    def functions(self) -> list[Function]:
        return [node for node in ast.walk(self.tree) if isinstance(node, Function)]

    @cached_property
    def fixture_arguments(self) -> set[str]:
        """The fixtures' argument names. A test parameter with such a name may be an input."""
        code = [c for name, c in self.files.items() if name.endswith(".py") and b"fixture" in c]
        return set().union(*map(_fixture_arguments, code))


class Tracer:
    """Traces values in one function. Uses inside the failure `messages` are ignored."""

    def __init__(
        self, file: SourceFile, function: Function | None, messages: Collection[ast.AST] = ()
    ) -> None:
        self.file = file
        self._function = function
        self._messages = messages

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
            is_local = self._function and self.file.scope(self._function).bindings.get(node.id)
            tree = self._function if is_local else self.file.tree
            for statement in self._only_binding(node, tree):
                match statement:
                    case (
                        ast.Assign([ast.Name(node.id)], value)
                        | ast.AnnAssign(ast.Name(node.id), _, ast.expr() as value)
                        | ast.withitem(value, ast.Name(node.id))
                    ):
                        return value
        return node

    def reassignment(self, node: ast.expr, is_approximate: bool) -> Edit:
        """An edit that changes a variable right after it is bound. Raises UntraceableError."""
        if not isinstance(node, ast.Name):
            raise UntraceableError
        texts = [f"{node.id} = {CHANGE}({node.id}, {v}, {is_approximate})" for v in range(VARIANTS)]
        around = self._only_binding(node, self._function)
        for statement in around:
            match statement:
                case ast.Assign([target]) if target in around:
                    return self.file.after(statement, texts)
                case ast.For(target) | ast.FunctionDef(args=target) if target in around:
                    return self.file.before_body(statement, texts)
        raise UntraceableError

    def data_file(self, node: ast.expr, unshared: DataFiles) -> tuple[str, list[Edit]]:
        """The data file that the expression reads, and edits to it. Raises UntraceableError."""
        files = list({f for each in self._strings_read_from(node) for f in unshared.get(each, ())})
        if len(files) != 1:
            raise UntraceableError
        name, content = PurePosixPath(files[0]).name, self.file.files[files[0]]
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
        if function is None or not (around := self._only_binding(name, function)):
            raise UntraceableError
        for loop in around:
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
        whole = self.file.scope(self.file.tree)
        mentions = list(filter(last_name, [*whole.uses[helper.name], *whole.bindings[helper.name]]))
        if not mentions:
            raise UntraceableError
        found = []
        for caller in self.file.functions:
            for use in self.file.scope(caller).uses.get(helper.name, ()):
                if isinstance(call := whole.parents[use], ast.Call) and call.func is use:
                    given: dict[Any, ast.expr] = dict(zip(parameters, call.args, strict=False))
                    given |= {keyword.arg: keyword.value for keyword in call.keywords}
                    is_plain = not any(isinstance(each, ast.Starred) for each in call.args)
                    if caller is helper or parameter not in given or not is_plain:
                        raise UntraceableError
                    found.append((Tracer(self.file, caller), given[parameter]))
        same_name = [function for function in self.file.functions if function.name == helper.name]
        if len(mentions) != len(found) or len(same_name) > 1:
            raise UntraceableError
        if self.file.is_mentioned_elsewhere(helper.name):
            raise UntraceableError
        return found

    def _only_binding(self, name: ast.Name, tree: ast.AST | None) -> list[ast.AST]:
        """The variable's binding in `tree`, after the nodes that hold it, outermost first.

        It is empty unless the variable is bound once, and is read only at `name`.
        """
        if not tree or (tree is self.file.tree and self.file.is_mentioned_elsewhere(name.id)):
            return []
        scope = self.file.scope(tree)
        uses = chain(scope.uses[name.id], scope.introspection)
        is_only_use = all(use is name or use in self._in_messages for use in uses)
        if not is_only_use or len(scope.bindings[name.id]) != 1:
            return []
        around = list(scope.bindings[name.id])
        while around[0] is not tree:
            around.insert(0, scope.parents[around[0]])
        return around

    @cached_property
    def _in_messages(self) -> set[ast.AST]:
        """The nodes that only build failure messages, including f-strings and subtest labels."""
        found = {node for message in self._messages for node in ast.walk(message)}
        scope = self.file.scope(self._function or self.file.tree)
        for node in scope.labels if self._function else ():
            match node:
                case ast.Call():
                    found.update(ast.walk(node))
                case ast.Assign([ast.Name(name)], value):
                    reads = (use for use in scope.uses[name] if isinstance(use, ast.Name))
                    if all(read in found or isinstance(read.ctx, ast.Del) for read in reads):
                        found.update(ast.walk(value))
        return found


@lru_cache(maxsize=4096)
def _fixture_arguments(content: bytes) -> set[str]:
    return {
        argument.arg
        for node in ast.walk(sources.parse(text.decode(content), ""))
        if isinstance(node, Function)
        if any("fixture" in ast.unparse(each) for each in node.decorator_list)
        for argument in node.args.args
    }


def _variants(value: object, is_approximate: bool) -> list[str]:
    try:
        values = [changed(value, variant, is_approximate) for variant in range(VARIANTS)]
        texts = list(map(repr, values))
        if list(map(ast.literal_eval, texts)) == values:  # Not so for inf, or an empty set.
            return texts
    except (TypeError, ValueError, OverflowError):
        pass
    raise UntraceableError


def _names(target: ast.expr) -> list[str]:
    return [last_name(each) for each in getattr(target, "elts", [target])]
