"""Runs a submission and the reference on one generated input at a time, for `grader hunt`."""

import math
from time import monotonic

from msgspec import Struct, field
from msgspec.structs import replace

from grader.authoring import record
from grader.authoring.case_tables import Example, ExampleParser
from grader.model.assignment import REFERENCE, Exercise, Expected
from grader.model.judged import JudgedCase
from grader.model.judgement import Verdict
from grader.model.observed import Observed
from grader.model.submission import Work
from grader.run.runner import CaseRunner, Failure


class Counterexample(Struct, frozen=True):
    """An input on which the submission and the reference disagree."""

    example: Example
    expected: Observed
    got: Observed
    judged: JudgedCase = field(default_factory=lambda: JudgedCase({}))  # See `Trials.explained`.


class Budget(Struct, frozen=True):
    """When to stop. A benchmark counts inputs, so that a busy machine gives the same result."""

    seconds: float = math.inf
    inputs: float = math.inf


class BudgetExhausted(BaseException):
    """Ends the hunt. It is a BaseException, so that Hypothesis doesn't found it."""


class Trials:
    """Each method takes an example as a strategy makes it: a [[case]] table with its `files`."""

    def __init__(self, runner: CaseRunner, exercise: Exercise, work: Work, budget: Budget) -> None:
        mistaken = record.mistaken_work(exercise)
        self._runner = runner
        self._parser = ExampleParser(exercise)
        self._reference = record.reference_work(exercise)
        self._accepted = [mistaken[name] for name in exercise.accept]
        self._work = work
        self._deadline = monotonic() + budget.seconds
        self._max_inputs = budget.inputs
        # Caches by the case's digest, since many draws give the same input.
        self._results: dict[str, Counterexample | None] = {}
        self._references: dict[str, Observed | None] = {}
        self.compared = 0  # inputs that the reference solved, and the submission was run on

    def attempt(self, raw: object) -> Counterexample | None:
        """The disagreement on this input, if any. An input that the reference fails is skipped."""
        if len(self._results) >= self._max_inputs or (
            self._results and monotonic() > self._deadline
        ):
            raise BudgetExhausted
        example = self._parser.parse(raw)
        if example.case.digest not in self._results:
            self._results[example.case.digest] = self._compare(example)
        return self._results[example.case.digest]

    def reference(self, raw: object) -> Observed | None:
        """The reference's run, or None if it fails."""
        example = self._parser.parse(raw)
        if example.case.digest not in self._references:
            self._references[example.case.digest] = self._solve(example)
        return self._references[example.case.digest]

    def have_same_result(self, raw: object, other: object) -> bool:
        """Whether the reference gives the same result on both inputs."""
        first, second = self.reference(raw), self.reference(other)
        judge = self._runner.judge_of(self._parser.parse(raw).case)
        return bool(first and second and judge.alike(first, second))

    def is_repeatable(self, found: Counterexample) -> bool:
        """Whether a second run of the reference would pass."""
        again = self._solve(found.example)
        judge = self._runner.judge_of(found.example.case)
        return bool(again and judge.judge(found.expected, again).passed)

    def explained(self, found: Counterexample) -> Counterexample:
        """The counterexample with the message and the picture that grading would give."""
        case, expected = found.example.case, Expected(found.expected)
        got = self._runner.observe(self._work, case, expected, draw=True)
        judged = self._runner.judge(self._work, case, expected, got)
        if judged.verdict is Verdict.PASSED:  # The failure is flaky, so keep the first run.
            got, judged = found.got, self._runner.judge(self._work, case, expected, found.got)
        failure = Failure(case, expected, judged.result())
        (result,) = self._runner.explain(self._work, [failure], with_replay=False)
        return replace(found, got=got, judged=replace(judged, results={REFERENCE: result}))

    def _solve(self, example: Example) -> Observed | None:
        observed = self._runner.observe(self._reference, example.case)
        return None if record.validate_reference(self._runner, example.case, observed) else observed

    def _compare(self, example: Example) -> Counterexample | None:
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
        return Counterexample(example, expected, got)
