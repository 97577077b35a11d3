"""Is an assignment sound? Its reference passes, and its public cases catch its known mistakes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from grader.assignment import recording
from grader.assignment.model import Assignment, Expected
from grader.authoring import record
from grader.common import text
from grader.engine.examiner import Attempt
from grader.engine.graded import REFERENCE
from grader.judge.result import agree

SPARE = 0.5  # A reference that needs more of the limit leaves none for a plainer solution.


@dataclass(frozen=True)
class Findings:
    problems: list[str]
    warnings: list[str]
    caught_by: dict[str, list[str]]  # for each known mistake, the public cases that catch it
    slowest: float


def verify(
    assignment: Assignment, attempts: record.Attempts, again: dict[str, Attempt], limit: float
) -> Findings:
    """`again` is a second run of the reference, under the course's rules."""
    first = attempts[REFERENCE]
    seconds = {name: min(first[name].run.seconds, again[name].run.seconds) for name in first}
    slowest = max(seconds.values())
    problems = [
        f"the reference fails {case.name}: {problem}"
        for case in assignment.cases
        if (problem := record.shortcoming(first[case.name]) or record.shortcoming(again[case.name]))
    ]
    if problems:
        return Findings(problems, [], {}, slowest)

    for case in assignment.cases:
        if seconds[case.name] > SPARE * limit:
            took = f"{seconds[case.name]:.2f} s on {case.name}"
            problems.append(f"the reference takes {took}, over half of the {limit:g} s limit")
        if not agree(assignment, first[case.name].reading, again[case.name].reading):
            problems.append(f"the reference gives different results on two runs of {case.name}")
    fresh = record.with_expected(assignment, attempts)
    problems += _against_recording(fresh)
    caught_by = {
        name: [
            case.name for case in fresh.public_cases if name in fresh.expected[case.name].mistakes
        ]
        for name in fresh.hints
    }
    problems += [
        f"no public case catches the mistake {name}"
        for name, cases in caught_by.items()
        if not cases and name not in fresh.accept
    ]
    return Findings(problems, [*_twins(fresh, caught_by), *_weaknesses(fresh)], caught_by, slowest)


def _against_recording(fresh: Assignment) -> list[str]:
    try:
        recorded = recording.attach(fresh).expected
    except recording.StaleError as stale:
        return [str(stale)]
    differing = [
        name for name, now in fresh.expected.items() if not _alike(fresh, recorded[name], now)
    ]
    advice = f"Run: grader record {fresh.folder}"
    return (
        [f"the recording is wrong for {text.listing(differing, 5)}. {advice}"] if differing else []
    )


def _alike(assignment: Assignment, one: Expected, other: Expected) -> bool:
    return (
        agree(assignment, one.reference, other.reference)
        and one.mistakes.keys() == other.mistakes.keys()
        and all(agree(assignment, r, other.mistakes[name]) for name, r in one.mistakes.items())
    )


def _twins(fresh: Assignment, caught_by: dict[str, list[str]]) -> Iterator[str]:
    for one, other in combinations(caught_by, 2):
        readings = (fresh.expected[case].mistakes for case in caught_by[one])
        same_cases = caught_by[one] == caught_by[other] != []
        if same_cases and all(agree(fresh, given[one], given[other]) for given in readings):
            yield f"no public case tells {one} from {other}, so neither hint is ever given"


def _weaknesses(fresh: Assignment) -> Iterator[str]:
    expected = fresh.expected.values()
    value_counts = fresh.value_share or not any(each.reference.files for each in expected)
    if fresh.function and value_counts and all(each.reference.value is None for each in expected):
        yield "the reference returns only None, so a function that does nothing earns points"
    for name in fresh.accept:
        if any(each.mistakes[name].failure for each in expected if name in each.mistakes):
            yield f"{name} gives no result on some cases, and accepting it won't pass those"
