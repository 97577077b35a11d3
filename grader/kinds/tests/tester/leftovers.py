"""Makes sure that nothing of one test reaches the next.

Another student's tests always get a new process. Starting one costs more than a small test does,
so one student's tests share a process as long as it can be shown to be as it was. The teacher's
own modules are imported anew for every test, and so only libraries can keep anything.
"""

import linecache
import os
import random
import sys
import threading
from typing import Any

from grader.kinds.tests.tester.setting import Setting

_RUNNERS_VARIABLES = ("last_type", "last_value", "last_traceback", "last_exc")  # in `sys`


class Leftovers:
    """A record of the tester as it was before any test ran."""

    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._watched_packages = setting.words | {"builtins", "sys", "os"}
        self._path = list(sys.path)
        self._modules = dict(sys.modules)
        self._process = _process_state()
        self._namespaces: list[Any] = []
        for name, module in self._modules.items():
            if name.partition(".")[0] in self._watched_packages:
                classes = [value for value in vars(module).values() if _can_be_patched(value)]
                self._namespaces += [vars(module), *map(vars, classes)]
        self._copies = [dict(namespace) for namespace in self._namespaces]

    def clear(self) -> None:
        """Undo what every test does, and what is cheap to undo."""
        for name in sys.modules.keys() - self._modules.keys():
            if self._lies_in_root(sys.modules[name]):
                del sys.modules[name]
        for path in list(sys.path_importer_cache):
            if path not in self._path or path == self._setting.root:
                del sys.path_importer_cache[path]
        for name in _RUNNERS_VARIABLES:
            vars(sys).pop(name, None)
        linecache.clearcache()  # A test that reads the student's source must be seen to open it.
        sys.path[:] = self._path
        sys.argv[1:] = []
        os.chdir(self._setting.root)
        random.seed(0)

    def new_libraries(self) -> list[str]:
        """The modules that tests have imported. The next process can begin with them."""
        return [
            name
            for name, module in list(sys.modules.items())
            if name not in self._modules and not self._lies_in_root(module)
        ]

    def is_clean(self) -> bool:
        """Whether another test could tell that any has run. Call `clear` first."""
        if _may_reach_pytests_state(self._setting.words):
            return False
        for name in sys.modules.keys() - self._modules.keys():
            is_a_library = getattr(sys.modules[name], "__spec__", None) is not None
            if not is_a_library or name.partition(".")[0] in self._watched_packages:
                return False
        try:
            return (
                self._modules.items() <= sys.modules.items()
                and _process_state() == self._process
                and self._namespaces == self._copies
            )
        except Exception:  # Something that was left behind can't even be compared.
            return False

    def _lies_in_root(self, module: object) -> bool:
        place = getattr(module, "__file__", None)
        if place is None:  # A folder with no __init__.py has only a list of paths.
            places = getattr(getattr(module, "__path__", None), "_path", None)
            place = places[0] if type(places) is list and places else None
        return type(place) is str and self._setting.name_of(place) is not None


def _may_reach_pytests_state(words: frozenset[str]) -> bool:
    """A test can keep things on pytest's `config` and `session`, which outlive it."""
    if "pytestconfig" in words:
        return True
    return bool(words & {"request", "metafunc"} and words & {"config", "session"})


def _can_be_patched(value: object) -> bool:
    immutable_type = 1 << 8
    return isinstance(value, type) and not value.__flags__ & immutable_type


def _process_state() -> list[object]:
    return [
        dict(os.environ),
        list(sys.meta_path),
        list(sys.argv),
        sys.getrecursionlimit(),
        sys.get_int_max_str_digits(),
        (sys.gettrace(), sys.getprofile()),
        threading.active_count(),
    ]
