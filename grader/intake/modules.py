"""Finds the student's own modules: the files that the chosen file imports.

Paths here are relative to the chosen file's folder, such as "helper.py" or "shapes/circle.py".
"""

import site
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib.machinery import PathFinder
from pathlib import PurePosixPath

from grader.common.language import _, listed
from grader.intake import notebooks, sources, statements
from grader.intake.entries import Entry, RefusedError
from grader.intake.sources import Source
from grader.intake.wanted import WantedFile, copy_suffix, original_name

MAX_MODULES = 100
MAX_MODULE_BYTES = 4 << 20  # for all of them together
_LIBRARIES = [*site.getsitepackages(), site.getusersitepackages()]

# Gives the student's file at a path, if there is one.
Lookup = Callable[[str], Entry | None]


class Neighbours:
    """The student's files under the chosen file's folder, or under the one `up` levels above it.

    `on_disk` is asked for any path that is not among them.
    """

    def __init__(
        self, chosen: Entry, files: Iterable[Entry], up: int = 0, on_disk: Lookup | None = None
    ) -> None:
        self.by_path: dict[str, Entry] = {}  # Of a file that was submitted twice, the newer one.
        self.guesses: list[str] = []  # a message for each choice among copies that differ
        self._on_disk = on_disk
        self._suffix = copy_suffix(chosen.name)
        self._copies: dict[str, dict[str, Entry]] = {}  # by original path, then by actual path
        depth = len(chosen.folder)
        for entry in sorted(files, key=lambda entry: entry.version):
            shared = depth
            while entry.folder[:shared] != chosen.folder[:shared]:
                shared -= 1
            if depth - shared <= up and entry.name != chosen.name:
                path = "../" * (depth - shared) + "/".join(entry.parts[shared:])
                self.by_path[path] = entry
                self._copies.setdefault(original_name(path), {})[path] = entry

    def imported_by(self, chosen: Source, wanted: WantedFile) -> dict[str, Source]:
        """Those that `chosen` imports. Most students have one Python file, and need no search."""
        has_code = any(path.lower().endswith((".py", ".ipynb")) for path in self.by_path)
        if not self._on_disk and not has_code:
            return {}
        return imported_by(chosen, wanted, self.lookup, self._in_other_case)

    def lookup(self, path: str) -> Entry | None:
        """The file, or a copy that a browser or an LMS has renamed, such as "helper (1).py"."""
        copies = list(self._copies.get(path, {}).values())
        is_library = path.removesuffix(".py") in sys.stdlib_module_names
        if not copies or (is_library and path not in self.by_path):
            return self.by_path.get(path) or (self._on_disk(path) if self._on_disk else None)
        return self._best(copies, path)

    def _in_other_case(self, path: str) -> Entry | None:
        """The module whose path differs only by letter case, such as "Car.py" for "car.py"."""
        copies = [
            entry
            for original, own in self._copies.items()
            if original.casefold() == path.casefold()
            for entry in own.values()
        ]
        # A student's Random.py doesn't hide the library `random`.
        top = path.removesuffix(".py").partition("/")[0]
        if not copies or top in sys.stdlib_module_names or PathFinder.find_spec(top, _LIBRARIES):
            return None
        return self._best(copies, path)

    def _best(self, copies: list[Entry], path: str) -> Entry:
        latest = max(entry.version for entry in copies)
        copies = [entry for entry in copies if entry.version == latest]
        # A copy goes with a main file that was renamed alike.
        alike = [entry for entry in copies if copy_suffix(entry.name) == self._suffix]
        exact = [entry for entry in copies if not copy_suffix(entry.name)]
        best = (alike or exact or copies)[-1]
        if len(copies) > 1 and path.endswith(".py"):
            code = sources.read(best).code
            if any(sources.read(entry).code != code for entry in copies):
                message = _("graded {file} in place of {asked}")
                others = listed([entry.path for entry in copies if entry is not best], 3)
                self.guesses.append(message.format(file=best.path, asked=others))
        return best


def imported_by(
    chosen: Source, wanted: WantedFile, lookup: Lookup, fallback: Lookup = lambda _path: None
) -> dict[str, Source]:
    """The modules that `chosen` imports, directly or not. Raises `RefusedError` past a limit.

    `fallback` is asked for each module that is missing when all the others have been found.
    """
    found: dict[str, Source] = {}
    tried = {chosen.entry.name, wanted.name}
    asked = [name for name in wanted.further_files if name.endswith(".py")]
    pending = [*_possible_paths(chosen.code, chosen.entry.name, wanted), *asked]
    if chosen.cells:
        pending += notebooks.files_run_by(chosen.code)
        tried.update(notebooks.modules_written_by(chosen.code))  # The notebook's own text counts.
    missing: list[str] = []
    size = 0
    while pending or missing:
        if pending:
            path = pending.pop(0)
            if path in tried:
                continue
            tried.add(path)
            if not (entry := lookup(path)):
                missing.append(path)
                continue
        else:
            path = missing.pop(0)
            is_found = _module_of(path) in map(_module_of, found)
            entry = None if is_found else fallback(path)
            # In `from shapes import Circle`, Circle is a class of shapes/circle.py.
            if not entry or any(entry is module.entry for module in found.values()):
                continue
        module = sources.read(entry)
        if module.problem:
            raise RefusedError(module.problem)
        size += len(module.code)
        if len(found) >= MAX_MODULES or size > MAX_MODULE_BYTES:
            raise chosen.entry.refused(
                _("{file} imports too much: the limit is {count} files and {limit} MB"),
                count=MAX_MODULES,
                limit=MAX_MODULE_BYTES >> 20,
            )
        found[path] = module
        pending += _possible_paths(module.code, path, wanted)
    return dict(sorted(found.items()))


def _module_of(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__")


def _possible_paths(code: str, importer: str, wanted: WantedFile) -> Iterator[str]:
    """Every file that the imports in `code` would load, if the student had it."""
    package = wanted.folder
    for name in _imported_names(code, package + PurePosixPath(importer).parent.parts):
        if not name or name[0] in wanted.provided or name[0] in sys.builtin_module_names:
            continue
        if package and name[: len(package)] == package:
            # Beside src/bank.py, `import src.helper` means helper.py.
            name = name[len(package) :]
            yield "__init__.py"
        for length in range(1, len(name) + 1):
            stem = "/".join(name[:length])
            yield f"{stem}.py"
            yield f"{stem}/__init__.py"


def _imported_names(code: str, package: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """The absolute dotted names that `code`, which is in `package`, imports."""
    for found in statements.imports(code):
        if found.level <= len(package):
            parent = package[: len(package) - found.level + 1] if found.level else ()
            for name in found.dotted_names():
                yield (*parent, *(part for part in name.split(".") if part not in ("", "*")))
