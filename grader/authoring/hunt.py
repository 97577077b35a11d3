"""Looks for the smallest input on which a submission and the reference disagree."""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from time import monotonic

import hypothesis
from hypothesis.configuration import set_hypothesis_home_dir

from grader.assignment.model import Assignment, Expected
from grader.assignment.scripts import Scripts
from grader.authoring import record
from grader.authoring.examples import Example
from grader.common import pixels
from grader.common.errors import AssignmentError, GraderError
from grader.common.results import Verdict
from grader.engine.config import GradingConfig
from grader.engine.examiner import Attempt, Examiner
from grader.engine.graded import REFERENCE, Graded
from grader.judge import picture
from grader.judge.result import agree
from grader.sandbox.endings import Returned


@dataclass(frozen=True)
class Catch:
    example: Example
    expected: Attempt
    got: Attempt
    graded: Graded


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


def hunt(config: GradingConfig, reference: str, source: str, *, seed: int, seconds: float) -> Hunt:
    scripts = Scripts(config.assignment.scripts)
    with scripts.blamed():
        if not (make_strategy := scripts.hook("strategy")):
            raise AssignmentError(
                "hunting needs a function `strategy()` in the assignment's hooks.py"
            )
        strategy, simpler = make_strategy(), scripts.hook("simpler")
    with closing(Examiner(config)) as examiner, tempfile.TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)
        hunter = _Hunter(config.assignment, examiner, reference, source, monotonic() + seconds)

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
    def __init__(
        self, assignment: Assignment, examiner: Examiner, reference: str, source: str, until: float
    ) -> None:
        self._assignment = assignment
        self._examiner = examiner
        self._readings = record.readings(assignment, reference)
        self._source = source
        self._until = until
        self._seen: dict[str, Catch | None] = {}  # Many draws come to the same input.
        self._caught: object = None
        self._failure: Exception | None = None
        self.progress = Hunt()

    def probe(self, made: object) -> None:
        if monotonic() > self._until and self.progress.tried:
            raise _Stop
        try:
            example = Example.parse(made, self._assignment)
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
        case = catch.example.case
        got = (
            self._examiner.attempt(self._source, case, draw=True)
            if self._assignment.world
            else catch.got
        )
        graded = self._examiner.judge(got, case, Expected(catch.expected.reading))
        return replace(self.progress, catch=replace(catch, got=got, graded=graded))

    def _try(self, example: Example) -> Catch | None:
        self.progress.tried += 1
        expected = self._examiner.attempt(self._readings[REFERENCE], example.case)
        if record.shortcoming(expected):
            self.progress.unusable += 1
            return None
        got = self._examiner.attempt(self._source, example.case)
        accepted = (
            self._examiner.attempt(self._readings[name], example.case) if name else expected
            for name in (REFERENCE, *self._assignment.accept)
        )
        readings = (attempt.reading for attempt in accepted if not attempt.reading.failure)
        if any(agree(self._assignment, reading, got.reading) for reading in readings):
            return None
        return Catch(example, expected, got, Graded({}))


def evidence(catch: Catch) -> dict[str, bytes]:
    """The files that show a catch: the input, both results and the picture."""
    mark = catch.graded.marks[REFERENCE]
    files = {**catch.example.files, "case.txt": f"{catch.example.table!r}\n".encode()}
    files["verdict.txt"] = f"{mark.verdict}\n{mark.message}\n".encode()
    for side, attempt in ("expected", catch.expected), ("got", catch.got):
        files[f"{side}.txt"] = f"{_outcome(attempt)}\n".encode(errors="backslashreplace")
        files |= {f"{side}/{name}": content for name, content in attempt.reading.files.items()}
    if drawn := catch.graded.pictures.get(mark.picture) or _same_images(catch):
        files["picture.png"] = drawn
    return files


def _outcome(attempt: Attempt) -> str:
    if attempt.judgement:
        return f"{attempt.judgement.verdict}: {attempt.judgement.message}"
    ending = attempt.run.ending
    try:
        return repr(ending.value if isinstance(ending, Returned) else ending)
    except ValueError:
        return "a number too large to print"


def _same_images(catch: Catch) -> bytes | None:
    """Where only the value is wrong, or there is no result, the expected image still helps."""
    for name, content in catch.expected.reading.files.items():
        if content.startswith(pixels.SIGNATURE):
            mark = catch.graded.marks[REFERENCE]
            right = mark.verdict is Verdict.WRONG and mark.parts.get(name)
            image = pixels.decode(content)
            return picture.side_by_side(image, image) if right else content
    return None
