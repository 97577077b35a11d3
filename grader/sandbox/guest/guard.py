"""Enforces the import allowlist and the banned builtins while the submission runs.

Only the submission's own code sees the guard: it gets builtins of its own, and a facade in place
of each module that holds other modules. Libraries keep the real ones, so whatever they import or
evaluate for themselves is not a violation.
"""

from __future__ import annotations

import builtins
import sys
from functools import partial
from types import ModuleType

from . import refused_calls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any

# Attributes whose only use to a submission is to get at modules that it didn't import.
ESCAPE_ATTRIBUTES = frozenset(
    {"__globals__", "__subclasses__", "__builtins__", "__import__", "__loader__"}
    | {"f_globals", "f_builtins"}
)
_AUDITED_MODULES = ("os.", "socket.", "ctypes.", "subprocess.")


class Guard:
    """Calls `report(rule, what)` at each violation, and carries on if that returns."""

    def __init__(
        self,
        filenames: Collection[str],
        imports: Collection[str] | None,
        banned: Collection[str],
        report: Callable[[str, str], None],
    ) -> None:
        # Copies are quicker to reach, but a test's patch of a library would not change them.
        self.copies_functions = True
        self._filenames = filenames
        self._imports = imports
        self._banned = banned
        self._report = report
        self._facades: dict[ModuleType, ModuleType] = {}

    def install(self) -> ModuleType:
        """Return the submission's `__builtins__`."""
        if self._imports is None and not self._banned:
            return builtins
        own = ModuleType("builtins")
        vars(own).update(vars(builtins))
        self._facades[builtins] = own
        if self._imports is not None:
            vars(own).update(__import__=self._import, getattr=self._getattr)
        for name in self._banned:
            setattr(own, name, self._banned_builtin(name))
        _forward_builtin_patches(own, kept={"__import__", "getattr", *self._banned})
        # Wrapping the method halves the cost of an audit event, such as a call of `id`.
        sys.addaudithook(partial(self._audit))
        return own

    def _allows(self, name: str) -> bool:
        return self._imports is None or name.partition(".")[0] in self._imports

    def _banned_builtin(self, name: str) -> type:
        """A replacement that reports a call. It is a class, so `set[int]` still works."""
        calling = {"__new__": lambda *_args, **_kwargs: self._report("banned", name)}
        return type(name, (), {**calling, "__class_getitem__": lambda cls, _: cls})

    def _getattr(self, target: object, name: str, /, *default: object) -> object:
        if name in ESCAPE_ATTRIBUTES:
            self._report("imports", name)
        return getattr(target, name, *default)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if not self._allows(name) and level == 0:
            if fromlist == [] and globals is not None and globals is locals:
                # This is how C code imports for itself, as time.strptime does. It then looks in
                # sys.modules, so only a submission that mimics it will touch what is returned.
                return self._tripwire(name, __import__(name))
            self._report("imports", name)
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(name, globals, locals, fromlist, level)
        return self._for_star_import(module) if fromlist == ("*",) else self._facade(module)

    def _for_star_import(self, module: ModuleType) -> ModuleType:
        """The module for `import *`. A forbidden library in it is reported only if used."""
        if hasattr(module, "__all__") or module is builtins:
            return self._facade(module)
        copy = ModuleType(module.__name__)
        for name, value in vars(module).items():
            if not name.startswith("_"):
                if origin := self._forbidden_origin(module, name, value):
                    value = self._tripwire(origin, value)
                elif isinstance(value, ModuleType):
                    value = self._facade(value)
                setattr(copy, name, value)
        return copy

    def _audit(self, event: str, _args: tuple[object, ...]) -> None:
        """Detect the use of a forbidden module or builtin that the other checks missed."""
        if event.startswith(_AUDITED_MODULES) and not self._allows(event):
            rule, what = "imports", event.partition(".")[0]
        elif event == "exec" and "exec" in self._banned and "eval" in self._banned:
            rule, what = "banned", "eval or exec"
        else:
            return
        caller = sys._getframe().f_back
        while caller and caller.f_globals is vars(refused_calls):
            caller = caller.f_back
        if caller and caller.f_code.co_filename in self._filenames:
            self._report(rule, what)

    def _forbidden_origin(self, module: ModuleType, name: str, value: object) -> str | None:
        """The forbidden library that `module.name` would expose, or None."""
        if isinstance(value, ModuleType):
            if sys.modules.get(f"{module.__name__}.{name}") is value or value in self._facades:
                return None
            origin = value.__name__
        elif name.startswith("_") and not name.endswith("__") and callable(value):
            origin = getattr(value, "__module__", None) or module.__name__
        else:
            return None
        if origin == module.__name__ or self._allows(origin.lstrip("_")) or self._allows(origin):
            return None
        return origin

    def _facade(self, module: ModuleType) -> ModuleType:
        if module not in self._facades:
            self._facades[module] = self._new_facade(module)
        return self._facades[module]

    def _new_facade(self, module: ModuleType) -> ModuleType:
        members = {
            name: value for name, value in vars(module).items() if name not in ESCAPE_ATTRIBUTES
        }
        foreign = {
            name: origin
            for name, value in members.items()
            if (name.startswith("_") or isinstance(value, ModuleType))
            and (origin := self._forbidden_origin(module, name, value))
        }
        if not foreign and "__path__" not in members:
            return module

        def fetch(_facade: ModuleType, name: str) -> object:
            value = self._getattr(module, name)
            if origin := self._forbidden_origin(module, name, value):
                self._report("imports", origin)
                return value
            return self._facade(value) if isinstance(value, ModuleType) else value

        def store(facade: ModuleType, name: str, value: object) -> None:
            vars(facade).pop(name, None)
            setattr(module, name, value)

        def watched(name: str) -> property:
            return property(lambda facade: fetch(facade, name))

        methods = {
            "__getattr__": fetch,
            "__setattr__": store,
            "__delattr__": lambda _, name: delattr(module, name),
            "__dir__": lambda _: [n for n in members if n not in foreign],
        }
        kind = type("module", (ModuleType,), methods | {name: watched(name) for name in foreign})
        facade: ModuleType = kind(module.__name__, module.__doc__)
        if self.copies_functions:  # Other values may change, so they are fetched each time.
            named = {n: v for n, v in members.items() if callable(v) and _is_named(v, n)}
            vars(facade).update(named)
        vars(facade).update({n: self._tripwire(foreign[n], members[n]) for n in foreign})
        return facade

    def _tripwire(self, origin: str, value: Any) -> ModuleType:
        """A proxy for `value`. Holding it is not a violation, but using it is."""
        return _Tripwire(origin, lambda: self._report("imports", origin) or value)


def _forward_builtin_patches(own: ModuleType, kept: Collection[str]) -> None:
    """Let a change to the real builtins, as by `mock.patch("builtins.input")`, reach `own` too."""

    def store(module: ModuleType, name: str, value: object) -> None:
        ModuleType.__setattr__(module, name, value)
        if name not in kept:
            setattr(own, name, value)

    builtins.__class__ = type("module", (ModuleType,), {"__setattr__": store})


def _is_named(function: object, name: str) -> bool:
    return getattr(function, "__name__", None) == name


class _Tripwire(ModuleType):
    """A proxy for a module that is not allowed. Using any name in it calls `trip`."""

    def __init__(self, name: str, trip: Callable[[], Any]) -> None:
        super().__init__(name)
        self._trip = trip

    def __getattr__(self, name: str) -> object:
        if name.endswith("__"):
            raise AttributeError(name)
        return getattr(self._trip(), name)

    def __call__(self, *args: object, **kwargs: object) -> object:
        return self._trip()(*args, **kwargs)
