"""Runs a case's `code`: a Python session with the submission's names in scope."""

import ast
import builtins
import marshal
import re
import warnings
from collections.abc import Mapping
from functools import cache
from textwrap import dedent
from typing import Any

from msgspec import Struct

from grader.assignment import schema
from grader.assignment.case_files import CaseFiles
from grader.common import text
from grader.common.errors import AssignmentError
from grader.kinds import editing, outputs
from grader.kinds.base import Built, Kind, Recorded
from grader.model.assignment import Case, Expected
from grader.model.observed import Observed, Step
from grader.sandbox import Job, Session
from grader.sandbox.guest.operations import STUDENTS, WATCH
from grader.suites.sources import imported_libraries

# A call in a loop sets this name if it returns a value, so that `grader record` can warn of it.
_DROPPED = "<dropped>"
_DID_IT_DROP_A_VALUE = marshal.dumps(compile(f"{_DROPPED!r} in globals()", "<case>", "eval"))
_DROPPED_VALUE_CAUTION = (
    "a call inside a loop or another block returns a value that nothing compares. Collect such "
    "values, as in `[f(n) for n in range(3)]`, or write `_ = ...` to leave them out"
)
_ONLY_NONE = (
    "the code gives nothing but None. End it with a line that looks at what was done, such as "
    "`account.balance`. If None is the answer, write `... is None`"
)


class CodeCase(schema.Case, kw_only=True):
    """This kind's keys in a [[case]] table."""

    code: str
    raises: schema.Identifier | None = None


class CodeDetails(Struct, frozen=True):
    """The case's code. `raises` applies to its last statement."""

    code: str
    raises: str | None


class _Statement(Struct, frozen=True):
    """One top-level statement of a case's code, ready to be sent to a session."""

    source: str
    line: int
    compiled: bytes
    is_expression: bool
    # If it is a call: for each argument, a name for it and whether a later line looks at it.
    arguments: tuple[tuple[str, bool], ...]


class Code(Kind, Recorded):
    """The outputs are the value of each top-level expression, as "line 3", and what is printed."""

    name = "code"
    CaseKeys = CodeCase

    def claims(self, table: Mapping[str, Any]) -> bool:
        return "code" in table

    def build(self, table: CodeCase, files: CaseFiles) -> Built:
        code = dedent(text.unix_newlines(table.code)).strip("\n")
        try:
            statements = _statements(code)
        except (SyntaxError, ValueError) as error:
            advice = " Write it without >>>." if code.startswith(">>>") else ""
            raise AssignmentError(f"`code` is not valid Python: {error}.{advice}") from None
        if not statements:
            raise AssignmentError("`code` is empty")
        libraries = imported_libraries(code) if "import" in code else ()
        return Built(
            CodeDetails(code, table.raises),
            given=("code", code, table.raises),
            libraries=tuple({name.partition(".")[0] for name in libraries}),
            required_names=_required_names(code),
        )

    def slots(self, table: editing.CaseTable, is_file: editing.IsFile) -> editing.Slots:
        return editing.code_slots(table, is_file)

    def own_code(self, case: Case) -> str:
        return str(case.details.code)

    def names_used(self, case: Case) -> set[str]:
        return set(re.findall(r"\w+", case.details.code))

    def job(self, case: Case, default: Job) -> Job:
        return outputs.raise_stdout_limit(case, default)

    def observe(
        self, case: Case, session: Session, observed: Observed, expected: Observed | None
    ) -> None:
        statements = _statements(case.details.code)
        redefined = session.load()
        observed.redefined = expected.redefined if expected else tuple(redefined)
        session.start_code(list(observed.redefined))
        with outputs.reseeded(session, observed, expected):
            for statement in statements:
                raises = case.details.raises if statement is statements[-1] else None
                key = f"line {statement.line}" if statement.is_expression or raises else ""
                observed.steps.append(Step(">>> " + statement.source.replace("\n", "\n... "), key))
                result = session.evaluate(
                    statement.compiled, catch=bool(raises), watch=not expected
                )
                if key:
                    subject = text.shorten(" ".join(statement.source.split()), 60)
                    observed.outputs[key] = outputs.of_result(result, subject, raises)
                for index in result.changed_arguments:
                    for argument, looked_at in statement.arguments[index : index + 1]:
                        observed.note_changed(argument, looked_at=looked_at)
        if expected is None and session.evaluate(_DID_IT_DROP_A_VALUE).value:
            observed.cautions += (_DROPPED_VALUE_CAUTION,)
        self._add_printed(case, session, observed, expected)

    def validate_reference(self, case: Case, reference: Observed) -> str:
        if not reference.outputs:
            return (
                "the code has no expression whose value could be compared, and prints nothing. "
                "Write `f(1)` on a line of its own, with no `assert` or expected result"
            )
        problem = outputs.validate_raises(reference, case.details.raises)
        problem = problem or outputs.validate_effects(case, reference)
        if not problem and outputs.is_idle(reference) and len(_statements(case.details.code)) > 1:
            return f"a submission that does nothing would pass it: {_ONLY_NONE}"
        return problem

    def validate_recording(self, case: Case, recorded: Mapping[str, Expected]) -> None:
        if all(outputs.is_idle(run.reference) for run in recorded.values()):
            raise AssignmentError(
                f"a submission that does nothing would pass every case: {_ONLY_NONE}"
            )

    def _add_printed(
        self, case: Case, session: Session, observed: Observed, expected: Observed | None
    ) -> None:
        """Unless the teacher says otherwise, printing counts only where the reference prints."""
        asked = case.comparison.printed
        if asked is False or (expected and outputs.PRINTED not in expected.outputs):
            return
        outputs.add_printed(session, observed)
        if not (asked or expected or observed.outputs[outputs.PRINTED].content):
            del observed.outputs[outputs.PRINTED]


