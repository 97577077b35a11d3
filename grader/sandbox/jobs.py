"""What the sandbox is asked to run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

# A run may go this far over its limit, so that a near miss can be told from an endless loop.
BORDERLINE = 0.2


@dataclass(frozen=True)
class Budget:
    seconds: float
    memory_mb: int

    @property
    def stop_after(self) -> float:
        return self.seconds * (1 + BORDERLINE)

    @property
    def backstop(self) -> float:
        """Wall-clock seconds after which the machine, not the submission, is to blame."""
        return 30 * self.seconds + 30


@dataclass(frozen=True)
class Program:
    """A compiled submission, and the rules that it runs under."""

    filename: str
    code: bytes
    modules: Mapping[str, bytes | None] = field(default_factory=dict)  # None: built-in `images`
    imports: frozenset[str] | None = None  # None: any
    banned: frozenset[str] = frozenset()
    warn: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Job:
    """One case. Without a function, the program runs as a script."""

    function: str | None = None
    args: Sequence[object] = ()
    inputs: Mapping[str, bytes] = field(default_factory=dict)
    outputs: Sequence[str] = ()
    decoded: Mapping[bytes, list[bytes]] = field(default_factory=dict)  # the inputs' RGB rows
    max_result: int = 1 << 20


class Reply(NamedTuple):
    value: Any = None
    printed: str = ""
    refusal: str = ""


class Referee(Protocol):
    """Answers the calls that a script makes through its stubs."""

    modules: Sequence[str]
    functions: Sequence[str]

    def answer(self, name: str, args: list[Any], kwargs: dict[str, Any]) -> Reply | None:
        """None ends the run: the game is settled."""
