"""Finds a tolerance so wide that the numbers it applies to are not checked at all."""

from collections.abc import Iterator, Mapping

from grader.common.errors import AssignmentError
from grader.compare import numbers, text
from grader.model import values
from grader.model.assignment import Exercise
from grader.model.observed import Observed, Output


def check(exercise: Exercise, reference: Mapping[str, Observed]) -> None:
    """Raise AssignmentError if 0 would pass for every float that the reference gives."""
    cases = [case for case in exercise.cases if not case.comparison.checker]
    if not any(numbers.has_tolerance(case.comparison) for case in cases):
        return
    largest = 0.0
    for case in cases:
        for output in reference[case.name].outputs.values():
            for number in _floats(output):
                if not numbers.are_near(number, 0.0, case.comparison):
                    return
                largest = max(largest, abs(number))
    if largest:
        raise AssignmentError(
            f"the tolerance lets 0 pass for every float that the reference gives, of which the "
            f"largest is {largest:.3g}. In its place, set `relative_tolerance = 1e-6` in [compare]"
        )


def _floats(output: Output) -> Iterator[complex]:
    if output.form == "value":
        yield from _floats_in(values.decode(output.content))
    elif output.form in ("printed", "file"):
        yield from text.floats_in(text.read(output) or "")


def _floats_in(value: object) -> Iterator[complex]:
    if isinstance(value, float | complex):
        yield value
    elif isinstance(value, values.LibraryValue):
        yield from _floats_in(value.content)
    elif isinstance(value, dict | list | tuple | set | frozenset):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _floats_in(item)
