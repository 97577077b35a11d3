"""Notices what a test changes around the student's code, so that the sandbox can do the same."""

import builtins
import os
import random
import sys
from types import ModuleType

from grader.kinds.tests.tester.setting import Setting

# A test's patches hold during a call for all that is in these modules, and for these few names.
PATCHABLE_MODULES = (
    *("random", "time", "datetime", "math", "os", "os.path", "secrets", "getpass", "uuid"),
    *("urllib.request", "requests"),
)
_PATCHABLE_NAMES = ((builtins, "print"), (builtins, "open"), (sys, "exit"))

_get_random_state, _set_random_state = random.getstate, random.setstate
_current_folder = os.getcwd


class Surroundings:
    """The state of one test's process, as the student's side last heard of it."""

    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._random_state = _get_random_state()
        self._arguments = list(sys.argv)
        self._folder = setting.root
        self._variables: list[tuple[object, ...]] = []
        self._names = {(module, name): getattr(module, name) for module, name in _PATCHABLE_NAMES}
        self._original_names = dict(self._names)
        self._modules: dict[str, tuple[ModuleType, dict[str, object], dict[str, object]]] = {}
        for name in PATCHABLE_MODULES:
            if name in sys.modules:
                module = sys.modules[name]
                self._modules[name] = module, dict(vars(module)), dict(vars(module))

    def note_variable(self, name: str, value: str | None) -> None:
        if not name.startswith("PYTEST_"):  # One of them holds the test's name and parameters.
            self._variables.append(("variable", name, value))

    def take_random_state(self, state: tuple[object, ...]) -> None:
        _set_random_state(state)
        self._random_state = _get_random_state()

    def changes(self) -> list[tuple[object, ...]]:
        news, self._variables = self._variables, []
        if _get_random_state() != self._random_state:
            self._random_state = _get_random_state()
            news.append(("random", self._random_state))
        if sys.argv != self._arguments:
            self._arguments = list(sys.argv)
            news.append(("arguments", tuple(sys.argv)))
        if _current_folder() != self._folder:
            self._folder = _current_folder()
            news.append(("folder", self._setting.name_of(self._folder) or ""))
        return news + self._patches()

    def _patches(self) -> list[tuple[object, ...]]:
        news = []
        for (module, name), value in self._names.items():
            if getattr(module, name) is not value:
                now = self._names[module, name] = getattr(module, name)
                original = self._original_names[module, name]
                news.append(_patch(f"{module.__name__}:{name}", now, original))
        for module_name, (module, originals, told) in self._modules.items():
            if vars(module) == told:
                continue
            for name, now in vars(module).items():
                if name in told and told[name] is not now and not name.startswith("_"):
                    news.append(_patch(f"{module_name}:{name}", now, originals.get(name)))
            told.clear()
            told.update(vars(module))
        return news


def _patch(name: str, value: object, original: object) -> tuple[object, ...]:
    return ("unpatch", name) if value is original else ("patch", name, value)
