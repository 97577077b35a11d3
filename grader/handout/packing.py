"""A copy of an assignment that can grade, and has no solution in it.

The kit and the autograder zip each hold one. It is built up from what is needed, never copied
and pruned, so that nothing else can slip in.
"""

from pathlib import Path, PurePosixPath
from string import Template
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit
from msgspec.structs import replace

from grader.assignment import recording, schema, scripts
from grader.assignment.case_files import read_input
from grader.authoring import case_tables
from grader.common import text
from grader.common.disk import write_files
from grader.kinds import kinds_for
from grader.loading import load as loading
from grader.model.assignment import Assignment, Case, Exercise, Mistake

FOLDER = "assignment"
_STARTER = "starter.txt"  # Under this name, nobody takes it for the file to edit.
# `path` says where the file lies in the teacher's download, and a copy grades a single hand-in.
_TEACHERS_KEYS = "reference", "mistakes", "generator", "statement", "handout", "path", "case"


def template(name: str, **fields: str) -> bytes:
    """`${...}` is filled in, and any other `$` is left as it is."""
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
        files[f"{FOLDER}/{loading.CONFIG}"] = tomlkit.dumps(settings).encode()
    return files


def _students_settings(folder: Path, name: str) -> dict[str, Any]:
    written = schema.read_toml(folder / loading.CONFIG)
    settings = {key: value for key, value in written.items() if key not in _TEACHERS_KEYS}
    return settings | {"name": name}


def _pack_exercise(exercise: Exercise, name: str, for_students: bool) -> dict[str, bytes]:
    kept = exercise.public_cases if for_students else exercise.cases
    files = scripts.as_files(exercise.scripts, for_students=for_students)
    settings = _students_settings(exercise.folder, name)
    copies: list[Case] = []
    for kind in kinds_for(exercise).values():
        packed = kind.pack([case for case in kept if case.kind == kind.name], for_students)
        copies += packed.cases
        files |= packed.files
        if packed.keys is not None:
            for key in kind.Keys.key_names():
                settings.pop(key, None)
            settings.update(packed.keys)
        for key, path in kind.script_files().items():
            settings[key] = PurePosixPath(path.replace("\\", "/")).name
    if exercise.starter is not None:
        settings["starter"] = _STARTER
        files[_STARTER] = exercise.starter
    for module, source in exercise.provides.items():
        if source is not None:
            settings["provides"][module] = f"provided/{module}.py"
            files[f"provided/{module}.py"] = source.encode()

    names = {case.short_name for case in kept}
    tables = [
        case_tables.with_inputs_renamed(table, lambda path: _add_input(exercise, path, files))
        for table in schema.read_toml(exercise.folder / loading.CONFIG).get("case", [])
        if table["name"] in names
    ]
    files[loading.CONFIG] = _config_file(settings, tables)
    if exercise.expected:
        has_world = any(kind.script_files() for kind in kinds_for(exercise).values())
        if has_world and scripts.as_files(exercise.scripts, for_students=False).keys() - files:
            copies = _with_digests_of_copy(copies, files)
        hints = tuple(Mistake(mistake, hint) for mistake, hint in exercise.hints.items())
        copy = replace(exercise, cases=tuple(copies), mistakes=hints, reference=None)
        files |= recording.render(copy)
    return files


def _with_digests_of_copy(cases: list[Case], files: dict[str, bytes]) -> list[Case]:
    """A world's cases have a hash of its data files, of which a kit has only some."""
    with TemporaryDirectory(prefix="grader-kit-") as name:
        folder = Path(name)
        write_files(folder, files)
        copy = loading.load_exercise(folder, "", schema.read_toml(folder / loading.CONFIG))
    digests = {case.short_name: case.digest for case in copy.cases}
    return [replace(case, digest=digests[case.short_name]) for case in cases]


def _add_input(exercise: Exercise, written: str, files: dict[str, bytes]) -> str:
    """Add an input file or folder to `files`, and return its path there."""
    path = PurePosixPath(written.replace("\\", "/"))
    name = str(path)
    if ".." in path.parts or Path(written).is_absolute():
        name = f"inputs/{text.digest(written)[:8]}/{path.name}"
    contents = read_input(exercise.folder / path)
    for inside, content in contents.items():
        if not inside.endswith("/"):
            files[name + inside] = content
        elif sum(other.startswith(inside) for other in contents) == 1:
            files[f"{name}{inside}.gitkeep"] = b""  # Git would drop an empty folder.
    return name


def _config_file(settings: dict[str, Any], tables: list[dict[str, Any]]) -> bytes:
    document = tomlkit.parse(tomlkit.dumps(settings))
    written = tomlkit.aot()
    for table in tables:
        written.append(case_tables.as_table(table))
    document["case"] = written
    return case_tables.checked_text(document, tables)
