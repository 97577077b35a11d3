"""Runs a notebook's cells in the guest, and reports to the grader as each starts and ends.

This module is cheap to import. `prepare` loads IPython, through `notebook_shell.py`.
"""

from __future__ import annotations

import os
import sys
from functools import cache
from importlib import import_module

from . import drawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from .notebook_shell import Shell
    from .runner import Guest

# A notebook may import these, which exist only in Colab or beside otter-grader or okpy. They do
# nothing.
STUBS = "google.colab", "otter", "client.api"
_MAX_REFUSED_INPUTS = 100


class InputUnavailableError(EOFError):
    """A cell asked for input. That fails the cell, as when Jupyter runs a notebook unattended."""


@cache
def prepare() -> None:
    """Build IPython's shell. A fork server does this once, while it can still read this package."""
    import pkgutil

    from . import notebook_shell, notebook_state  # noqa: F401

    notebook_shell.shell()
    for found in pkgutil.iter_modules([os.path.join(os.path.dirname(__file__), "checks")]):
        import_module(f".checks.{found.name}", __package__)


def run_source(guest: Guest, source: str) -> tuple[object, BaseException | None]:
    """Run a teacher's cell among the student's. Returns its last value, and its exception."""
    assert guest.notebook
    return guest.notebook.shell().run(source, "<case>")


class CellRunner:
    """The cells of the guest's program. `cells` has the first line and the source of each."""

    def __init__(
        self, guest: Guest, cells: list[tuple[int, str]], as_main: bool, is_program: bool
    ) -> None:
        prepare()
        self._guest = guest
        self._cells = cells
        self._as_main = as_main
        self._is_program = is_program  # It is run as a program, whose output is the result.
        self._module: ModuleType | None = None
        self._inputs_to_refuse = 0

    def shell(self) -> Shell:
        """The shell. Unless the notebook has been imported, this gives it an empty namespace."""
        from .notebook_shell import shell

        if self._module is None:
            self._guest.module = type(sys)("__main__")
            self._attach(self._guest.module, as_main=True)
        return shell()

    def run(self, module: ModuleType) -> None:
        """Run all the cells in `module`."""
        self._attach(module, self._as_main)
        for index in range(len(self._cells)):
            self.run_cell(index)

    def run_cell(self, index: int) -> None:
        guest, (first_line, source) = self._guest, self._cells[index]
        shell = self.shell()
        limits, end_line = guest.exchange("cell started", index)
        case_limits, was_muted = guest.case_limits, guest.printer.is_muted
        guest.set_limits(limits)
        drawn.watch()
        guest.printer.is_muted = was_muted or not (self._is_program or guest.is_debugged)
        self._inputs_to_refuse = 0 if self._is_program else _MAX_REFUSED_INPUTS
        try:
            error = None
            if end_line is None or end_line > first_line:
                error = shell.run(source, guest.program["filenames"][0], first_line, end_line)[1]
        finally:
            self._inputs_to_refuse = 0
            guest.printer.flush()
            guest.printer.is_muted = was_muted
        if self._is_program and isinstance(error, SystemExit):
            raise error
        if isinstance(error, MemoryError):  # Its variables would leave no memory for the others.
            guest.stop("raised", guest.describe_crash(error))
        if isinstance(error, SyntaxError) and error.filename == guest.program["filenames"][0]:
            described = {"type": type(error).__name__, "text": str(error.msg)[:500]}
            guest.exchange("cell ended", None, described | {"line": error.lineno or first_line})
        else:
            raised = error and guest.describe_crash(error) | {"importing": False}
            guest.exchange("cell ended", raised, None)
        guest.set_limits(case_limits)

    def refuse_input(self, function: str) -> None:
        """Fail the running cell, if there is one. A cell that keeps asking has to be stopped."""
        if self._inputs_to_refuse:
            self._inputs_to_refuse -= 1
            raise InputUnavailableError(f"{function}() waits for a person, and nobody is there")

    def _attach(self, module: ModuleType, as_main: bool) -> None:
        from .notebook_shell import install_stubs, shell

        if as_main:
            module.__name__ = "__main__"
            sys.modules["__main__"] = module
        self._module = module
        vars(module)["__builtins__"] = self._guest.builtins
        install_stubs(STUBS)
        shell().attach(module, self._guest.program["sources"][self._guest.main_file])
