"""Notices what a test changes around the student's code, so that the sandbox can do the same."""

import builtins
import os
import random
import sys
from types import ModuleType

from grader.kinds.tests.tester.setting import Setting

# A test's patches hold during a call for these modules and names, and for any other library that
# a patch names outright.
_USUAL_MODULES = "random", "time", "datetime", "math", "os", "os.path"
_PATCHABLE_NAMES = ((builtins, "print"), (builtins, "open"), (sys, "exit"))
# A patch in one of these is meant for the test's own side, or is passed on in another way.
_UNSHARED_MODULES = "builtins", "sys", "io", "importlib", "unittest", "pytest"

_get_random_state, _set_random_state = random.getstate, random.setstate
_current_folder = os.getcwd


def patchable_modules(setting: Setting) -> list[str]:
    """The names that may be those of libraries whose patches the student's code should feel."""
    students = {name.partition("/")[0].removesuffix(".py") for name in setting.students_files}
    names = {*_USUAL_MODULES, *setting.patched_owners}
    left_out = {*_UNSHARED_MODULES, *students}
    return sorted(name for name in names if name.partition(".")[0] not in left_out)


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
        for name in patchable_modules(setting):
            if name in sys.modules:
                module = sys.modules[name]
                originals = vars(module).copy()
                self._modules[name] = module, originals, originals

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
            self._modules[module_name] = module, originals, vars(module).copy()
        return news


def _patch(name: str, value: object, original: object) -> tuple[object, ...]:
    return ("unpatch", name) if value is original else ("patch", name, value)
