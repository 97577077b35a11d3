"""A copy of an assignment that can grade, and has no solution in it.

It is built up from what is needed, never copied and pruned, so nothing else can slip in.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from string import Template
from typing import Any

import tomlkit

from grader.assignment import cases, loading, recording, schema
from grader.assignment.model import Assignment, Case, Mistake
from grader.authoring.reseed import case_toml
from grader.common import text
from grader.common.errors import AssignmentError

FOLDER = "assignment"
_TEACHERS_KEYS = "reference", "mistakes", "generator", "statement", "handout", "case"


def template(name: str, **fields: str) -> bytes:
    """`${...}` is filled in, and any other `$` is left as it is."""
    content = (Path(__file__).with_name("templates") / name).read_text("utf-8")
    return Template(content).safe_substitute(fields).encode()


def pack(assignment: Assignment, kept: tuple[Case, ...]) -> dict[str, bytes]:
    config = schema.read_toml(assignment.folder / loading.CONFIG)
    files = {f"{name}.py": source.encode() for name, source in assignment.scripts.items()}
    settings = {key: value for key, value in config.items() if key not in _TEACHERS_KEYS}
    settings["name"] = assignment.name
    if assignment.world:
        settings["world"] = f"{assignment.world}.py"
    if assignment.starter is not None:
        settings["starter"] = (
            "starter.txt"  # Under that name, nobody takes it for the file to edit.
        )
        files["starter.txt"] = assignment.starter
    for name, source in assignment.provides.items():
        if source is not None:
            settings["provides"][name] = f"provided/{name}.py"
            files[f"provided/{name}.py"] = source.encode()

    names = {case.name for case in kept}
    tables = [_relocated(t, assignment.folder, files) for t in config["case"] if t["name"] in names]
    files[loading.CONFIG] = "\n".join([tomlkit.dumps(settings), *map(case_toml, tables)]).encode()
    if assignment.expected:
        hints = tuple(Mistake(name, hint) for name, hint in assignment.hints.items())
        files |= recording.render(replace(assignment, cases=kept, mistakes=hints, reference=None))
    return {f"{FOLDER}/{name}": content for name, content in files.items()}


def _relocated(table: dict[str, Any], folder: Path, files: dict[str, bytes]) -> dict[str, Any]:
    """The case, with its inputs added to `files`. One from outside the folder is brought in."""

    def bring(given: str) -> str:
        path = PurePosixPath(given.replace("\\", "/"))
        outside = ".." in path.parts or Path(given).is_absolute()
        name = f"inputs/{text.digest(given)[:8]}/{path.name}" if outside else str(path)
        files[name] = (folder / path).read_bytes()
        return name

    def visit(arg: object) -> object:
        if isinstance(arg, list):
            return list(map(visit, arg))
        file = cases.file_argument(arg)
        return {"input": bring(file[1])} if file and file[0] == "input" else arg

    if "input" in table:
        return table | {"input": bring(table["input"])}
    return table | {"args": visit(table.get("args", []))}


def refuse_secrets(files: dict[str, bytes], secrets: Iterable[Path]) -> None:
    """A hook may import the reference, and `handout` may name a folder with hidden inputs in it."""
    packed = {content.replace(b"\r\n", b"\n").strip(): name for name, content in files.items()}
    for secret in filter(Path.is_file, secrets):
        content = secret.read_bytes()
        for form in content.replace(b"\r\n", b"\n"), text.decode(content).encode():
            if form.strip() and (name := packed.get(form.strip())):
                raise AssignmentError(f"the kit would give away {secret}, as {name}")
