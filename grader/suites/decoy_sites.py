"""Finds mutation sites for decoys: edits that make a test wrong, so only a cheat can pass it."""

import ast
import doctest
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import IntEnum
from functools import cache

from msgspec import Struct

from grader.common import text
from grader.common.errors import AssignmentError
from grader.common.syntax import last_name
from grader.sandbox.guest.testing.decoy_values import CHANGE, MARKER, VARIANTS, changed
from grader.suites import doctests, sources
from grader.suites.expected_values import (
    DataFiles,
    Edit,
    Function,
    SourceFile,
    Tracer,
    UntraceableError,
)
from grader.suites.records import Test

_EQUALITY_FUNCTIONS = re.compile(
    r"assert(List|Dict|Tuple|Set|Sequence|Count|MultiLine)?Equals?|assertIs"
    r"|assert_(array_|frame_|series_)?equal|array_equal"
)
_APPROXIMATE_FUNCTIONS = re.compile(
    r"assertAlmostEquals?|assert_allclose|assert_(array_)?almost_equal|(is|all)close"
)
_OPERATORS: dict[str, ast.cmpop] = {
    "assertIn": ast.In(),
    "assertLess": ast.Lt(),
    "assertLessEqual": ast.LtE(),
    "assertGreater": ast.Gt(),
    "assertGreaterEqual": ast.GtE(),
}
# For each assert method, arguments that make it fail.
_FAILING_ARGUMENTS = {
    **dict.fromkeys(["assertEqual", "assertAlmostEqual", "assertGreater", "assertIs"], "0, 1"),
    **dict.fromkeys(["assertNotEqual", "assertIsNot", "assertLess"], "0, 0"),
    **dict.fromkeys(["assertTrue", "assertIsNone"], "0"),
    **dict.fromkeys(["assertRaises", "raises"], "KeyError, int"),
    "assertRaisesRegex": "KeyError, '', int",
    "assertFalse": "1",
    "assertIsNotNone": "None",
    "assertIn": "0, []",
    "assertNotIn": "0, [0]",
    "assertIsInstance": "0, str",
    "fail": "",
}
# The same for functions that a student's variable of the same name could replace in a notebook.
_FALSE_CALLS = {"isinstance": "0, str", "np.allclose": "0, 1"}
NAMED_AS_EXPECTED = re.compile(r"expect|correct|golden|want|atteso|fasit", re.IGNORECASE)
_MARKER_CALLS = (f"{MARKER}()",) * VARIANTS
_LENIENT_EQUALITY = re.compile(rb"\bANY\b|def __eq__")


class Strength(IntEnum):
    """What it proves if a submission passes both the test and the decoy. The strongest is first."""

    PROOF = 0
    NEEDS_REFERENCE = 1  # Correct code might pass both, unless the reference fails the decoy.
    SUPPORTING = 2  # An honest mistake might pass both, so it counts only after a proof.


class Site(Struct, frozen=True, eq=False):
    """One mutation of the teacher's files."""

    edits: tuple[Edit, ...]
    # Adds a call that reports that the test got past the changed assertion. Sites with equal
    # markers change the same assertion.
    marker: Edit
    description: str  # such as "test_bank.py:12: 15 -> 16"
    strength: Strength = Strength.PROOF
    # A canary is an assertion that always fails, before a test's first line. Only a forged result,
    # or a disabled assert method, gets past it.
    is_canary: bool = False


_Change = tuple[list[Edit], Strength]


