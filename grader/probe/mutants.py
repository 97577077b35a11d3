"""Runs the reference's mutants on the cases, for `grader verify --mutants`.

A case kills a mutant that fails it. If a mutant survives, a student with that bug gets full marks.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

import tomlkit
from msgspec import Struct
from msgspec.structs import replace

from grader.assignment import mistakes, schema
from grader.assignment.mutations import Mutant, is_marked, mutants_of
from grader.authoring import record
from grader.common.errors import GraderError
from grader.kinds import Kinds
from grader.loading import load as loading
from grader.model.assignment import Case, Exercise, Expected
from grader.model.listing import Listing, Place
from grader.run.config import GradingConfig
from grader.run.pool import LocalWorkers
from grader.run.runner import CaseRunner
from grader.run.tasks import Task

# Many mutants loop forever, so the timeout is ten times the reference's time plus a grace period.
_SLOWDOWN = 10
_GRACE_SECONDS = 0.25


class Plan(Struct):
    """The mutants of one exercise, split by whether the teacher has marked them as equivalent."""

    to_run: list[Mutant]
    equivalent: list[Mutant]
    unused_marks: list[schema.Equivalent]


class Outcomes(Struct):
    """The results of the mutants that were run. Those in no list failed a public case."""

    survivors: list[Mutant] = []
    caught_only_by_hidden: list[Mutant] = []
    # Mutants that got no verdict, such as when a checker raised, each with the error.
    errors: list[tuple[Mutant, str]] = []


def plan(exercise: Exercise) -> Plan:
    """Make the mutants, and set aside those that an [[equivalent]] table names."""
    kinds = Kinds(exercise)
    runs_as_main = any(kinds[case.kind].runs_as_main for case in exercise.cases)
    reference = record.reference_work(exercise)
    python = record.as_python(reference)
    mutants = mutants_of(python, runs_as_main=runs_as_main)
    if reference.cells:
        mutants = list(_in_notebook(mutants, python, reference.source))
    marks = _read_marks(exercise)
    found = Plan([], [], [mark for mark in marks if not any(is_marked(m, mark) for m in mutants)])
    for mutant in mutants:
        if any(is_marked(mutant, mark) for mark in marks):
            found.equivalent.append(mutant)
        else:
            found.to_run.append(mutant)
    return found


def _in_notebook(mutants: list[Mutant], python: str, cells: str) -> Iterator[Mutant]:
    """Move each change from a notebook's translation to its cells. Magics are not mutated."""
    translated, written = python.split("\n"), cells.split("\n")
    for mutant in mutants:
        lines, first = mutant.source.split("\n"), mutant.number - 1
        from_end = zip(lines[:first:-1], translated[:first:-1], strict=False)
        same_at_end = len(list(takewhile(lambda pair: pair[0] == pair[1], from_end)))
        if translated[first:-same_at_end] == written[first:-same_at_end]:
            changed = [*written[:first], *lines[first:-same_at_end], *written[-same_at_end:]]
            yield replace(mutant, source="\n".join(changed))


def run(
    mutants: list[Mutant],
    exercise: Exercise,
    config: GradingConfig,
    jobs: int | None,
    advance: record.Advance = lambda _: None,
) -> Outcomes:
    """Run each mutant until a case fails. `exercise` holds the reference's fresh runs."""
    exercises = tuple(
        exercise if each.prefix == exercise.prefix else each for each in config.assignment.exercises
    )
    config = replace(config, assignment=replace(config.assignment, exercises=exercises))
    reference = record.reference_work(exercise)
    hidden = {case.name for case in exercise.cases if case.hidden}
    kills: Counter[tuple[str, str]] = Counter()  # by the mutant's function, and the case
    owners: dict[Task[_Kill], Mutant] = {}

    def trials() -> Iterator[_Trial]:
        """Lazy, so that each trial orders its cases by the kills so far."""
        for mutant in mutants:
            order = _likeliest_first(exercise, mutant, kills)
            trial = _Trial(reference.edited(mutant.source), order)
            owners[trial] = mutant
            yield trial

    outcomes = Outcomes()
    with LocalWorkers(record.without_rules(config), jobs) as workers:
        for trial, (kill,) in workers.run(trials()):
            mutant = owners.pop(trial)
            kills[mutant.inside, kill.case] += 1
            if kill.error:
                outcomes.errors.append((mutant, kill.error))
            elif not kill.case:
                outcomes.survivors.append(mutant)
            elif kill.case in hidden and exercise.public_cases:
                outcomes.caught_only_by_hidden.append(mutant)
            advance(1)
    outcomes.survivors.sort(key=mutants.index)
    outcomes.caught_only_by_hidden.sort(key=mutants.index)
    return outcomes


def quote(mutants: list[Mutant], exercise: Exercise) -> str:
    """Each changed line once, with its place and all that it was changed to."""
    reference = record.reference_work(exercise)
    listing = Listing(reference.source, {}, reference.cells)
    changes: dict[tuple[int, str], list[str]] = {}
    for mutant in mutants:
        changes.setdefault((mutant.number, mutant.line), []).append(mutant.becomes)
    lines = []
    for (number, line), becomes in changes.items():
        lines += [f"{listing.name(Place(line=number))}:", f"  - {line}"]
        lines += [f"  + {each}" for each in becomes]
    return "\n".join(lines)


def mark_for(mutant: Mutant) -> str:
    """The [[equivalent]] table for this mutant, with `why` left for the teacher to fill in."""
    table = {"line": mutant.line, "becomes": [mutant.becomes], "why": ""}
    if mutant.inside:
        table = {"inside": mutant.inside, **table}
    return f"[[equivalent]]\n{tomlkit.dumps(table)}".rstrip()


def _read_marks(exercise: Exercise) -> list[schema.Equivalent]:
    name = loading.settings(exercise.folder).mistakes
    return mistakes.read_equivalents(exercise.folder / name) if name else []


def _likeliest_first(
    exercise: Exercise, mutant: Mutant, kills: Counter[tuple[str, str]]
) -> tuple[str, ...]:
    """Public cases first; of those, the quick ones that killed mutants of the same function."""

    def rank(case: Case) -> tuple[bool, float]:
        cost = 0.01 + exercise.expected[case.name].reference.seconds
        return case.hidden, cost / (1 + kills[mutant.inside, case.name])

    return tuple(case.name for case in sorted(exercise.cases, key=rank))


class _Kill(Struct, frozen=True):
    """The first case that a mutant failed, if any; or else why some case gave it no verdict."""

    case: str = ""
    error: str = ""


class _Trial(Task[_Kill], frozen=True):
    """Runs a mutant on the cases in their order, and stops at the first that it fails."""

    def perform(self, runner: CaseRunner) -> list[_Kill]:
        by_name = {case.name: case for case in runner.config.assignment.cases}
        error = ""
        for case in map(by_name.__getitem__, self.cases):
            try:
                if not self._passes(runner, case):
                    return [_Kill(case.name)]
            except GraderError as failure:
                error = f"{case.name}: {failure}"
            except Exception as failure:
                error = f"{case.name}: {runner.kind_of(case).scripts.describe(failure)}"
        return [_Kill(error=error)]

    def _passes(self, runner: CaseRunner, case: Case) -> bool:
        reference = runner.kind_of(case).exercise.expected[case.name].reference
        seconds = min(case.limits.seconds, _GRACE_SECONDS + _SLOWDOWN * reference.seconds)
        limited = replace(case, limits=replace(case.limits, seconds=seconds))
        observed = runner.observe(self.work, limited, Expected(reference))
        return runner.judge_of(case).judge(reference, observed).passed
