"""Builds a copy of an assignment that can grade but holds no solution, for a kit or an autograder.

The copy is built from an allowlist of what grading needs, so that no other file can slip in.
"""

from pathlib import Path, PurePosixPath
from string import Template
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit
from msgspec.structs import replace

from grader.assignment import recording, schema, scripts
from grader.authoring import case_tables
from grader.authoring.bundle import Bundle
from grader.common.disk import write_files
from grader.kinds import Kinds
from grader.loading import load as loading
from grader.model.assignment import Assignment, Case, Exercise, Mistake

FOLDER = "assignment"
_STARTER = "starter.txt"  # Not a .py file, so that nobody mistakes it for the one to edit.
# `path` locates the file in a class's download, but a copy grades a single hand-in.
_TEACHERS_KEYS = "reference", "mistakes", "generator", "statement", "handout", "path", "case"


def template(name: str, **fields: str) -> bytes:
    """A file from templates/, with each `${field}` filled in and any other `$` left as it is."""
    content = (Path(__file__).with_name("templates") / name).read_text("utf-8")
    return Template(content).safe_substitute(fields).encode()


def pack(assignment: Assignment, *, for_students: bool) -> dict[str, bytes]:
    """The files of the copy, all under `FOLDER`. Students get only the public cases."""
    files = {}
    prefixes = []
    for exercise in assignment.exercises:
        if exercise.public_cases or not for_students:
            prefixes.append(exercise.prefix)
            own = _pack_exercise(exercise, exercise.prefix or assignment.name, for_students)
            for name, content in own.items():
                files[PurePosixPath(FOLDER, exercise.prefix, name).as_posix()] = content
    if any(prefixes):
        settings = _students_settings(assignment.folder, assignment.name)
        settings["exercises"] = prefixes
        # An exercise that the copy leaves out still has points that are given by hand.
        for item in assignment.rubric:
            if item.exercise and item.exercise not in prefixes:
                table = {"name": item.name, "points": str(item.points)}
                settings.setdefault("rubric", []).append(table)
        files[f"{FOLDER}/{loading.CONFIG}"] = tomlkit.dumps(settings).encode()
    return files


def _students_settings(folder: Path, name: str) -> dict[str, Any]:
    written = schema.read_toml(folder / loading.CONFIG)
    settings = {key: value for key, value in written.items() if key not in _TEACHERS_KEYS}
    return settings | {"name": name}


def _pack_exercise(exercise: Exercise, name: str, for_students: bool) -> dict[str, bytes]:
    kept = exercise.public_cases if for_students else exercise.cases
    kinds = Kinds(exercise)
    packed = kinds.pack(list(kept), _students_settings(exercise.folder, name), for_students)
    copies, settings = packed.cases, dict(packed.keys)
    files = {**scripts.as_files(exercise.scripts, for_students=for_students), **packed.files}
    if exercise.starter is not None:
        settings["starter"] = _STARTER
        files[_STARTER] = exercise.starter
    for module, source in exercise.provides.items():
        if source is not None:
            settings["provides"][module] = f"provided/{module}.py"
            files[f"provided/{module}.py"] = source.encode()

    names = {case.short_name for case in kept}
    tables = schema.read_toml(exercise.folder / loading.CONFIG).get("case", [])
    bundle = Bundle(exercise.folder, outside="inputs")
    tables = [bundle.add_inputs(table) for table in tables if table["name"] in names]
    files |= bundle.files | {loading.CONFIG: _config_file(settings, tables)}
    if exercise.expected:
        withheld = scripts.as_files(exercise.scripts, for_students=False).keys() - files
        if withheld and kinds.script_files():
            copies = _with_digests_of_copy(copies, files)
        hints = tuple(Mistake(mistake, hint) for mistake, hint in exercise.hints.items())
        copy = replace(exercise, cases=tuple(copies), mistakes=hints, reference=None)
        files |= recording.render(copy)
    return files


def _with_digests_of_copy(cases: list[Case], files: dict[str, bytes]) -> list[Case]:
    """Recompute the digests, which cover a script's data files. A kit has only some of those."""
    with TemporaryDirectory(prefix="grader-kit-") as name:
        folder = Path(name)
        write_files(folder, files)
        copy = loading.load_exercise(folder, "", schema.read_toml(folder / loading.CONFIG))
    digests = {case.short_name: case.digest for case in copy.cases}
    return [replace(case, digest=digests[case.short_name]) for case in cases]


def _config_file(settings: dict[str, Any], tables: list[dict[str, Any]]) -> bytes:
    document = tomlkit.parse(tomlkit.dumps(settings))
    written = tomlkit.aot()
    for table in tables:
        written.append(case_tables.as_table(table))
    document["case"] = written
    return case_tables.serialize(document, tables)
