"""Works out whose fault a failed test is, and gathers the facts that its message needs."""

import ast
import re
import sys
import textwrap
import traceback
import types
import unittest
from collections.abc import Iterable
from typing import Any

import pytest

from grader.kinds.tests.tester import mistakes
from grader.kinds.tests.tester.fence import FencedError
from grader.kinds.tests.tester.importing import Student
from grader.kinds.tests.tester.link import REMOTE, Link
from grader.kinds.tests.tester.outcome import Outcome, Status
from grader.kinds.tests.tester.placeholders import is_placeholder
from grader.kinds.tests.tester.setting import Setting

_MOST_LINES = 12
_MOST_CHARACTERS = 2000
_MOST_CAUSES = 10
# What is taken out of pytest's words, each with what is put in its place.
_CLUTTER = (
    (r" at 0x[0-9a-fA-F]+| id='\d+'", ""),  # addresses, which differ from run to run
    (r"\.\.\.[ at]*[0-9a-fA-Fx]{8,}>", "...>"),  # the same, in a text that was cut short
    (r"\n *(Use -v+ to get more diff|.*use '-vv' to show)", ""),
    (r"\n \+ +(where|and) +<(class|function) [^<>]*> = [\w.]+(?=\n)", ""),
    (r"<class '(?:\w+\.)*(\w+)'>\(|<function (\w+)>\(", r"\1\2("),
)
_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef


def outcome_of(error: BaseException, student: Student, link: Link, file: str) -> Outcome:
    """What an exception that ended the test in `file` means."""
    setting = student.setting
    link.own_file_work = True
    where, source = failing_lines(error, setting, file)
    missing = _missing_name(error, student)
    if missing:
        defined = student.names_in(student.main_module) if student.main_module else {}
        found = [name for name, value in defined.items() if callable(value)]
        return Outcome(Status.MISSING, missing, where, source, defined=found)
    if not link.is_students(error) and _is_teachers_fault(error, link, setting):
        return Outcome(Status.BROKEN, describe(error, setting), where, source)
    came_out_of_a_call = id(error) in link.origins
    if came_out_of_a_call and (link.is_students(error) or not _is_a_verdict(error)):
        origin = link.origins[id(error)][1]
        return Outcome(Status.RAISED, _notes(error), where, source, origin=origin)
    origin = _origin(error, link) or link.last_crash
    return Outcome(Status.FAILED, describe(error, setting), where, source, origin)


def is_students(value: object, student: Student) -> bool:
    """A student's `test_something`, brought in by an import, is no test of the teacher's."""
    return student.link.is_students(value) if student.link else is_placeholder(value)


def describe(error: BaseException, setting: Setting) -> str:
    """An exception's words, less all that differs from one run to the next."""
    try:
        words = str(error)[: 4 * _MOST_CHARACTERS]
    except Exception:
        words = ""
    if type(error).__name__ == "FixtureLookupError":
        words = f"there is no fixture {vars(error)['argname']!r}"
    elif not words or not _is_a_verdict(error):
        words = f"{type(error).__name__}: {words}".removesuffix(": ")
    words = f"{words}\n{_notes(error)}"
    for pattern, replacement in _CLUTTER:
        words = re.sub(pattern, replacement, words)
    words = words.replace(setting.path_of(""), "").replace(setting.root, ".")
    return words.strip()[:_MOST_CHARACTERS]


def _notes(error: BaseException) -> str:
    """Such as the example that Hypothesis found, or a subtest's parameters."""
    notes = getattr(error, "__notes__", ())
    return "\n".join(note for note in notes if type(note) is str)[:_MOST_CHARACTERS]


def _missing_name(error: BaseException, student: Student) -> str:
    """The name that the test needed, and that the student's module doesn't have."""
    link: Any = student.link
    if type(error) is ImportError and hasattr(sys.modules.get(error.name or ""), REMOTE):
        found = re.match(r"cannot import name '(\w+)'", str(error))
        return found[1] if found else ""
    if type(error) is NameError and student.was_star_imported and not link.is_students(error):
        return error.name or ""
    if student.last_missing and student.last_missing[0] is error:
        return student.last_missing[1]
    return ""


def _is_teachers_fault(error: BaseException, link: Link, setting: Setting) -> bool:
    cls = type(error)
    if isinstance(error, FencedError):
        return not error.by_student
    if cls.__name__ in ("FixtureLookupError", "InvalidArgument", "UsageError"):
        return True
    if cls is NameError or issubclass(cls, ImportError):
        return True
    if isinstance(error, AttributeError) and not link.is_students(error.obj):
        if isinstance(error.obj, types.ModuleType):
            return True
        if isinstance(error.obj, unittest.TestCase) and (error.name or "").startswith("assert"):
            return True
    if _is_a_verdict(error) or _was_raised_on_purpose(error):
        return False
    return not link.influenced or mistakes.is_certain(error, link, setting)


def _is_a_verdict(error: BaseException) -> bool:
    """Whether it comes from an assertion, or from `pytest.fail`."""
    return issubclass(type(error), AssertionError | pytest.fail.Exception)


def _was_raised_on_purpose(error: BaseException) -> bool:
    """Some tests fail with `raise Exception("Define a class")`. Python never raises that class."""
    return type(error) is Exception


def _origin(error: BaseException | None, link: Link) -> str:
    """Where the student's code was when this exception, or one that led to it, was raised."""
    for _ in range(_MOST_CAUSES):
        if error is None:
            break
        if id(error) in link.origins:
            return link.origins[id(error)][1]
        error = error.__cause__ or error.__context__
    return ""


def failing_lines(error: BaseException, setting: Setting, file: str) -> tuple[str, str]:
    """The place of the statement that failed, and the lines of the test that lead up to it."""
    return _lines_at(traceback.walk_tb(error.__traceback__), setting, file)


def running_lines(setting: Setting, file: str) -> tuple[str, str]:
    """The same, for the statement that is running now."""
    return _lines_at(reversed(list(traceback.walk_stack(None))), setting, file)


def _lines_at(
    frames: Iterable[tuple[types.FrameType, int]], setting: Setting, file: str
) -> tuple[str, str]:
    teachers = [
        (frame, line)
        for frame, line in frames
        if setting.name_of(frame.f_code.co_filename) in setting.teachers_files
    ]
    places = [(frame.f_code.co_filename, line) for frame, line in teachers]
    own = [place for place in places if place[0] == setting.path_of(file)]
    if not places:
        return file, ""
    path, line = (own or places)[-1]
    name = setting.name_of(path) or file
    is_loading = any(frame.f_code.co_name == "<module>" for frame, _ in teachers)
    source = quote(setting.read(name), line)
    if is_loading and not source.startswith(("import ", "from ")):
        source = ""  # What runs as a file is loaded may hold a hidden test's values.
    return f"{name}:{line}", source


def quote(source: str, line: int) -> str:
    """The statement on a line, after those that come before it in the same function."""
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return ""
    around = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0)
    ]
    if not around:
        return ""
    statement = around[-1]
    first, last = statement.lineno, statement.end_lineno or line
    if isinstance(statement, (*_DEFINITIONS, ast.ClassDef)):
        return ""
    functions = [node for node in around if isinstance(node, _DEFINITIONS)]
    if functions:
        first = max(functions[-1].body[0].lineno, min(first, last - _MOST_LINES + 1))
    lines = source.split("\n")[first - 1 : last][:_MOST_LINES]
    return textwrap.dedent("\n".join(text[:200] for text in lines if text.strip()))
