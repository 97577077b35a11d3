"""Resets process state between recorded cases, and detects leaked state that can't be reset.

A process with leaked state is not reused. The check need not be complete: a case that fails
in a used process is run again in a fresh one. It keeps a case from passing on leaked state, and
it saves those second runs.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _thread
import atexit
import builtins
import gc
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import ModuleType
    from typing import Any

# Settings that libraries keep outside their modules' own namespaces.
_LIBRARY_SETTINGS: dict[str, Callable[[Any], object]] = {
    "decimal": lambda module: repr(module.getcontext()).partition("flags")[0],
    "locale": lambda module: module.setlocale(module.LC_ALL),
    "logging": lambda module: (
        module.root.level,
        module.root.handlers[:],
        module.root.manager.disable,
        list(module.root.manager.loggerDict),
    ),
    "matplotlib": lambda module: repr(dict.items(module.rcParams)),
    "matplotlib.pyplot": lambda module: module.get_fignums(),
    "numpy": lambda module: (module.geterr(), module.get_printoptions()),
    "pandas._config.config": lambda module: repr(getattr(module, "_global_config", None)),
    "signal": lambda module: [module.getsignal(number) for number in module.valid_signals()],
    "warnings": lambda module: module.filters[:],
}
# The grader, or an ordinary program, replaces these.
_RESTORED = (
    *((sys, name) for name in ("stdin", "__stdin__", "stdout", "stderr", "argv")),
    (builtins, "input"),
    (time, "sleep"),
)


class Snapshot:
    """The state of a process before its first case. `watched` are modules that must not change."""

    def __init__(self, watched: Iterable[ModuleType]) -> None:
        self._folder = os.getcwd()
        self._null_input = os.dup(0)
        self._recursion_limit = sys.getrecursionlimit()
        self._restored = [(module, name, getattr(module, name)) for module, name in _RESTORED]
        self._modules = dict(sys.modules)
        self._namespaces = [(vars(module), dict(vars(module))) for module in (sys, *watched)]
        self._libraries = [name for name in _LIBRARY_SETTINGS if name in sys.modules]
        self._settings = self._current_settings()
        gc.freeze()  # The collection after each case then looks only at what that case made.

    def restore(self) -> bool:
        """Reset the state, after the student's modules are unloaded. False if any has leaked."""
        if _thread._count() or sys.gettrace() or sys.getprofile():
            return False
        sys.setrecursionlimit(self._recursion_limit)
        atexit._clear()
        for module, name, value in self._restored:
            setattr(module, name, value)
        has_only_library_modules = self._restore_modules()
        gc.collect()
        os.chdir(self._folder)
        os.dup2(self._null_input, 0)
        return (
            has_only_library_modules
            and all(namespace == before for namespace, before in self._namespaces)
            and self._current_settings() == self._settings
        )

    def _restore_modules(self) -> bool:
        """A module that a library has imported for itself may stay. Others are removed."""
        sys.modules["__main__"] = self._modules["__main__"]
        for name in sys.modules.keys() - self._modules.keys():
            if getattr(sys.modules[name], "__spec__", None) is None:  # such as a world's stubs
                del sys.modules[name]
            elif name in _LIBRARY_SETTINGS:  # Its first settings were never seen.
                return False
            else:
                self._modules[name] = sys.modules[name]
        return sys.modules == self._modules

    def _current_settings(self) -> list[object]:
        lowest_free_descriptor = os.dup(1)
        os.close(lowest_free_descriptor)
        umask = os.umask(0o022)
        os.umask(umask)
        settings: list[object] = [lowest_free_descriptor, umask, dict(os.environ)]
        settings += [sys.path[:], sys.meta_path[:], sys.get_int_max_str_digits()]
        settings += [gc.isenabled(), gc.get_threshold()]
        for stream in sys.stdout, sys.stderr:
            settings += [stream.closed, stream.encoding, stream.errors, dict(vars(stream))]
        if hasattr(_signal, "getitimer"):
            settings += map(_signal.getitimer, range(3))
        return settings + [_LIBRARY_SETTINGS[name](sys.modules[name]) for name in self._libraries]
