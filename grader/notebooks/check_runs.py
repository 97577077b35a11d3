"""Runs a notebook with the teacher's checks between its cells, and validates what comes back.

Each check is a `suites.records.Test` with a file of its own, so that the decoys and the doctest
code of `suites` serve here too. `sandbox/guest/checks/operations.py` is the guest's side.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.common.errors import GraderError
from grader.intake.notebooks import code_of as code_of_notebook
from grader.model.limits import Limits
from grader.model.listing import Listing
from grader.notebooks import operands, placing, running
from grader.notebooks.libraries import imported_by, is_installed, without_own
from grader.notebooks.model import Check, NotebookTests, Question, Style, Tool
from grader.notebooks.running import Cell, Operation, StepRun
from grader.notebooks.shadowing import TeachersNames
from grader.sandbox import Program, Sandbox, wire
from grader.sandbox.cells import NotebookRun
from grader.sandbox.guest.checks import ANSWER_STAR
from grader.sandbox.launcher import Launcher
from grader.sandbox.outcomes import Raised, Stop
from grader.suites import doctests
from grader.suites.records import Outcome, Test, TestRun
from grader.suites.running import Files


class CheckFailure(Struct, frozen=True):
    """Why a check, or one example of a doctest, failed."""

    line: int = 0  # in the check's code
    raised: Any = None  # for `wire.raised`
    operands: list[str] = []  # the value that it got and the one that it expected, if known


class CheckReply(Struct, frozen=True):
    """The guest's reply to any kind of check."""

    marker_reached: bool
    failures: dict[int, CheckFailure] = {}  # by the example's number, or else under 0
    outputs: list[tuple[str, str | None]] = []  # a doctest's
    undefined: list[str] = []  # a function's parameters that the notebook has no variables for
    stderr: str = ""  # a cell's
    result: str = ""  # a cell's, if it may be a number


class CheckRun(TestRun):
    """One run of one check."""

    reply: CheckReply = CheckReply(marker_reached=False)
    missing: frozenset[str] = frozenset()  # as `failed_imports`, up to and with this check


def as_test(question: Question, check: Check) -> Test:
    # nbgrader lets the visible part of a cell give a score too, out of the whole cell's points.
    return Test(
        file=f"{check.name}.py" if check.style is Style.FUNCTION else f"{check.name} ",
        path=(check.function,),
        is_doctest=check.style is Style.DOCTEST,
        hidden=check.hidden,
        weight=question.points,
        sets_score=check.style is Style.CELL,
    )


def code_of(check: Check) -> bytes:
    """A doctest with no examples passes under otter, so it gets one that does nothing."""
    is_empty = check.style is Style.DOCTEST and not doctests.find("", check.code)
    return (">>> pass\n" if is_empty else check.code).encode()


def program_of(file: str, notebook: str, limits: Limits) -> Program:
    """Wrap the teacher's .ipynb text as a program with no course rules. "" gives an empty one."""
    source, cells = code_of_notebook(notebook) if notebook else ("", ())
    listing = Listing(source, cells=cells, notebook=notebook)
    libraries = [
        name for name in imported_by(c.source for c in listing.code_cells) if is_installed(name)
    ]
    return _as_notebook(Program(file, {file: b""}, listing, libraries=libraries), limits)


def _as_notebook(program: Program, limits: Limits) -> Program:
    """A plain script is graded as a notebook of one cell."""
    if program.notebook:
        return program
    listing = program.listing
    if not listing.is_notebook:
        modules = {name: source for name, source in listing.sources.items() if name}
        listing = Listing(listing.sources[""], modules, cells=[(0, 1)])
    notebook = NotebookRun(listing.code_cells, limits.cell_seconds)
    return replace(program, listing=listing, notebook=notebook)