def _required_names(code: str) -> list[str]:
    """The functions and classes that the code calls without having defined them."""
    nodes = list(ast.walk(ast.parse(code)))
    own = {"drawn_figures", *dir(builtins), *(getattr(node, "name", "") for node in nodes)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    called = []
    for node in nodes:
        match node:
            case ast.Name(name, ast.Store()) | ast.alias(asname=str(name)):
                own.add(name)
            case ast.Call(ast.Name(name)):
                called.append(name)
    return [name for name in called if name not in own]


@cache
def _statements(code: str) -> tuple[_Statement, ...]:
    with warnings.catch_warnings(action="ignore"):
        nodes = _DeleteFromSubmission().visit(ast.parse(code, "code")).body
        return tuple(
            _statement(code, node, later=nodes[index + 1 :]) for index, node in enumerate(nodes)
        )


def _statement(code: str, node: ast.stmt, later: list[ast.stmt]) -> _Statement:
    source = ast.get_source_segment(code, node) or ""
    decorators = getattr(node, "decorator_list", [])
    source = "".join(f"@{ast.unparse(each)}\n" for each in decorators) + source
    arguments: tuple[tuple[str, bool], ...] = ()
    if isinstance(node, ast.Expr | ast.Assign) and isinstance(node.value, ast.Call):
        call = node.value
        arguments = _arguments(call, later)
        watch = ast.Name(WATCH, ast.Load())
        call.func = ast.copy_location(ast.Call(watch, [call.func], []), call)
        ast.fix_missing_locations(node)
    if isinstance(node, ast.Expr):
        compiled = compile(ast.Expression(node.value), "<case>", "eval", dont_inherit=True)
    else:
        node = ast.fix_missing_locations(_FlagDroppedValues().visit(node))
        compiled = compile(ast.Module([node], []), "<case>", "exec", dont_inherit=True)
    return _Statement(
        source, node.lineno, marshal.dumps(compiled), isinstance(node, ast.Expr), arguments
    )


class _DeleteFromSubmission(ast.NodeTransformer):
    """`del helper` takes the name from the submission, and `helper = saved` then puts it back.

    A name that the code has bound for itself is deleted as usual.
    """

    def __init__(self) -> None:
        self._own: set[str] = set()
        self._deleted: set[str] = set()

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                self._own.add(name)
                return node
            case ast.Lambda() | ast.comprehension():
                return node
            case ast.alias(name, other_name):
                self._own.add(other_name or name.partition(".")[0])
            case ast.Name(name, ast.Store()) if name not in self._deleted:
                self._own.add(name)
            case ast.Name(name, ast.Store() | ast.Del() as use) if name not in self._own:
                self._deleted.add(name)
                member = ast.Subscript(ast.Name(STUDENTS, ast.Load()), ast.Constant(name), use)
                return ast.fix_missing_locations(ast.copy_location(member, node))
        return self.generic_visit(node)


class _FlagDroppedValues(ast.NodeTransformer):
    """Turns each line `f(x)` in a block into `if f(x) is not None: <dropped> = True`."""

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return node
            case ast.Expr(ast.Call() as call):
                has_a_value = ast.Compare(call, [ast.IsNot()], [ast.Constant(None)])
                note = ast.Assign([ast.Name(_DROPPED, ast.Store())], ast.Constant(True))
                return ast.copy_location(ast.If(has_a_value, [note], []), node)
        return self.generic_visit(node)


def _arguments(call: ast.Call, later: list[ast.stmt]) -> tuple[tuple[str, bool], ...]:
    function = ast.unparse(call.func).rpartition(".")[2]
    used_later = set().union(*map(_names, later))
    return tuple(
        (f"argument {index + 1} of {function}", bool(_names(arg) & used_later - {function}))
        for index, arg in enumerate(call.args)
    )


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
