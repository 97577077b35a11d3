"""Looks for the smallest input on which a submission and the reference disagree."""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from time import monotonic

import hypothesis
from hypothesis.configuration import set_hypothesis_home_dir

from grader.assignment.model import REFERENCE, Expected
from grader.assignment.scripts import Scripts
from grader.authoring import record
from grader.authoring.examples import Example, ExampleReader
from grader.common import pixels
from grader.common.errors import AssignmentError, GraderError
from grader.common.observed import Observed
from grader.common.results import Verdict
from grader.compare import picture
from grader.compare.judging import written_out
from grader.engine import loading
from grader.engine.config import GradingConfig
from grader.engine.judged import JudgedCase
from grader.engine.runner import CaseRunner
from grader.intake.submission import Work


@dataclass(frozen=True)
class Catch:
    """An input on which the submission and the reference disagree."""

    example: Example
    expected: Observed
    got: Observed
    judged: JudgedCase


@dataclass
class Hunt:
    catch: Catch | None = None
    tried: int = 0
    unusable: int = 0  # inputs that the reference itself fails
    shrunk: bool = False  # False if time ran out first


class _Stop(BaseException):
    """Hypothesis lets only this kind of exception through at once."""


class _DisagreementError(Exception):
    pass


def hunt(config: GradingConfig, work: Work, *, seed: int, seconds: float) -> Hunt:
    scripts = Scripts(loading.only_exercise(config.assignment).scripts)
    with scripts.blamed():
        if not (make_strategy := scripts.hook("strategy")):
            raise AssignmentError(
                "hunting needs a function `strategy()` in the assignment's hooks.py"
            )
        strategy, simpler = make_strategy(), scripts.hook("simpler")
    with closing(CaseRunner(config)) as runner, tempfile.TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)
        hunter = _Hunter(runner, work, monotonic() + seconds)

        @hypothesis.seed(seed)
        @hypothesis.settings(
            max_examples=10**9,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate, *([] if simpler else [hypothesis.Phase.shrink])],
            report_multiple_bugs=False,
            suppress_health_check=list(hypothesis.HealthCheck),
            verbosity=hypothesis.Verbosity.quiet,
        )
        @hypothesis.given(strategy)
        def agrees_with_the_reference(made: object) -> None:
            hunter.probe(made)

        with suppress(_Stop), scripts.blamed():
            with suppress(_DisagreementError):
                agrees_with_the_reference()
            while simpler and hunter.take_a_step(simpler):
                pass
            hunter.progress.shrunk = True
        set_hypothesis_home_dir(None)
        return hunter.finish()


class _Hunter:
    def __init__(self, runner: CaseRunner, work: Work, until: float) -> None:
        exercise = loading.only_exercise(runner.config.assignment)
        mistaken = record.mistaken_work(exercise)
        self._runner = runner
        self._reader = ExampleReader(exercise)
        self._reference = record.reference_work(exercise)
        self._accepted = [mistaken[name] for name in exercise.accept]
        self._work = work
        self._until = until
        self._seen: dict[str, Catch | None] = {}  # Many draws come to the same input.
        self._caught: object = None
        self._failure: Exception | None = None
        self.progress = Hunt()

    def probe(self, made: object) -> None:
        if monotonic() > self._until and self.progress.tried:
            raise _Stop
        try:
            example = self._reader.read(made)
            if example.case.digest not in self._seen:
                self._seen[example.case.digest] = self._try(example)
        except Exception as error:  # It must not be shrunk as if it were the student's.
            self._failure = error
            raise _Stop from None
        if catch := self._seen[example.case.digest]:
            # After a catch only simpler inputs are tried, so the latest is the best.
            self.progress.catch, self._caught = catch, made
            raise _DisagreementError

    def take_a_step(self, simpler: Callable[[object], Iterable[object]]) -> bool:
        """Move on to the first of the teacher's simpler inputs that fails too, if one does."""
        try:
            for made in simpler(self._caught) if self.progress.catch else ():
                self.probe(made)
        except _DisagreementError:
            return True
        return False

    def finish(self) -> Hunt:
        if isinstance(self._failure, AssignmentError | GraderError):
            raise self._failure
        if self._failure:
            raise GraderError(f"{type(self._failure).__name__}: {self._failure}")
        if self.progress.unusable == self.progress.tried:
            raise AssignmentError("the reference fails on every input that the strategy gives")
        if not (catch := self.progress.catch):
            return self.progress
        case, expected = catch.example.case, Expected(catch.expected)
        got = self._runner.observe(self._work, case, expected, draw=True)
        judged = self._runner.judge(self._work, case, expected, got)
        if judged.verdict is Verdict.PASSED:  # It fails only now and then.
            got, judged = catch.got, self._runner.judge(self._work, case, expected, catch.got)
        return replace(self.progress, catch=replace(catch, got=got, judged=judged))

    def _try(self, example: Example) -> Catch | None:
        self.progress.tried += 1
        runner, case = self._runner, example.case
        expected = runner.observe(self._reference, case)
        if record.shortcoming(runner, case, expected):
            self.progress.unusable += 1
            return None
        got = runner.observe(self._work, case, Expected(expected))
        if runner.judge_of(case).judge(expected, got).passed:
            return None
        for work in self._accepted:
            reading = runner.observe(work, case, Expected(expected))
            if not reading.failure and runner.judge_of(case).judge(reading, got).passed:
                return None
        return Catch(example, expected, got, JudgedCase({}))


def evidence(catch: Catch) -> dict[str, bytes]:
    """The files that show a catch: the input, both results and the picture."""
    judgement = catch.judged.judgements[REFERENCE]
    files = {**catch.example.files, "case.txt": f"{catch.example.table!r}\n".encode()}
    files["verdict.txt"] = f"{judgement.verdict}\n{judgement.message}\n".encode()
    for side, observed in ("expected", catch.expected), ("got", catch.got):
        files[f"{side}.txt"] = f"{_outcome(observed)}\n".encode(errors="backslashreplace")
        files |= {f"{side}/{name}": content for name, content in observed.files.items()}
    drawn = catch.judged.pictures.get(judgement.picture_name) or _same_images(catch)
    if drawn:
        files["picture.png"] = drawn
    return files


def _outcome(observed: Observed) -> str:
    if observed.judgement:
        return f"{observed.judgement.verdict}: {observed.judgement.message}"
    outputs = [output for output in observed.outputs.values() if output.form != "file"]
    return "\n".join(map(written_out, outputs))


def _same_images(catch: Catch) -> bytes | None:
    """Where only the value is wrong, or there is no result, the expected image still helps."""
    for name, content in catch.expected.files.items():
        if content.startswith(pixels.SIGNATURE):
            if not catch.judged.judgements[REFERENCE].parts.get(name):
                return content
            image = pixels.decode(content)
            return picture.side_by_side(image, image)
    return None
