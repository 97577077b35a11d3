"""unittest support that pytest lacks: `load_tests`, short diffs, and tracing a mocked `print`."""

import builtins
import difflib
import sys
import unittest
from collections.abc import Iterator, Sequence
from typing import Any

import pytest

_MAX_DIFF_LINES = 30
_MAX_LINE_LENGTH = 300
_ndiff = difflib.ndiff


def install() -> None:
    difflib.ndiff = _bounded_ndiff
    # Some files end with this call and no main guard. It would run the tests, and then exit.
    unittest.main = lambda *_args, **_kwargs: None  # type: ignore[assignment]


def trace_mocked_print(tracer: Any) -> None:
    """If a test replaces `print` with a mock, record its calls in the trace as printed text."""
    mock = sys.modules.get("unittest.mock")
    if mock is None:
        return
    call = mock.CallableMixin.__call__

    def note_and_call(self: object, /, *args: object, **kwargs: Any) -> object:
        if self is builtins.print:
            separator, end = kwargs.get("sep", " "), kwargs.get("end", "\n")
            if isinstance(separator, str) and isinstance(end, str):
                tracer.note("print", separator.join(map(str, args)) + end)
        return call(self, *args, **kwargs)

    mock.CallableMixin.__call__ = note_and_call


class AddedTest(pytest.Item):
    """A test that a module's `load_tests` adds. unittest runs it, with its class's fixtures."""

    def __init__(self, *, case: unittest.TestCase, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.originalname = self.name
        self.obj = getattr(case, case._testMethodName)
        self._case = case

    def runtest(self) -> None:
        result = _FirstException()
        unittest.TestSuite([self._case]).run(result)
        if result.exception:
            raise result.exception
        if result.skipped:
            pytest.skip(result.skipped[0][1])


def added_by_load_tests(collector: pytest.Module) -> list[AddedTest]:
    """unittest calls a module's `load_tests`, and pytest doesn't."""
    module = collector.obj
    if "load_tests" not in vars(module):
        return []
    loader = unittest.TestLoader()
    classes = [each for each in vars(module).values() if isinstance(each, type)]
    suites = [loader.loadTestsFromTestCase(c) for c in classes if issubclass(c, unittest.TestCase)]
    usual = unittest.TestSuite(suites)
    known = {case.id() for case in _cases(usual)}
    added = [c for c in _cases(module.load_tests(loader, usual, None)) if c.id() not in known]
    return [
        AddedTest.from_parent(collector, name=".".join(case.id().split(".")[-2:]), case=case)
        for case in added
    ]


class _FirstException(unittest.TestResult):
    """Keeps the exception itself, where unittest's own result keeps only its text."""

    exception: BaseException | None = None

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self.exception = self.exception or err[1]

    addFailure = addError

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err:
            self.addError(test, err)


def _cases(suite: Any) -> Iterator[unittest.TestCase]:
    if isinstance(suite, unittest.TestCase):
        yield suite
    else:
        for part in suite:
            yield from _cases(part)


def _bounded_ndiff(a: Sequence[str], b: Sequence[str], *args: Any, **kwargs: Any) -> Iterator[str]:
    """In failure messages, diff only the first differing lines. A full diff can take minutes."""
    if sys._getframe(1).f_globals.get("__name__", "").startswith(("unittest.", "_pytest.")):
        same = next((n for n, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]), 0)
        shown = slice(max(0, same - 2), same + _MAX_DIFF_LINES)
        a, b = ([line[:_MAX_LINE_LENGTH] for line in lines[shown]] for lines in (a, b))
    return _ndiff(a, b, *args, **kwargs)
