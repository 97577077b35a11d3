"""Makes NumPy draw the same random numbers on every run, without ever importing it."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from types import ModuleType
    from typing import Any

_last_seed: Any = 0  # the last one that the global generator was given
_seeds_given = 0


def install() -> None:
    """Have `numpy.random` seeded as it is imported, which may be in the middle of a case."""
    sys.meta_path.insert(0, _Finder())


def reset(keep_seed: bool = False) -> None:
    """Seed the global generator with 0, and those that are made with no seed with 1, 2 and on."""
    global _seeds_given
    _seeds_given = 0
    module = sys.modules.get("numpy.random")
    if module:
        module.seed(_last_seed if keep_seed else 0)


def rewind(values: Iterable[Any]) -> None:
    """Take each `Generator` among the values back to its seed."""
    module = sys.modules.get("numpy.random")
    for value in values if module else ():
        if module and type(value) is module.Generator:
            bits = value.bit_generator
            if getattr(bits, "seed_seq", None):
                bits.state = type(bits)(bits.seed_seq).state


def has_own_seed() -> bool:
    return not (isinstance(_last_seed, int) and _last_seed == 0)


def _next_seed(_bits: int) -> int:
    global _seeds_given
    _seeds_given += 1
    return _seeds_given


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "numpy.random" else None
        if spec and spec.origin:
            spec.loader = _SeedingLoader(name, spec.origin)
        return spec


class _SeedingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        real_seed = module.seed

        def seed(seed: Any = None) -> None:
            global _last_seed
            real_seed(seed)
            _last_seed = _last_seed if seed is None else seed

        vars(module)["seed"] = seed
        module.bit_generator.randbits = _next_seed
        reset()
