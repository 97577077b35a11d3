"""Reads otter-grader's tests, in the OK format or exception-based, and resolves their points."""

import ast
import doctest
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from textwrap import dedent
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from grader.common.errors import AssignmentError
from grader.notebooks.cells import ParsedNotebook
from grader.notebooks.model import Check, Question, Style
from grader.suites.sources import variables_in

T = TypeVar("T")
Points = Annotated[float, Meta(ge=0, le=1e9)]
Total = Points | list[Points | None] | None  # A list gives each case its points.

# The cell tags that `otter assign` writes, in the students' notebook and in the solved one.
ANSWER_TAG = "otter_answer_cell"
SOLUTION_TAG = "otter_assign_solution_cell"

TEST_FILE = re.compile(
    r"""^OK_FORMAT\s*= | ^@(\w+\.)*test_case\( | ^test\s*=\s*(\{|dict\() [\s\S]* \bsuites\b""",
    re.MULTILINE | re.VERBOSE,
)


class Case(Struct, kw_only=True):
    """A test case as the teacher wrote it. Only the OK format hides cases by default."""

    code: str = ""
    function: str = ""  # the test function's name, if the case is exception-based
    name: str | None = None
    points: Points | None = None
    hidden: bool | int | None = True
    success_message: str | None = None
    failure_message: str | None = None


class _Suite(Struct):
    cases: list[Case]
    type: str = "doctest"
    setup: str | None = None
    teardown: str | None = None


class _Test(Struct):
    name: str | int | float
    suites: list[_Suite]
    points: Total = None
    all_or_nothing: bool = False


def validate(value: object, record: type[T], where: str) -> T:
    """Convert a teacher's settings to a record. Unknown keys are ignored, as otter does."""
    try:
        return msgspec.convert(value, record, strict=False)
    except msgspec.ValidationError as error:
        raise AssignmentError(f"{where}: {str(error).replace('`$.', '`')}") from None


