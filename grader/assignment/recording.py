"""An exercise's expected results on disk: `expected/recording.json`, and the files that it names.

`grader record` writes them, and loading an assignment reads them.
"""

import json
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import replace

from grader.assignment import fingerprint
from grader.common import text
from grader.common.disk import write_files
from grader.common.errors import AssignmentError
from grader.model import values
from grader.model.assignment import Exercise, Expected, Mistake
from grader.model.judgement import Cause, Judgement, Verdict
from grader.model.observed import Form, Observed, Output

FORMAT = 1
FOLDER = "expected"
_INDEX = "recording.json"


class StaleError(AssignmentError):
    """There is no recording of the exercise as it is now."""


class _StoredObserved(Struct, omit_defaults=True):
    """What the reference or a known mistake gave: a `failure`, or outputs."""

    failure: str | None = None  # "" if it passed with no outputs, as in a game that was won
    value: Any = UNSET  # a function's result
    files: dict[str, str] | None = None  # where each output file's content is kept
    outputs: dict[str, tuple[Form, Any]] = {}  # all others
    redefined: tuple[str, ...] = ()
    recursed: bool = False
    with_prompts: str | None = None  # of the printed text
    without_questions: str | None = None  # likewise
    reseeded: str = ""
    as_main: bool = False
    also_written: tuple[str, ...] = ()  # the reference's files that nothing compares


class _StoredCase(Struct):
    """One case. `made_from` is its digest when it was recorded."""

    made_from: str
    reference: _StoredObserved
    mistakes: dict[str, _StoredObserved]


class _StoredMistake(Struct):
    """One known mistake. A kit gets its hint from here."""

    hint: str
    made_from: str


class _Index(Struct, omit_defaults=True):
    """The whole of recording.json. `reference` is a hash of the reference's source."""

    format: int
    reference: str | None
    mistakes: dict[str, _StoredMistake]
    cases: dict[str, _StoredCase]
    modules: dict[str, str] = {}  # a hash of each of the reference's own modules


def attach(exercise: Exercise) -> Exercise:
    """The exercise with its expected results. Raises StaleError if they can't be trusted."""
    folder = exercise.folder / FOLDER
    try:
        index = _read_index(folder)
        problem = _why_stale(exercise, index)
        if not problem:
            return _attach(exercise, index, folder)
    except FileNotFoundError as error:
        problem = f"is missing ({Path(error.filename).relative_to(exercise.folder)})"
    except (ValueError, OSError):
        problem = "is damaged"
    raise StaleError(f"the recording {problem}. Run: grader record {exercise.folder}")


def render(exercise: Exercise) -> dict[str, bytes]:
    """The recording of `exercise.expected`, as files by their paths in the exercise's folder."""
    paths: dict[bytes, str] = {}  # Identical files are deduplicated.
    references = {
        case.name: _serialize(
            exercise.expected[case.name].reference, text.slug(case.short_name), paths
        )
        for case in exercise.cases
    }
    cases = {}
    for case in exercise.cases:
        prefix = f"mistakes/{text.slug(case.short_name)}"
        mistakes = {
            name: _serialize(observed, f"{prefix}.{text.slug(name)}", paths)
            for name, observed in exercise.expected[case.name].mistakes.items()
        }
        cases[case.short_name] = _StoredCase(
            made_from=case.digest, reference=references[case.name], mistakes=mistakes
        )
    known = {
        mistake.name: _StoredMistake(hint=mistake.hint, made_from=fingerprint.of(mistake.patch))
        for mistake in exercise.mistakes or ()
    }
    index = _Index(FORMAT, _reference_hash(exercise), known, cases, _module_hashes(exercise))
    files = {f"{FOLDER}/{path}": content for content, path in paths.items()}
    laid_out = _format_json(msgspec.to_builtins(index))
    return {**files, f"{FOLDER}/{_INDEX}": f"{laid_out}\n".encode()}


def write(exercise: Exercise) -> None:
    """Replace the recording. Files that no recording put in its folder are left alone."""
    files = render(exercise)
    folder = exercise.folder / FOLDER
    # Without its index, an interrupted recording can't be mistaken for a complete one.
    for name in [_INDEX, *_recorded_files(folder)]:
        (folder / name).unlink(missing_ok=True)
    write_files(exercise.folder, files)


def _read_index(folder: Path) -> _Index:
    data = json.loads(text.decode((folder / _INDEX).read_bytes()))
    if isinstance(data, dict) and data.get("format", FORMAT) != FORMAT:
        raise AssignmentError(f"{folder / _INDEX} needs a newer version of the grader")
    return msgspec.convert(data, _Index, strict=False)


def _why_stale(exercise: Exercise, index: _Index) -> str:
    recorded = {name: case.made_from for name, case in index.cases.items()}
    changed = [c.name for c in exercise.cases if recorded.get(c.short_name) != c.digest]
    if changed:
        return f"is stale: it was not made from today's {text.listing(changed, 3)}"
    if _reference_hash(exercise) not in (None, index.reference):
        return "is stale: the reference has changed"
    if _reference_hash(exercise):
        changed = [name for name, _hash in index.modules.items() - _module_hashes(exercise).items()]
        if changed:
            return f"is stale: the reference's module {min(changed)} has changed"
    if exercise.mistakes is not None:
        patches = {mistake.name: fingerprint.of(mistake.patch) for mistake in exercise.mistakes}
        if patches != {name: mistake.made_from for name, mistake in index.mistakes.items()}:
            return "is stale: the known mistakes have changed"
    return ""


