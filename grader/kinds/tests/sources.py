"""Reads facts from the teacher's Python files, without running them."""

import ast
import re
import warnings
from collections.abc import Iterator

from grader.common.errors import AssignmentError
from grader.kinds.tests.tester.docstrings import docstrings

DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


def parse(source: str, name: str) -> ast.Module:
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


def patched_owners(source: str) -> set[str]:
    """What a file patches in: "json", for `patch("json.dumps")` or `patch.object(json, ...)`."""
    by_string = re.findall(r"""(?:patch|setattr)\(\s*["']([\w.]+)\.\w+["']""", source)
    by_name = re.findall(r"(?:patch\.object|\.setattr)\(\s*([\w.]+),", source)
    return {*by_string, *by_name}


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


def imported_names(tree: ast.AST) -> set[str]:
    """Every part of the name of every module that the file imports."""
    return {part for module in imported_modules(tree) for part in module.split(".")}


def mentioned_modules(source: str, name: str) -> set[str]:
    """Every part of the name of a module that a file imports, or has in a string of its own."""
    modules = imported_by_examples(source)
    if name.endswith(".py"):
        tree = parse(source, name)
        modules += imported_modules(tree)
        modules += [string for string in strings_in(tree) if re.fullmatch(r"\w+(\.\w+)+", string)]
    return {part for module in modules for part in module.split(".")}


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


def doctest_text(file: str, source: str, name: str) -> str:
    """The lines of one doctest, from its first example on."""
    whole = next(text for owner, text, _ in docstrings(file, source) if owner == name)
    return whole[whole.index(">>>") :]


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
    tree = parse(source, "")
    tree.body = _docstring_body(tree, "", without)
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