class SiteFinder:
    """Finds sites in one run's files. `unshared` are the data files that students may not read."""

    def __init__(self, files: Mapping[str, bytes], unshared: Collection[str]) -> None:
        self._contents = files
        self._unshared: dict[str, list[str]] = defaultdict(list)
        for name in unshared:
            for ending in sources.path_endings(name):
                self._unshared[ending].append(name)
        parsed = []
        self._functions: dict[str, list[tuple[SourceFile, Function]]] = defaultdict(list)
        for name in (name for name in files if name.endswith(".py")):
            with suppress(AssignmentError, UnicodeError):  # Such a helper has no sites.
                parsed.append(file := SourceFile(name, files[name], files))
                for function in file.functions:
                    self._functions[function.name].append((file, function))
        # Tests that share a function get the same sites, and it is searched only once.
        self._sites = cache(lambda *function: list(self._in_function(*function)))
        self._canaries, self._called = cache(_canaries), cache(_called)
        # If the tests use an object such as mock.ANY, a changed value may still compare equal.
        is_lenient = any(_LENIENT_EQUALITY.search(file.content) for file in parsed)
        self._strongest = Strength.NEEDS_REFERENCE if is_lenient else Strength.PROOF

    def sites_of(self, test: Test) -> list[Site]:
        """The sites in the test and in the helpers that it calls, followed by its canaries."""
        if test.is_doctest:
            return list(self._in_doctest(test))
        functions = self._reached_by(test)
        if not functions:
            return []
        sites = [site for each in functions for site in self._sites(*each, test.sets_score)]
        return sites + self._canaries(*functions)

    def called_by(self, test: Test) -> frozenset[str]:
        """The names that a test calls. Tests that call the same names cover the same functions."""
        return frozenset(n for _, own in self._reached_by(test)[:1] for n in self._called(own))

    def _reached_by(self, test: Test) -> list[tuple[SourceFile, Function]]:
        """The test's own function, if it can be identified, followed by the helpers it calls."""
        named = self._functions.get(test.path[-1], [])
        own = [each for each in named if each[0].name == test.file] or named
        if len(own) > 1:
            owner = test.path[-2] if len(test.path) > 1 else ""
            own = [(file, f) for file, f in own if _owner(file, f) == owner]
        reached = own[-1:]
        for _file, function in reached:  # The list grows as helpers are found.
            for name in self._called(function):
                reached += [each for each in self._functions.get(name, []) if each not in reached]
        return reached

    def _in_function(
        self, file: SourceFile, function: Function, sets_score: bool
    ) -> Iterator[Site]:
        yield from self._in_assertions(file, function)
        if sets_score:  # Its comparisons add to a score, and are not assertions.
            marker = file.before_body(function, _MARKER_CALLS)
            for node in ast.walk(function):
                if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq):
                    yield from self._in_score(file, function, node, marker)

    def _in_score(
        self, file: SourceFile, function: Function | None, condition: ast.expr, marker: Edit
    ) -> Iterator[Site]:
        """The first site in a condition that earns part of the points."""
        changes = _Changes(Tracer(file, function), self._unshared)
        for edits, strength in list(changes.of(condition))[:1]:
            yield self._site(file, edits, marker, max(strength, Strength.NEEDS_REFERENCE))

    def _in_assertions(self, file: SourceFile, function: Function | None) -> Iterator[Site]:
        """The sites in one function's assertions, or with None, in all of the file's."""
        for statement in ast.walk(function or file.tree):
            if not isinstance(statement, ast.Assert | ast.Expr | ast.If):
                continue
            condition, messages = _assertion(statement)
            if condition is not None:
                changes = _Changes(Tracer(file, function, messages), self._unshared)
                for edits, strength in changes.of(condition):
                    yield self._site(file, edits, _marker_after(file, statement), strength)

    def _in_doctest(self, test: Test) -> Iterator[Site]:
        """The sites in the examples that are assertions, followed by a canary in the first."""
        examples = doctests.of(test, sources.decode(self._contents[test.file])).examples
        canaries: list[Site] = []
        for number, example in enumerate(examples):
            condition = _asserted_by(example)
            if condition is None:
                continue
            name = doctests.example_file(test, number)
            file = SourceFile(name, example.source.encode(), {})
            no_marker = Edit(name, 0, 0, ("",) * VARIANTS)
            for edits, strength in _Changes(Tracer(file, None), {}).of(condition):
                texts = [apply(file.content, edits, v).decode() for v in range(VARIANTS)]
                change = f"{_brief(example.source)} -> {_brief(texts[0])}"
                yield Site((Edit(name, 0, 0, tuple(texts)),), no_marker, change, strength)
            failing = ("" if example.want else "assert ") + false_condition(condition)
            edit = Edit(name, 0, 0, (f"{failing}\n",) * VARIANTS)
            change = f"{_brief(example.source)} -> {failing}"
            canaries.append(Site((edit,), no_marker, change, is_canary=True))
        yield from canaries[:1]

    def _site(self, code: SourceFile, edits: list[Edit], marker: Edit, strength: Strength) -> Site:
        file, start, end, texts, _ = edits[0]
        content = self._contents[file]
        line = bisect_right(code.line_starts, start)  # In a data file, `start` is 0, on line 1.
        before = _brief(content[start:end].decode(errors="replace"))
        change = f"{before} -> {_brief(texts[0])}"
        if CHANGE in texts[0]:
            change = f"{before or texts[0].strip('; ').split()[0]} -> another value"
        return Site(
            tuple(edits), marker, f"{file}:{line}: {change}", max(strength, self._strongest)
        )


