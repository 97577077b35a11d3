"""Detects which isolation features (Landlock, seccomp, chroot) this machine supports."""

import sys
from functools import cache
from typing import Literal, Self

from msgspec import Struct


class Isolation(Struct, frozen=True):
    """How cases are started and confined. The sandbox follows it, and the reports state it."""

    launcher: Literal["fork", "portable"]
    landlock: int = 0  # the kernel's version of Landlock, or 0 if it has none
    seccomp: bool = False
    jail: bool = False  # A chroot jail stands in for Landlock.

    @classmethod
    def detect(cls, *, portable: bool = False) -> Self:
        """The strongest isolation that this machine has, unless `portable` asks for less."""
        if portable or sys.platform != "linux":
            return cls("portable")
        return cls("fork", *_kernel_features())

    @property
    def confines_files(self) -> bool:
        return bool(self.landlock) or self.jail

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
        if self.jail:
            names.append("a chroot jail")
        if self.seccomp:
            names.append("seccomp")
        return [*names, "a separate process", "limits"]

    @property
    def gaps(self) -> list[str]:
        """What a submission could do here that full isolation would stop."""
        gaps = []
        if not self.confines_files:
            gaps.append("read and change your files, the answers included (no Landlock)")
        if not self.seccomp:
            gaps.append("use the network, start programs and signal yours (no seccomp)")
        return gaps

    def __str__(self) -> str:
        return f"{self.level} ({', '.join(self.mechanisms)})"


@cache
def _kernel_features() -> tuple[int, bool, bool]:
    from grader.sandbox.guest import jail, landlock, seccomp

    version = landlock.version()
    return version, seccomp.available(), not version and jail.available()
