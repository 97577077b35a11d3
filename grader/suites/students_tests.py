"""Runs a student's test file on versions of the teacher's module, and judges what it catches.

Each run has a fresh guest, with the same files. The guest holds the teacher's code, so no text from
it reaches a message: those quote only the student's own file and the teacher's hints.
"""

import builtins
import marshal
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import cycle, islice
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from grader import rules as course_rules
from grader.common.errors import GraderError
from grader.common.language import _
from grader.explain import explain
from grader.model.assignment import Rules
from grader.model.judgement import Judgement, Verdict
from grader.model.limits import Limits
from grader.model.listing import Listing, Place
from grader.model.observed import Observed
from grader.sandbox import Program, Sandbox, Session, Stopped, machine, outcomes, wire
from grader.sandbox.launcher import Launcher
from grader.suites.records import Collected, Failure, Outcome, Test
from grader.suites.running import Files, Settings, SuiteRunner
from grader.suites.suite import Suite
from grader.suites.wording import wrong

# Every version is run this often, in a random order. Tests that fail by chance, or by counting the
# runs, then almost surely disagree with themselves.
_RUNS_OF_A_MISTAKE = 2
_RUNS_OF_THE_CORRECT = 3
_MIN_FAILING_RUNS = (
    8  # If few mistakes are caught, those are run again until this many have failed.
)
_FILE_TIME_FACTOR = 10  # All the tests together may take this many times the limit of one.
_LOADING_SECONDS = 1
_DEFINITION = re.compile(r"^[ \t]*(?:async def|def|class) +([^\W_]\w*)", re.MULTILINE)
_STUB = b'raise ImportError("this module can be imported only in the process of the tests")\n'


class FileRun(Struct):
    """One run of the whole file. It ends at the first failure."""

    passed: set[object] = set()  # the tests' keys, with those that failed as expected
    has_failed: bool = False
    test: Test | None = None  # the one that failed; None if the file did not load
    failure: Failure | None = None
    ending: outcomes.Ending | None = None
    seconds: float = 0
    printed: str = ""


class _Runner(SuiteRunner):
    """Runs a suite whose only test file is the student's."""

    tested_module: tuple[str, bytes] | None = None

    def _plan(self, program: Program, files: Files, tests: Sequence[Test] | None) -> dict[str, Any]:
        plan = super()._plan(program, files, tests)
        return plan | {"files": [self.suite.main], "tested_module": self.tested_module}

    def _cached_bytecode(self, files: Files) -> Files:
        return {}


