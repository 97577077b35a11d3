"""Finds the student's further modules: the files that the chosen file imports.

Paths here are relative to the chosen file's folder, such as "helper.py" or "shapes/circle.py".
"""

import ast
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import PurePosixPath

from grader.common.language import _
from grader.common.syntax import walk_without_expressions
from grader.intake import sources
from grader.intake.entries import Entry, RefusedError
from grader.intake.sources import Source
from grader.intake.wanted import WantedFile

MAX_MODULES = 100
MAX_MODULE_BYTES = 4 << 20  # for all of them together
MAX_DATA_BYTES = 32 << 20

# Gives the student's file at a path, if there is one.
Lookup = Callable[[str], Entry | None]


def beside(chosen: Entry, files: Iterable[Entry]) -> Lookup:
    """Looks among a student's files. Of a file that was handed in twice, the newer one counts."""
    depth = len(chosen.folder)
    by_path = {}
    for entry in sorted(files, key=lambda entry: (entry.attempt or datetime.min, entry.upload)):
        if entry.folder[:depth] != chosen.folder:
            continue
        path = "/".join(entry.parts[depth:])
        by_path[path] = entry
        if entry.upload and not entry.folder:
            # Canvas renames a second helper.py to helper-1.py.
            by_path[re.sub(r"-\d+\.py$", ".py", path)] = entry
    return by_path.get


def imported_by(chosen: Source, wanted: WantedFile, lookup: Lookup) -> dict[str, Source]:
    """The modules that `chosen` imports, directly or not. Raises `RefusedError` past a limit."""
    found: dict[str, Source] = {}
    tried = {chosen.entry.name, wanted.name}
    size = 0
    pending = [(chosen.entry.name, chosen)]
    while pending:
        importer, source = pending.pop()
        listed = [name for name in wanted.further_files if name.endswith(".py")]
        for path in *_possible_paths(source.code, importer, wanted), *listed:
            if path in tried:
                continue
            tried.add(path)
            entry = lookup(path)
            if entry is None:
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
            pending.append((path, module))
    return dict(sorted(found.items()))


def data_files(wanted: WantedFile, lookup: Lookup) -> dict[str, bytes]:
    """The other files that the cases use. Raises `RefusedError` past a limit."""
    found = {}
    bytes_left = MAX_DATA_BYTES
    for name in wanted.further_files:
        entry = None if name.endswith(".py") else lookup(name)
        if entry and entry.is_file:
            found[name] = entry.read(bytes_left)
            bytes_left -= len(found[name])
    return found


def _possible_paths(code: str, importer: str, wanted: WantedFile) -> Iterator[str]:
    """Every file that the imports in `code` would load, if the student had it."""
    package = wanted.folder
    for name in _imported_names(code, package + PurePosixPath(importer).parent.parts):
        if name[0] in wanted.provided or name[0] in sys.builtin_module_names:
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
    """The dotted names that `code` imports, split up. Relative imports start from `package`."""
    tree = sources.parse(code) if "import" in code else None
    if tree is None:
        return
    for node in walk_without_expressions(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield tuple(alias.name.split("."))
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package):
            module = tuple(node.module.split(".")) if node.module else ()
            if node.level:
                module = package[: len(package) - node.level + 1] + module
            for alias in node.names:  # In `from a import b`, b may be a module too.
                yield module if alias.name == "*" else (*module, alias.name)
