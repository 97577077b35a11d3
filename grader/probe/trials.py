"""Runs a submission beside the reference on one new input at a time, for `grader hunt`."""

import math
from time import monotonic

from msgspec import Struct, field
from msgspec.structs import replace

from grader.authoring import record
from grader.authoring.examples import Example, ExampleReader
from grader.model.assignment import Exercise, Expected
from grader.model.observed import Observed
from grader.model.results import Verdict
from grader.model.submission import Work
from grader.run.judged import JudgedCase
from grader.run.runner import CaseRunner


class Catch(Struct, frozen=True):
    """An input on which the submission and the reference disagree."""

    example: Example
    expected: Observed
    got: Observed
    judged: JudgedCase = field(default_factory=lambda: JudgedCase({}))  # See `Trials.explained`.


class Budget(Struct, frozen=True):
    """When to stop. A benchmark counts inputs, so that a busy machine gives the same result."""

    seconds: float = math.inf
    inputs: float = math.inf


class TimeIsUp(BaseException):
    """The budget is spent. Hypothesis lets only a BaseException through at once."""


class Trials:
    """Each method takes an example as a strategy makes it: a [[case]] table with its `files`."""

    def __init__(self, runner: CaseRunner, exercise: Exercise, work: Work, budget: Budget) -> None:
        mistaken = record.mistaken_work(exercise)
        self._runner = runner
        self._reader = ExampleReader(exercise)
        self._reference = record.reference_work(exercise)
        self._accepted = [mistaken[name] for name in exercise.accept]
        self._work = work
        self._until = monotonic() + budget.seconds
        self._most_inputs = budget.inputs
        # Both by a case's digest, since many draws come to the same input.
        self._catches: dict[str, Catch | None] = {}
        self._kept_references: dict[str, Observed | None] = {}
        self.compared = 0  # inputs that the reference solved, and the submission was run on

    def attempt(self, made: object) -> Catch | None:
        """The disagreement on this input, if any. One that the reference fails gives none."""
        if len(self._catches) >= self._most_inputs or (self._catches and monotonic() > self._until):
            raise TimeIsUp
        example = self._reader.read(made)
        if example.case.digest not in self._catches:
            self._catches[example.case.digest] = self._compare(example)
        return self._catches[example.case.digest]

    def reference(self, made: object) -> Observed | None:
        """The reference's run, or None if it fails."""
        example = self._reader.read(made)
        if example.case.digest not in self._kept_references:
            self._kept_references[example.case.digest] = self._solve(example)
        return self._kept_references[example.case.digest]

    def give_alike(self, made: object, other: object) -> bool:
        """Whether the reference gives the same on both."""
        first, second = self.reference(made), self.reference(other)
        judge = self._runner.judge_of(self._reader.read(made).case)
        return bool(first and second and judge.alike(first, second))

    def is_repeatable(self, catch: Catch) -> bool:
        """Whether a second run of the reference would pass."""
        again = self._solve(catch.example)
        judge = self._runner.judge_of(catch.example.case)
        return bool(again and judge.judge(catch.expected, again).passed)

    def explained(self, catch: Catch) -> Catch:
        """The catch with the message and the picture that grading would give."""
        case, expected = catch.example.case, Expected(catch.expected)
        got = self._runner.observe(self._work, case, expected, draw=True)
        judged = self._runner.judge(self._work, case, expected, got)
        if judged.verdict is Verdict.PASSED:  # It fails only now and then.
            got, judged = catch.got, self._runner.judge(self._work, case, expected, catch.got)
        return replace(catch, got=got, judged=judged)

    def _solve(self, example: Example) -> Observed | None:
        observed = self._runner.observe(self._reference, example.case)
        return None if record.shortcoming(self._runner, example.case, observed) else observed

    def _compare(self, example: Example) -> Catch | None:
        runner, case = self._runner, example.case
        expected = self._solve(example)
        if not expected:
            return None
        self.compared += 1
        got = runner.observe(self._work, case, Expected(expected))
        if runner.judge_of(case).judge(expected, got).passed:
            return None
        for work in self._accepted:
            reading = runner.observe(work, case, Expected(expected))
            if not reading.failure and runner.judge_of(case).judge(reading, got).passed:
                return None
        return Catch(example, expected, got)
