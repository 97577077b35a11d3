"""The rules `no_global` and `max_complexity`."""

import ast
from collections.abc import Iterator

from grader.common.language import _
from grader.rules.walking import Node


def global_statements(nodes: list[Node]) -> Iterator[tuple[str, int]]:
    """The names in each `global` statement, with its line."""
    for node, _scopes in nodes:
        if isinstance(node, ast.Global):
            yield ", ".join(node.names), node.lineno


def too_complex(nodes: list[Node], most: int) -> Iterator[tuple[str, int]]:
    """A sentence on each function whose cyclomatic complexity is over `most`, with its line."""
    from radon.visitors import ComplexityVisitor

    for node, _scopes in nodes:
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        name = node.name[:30]
        try:
            complexity = ComplexityVisitor.from_ast(node).functions[0].complexity
        except RecursionError:
            yield _("{function} is too deep to measure").format(function=name), node.lineno
            continue
        if complexity > most:
            message = _("{function} has a cyclomatic complexity of {number}")
            yield message.format(function=name, number=complexity), node.lineno
