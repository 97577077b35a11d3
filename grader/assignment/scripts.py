"""The teacher's own Python (hooks, world, generator), which runs on the grader's side.

`gather` reads a script, with all that it needs, when an assignment is loaded. `Scripts` runs what
was gathered, on this machine or on a cluster's worker.
"""

import ast
import builtins
import os
import shutil
import sys
import tempfile
import traceback
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.util import resolve_name
from io import StringIO
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.assignment import data_files
from grader.common import text
from grader.common.disk import write_files
from grader.common.errors import AssignmentError
from grader.common.syntax import walk_without_expressions


class Source(str):
    """A script's source, with where it was read from and the data files that it opens."""

    path: Path
    data: Mapping[str, bytes]  # by their paths in the folder that holds the scripts
    withheld: frozenset[str] = frozenset()  # those of them that a kit must not have

    def __repr__(self) -> str:
        """Recordings and stored results hold a hash of this, so it has to cover the data too.

        With no data it is a plain string's, which is what the recordings of format 1 hashed.
        """
        if not self.data:
            return super().__repr__()
        contents = [content.replace(b"\r\n", b"\n") for content in self.data.values()]
        return f"{super().__repr__()} with {text.digest(list(self.data), *contents)}"


def gather(path: Path) -> dict[str, str]:
    """The source of a script, and of each module beside it that it imports.

    A key is the file's path from the script's folder, without `.py`: "hooks", "shapes/__init__".
    """
    folder = path.parent
    sources: dict[str, Source] = {}
    trees: dict[str, ast.Module] = {}
    pending = [path]
    while pending:
        file = pending.pop()
        name = file.relative_to(folder).with_suffix("").as_posix()
        if name in sources:
            continue
        sources[name] = Source(text.decode(file.read_bytes()))
        sources[name].path = file.absolute()
        sources[name].data = {}
        trees[name] = _parse(sources[name])
        for module in _imported_modules(trees[name], package=".".join(name.split("/")[:-1])):
            pending += _files_to_import(folder, module)
    if any("__file__" in source for source in sources.values()):  # Searching the trees is slow.
        for name, data in data_files.find(folder, trees).items():
            sources[name].data = data
    return dict(sources)


def as_files(sources: Mapping[str, str], *, for_students: bool = True) -> dict[str, bytes]:
    """The scripts and their data, as the files of a folder in which they work."""
    files: dict[str, bytes] = {}
    for source in sources.values():
        if isinstance(source, Source):
            withheld = source.withheld if for_students else ()
            files |= {name: data for name, data in source.data.items() if name not in withheld}
    return files | {f"{name}.py": source.encode() for name, source in sources.items()}


def _parse(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):
        return ast.Module([], [])  # The error is reported, with its line, if the module is run.


def _imported_modules(tree: ast.Module, package: str) -> Iterator[str]:
    """The dotted names that a module imports. `from a import b` gives "a.b"."""
    for node in walk_without_expressions(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            try:
                module = resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:
                continue  # It reaches above the scripts' folder, and fails if it is run.
            yield from (f"{module}.{alias.name}" for alias in node.names)


def _files_to_import(folder: Path, module: str) -> list[Path]:
    """The files in `folder` that importing "a.b" runs: those of a, and of a.b."""
    files: list[Path] = []
    place = folder
    for part in module.split("."):
        if part == "*":
            return [*files, *place.glob("*.py")]  # The package's __all__ may name any of them.
        if (place / f"{part}.py").is_file():
            return [*files, place / f"{part}.py"]
        place = place / part
        if (place / "__init__.py").is_file():
            files.append(place / "__init__.py")
    return files


class Scripts:
    """Runs gathered modules from their source, apart from those of any other assignment."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self._sources = sources
        self._modules: dict[str, ModuleType] = {}
        self._printed = StringIO()
        self._builtins = {**vars(builtins), "__import__": self._import, "print": self._print}

    def module(self, name: str) -> ModuleType:
        """The module with this dotted name. It is run the first time that it is asked for."""
        package, _, last = name.rpartition(".")
        if name in self._sources:  # A world's own file may have a dot in its name.
            package = ""
        parent = self.module(package) if package else None
        if name not in self._modules:
            self._run(name)
            if parent:
                setattr(parent, last, self._modules[name])
        return self._modules[name]

    def hook(self, name: str) -> Callable[..., Any] | None:
        """The function with this name in hooks.py, if there is one."""
        if "hooks" not in self._sources:
            return None
        return getattr(self.module("hooks"), name, None)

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

    def _run(self, name: str) -> None:
        if not self._has(name):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        key = name if name in self._sources else name.replace(".", "/")
        if key not in self._sources:
            key = f"{key}/__init__"
        module = ModuleType(f"assignment_{id(self)}_{name}")
        module.__package__ = ".".join(key.split("/")[:-1])
        module.__file__ = self._file(key)
        vars(module)["__builtins__"] = self._builtins
        self._modules[name] = module
        sys.modules[module.__name__] = module  # dataclasses look for it there
        source = self._sources.get(key, "")  # A package needs no __init__.py.
        try:
            exec(compile(source, f"{key}.py", "exec"), vars(module))
        except BaseException:
            del self._modules[name]
            raise

    def _has(self, name: str) -> bool:
        """Whether this dotted name is one of the teacher's modules or packages."""
        path = name.replace(".", "/")
        return any(key in (name, path) or key.startswith(f"{path}/") for key in self._sources)

    def _file(self, key: str) -> str | None:
        """A module's `__file__`: the teacher's own file, or a copy where that isn't at hand."""
        source = self._sources.get(key)
        if not isinstance(source, Source):
            return None
        if self.originals_are_here:
            return str(source.path)
        return str(self._copy / f"{key}.py")

    @cached_property
    def originals_are_here(self) -> bool:
        """False on a cluster's worker that lacks the assignment's folder, or has other data."""
        for key, source in self._sources.items():
            if isinstance(source, Source):
                folder = source.path.parents[key.count("/")]
                if not os.path.isfile(source.path):
                    return False
                for name, content in source.data.items():
                    if not os.path.isfile(folder / name) or (folder / name).read_bytes() != content:
                        return False
        return True

    @cached_property
    def _copy(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="grader-scripts-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        write_files(folder, as_files(self._sources, for_students=False))
        return folder

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        """Stands in for `__import__` in the teacher's modules, and finds theirs first."""
        if level:
            name = resolve_name("." * level + name, (globals or {}).get("__package__"))
        top = name.partition(".")[0]
        if not self._has(top):
            return __import__(name, globals, locals, fromlist or ())
        module = self.module(name)
        if not fromlist:
            return self.module(top)
        if "*" in fromlist:
            fromlist = getattr(module, "__all__", ())
        for member in fromlist or ():
            if not hasattr(module, member) and self._has(f"{name}.{member}"):
                setattr(module, member, self.module(f"{name}.{member}"))
        return module

    def _print(self, *args: object, file: Any = None, **kwargs: Any) -> None:
        print(*args, file=file or self._printed, **kwargs)
