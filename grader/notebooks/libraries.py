"""Finds the libraries that the teacher's notebook and checks import."""

import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from grader.intake.notebooks import modules_written_by
from grader.notebooks import cells, data_files, operands
from grader.notebooks.model import NotebookTests
from grader.suites import sources

_NOT_LIBRARIES = "otter", "client", "google", "__main__"  # A guest has its own of each.


def imported_by(pieces: Iterable[str]) -> list[str]:
    """The full names of the modules that these cells, doctests or files import."""
    names = []
    for code in pieces:
        parsed = operands.parse_cell("", code)
        names += sources.imported_libraries(parsed.content.decode() if parsed else code)
    return [name for name in dict.fromkeys(names) if _top(name) not in _NOT_LIBRARIES]


def without_own(names: Iterable[str], files: Iterable[str]) -> list[str]:
    own = sources.top_modules(files)
    return [name for name in names if _top(name) not in own]


def is_installed(name: str) -> bool:
    return _top(name) in sys.modules or find_spec(_top(name)) is not None


def teachers_code(folder: Path, tests: NotebookTests, with_hidden: bool) -> list[str]:
    """The checks, and the code cells of the teacher's notebook."""
    code = [check.code for check in tests.checks if with_hidden or not check.hidden]
    if tests.notebook:
        notebook = cells.parse(data_files.read(folder, tests.notebook), tests.notebook)
        code += [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    return code


def of_assignment(folder: Path, tests: NotebookTests, with_hidden: bool) -> tuple[str, ...]:
    """The top-level names. Modules that the teacher gives, or that a cell writes, are left out."""
    code = teachers_code(folder, tests, with_hidden)
    own = [*tests.files, *tests.hidden_files, *tests.unused_files]
    own += modules_written_by("\n".join(code))
    return tuple(sorted(set(map(_top, without_own(imported_by(code), own)))))


def _top(name: str) -> str:
    return name.partition(".")[0]
