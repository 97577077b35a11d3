"""Finds and runs doctests. Each docstring with examples is a test, and so is each text file."""

import builtins
import doctest
import importlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from grader.kinds.tests.tester.docstrings import docstrings
from grader.kinds.tests.tester.importing import Student

_TRACEBACK = "Traceback (most recent call last):\n"


@dataclass(frozen=True)
class Failure:
    """The first example that went wrong, and those that led up to it."""

    examples: list[doctest.Example]
    got: str = ""
    error: BaseException | None = None  # where the example expects none

    @property
    def ended_in_exception(self) -> bool:
        return _TRACEBACK in self.got


def find(file: str, source: str) -> Iterator[doctest.DocTest]:
    """The doctests in a teacher's file, which is read and never run."""
    for name, text, line in docstrings(file, source):
        test = doctest.DocTestParser().get_doctest(text, {}, name, file, line)
        if test.examples:
            yield test


def run(test: doctest.DocTest, student: Student, module: str, flags: list[str]) -> Failure | None:
    """Run it with the names of the teacher's `module`, or else with the student's, in scope."""
    if module:
        test.globs = dict(vars(importlib.import_module(module)))
    else:
        students_module = student.import_main_module()
        student.was_star_imported = True
        scope = _Scope(vars(builtins))
        scope.module = students_module
        for name in student.setting.own_builtins:
            if hasattr(students_module, name):
                del scope[name]
        test.globs = {"__builtins__": scope}
    test.globs["__name__"] = "__doctest__"
    student.doctest_names = test.globs
    options = 0
    for flag in flags:
        options |= doctest.OPTIONFLAGS_BY_NAME.get(flag, 0)
    try:
        doctest.DebugRunner(verbose=False, optionflags=options).run(test)
    except doctest.DocTestFailure as failure:
        return Failure(_up_to(test, failure.example), got=_without_frames(failure.got))
    except doctest.UnexpectedException as failure:
        return Failure(_up_to(test, failure.example), error=failure.exc_info[1])
    return None


def _without_frames(got: str) -> str:
    """A traceback's frames are the tester's, and would mean nothing to a student."""
    printed, heading, _ = got.partition(_TRACEBACK)
    if not heading:
        return got
    last_traceback = got.rpartition(_TRACEBACK)[2]
    return printed + heading + re.sub(r"\A(  .*\n)*", "", last_traceback)


def _up_to(test: doctest.DocTest, last: doctest.Example) -> list[doctest.Example]:
    return [example for example in test.examples if example.lineno <= last.lineno]


class _Scope(dict[str, object]):
    """A doctest's builtins. Any other name is looked up in the student's module, as it is now."""

    module: object

    def __missing__(self, name: str) -> object:
        try:
            return getattr(self.module, name)
        except AttributeError:
            raise KeyError(name) from None