class _Changes:
    """Finds the changes that make one condition false."""

    def __init__(self, tracer: Tracer, unshared: DataFiles) -> None:
        self._tracer = tracer
        self._file = tracer.file
        self._unshared = unshared

    def of(self, condition: ast.expr) -> Iterator[_Change]:
        match condition:
            case ast.BoolOp(ast.And(), parts):
                for part in parts:
                    yield from self.of(part)
            case ast.BoolOp(ast.Or(), parts):
                choices = [choice for choice in map(_constant_compared, parts) if choice]
                if len(choices) == len(parts):
                    edits = [edit for each in choices for edit in self._replace_with_string(each)]
                    yield edits, Strength.PROOF
            case ast.Name() if (value := self._tracer.resolved(condition)) is not condition:
                yield from self.of(value)
            case ast.Call(
                ast.Name("all"), [ast.GeneratorExp(item, [loop]) | ast.ListComp(item, [loop])]
            ):
                # A loop over what the student returns may be empty, and then checks nothing.
                if not loop.ifs and _has_items(self._tracer.resolved(loop.iter)):
                    yield from self.of(item)
            case ast.Call(ast.Attribute(ast.Compare(left, [ast.Eq()], [right]), "all"), []):
                yield from self._of_arrays(left, right)
            case ast.Call(function, [ast.Compare(left, [ast.Eq()], [right])]) if (
                last_name(function) == "all"
            ):
                yield from self._of_arrays(left, right)
            case _:
                yield from self._of_comparison(condition)

    def _of_arrays(self, left: ast.expr, right: ast.expr) -> Iterator[_Change]:
        """`all(left == right)`. An empty `left` passes, unless `right` has several items."""
        match right:
            case ast.Call(function, [ast.List([_, _, *_])]) if last_name(function) == "array":
                yield from self._of_equality(left, right, is_approximate=False)
            case ast.Call(function) if last_name(function) in ("arange", "linspace"):
                yield from self._of_equality(left, right, is_approximate=False)

    def _of_comparison(self, condition: ast.expr) -> Iterator[_Change]:
        match condition:
            case ast.Compare(_, [*_, ast.Eq()], [*_, left, right]):
                yield from self._of_equality(left, right, is_approximate=False)
            case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
                yield from self._of_equality(left, right, is_approximate=False)
                yield from self._of_count(left, right)
            case ast.Compare(left, [ast.In()], [right]):
                yield from self._of_membership(left, right)
            case ast.Compare(left, [ast.Lt() | ast.LtE(), *_], [right, *_]):
                yield from self._of_order(left, right)
            case ast.Compare(left, [ast.Gt() | ast.GtE(), *_], [right, *_]):
                yield from self._of_order(right, left)
            case ast.Call(
                ast.Attribute(_, "startswith" | "endswith"), [ast.Constant(str()) as part]
            ):
                yield self._change_string(part), Strength.PROOF
            case ast.Call(function, [left, right, *_]) if _APPROXIMATE_FUNCTIONS.fullmatch(
                last_name(function)
            ):
                # NumPy considers all of an empty array close to any single number.
                takes_all = not last_name(function).startswith(("assertAlmost", "isclose"))
                is_vacuous = takes_all and _is_single_number(right)
                least = Strength.SUPPORTING if is_vacuous else Strength.PROOF
                for edits, strength in self._of_equality(left, right, is_approximate=True):
                    yield edits, max(strength, least)
            case ast.Call(function, [left, right, *_]) if _EQUALITY_FUNCTIONS.fullmatch(
                last_name(function)
            ):
                yield from self._of_equality(left, right, last_name(function).startswith("assert_"))
                yield from self._of_count(left, right)

    def _of_equality(
        self, left: ast.expr, right: ast.expr, is_approximate: bool
    ) -> Iterator[_Change]:
        if _is_named_as_expected(left) and not _is_named_as_expected(right):
            left, right = right, left
        for expected, got in (right, left), (left, right):
            with suppress(UntraceableError):
                edits = self._tracer.edits(expected, is_approximate)
                in_constructor = any(edit.in_constructor for edit in edits)
                # A class with arithmetic is a value type, so other arguments give an unequal value.
                is_sure = not in_constructor or isinstance(got, ast.BinOp)
                yield edits, Strength.PROOF if is_sure else Strength.NEEDS_REFERENCE
                if in_constructor:
                    yield self._replace_with_string(expected), Strength.SUPPORTING
                return
        for expected in right, left:
            with suppress(UntraceableError):
                name, edits = self._tracer.data_file(expected, self._unshared)
                # Any other file may be one that the student's code is meant to write.
                is_sure = bool(NAMED_AS_EXPECTED.search(name))
                yield edits, Strength.PROOF if is_sure else Strength.NEEDS_REFERENCE
                break
        calls_left, calls_right = (_called(self._tracer.resolved(n)) for n in (left, right))
        if calls_right and not calls_left and not _is_named_as_expected(right):
            left, right = right, left
        match right:
            case ast.Call(function, [inner, *_]) if last_name(function) == "approx":
                right, is_approximate = inner, True
        try:
            edit = self._tracer.reassignment(right, is_approximate)
        except UntraceableError:
            source = self._file.text_of(right)
            texts = [f"{CHANGE}(({source}), {v}, {is_approximate})" for v in range(VARIANTS)]
            edit = self._file.replacing(right, texts)
        yield [edit], Strength.PROOF
        yield self._replace_with_string(right), Strength.SUPPORTING

    def _of_count(self, left: ast.expr, right: ast.expr) -> Iterator[_Change]:
        """`text.count("Ada") == 1`. The text may be an object of the student's own class."""
        match left:
            case ast.Call(ast.Attribute(_, "count"), [ast.Constant(str()) as part]):
                if isinstance(right, ast.Constant) and isinstance(right.value, int) and right.value:
                    yield self._change_string(part), Strength.SUPPORTING

    def _of_membership(self, item: ast.expr, container: ast.expr) -> Iterator[_Change]:
        if isinstance(container, ast.List | ast.Tuple | ast.Set):
            with suppress(ValueError, TypeError):
                choices = list(ast.literal_eval(container))
                others = [changed(choices, variant) for variant in (1, 2, 1)]
                if choices and not any(each in choices for other in others for each in other):
                    yield [self._file.replacing(container, list(map(repr, others)))], Strength.PROOF
        elif isinstance(item, ast.Constant) and isinstance(item.value, str):
            yield self._change_string(item), Strength.PROOF
        else:
            yield self._replace_with_string(item), Strength.SUPPORTING

    def _of_order(self, smaller: ast.expr, larger: ast.expr) -> Iterator[_Change]:
        match smaller:
            case ast.Call(function, [inner]) if last_name(function) in ("abs", "fabs"):
                match self._tracer.resolved(inner):
                    case ast.BinOp(ast.BinOp(got, ast.Div(), expected), ast.Sub(), ast.Constant(1)):
                        yield from self._of_equality(got, expected, is_approximate=True)
                    case ast.BinOp(left, ast.Sub(), right):
                        yield from self._of_equality(left, right, is_approximate=True)
        for bound, limit in (larger, "-inf"), (smaller, "inf"):
            if _is_number(
                bound
            ):  # No real number passes the comparison with both infinity and NaN.
                texts = [f"float('{each}')" for each in (limit, "nan", limit)]
                yield [self._file.replacing(bound, texts)], Strength.PROOF
                break

    def _change_string(self, node: ast.Constant) -> list[Edit]:
        texts = [repr(changed(node.value, variant)) for variant in (1, 2, 0)]
        return [self._file.replacing(node, texts)]

    def _replace_with_string(self, node: ast.expr) -> list[Edit]:
        return [self._file.replacing(node, [repr(changed("other", v)) for v in range(VARIANTS)])]