def parse_python(source: str, where: str) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError as error:
        raise AssignmentError(f"{where}, line {error.lineno}: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        raise AssignmentError(f"{where}: {error}") from None


def from_metadata(notebook: ParsedNotebook) -> list[Question]:
    """The tests that `otter assign` stored in the notebook, by the names that it checks them by."""
    where = f"{notebook.name}, metadata"
    settings = validate(notebook.metadata.get("otter", {}), dict[str, Any], where)
    found = {}
    for key, test in validate(settings.get("tests") or {}, dict[str, Any], where).items():
        place = f"{notebook.name}, test {key}"
        if isinstance(test, str):
            found[key] = _exception_based(parse_python(test, place), place)
        else:
            found[key] = _ok_format(test, place)
    return _questions(found, {key: f"{notebook.name}, test {key}" for key in found})


def from_files(sources: Mapping[str, str]) -> list[Question]:
    """`sources` has each test file's text by its path."""
    found: dict[str, _Test] = {}
    places: dict[str, str] = {}
    for path, source in sources.items():
        stem = path.rpartition("/")[2].removesuffix(".py")
        if stem in found:
            raise AssignmentError(f"{places[stem]} and {path} are tests with the same name")
        found[stem], places[stem] = _read_file(source, path), path
    return _questions(found, places)


def question(
    name: str, cases: Sequence[Case], total: Total, all_or_nothing: bool, where: str
) -> Question:
    checks: dict[str, Check] = {}
    shares = _resolve_points(total, [case.points for case in cases], where)
    for number, (case, points) in enumerate(zip(cases, shares, strict=True), start=1):
        title = f"{name} - {case.name or number}".replace(f"{name} - {name} - ", f"{name} - ")
        if title in checks:
            title += f" ({number})"
        code = case.code if case.function else dedent(case.code)
        if not case.function:
            try:
                doctest.DocTestParser().parse(code, title)
            except ValueError as error:
                raise AssignmentError(f"{where}: {error}") from None
        checks[title] = Check(
            name=title,
            style=Style.FUNCTION if case.function else Style.DOCTEST,
            code=code,
            points=points,
            hidden=bool(case.hidden),
            function=case.function,
            success_message=case.success_message or "",
            failure_message=case.failure_message or "",
        )
    return Question(name, tuple(checks.values()), all_or_nothing)


def scaled(questions: Sequence[Question], total: float) -> Iterator[Question]:
    """The questions with their points in the same proportions, adding up to `total`."""
    unscaled = sum(each.points for each in questions)
    if not unscaled:
        raise AssignmentError("otter's `points_possible` is set, but no test has any points")
    running = 0.0
    for each in questions:
        before, running = running, running + each.points * total / unscaled
        # A case's points have 6 decimals. Rounding the running total keeps their sum exact.
        factor = (round(running, 6) - round(before, 6)) / (each.points or 1)
        checks = tuple(replace(check, points=check.points * factor) for check in each.checks)
        yield replace(each, checks=checks)


def _resolve_points(total: Total, stated: Sequence[float | None], where: str) -> list[float]:
    """Cases without points share the rest of the total, which is 1 if nothing has any points."""
    if isinstance(total, list):
        if len(total) != len(stated):
            raise AssignmentError(
                f"{where}: `points` lists {len(total)} values for {len(stated)} cases"
            )
        stated = total
        total = None
    given = sum(points or 0 for points in stated)
    if total is None:
        total = given or 1
    if given > total and not math.isclose(given, total):
        raise AssignmentError(
            f"{where}: the cases have {given:g} points, but the question has only {total:g}"
        )
    rest = max(0, total - given)
    return [rest / stated.count(None) if points is None else points for points in stated]


def _questions(tests: Mapping[str, _Test], places: Mapping[str, str]) -> list[Question]:
    """`tests` is keyed by the name that `grader.check` takes. A test with no cases is dropped."""
    names = [str(test.name) for test in tests.values()]
    found = []
    for (key, test), name in zip(tests.items(), names, strict=True):
        # Of two tests with one name, otter silently scores only the last. Here both count.
        if not name.strip() or names.count(name) > 1 or name in tests:
            name = key
        if cases := [case for suite in test.suites for case in suite.cases]:
            made = question(name, cases, test.points, test.all_or_nothing, places[key])
            found.append(replace(made, aliases=() if name == key else (key,)))
    return found


def _read_file(source: str, path: str) -> _Test:
    tree = parse_python(source, path)
    if any(map(_test_decorator, tree.body)) or re.search(r"^OK_FORMAT\s*=\s*False", source, re.M):
        return _exception_based(tree, path)
    namespace: dict[str, Any] = {}
    try:
        # As in otter, the file is run. It is the teacher's, and only builds a dictionary.
        exec(compile(tree, path, "exec"), namespace)
    except Exception as error:
        raise AssignmentError(f"{path} raises {type(error).__name__}: {error}") from None
    if "test" not in namespace:
        raise AssignmentError(f"{path} is in the OK format, but doesn't define `test`")
    return _ok_format(namespace["test"], path)


def _ok_format(written: object, where: str) -> _Test:
    test = validate(written, _Test, where)
    for suite in test.suites:
        if suite.type != "doctest":
            raise AssignmentError(f"{where}: a suite's type must be 'doctest', not {suite.type!r}")
        if (suite.setup or "").strip() or (suite.teardown or "").strip():
            raise AssignmentError(
                f"{where}: otter doesn't run `setup` or `teardown`. Move that code into the cases"
            )
        if not all(case.code for case in suite.cases):
            raise AssignmentError(f"{where}: a case has no `code`")
    return test


def _exception_based(tree: ast.Module, where: str) -> _Test:
    """The file is not run, since it imports otter. Only its settings are evaluated."""
    support = [node for node in tree.body if not _test_decorator(node) and not _imports_otter(node)]
    cases = {}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and (decorator := _test_decorator(node)):
            positional = "name", "points", "hidden", "success_message", "failure_message"
            arguments = dict(zip(positional, decorator.args, strict=False))
            arguments |= {str(keyword.arg): keyword.value for keyword in decorator.keywords}
            settings = {key: _evaluate(value, support, where) for key, value in arguments.items()}
            node.decorator_list.remove(decorator)
            code = ast.unparse(ast.Module([*_needed_by(node, support), node], []))
            # As in any module, a function replaces an earlier one of the same name.
            cases[node.name] = {"hidden": False, **settings, "code": code, "function": node.name}
    test: dict[str, Any] = {"suites": [{"cases": list(cases.values())}]}
    for key in {"name", "points", "all_or_nothing"} & _defined_names(support):
        test[key] = _evaluate(ast.parse(key, mode="eval").body, support, where)
    return validate(test, _Test, where)


def _test_decorator(node: ast.stmt) -> ast.Call | None:
    for decorator in node.decorator_list if isinstance(node, ast.FunctionDef) else ():
        if isinstance(decorator, ast.Call) and ast.unparse(decorator.func).endswith("test_case"):
            return decorator
    return None


def _imports_otter(node: ast.stmt) -> bool:
    is_import = isinstance(node, ast.Import | ast.ImportFrom)
    return is_import and bool(re.match(r"(from|import) otter\b", ast.unparse(node)))


def _evaluate(expression: ast.expr, support: Sequence[ast.stmt], where: str) -> object:
    """The value of a setting, which may use the file's constants."""
    constants = [node for node in support if isinstance(node, ast.Assign)]
    namespace: dict[str, Any] = {"__builtins__": {}}
    try:
        exec(ast.unparse(ast.Module(_needed_by(expression, constants), [])), namespace)
        return eval(ast.unparse(expression), namespace)
    except Exception as error:
        raise AssignmentError(
            f"{where}: `{ast.unparse(expression)}` must be a constant: {error}"
        ) from None


def _needed_by(user: ast.AST, statements: Sequence[ast.stmt]) -> list[ast.stmt]:
    """The statements that `user` depends on. So a public case never holds a hidden one's data."""
    defined = _defined_names(statements)
    # A statement such as `table.append(1)` or `import math` defines nothing. It is needed with
    # the variables that it mentions, and always if it mentions none.
    subjects = {node: _defined_names([node]) or variables_in(node) & defined for node in statements}
    needed, count = variables_in(user), -1
    while count != len(needed):
        count = len(needed)
        kept = [node for node, names in subjects.items() if not names or names & needed]
        needed = needed.union(*map(variables_in, kept))
    return kept


def _defined_names(statements: Iterable[ast.stmt]) -> set[str]:
    names = set()
    for node in statements:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Assign):
            names.update(*map(variables_in, node.targets))
        elif isinstance(node, ast.AnnAssign):
            names |= variables_in(node.target)
    return names
