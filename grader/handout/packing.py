"""A copy of an assignment that can grade, and has no solution in it.

The kit and the autograder zip each hold one. It is built up from what is needed, never copied
and pruned, so that nothing else can slip in.
"""

from dataclasses import replace
from pathlib import Path, PurePosixPath
from string import Template
from typing import Any

import tomlkit

from grader.assignment import loading, recording, schema, scripts
from grader.assignment.model import Assignment, Case, Mistake
from grader.authoring import case_tables
from grader.common import text

FOLDER = "assignment"
_STARTER = "starter.txt"  # Under this name, nobody takes it for the file to edit.
_TEACHERS_KEYS = "reference", "mistakes", "generator", "statement", "handout", "case"


def template(name: str, **fields: str) -> bytes:
    """`${...}` is filled in, and any other `$` is left as it is."""
    content = (Path(__file__).with_name("templates") / name).read_text("utf-8")
    return Template(content).safe_substitute(fields).encode()


def pack(assignment: Assignment, kept: tuple[Case, ...]) -> dict[str, bytes]:
    """The files of an assignment that has only the cases in `kept`, all under `FOLDER`."""
    config = schema.read_toml(assignment.folder / loading.CONFIG)
    files = scripts.as_files(assignment.scripts)
    settings = {key: value for key, value in config.items() if key not in _TEACHERS_KEYS}
    settings["name"] = assignment.name
    if assignment.world:
        settings["world"] = f"{assignment.world}.py"
    if assignment.starter is not None:
        settings["starter"] = _STARTER
        files[_STARTER] = assignment.starter
    for name, source in assignment.provides.items():
        if source is not None:
            settings["provides"][name] = f"provided/{name}.py"
            files[f"provided/{name}.py"] = source.encode()

    def add_input(given: str) -> str:
        path = PurePosixPath(given.replace("\\", "/"))
        name = str(path)
        if ".." in path.parts or Path(given).is_absolute():
            name = f"inputs/{text.digest(given)[:8]}/{path.name}"
        files[name] = (assignment.folder / path).read_bytes()
        return name

    names = {case.name for case in kept}
    tables = [
        case_tables.with_inputs_renamed(table, add_input)
        for table in config["case"]
        if table["name"] in names
    ]
    files[loading.CONFIG] = _config_file(settings, tables)
    if assignment.expected:
        hints = tuple(Mistake(name, hint) for name, hint in assignment.hints.items())
        files |= recording.render(replace(assignment, cases=kept, mistakes=hints, reference=None))
    return {f"{FOLDER}/{name}": content for name, content in files.items()}


def _config_file(settings: dict[str, Any], tables: list[dict[str, Any]]) -> bytes:
    document = tomlkit.parse(tomlkit.dumps(settings))
    written = tomlkit.aot()
    for table in tables:
        written.append(case_tables.as_table(table))
    document["case"] = written
    return case_tables.checked_text(document, tables)
