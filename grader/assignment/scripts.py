"""The teacher's own Python (hooks, world, generator), which runs on the grader's side."""

import builtins
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.common import text
from grader.common.errors import AssignmentError

_IMPORT_LINE = re.compile(r"^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w \t,.]+))", re.MULTILINE)


def gather(path: Path) -> dict[str, str]:
    """The source of a module, and of each module beside it that it imports, by name."""
    sources: dict[str, str] = {}
    pending = [path]
    while pending:
        file = pending.pop()
        if file.stem not in sources:
            sources[file.stem] = text.decode(file.read_bytes())
            lines = _IMPORT_LINE.findall(sources[file.stem])
            names = re.findall(r"\w+", " ".join(map(" ".join, lines)))
            pending += filter(Path.is_file, (path.with_name(f"{name}.py") for name in names))
    return sources


class Scripts:
    """Runs modules from their source, apart from those of any other assignment."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self._sources = sources
        self._modules: dict[str, ModuleType] = {}
        self._printed = StringIO()
        self._builtins = {**vars(builtins), "__import__": self._import, "print": self._print}

    def module(self, name: str) -> ModuleType:
        if name not in self._modules:
            module = self._modules[name] = ModuleType(f"assignment_{id(self)}_{name}")
            vars(module)["__builtins__"] = self._builtins
            sys.modules[module.__name__] = module  # dataclasses look for it there
            try:
                exec(compile(self._sources[name], f"{name}.py", "exec"), vars(module))
            except BaseException:
                del self._modules[name]
                raise
        return self._modules[name]

    def hook(self, name: str) -> Callable[..., Any] | None:
        return getattr(self.module("hooks"), name, None) if "hooks" in self._sources else None

    def take_printed(self) -> str:
        """What the modules have printed since this was last asked."""
        if not self._printed.tell():
            return ""
        printed, self._printed = self._printed.getvalue(), StringIO()
        return printed

    def describe(self, error: BaseException) -> str:
        """The error, and the teacher's line that it came from."""
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename.removesuffix(".py") in self._sources]
        place = f"{own[-1].filename}, line {own[-1].lineno}: " if own else ""
        return f"{place}{type(error).__name__}: {error}"

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Report a failure as a mistake in the assignment."""
        try:
            yield
        except AssignmentError:
            raise
        except Exception as error:
            raise AssignmentError(self.describe(error)) from error

    def _import(self, name: str, *args: Any, **kwargs: Any) -> ModuleType:
        return self.module(name) if name in self._sources else __import__(name, *args, **kwargs)

    def _print(self, *args: object, file: Any = None, **kwargs: Any) -> None:
        print(*args, file=file or self._printed, **kwargs)
