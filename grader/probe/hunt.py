"""Looks for a small input on which a submission and the reference disagree, for `grader hunt`.

The inputs come from the teacher's `strategy()`, or else are inferred from the cases.
"""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from itertools import chain
from random import Random
from typing import Any

from msgspec import Struct

from grader.assignment.scripts import Scripts
from grader.common import pixels
from grader.common.errors import AssignmentError, GraderError
from grader.compare import picture
from grader.compare.judging import format_output
from grader.model.assignment import Exercise
from grader.model.observed import Observed
from grader.model.submission import Work
from grader.probe.inference.domain import Domain, Variant
from grader.probe.inference.false_positives import difference_may_be_harmless, input_may_be_invalid
from grader.probe.trials import Budget, BudgetExhausted, Counterexample, Trials
from grader.report.wording import verdict_name
from grader.run.config import GradingConfig
from grader.run.runner import CaseRunner

_RESERVED_NAMES = (
    "case.txt",
    "verdict.txt",
    "expected.txt",
    "got.txt",
    "picture.png",
    "expected",
    "got",
)


class Hunt(Struct):
    """The outcome of a hunt."""

    catch: Counterexample | None = None  # the smallest so far
    tried: int = 0
    finished: bool = False  # False if time ran out first
    has_cut_files: bool = False  # so that it may break a rule of the statement
    inferred: bool = False
    shows_a_hidden_case: bool = False


class NothingToVaryError(AssignmentError):
    """The exercise has no strategy, and no other input can be inferred from its cases."""


class _Abort(BaseException):
    """Carries the grader's own failure past Hypothesis, which would shrink it as the student's."""


class _DisagreementError(Exception):
    """Tells Hypothesis that an example fails."""


def hunt(
    config: GradingConfig, exercise: Exercise, work: Work, *, seed: int, budget: Budget
) -> Hunt:
    scripts = Scripts(exercise.scripts)
    with scripts.as_assignment_errors():
        found = Hunt(inferred=not scripts.hook("strategy"))
    with closing(CaseRunner(config)) as runner:
        trials = Trials(runner, exercise, work, budget)
        with suppress(BudgetExhausted):
            if found.inferred:
                _vary_cases(exercise, trials, seed, found)
            else:
                _follow_strategy(scripts, trials, seed, found)
            found.finished = True
        if not trials.compared:
            raise AssignmentError("the reference fails on every input that was tried")
        found.tried = trials.compared
        if found.catch:
            found.catch = trials.explained(found.catch)
    return found


def _follow_strategy(scripts: Scripts, trials: Trials, seed: int, found: Hunt) -> None:
    import hypothesis
    from hypothesis.configuration import set_hypothesis_home_dir

    make_strategy: Any = scripts.hook("strategy")
    simpler: Callable[[object], Iterable[object]] | None = scripts.hook("simpler")
    phases = [hypothesis.Phase.generate]
    if not simpler:
        phases.append(hypothesis.Phase.shrink)
    caught: object = None

    def fails(example: object) -> bool:
        nonlocal caught
        try:
            catch = trials.attempt(example)
        except Exception as error:
            raise _Abort from error
        if catch:  # After a failure only smaller inputs are tried, so keep the latest.
            found.catch, caught = catch, example
        return bool(catch)

    with scripts.as_assignment_errors():
        strategy = make_strategy()

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=10**9,
        database=None,
        deadline=None,
        phases=phases,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def agrees_with_the_reference(example: object) -> None:
        if fails(example):
            raise _DisagreementError

    with tempfile.TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)
        try:
            with scripts.as_assignment_errors():
                with suppress(_DisagreementError):
                    agrees_with_the_reference()
                while simpler and found.catch and any(map(fails, simpler(caught))):
                    pass
        except _Abort as abort:
            error = abort.__cause__
            if isinstance(error, AssignmentError | GraderError):
                raise error from None
            raise GraderError(f"{type(error).__name__}: {error}") from None
        finally:
            set_hypothesis_home_dir(None)


def _vary_cases(exercise: Exercise, trials: Trials, seed: int, found: Hunt) -> None:
    """Try the cases themselves, and then inputs like them. Shrink the first that fails."""
    domain = Domain(exercise)

    def fails(variant: Variant, is_a_case: bool = False) -> bool:
        catch = trials.attempt(variant.table)
        if not catch:
            return False
        if found.catch and catch.got.failure != found.catch.got.failure:
            return False  # A shrunk input has to fail in the same way.
        if not is_a_case and not found.catch and difference_may_be_harmless(variant, catch):
            return False
        if not is_a_case and input_may_be_invalid(variant, catch, domain.cases, trials):
            return False
        found.catch, found.shows_a_hidden_case = catch, variant.shows_a_hidden_case
        found.has_cut_files = bool(variant.cut_files)
        return True

    failing = next((case for case in domain.cases if fails(case, is_a_case=True)), None)
    if not failing and not any(domain.draws(Random(seed))):
        raise NothingToVaryError(
            f"no other input can be inferred from the cases of {exercise.folder.name}. Add cases "
            "that differ in their values, or write a function `strategy()` in its hooks.py"
        )
    if not failing:
        failing = next(filter(fails, domain.draws(Random(seed))), None)
    while failing:
        # Files are cut first, since every run is quicker once they are small.
        failing = next(filter(fails, chain(domain.cut(failing), domain.shrink(failing))), None)


def evidence(catch: Counterexample) -> dict[str, bytes]:
    """The files that show a counterexample: the input, both results and the picture."""
    result = catch.judged.result()
    files = {}
    made = catch.example.files
    others = {n: each for n, each in catch.example.case.inputs.items() if each not in made.values()}
    for name, content in (others | made).items():
        if name.partition("/")[0] in _RESERVED_NAMES:
            name = f"input/{name}"
        if not name.endswith("/"):
            files[name] = content
    files["case.txt"] = f"{catch.example.table!r}\n".encode()
    lines = verdict_name(result.verdict), result.input, result.message
    files["verdict.txt"] = "".join(f"{line}\n" for line in lines if line).encode()
    for side, observed in ("expected", catch.expected), ("got", catch.got):
        files[f"{side}.txt"] = f"{_outcome(observed)}\n".encode(errors="backslashreplace")
        files |= {f"{side}/{name}": content for name, content in observed.files.items()}
    drawn = catch.judged.pictures.get(result.picture) or _expected_image(catch)
    if drawn:
        files["picture.png"] = drawn
    return files


def _outcome(observed: Observed) -> str:
    if observed.judgement:
        return f"{verdict_name(observed.judgement.verdict)}: {observed.judgement.message}"
    outputs = [output for output in observed.outputs.values() if output.form != "file"]
    return "\n".join(map(format_output, outputs))


def _expected_image(catch: Counterexample) -> bytes | None:
    """The expected image, which helps even if only the value is wrong or there is no result."""
    for name, content in catch.expected.files.items():
        if content.startswith(pixels.SIGNATURE):
            if not catch.judged.result().parts.get(name):
                return content
            image = pixels.decode(content)
            return picture.side_by_side(image, image)
    return None