class CheckRunner:
    """Runs the public checks, or all of them. `launcher` is set only under --debug."""

    def __init__(
        self,
        tests: NotebookTests,
        with_hidden: bool,
        *,
        limits: Limits,
        check_limits: Limits,
        sandbox: Sandbox,
        launcher: Launcher | None,
        has_rules: bool,
        solution: Listing,
    ) -> None:
        given = [cell.source for cell in tests.locked.values() if cell.cell_type == "code"]
        if tests.tool is Tool.NBGRADER:  # A test cell's names stay in the notebook.
            given += [check.code for check in tests.checks if with_hidden or not check.hidden]
        self._names = TeachersNames(given, solution)
        self._protect = lru_cache(maxsize=1024)(self._names.protect)  # Students share the checks.
        self.limits = limits
        self.check_limits = check_limits
        self._tests = tests
        self._inputs = {**tests.files, **tests.hidden_files} if with_hidden else tests.files
        self._sandbox = sandbox
        self._launcher = launcher
        self._has_rules = has_rules
        # For each submission, the checks that were stopped. Its decoy runs don't wait for them.
        self._stopped: WeakKeyDictionary[Listing, set[Test]] = WeakKeyDictionary()
        self.checks: dict[Test, Check] = {}
        self.questions: dict[Test, str] = {}
        self._by_question: dict[str, list[Test]] = defaultdict(list)
        for question in tests.questions:
            checks = [check for check in question.checks if with_hidden or not check.hidden]
            if tests.tool is Tool.NBGRADER:  # The hidden check has the whole cell.
                checks = sorted(checks, key=lambda check: check.hidden)[-1:]
            for check in checks:
                test = as_test(question, check)
                self.checks[test], self.questions[test] = check, question.name
                self._by_question[question.name].append(test)
        self.files = {test.file: code_of(check) for test, check in self.checks.items()}
        imported = imported_by(check.code for check in self.checks.values())
        self._libraries = list(filter(is_installed, without_own(imported, self._inputs)))

    def run(self, program: Program, files: Files, wanted: Sequence[Test]) -> list[CheckRun]:
        """Run the `wanted` checks as `files` has them. Others run unchanged, for their effects."""
        stopped = self._stopped.setdefault(program.listing, set())
        chosen = set(wanted)
        left_out = stopped - chosen
        program = _as_notebook(program, self.limits)
        plan = [each for each in self._plan(program, files, chosen) if each[1] not in left_out]
        last = max(n for n, (_step, test) in enumerate(plan) if test in chosen)
        plan = plan[: last + 1]
        libraries = list(dict.fromkeys([*program.libraries, *self._libraries]))
        step_runs = running.run(
            replace(program, libraries=libraries),
            [step for step, _test in plan],
            self._sandbox,
            self.limits,
            self._inputs,
            self._launcher,
        )
        if step_runs[0].ending:  # No code of the student's has run yet.
            raise GraderError(f"the tests could not be set up: {step_runs[0].ending}")
        runs: dict[Test, CheckRun] = {}
        is_due, trouble = True, ""
        missing: frozenset[str] = frozenset()
        for (step, test), step_run in zip(plan, step_runs, strict=True):
            trouble = trouble or step_run.trouble
            missing |= failed_imports(_errors_in(step_run.reply, program))
            if isinstance(step, Operation) and step.name == _BEGIN_QUESTION:
                is_due = step_run.reply is True
            elif test and (is_due or test not in runs):  # The last run that was due counts.
                runs[test] = run = self._check_run(test, step_run)
                run.trouble = "" if run.passed else trouble
                run.missing = missing
        if files is self.files:
            stopped.update(test for test, run in runs.items() if run.ending)
        return [runs[test] for test in wanted]

    def can_import(self, library: str) -> bool:
        """Tried in a guest with no student's code, since that could fake the failure."""
        steps = [_operation("run_cell", f"import {library}", limits=self.check_limits)]
        program = program_of("empty.ipynb", "", self.limits)
        (run,) = running.run(program, steps, self._sandbox, self.limits)
        return not run.ending and not _errors_in(run.reply, program)

    def _plan(
        self, program: Program, files: Files, wanted: set[Test]
    ) -> Iterator[tuple[Cell | Operation, Test | None]]:
        """Each step, with the check that it runs, if any."""
        is_otter, seed = self._tests.tool is Tool.OTTER, self._tests.seed
        # The guest is told only of the imports that these checks use: the rest may be a solution.
        used = {"*", ANSWER_STAR, *re.findall(r"\w+", b" ".join(self.files.values()).decode())}
        imports = {name: lines for name, lines in self._names.imports.items() if name in used}
        yield _operation("set_up", is_otter, imports), None
        for item in placing.place(self._tests, program.listing):
            match item:
                case Cell():
                    yield item, None
                case placing.Seeding() if seed:
                    yield _operation("set_seed", seed.value, seed.variable), None
                # The course's rules are checked on code cells only.
                case placing.Restored(source, is_students) if not (is_students and self._has_rules):
                    yield _operation("run_cell", source, limits=self.check_limits), None
                case placing.QuestionAt(question, when):
                    own = self._by_question[question.name]
                    if own and is_otter:
                        names = [question.name, *question.aliases]
                        yield Operation(_BEGIN_QUESTION, (names, when)), None
                    for test in own:
                        yield self._check(test, files if test in wanted else self.files), test

    def _check(self, test: Test, files: Files) -> Operation:
        code, limits = files[test.file].decode(), self.check_limits
        if test.is_doctest:
            examples = doctests.sources_of(test, files)
            noting = [operands.noting(source, number) for number, source in enumerate(examples)]
            return _operation("run_doctest", self._protect(tuple(noting)), limits=limits)
        (code,) = self._protect((operands.noting(code),), is_function=bool(test.path[0]))
        if test.path[0]:
            return _operation("run_function", code, test.path[0], limits=limits)
        return _operation("run_cell", code, limits=limits)

    def _check_run(self, test: Test, step: StepRun) -> CheckRun:
        run = CheckRun(test, ending=step.ending, stack=step.stack, seconds=step.seconds)
        run.printed, run.warnings = step.printed, tuple(step.warnings)
        if step.ending:
            return run
        try:
            run.reply = reply = msgspec.convert(step.reply, CheckReply, str_keys=True)
        except msgspec.ValidationError:
            run.ending = Stop.PROTOCOL_ERROR
            return run
        if test.is_doctest:
            doctest = doctests.of(test, self.files[test.file].decode())
            run.mismatch = doctests.first_mismatch(doctest, reply.outputs, ())
        failed = run.mismatch if test.is_doctest else reply.failures or reply.stderr
        score = None if failed else _partial_credit(reply.result, test.weight or 0)
        run.outcome = Outcome("failed" if failed else "passed", score, reply.marker_reached)
        return run


_BEGIN_QUESTION = "checks.operations:begin_question"


def _operation(name: str, *args: object, limits: Limits | None = None) -> Operation:
    return Operation(f"checks.operations:{name}", args, limits)


def _errors_in(reply: Any, program: Program) -> tuple[Raised, ...]:
    """The exceptions in a step's reply, if it is a check's or a teacher's cell's."""
    errors = []
    if isinstance(reply, dict):
        with suppress(msgspec.ValidationError, wire.WireError):
            for failure in msgspec.convert(reply, CheckReply, str_keys=True).failures.values():
                if failure.raised:
                    errors.append(wire.raised(failure.raised, list(program.listing.sources)))
    return tuple(errors)


def failed_imports(errors: Iterable[object]) -> set[str]:
    """The top-level modules that these errors say were not found."""
    raised = [error for error in errors if isinstance(error, Raised)]
    return {e.missing.partition(".")[0] for e in raised if e.type == "ModuleNotFoundError"}


def _partial_credit(result: str, points: float) -> float | None:
    """nbgrader takes a cell's result for its score, if that prints as a number of points."""
    with suppress(ValueError):
        score = float(doctests.without_numpy_types(result))
        if 0 <= score <= points:
            return score
    return None
