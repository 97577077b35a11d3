"""Serializes the exception that failed a test, as a `suites.records.Failure`."""

import re
import sys
import traceback
import unittest
from math import isfinite
from typing import Any

import pytest

from ..runner import Guest
from . import assertions, placeholders
from .environment import Environment

SKIPS = pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest
_MAX_CHARACTERS = 2000
_MAX_CAUSES = 10
# (pattern, replacement) pairs that remove noise from pytest's messages.
_CLEANUPS = (
    (r" at 0x[0-9a-fA-F]+| id='\d+'", ""),  # addresses, which differ from run to run
    (r"\.\.\.[ at]*[0-9a-fA-Fx]{8,}>", "...>"),  # the same, in a text that was cut short
    (r"\n *(Use -v+ to get more diff|.*use '-vv' to show)", ""),
    (r"\n \+ +(where|and) +<(class|function) [^<>]*> = [\w.]+(?=\n)", ""),
    (r"\n \+ +(where|and) .*(CaptureResult\(|readouterr).*", ""),  # how capsys got the output
    (r"<class '(?:\w+\.)*(\w+)'>\(|<function (\w+)>\(", r"\1\2("),
)


def describe(error: BaseException, guest: Guest, environment: Environment) -> dict[str, object]:
    teachers_lines = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        filename = frame.f_code.co_filename
        if filename not in guest.locator.numbers and not filename.startswith("<"):
            teachers_lines.append((environment.name_of(filename), line or 0))
    crash = guest.describe_crash(error)
    was_students = bool(crash["frames"]) or isinstance(error, MemoryError)
    missing = "" if was_students else _missing_name(error, environment)
    modules = filter(environment.is_students, list(sys.modules.values())) if missing else ()
    return {
        "type": type(error).__name__,
        "text": _message(error, environment.root),
        "notes": _notes(error),
        "lines": [place for place in teachers_lines if place[0]][:50],
        "is_skip": isinstance(error, SKIPS) and not was_students,
        "raised": crash if was_students else None,
        "caused_by": _students_cause(error, guest),
        "missing": missing,
        "defined": [name for module in modules for name in _functions(module)][:200],
        "used_student": placeholders.was_used(),
        "assertion": assertions.of(error),
    }


def raised_by_student(skip: BaseException, guest: Guest) -> BaseException | None:
    """The skip, or the `SkipTest` that pytest replaced with it, if the student's code raised it."""
    for error in skip, skip.__context__:
        if isinstance(error, SKIPS) and guest.describe(error)["frames"]:
            return error
    return None


def note_subtest(error: BaseException, report: pytest.SubtestReport) -> None:
    parameters = [f"{key}={value}" for key, value in report.context.kwargs.items()]
    label = ", ".join(filter(None, [report.context.msg, *parameters]))
    if label:
        error.add_note(f"[{label[:300]}]")


def as_number(score: Any) -> float | None:
    """Convert the argument of `set_score`, which may be a NumPy number, to a finite float."""
    return float(score) if hasattr(score, "__float__") and isfinite(score) else None


def _message(error: BaseException, root: str) -> str:
    """An exception's text, without the addresses and paths that vary between runs."""
    try:
        message = str(error)[: 4 * _MAX_CHARACTERS]
    except Exception:
        message = ""
    if isinstance(error, pytest.FixtureLookupError):
        message = f"there is no fixture {error.argname!r}"
    elif not message or not isinstance(error, (AssertionError, pytest.fail.Exception, *SKIPS)):
        message = f"{type(error).__name__}: {message}".removesuffix(": ")
    message += "\n"
    for pattern, replacement in _CLEANUPS:
        message = re.sub(pattern, replacement, message)
    return message.replace(f"{root}/", "").replace(root, ".").strip()[:_MAX_CHARACTERS]


def _notes(error: BaseException) -> str:
    """The exception's notes, such as a Hypothesis example or a subtest's parameters."""
    notes = getattr(error, "__notes__", ())
    return "\n".join(note for note in notes if type(note) is str)[:_MAX_CHARACTERS]


def _missing_name(error: BaseException, environment: Environment) -> str:
    """The name that the test needed, and that the student's module doesn't have."""
    if type(error) is ImportError and environment.is_students(sys.modules.get(error.name or "")):
        found = re.match(r"cannot import name '(\w+)'", str(error))
        return found[1] if found else ""
    if type(error) is AttributeError and environment.is_students(error.obj):
        return error.name or ""
    return (error.name or "") if type(error) is NameError else ""


def _functions(module: object) -> list[str]:
    """The functions and classes that a module itself defines."""
    own = vars(module).get("__name__")
    members = vars(module).items()
    return [name for name, v in members if callable(v) and getattr(v, "__module__", "") == own]


def _students_cause(error: BaseException, guest: Guest) -> dict[str, object] | None:
    """The student's exception in this one's chain, if the test caught one and then failed."""
    for _ in range(_MAX_CAUSES):
        cause = error.__context__ if error.__cause__ is None else error.__cause__
        if cause is None:
            break
        error = cause
        described = guest.describe(error)
        if described["frames"]:
            return described
    return None
