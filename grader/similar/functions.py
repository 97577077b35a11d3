"""Groups a file's statements into functions, and marks dead code as unused.

Unused code counts when two submissions share it, but never as a difference between them. So
padding can't hide a copy, and marking live code by mistake costs little.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set

from msgspec import Struct

from grader.similar.statements import Statement

_ASSIGNMENT = re.compile(r"(\$\d+(?: , \$\d+)*) (?:[-+*/]?=|\. (?:append|add|extend)) ")
_ALWAYS_TRUE = ("if True", "if 1", "while True", "while 1")
_JUMPS = ("return", "raise", "break", "continue")


class Function(Struct):
    """A function or method. A file's top-level code is a `Function` with an empty name."""

    file: str  # a further module's path, or "" for the main file
    name: str
    statements: list[Statement] = []
    unused: bool = False  # nothing calls it


def read_functions(file: str, statements: Iterable[Statement]) -> list[Function]:
    """One file's functions, with their unused statements marked."""
    outside = Function(file, "")
    functions = [outside]
    enclosing: list[Function] = []
    for statement in statements:
        while enclosing and statement.indent <= enclosing[-1].statements[0].indent:
            enclosing.pop()
        if statement.first_word == "def" and statement.names:
            functions.append(Function(file, statement.names[0]))
            enclosing.append(functions[-1])
        owner = enclosing[-1] if enclosing else outside
        owner.statements.append(statement)

    for function in functions:
        _mark_unreachable(function.statements)
    read_by_functions = set()
    for function in functions[1:]:
        _mark_unread_assignments(function.statements, set())
        read_by_functions |= _mentioned(function)
    _mark_unread_assignments(outside.statements, read_by_functions)
    return [function for function in functions if function.statements]


def mark_uncalled(functions: Sequence[Function], entry_points: Set[str]) -> None:
    """Mark the functions that are unreachable from `entry_points` and the top-level code."""
    by_name = defaultdict(list)
    for function in functions:
        by_name[function.name].append(function)
    waiting = [
        name for name in by_name if name in entry_points or name.startswith("__") or not name
    ]
    reached = set()
    while waiting:
        name = waiting.pop()
        if name in by_name and name not in reached:
            reached.add(name)
            for function in by_name[name]:
                waiting += [mention.lstrip(".") for mention in _mentioned(function)]
    if all(name.startswith("__") or not name for name in reached):
        return  # No entry point was found, so any function may be in use.
    for function in functions:
        function.unused = function.name not in reached


def _mentioned(function: Function) -> set[str]:
    used = [statement for statement in function.statements if not statement.unused]
    return {name for statement in used for name in statement.names}


def _mark_unreachable(statements: list[Statement]) -> None:
    """Mark blocks such as `if False:` and `if 1 > 2:`, and what follows a `return`."""
    dead_from_indent = None
    for statement in statements:
        if dead_from_indent is not None and statement.indent >= dead_from_indent:
            statement.unused = True
            continue
        dead_from_indent = None
        if statement.first_word in _JUMPS:
            dead_from_indent = statement.indent
        elif _has_constant_condition(statement):
            statement.unused = True
            dead_from_indent = statement.indent + 1
        elif statement.shape in ("if True", "if 1"):
            statement.unused = True


def _has_constant_condition(statement: Statement) -> bool:
    if statement.first_word not in ("if", "while") or statement.shape in _ALWAYS_TRUE:
        return False
    return not statement.names or statement.shape.split()[1:3] == ["False", "and"]


def _mark_unread_assignments(statements: list[Statement], read_elsewhere: Set[str]) -> None:
    """Mark dead stores, in reverse order: once `b = a + 1` is unused, `a = 1` may be too."""
    used = [(statement, _targets(statement)) for statement in statements if not statement.unused]
    readers = Counter(read_elsewhere)
    for statement, targets in used:
        readers.update(statement.names[len(targets) :])
    for statement, targets in reversed(used):
        if targets and not any(readers[name] for name in targets):
            statement.unused = True
            readers.subtract(statement.names[len(targets) :])


def _targets(statement: Statement) -> tuple[str, ...]:
    """The variables that a statement sets or adds to. They are the first of its names."""
    match = _ASSIGNMENT.match(statement.shape)
    if not match:
        return ()
    return statement.names[: len(set(match[1].split(" , ")))]
