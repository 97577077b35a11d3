"""Runs and judges one case at a time. Every verdict, from any command, is reached here."""

import ast
import json
import marshal
import warnings
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from PIL import Image

from grader.assignment.model import Assignment, Case, Expected, Reading, Rules
from grader.assignment.scripts import Scripts
from grader.common import text
from grader.common.errors import GraderError
from grader.common.results import Verdict
from grader.engine import decoding
from grader.engine.config import GradingConfig
from grader.engine.game import Game
from grader.engine.graded import REFERENCE, Graded
from grader.judge import result, rules
from grader.judge.failures import Failures
from grader.judge.judgement import Judgement
from grader.sandbox import Job, Program, Sandbox
from grader.sandbox.endings import Compiled, Returned, Run, Stop, Uncompilable, Violation
from grader.sandbox.jobs import BORDERLINE

_MAX_RECORDED_RESULT = 64 << 20
_RESULT_SLACK = 1 << 20


@dataclass(frozen=True)
class Attempt:
    """What a source did on a case, with nothing yet to compare it to."""

    run: Run
    judgement: Judgement | None  # None if a function returned: that takes an expected result
    borderline: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def reading(self) -> Reading:
        if self.judgement or not isinstance(self.run.ending, Returned):
            return Reading(failure=self.judgement.failure if self.judgement else "")
        files = {name: file for name, file in self.run.files.items() if isinstance(file, bytes)}
        return Reading(self.run.ending.encoded, files)


@dataclass(frozen=True)
class _Prepared:
    failures: Failures
    program: Program | Judgement  # a judgement if it can't or may not run
    warnings: tuple[Violation, ...] = ()


def compile_provided(assignment: Assignment) -> dict[str, bytes | None]:
    return {
        name: None if source is None else marshal.dumps(compile(source, f"{name}.py", "exec"))
        for name, source in assignment.provides.items()
    }


