"""Makes NumPy draw the same random numbers on every run, without ever importing it."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from itertools import count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType


def install() -> None:
    """Have `numpy.random` seeded as it is imported, which may be in the middle of a case."""
    sys.meta_path.insert(0, _Finder())


def reset() -> None:
    """Seed the global generator with 0, and those that are made with no seed with 1, 2 and on."""
    module = sys.modules.get("numpy.random")
    if module:
        module.seed(0)
        seeds = count(1)
        module.bit_generator.randbits = lambda _bits: next(seeds)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "numpy.random" else None
        if spec and spec.origin:
            spec.loader = _SeedingLoader(name, spec.origin)
        return spec


class _SeedingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        reset()
