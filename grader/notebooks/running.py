"""Runs a student's cells in one guest, with other guest operations, such as checks, between them.

Each step has its own clock. After a step is stopped, a new guest replays the steps before it, and
goes on without it.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from grader.model.limits import Limits
from grader.sandbox import Job, Program, Sandbox, Session, Stopped, folders, machine
from grader.sandbox.launcher import Launcher
from grader.sandbox.outcomes import Ending, Frame, Violation
from grader.sandbox.restarting import should_restart
from grader.sandbox.wire import limits_message

_MAX_REPLY = 16 << 20


class Cell(Struct, frozen=True):
    """One of the student's cells, by its index in `Listing.code_cells`."""

    index: int


class Operation(Struct, frozen=True):
    """The name "checks.doctests:run" calls `run(guest, *args)` in guest/checks/doctests.py."""

    name: str
    args: tuple[object, ...] = ()
    limits: Limits | None = None  # None: those of the whole run


Step = Cell | Operation


class StepRun(Struct, frozen=True):
    """How a step ended."""

    reply: Any = None  # an operation's result, as untrusted JSON
    ending: Ending | None = None
    stack: tuple[Frame, ...] = ()
    seconds: float = 0
    printed: str = ""
    warnings: tuple[Violation, ...] = ()
    trouble: str = ""  # what is wrong with the machine, if that may be why a step fails


def run(
    program: Program,
    steps: Sequence[Step],
    sandbox: Sandbox,
    limits: Limits,
    inputs: Mapping[str, bytes] = {},
    launcher: Launcher | None = None,
) -> list[StepRun]:
    """A run for each step. The teacher's `inputs` replace the student's files of the same name."""
    modules = {name: source.encode() for name, source in program.listing.sources.items() if name}
    own = {name: data for name, data in program.data_files.items() if not name.startswith("../")}
    files = {**folders.without_clashes(modules | own, inputs), **inputs}
    job = Job(files, max_result=_MAX_REPLY, charge_sleep=False)
    runs: dict[int, StepRun] = {}
    left_out: set[int] = set()
    while len(runs) < len(steps):
        with sandbox.open(program, job, limits, launcher) as session:
            session.wait_until_started()
            for number, step in enumerate(steps):
                if number in left_out:
                    continue
                result = _run_step(session, step, limits)
                if not session.ending:
                    runs.setdefault(number, result)
                elif isinstance(step, Operation):
                    runs.setdefault(number, result)
                    left_out.add(number)
                elif not should_restart(session):  # A broken rule ends the notebook.
                    runs = dict.fromkeys(range(len(steps)), result) | runs
                if session.ending:
                    break
    return [runs[number] for number in range(len(steps))]


def _run_step(session: Session, step: Step, limits: Limits) -> StepRun:
    if isinstance(step, Operation):
        limits = step.limits or limits
    session.resume(limits)
    reply = None
    with suppress(Stopped):
        if isinstance(step, Cell):
            session.request("run cell", step.index)
        else:
            reply = session.request("run step", limits_message(limits), step.name, step.args)
        session.pause()
    ending, stack = session.ending, session.stack
    notebook = session.program.notebook
    if isinstance(step, Cell) and not ending and notebook and step.index in notebook.failed:
        ending, stack = notebook.failed[step.index].ending, notebook.failed[step.index].stack
    may_matter = ending or session.failed_libraries
    trouble = machine.trouble(session, limits, session.program.imports or ()) if may_matter else ""
    printed, warnings = session.printed.shown(), tuple(session.warnings)
    return StepRun(reply, ending, stack, session.seconds, printed, warnings, trouble)
