"""Makes it cheap to load one test from a file that has many.

A test file is imported anew for each test. Left alone, pytest would each time read the file's
compiled code from the disk, and look over every other test in it.
"""

import unittest
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import pytest
from _pytest.assertion import rewrite

from grader.kinds.tests.tester.outcome import Found


def keep_compiled_code() -> None:
    """Have pytest read each file's code once. Code can't be changed, so tests may share it."""
    read = vars(rewrite).get("_read_pyc")
    if read is None:  # It is private to pytest, and only time is lost without it.
        return
    kept: dict[tuple[Path, bytes], CodeType | None] = {}

    def read_once(source: Path, *args: object) -> CodeType | None:
        key = source, source.read_bytes()
        kept[key] = kept.get(key) or read(source, *args)
        return kept[key]

    vars(rewrite)["_read_pyc"] = read_once


def collect_only(collector: Any, wanted: list[str], may_have_fixtures: bool) -> list[Any]:
    """Collect with most other tests out of sight. The test that then runs sees its whole file."""
    whole = collector.obj
    with pytest.MonkeyPatch.context() as patches:
        if type(whole) is ModuleType:
            patches.setattr(collector, "obj", _without_other_tests(whole, wanted[0]))
        elif isinstance(whole, type) and issubclass(whole, unittest.TestCase):
            names = [name for name in wanted[-1:] if hasattr(whole, name)]
            patches.setattr(unittest.TestLoader, "getTestCaseNames", lambda *_: names)
            if not may_have_fixtures and whole.__bases__ == (unittest.TestCase,):
                # pytest would search an instance's hundred attributes for them.
                patches.setattr(collector, "newinstance", object)
        return list(collector.collect())


def keep_only_own_parameters(metafunc: pytest.Metafunc, test: Found) -> bool:
    """Drop the function's other sets of parameters, if all is as it was when they were listed."""
    calls = vars(metafunc).get("_calls", [])
    if len(calls) != test.count or f"[{calls[test.index].id}]" != test.parameters:
        return False
    calls[:] = [calls[test.index]]
    return True


def _without_other_tests(module: ModuleType, wanted: str) -> ModuleType:
    copy = ModuleType(module.__name__)
    for name, value in vars(module).items():
        if name == wanted or not (name.startswith("test") and type(value) is FunctionType):
            vars(copy)[name] = value
    return copy
