"""The time and memory limits of a case."""

from typing import Annotated, Self

from msgspec.structs import replace

from grader.model.tables import Table, between

# A run may go this far over its limit, so that a near miss can be told from an endless loop.
BORDERLINE = 0.2


def _time_limit(seconds: float) -> float:
    if not 0 < seconds <= 3600:
        raise ValueError(f"write a number above 0, and no more than 3600, not {seconds:g}")
    return seconds


class Limits(Table, frozen=True):  # type: ignore[misc]
    """`[limits]`: the time and memory that one case may use."""

    seconds: Annotated[float, _time_limit] = 2
    memory_mb: Annotated[int, between(1, 1 << 20)] = 512
    cell_seconds: Annotated[float, _time_limit] = 30  # for each of a notebook's cells

    @property
    def stop_after(self) -> float:
        return self.seconds * (1 + BORDERLINE)

    @property
    def hard_timeout(self) -> float:
        """Wall-clock timeout in seconds. Reaching it is the machine's fault, not the student's."""
        return 30 * self.seconds + 30

    def scaled(self, time_scale: float) -> Self:
        return replace(
            self, seconds=self.seconds * time_scale, cell_seconds=self.cell_seconds * time_scale
        )
