"""Extracts doctests from a teacher's file, and checks the outputs that the guest reports."""

import ast
import doctest
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import Any

from grader.suites import sources
from grader.suites.records import Mismatch, Test

_TRACEBACK = "Traceback (most recent call last):\n"
# How NumPy 2 prints a scalar. Each alternative's group is what NumPy 1 printed.
_NUMPY_SCALAR = re.compile(
    r"""\bnp\.(?:
        (True|False)_\b
        | (?:u?int|float)\d+\(([^()]{0,40})\)
        | complex\d+(\([^()]{0,40}[\d.fn][+-][^()]{0,40}\)) | complex\d+\(([^()]{0,40})\)
        | (?:str|bytes)_\((b?'(?:[^'\\]|\\.)*'|b?"(?:[^"\\]|\\.)*")\)
    )""",
    re.VERBOSE,
)


@lru_cache(maxsize=256)
def find(file: str, source: str) -> dict[tuple[str, int], doctest.DocTest]:
    """A file's doctests, by owner name and index among owners of that name. Runs no code."""
    found: dict[tuple[str, int], doctest.DocTest] = {}
    texts = _docstrings(ast.parse(source, file), "") if file.endswith(".py") else [("", source, 0)]
    for name, text, line in texts:
        test = doctest.DocTestParser().get_doctest(text, {}, name, file, line)
        test.examples = [each for each in test.examples if not each.options.get(doctest.SKIP)]
        if test.examples:
            found[name, next(index for index in count() if (name, index) not in found)] = test
    return found


def of(test: Test, source: str) -> doctest.DocTest:
    return find(test.file, source)[test.path[0], test.index]


def example_file(test: Test, number: int) -> str:
    """The pseudo file name under which a decoy replaces one example's source."""
    return f"<{test.full_name} {test.index} example {number}>"


def sources_of(test: Test, files: Mapping[str, bytes]) -> list[str]:
    """The source of each example, or else the decoy that `files` has for it."""
    examples = of(test, sources.decode(files[test.file])).examples
    return [
        files.get(example_file(test, number), b"").decode() or example.source
        for number, example in enumerate(examples)
    ]


def first_mismatch(
    test: doctest.DocTest, outputs: Sequence[tuple[str, str | None]], flag_names: Sequence[str]
) -> Mismatch | None:
    """`outputs` has what each example printed, and the text of its exception if it raised one."""
    default_flags = sum({doctest.OPTIONFLAGS_BY_NAME.get(name, 0) for name in flag_names})
    for number, example in enumerate(test.examples):
        flags = default_flags
        for flag, is_on in example.options.items():
            flags = flags | flag if is_on else flags & ~flag
        printed, raised = outputs[number] if number < len(outputs) else ("", "not run")
        if not _matches(example, printed, raised, flags):
            return Mismatch(
                sources=[each.source for each in test.examples[: number + 1]],
                line=(test.lineno or 0) + example.lineno + 1,
                expected=example.want,
                got=printed if raised is None else _TRACEBACK + raised,
                is_unexpected_exception=raised is not None and example.exc_msg is None,
            )
    return None


def without_numpy_types(output: str) -> str:
    """Turn `np.True_` into `True`, and `np.float64(0.5)` into `0.5`."""
    return _NUMPY_SCALAR.sub(lambda found: "".join(found.groups("")), output)


def _matches(example: doctest.Example, printed: str, raised: str | None, flags: int) -> bool:
    check = doctest.OutputChecker().check_output
    if raised is None:
        return check(example.want, printed, flags) or check(
            without_numpy_types(example.want), without_numpy_types(printed), flags
        )
    if example.exc_msg is None:
        return False
    if flags & doctest.IGNORE_EXCEPTION_DETAIL and _exception_class(
        example.exc_msg
    ) == _exception_class(raised):
        return True
    return check(example.exc_msg, raised, flags)


def _exception_class(exception: str) -> str:
    """The name of the class in a text such as "shop.StockError: none left"."""
    return exception.partition("\n")[0].partition(":")[0].rpartition(".")[2]


def _docstrings(node: Any, name: str) -> Iterator[tuple[str, str, int]]:
    """Yields (owner name, docstring, line). A method's name is like "Account.deposit"."""
    text = ast.get_docstring(node, clean=False)
    if text:
        yield name, text, node.body[0].lineno - 1
    if isinstance(node, ast.Module | ast.ClassDef):
        for child in node.body:
            if isinstance(child, sources.DEFINITIONS):
                yield from _docstrings(child, f"{name}.{child.name}".lstrip("."))


def only_docstrings(source: str, without: frozenset[str] = frozenset()) -> str:
    """Strip a file down to its definitions and the docstrings that have examples.

    The docstrings of the names in `without`, such as "Account.deposit", are dropped too.
    """
    tree = ast.Module(_docstring_body(sources.parse(source, ""), "", without), [])
    return ast.unparse(ast.fix_missing_locations(tree)) + "\n"


def _docstring_body(owner: Any, name: str, without: frozenset[str]) -> list[ast.stmt]:
    body: list[ast.stmt] = []
    if ">>>" in (ast.get_docstring(owner) or "") and name not in without:
        body.append(owner.body[0])
    for node in owner.body if isinstance(owner, ast.Module | ast.ClassDef) else ():
        if isinstance(node, sources.DEFINITIONS):
            inner = _docstring_body(node, f"{name}.{node.name}".lstrip("."), without)
            if inner:
                kind = "class {}: pass" if isinstance(node, ast.ClassDef) else "def {}(): pass"
                (empty,) = ast.parse(kind.format(node.name)).body
                vars(empty)["body"] = inner
                body.append(empty)
    return body
