"""Finds out which protections this machine offers against a submission."""

import sys
from typing import Literal, Self

from msgspec import Struct


class Isolation(Struct, frozen=True):
    """How cases are started and confined. The sandbox follows it, and the reports state it."""

    launcher: Literal["fork", "portable"]
    landlock: int = 0  # the kernel's version of Landlock, or 0 if it has none
    seccomp: bool = False

    @classmethod
    def detect(cls, *, portable: bool = False) -> Self:
        """The strongest isolation that this machine has, unless `portable` asks for less."""
        if portable or sys.platform != "linux":
            return cls("portable")
        from grader.sandbox.guest import landlock, seccomp

        return cls("fork", landlock.version(), seccomp.available())

    @property
    def level(self) -> str:
        """One of "full", "partial" and "portable". docs/isolation.md says what each promises."""
        if self.launcher == "portable":
            return "portable"
        return "partial" if self.gaps else "full"

    @property
    def mechanisms(self) -> list[str]:
        """The names of the protections that are in use."""
        names = []
        if self.landlock:
            names.append("Landlock")
        if self.seccomp:
            names.append("seccomp")
        return [*names, "a separate process", "limits"]

    @property
    def gaps(self) -> list[str]:
        """What a submission could do here that full isolation would stop."""
        gaps = []
        if not self.landlock:
            gaps.append("read and change your files, the answers included (no Landlock)")
        if not self.seccomp:
            gaps.append("use the network, start programs and signal yours (no seccomp)")
        return gaps

    def __str__(self) -> str:
        return f"{self.level} ({', '.join(self.mechanisms)})"
