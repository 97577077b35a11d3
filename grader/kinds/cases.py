"""Builds a `Case` from a [[case]] table, with the kind that claims the table."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from grader.assignment import fingerprint, schema
from grader.assignment.case_files import CaseFiles
from grader.common.errors import AssignmentError
from grader.kinds.base import Built, Kind
from grader.model.assignment import Case, Comparison, Exercise


def build_case(
    written: Mapping[str, Any],
    kinds: Mapping[str, Kind],
    settings: schema.ExerciseFile,
    made_files: Mapping[str, bytes] | None = None,
) -> Case:
    """`made_files` are inputs that a strategy or a generator made, and that are not on the disk."""
    label = f"case {written['name']!r}" if "name" in written else "a case"
    kind = _find_kind(written, kinds, label)
    table = schema.validate(kind.CaseKeys, written, inside=label)
    exercise = kind.exercise
    files = CaseFiles(exercise.folder, made_files)
    try:
        for path in table.inputs:
            files.add_input(path)
        for path in table.outputs:
            files.add_output(path)
        built = kind.build(table, files)
        points = _points(table, settings)
    except AssignmentError as error:
        raise AssignmentError(f"{label}: {error}") from None
    comparison = _comparison(table, settings)
    return Case(
        name=exercise.qualified(table.name),
        kind=kind.name,
        details=built.details,
        size=_size(table, built, files),
        digest=built.digest or _digest(exercise, table, comparison, built, files),
        run_digest=built.run_digest,
        limits=replace(exercise.limits, **table.limits),
        comparison=comparison,
        inputs=files.inputs,
        outputs=tuple(files.outputs),
        stdin=table.stdin,
        argv=tuple(table.argv),
        points=points,
        hidden=table.hidden,
        group=table.group,
        about=" ".join(table.about.split()),
        exercise=exercise.prefix,
        arguments=built.arguments,
        libraries=built.libraries,
        required_names=tuple(built.required_names),
        further_files=tuple(built.further_files),
    )


def _digest(
    exercise: Exercise, table: schema.Case, comparison: Comparison, built: Built, files: CaseFiles
) -> str:
    """A hash of everything that decides the reference's result. Recordings store it."""
    given = built.given
    recursive = exercise.rules.recursive
    # These options decide what is observed, so a change to one needs a new recording.
    options = comparison.printed, comparison.prompts, comparison.exit_status, comparison.checker
    if table.stdin is not None or table.argv or recursive or options != (None, False, True, ""):
        given = given, table.stdin, table.argv, recursive, options
    return fingerprint.of_case(
        built.function, exercise.provides, built.scripts, given, files.outputs, files.inputs
    )


def _find_kind(written: Mapping[str, Any], kinds: Mapping[str, Kind], label: str) -> Kind:
    for kind in kinds.values():
        if kind.claims(written):
            return kind
    # A misspelt key is the likeliest reason, and checking the table names it.
    schema.validate(schema.Case, written, inside=label)
    raise AssignmentError(
        f"{label} doesn't say what to run. Give it `code`, or `stdin` or `argv` for a program; "
        "or name a `function` or a `world` at the top"
    )


def _points(table: schema.Case, settings: schema.ExerciseFile) -> Decimal:
    """The case's own, or else its group's, or else 1."""
    if table.group and settings.group and table.group not in settings.group:
        raise AssignmentError(f"there is no [group.{table.group}]")
    if table.points is not None:
        return table.points
    group = settings.group.get(table.group)
    if group and group.points is not None:
        return group.points
    return Decimal(1)


def _comparison(table: schema.Case, settings: schema.ExerciseFile) -> Comparison:
    """A case's `compare` overrides the exercise's, which overrides the top-level keys."""
    top_level: dict[str, Any] = {"tolerance": settings.tolerance, "labels": tuple(settings.labels)}
    return Comparison(**top_level | settings.compare | table.compare)


def _size(table: schema.Case, built: Built, files: CaseFiles) -> int:
    """The length of all the input. It is the same for all of a teacher's tests."""
    typed = len(repr(built.given)) + len(table.stdin or "") + sum(map(len, table.argv))
    return typed + sum(map(len, files.inputs.values()))
