"""Replaces an assignment's hidden cases with new ones, made from a TA's own seed.

`grader reseed` uses this. The teacher's folder is changed only after the new cases have been
written and recorded in a copy.
"""

import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Any

import tomlkit
from tomlkit.items import AoT, Array, Comment

from grader.assignment import recording, schema, scripts
from grader.authoring import bundle, case_tables, new, record
from grader.authoring.case_tables import Example, ExampleParser
from grader.common import text
from grader.common.disk import write_files
from grader.common.errors import AssignmentError, UsageError
from grader.compare.checker import Answer
from grader.loading import load as loading
from grader.run.config import GradingConfig
from grader.run.runner import CaseRunner


def generate(config: GradingConfig, seed: str) -> list[Example]:
    """The new hidden cases, checked to be solvable by the reference and writable as TOML."""
    exercise = loading.only_exercise(config.assignment)
    reference, parser = record.reference_work(exercise), ExampleParser(exercise)
    name = loading.settings(exercise.folder).generator
    if not name or not (exercise.folder / name).is_file():
        raise AssignmentError(
            f"{config.assignment.name} has no `generator` file to make cases with"
        )
    loaded = scripts.Scripts(scripts.gather(exercise.folder / name))
    with closing(CaseRunner(config)) as runner, loaded.as_assignment_errors():

        def solve(raw: object) -> tuple[object, dict[str, bytes]]:
            case = parser.parse(raw).case
            observed = runner.observe(reference, case)
            problem = record.validate_reference(runner, case, observed)
            if problem:
                raise AssignmentError(f"the reference fails a generated case: {problem}")
            answer = Answer.of(observed)
            return answer.value, answer.files

        tables = loaded.module(Path(name).stem).hidden_cases(random.Random(seed), solve)
        examples = [parser.parse({**table, "hidden": True}) for table in tables]
        for example in examples:
            case_tables.as_inline_table(example.table)
            solve({**example.table, "files": example.files})
    if not examples:
        raise AssignmentError(f"{name} made no cases")
    return examples


def write_copy(
    original: Path, target: Path, examples: list[Example], record_in: Callable[[Path], None]
) -> None:
    """Make a copy that has the new hidden cases. `record_in` records the assignment in a folder."""
    with new.filling(target):
        new.copy(original, target)
        write_files(target, _changed_files(target, examples))
        record_in(target)


def replace_hidden(
    folder: Path, examples: list[Example], record_in: Callable[[Path], None]
) -> None:
    """Give the assignment in `folder` the new hidden cases, and their recording."""
    files = _changed_files(folder, examples)
    with tempfile.TemporaryDirectory() as scratch:
        trial = Path(scratch, folder.name)
        write_copy(folder, trial, examples, record_in)
        recorded = _recording(trial)
    # The copy started with the old recording, so any file that it lacks is obsolete.
    outdated = _recording(folder).keys() - recorded.keys()
    try:
        _write_atomically(folder, recorded | files)
    except OSError as error:
        raise UsageError(f"can't write to {folder}: {error.strerror}") from error
    for name in outdated:
        (folder / name).unlink()


def _recording(folder: Path) -> dict[str, bytes]:
    """The files in the recording's folder, except the dotfiles, which a copy skips."""
    files = bundle.read_tree(folder / recording.FOLDER, PurePosixPath(recording.FOLDER))
    return {name: content for name, content in files.items() if "/." not in name}


def _write_atomically(folder: Path, files: Mapping[str, bytes]) -> None:
    """Writes all the files before it renames any into place, so a full disk changes nothing."""
    with tempfile.TemporaryDirectory(prefix=".reseed-", dir=folder) as drafts:
        write_files(Path(drafts), files)
        for name in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if (folder / name).exists():
                shutil.copymode(folder / name, Path(drafts, name))
        for name in files:
            Path(drafts, name).replace(folder / name)


def _changed_files(folder: Path, examples: list[Example]) -> dict[str, bytes]:
    """The new cases' inputs, and assignment.toml, with its formatting and comments preserved."""
    tables = schema.read_toml(folder / loading.CONFIG)["case"]
    public = [table for table in tables if not table.get("hidden")]
    wanted = public + [example.table for example in examples]
    for name, times in Counter(table["name"] for table in wanted).items():
        if times > 1:
            raise AssignmentError(f"the generator reuses the name {name!r}")

    typed = text.decode((folder / loading.CONFIG).read_bytes())
    document: Any = tomlkit.parse(typed.rstrip() + "\n\n")
    written = document["case"]
    if isinstance(written, Array):
        written.extend(case_tables.as_inline_table(example.table) for example in examples)
    else:
        for example in examples:
            written.append(case_tables.as_table(example.table).add(tomlkit.nl()))
        _keep_trailing_comments(written, [bool(table.get("hidden")) for table in tables])
    for index in reversed(range(len(tables))):
        if tables[index].get("hidden"):
            del written[index]
    config = case_tables.serialize(document, wanted)
    return _new_inputs(folder, tables, examples) | {loading.CONFIG: config}


def _keep_trailing_comments(written: AoT, hidden: list[bool]) -> None:
    """Move the trailing comments of a hidden case's table, if they describe what follows it.

    tomlkit counts a comment above a heading as part of the table before, and deletes it with that.
    `hidden` has a flag for each old table. The new tables come after those.
    """
    for index, is_hidden in enumerate(hidden):
        if not is_hidden:
            continue
        comments: list[Comment] = []
        for key, item in written[index].value.body:
            if key is not None:
                comments.clear()
            elif isinstance(item, Comment):
                comments.append(item)
        if index == len(hidden) - 1:
            for comment in comments:
                written[-1].add(comment)
        elif not hidden[index + 1]:
            heading = written[index + 1].trivia
            heading.indent = "".join(comment.as_string() for comment in comments) + heading.indent


def _new_inputs(
    folder: Path, old_tables: list[dict[str, Any]], examples: list[Example]
) -> dict[str, bytes]:
    """The files that the generator made. They may replace only the old hidden cases' inputs."""
    hidden: set[Path] = set()
    public: set[Path] = set()
    for table in old_tables:
        paths = hidden if table.get("hidden") else public
        paths.update((folder / name).resolve() for name in case_tables.inputs(table))
    replaceable = hidden - public

    files: dict[str, bytes] = {}
    for example in examples:
        for name, content in example.files.items():
            path = folder / name
            if files.setdefault(Path(name).as_posix(), content) != content:
                raise AssignmentError(f"the generator reuses {name}, for two different files")
            if not path.exists() or path.resolve() in replaceable:
                continue
            if not path.is_file() or path.read_bytes() != content:
                raise AssignmentError(
                    f"the generator would overwrite {name}, which is not an input of the hidden "
                    "cases alone. Move that file, or have the generator use another name"
                )
    return files
