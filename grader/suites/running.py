"""Runs a list of tests on one submission, in order, in one confined process.

If a test is stopped, the rest continue in a new process. `guest/testing/plugin.py` is the guest's
side of the protocol.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import PurePosixPath
from types import NoneType
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.common import text
from grader.explain import trace
from grader.model.limits import Limits
from grader.model.listing import Listing
from grader.sandbox import Job, Program, Sandbox, Session, Stopped, folders, machine
from grader.sandbox.cells import NotebookRun
from grader.sandbox.folders import without_clashes
from grader.sandbox.guest.modules import module_name
from grader.sandbox.guest.testing import placeholders
from grader.sandbox.launcher import Launcher
from grader.sandbox.outcomes import Raised, Stop
from grader.sandbox.restarting import should_restart
from grader.sandbox.wire import limits_message
from grader.suites import doctests, sources
from grader.suites.records import DOCTESTS, ExampleOutputs, Failure, Outcome, Test, TestRun
from grader.suites.suite import Suite, as_utf8_source
from grader.tracer import FILE as TRACE_FILE

Files = Mapping[str, bytes]  # by their paths from the tests' root
Reply = TypeVar("Reply")
_DOCTEST_REPLY: Any = ExampleOutputs | Outcome

_MAX_REPLY = 16 << 20
_DESCRIBE_SECONDS = 5  # Formatting a failure is not charged to the student.
_BYTECODE_CACHE_SIZE = 32
_TRACING_SLOWDOWN = 10  # Tracing, or watching for recursion, makes the code this much slower.
_RESOURCE_ERRORS = "MemoryError", "OSError: [Errno 24]", "RuntimeError: can't start new"
# On Gradescope these are the student's folder and the tests' own. Here both are the root.
_GRADESCOPE_FOLDERS = re.compile(rb"/autograder/(submission|source)\b")
_IPYTHON_CALL = re.compile(r"get_ipython\(\)\.\w+\(.*\)$", re.MULTILINE)
# A test that times out in one of these modules has already failed, and is formatting its message.
_FORMATTING_A_FAILURE = re.compile(
    r"/_pytest/assertion/|/unittest/(case|util)\.py\n.*/(difflib|pprint)"
)


class Settings(Struct, frozen=True):
    """The settings that all runs of a suite share."""

    limits: Limits  # the exercise's own
    test_limits: Mapping[Test, Limits] = {}
    loading_seconds: float = 0  # The teacher's files may take this much longer to load.
    libraries: Sequence[str] = ()  # those that the tests import
    doctest_flags: Sequence[str] = ()
    shared_files: frozenset[str] = frozenset()

    def limits_of(self, test: Test) -> Limits:
        return self.test_limits.get(test, self.limits)


class SuiteRunner:
    """Each worker has one for each exercise. `launcher` is set only under --debug."""

    def __init__(
        self, suite: Suite, settings: Settings, sandbox: Sandbox, launcher: Launcher | None = None
    ) -> None:
        self.suite = suite
        self.settings = settings
        self._sandbox = sandbox
        self._launcher = launcher
        self._uses: Counter[str] = Counter()  # of each set of files, by its hash
        self._bytecode: dict[str, Files] = {}

    @cached_property
    def placeholders(self) -> Program:
        """A program of stub modules, for runs that have no submission."""
        return self.program_of(dict.fromkeys(self.suite.students_files, placeholders.SOURCE))

    def program_of(self, files: Mapping[str, str]) -> Program:
        """Wrap the teacher's code, such as the reference, as a program with no course rules."""
        home = PurePosixPath(self.suite.main).parent
        modules = {
            str(PurePosixPath(name).relative_to(home)): source
            for name, source in files.items()
            if name != self.suite.main
        }
        code = dict.fromkeys([self.suite.main, *modules], "")
        imported = [n for source in files.values() for n in sources.imported_libraries(source)]
        source = files[self.suite.main]
        is_reference = (
            bool(self.suite.reference) and source == self.suite.reference[self.suite.main]
        )
        cells = self.suite.reference_cells if is_reference else ()
        listing = Listing(source, modules, cells)
        as_main = self.suite.students_files[self.suite.main].endswith(".ipynb")
        seconds = self.settings.limits.cell_seconds
        notebook = NotebookRun(listing.code_cells, seconds, as_main) if cells else None
        imported += [
            n for cell in listing.code_cells for n in sources.imported_libraries(cell.source)
        ]
        return Program(self.suite.main, code, listing, libraries=imported, notebook=notebook)

    def run(
        self,
        program: Program,
        files: Files,
        tests: Sequence[Test],
        *,
        describe: bool = True,
        watch_recursion: bool = False,
        traced: Collection[Test] = (),
    ) -> Iterator[TestRun]:
        """Yield a run for each test, in order. With `describe`, failed runs have a `failure`.

        The runs of the `traced` tests have a `trace`.
        """
        waiting = list(tests)
        while waiting:
            with self.session(program, files, waiting, watch_recursion) as session:
                runs = self._run_until_stopped(session, files, waiting, describe, traced)
            del waiting[: len(runs)]
            yield from runs

    @contextmanager
    def session(
        self,
        program: Program,
        files: Files,
        tests: Sequence[Test] | None,
        watch_recursion: bool = False,
    ) -> Iterator[Session]:
        """Start a guest that collects `tests`, or all tests if None. Check its `ending` first."""
        settings = self.settings
        all_limits = [settings.limits, *map(settings.limits_of, tests or ())]
        limits = Limits(
            seconds=max(each.seconds for each in all_limits) + settings.loading_seconds,
            memory_mb=max(each.memory_mb for each in all_limits),
        )
        if watch_recursion:
            limits = limits.scaled(_TRACING_SLOWDOWN)
        students_files = self._students_inputs(program, files)
        inputs = self._teachers_inputs(files) | students_files
        inputs |= without_clashes(self._data_files(program), [*self.suite.files, *inputs])
        if program is not self.placeholders:
            inputs |= self._cached_bytecode(files)
        libraries = list(dict.fromkeys(["pytest", *settings.libraries, *program.libraries]))
        under_pytest = replace(program, pytest=self.suite.pytest_setup, libraries=libraries)
        # With stdin set, --debug leaves the keyboard to pdb.
        stdin = "" if self._launcher else None
        job = Job(inputs, stdin=stdin, max_result=_MAX_REPLY, charge_sleep=False)
        job = replace(job, watch_recursion=watch_recursion)
        while True:
            with self._sandbox.open(under_pytest, job, limits, self._launcher) as session:
                with suppress(Stopped):
                    session.wait_until_started()
                    session.answer(self._plan(program, files, tests))
                    session.pause()
                if not should_restart(session):
                    yield session
                    return

    def command(
        self,
        session: Session,
        limits: Limits,
        reply: type[Reply],
        *command: object,
        charge_sleep: bool = False,
    ) -> Reply:
        """Send a command to a paused guest under `limits`, and validate the reply.

        Raises Stopped if the guest is stopped, or if its reply is malformed.
        """
        session.resume(limits, charge_sleep=charge_sleep)
        message = session.answer((limits_message(limits), *command))
        try:
            checked = msgspec.convert(message, reply)
        except msgspec.ValidationError:
            session.stop(Stop.PROTOCOL_ERROR)
        session.pause()
        return checked

    def _run_until_stopped(
        self,
        session: Session,
        files: Files,
        tests: Sequence[Test],
        describe: bool,
        traced: Collection[Test],
    ) -> list[TestRun]:
        if session.ending:  # Loading failed, and would fail again for every test.
            return [self._add_measurements(TestRun(test), session, describe) for test in tests]
        printed, warnings = session.printed.shown(), tuple(session.warnings)
        listing, watched = session.program.listing, None
        runs: list[TestRun] = []
        for test, next_test in zip(tests, [*tests[1:], None], strict=True):
            run = TestRun(test, printed=printed, warnings=warnings)
            failure_index: int | None = None
            limits = self.settings.limits_of(test)
            if session.job.watch_recursion or test in traced:
                limits = limits.scaled(_TRACING_SLOWDOWN)
            with suppress(Stopped):
                if test in traced:
                    watched = watched or trace.watched(listing, session.files_by_number)
                    self.command(session, limits, NoneType, "trace", watched)
                if test.is_doctest:
                    failure_index = self._run_doctest(session, run, files, limits)
                else:
                    failure_index = self._run_test(session, run, next_test, limits)
                if test in traced:
                    run.trace = self._read_trace(session, limits)
            if should_restart(session):  # The test imported a notebook, and a cell was stopped.
                break
            self._add_measurements(run, session, describe)
            if describe and failure_index is not None and not session.ending:
                limits = replace(session.limits, seconds=_DESCRIBE_SECONDS)
                with suppress(Stopped):
                    run.failure = self.command(session, limits, Failure, "describe", failure_index)
            if runs and _ran_out_of_resources(run):
                break  # Earlier tests may have used the resources up, so retry in a new process.
            runs.append(run)
            if session.ending:
                break
        return runs

    def _run_test(
        self, session: Session, run: TestRun, next_test: Test | None, limits: Limits
    ) -> int | None:
        """Set the run's outcome. Returns the index of the exception that failed it, if any."""
        command = "run", run.test.key, next_test.key if next_test else None
        has_timeout_mark = run.test.seconds is not None  # Under pytest-timeout, sleep counts too.
        run.outcome = self.command(
            session, limits, Outcome, *command, charge_sleep=has_timeout_mark
        )
        return None if run.outcome.status == "passed" else 0

    def _run_doctest(
        self, session: Session, run: TestRun, files: Files, limits: Limits
    ) -> int | None:
        """Like `_run_test`. The guest gets only the sources, and the outputs are checked here."""
        test = run.test
        doctest = doctests.of(test, sources.decode(files[test.file]))
        examples = doctests.sources_of(test, files)
        module = module_name(test.file if _is_imported(test.file) else self.suite.main)
        command = "run doctest", module, not _is_imported(test.file), examples
        reply = self.command(session, limits, _DOCTEST_REPLY, *command)
        if not isinstance(reply, ExampleOutputs):
            run.outcome = Outcome("failed")
            return 0
        run.mismatch = doctests.first_mismatch(doctest, reply.outputs, self.settings.doctest_flags)
        run.outcome = Outcome("failed" if run.mismatch else "passed", marker_reached=True)
        if not run.mismatch:
            return None
        raised = [
            error is not None for _output, error in reply.outputs[: len(run.mismatch.sources)]
        ]
        return sum(raised) - 1 if raised and raised[-1] else None

    def _read_trace(self, session: Session, limits: Limits) -> bytes:
        self.command(session, limits, NoneType, "save trace")
        saved = folders.read_outputs(session.folder, [TRACE_FILE])[TRACE_FILE]
        if not isinstance(saved, bytes):
            return b""
        (session.folder / TRACE_FILE).unlink()  # The next test must not find it.
        return saved

    def _add_measurements(self, run: TestRun, session: Session, describe: bool) -> TestRun:
        """Add the time, the output and the ending, as the sandbox observed them."""
        run.ending, run.stack, run.seconds = session.ending, session.stack, session.seconds
        run.printed += session.printed.shown()
        run.warnings += tuple(session.warnings)
        dumped = "\n".join(reversed(session.printed.dumped_files())) if run.ending else ""
        if run.ending is Stop.TIME and not run.stack and _FORMATTING_A_FAILURE.search(dumped):
            run.ending, run.outcome = None, Outcome("failed")
        elif run.passed and run.seconds > session.limits.seconds:
            run.ending = Stop.TIME
        if describe and not run.passed:
            run.trouble = machine.trouble(session, session.limits, session.program.imports or ())
        return run

    def _plan(self, program: Program, files: Files, tests: Sequence[Test] | None) -> dict[str, Any]:
        """The fields of `guest/testing/environment.Plan`."""
        if tests is None:
            test_files = [name for name in self.suite.test_files if name in files]
        else:
            test_files = [test.file for test in tests if not test.is_doctest]
        unshared = [name for name in files if name not in self.settings.shared_files]
        students_files = self._students_paths(program)
        return {
            "files": [name for name in dict.fromkeys(test_files) if _is_imported(name)],
            "wanted": None if tests is None else {test.path[0] for test in tests},
            "students_files": students_files,
            "submitted": [*students_files, *self._data_files(program)],
            "guarded_files": {
                name: name in self.suite.test_files
                for name in unshared
                if name in self.suite.test_files or not name.endswith(".py")
            },
            "redefined": sorted(self.suite.redefined_builtins),
            "placeholder_names": self._identifiers if program is self.placeholders else None,
        }

    @cached_property
    def _identifiers(self) -> list[str]:
        names = self.suite.imported_by(self.suite.test_files)
        code = "\n".join(map(self.suite.source, names))
        return sorted(set(re.findall(r"[^\W\d]\w*", code)))

    def _teachers_inputs(self, files: Files) -> dict[str, bytes]:
        """The teacher's files to write for the guest. Doctest files and their decoys stay out."""
        return {
            name: _GRADESCOPE_FOLDERS.sub(b".", content) if name.endswith(".py") else content
            for name, content in files.items()
            if not name.startswith("<")
            and (_is_imported(name) or name not in self.suite.test_files)
        }

    def _students_paths(self, program: Program) -> list[str]:
        home = PurePosixPath(self.suite.main).parent
        return [self.suite.main, *(str(home / name) for name in list(program.code)[1:])]

    def _students_inputs(self, program: Program, files: Files) -> dict[str, bytes]:
        """The student's files to write for the guest. A teacher's file of the same name wins."""
        written = dict(program.listing.sources)
        if program.notebook:  # A test may start it as a script, where there is no IPython.
            written[""] = _IPYTHON_CALL.sub("None", program.listing.python)
        pairs = zip(self._students_paths(program), written.values(), strict=True)
        return {name: as_utf8_source(source) for name, source in pairs if name not in files}

    def _data_files(self, program: Program) -> dict[str, bytes]:
        home = PurePosixPath(self.suite.main).parent
        return {str(home / name): content for name, content in program.data_files.items()}

    def _cached_bytecode(self, files: Files) -> Files:
        """pytest's assertion-rewritten .pyc files, from the second use of these files onwards.

        They come from a run with placeholders, so no student's code can have changed them.
        """
        key = text.digest(*(content for name, content in files.items() if name.endswith(".py")))
        self._uses[key] += 1
        if self._uses[key] == 2:
            if len(self._bytecode) >= _BYTECODE_CACHE_SIZE:
                del self._bytecode[next(iter(self._bytecode))]
            with self.session(self.placeholders, files, None) as session:
                names = [n for n in folders.list_folder(session.folder) if "-pytest-" in n]
                found = folders.read_outputs(session.folder, names)
            self._bytecode[key] = {n: c for n, c in found.items() if isinstance(c, bytes)}
        return self._bytecode.get(key, {})


def _is_imported(test_file: str) -> bool:
    """Whether pytest imports the test file. The others only supply doctests."""
    return test_file.endswith(".py") and not test_file.startswith(DOCTESTS)


def _ran_out_of_resources(run: TestRun) -> bool:
    """Whether the test ran out of memory, threads, descriptors or disk."""
    if run.ending in (Stop.MEMORY, Stop.THREADS, Stop.DISK):
        return True
    if isinstance(run.ending, Raised):
        return run.ending.type == "MemoryError"
    return run.failure is not None and run.failure.text.startswith(_RESOURCE_ERRORS)
