"""Detects whether a recorded case has changed what the notebook's cells left.

The cases of a batch share one run of the notebook for as long as none does. After one that does,
the notebook runs again in a new guest, so that every case sees what it saw when it was recorded.
"""

import io
import os
import pickle
import random
import sys
import zlib
from collections.abc import Container, Iterable
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from . import drawn, seeds


class State:
    """A checksum of the variables and the working folder, and a copy of the random generators.

    `filenames` are those of the student's code, and `modules` are the ones to watch.
    """

    def __init__(self, modules: Iterable[ModuleType], filenames: Container[str]) -> None:
        self._modules = list(modules)
        self._filenames = filenames
        self._folder = os.getcwd()
        self._generators = [(each, _get_state(each)) for each in self._find_generators()]
        self._seeds = dict(vars(random._inst)), dict(seeds._seeds_given), seeds._last_numpy_seed
        self._figures = list(drawn._kept)
        self._checksum = self._current_checksum()

    def restore(self) -> bool:
        """Reset the random generators and the figures. False if anything else has changed."""
        for generator, state in self._generators:
            _set_state(generator, state)
        global_generator, given, seeds._last_numpy_seed = self._seeds
        vars(random._inst).update(global_generator)
        seeds._seeds_given.update(given)
        drawn._kept[:] = self._figures
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")
        return self._checksum is not None and self._checksum == self._current_checksum()

    def _find_generators(self) -> list[object]:
        found: list[object] = [random._inst]
        kinds: list[type] = [random.Random]
        if numpy_random := sys.modules.get("numpy.random"):
            found.append(numpy_random)
            kinds.append(numpy_random.Generator)
        return found + [v for m in self._modules for v in vars(m).values() if type(v) in kinds]

    def _current_checksum(self) -> int | None:
        """None if a value can't be pickled, as a running generator can't. Nothing is unpickled."""
        files = [
            (entry.path, entry.stat().st_size, entry.stat().st_mtime_ns)
            for folder, _folders, _files in os.walk(self._folder)
            for entry in os.scandir(folder)
            if entry.is_file()
        ]
        variables = [_members(module) for module in self._modules]
        checksum = _Checksum()
        with suppress(Exception):
            pickler = _Pickler(checksum, self._modules, self._filenames)
            pickler.dump([os.getcwd(), sorted(files), variables])
            return checksum.value
        return None


class _Checksum:
    """A file that keeps only a checksum of what is written to it."""

    value = 0

    def write(self, data: Any) -> None:
        self.value = zlib.crc32(pickle.PickleBuffer(data).raw(), self.value)


class _Pickler(pickle.Pickler):
    """Looks into the student's functions and classes, which pickle would only name."""

    def __init__(self, file: _Checksum, modules: list[ModuleType], filenames: Container[str]):
        super().__init__(file, protocol=5)
        self._module_names = {module.__name__ for module in modules}
        self._filenames = filenames

    def reducer_override(self, value: Any) -> Any:
        if value is int:
            return NotImplemented
        contents: object = None
        if type(value) is FunctionType and value.__code__.co_filename in self._filenames:
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            contents = value.__defaults__, value.__kwdefaults__, closure, _members(value)
        elif isinstance(value, type) and value.__module__ in self._module_names:
            contents = _members(value)
        elif not _is_opaque(value):
            return NotImplemented
        return int, (id(value),), contents


def _is_opaque(value: object) -> bool:
    """Whether only the value's identity counts: it is code, a figure or a closed file."""
    if isinstance(value, io.IOBase):
        return value.closed
    code = ModuleType, FunctionType, type, property, staticmethod, classmethod
    library = str(type(value).__module__).partition(".")[0]
    return isinstance(value, code) or library in ("matplotlib", "seaborn", "IPython", "_abc")


def _members(namespace: object) -> dict[str, object]:
    """Its own attributes, without Python's and IPython's."""
    return {
        name: value
        for name, value in vars(namespace).items()
        if not (name.startswith("__") and name.endswith("__")) and name != "get_ipython"
    }


def _get_state(generator: Any) -> object:
    if isinstance(generator, ModuleType):
        return generator.get_state()
    if isinstance(generator, random.Random):
        return generator.getstate()
    return generator.bit_generator.state


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, ModuleType):
        generator.set_state(state)
    elif isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        generator.bit_generator.state = state
