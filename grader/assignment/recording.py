"""The expected results on disk: `expected/recording.json`, and the files that it names."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from grader.assignment.model import Assignment, Expected, Mistake, Reading
from grader.common import text, values
from grader.common.errors import AssignmentError

FORMAT = 1
FOLDER = "expected"
_INDEX = "recording.json"


class StaleError(AssignmentError):
    """There is no recording of the assignment as it is now."""


def attach(assignment: Assignment) -> Assignment:
    """The assignment with its expected results."""
    folder = assignment.folder / FOLDER
    try:
        recorded = json.loads(text.decode((folder / _INDEX).read_bytes()))
        if recorded["format"] != FORMAT:
            raise AssignmentError(f"{folder / _INDEX} needs a newer version of the grader")
        problem = _what_changed(assignment, recorded)
        if not problem:
            return _attach(assignment, recorded, folder)
    except FileNotFoundError as error:
        problem = f"is missing ({Path(error.filename).relative_to(assignment.folder)})"
    except (ValueError, LookupError, TypeError, AttributeError, OSError):
        problem = "is damaged"
    raise StaleError(f"the recording {problem}. Run: grader record {assignment.folder}")


def _attach(assignment: Assignment, recorded: Any, folder: Path) -> Assignment:
    contents: dict[str, bytes] = {}

    def reading(entry: Any) -> Reading:
        values.decode(entry.get("value"))
        files = entry.get("files", {})
        for path in set(files.values()) - contents.keys():
            contents[path] = (folder / path).read_bytes()
        named = {name: contents[path] for name, path in files.items()}
        return Reading(entry.get("value"), named, entry.get("failure", ""))

    expected = {}
    for case in assignment.cases:
        entry = recorded["cases"][case.name]
        others = {name: reading(other) for name, other in entry["mistakes"].items()}
        expected[case.name] = Expected(reading(entry["reference"]), others)
    mistakes = assignment.mistakes
    if mistakes is None:
        mistakes = tuple(Mistake(name, m["hint"]) for name, m in recorded["mistakes"].items())
    return replace(assignment, expected=expected, mistakes=mistakes)


def _what_changed(assignment: Assignment, recorded: Any) -> str:
    changed = [
        case.name
        for case in assignment.cases
        if recorded["cases"].get(case.name, {}).get("made_from") != case.digest
    ]
    if changed:
        return f"is stale: it was not made from today's {text.listing(changed, 3)}"
    if _reference_digest(assignment) not in (None, recorded["reference"]):
        return "is stale: the reference has changed"
    if assignment.mistakes is not None:
        patches = {mistake.name: text.digest(mistake.patch) for mistake in assignment.mistakes}
        if patches != {name: entry["made_from"] for name, entry in recorded["mistakes"].items()}:
            return "is stale: the known mistakes have changed"
    return ""


def _reference_digest(assignment: Assignment) -> str | None:
    """None where there is no reference to be had, as in a student's kit."""
    if assignment.reference and assignment.reference.is_file():
        return text.digest(text.decode(assignment.reference.read_bytes()))
    return None


def render(assignment: Assignment) -> dict[str, bytes]:
    """The recording of `assignment.expected`, as files by their paths in the assignment."""
    paths: dict[bytes, str] = {}

    def entry(reading: Reading, prefix: str) -> dict[str, object]:
        if reading.failure or assignment.world:
            return {"failure": reading.failure}
        for name, content in reading.files.items():
            file = PurePosixPath(name)
            paths.setdefault(content, f"{prefix}.{text.slug(file.stem)}{file.suffix}")
            if list(paths.values()).count(paths[content]) > 1:
                paths[content] = f"{prefix}.{text.digest(content)}{file.suffix}"
        return {"value": reading.value, "files": {n: paths[c] for n, c in reading.files.items()}}

    cases: dict[str, Any] = {}
    for case in assignment.cases:
        reference = entry(assignment.expected[case.name].reference, text.slug(case.name))
        cases[case.name] = {"made_from": case.digest, "reference": reference}
    for case in assignment.cases:
        cases[case.name]["mistakes"] = {
            name: entry(reading, f"mistakes/{text.slug(case.name)}.{text.slug(name)}")
            for name, reading in assignment.expected[case.name].mistakes.items()
        }
    index = {
        "format": FORMAT,
        "reference": _reference_digest(assignment),
        "mistakes": {
            mistake.name: {"hint": mistake.hint, "made_from": text.digest(mistake.patch)}
            for mistake in assignment.mistakes or ()
        },
        "cases": cases,
    }
    files = {f"{FOLDER}/{path}": content for content, path in paths.items()}
    return {**files, f"{FOLDER}/{_INDEX}": (_one_reading_a_line(index) + "\n").encode()}


def _one_reading_a_line(node: object, depth: int = 0) -> str:
    """JSON that is laid out for reading in a diff."""
    if not isinstance(node, Mapping) or not node:
        return json.dumps(node)
    if depth > 2 and {"value", "failure"} & set(node):
        return json.dumps(node)
    indent = "\n" + " " * (depth + 1)
    members = (f"{json.dumps(k)}: {_one_reading_a_line(v, depth + 1)}" for k, v in node.items())
    return "{" + indent + f",{indent}".join(members) + indent[:-1] + "}"


def write(assignment: Assignment) -> None:
    """Replace the recording. Files that no recording put in its folder are left alone."""
    files = render(assignment)
    outdated = [assignment.folder / path for path in _recorded_files(assignment.folder)]
    # Without its index, a recording that was cut short can't be taken for a whole one.
    for path in assignment.folder / FOLDER / _INDEX, *outdated:
        path.unlink(missing_ok=True)
    for name, content in files.items():
        (assignment.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (assignment.folder / name).write_bytes(content)


def _recorded_files(root: Path) -> set[str]:
    paths: set[str] = set()
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        for case in json.loads((root / FOLDER / _INDEX).read_bytes())["cases"].values():
            for reading in case["reference"], *case["mistakes"].values():
                paths.update(reading.get("files", {}).values())
    return {f"{FOLDER}/{path}" for path in paths if ".." not in PurePosixPath(path).parts}