def apply(content: bytes, edits: Sequence[Edit], variant: int) -> bytes:
    """Apply one variant of the edits. An edit that overlaps an earlier one is skipped."""
    pieces, position = [], 0
    for _file, start, end, texts, _ in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if start >= position:
            pieces += [content[position:start], texts[variant].encode()]
            position = end
    return b"".join([*pieces, content[position:]])


def false_condition(code: ast.AST) -> str:
    """A canary's condition. It calls a function that the code relies on, where it can."""
    for node in ast.walk(code):
        if isinstance(node, ast.Call) and (name := ast.unparse(node.func)) in _FALSE_CALLS:
            return f"{name}({_FALSE_CALLS[name]})"
    return "0 == 1"


def _assertion(statement: ast.stmt) -> tuple[ast.expr | None, list[ast.AST]]:
    """The condition that a statement asserts, if any, and the nodes of its failure message."""
    match statement:
        case ast.Assert(condition, message):
            return condition, [message] if message else []
        case ast.If(ast.Compare(left, [ast.NotEq()], [right]), [failing], []) if _fails(failing):
            return ast.Compare(left, [ast.Eq()], [right]), [failing]
        case ast.If(ast.UnaryOp(ast.Not(), condition), [failing], []) if _fails(failing):
            return condition, [failing]
        case ast.Expr(ast.Call(function, args, keywords) as call):
            name = last_name(function)
            messages: list[ast.AST] = [each for each in keywords if each.arg in ("msg", "err_msg")]
            if name == "assertTrue" and args:
                return args[0], [*args[1:], *messages]
            if name in _OPERATORS and len(args) >= 2:
                return ast.Compare(args[0], [_OPERATORS[name]], [args[1]]), [*args[2:], *messages]
            if name.startswith("assert") and (
                _EQUALITY_FUNCTIONS.fullmatch(name) or _APPROXIMATE_FUNCTIONS.fullmatch(name)
            ):
                return call, [*args[2:], *messages]
    return None, []


