"""The request handlers in the guest (the sandboxed process). `Session` sends the requests.

An operation takes the guest and the request's arguments, and returns JSON. If it raises, the case
ends as a crash.
"""

from __future__ import annotations

import atexit
import builtins
import gc
import marshal
import sys
import time
import warnings
from binascii import b2a_base64
from types import FunctionType, ModuleType

from . import drawn, environment, images, notebook, seeds, tracing
from .modules import module_name
from .paints import Paints
from .plain import UnsendableError, encode, is_small
from .stubs import Stubs
from .traced_values import Values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from .runner import Guest

# In a code case, `f(x)` as a whole line is compiled as `WATCH(f)(x)`.
WATCH = "<watch>"
STUDENTS = "<students>"  # in a code case, the submission's own namespace


def compile_source(_guest: Guest, source: str, filename: str) -> dict[str, object]:
    """Compile source here, because untrusted source can crash the parser or exhaust memory."""
    try:
        with warnings.catch_warnings(action="ignore"):
            code = compile(source, filename, "exec", dont_inherit=True)
        return {"code": b2a_base64(marshal.dumps(code)).decode()}
    except SyntaxError as error:
        return {"error": [type(error).__name__, error.msg, error.lineno or 0]}
    except (ValueError, RecursionError, MemoryError) as error:
        return {"error": [type(error).__name__, str(error), 0]}


def load(guest: Guest) -> list[str]:
    """Import the submission. Returns the names of the builtins that it redefines."""
    name = module_name(guest.main_file)
    if not guest.saved_state:  # A notebook runs once for a whole batch.
        drawn.restart()
        guest.importing = True
        guest.module = guest.finder.new_module(name, guest.main_file)
        if name not in sys.stdlib_module_names:
            sys.modules.setdefault(name, guest.module)
        guest.finder.exec_module(guest.module)
        guest.importing = False
    guest.start_observing()
    return sorted(n for n in vars(guest.module) if n in vars(builtins) and not n.startswith("_"))


def translate_cells(_guest: Guest, cells: list[str]) -> str:
    """A notebook's cells as Python that is known to parse."""
    notebook.prepare()
    from .notebook_shell import as_python

    return "".join(map(as_python, cells))


def run_cell(guest: Guest, index: int) -> None:
    assert guest.notebook
    guest.notebook.run_cell(index)
    guest.end_case()


def run_step(guest: Guest, limits: dict[str, int], name: str, args: Sequence[object]) -> object:
    """Run an `Operation` of `notebooks/running.py`."""
    assert guest.notebook
    guest.notebook.shell()
    guest.start_case(limits)
    module, _colon, function = name.partition(":")
    reply = getattr(sys.modules[f"{__package__}.{module}"], function)(guest, *args)
    guest.end_case()
    return reply


def reseed_generators(guest: Guest, how: str | None) -> str:
    assert guest.module
    return seeds.reseed_generators(guest.module, how)


def has_drawn(guest: Guest) -> bool:
    assert guest.module
    return seeds.has_drawn(guest.module)


def call(
    guest: Guest, name: str, args: list[object], catch: bool, watch_arguments: bool
) -> dict[str, object]:
    """Call one of the submission's functions. With `catch`, an exception is a result."""
    function = vars(guest.module).get(name)
    if not callable(function):
        guest.stop("missing", name[:200], _defined_names(guest))
    watch = _CallRecorder(guest, watch_arguments)
    try:
        value = watch(function)(*args)
    except BaseException as error:
        if not catch:
            raise
        return {"raised": guest.describe(error)}
    return watch.result(value)


def drawn_figures(guest: Guest) -> dict[str, object]:
    figures = drawn.figures()
    return _CallRecorder(guest, False).result(figures or None)


def start_code(guest: Guest, redefined: list[str]) -> None:
    """Make the namespace of a code case. The builtins in `redefined` mean the student's."""
    names = _SubmissionScope(vars(builtins))
    names.module = guest.module
    drawn.watch()
    for name in redefined:
        if name in vars(guest.module):
            del names[name]
    namespace = sys.modules["__case__"] = ModuleType("__case__")
    vars(namespace).update({"__builtins__": names, STUDENTS: vars(guest.module)})


def evaluate(guest: Guest, code: bytes, catch: bool, watch_arguments: bool) -> dict[str, object]:
    """Run one statement of a code case, or take the value of one expression."""
    namespace = vars(sys.modules["__case__"])
    watch = namespace[WATCH] = _CallRecorder(guest, watch_arguments)
    try:
        value = eval(marshal.loads(code), namespace)
    except BaseException as error:
        described = guest.describe(error)
        if type(error) is NameError and not described["frames"]:
            guest.stop("missing", described["missing"], _defined_names(guest))
        if not catch:
            raise
        return {"raised": described}
    return watch.result(value)


