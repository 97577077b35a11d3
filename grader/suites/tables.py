"""Turns each collected test into a [[case]] table, with a name, points and visibility."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import combinations
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from grader.common import text
from grader.common.errors import AssignmentError
from grader.suites.keys import TestConfig
from grader.suites.records import Test
from grader.suites.suite import Suite

_MAX_PARAMETERS_LENGTH = 60
_MAX_SECONDS = 3600


def for_tests(tests: list[Test], configs: Sequence[TestConfig]) -> list[dict[str, Any]]:
    """A table for each graded test, which is under `collected`. Later configs override earlier."""
    own_configs = configs_by_test(tests, configs)
    matching = {config.name for own in own_configs.values() for config in own}
    for config in configs:
        if config.name not in matching:
            advice = text.did_you_mean(config.name, {part for test in tests for part in test.path})
            raise AssignmentError(f"[[test]] {config.name!r} matches no test{advice}")
    tables = []
    for test in tests:
        table: dict[str, Any] = {"collected": test, "hidden": test.hidden}
        if test.weight is not None:
            table["points"] = round(Decimal(str(test.weight)), 6)
        if test.seconds:
            table["limits"] = {"seconds": min(test.seconds, _MAX_SECONDS)}
        for config in own_configs[test]:
            written = config.as_written()  # Its `name` is replaced below.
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


def with_hidden(suite: Suite, tests: list[Test], configs: Sequence[TestConfig]) -> list[Test]:
    """Set each test's `hidden`, from its config, or else its decorator or `hidden_tests`."""
    decided = []
    for test, own in configs_by_test(tests, configs).items():
        choices = [test.visibility != "visible" or suite.test_files[test.file]]
        choices += [config.hidden for config in own if config.hidden is not None]
        decided.append(replace(test, hidden=choices[-1]))
    return decided


def _names(tests: list[Test], taken: set[str]) -> list[str]:
    """The shortest unique name for each test."""
    choices = [list(_possible_names(test)) for test in tests]
    uses = Counter(name for own in choices for name in set(own))
    names: list[str] = []
    for own in choices:
        free = [name for name in own if uses[name] == 1 and name not in taken]
        names.append(free[0] if free else f"{own[-1]} ({len(names) + len(taken) + 1})")
    return names


def _possible_names(test: Test) -> Iterator[str]:
    parameters = text.one_line(test.parameters)
    if parameters and (test.hidden or len(parameters) > _MAX_PARAMETERS_LENGTH):
        parameters = f"[{test.index + 1}]"  # A hidden test's name must not show its values.
    file = PurePosixPath(test.shown_file)
    path = [part for part in test.path if part] or [file.stem]
    yield path[-1] + parameters
    yield ".".join(path) + parameters
    yield ".".join([file.stem, *path]) + parameters
    yield ".".join([*file.with_suffix("").parts, *path]) + parameters


def _selectors(test: Test) -> set[str]:
    """Every name that selects a test: any contiguous part of its file::class::function path."""
    file = PurePosixPath(test.shown_file)
    path = [part for part in test.path if part]
    selectors = set()
    for file_name in str(file), file.name, file.stem:
        parts = [file_name, *path]
        for start, end in combinations(range(len(parts) + 1), 2):
            names = {".".join(parts[start:end]), "::".join(parts[start:end])}
            selectors |= names
            if end == len(parts):
                selectors |= {name + test.parameters for name in names}
    return selectors


def configs_by_test(
    tests: list[Test], configs: Sequence[TestConfig]
) -> dict[Test, list[TestConfig]]:
    """The [[test]] tables that select each test. A name like "test_*" never matches a file."""
    by_selector, by_own_name = defaultdict(list), defaultdict(list)
    for test in tests if configs else ():
        for name in _selectors(test):
            by_selector[name].append(test)
        for name in *test.path, test.path[-1] + test.parameters:
            by_own_name[name].append(test)
    found: dict[Test, list[TestConfig]] = {test: [] for test in tests}
    for config in configs:
        pattern = config.name
        may_name_a_file = "*" not in pattern or any(mark in pattern for mark in (".", "/", "::"))
        index, names = by_selector if may_name_a_file else by_own_name, [pattern]
        if "*" in pattern or "?" in pattern:
            regex = re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."))
            names = list(filter(regex.fullmatch, index))
        for test in {test for name in names for test in index.get(name, ())}:
            found[test].append(config)
    return found
