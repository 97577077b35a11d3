"""Recognises a starter that was handed in untouched, so that `narrowing` can pass it over."""

import ast

from grader.intake import sources
from grader.intake.sources import Source
from grader.intake.wanted import WantedFile

_LONGEST_STARTER = 30_000
_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


def is_starter(source: Source, wanted: WantedFile) -> bool:
    """Whether it is the starter, or a translation of it: the required names do nothing new."""
    if source.problem or len(source.code) > _LONGEST_STARTER:
        return False
    if source.code.split() in ([], wanted.starter.split()):
        return True
    tree = sources.parse(source.code)
    if tree is None:
        return False
    # Of two definitions with one name, the last one counts.
    definitions = {node.name: node for node in tree.body if isinstance(node, _DEFINITIONS)}
    required = [definitions[name] for name in wanted.required_names if name in definitions]
    # The work may be in a function that the starter's own code calls.
    for definition in required:
        for node in ast.walk(definition):
            called = definitions.get(node.id) if isinstance(node, ast.Name) else None
            if called and called not in required:
                required.append(called)
    given = _statements(wanted.starter)
    try:
        return bool(required) and all(_adds_nothing(node, given) for node in required)
    except RecursionError:
        return False


def _statements(starter: str) -> set[str]:
    tree = sources.parse(starter)
    if tree is None:
        return set()
    return {ast.dump(node) for node in ast.walk(tree) if isinstance(node, ast.stmt)}


def _adds_nothing(statement: ast.stmt, given: set[str]) -> bool:
    """Whether a statement is a placeholder, or one of those that the starter gave."""
    if isinstance(statement, _DEFINITIONS):
        return all(_adds_nothing(inner, given) for inner in statement.body)
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.Return(None | ast.Constant(None)):
            return True
        case ast.Raise() if "NotImplemented" in ast.dump(statement):
            return True
    return ast.dump(statement) in given
