"""Small questions about a parsed Python file, which several packages ask."""

import ast

Loop = ast.For | ast.While


def lines_of(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def walk_without_expressions(tree: ast.AST) -> list[ast.AST]:
    """Like `ast.walk`, but it skips expressions, which are most of a file and hold no statement."""
    found = [tree]
    for node in found:  # The list grows as it is read.
        found += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
    return found
