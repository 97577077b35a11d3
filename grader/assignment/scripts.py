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
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, resolve_name
from io import StringIO
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

from grader.assignment import data_files
from grader.common import text
from grader.common.disk import write_files
from grader.common.errors import AssignmentError
from grader.common.syntax import imported_modules, try_parse

if TYPE_CHECKING:
    from importlib.abc import Loader  # It is slow to import.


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
        # A syntax error is reported, with its line, if the module is run.
        trees[name] = try_parse(sources[name]) or ast.Module([], [])
        package = ".".join(name.split("/")[:-1])
        for imported in imported_modules(trees[name]):
            for module in imported.dotted_names():
                with suppress(ImportError):  # It reaches above the folder, and fails if it is run.
                    pending += _files_to_import(folder, resolve_name(module, package))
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
    """Imports gathered modules from their source. It is their importlib finder and loader.

    They become submodules of a package with a unique name, so two exercises can each have a
    `helpers` module. Their own `import helpers` is redirected to that package.
    """

    def __init__(self, sources: Mapping[str, str]) -> None:
        self._sources = sources
        self._package = f"assignment_{id(self)}"
        self._printed = StringIO()
        self._keys: dict[str, str] = {}  # each module's key in `sources`, by its dotted name
        for key in sources:
            parts = key.replace(".", "-").split("/")  # A world's file may have a dot in its name.
            for end in range(1, len(parts)):  # A package needs no __init__.py.
                self._keys.setdefault(".".join(parts[:end]), "/".join([*parts[:end], "__init__"]))
            self._keys[".".join(parts)] = key

    def module(self, name: str) -> ModuleType:
        """Import a top-level script, by its file's name without `.py`."""
        if self._package not in sys.modules:
            root = ModuleSpec(self._package, None, is_package=True)
            sys.modules[self._package] = module_from_spec(root)
            sys.meta_path.append(self)
        return import_module(f"{self._package}.{name.replace('.', '-')}")

    def hook(self, name: str) -> Callable[..., Any] | None:
        """The function with this name in hooks.py, if there is one."""
        if "hooks" not in self._sources:
            return None
        return getattr(self.module("hooks"), name, None)

    def take_printed(self) -> str:
        """Return and clear the scripts' captured `print` output."""
        if not self._printed.tell():
            return ""
        printed, self._printed = self._printed.getvalue(), StringIO()
        return printed

    def describe(self, error: BaseException) -> str:
        """The error, and the teacher's line that it came from."""
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename.removesuffix(".py") in self._sources]
        place = f"{own[-1].filename}, line {own[-1].lineno}: " if own else ""
        return f"{place}{type(error).__name__}: {error}".replace(f"{self._package}.", "")

    @contextmanager
    def as_assignment_errors(self) -> Iterator[None]:
        """Turn any exception into an AssignmentError that names the teacher's line."""
        try:
            yield
        except AssignmentError:
            raise
        except Exception as error:
            raise AssignmentError(self.describe(error)) from error

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, own_name = name.partition(".")
        if package != self._package or own_name not in self._keys:
            return None
        key, loader = self._keys[own_name], cast("Loader", self)
        return ModuleSpec(name, loader, loader_state=key, is_package=key.endswith("/__init__"))

    def create_module(self, spec: ModuleSpec) -> None:
        """Use importlib's default module object."""

    def exec_module(self, module: ModuleType) -> None:
        key = vars(module)["__spec__"].loader_state
        redefined_builtins = {**vars(builtins), "__import__": self._import, "print": self._print}
        vars(module).update(__file__=self._file(key), __builtins__=redefined_builtins)
        exec(compile(self._sources.get(key, ""), f"{key}.py", "exec"), vars(module))

    def _file(self, key: str) -> str | None:
        """A module's `__file__`: the teacher's own file, or a copy where that is missing."""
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
        """The scripts' `__import__`. It makes an import of another script a relative import."""
        if level == 0 and name.partition(".")[0] in self._keys:
            globals, level = {"__package__": self._package}, 1
        return __import__(name, globals, locals, fromlist or (), level)

    def _print(self, *args: object, file: Any = None, **kwargs: Any) -> None:
        print(*args, file=file or self._printed, **kwargs)
