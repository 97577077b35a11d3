"""The time and memory limits of a case."""

from typing import Self

from msgspec import Struct
from msgspec.structs import replace

# A run may go this far over its limit, so that a near miss can be told from an endless loop.
BORDERLINE = 0.2


class Limits(Struct, frozen=True):
    """The time and memory that one case may use."""

    seconds: float
    memory_mb: int

    @property
    def stop_after(self) -> float:
        return self.seconds * (1 + BORDERLINE)

    @property
    def backstop(self) -> float:
        """Wall-clock seconds after which the machine, not the submission, is to blame."""
        return 30 * self.seconds + 30

    def scaled(self, time_scale: float) -> Self:
        return replace(self, seconds=self.seconds * time_scale)