def _reference_hash(exercise: Exercise) -> str | None:
    """None if there is no reference, as in a student's kit."""
    if exercise.reference and exercise.reference.is_file():
        return fingerprint.of(text.decode(exercise.reference.read_bytes()))
    return None


def _module_hashes(exercise: Exercise) -> dict[str, str]:
    modules = exercise.reference_modules if exercise.reference else {}
    return {name: fingerprint.of(text.decode(path.read_bytes())) for name, path in modules.items()}


def _attach(exercise: Exercise, index: _Index, folder: Path) -> Exercise:
    contents = {path: (folder / path).read_bytes() for path in _paths(index, exercise)}
    expected = {}
    for case in exercise.cases:
        stored = index.cases[case.short_name]
        others = {name: _deserialize(other, contents) for name, other in stored.mistakes.items()}
        expected[case.name] = Expected(_deserialize(stored.reference, contents), others)
    mistakes = exercise.mistakes
    if mistakes is None:
        mistakes = tuple(Mistake(name, stored.hint) for name, stored in index.mistakes.items())
    return replace(exercise, expected=expected, mistakes=mistakes)


def _deserialize(stored: _StoredObserved, contents: Mapping[str, bytes]) -> Observed:
    observed = Observed(redefined=stored.redefined, recursed=stored.recursed)
    observed.also_written, observed.reseeded = stored.also_written, stored.reseeded
    observed.as_main = stored.as_main
    if stored.failure is not None:
        verdict, _, label = stored.failure.partition(": ")
        observed.judgement = Judgement(Verdict.PASSED)
        if verdict:
            observed.judgement = Judgement(Verdict(verdict), cause=Cause.STORED, detail=label)
    if stored.value is not UNSET:
        observed.outputs["value"] = Output("value", stored.value)
    for name, (form, content) in stored.outputs.items():
        output = Output(form, content)
        if form == "printed":
            output = replace(
                output, with_prompts=stored.with_prompts, without_questions=stored.without_questions
            )
        observed.outputs[name] = output
    for output in observed.outputs.values():
        if output.form == "value":
            values.decode(output.content)  # Detect corruption at load time, not during grading.
    for name, path in (stored.files or {}).items():
        observed.add_file(name, Output("file", contents[path]))
    return observed


def _serialize(observed: Observed, prefix: str, paths: dict[bytes, str]) -> _StoredObserved:
    """`paths` maps each file's content to its path in the recording. New files are added to it."""
    stored = _StoredObserved(redefined=observed.redefined, recursed=observed.recursed)
    stored.also_written, stored.reseeded = observed.also_written, observed.reseeded
    stored.as_main = observed.as_main
    if observed.judgement:
        stored.failure = observed.failure
        return stored
    stored.files = {}
    for name, output in observed.outputs.items():
        if output.form == "file":
            stored.files[name] = _path_for(name, output.content, prefix, paths, stored.files)
        elif name == "value":
            stored.value = output.content
        else:
            stored.outputs[name] = output.form, output.content
            stored.with_prompts = output.with_prompts or stored.with_prompts
            stored.without_questions = output.without_questions or stored.without_questions
    return stored


def _path_for(
    name: str, content: bytes, prefix: str, paths: dict[bytes, str], own: dict[str, str]
) -> str:
    if content not in paths:
        file = PurePosixPath(name)
        path = f"{prefix}.{text.slug(file.stem)}{file.suffix}"
        if path in own.values():  # No other run has this prefix.
            path = f"{prefix}.{text.digest(content)}{file.suffix}"
        paths[content] = path
    return paths[content]


def _format_json(node: object, depth: int = 0) -> str:
    """JSON that is laid out for reading in a diff."""
    is_result = depth > 2 and isinstance(node, dict) and ("files" in node or "failure" in node)
    if not isinstance(node, dict) or not node or is_result:
        return json.dumps(node)
    indent = "\n" + " " * (depth + 1)
    members = (f"{json.dumps(k)}: {_format_json(v, depth + 1)}" for k, v in node.items())
    return "{" + indent + f",{indent}".join(members) + indent[:-1] + "}"


def _paths(index: _Index, exercise: Exercise | None = None) -> set[str]:
    """The files that the index names, for the exercise's cases or for all."""
    names = [case.short_name for case in exercise.cases] if exercise else index.cases
    paths: set[str] = set()
    for name in names:
        for stored in index.cases[name].reference, *index.cases[name].mistakes.values():
            paths.update((stored.files or {}).values())
    return paths


def _recorded_files(folder: Path) -> list[str]:
    """The files of the recording that is there now, if it can be read."""
    try:
        paths = map(PurePosixPath, _paths(_read_index(folder)))
    except (OSError, ValueError):
        return []
    return [str(path) for path in paths if ".." not in path.parts and not path.is_absolute()]
