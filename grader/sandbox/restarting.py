"""Decides whether a notebook goes on in a new guest, after its last one was stopped."""

from grader.common.errors import GraderError
from grader.sandbox import machine
from grader.sandbox.cells import FailedCell
from grader.sandbox.outcomes import Raised, Stop, Violation
from grader.sandbox.session import Session


def should_restart(session: Session) -> bool:
    """Whether the session ended in a cell that the next run can do without. That cell is noted."""
    notebook, index, ending = session.program.notebook, session.running_cell, session.ending
    if notebook is None or index is None or ending is None:
        return False
    is_final = isinstance(ending, Violation) or ending in (Stop.SETTLED, Stop.RECURSED)
    if is_final or notebook.is_exhausted(session.seconds_in_cells):
        return False
    if trouble := machine.trouble(session, session.limits):
        raise GraderError(trouble)
    stack = ending.frames if isinstance(ending, Raised) else session.stack
    notebook.note_stop(index, FailedCell(ending, session.limits, stack), session.seconds)
    return True
