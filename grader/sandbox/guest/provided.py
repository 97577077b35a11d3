"""The modules that an assignment gives its students: `images`, the teacher's own, and stubs."""

from __future__ import annotations

import marshal
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from . import images
from .channel import Channel, pack
from .plain import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

_MAX_ARGUMENT_PARTS = 100_000


class _Finder:
    """Imports the teacher's modules from their compiled code, when they are first asked for."""

    def __init__(self, modules: dict[str, bytes]) -> None:
        self._modules = modules

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._modules else None  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = f"{module.__name__}.py"
        exec(marshal.loads(self._modules[module.__name__]), vars(module))


def install_modules(modules: dict[str, bytes | None], decoded: dict[bytes, list[bytes]]) -> None:
    """Make each name importable. In place of code, None means the built-in `images`."""
    images._decoded.update(decoded)
    for name, code in modules.items():
        sys.modules.pop(name, None)
        if code is None:
            sys.modules[name] = images
    if own := {name: code for name, code in modules.items() if code is not None}:
        sys.meta_path.insert(0, _Finder(own))


def install_stubs(names: Iterable[str], functions: Iterable[str], channel: Channel) -> None:
    """Make each name import as a module whose functions call the world, on the grader's side."""
    stubs = {function: _stub(function, channel) for function in functions}
    for name in names:
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(stubs)


def _stub(name: str, channel: Channel) -> Callable[..., object]:
    bare_call = pack("call", name, [], {"dict": []})

    def stub(*args: object, **kwargs: object) -> object:
        call = bare_call
        if args or kwargs:
            parts = _MAX_ARGUMENT_PARTS
            call = pack("call", name, encode(list(args), parts), encode(kwargs, parts))
        value, printed, refusal = channel.ask(call)
        if printed:
            print(printed, end="")
        if refusal:
            raise TypeError(refusal)
        return value

    stub.__name__ = stub.__qualname__ = name
    return stub
