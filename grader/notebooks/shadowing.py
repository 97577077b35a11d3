"""Rewrites a check so that a student's names can't shadow the builtins and libraries it uses."""

import ast
import builtins
import re
from collections.abc import Iterable, Sequence

from grader.model.listing import Listing
from grader.notebooks.cells import GIVEN_TAG, parse
from grader.notebooks.operands import parse_cell
from grader.sandbox.guest.checks import ANSWER_STAR, UNSHADOWED
from grader.suites import decoy_sites
from grader.suites.expected_values import Edit

# A test may mock these. `_` is a builtin only in some processes.
_BUILTINS = {name for name in dir(builtins) if name[0] != "_"} - {"input", "open", "print"}
# What tests call to examine an answer, and questions seldom ask for.
_EXAMINING = {"abs", "all", "any", "bool", "callable", "float", "hasattr", "int", "isinstance"}
_EXAMINING |= {"len", "list", "round", "set", "sorted", "str", "tuple", "type"}


class TeachersNames:
    """What names mean in the teacher's code. A name that it defines is the student's.

    So is any but a module that an answer imports: `from statistics import mean` may be the answer.
    With no `solution`, any builtin's name may be what a question asks for.
    """

    def __init__(self, given: Sequence[str], solution: Listing) -> None:
        cells = parse(solution.notebook.encode(), "").cells if solution.notebook else ()
        solved = [cell for cell in cells if cell.cell_type == "code"]
        self._are_solved = bool(solved)
        self._defined: set[str] = set()
        # By name, the statements that import it. A `from m import *` is under "*" or ANSWER_STAR.
        self.imports: dict[str, list[str]] = {}
        for source in given:
            self._read(source, may_be_answer=False)
        for cell in solved:
            is_given = cell.source in given or GIVEN_TAG in cell.tags
            self._read(cell.source, may_be_answer=not is_given)

    def _read(self, cell: str, may_be_answer: bool) -> None:
        for node in _global_nodes(_tree(re.sub(r"(?m)^%pylab\b.*", "from pylab import *", cell))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    name = ANSWER_STAR if may_be_answer and alias.name == "*" else _bound(alias)
                    if may_be_answer and isinstance(node, ast.ImportFrom) and alias.name != "*":
                        self._defined.add(name)
                    else:
                        self.imports.setdefault(name, []).append(_importing(node, alias))
            elif not isinstance(node, ast.alias):
                self._defined.add(_bound(node))

    def protect(self, sources: Sequence[str], is_function: bool = False) -> list[str]:
        """One check's sources, with a call around each such name. Line numbers stay the same."""
        nodes = [node for source in sources for node in ast.walk(_tree(source))]
        # otter passes the notebook's `np` to a test function that has a parameter `np`.
        own = {_bound(n) for n in nodes if not (is_function and isinstance(n, ast.arg))}
        own.update(re.findall(r"__main__\.(\w+)", "\n".join(sources)))  # what the check mocks
        # If a check uses nothing but imports, one of them is the answer, as in `mean([1, 2])`.
        used = {node.id for node in nodes if isinstance(node, ast.Name) and node.id[0] != "_"}
        has_other_answer = used - own - set(self.imports) - (_BUILTINS - self._defined)
        names = set(self.imports) if has_other_answer else set()
        if not is_function:  # A test function has globals of its own.
            names |= _BUILTINS if self._are_solved else _examining_calls(nodes)
        return [_wrapped(source, names - own - self._defined) for source in sources]


def _tree(source: str) -> ast.Module:
    file = parse_cell("", source)
    return file.tree if file else ast.Module([], [])


def _importing(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> str:
    """The statement, cut down to one of its names."""
    if isinstance(node, ast.Import):
        return ast.unparse(ast.Import([alias]))
    return ast.unparse(ast.ImportFrom(node.module, [alias], node.level))


def _global_nodes(node: ast.AST) -> Iterable[ast.AST]:
    yield node
    scopes = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension
    if not isinstance(node, scopes):
        for child in ast.iter_child_nodes(node):
            yield from _global_nodes(child)


def _bound(node: ast.AST) -> str:
    """The name that this node binds or deletes, or ""."""
    match node:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
            return name
        case ast.alias(name, other):
            return other or name.partition(".")[0]
    return getattr(node, "name", None) or ""


def _examining_calls(nodes: list[ast.AST]) -> set[str]:
    """`abs(x - 1)` examines x. In `abs(-1)`, nothing but `abs` can be the answer."""
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    if all(name in _BUILTINS or name[0] == "_" for name in used):
        return set()
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    return _EXAMINING & {function.id for function in called if isinstance(function, ast.Name)}


def _wrapped(source: str, names: set[str]) -> str:
    file = parse_cell("", source)
    if file is None:
        return source
    nodes = list(ast.walk(file.tree))
    # A pattern can't hold a call.
    in_patterns = {n for node in nodes if isinstance(node, ast.pattern) for n in ast.walk(node)}
    edits = [
        Edit("", *file.span(node), (f"{UNSHADOWED}({node.id}={node.id})",))
        for node in nodes
        if isinstance(node, ast.Name) and node.id in names and node not in in_patterns
    ]
    return decoy_sites.apply(source.encode(), edits, 0).decode()
