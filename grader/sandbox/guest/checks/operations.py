"""The operations that the grader puts between a notebook's cells. Each returns JSON."""

from __future__ import annotations

import builtins
import doctest  # noqa: F401 (so that the fork server imports it, once for the class)
import importlib
import inspect
import io
import os
import random
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from typing import TYPE_CHECKING, Any

from IPython.core.getipython import get_ipython

from .. import notebook
from ..testing import decoy_values, doctests
from . import ANSWER_STAR, NOTE, UNSHADOWED, requests
from .requests import Namespace

if TYPE_CHECKING:
    from ..runner import Guest

_MAX_CHARACTERS = 600
_FALSE = "False\n", "np.False_\n"


class _State:
    """What one operation leaves for the next."""

    variables: Namespace | None = None  # for otter's current question. None skips its checks.
    marker_reached = False
    original_builtins: Namespace = {}  # as they were before the student's first cell
    imports: dict[str, list[str]] = {}  # the teacher's import statements, by the name they bind
    # The values last compared, by the first and last line of the assertion, and then by side.
    operands: dict[tuple[int, int], dict[int, object]] = {}


def set_up(guest: Guest, is_otter: bool, imports: dict[str, list[str]]) -> None:
    _State.original_builtins, _State.imports = dict(vars(builtins)), imports
    if is_otter:
        requests.install()
    else:
        os.environ["NBGRADER_EXECUTION"] = "autograde"
    added = {
        decoy_values.MARKER: _note_marker,
        decoy_values.CHANGE: decoy_values.changed,
        NOTE: _note_operand,
        UNSHADOWED: _unshadowed,
    }
    vars(builtins).update(added)
    vars(guest.builtins).update(added)


def set_seed(guest: Guest, seed: int, variable: str) -> None:
    if variable:
        vars(guest.module)[variable] = seed
        return
    random.seed(seed)
    with suppress(ImportError):
        importlib.import_module("numpy.random").seed(seed)


def begin_question(guest: Guest, names: list[str], when: str) -> bool:
    """Whether the question's checks are to run now: "always", "if asked" or "at the end"."""
    _State.variables = requests.take(names)
    is_due = when == "always" or (when == "at the end" and not requests.was_asked(names))
    if _State.variables is None and is_due:
        _State.variables = dict(vars(guest.module))
    return _State.variables is not None


def run_doctest(guest: Guest, sources: list[str]) -> dict[str, object] | None:
    """The grader keeps the expected outputs, and does the comparing."""
    if _State.variables is None:
        return None
    _start_check()
    names = _State.variables | {"__builtins__": builtins}  # The course's rules are not for tests.
    with _without_displays():
        outputs, errors = doctests.run(sources, names)
    raised = iter(errors)
    failures: dict[str, object] = {}
    for number, (printed, exception) in enumerate(outputs):
        error = None if exception is None else next(raised)
        if error or printed in _FALSE:
            is_false = error is None or isinstance(error, AssertionError)
            operands = _State.operands.get((number, number)) if is_false else None
            failures[str(number)] = _describe(guest, error, 0, operands)
    return {"outputs": outputs, "failures": failures, "marker_reached": True}


def run_function(guest: Guest, source: str, name: str) -> dict[str, object] | None:
    """Call one of otter's test functions with the notebook's variables."""
    variables = _State.variables
    if variables is None:
        return None
    _start_check()
    module: Namespace = {"__name__": "test"}
    undefined: list[str] = []
    try:
        exec(compile(source, "<string>", "exec", dont_inherit=True), module)
        parameters = inspect.signature(module[name]).parameters
        undefined = [each for each in parameters if each not in variables and each != "env"]
        module[name](**{p: variables if p == "env" else variables.get(p) for p in parameters})
    except BaseException as error:
        return _reply(guest, error, module) | {"undefined": undefined}
    return _reply(guest, None, module)


def run_cell(guest: Guest, source: str) -> dict[str, object]:
    """Run one of nbgrader's cells from the teacher's copy."""
    _start_check()
    with redirect_stderr(io.StringIO()) as errors:
        value, error = notebook.run_source(guest, source)
    reply = _reply(guest, error, vars(guest.module))
    reply["stderr"] = errors.getvalue()[:_MAX_CHARACTERS]
    if hasattr(value, "__float__"):  # Only a number can be partial credit.
        reply["result"] = _shown(value)
    return reply


def _start_check() -> None:
    _State.marker_reached, _State.operands = False, {}


def _note_marker() -> None:
    _State.marker_reached = True


def _note_operand(first_line: int, last_line: int, side: int, value: object) -> object:
    _State.operands.setdefault((first_line, last_line), {})[side] = value
    return value


def _unshadowed(**students: object) -> object:
    """What the one keyword's name means in the teacher's notebook."""
    ((name, value),) = students.items()
    if name in (answers := _imported(ANSWER_STAR)) and not inspect.ismodule(answers[name]):
        return value
    return _imported("*", name).get(name, _State.original_builtins.get(name, value))


def _imported(*keys: str) -> Namespace:
    """What the teacher's import statements under these keys bind."""
    imported: Namespace = {}
    for key in keys:
        for statement in _State.imports.get(key, ()):
            with suppress(ImportError):
                exec(statement, imported)
    return imported


def _reply(guest: Guest, error: BaseException | None, names: Namespace) -> dict[str, object]:
    """`names` are the globals of the check's code, by which its frames are recognized."""
    reply: dict[str, object] = {"marker_reached": _State.marker_reached}
    if error is None:
        return reply
    frames = list(traceback.walk_tb(error.__traceback__))
    files = (frame.f_code.co_filename for frame, _ in frames if frame.f_globals is names)
    file = next(files, None)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    line = (lines[-1] if lines else 0) or 0
    on_line = [own for (first, last), own in _State.operands.items() if first <= line <= last]
    operands = on_line[-1] if on_line and isinstance(error, AssertionError) else None
    return reply | {"failures": {"0": _describe(guest, error, line, operands)}}


def _describe(
    guest: Guest, error: BaseException | None, line: int, operands: dict[int, object] | None
) -> dict[str, object]:
    """Serialize a failure as a `notebooks.check_runs.CheckFailure`."""
    return {
        "line": line,
        "raised": guest.describe_crash(error) if error else None,
        "operands": [_shown(value) for _side, value in sorted((operands or {}).items())],
    }


def _shown(value: Any) -> str:
    try:
        return repr(value)[:_MAX_CHARACTERS]
    except Exception:
        return f"<{type(value).__name__}>"


@contextmanager
def _without_displays() -> Iterator[None]:
    """As under otter, a figure or a `display(...)` is no part of an example's output."""
    shell: Any = get_ipython()
    formatter = shell.display_formatter
    usual, formatter.formatters = formatter.formatters, {}
    try:
        yield
    finally:
        formatter.formatters = usual
