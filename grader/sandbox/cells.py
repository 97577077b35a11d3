"""`NotebookRun`: what the grader knows of a notebook's cells, across all the guests that run it.

A guest announces each cell, and `Session` then times it apart from the case. If the cell has to be
stopped, the caller starts a new guest, which runs that cell only up to the statement that hung.
"""

from collections.abc import Sequence

from msgspec import Struct

from grader.model.limits import Limits
from grader.model.listing import CodeCell
from grader.sandbox.outcomes import Ending, Frame

# Once all the cells together have used this many times `cell_seconds`, each further one gets
# `_SHORT_SECONDS`. At twice as much, or after `_MAX_STOPS` stopped cells, the notebook has failed.
_BUDGET = 4
_SHORT_SECONDS = 1
_MAX_STOPS = 20
_QUICK_SECONDS = 0.25  # Tracing a failed case costs up to two more runs of the cells.


class FailedCell(Struct, frozen=True):
    """How a cell ended, if not normally."""

    ending: Ending
    limits: Limits
    stack: tuple[Frame, ...] = ()


class NotebookRun:
    """`cell_seconds` is None if the cells are the case itself, and so run on the case's clock.

    Unless it runs `as_main`, as in Jupyter, it has the name of the module that it stands in for.
    """

    def __init__(
        self, cells: Sequence[CodeCell], cell_seconds: float | None, as_main: bool = True
    ) -> None:
        self.as_main = as_main
        self.cells = cells
        self.cell_seconds = cell_seconds
        self.failed: dict[int, FailedCell] = {}  # by index, in the latest run of each cell
        self.end_lines: dict[int, int] = {}  # A stopped cell runs only up to this line.
        self.seconds = 0.0  # in the cells of the latest run
        self._stops = 0
        self._lost_seconds = 0.0  # in the cells that were stopped

    @property
    def is_quick(self) -> bool:
        """Whether the cells run apart from the case, and running them again costs little."""
        return bool(self.cell_seconds) and not self.end_lines and self.seconds < _QUICK_SECONDS

    def seconds_for_cell(self, spent: float) -> float:
        """The next cell's time limit, given the time that this guest's cells have `spent`."""
        assert self.cell_seconds is not None
        left = _BUDGET * self.cell_seconds - self._lost_seconds - spent
        return min(self.cell_seconds, max(left, _SHORT_SECONDS))

    def is_exhausted(self, spent: float) -> bool:
        assert self.cell_seconds is not None
        return self._stops >= _MAX_STOPS or spent > 2 * _BUDGET * self.cell_seconds

    def note_end(self, index: int, failure: FailedCell | None) -> None:
        if index in self.end_lines:  # It has been cut short, and its stop is what matters.
            return
        self.failed.pop(index, None)
        if failure:
            self.failed[index] = failure

    def note_stop(self, index: int, failure: FailedCell, seconds: float) -> None:
        """Leave out the statement that was stopped, or the whole cell if it is stopped again."""
        lines = [frame.place.line for frame in failure.stack if frame.function == "<module>"]
        is_known = lines and index not in self.end_lines and not failure.stack[0].place.file
        self.end_lines[index] = lines[0] if is_known else 0
        self.failed[index] = failure
        self._stops += 1
        self._lost_seconds += seconds

    def inherit_stops(self, other: "NotebookRun") -> None:
        """Don't wait again for the cells that were stopped in another run of the same work."""
        self.end_lines |= other.end_lines
        self.failed |= {index: other.failed[index] for index in other.end_lines}
        self._stops, self._lost_seconds = other._stops, other._lost_seconds
