"""The student's kit, which `grader handout` writes: all that is needed to check one's work."""

import json
import os
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from grader.assignment import loading
from grader.assignment.model import Assignment
from grader.common.errors import AssignmentError
from grader.handout import leaks, packing, wheel
from grader.intake.reading import RESULTS_MARKER
from grader.sandbox.guest import images

# These can hold the reference in a form that no search of the content would find.
_NEVER_HANDED_OUT = {"__pycache__", ".git"}


def build(assignment: Assignment) -> dict[str, bytes]:
    """The kit's files, by their paths in it."""
    if not assignment.public_cases:
        raise AssignmentError("every case is hidden, so a kit would have nothing to check")
    starter = assignment.starter or _blank_starter(assignment)
    assignment = replace(assignment, starter=starter)
    config = loading.settings(assignment.folder)
    named = [config.statement, *config.handout] if config.statement else config.handout
    files = _teachers_files(assignment.folder, named)
    files |= packing.pack(assignment, assignment.public_cases)
    files |= _provided_modules(assignment)
    files[assignment.file] = starter
    for exercise in assignment.exercises:
        leaks.refuse_solutions(exercise, files, "the kit")
        leaks.refuse_hidden_cases(exercise, files)

    statement = Path(config.statement).name if config.statement else ""
    if statement.lower() == "readme.md":
        files["statement.md"] = files.pop(statement)  # The kit has a README of its own.
        statement = "statement.md"
    fields = {
        "title": assignment.title,
        "file": assignment.file,
        "read": f"Read [the statement](<{statement}>). " if statement else "",
        "case": _quoted(assignment.public_cases[0].name),
    }
    name, content = wheel.build(assignment)
    return files | {
        f"harness/{name}": content,
        "requirements.txt": f"./harness/{name}\n".encode(),
        "README.md": packing.template("README.md", **fields),
        "pytest.ini": packing.template("pytest.ini.txt", **fields),
        ".gitignore": b".venv/\n__pycache__/\n.pytest_cache/\ngrader-report/\n",
        ".gitattributes": f"{packing.FOLDER}/** -text\n".encode(),
        ".github/workflows/check.yml": packing.template("check.yml"),
    }


def _quoted(name: str) -> str:
    """A case's name as it is typed in a shell."""
    return name if name.replace("-", "").isalnum() else json.dumps(name, ensure_ascii=False)


def _teachers_files(folder: Path, names: list[str]) -> dict[str, bytes]:
    """Each lands at the top of the kit, a folder with all that is in it."""
    files = {}
    for name in names:
        top = Path(os.path.abspath(folder / name.replace("\\", "/")))
        paths = sorted(top.rglob("*")) if top.is_dir() else [top]
        for path in paths:
            relative = path.relative_to(top.parent)
            if RESULTS_MARKER in relative.parts:
                raise AssignmentError(f"the kit would give away a results folder, in {name}")
            if path.is_file() and _NEVER_HANDED_OUT.isdisjoint(relative.parts):
                files[relative.as_posix()] = path.read_bytes()
    return files


def _provided_modules(assignment: Assignment) -> dict[str, bytes]:
    """Beside the student's file, so that it runs under any Python, with nothing installed."""
    files = {}
    for name, source in assignment.provides.items():
        if source is not None:
            files[f"{name}.py"] = source.encode()
            continue
        files[f"{name}.py"] = Path(images.__file__).read_bytes()
        # The built-in `images` needs pypng, which is one file with its licence at the top.
        pypng = metadata.distribution("pypng").locate_file("png.py")
        files["png.py"] = Path(str(pypng)).read_bytes()
    return files


def _blank_starter(assignment: Assignment) -> bytes:
    body = f"def {assignment.function}(*args):\n    pass\n" if assignment.function else ""
    return f"# Write your solution here.\n{body}".encode()
