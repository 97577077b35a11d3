"""Makes mutants: copies of a source that each differ from it by one small bug.

Each is an edit of the text, so all other lines stay as they were and the change can be quoted.
"""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from msgspec import Struct

from grader.assignment import schema

# What each operator is changed to. A comparison gets its off-by-one form and its negation.
_OPERATORS = {
    "<": ["<=", ">="],
    "<=": ["<", ">"],
    ">": [">=", "<="],
    ">=": [">", "<"],
    "==": ["!="],
    "!=": ["=="],
    "in": ["not in"],
    "not in": ["in"],
    "is": ["is not"],
    "is not": ["is"],
    "and": ["or"],
    "or": ["and"],
    "+": ["-"],
    "-": ["+"],
    "*": ["+"],
    "/": ["*", "//"],
    "//": ["*"],
    "%": ["//"],
    "**": ["*"],
    "&": ["|"],
    "|": ["&"],
    "^": ["|"],
    "<<": [">>"],
    ">>": ["<<"],
    "+=": ["-="],
    "-=": ["+="],
    "*=": ["+="],
    "/=": ["*="],
    "//=": ["*="],
    "%=": ["//="],
    "|=": ["&="],
    "&=": ["|="],
}
_OTHER_FUNCTION = {"min": "max", "max": "min", "any": "all", "all": "any"}
_DROPPED_FUNCTIONS = "abs", "sorted", "reversed"
_DROPPED_METHODS = "lower", "upper", "casefold", "strip", "lstrip", "rstrip", "copy"
_ANNOTATIONS = "annotation", "returns", "type_params"
_MAIN_GUARDS = "__name__ == '__main__'", "'__main__' == __name__"


class Mutant(Struct, frozen=True):
    """A source with one change. `line` and `becomes` have no comment and no indentation."""

    source: str
    number: int  # of the first line that is changed
    inside: str  # the function or class around it, such as "Party.explore"
    line: str
    becomes: str


class _Edit(NamedTuple):
    """The characters from `start` up to `end` are replaced."""

    start: int
    end: int
    new: str


def mutants_of(source: str, *, runs_as_main: bool) -> list[Mutant]:
    """Every mutant that compiles, in the order of their lines."""
    found = []
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
        editor = _Editor(source)
        seen = {ast.dump(tree)}
        for node, inside in _nodes(tree, "", runs_as_main):
            for edit in editor.edits(node):
                mutant = editor.apply(edit, inside)
                try:
                    changed = ast.parse(mutant.source)
                    compile(changed, "mutant", "exec", dont_inherit=True)
                except SyntaxError:
                    continue
                structure = ast.dump(changed)
                if structure not in seen:
                    seen.add(structure)
                    found.append(mutant)
    return sorted(found, key=lambda mutant: mutant.number)


def is_marked(mutant: Mutant, mark: schema.Equivalent) -> bool:
    """Whether the [[equivalent]] table names this mutant."""
    if mark.line.strip() != mutant.line or mark.inside not in (None, mutant.inside):
        return False
    return mark.becomes is None or mutant.becomes in map(str.strip, mark.becomes)


def _nodes(node: ast.AST, inside: str, runs_as_main: bool) -> Iterator[tuple[ast.AST, str]]:
    """Each node that can affect a verdict, with the name of the function that it is in."""
    match node:
        case ast.Expr(ast.Constant()) | ast.Assert():  # a docstring or an assertion
            return
        case ast.If(test, body) if ast.unparse(test) in _MAIN_GUARDS:
            for statement in body if runs_as_main else node.orelse:
                yield from _nodes(statement, inside, runs_as_main)
            return
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            inside = f"{inside}.{name}".removeprefix(".")
    if _prints_to_stderr(node):
        return
    yield node, inside
    match node:
        case ast.Raise() | ast.Call(ast.Name("input")):  # Messages and prompts aren't compared.
            return
    for field, value in ast.iter_fields(node):
        if field in _ANNOTATIONS:
            continue
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and not _is_fixed_text(node, child):
                yield from _nodes(child, inside, runs_as_main)


def _prints_to_stderr(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Name("print"), _, keywords)):
            return any(ast.unparse(each.value).endswith("stderr") for each in keywords)
    return False


def _is_fixed_text(parent: ast.AST, child: ast.AST) -> bool:
    """The text outside an f-string's braces has no quotes of its own, so it can't be replaced."""
    return isinstance(parent, ast.JoinedStr) and isinstance(child, ast.Constant)