class Examiner:
    def __init__(self, config: GradingConfig) -> None:
        self._config = config
        self._assignment = assignment = config.assignment
        self._scripts = Scripts(assignment.scripts)
        reference = [assignment.reference] if assignment.reference else []
        self._sandbox = Sandbox(config.isolation, [assignment.folder, *reference, *config.secrets])
        self._modules = compile_provided(assignment)
        self._rules = assignment.rules
        if assignment.world and self._rules.imports is not None:
            stubs = self._scripts.module(assignment.world).World.modules
            self._rules = replace(self._rules, imports=self._rules.imports | set(stubs))
            self._assignment = replace(assignment, rules=self._rules)
        self._prepared = lru_cache(maxsize=4)(self._prepare)

    def close(self) -> None:
        self._sandbox.close()

    def abandon(self) -> None:
        self._sandbox.abandon()

    def grade(self, source: str, case: Case) -> Graded:
        """Never raises: whatever goes wrong on the grader's side is the verdict `error`."""
        try:
            expected = self._assignment.expected.get(case.name) or Expected(Reading())
            readings = expected.reference, *expected.mistakes.values()
            room = _RESULT_SLACK + 2 * max(len(json.dumps(r.value)) for r in readings)
            return self.judge(self.attempt(source, case, room, draw=True), case, expected)
        except GraderError as error:
            return Graded.error(str(error))
        except Exception as error:
            return Graded.error(self._scripts.describe(error))

    def attempt(
        self, source: str, case: Case, room: int = _MAX_RECORDED_RESULT, *, draw: bool = False
    ) -> Attempt:
        """Run the case. One that only just misses the time limit gets a second chance."""
        prepared = self._prepared(source)
        if isinstance(prepared.program, Judgement):
            return Attempt(Run(Stop.ENDED), prepared.program)
        limit = self._config.budget.seconds
        run, game = self._run(prepared.program, case, room)
        near_miss = (
            limit < run.seconds <= self._config.budget.stop_after and run.ending != Stop.TIME
        )
        if near_miss:
            again = self._run(prepared.program, case, room)
            run, game = again if again[0].seconds < run.seconds else (run, game)
        borderline = near_miss or (1 - BORDERLINE) * limit <= run.seconds <= limit
        if run.seconds > limit and not self._fails_anyway(run):
            run = replace(run, ending=Stop.TIME)

        failures = prepared.failures
        judgement = None
        if game:
            judgement = game.judge(run, failures, draw=draw)
        elif not isinstance(run.ending, Returned):
            judgement = failures.judge(run)
        broken = dict.fromkeys(prepared.warnings + run.warnings)
        noted = tuple(
            text.printable(rules.describe(v, self._rules, failures.lines)) for v in broken
        )
        return Attempt(run, judgement, borderline, noted[:20])

    @staticmethod
    def _fails_anyway(run: Run) -> bool:
        """Filling memory takes time too, and a broken rule is broken whenever it happens."""
        out_of_memory = getattr(run.ending, "kind", None) in ("MemoryError", "RecursionError")
        return out_of_memory or run.ending is Stop.MEMORY or isinstance(run.ending, Violation)

    def judge(self, attempt: Attempt, case: Case, expected: Expected) -> Graded:
        assignment, run = self._assignment, attempt.run
        judgements = {REFERENCE: attempt.judgement} if attempt.judgement else {}
        if not judgements and isinstance(run.ending, Returned):
            accepted = {n: r for n, r in expected.mistakes.items() if n in assignment.accept}
            judgements = {
                name: result.judge(
                    assignment, reading, run.ending, run, partial(self._explain, case)
                )
                for name, reading in {REFERENCE: expected.reference, **accepted}.items()
                if not reading.failure
            }
        if judgements[REFERENCE].verdict is Verdict.PASSED:
            alike = [name for name in assignment.hints if name not in expected.mistakes]
        else:
            got = attempt.reading
            alike = [n for n, r in expected.mistakes.items() if result.agree(assignment, r, got)]
        return replace(
            Graded.of(judgements, case.name),
            matches=tuple(alike),
            seconds=round(run.seconds, 3),
            borderline=attempt.borderline,
            printed=text.printable(run.printed),
            warnings=attempt.warnings,
        )

    def _explain(self, case: Case, expected: Image.Image, got: Image.Image) -> str | None:
        hook = self._scripts.hook("explain_image")
        return hook(expected, got, case.inputs) if hook else None

    def _run(self, program: Program, case: Case, room: int) -> tuple[Run, Game | None]:
        if self._assignment.world:
            game = Game(self._scripts, self._assignment.world, case)
            return self._sandbox.run(program, Job(), self._config.budget, game), game
        images = case.inputs.values() if None in self._modules.values() else ()
        decoded = {content: rows for content in images if (rows := decoding.rgb_rows(content))}
        job = Job(self._assignment.function, case.args, case.inputs, case.outputs, decoded, room)
        return self._sandbox.run(program, job, self._config.budget), None

    def _prepare(self, source: str) -> _Prepared:
        assignment, course = self._assignment, self._rules
        failures = Failures(assignment, source.split("\n"), self._config.budget.seconds)
        compiled = self._sandbox.compile(source, assignment.file).ending
        too_deep = Uncompilable("RecursionError", "", 0)
        if not isinstance(compiled, Compiled):
            why = compiled if isinstance(compiled, Uncompilable) else too_deep
            return _Prepared(failures, failures.judge(Run(why)))
        try:
            found = self._scan(source)
        except (RecursionError, MemoryError):
            return _Prepared(failures, failures.judge(Run(too_deep)))
        if fatal := [violation for violation in found if violation.rule not in course.warn]:
            return _Prepared(failures, failures.forbidden(fatal))
        # A stand-in for eval() couldn't both warn and work, as it depends on who calls it.
        banned = frozenset() if "banned" in course.warn else course.banned
        program = Program(
            assignment.file, compiled.code, self._modules, course.imports, banned, course.warn
        )
        return _Prepared(failures, program, tuple(found))

    def _scan(self, source: str) -> list[Violation]:
        """Parsing is safe here, now that the sandbox has survived it."""
        if self._rules == Rules():
            return []
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        return rules.scan(tree, self._rules, runs_as_main=self._assignment.world is not None)
