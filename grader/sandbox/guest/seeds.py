"""Seeds `random` and `numpy.random`, so that runs are deterministic. It never imports NumPy."""

from __future__ import annotations

import random
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType
    from typing import Any

_LAST_SEED = "_last_seed"  # an attribute of a `random.Random`: the arguments that seed it again
_last_numpy_seed: Any = 0  # of NumPy's global generator
# A generator that is given no seed gets 1, the next one 2, and so on, for each library.
_seeds_given = {"random": 0, "numpy": 0}


def install() -> None:
    """Replace the system's entropy in `random.seed()`, `random.Random()` and NumPy."""
    real_seed = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        is_chosen = a is not None
        if not is_chosen:
            a = _next_seed("random")
        if is_chosen or self is not random._inst:
            vars(self)[_LAST_SEED] = a, version
        real_seed(self, a, version)

    random.Random.seed = seed  # type: ignore[method-assign]
    random.seed = random._inst.seed
    sys.meta_path.insert(0, _NumpyFinder())


def reset(keep_own: bool = False) -> None:
    """Seed the global generators with 0, or with `keep_own` with the submission's last seeds."""
    _seeds_given.update(random=0, numpy=0)
    random.seed(*(vars(random._inst)[_LAST_SEED] if keep_own else (0,)))
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(_last_numpy_seed if keep_own else 0)


def reseed_generators(module: ModuleType, how: str | None) -> str:
    """Reseed every generator, so that random calls at import time don't affect later results.

    `how` is as in `Observed.reseeded`. With None it is chosen to suit the module. It is returned.
    """
    if how is None:
        has_numpy_seed = not (isinstance(_last_numpy_seed, int) and _last_numpy_seed == 0)
        how = "own" if has_numpy_seed or vars(random._inst)[_LAST_SEED][0] != 0 else "fixed"
    numpy_random = sys.modules.get("numpy.random")
    for value in list(vars(module).values()):
        if type(value) is random.Random and _LAST_SEED in vars(value):
            value.seed(*vars(value)[_LAST_SEED])
        elif numpy_random and type(value) is numpy_random.Generator:
            bits = value.bit_generator
            if getattr(bits, "seed_seq", None):
                bits.state = type(bits)(bits.seed_seq).state
    reset(keep_own=how == "own")
    return how


def has_drawn(module: ModuleType) -> bool:
    """Whether this case may have used random numbers. NumPy's generators can't all be seen."""
    if _seeds_given["random"] or "numpy.random" in sys.modules:
        return True
    has_generator = any(type(value) is random.Random for value in vars(module).values())
    return has_generator or random.getstate() != random.Random(0).getstate()


def _next_seed(library: str) -> int:
    _seeds_given[library] += 1
    return _seeds_given[library]


class _NumpyFinder:
    """Has `numpy.random` seeded as it is imported, which may be in the middle of a case."""

    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "numpy.random" else None
        if spec and spec.origin:
            spec.loader = _NumpyLoader(name, spec.origin)
        return spec


class _NumpyLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        real_seed = module.seed

        def seed(seed: Any = None) -> None:
            global _last_numpy_seed
            real_seed(seed)
            _last_numpy_seed = _last_numpy_seed if seed is None else seed

        vars(module)["seed"] = seed
        module.bit_generator.randbits = lambda _bits: _next_seed("numpy")
        seed(0)