class _Editor:
    """Finds the edits that each node of one source allows."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._lines = source.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        # The source with spaces in place of its comments, so that positions are the same in both.
        lines = list(self._lines)
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            if token.type == tokenize.COMMENT:
                row, column = token.start
                lines[row - 1] = lines[row - 1][:column].ljust(len(lines[row - 1]))
        self._code = "\n".join(lines)

    def apply(self, edit: _Edit, inside: str) -> Mutant:
        before = self._code[: edit.start].rpartition("\n")[2]
        after = self._code[edit.end :].partition("\n")[0]
        return Mutant(
            source=self._source[: edit.start] + edit.new + self._source[edit.end :],
            number=self._code.count("\n", 0, edit.start) + 1,
            inside=inside,
            line=_on_one_line(before + self._code[edit.start : edit.end] + after),
            becomes=_on_one_line(before + edit.new + after),
        )

    def edits(self, node: ast.AST) -> Iterator[_Edit]:
        yield from self._of_operators(node)
        yield from self._of_conditions(node)
        for new in [*_other_constants(node), *self._other_calls(node), *_other_statements(node)]:
            yield _Edit(*self._span(node), new)

    def _of_operators(self, node: ast.AST) -> Iterator[_Edit]:
        operands: list[ast.expr] = []
        match node:
            case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
                operands = [left, right]
            case ast.Compare(left, _, others):
                operands = [left, *others]
            case ast.BoolOp(_, values):
                operands = values
            case ast.UnaryOp(ast.USub() | ast.Not(), operand):
                start = self._span(node)[0]
                sign = re.match(r"(-|not) *", self._code[start : self._span(operand)[0]])
                if sign:
                    yield _Edit(start, start + sign.end(), "")
        for left, right in pairwise(operands):
            start, end = self._span(left)[1], self._span(right)[0]
            operator = re.search(r"not\s+in|is\s+not|[^\s()\\]+", self._code[start:end])
            if operator:
                for new in _OPERATORS.get(" ".join(operator[0].split()), []):
                    yield _Edit(start + operator.start(), start + operator.end(), new)

    def _of_conditions(self, node: ast.AST) -> Iterator[_Edit]:
        match node:
            case ast.BoolOp(operator, values):  # Drop one operand.
                for index in range(len(values)):
                    rest = values[:index] + values[index + 1 :]
                    shorter = ast.BoolOp(operator, rest) if len(rest) > 1 else rest[0]
                    yield _Edit(*self._span(node), ast.unparse(shorter))
            case ast.If(test) | ast.While(test) | ast.IfExp(test):
                if isinstance(test, ast.Name | ast.Call | ast.Attribute | ast.Subscript):
                    start = self._span(test)[0]
                    yield _Edit(start, start, "not ")

    def _other_calls(self, node: ast.AST) -> Iterator[str]:
        match node:
            case ast.Call(ast.Name(name)) if name in _OTHER_FUNCTION:
                yield self._text(node).replace(name, _OTHER_FUNCTION[name], 1)
            case ast.Call(ast.Name(name), [argument]) if name in _DROPPED_FUNCTIONS:
                yield f"{'' if name == 'abs' else 'list'}({self._text(argument)})"
            case ast.Call(ast.Attribute(value, name)) if name in _DROPPED_METHODS:
                yield self._text(value)

    def _text(self, node: ast.AST) -> str:
        start, end = self._span(node)
        return self._code[start:end]

    def _span(self, node: Any) -> tuple[int, int]:
        start = self._position(node.lineno, node.col_offset)
        return start, self._position(node.end_lineno, node.end_col_offset)

    def _position(self, line: int, column: int) -> int:
        """`ast` counts a column in bytes of UTF-8."""
        before = self._lines[line - 1].encode()[:column].decode(errors="ignore")
        return self._starts[line - 1] + len(before)


def _other_constants(node: ast.AST) -> list[str]:
    match node:
        case ast.Constant(bool(value)):
            return [repr(not value)]
        case ast.Constant(int(value)):
            return [repr(value + 1), repr(value - 1)]
        case ast.Constant(float(value)):
            return [repr(value + 1)]
        case ast.Constant(str(value)):
            return [repr(value[:-1] if value else "x")]
    return []


def _other_statements(node: ast.AST) -> list[str]:
    match node:
        case ast.Expr(ast.Call()) | ast.AugAssign() | ast.Raise() | ast.Delete():
            return ["pass"]
        case ast.Assign([ast.Attribute() | ast.Subscript()]) | ast.Break() | ast.Continue():
            return ["pass"]
        case ast.Return(ast.expr() as value) if not isinstance(value, ast.Constant):
            return ["return None"]
    return []


def _on_one_line(code: str) -> str:
    return " ".join(line.strip() for line in code.split("\n") if line.strip())
