"""Static analysis of the teacher's Python files: their imports, names, strings and calls."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterable
from functools import lru_cache

from grader.common import syntax, text
from grader.common.errors import AssignmentError

FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef
DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
_MAX_QUOTED_LINES = 12

# Every test of a file asks for these.
decode = lru_cache(maxsize=64)(text.decode)
_split = lru_cache(maxsize=64)(str.split)


@lru_cache(maxsize=64)
def parse(source: str, name: str) -> ast.Module:
    """Raises AssignmentError. The tree is cached, so callers must not modify it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, name)
    except SyntaxError as error:
        raise AssignmentError(f"{name}, line {error.lineno}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError):
        raise AssignmentError(f"{name} can't be read as Python") from None


@lru_cache(maxsize=64)
def parse_or_empty(source: str) -> ast.Module:
    """Like `parse`, but a syntax error gives an empty tree."""
    return syntax.try_parse(source) or ast.Module([], [])


def first_line(node: ast.stmt) -> int:
    """The line on which a statement starts, counting its decorators."""
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])


def module_basename(file: str) -> str:
    """The last part of a module's name: "bank", for both src/bank.py and bank/__init__.py."""
    return file.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


def path_endings(file: str) -> set[str]:
    """The ways to name a file from one of its folders: "a/b.txt" and "b.txt", for a/b.txt."""
    return {file.split("/", start)[-1] for start in range(file.count("/") + 1)}


def top_modules(files: Iterable[str]) -> set[str]:
    """The top-level names that import these files: "shop", for both shop.py and shop/cart.py."""
    return {name.partition("/")[0].removesuffix(".py") for name in files if name.endswith(".py")}


def imported_libraries(source: str) -> list[str]:
    """The full names of the modules that a file, or an example in it, imports absolutely."""
    names = [*_imports(parse_or_empty(source)), *imported_by_examples(source)]
    return [name for name in dict.fromkeys(names) if not name.startswith(".") and "*" not in name]


def imported_names(tree: ast.AST) -> set[str]:
    """Every part of the name of every module that the file imports."""
    return {part for module in _imports(tree) for part in module.split(".")}


@lru_cache(maxsize=4096)
def mentioned_modules(source: str, name: str) -> frozenset[str]:
    """The parts of every module name that a file imports, or has as a string, as for `patch`."""
    modules = imported_by_examples(source)
    if name.endswith(".py"):
        tree = parse(source, name)
        modules += _imports(tree)
        modules += [string for string in strings_in(tree) if re.fullmatch(r"\w+(\.\w+)+", string)]
    return frozenset(part for module in modules for part in module.split("."))


def strings_in(tree: ast.AST) -> list[str]:
    constants = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    return [value for value in constants if isinstance(value, str)]


def names_in(tree: ast.AST) -> set[str]:
    """The names that the code uses, including arguments and strings, which may name fixtures."""
    names = set(strings_in(tree))
    for node in ast.walk(tree):
        match node:
            case ast.Name(name) | ast.Attribute(_, name) | ast.arg(name) | ast.alias(name):
                names.add(name)
    return names


def variables_in(*nodes: ast.AST) -> set[str]:
    return {each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)}


def stored_names(tree: ast.AST) -> set[str]:
    """The variables that the code assigns to."""
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def called_from(module: str, tree: ast.AST) -> list[str]:
    """The functions and classes of `module`, given by its basename, that the code calls."""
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
    """The statement on a line, with the lines that lead up to it in the same function."""
    around = syntax.statements_around(parse_or_empty(source), line)
    if not around or isinstance(around[-1], DEFINITIONS):
        return ""
    first, last = around[-1].lineno, syntax.lines_of(around[-1])[-1]
    functions = [node for node in around if isinstance(node, FUNCTIONS)]
    if functions:
        first = max(functions[-1].body[0].lineno, min(first, last - _MAX_QUOTED_LINES + 1))
    lines = _split(source, "\n")[first - 1 : last][:_MAX_QUOTED_LINES]
    return textwrap.dedent("\n".join(each[:200] for each in lines if each.strip()))


def has_tests(tree: ast.Module) -> bool:
    """Whether the file imports pytest or unittest, or defines something named like a test."""
    return not {"pytest", "unittest"}.isdisjoint(imported_names(tree)) or any(
        isinstance(node, DEFINITIONS) and node.name.startswith(("test_", "Test"))
        for node in tree.body
    )


def imported_by_examples(source: str) -> list[str]:
    """The modules that the doctests in a text import."""
    return re.findall(r"(?m)^\s*>>> (?:from|import) ([\w.]+)", source)


def _imports(tree: ast.AST) -> list[str]:
    return [name for each in syntax.imported_modules(tree) for name in each.dotted_names()]
