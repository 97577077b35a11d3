"""Makes the submission's files, and the modules that the teacher provides, importable."""

from __future__ import annotations

import marshal
import sys
from importlib.machinery import (
    BYTECODE_SUFFIXES,
    SOURCE_SUFFIXES,
    FileFinder,
    ModuleSpec,
    SourceFileLoader,
    SourcelessFileLoader,
)
from types import ModuleType

from . import images

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping


class Finder:
    """Imports modules from code that the grader sent, never from a copy on the disk.

    `code` has marshalled code by file name, such as "helper.py" or "shapes/__init__.py". A file
    that didn't compile is there as source, so that importing it raises its SyntaxError.
    `builtins` is what those modules get as their `__builtins__`, or None for the real ones.
    """

    def __init__(
        self, code: Mapping[str, bytes | str], folder: str, builtins: ModuleType | None = None
    ) -> None:
        self._code = code
        self._folder = folder
        self.builtins = builtins
        self.sources: Mapping[str, str] = {}  # by file name
        # For a notebook, what fills the main file's module in place of its code.
        self.runners: dict[str, Callable[[ModuleType], None]] = {}
        self._executed: dict[str, str] = {}  # the file of each module that has run, by its name
        self._files: dict[str, str | None] = {}  # by module name; None is a folder with no code

    def offer(self, name: str, file: str) -> None:
        """Make `import name` give that file, and the packages above it importable too."""
        self._files[name] = file
        while "." in name:
            name = name.rpartition(".")[0]
            self._files.setdefault(name, None)

    def unload(self) -> None:
        """Forget the modules that have run, so that the next import runs them anew."""
        for name in *self._files, *self._executed:
            module = sys.modules.get(name)
            if getattr(getattr(module, "__spec__", None), "loader", None) is self:
                del sys.modules[name]
        self._executed.clear()

    def loaded(self) -> list[ModuleType]:
        """The modules that have run."""
        return [sys.modules[name] for name in self._executed if name in sys.modules]

    def new_module(self, name: str, file: str) -> ModuleType:
        """An empty module for a file, which `exec_module` then fills."""
        module = ModuleType(name)
        module.__spec__ = ModuleSpec(name, self, loader_state=file)  # type: ignore[arg-type]
        module.__package__ = name.rpartition(".")[0]
        return module

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self._files:
            return None
        file = self._files[name]
        is_package = file is None or file.endswith("__init__.py")
        return ModuleSpec(name, self, loader_state=file, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def get_code(self, name: str) -> object:
        """`runpy` runs a module as a script with this."""
        return self._load(self._files[name] or "")

    def get_source(self, name: str) -> str | None:
        """`traceback` and `inspect` quote a module's lines with this."""
        return self.sources.get(self._executed.get(name, ""))

    def exec_module(self, module: ModuleType) -> None:
        spec = module.__spec__
        file = spec.loader_state if spec else self._executed[module.__name__]
        if file is None:
            return
        module.__file__ = file if file.startswith(self._folder) else self._folder + file
        self._executed[module.__name__] = file
        if module.__name__ == "__main__":  # With a spec, argparse would take it for `python -m`.
            vars(module).update(__spec__=None, __loader__=self)
        if self.builtins:
            vars(module)["__builtins__"] = self.builtins
        if file in self.runners:
            self.runners[file](module)
        else:
            exec(self._load(file), vars(module))  # type: ignore[arg-type]

    def _load(self, file: str) -> object:
        code = self._code[file]
        if isinstance(code, str):
            return compile(code, file, "exec", dont_inherit=True)
        return marshal.loads(code)


class _FolderFinder(FileFinder):
    """Imports a case's inputs from the working folder, and skips the student's main file."""

    skipped_module = ""

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> ModuleSpec | None:
        return None if fullname == self.skipped_module else super().find_spec(fullname, target)


def module_name(file: str) -> str:
    """The name that a file is imported by: "src/bank.py" is `src.bank`."""
    return file.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")


def install_provided(code: Mapping[str, bytes | None]) -> Finder:
    """Make the teacher's modules importable. In place of code, None means the built-in `images`."""
    finder = Finder({f"{name}.py": own for name, own in code.items() if own is not None}, "")
    for name, own in code.items():
        sys.modules.pop(name, None)
        if own is None:
            sys.modules[name] = images
        else:
            finder.offer(name, f"{name}.py")
    if any(code.values()):
        sys.meta_path.insert(0, finder)
    return finder


def install_submission(
    code: Mapping[str, bytes | str], main_file: str, folder: str, builtins: ModuleType
) -> Finder:
    """Make the student's files importable. Extra modules are in the main file's folder."""
    finder = Finder(code, folder, builtins)
    package = module_name(main_file).rpartition(".")[0]
    finder.offer(module_name(main_file), main_file)
    for file in code:
        if file != main_file:
            name = module_name(file)
            sys.modules.pop(name, None)  # As in plain Python, the student's own queue.py wins.
            finder.offer(name, file)
            if package:
                finder.offer(f"{package}.{name}", file)
    # A lone file that is named like a library, such as string.py, must not hide that library.
    sys.meta_path.insert(0 if len(code) > 1 or package else len(sys.meta_path), finder)
    loaders = (SourceFileLoader, SOURCE_SUFFIXES), (SourcelessFileLoader, BYTECODE_SUFFIXES)
    on_disk = sys.path_importer_cache[folder[:-1]] = _FolderFinder(folder[:-1], *loaders)
    on_disk.skipped_module = module_name(main_file)
    return finder
