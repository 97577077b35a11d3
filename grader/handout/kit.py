"""The student's kit."""

import json
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from grader.assignment import loading
from grader.assignment.model import Assignment
from grader.common.errors import AssignmentError
from grader.handout import packing, wheel
from grader.sandbox.guest import images


def build(assignment: Assignment) -> dict[str, bytes]:
    if not assignment.public_cases:
        raise AssignmentError("every case is hidden, so a kit would have nothing to check")
    starter = assignment.starter or _blank_starter(assignment)
    assignment = replace(assignment, starter=starter)
    config = loading.settings(assignment.folder)
    files = _teachers_files(assignment.folder, [*filter(None, [config.statement]), *config.handout])
    files |= packing.pack(assignment, assignment.public_cases)
    files |= _provided_modules(assignment)
    files[assignment.file] = starter
    private = config.reference, config.mistakes, config.generator
    packing.refuse_secrets(files, [assignment.folder / path for path in private if path])
    _refuse_hidden_inputs(assignment, files)

    statement = Path(config.statement).name if config.statement else ""
    if statement.lower() == "readme.md":
        files["statement.md"], statement = files.pop(statement), "statement.md"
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
    return name if name.replace("-", "").isalnum() else json.dumps(name, ensure_ascii=False)


def _teachers_files(folder: Path, names: list[str]) -> dict[str, bytes]:
    """Each lands at the top of the kit, a folder with all that is in it."""
    files = {}
    for top in (folder / name for name in names):
        for path in sorted(top.rglob("*")) if top.is_dir() else [top]:
            if path.is_file() and "__pycache__" not in path.parts:
                files[path.relative_to(top.parent).as_posix()] = path.read_bytes()
    return files


def _provided_modules(assignment: Assignment) -> dict[str, bytes]:
    """Beside the student's file, so that it runs under any Python, with nothing installed."""
    files = {}
    for name, source in assignment.provides.items():
        files[f"{name}.py"] = (
            Path(images.__file__).read_bytes() if source is None else source.encode()
        )
    if None in assignment.provides.values():
        # pypng is one file, with its licence at the top.
        files["png.py"] = Path(
            str(metadata.distribution("pypng").locate_file("png.py"))
        ).read_bytes()
    return files


def _blank_starter(assignment: Assignment) -> bytes:
    body = f"def {assignment.function}(*args):\n    pass\n" if assignment.function else ""
    return f"# Write your solution here.\n{body}".encode()


def _refuse_hidden_inputs(assignment: Assignment, files: dict[str, bytes]) -> None:
    shared = {content for case in assignment.public_cases for content in case.inputs.values()}
    packed = {content: name for name, content in files.items()}
    for case in assignment.cases:
        for content in case.inputs.values():
            if content and content not in shared and content in packed:
                raise AssignmentError(
                    f"the kit would give away an input of the hidden case {case.name!r}, "
                    f"as {packed[content]}"
                )
