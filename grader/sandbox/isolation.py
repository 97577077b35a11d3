"""Which protections this machine offers."""

import sys
from dataclasses import dataclass
from typing import Literal, Self


@dataclass(frozen=True)
class Isolation:
    launcher: Literal["fork", "portable"]
    landlock: int = 0  # the kernel's ABI version
    seccomp: bool = False

    @classmethod
    def detect(cls, *, portable: bool = False) -> Self:
        if portable or sys.platform != "linux":
            return cls("portable")
        from grader.sandbox.guest import landlock, seccomp

        return cls("fork", landlock.version(), seccomp.available())

    @property
    def level(self) -> str:
        if self.launcher == "portable":
            return "portable"
        return "partial" if self.gaps else "full"

    @property
    def mechanisms(self) -> list[str]:
        kernel = {"Landlock": self.landlock, "seccomp": self.seccomp}
        return [*(name for name, used in kernel.items() if used), "a process per case", "limits"]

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
