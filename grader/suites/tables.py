"""Gives each collected test its name, its points and its visibility, as a [[case]] table."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import combinations
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from grader.common import text
from grader.common.errors import AssignmentError
from grader.suites.keys import Rule
from grader.suites.records import Test
from grader.suites.suite import Suite

_LONGEST_PARAMETERS = 60
_LONGEST_LIMIT = 3600  # seconds


def for_tests(tests: list[Test], rules: Sequence[Rule]) -> list[dict[str, Any]]:
    """The test itself is under the key `collected`. A later rule wins over an earlier one."""
    for rule in rules:
        _require_a_match(rule, tests)
    tables = []
    for test in tests:
        table: dict[str, Any] = {"collected": test, "hidden": test.hidden}
        if test.weight is not None:
            table["points"] = round(Decimal(str(test.weight)), 6)
        if test.seconds:
            table["limits"] = {"seconds": min(test.seconds, _LONGEST_LIMIT)}
        for rule in rules:
            if matches(rule.name, test):
                written = rule.as_written()  # Its `name` is replaced below.
                limits = table.get("limits", {}) | written.get("limits", {})
                table |= written | ({"limits": limits} if limits else {})
        if not test.left_out:
            tables.append(table)

    # A public test is named first, so that it has the same name in a kit, where it is alone.
    taken: set[str] = set()
    for hidden in False, True:
        group = [table for table in tables if table["hidden"] is hidden]
        names = _names([table["collected"] for table in group], taken)
        for table, name in zip(group, names, strict=True):
            table["name"] = name
        taken.update(names)
    return tables


def with_hidden(suite: Suite, tests: list[Test], rules: Sequence[Rule]) -> list[Test]:
    """The tests, each hidden if a decorator or `hidden_tests` says so, unless a rule decides."""
    decided = []
    for test in tests:
        hidden = test.visibility != "visible" or suite.test_files[test.file]
        for rule in rules:
            if rule.hidden is not None and matches(rule.name, test):
                hidden = rule.hidden
        decided.append(replace(test, hidden=hidden))
    return decided


def _names(tests: list[Test], taken: set[str]) -> list[str]:
    """The shortest name that tells each test from the others."""
    choices = [list(_possible_names(test)) for test in tests]
    uses = Counter(name for own in choices for name in set(own))
    names: list[str] = []
    for own in choices:
        free = [name for name in own if uses[name] == 1 and name not in taken]
        names.append(free[0] if free else f"{own[-1]} ({len(names) + len(taken) + 1})")
    return names


def _possible_names(test: Test) -> Iterator[str]:
    parameters = text.one_line(test.parameters)
    if parameters and (test.hidden or len(parameters) > _LONGEST_PARAMETERS):
        parameters = f"[{test.index + 1}]"  # A hidden test's name must not show its values.
    file = PurePosixPath(test.shown_file)
    path = [part for part in test.path if part] or [file.stem]
    yield path[-1] + parameters
    yield ".".join(path) + parameters
    yield ".".join([file.stem, *path]) + parameters
    yield ".".join([*file.with_suffix("").parts, *path]) + parameters


def _spellings(test: Test) -> set[str]:
    """All that a rule may call a test: any run of its file, its classes and its function."""
    file = PurePosixPath(test.shown_file)
    path = [part for part in test.path if part]
    spellings = set()
    for file_name in str(file), file.name, file.stem:
        parts = [file_name, *path]
        for start, end in combinations(range(len(parts) + 1), 2):
            names = {".".join(parts[start:end]), "::".join(parts[start:end])}
            spellings |= names
            if end == len(parts):
                spellings |= {name + test.parameters for name in names}
    return spellings


def matches(pattern: str, test: Test) -> bool:
    """A pattern is tried on the file's name only if it looks like one: "test_*" means tests."""
    regex = re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."))
    may_name_a_file = "*" not in pattern or any(mark in pattern for mark in (".", "/", "::"))
    if may_name_a_file:
        spellings = _spellings(test)
    else:
        spellings = {*test.path, test.path[-1] + test.parameters}
    return any(regex.fullmatch(name) for name in spellings)


def _require_a_match(rule: Rule, tests: list[Test]) -> None:
    if any(matches(rule.name, test) for test in tests):
        return
    advice = text.did_you_mean(rule.name, {part for test in tests for part in test.path})
    raise AssignmentError(f"[[test]] {rule.name!r} matches no test{advice}")
