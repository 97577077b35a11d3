"""Finds the texts that may hold doctests in a teacher's file, which is read and never run."""

import ast
from collections.abc import Iterator
from typing import Any


def docstrings(file: str, source: str) -> list[tuple[str, str, int]]:
    """Each text, after its owner's name, such as "Account.deposit", and before its line number."""
    if not file.endswith(".py"):
        return [("", source, 0)]
    return list(_docstrings(ast.parse(source, file), ""))


def _docstrings(node: Any, name: str) -> Iterator[tuple[str, str, int]]:
    text = ast.get_docstring(node, clean=False)
    if text:
        yield name, text, node.body[0].lineno - 1
    if isinstance(node, ast.Module | ast.ClassDef):
        for child in node.body:
            if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                yield from _docstrings(child, f"{name}.{child.name}".lstrip("."))
