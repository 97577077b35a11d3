"""Reads facts from the teacher's Python files, without running them."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache

from grader.common.errors import AssignmentError

FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef
DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
_MOST_QUOTED_LINES = 12


@lru_cache(maxsize=64)
def parse(source: str, name: str) -> ast.Module:
    """The tree is shared with other callers, so it must not be changed."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, name)
    except SyntaxError as error:
        raise AssignmentError(f"{name}, line {error.lineno}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError):
        raise AssignmentError(f"{name} can't be read as Python") from None


def last_name(file: str) -> str:
    """The last part of a module's name: "bank", for both src/bank.py and bank/__init__.py."""
    return file.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


def words(source: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", source))


def top_modules(files: Iterable[str]) -> set[str]:
    """The top-level names that import these files: "shop", for both shop.py and shop/cart.py."""
    return {name.partition("/")[0].removesuffix(".py") for name in files if name.endswith(".py")}


def imported_modules(tree: ast.AST) -> Iterator[str]:
    """The full names that the file's imports might mean. A relative one keeps its dots."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield module
            separator = "." if node.module else ""
            yield from (module + separator + alias.name for alias in node.names)


def imported_libraries(source: str) -> list[str]:
    """The full names of the modules that a file, or an example in it, imports absolutely."""
    names = [*imported_modules(_tree_or_empty(source)), *imported_by_examples(source)]
    return [name for name in dict.fromkeys(names) if not name.startswith(".") and "*" not in name]


def imported_names(tree: ast.AST) -> set[str]:
    """Every part of the name of every module that the file imports."""
    return {part for module in imported_modules(tree) for part in module.split(".")}


@lru_cache(maxsize=64)
def mentioned_modules(source: str, name: str) -> frozenset[str]:
    """Every part of the name of a module that a file imports, or has in a string of its own."""
    modules = imported_by_examples(source)
    if name.endswith(".py"):
        tree = parse(source, name)
        modules += imported_modules(tree)
        modules += [string for string in strings_in(tree) if re.fullmatch(r"\w+(\.\w+)+", string)]
    return frozenset(part for module in modules for part in module.split("."))


def strings_in(tree: ast.AST) -> list[str]:
    constants = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    return [value for value in constants if isinstance(value, str)]


def names_in(tree: ast.AST) -> set[str]:
    """The names that some code uses. A fixture's may be an argument, or stand in a string."""
    names = set(strings_in(tree))
    for node in ast.walk(tree):
        match node:
            case ast.Name(name) | ast.Attribute(_, name) | ast.arg(name) | ast.alias(name):
                names.add(name)
    return names


def called_from(module: str, tree: ast.AST) -> list[str]:
    """The functions and classes of a module that some code calls. `module` is its last name."""
    imported: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[-1] == module:
            imported |= {alias.asname or alias.name: alias.name for alias in node.names}
    called = []
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name(name)) if name in imported:
                called.append(imported[name])
            case ast.Call(ast.Attribute(ast.Name(owner), name)) if owner == module:
                called.append(name)
    return called


def quote(source: str, line: int) -> str:
    """The statement on a line, after those that come before it in the same function."""
    around = []
    nodes: list[ast.AST] = list(_tree_or_empty(source).body)
    while nodes:
        inner = [n for n in nodes if getattr(n, "lineno", line) <= line <= _last_line(n, line)]
        around += [node for node in inner if isinstance(node, ast.stmt)]
        nodes = [c for n in inner for c in ast.iter_child_nodes(n) if not isinstance(c, ast.expr)]
    if not around or isinstance(around[-1], DEFINITIONS):
        return ""
    first, last = around[-1].lineno, _last_line(around[-1], line)
    functions = [node for node in around if isinstance(node, FUNCTIONS)]
    if functions:
        first = max(functions[-1].body[0].lineno, min(first, last - _MOST_QUOTED_LINES + 1))
    lines = source.split("\n")[first - 1 : last][:_MOST_QUOTED_LINES]
    return textwrap.dedent("\n".join(text[:200] for text in lines if text.strip()))


def _last_line(node: ast.AST, default: int) -> int:
    return getattr(node, "end_lineno", None) or default


def _tree_or_empty(source: str) -> ast.Module:
    try:
        return parse(source, "")
    except AssignmentError:
        return ast.Module([], [])


def has_tests(tree: ast.Module) -> bool:
    """Whether pytest would find anything in the file, by the look of it."""
    return not {"pytest", "unittest"}.isdisjoint(imported_names(tree)) or any(
        isinstance(node, DEFINITIONS) and node.name.startswith(("test_", "Test"))
        for node in tree.body
    )


def only_docstrings(source: str, without: frozenset[str] = frozenset()) -> str:
    """The file's functions and classes, with nothing in them but their examples.

    `without` names those whose examples are to go too, such as "Account.deposit".
    """
    tree = ast.Module(_docstring_body(parse(source, ""), "", without), [])
    return ast.unparse(ast.fix_missing_locations(tree)) + "\n"


def _docstring_body(
    owner: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef,
    name: str,
    without: frozenset[str],
) -> list[ast.stmt]:
    body: list[ast.stmt] = []
    if ">>>" in (ast.get_docstring(owner) or "") and name not in without:
        body.append(owner.body[0])
    for node in owner.body if isinstance(owner, ast.Module | ast.ClassDef) else ():
        if isinstance(node, DEFINITIONS):
            inner = _docstring_body(node, f"{name}.{node.name}".lstrip("."), without)
            if inner:
                kind = "class {}: pass" if isinstance(node, ast.ClassDef) else "def {}(): pass"
                (empty,) = ast.parse(kind.format(node.name)).body
                vars(empty)["body"] = inner
                body.append(empty)
    return body


def imported_by_examples(text: str) -> list[str]:
    """The modules that the doctests in a text import."""
    return re.findall(r"(?m)^\s*>>> (?:from|import) ([\w.]+)", text)
