"""Turns a [[case]] table into a case, by way of the kind that claims it."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from grader.assignment import schema
from grader.assignment.case_files import CaseFiles
from grader.common.errors import AssignmentError
from grader.kinds.base import Kind
from grader.model.assignment import Case, Comparison


def build_case(
    written: Mapping[str, Any],
    kinds: Mapping[str, Kind],
    settings: schema.ExerciseFile,
    made_files: Mapping[str, bytes] | None = None,
) -> Case:
    """`made_files` are inputs that a strategy or a generator made, and that are not on the disk."""
    label = f"case {written['name']!r}" if "name" in written else "a case"
    kind = _claimant(written, kinds, label)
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
    own_limits = table.limits.as_written() if table.limits else {}
    return Case(
        name=exercise.qualified(table.name),
        kind=kind.name,
        details=built.details,
        digest=kind.digest(table, comparison, built, files),
        run_digest=built.run_digest,
        limits=replace(exercise.limits, **own_limits),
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
    )


def _claimant(written: Mapping[str, Any], kinds: Mapping[str, Kind], label: str) -> Kind:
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
    """The case's own `compare` is laid over the exercise's."""
    options: dict[str, Any] = {}
    for compare in settings.compare, table.compare:
        if compare:
            options |= compare.as_written()
    defaults = Comparison(tolerance=settings.tolerance, labels=tuple(settings.labels))
    return replace(defaults, **options)