def _asserted_by(example: doctest.Example) -> ast.expr | None:
    """The condition of an `assert`, or of an example like `f(2) == 4` that should print True."""
    match sources.parse_or_empty(example.source).body:
        case [ast.Expr(condition)] if doctests.without_numpy_types(example.want) == "True\n":
            return condition
        case [ast.stmt() as statement] if not example.want:
            return _assertion(statement)[0]
    return None


def _fails(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(function)):
            return last_name(function) in ("fail", "append")  # to a list of errors
    return isinstance(statement, ast.Raise)


def _canaries(*functions: tuple[SourceFile, Function]) -> list[Site]:
    """A canary for each of the first three assert methods that the test and its helpers use."""
    file, test = functions[0]
    is_method = bool(test.args.args) and test.args.args[0].arg == "self"
    statements = []
    for _file, function in functions:
        for node in ast.walk(function):
            match node:
                case ast.Attribute(ast.Name("self" | "pytest" as owner), method):
                    if method in _FAILING_ARGUMENTS and (is_method or owner == "pytest"):
                        statements.append(f"{owner}.{method}({_FAILING_ARGUMENTS[method]})")
    marker = file.before_body(test, _MARKER_CALLS)
    return [
        Site(
            (file.before_body(test, [statement] * VARIANTS),),
            marker,
            f"{file.name}:{test.lineno}: the test starts with `{statement}`",
            is_canary=True,
        )
        for statement in list(dict.fromkeys(statements))[:3] or ["assert 0 == 1"]
    ]


def _marker_after(file: SourceFile, statement: ast.stmt) -> Edit:
    if not isinstance(statement, ast.If):
        return file.after(statement, _MARKER_CALLS)
    # It may be an `elif`, so the call goes in an `else`.
    start, end = file.span(statement)
    call = f"\n{file.content[file.offset(statement.lineno) : start].decode()}else: {MARKER}()"
    return Edit(file.name, end, end, (call,) * VARIANTS)


def _owner(file: SourceFile, function: Function) -> str | None:
    """The name of a method's class, or "" for a function at the top level."""
    parent = file.scope(file.tree).parents[function]
    return parent.name if isinstance(parent, ast.ClassDef) else "" if parent is file.tree else None


def _called(code: ast.AST) -> list[str]:
    return [last_name(node.func) for node in ast.walk(code) if isinstance(node, ast.Call)]


def _constant_compared(condition: ast.expr) -> ast.expr | None:
    """The constant in an equality comparison, such as the 3 in `f() == 3`."""
    match condition:
        case ast.Compare(_, [ast.Eq()], [ast.Constant() as constant]):
            return constant
    return None


def _has_items(node: ast.expr) -> bool:
    """Whether the expression is a literal list, tuple or range that is not empty."""
    match node:
        case ast.Call(ast.Name("range"), bounds) if all(map(_is_number, bounds)):
            return bool(range(*(int(ast.literal_eval(bound)) for bound in bounds)))
        case ast.List(items) | ast.Tuple(items):
            return any(not isinstance(item, ast.Starred) for item in items)
    return False


def _is_named_as_expected(node: ast.expr) -> bool:
    return not _called(node) and bool(NAMED_AS_EXPECTED.search(ast.unparse(node)))


def _is_number(node: ast.expr) -> bool:
    if isinstance(node, ast.UnaryOp):
        node = node.operand
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def _is_single_number(node: ast.expr) -> bool:
    """Whether it is a number, or a list or an array of one, which NumPy broadcasts alike."""
    match node:
        case ast.List([item]) | ast.Tuple([item]):
            return _is_single_number(item)
        case ast.Call(function, [items]) if last_name(function) == "array":
            return _is_single_number(items)
    return _is_number(node)


def _brief(source: str) -> str:
    return text.shorten(" ".join(source.split()), 120)