def run_as_program(guest: Guest, require_success: bool) -> int:
    """Run the file as `python file.py` would, and return its exit status.

    With `require_success`, a failing status, or an exception in a thread, ends the case as a crash.
    """
    guest.module = sys.modules["__main__"] = guest.finder.new_module("__main__", guest.main_file)
    guest.start_observing()
    status = 0
    try:
        guest.finder.exec_module(guest.module)
    except SystemExit as error:
        if error.code and require_success:
            raise
        status = _exit_status(error.code)
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()  # Waits for the program's threads.
    if guest.thread_failure and require_success:
        raise guest.thread_failure
    atexit._run_exitfuncs()
    if environment.has_destructors(guest.module):
        environment.flush_files()
        guest.module = sys.modules["__main__"] = ModuleType("__main__")
        gc.collect()
    return status


def install_stubs(guest: Guest, module_names: list[str], functions: list[str]) -> None:
    """Make each name import as a module whose functions ask the grader for their results."""
    stubs = dict(zip(functions, map(Stubs(guest).function, functions), strict=True))
    for name in module_names:
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(stubs)


def skip_sleeping(_guest: Guest) -> None:
    """Make `time.sleep` return at once."""
    time.sleep = lambda _seconds: None


def trace(guest: Guest, watched: object) -> None:
    """Trace the statements that run from now on. See `grader/tracer.py`."""
    numbers = guest.locator.numbers
    guest.tracer = tracing.Tracer(numbers, watched, Values(), Paints(), images.save.__code__)
    guest.tracer.start()


def finish(guest: Guest, flush_files: bool) -> None:
    """End the case. With `flush_files`, write out the files that the submission left open."""
    if guest.tracer:
        guest.tracer.save()
    if flush_files:
        environment.flush_files()
    guest.end_case()


def reset(guest: Guest) -> bool:
    """Undo the case that has ended. False if the process can't be reused."""
    is_clean = guest.reset()
    guest.end_case()
    return is_clean


class _SubmissionScope(dict[str, object]):
    """The builtins of a code case. Any other name is looked up in the submission, as it is now."""

    module: ModuleType | None

    def __missing__(self, name: str) -> object:
        names = vars(self.module)
        return drawn.figures if name == "drawn_figures" and name not in names else names[name]


class _CallRecorder:
    """Records where a call returned and, if asked, which of its arguments it changed."""

    def __init__(self, guest: Guest, watch_arguments: bool) -> None:
        self._guest = guest
        self._watch_arguments = watch_arguments
        self._place = 0, ""
        self._changed: list[int] = []
        if guest.tracer:
            guest.tracer.part += 1

    def __call__(self, function: Callable[..., object]) -> Callable[..., object]:
        def watched(*args: object, **kwargs: object) -> object:
            before = self._snapshots(args)
            value, self._place = self._guest.locator.call(function, args, kwargs)
            after = self._snapshots(args)
            self._changed = [index for index, was in enumerate(before) if was != after[index]]
            return value

        # A builtin such as locals() looks at its caller, which has to be the case's own line.
        return function if type(function) is type(len) else watched

    def result(self, value: object) -> dict[str, object]:
        if not is_small(value):
            self._guest.start_serializing()
        if sys.getrecursionlimit() < 1000:  # Serializing needs that much.
            sys.setrecursionlimit(1000)
        encoded = encode(value, self._guest.max_result)
        return {"value": encoded, "place": self._place, "changed_arguments": self._changed}

    def _snapshots(self, args: Sequence[object]) -> list[object]:
        if not self._watch_arguments:
            return []
        try:
            return [encode(arg) for arg in args]
        except UnsendableError:
            return [None] * len(args)


def _defined_names(guest: Guest) -> list[str]:
    """The functions and classes in the submission, for "the closest that it has is ..."."""
    members = vars(guest.module).items()
    if guest.notebook:  # Variables are answers too. The last ones are not from `import *`.
        return [name[:200] for name, _value in members if not name.startswith("_")][-200:]
    return [name[:200] for name, value in members if type(value) in (FunctionType, type)][:200]


def _exit_status(code: object) -> int:
    """Convert the argument of `sys.exit` to an exit status, as Python does."""
    if code is None:
        return 0
    if isinstance(code, int):
        return code & 0xFF
    print(code, file=sys.stderr)
    return 1


OPERATIONS: dict[str, Callable[..., Any]] = {
    "compile": compile_source,
    "load": load,
    "translate cells": translate_cells,
    "run cell": run_cell,
    "run step": run_step,
    "save notebook": lambda guest: guest.save_state(),
    "undo draws": reseed_generators,
    "has drawn": has_drawn,
    "call": call,
    "start drawing": lambda _guest: drawn.restart(close=True),
    "drawn figures": drawn_figures,
    "start code": start_code,
    "evaluate": evaluate,
    "run as program": run_as_program,
    "install stubs": install_stubs,
    "skip sleeping": skip_sleeping,
    "trace": trace,
    "finish": finish,
    "reset": reset,
}
