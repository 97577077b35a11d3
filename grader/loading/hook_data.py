"""Finds the data files of a teacher's hooks and world, by running them and noting what they open.

`assignment/data_files.py` has already added the paths that are written out in the source.

The files go wherever the scripts go (a kit, Gradescope, a cluster), and a change to one of
them runs the cases again. Where there are hidden cases, a kit gets only the files that public cases
open, and those that no case opened and whose names are written out in the source.
"""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from grader.assignment.scripts import Source
from grader.compare.judging import Judge
from grader.kinds import Kinds
from grader.kinds.base import Recorded, Scripted
from grader.model.assignment import Case, Exercise
from grader.model.listing import Listing
from grader.model.observed import Observed

_watchers: list[set[str]] = []


def attach(exercise: Exercise) -> None:
    """Add the files to the exercise's scripts. The exercise must have its recording."""
    sources = [source for source in exercise.scripts.values() if isinstance(source, Source)]
    if not any("__file__" in source for source in sources):
        return  # Without __file__, they can't find their folder.
    kinds = Kinds(exercise)
    scripts = kinds.scripts
    _ = scripts.originals_are_here  # It opens every data file, so cache it before watching.
    with _opened_files() as public:
        scripts.hook("strategy")  # This imports hooks.py.
        _try_scripts(kinds, exercise.public_cases)
    hidden_cases = [case for case in exercise.cases if case.hidden]
    with _opened_files() as hidden:
        _try_scripts(kinds, hidden_cases)
    for key, source in exercise.scripts.items():
        if isinstance(source, Source):
            folder = source.path.parents[key.count("/")]
            source.data = dict(sorted({**source.data, **_read(folder, public | hidden)}.items()))
            for name in source.data if hidden_cases else ():
                path = os.path.abspath(folder / name)
                is_named = any(_mentions(text, Path(name).name) for text in sources)
                is_named &= all(case.short_name != Path(name).stem for case in hidden_cases)
                if path not in public and (path in hidden or not is_named):
                    source.withheld |= {name}


def _mentions(source: str, file: str) -> bool:
    """Whether a string in the source ends in this file name."""
    return bool(re.search(rf"""["'/\\]{re.escape(file)}["']""", source))


def _try_scripts(kinds: Kinds, cases: Sequence[Case]) -> None:
    """Build each world, and have the hooks judge a right answer and some wrong ones."""
    for kind in kinds.values():
        own = [case for case in cases if case.kind == kind.name]
        if own and isinstance(kind, Scripted):
            list(kind.validate_cases(own))
        recorded = kind.exercise.expected
        own = [case for case in own if case.name in recorded and isinstance(kind, Recorded)]
        for index, case in enumerate(own):
            right, mistakes = recorded[case.name].reference, recorded[case.name].mistakes
            other_case = recorded[own[index - 1].name].reference
            judge = Judge(case, kind.scripts, list(case.arguments))
            for answer in (
                right,
                next(iter(mistakes.values()), other_case),
                _with_wrong_values(right),
            ):
                with suppress(Exception):  # A made-up answer may be one that a hook can't take.
                    judge.judge(right, answer, Listing(""))


def _with_wrong_values(observed: Observed) -> Observed:
    outputs = {
        name: replace(output, content=_different_value(output.content))
        if output.form == "value"
        else output
        for name, output in observed.outputs.items()
    }
    return replace(observed, outputs=outputs)


def _different_value(value: object) -> object:
    """A different value in its JSON form, of the same type where that is easy."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1
    return f"{value}?" if isinstance(value, str) else [value]


def _read(folder: Path, paths: set[str]) -> dict[str, bytes]:
    """Read the files that are in the folder, except libraries. The keys are relative paths."""
    found = {}
    for path in map(Path, paths):
        is_library = "__pycache__" in path.parts or "site-packages" in path.parts
        if path.is_relative_to(folder) and path.is_file() and not is_library:
            found[path.relative_to(folder).as_posix()] = path.read_bytes()
    return found


@contextmanager
def _opened_files() -> Iterator[set[str]]:
    """Collects the absolute paths of the files that this process opens to read."""
    _install_audit_hook()
    _watchers.append(set())
    try:
        yield _watchers[-1]
    finally:
        _watchers.pop()


@cache
def _install_audit_hook() -> None:
    """Python can't remove an audit hook, so there is only ever this one."""

    def note(event: str, args: tuple[Any, ...]) -> None:
        if not _watchers or event not in ("open", "sqlite3.connect"):
            return
        is_written = event == "open" and args[2] & os.O_WRONLY
        if isinstance(args[0], str | bytes | os.PathLike) and not is_written:
            _watchers[-1].add(os.path.abspath(os.fsdecode(args[0])))

    sys.addaudithook(note)