class StudentsTests(Struct, frozen=True):
    """One student's test file. `module` is the name of the file that it tests."""

    program: Program
    module: str
    provided: Files
    rules: Rules
    limits: Limits
    sandbox: Sandbox
    launcher: Launcher | None

    def on_own_module(self) -> Observed:
        """Run the tests as a kit does. Nothing is secret there, so the message has every detail."""
        if self.module not in self.program.code:
            message = _("your tests must import {module}. Put your own {module} beside them.")
            return Observed(judgement=wrong(message.format(module=self.module)))
        run = self._run(None)
        judgement = self._judge_correct(run, _("your tests fail on your own {module}."))
        if run.failure and not run.ending:
            judgement = replace(judgement, message=f"{judgement.message}\n{run.failure.text}")
        return Observed(judgement=judgement, seconds=run.seconds, printed=run.printed)

    def on_versions(
        self, correct: str, mistakes: Mapping[str, str]
    ) -> tuple[Observed, dict[str, bool] | None]:
        """The result on the correct source, and if that is a pass, which mistakes are caught."""
        first = self._run(correct)
        judgement = self._judge_correct(first, _("your tests fail on a correct {module}."))
        observed = Observed(judgement=judgement, seconds=first.seconds)
        if not judgement.passed:
            self._require_importable(correct, first, self.module)
            if self._is_the_module(correct):
                message = _(
                    "this file looks like your {module}, and has no tests. "
                    "Hand in {file}, with tests that import {module}."
                ).format(module=self.module, file=self.program.main_file)
                observed.judgement = wrong(message, "no tests")
            return observed, None

        caught = {"": False}  # "" is the correct version.
        for name in _order_of_runs(list(mistakes), caught):
            run = self._run(mistakes.get(name, correct))
            if name:
                self._require_importable(mistakes[name], run, f"the mistake {name}")
            if caught.setdefault(name, run.has_failed) != run.has_failed:
                message = _(
                    "your tests passed in one run and failed in another, on the same {module}. "
                    "They must not depend on chance or on the time."
                )
                observed.judgement = wrong(message.format(module=self.module), "flaky tests")
                return observed, None
        return observed, caught

    def _is_the_module(self, correct: str) -> bool:
        """Whether the student's file has no tests, and defines something that the module does."""
        defined = set(_DEFINITION.findall(self.program.listing.sources[""]))
        has_tests = any(name.lower().startswith("test") for name in defined)
        return not has_tests and bool(defined & set(_DEFINITION.findall(correct)) - {"main"})

    def _require_importable(self, source: str, run: FileRun, what: str) -> None:
        """If the tests did not load, check without the student's code that the version does."""
        if not run.has_failed or run.test:
            return
        main = self.program.main_file
        importing = f"__import__({self.module.removesuffix('.py')!r})\n"
        program = Program(main, {main: ""}, Listing(importing))
        if replace(self, program=program)._run(source).has_failed:
            raise GraderError(f"{what} fails as it is imported, so it can't be tested")

    def _run(self, source: str | None) -> FileRun:
        """Run the file on this source of the module, or with None on the student's own."""
        main = self.program.main_file
        suite = Suite({}, {main: False}, frozenset(), {main: main}, frozenset())
        settings = Settings(self.limits, loading_seconds=_LOADING_SECONDS)
        runner = _Runner(suite, settings, self.sandbox, self.launcher)
        files = dict(self.provided)
        if source is not None:
            path = str(PurePosixPath(main).with_name(self.module))
            code = compile(source, self.module, "exec", dont_inherit=True)
            runner.tested_module = path, marshal.dumps(code)
            files[path] = _STUB
        run = FileRun(has_failed=True)
        with runner.session(self._without_overrides(source is not None), files, None) as session:
            with suppress(Stopped):
                if not session.ending:
                    self._run_tests(runner, session, run)
            run.ending = session.ending or run.ending
            run.printed += session.printed.shown()
            if run.has_failed and (trouble := machine.trouble(session, session.limits)):
                raise GraderError(trouble)
        return run

    def _run_tests(self, runner: _Runner, session: Session, run: FileRun) -> None:
        """Fill in the run. Raises Stopped if the guest is stopped."""
        listed = runner.command(session, self.limits, Collected, "list")
        if listed.errors:
            run.failure = listed.errors[0]
            return
        total = 0.0
        for run.test, following in zip(listed.tests, [*listed.tests[1:], None], strict=False):
            keys = run.test.key, following.key if following else None
            outcome = runner.command(session, self.limits, Outcome, "run", *keys)
            run.seconds = max(run.seconds, session.seconds)
            total += session.seconds
            if outcome.status == "failed":
                run.printed = session.printed.shown()
                run.failure = runner.command(session, self.limits, Failure, "describe", 0)
                return
            if total > _FILE_TIME_FACTOR * self.limits.seconds:
                run.ending = outcomes.Stop.TIME
                return
            if outcome.status == "passed" or outcome.xfailed:
                run.passed.add(run.test.key)
        run.has_failed = False

    def _without_overrides(self, hides_module: bool) -> Program:
        """The program without the student's conftest.py, and perhaps their copy of the module."""
        ignored = {"conftest", *([self.module.removesuffix(".py")] if hides_module else [])}

        def kept(files: Mapping[str, Any]) -> dict[str, Any]:
            return {n: c for n, c in files.items() if re.split(r"[./]", n)[0] not in ignored}

        program, listing = self.program, self.program.listing
        modules = {name: source for name, source in listing.sources.items() if name}
        if len(kept(modules)) < len(modules):
            listing = Listing(listing.sources[""], kept(modules))
        code, data_files = kept(program.code), kept(program.data_files)
        return replace(program, code=code, listing=listing, data_files=data_files)

    def _judge_correct(self, run: FileRun, headline: str) -> Judgement:
        """The verdict on a run that should have passed."""
        if not run.has_failed:
            if run.passed:
                return Judgement(Verdict.PASSED)
            message = _(
                "no test ran. A test is a function whose name starts with `test_`, or such a "
                "method of a `unittest.TestCase`. Skipped tests don't count."
            )
            return wrong(message, "no tests")
        listing = self.program.listing
        if isinstance(run.ending, outcomes.Violation) and self._is_written(run.ending.what):
            return course_rules.forbidden([run.ending], self.rules, listing)
        lines = [headline.format(module=self.module)]
        if run.test is None:
            lines.append(_("The file stopped as it was imported, before any test ran."))
        elif run.test.path and self._is_written(run.test.path[-1]):
            lines.append(_("The first to fail is `{test}`.").format(test=run.test.path[-1]))
        if run.ending in (outcomes.Stop.TIME, outcomes.Stop.MEMORY):
            stopped = explain(run.ending, listing, self.limits)
            return replace(stopped, message="\n".join([*lines, stopped.message]))
        place = Place()
        with suppress(wire.WireError):
            raised = wire.raised(run.failure and run.failure.raised, [""])
            if raised and listing.quote(raised.place):
                place = Place(line=raised.place.line)
                is_known = raised.type in vars(builtins)
                lines.append(listing.point_at(place, raised.type if is_known else "Exception"))
        return replace(wrong("\n".join(lines), "fails on the correct module"), place=place)

    def _is_written(self, word: str) -> bool:
        """Whether the guest's word is in the student's own file, so that it gives nothing away."""
        return word in self.program.listing.sources[""]


def _order_of_runs(mistakes: list[str], caught: Mapping[str, bool]) -> Iterator[str]:
    """The versions to run after the first. The caller fills in `caught` as it goes."""
    order = mistakes * _RUNS_OF_A_MISTAKE + [""] * (_RUNS_OF_THE_CORRECT - 1)
    yield from random.SystemRandom().sample(order, len(order))
    failing = [name for name in mistakes if caught[name]]
    yield from islice(cycle(failing), max(0, _MIN_FAILING_RUNS - _RUNS_OF_A_MISTAKE * len(failing)))
