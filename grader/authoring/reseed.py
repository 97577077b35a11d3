"""Replaces an assignment's hidden cases with new ones, made from a TA's own seed."""

import random
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import tomlkit

from grader.assignment import cases, loading, scripts
from grader.authoring import record
from grader.authoring.examples import Example
from grader.common import text, values
from grader.common.disk import write_files
from grader.common.errors import AssignmentError
from grader.engine.config import GradingConfig
from grader.engine.examiner import Examiner


def generate(config: GradingConfig, seed: str) -> list[Example]:
    assignment = config.assignment
    reference = loading.reference_source(assignment)
    name = loading.settings(assignment.folder).generator
    if not name or not (assignment.folder / name).is_file():
        raise AssignmentError(f"{assignment.name} has no `generator` file to make cases with")
    loaded = scripts.Scripts(scripts.gather(assignment.folder / name))
    with closing(Examiner(config)) as examiner, loaded.blamed():

        def solve(made: object) -> tuple[object, dict[str, bytes]]:
            attempt = examiner.attempt(reference, Example.parse(made, assignment).case)
            if problem := record.shortcoming(attempt):
                raise AssignmentError(f"the reference fails a generated case: {problem}")
            return values.decode(attempt.reading.value), dict(attempt.reading.files)

        made = loaded.module(Path(name).stem).hidden_cases(random.Random(seed), solve)
        examples = [Example.parse({**table, "hidden": True}, assignment) for table in made]
        for example in examples:  # Before anything is replaced.
            solve({**example.table, "files": example.files})
    return examples


def replace_hidden(folder: Path, examples: list[Example]) -> None:
    """Rewrite the [[case]] tables, and keep the rest of assignment.toml as it was typed."""
    config = folder / loading.CONFIG
    document: Any = tomlkit.parse(text.decode(config.read_bytes()))
    tables = document["case"].unwrap()
    public = [table for table in tables if not table.get("hidden")]
    new_files = {name: content for example in examples for name, content in example.files.items()}
    names = [table["name"] for table in public + [example.table for example in examples]]
    clashes = {name for name in names if names.count(name) > 1}
    if clashes := clashes | set(_inputs(public)).intersection(new_files):
        raise AssignmentError(f"the generator reuses {text.listing(sorted(clashes))}")

    for index in reversed([n for n, table in enumerate(tables) if table.get("hidden")]):
        del document["case"][index]
    added = "".join(f"\n{case_toml(example.table)}" for example in examples)
    write_files(folder, new_files)
    config.write_text(tomlkit.dumps(document).rstrip() + "\n" + added, "utf-8", newline="\n")


def case_toml(table: dict[str, Any]) -> str:
    lines = (f"{key} = {_inline(value)}\n" for key, value in table.items())
    return "[[case]]\n" + "".join(lines)


def _inline(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{tomlkit.key(k).as_string()} = {_inline(v)}" for k, v in value.items())
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return str(tomlkit.item(value).as_string())


def _inputs(node: object) -> Iterator[str]:
    """The paths of the files that some [[case]] tables read."""
    if isinstance(node, list):
        for item in node:
            yield from _inputs(item)
    elif isinstance(node, dict) and "name" in node:
        yield from _inputs(node.get("args", [{"input": node.get("input")}]))
    elif (file := cases.file_argument(node)) and file[0] == "input":
        yield file[1]
