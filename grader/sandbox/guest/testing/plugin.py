"""The pytest plugin through which the grader runs one test at a time.

pytest starts in the fork server, which forks a guest from inside one of these hooks. The guest
receives a `Plan` and collects the tests. It then loops in `Driver.serve`: it receives a command,
runs it, and sends the result.
"""

import os
import sys
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, NoReturn

import pytest

from .. import operations
from ..runner import Guest
from . import assertions, collecting, doctests, environment, failures, fast_path, unittests
from .collecting import Key
from .environment import Plan
from .failures import SKIPS

_WORST_FIRST = "failed", "skipped", "passed"
# These plugins run tests in other processes or in random order, or duplicate the grader's work.
_BLOCKED_PLUGINS = (
    *("cacheprovider", "faulthandler", "timeout", "grader.pytest_plugin"),
    *("xdist", "xdist.looponfail", "pytest_cov", "randomly"),
)


def run(guest: Guest, setup: dict[str, Any], become_guest: Callable[[], None]) -> NoReturn:
    """Start pytest, call `become_guest` as late as possible, and carry out commands."""
    if setup["config_file"] and not os.path.exists(setup["config_file"]):
        Path(setup["config_file"]).parent.mkdir(parents=True, exist_ok=True)
        Path(setup["config_file"]).write_bytes(setup["config"])
    environment.prepare()
    root = os.getcwd()
    arguments = ["-c", setup["config_file"] or os.devnull, f"--rootdir={root}"]
    arguments += [f"--confcutdir={root}", "--capture=no", "--color=no", "-o", "required_plugins="]
    arguments += ["-o", "tmp_path_retention_policy=failed", "--basetemp=.tmp"]
    for plugin in _BLOCKED_PLUGINS:
        arguments += ["-p", f"no:{plugin}"]
    # If the tests are in the folder already, pytest must not load a conftest.py before the start.
    starts_early = setup["has_hooks"] or hasattr(guest, "program")
    driver = Driver(guest, become_guest, starts_early)
    try:
        status = pytest.main([*arguments, os.devnull], plugins=[driver])
    except BaseException as error:
        if driver.plan is None:
            raise
        driver.note_error(error)
    if driver.plan is None:
        sys.exit(f"pytest could not start (status {status})")
    driver.serve()


class Driver:
    """Replaces pytest's main loop. It stores exceptions, and formats one only on request."""

    def __init__(self, guest: Guest, become_guest: Callable[[], None], starts_early: bool) -> None:
        self.plan: Plan | None = None
        self._guest = guest
        self._become_guest = become_guest
        self._starts_early = starts_early
        self._config: Any = None
        self._items: dict[Key, pytest.Item] = {}
        self._collection_errors: dict[str, BaseException] = {}  # by the file or folder
        self._import_errors: dict[str, BaseException] = {}  # by the module of some doctests
        self._has_fast_path = False
        self._errors: list[BaseException] = []  # of the test that ran last
        self._outcomes: list[str] = []  # of its set-up, its subtests, its call and its teardown
        self._xfailed = False

    def serve(self) -> NoReturn:
        commands: dict[str, Callable[..., object]] = {
            "run": self._run_test,
            "run doctest": self._run_doctest,
            "describe": self._describe_failure,
            "list": self._list_tests,
            "trace": self._start_trace,
            "save trace": self._save_trace,
        }
        result: object = None
        while True:
            self._guest.end_case()
            limits, name, *arguments = self._guest.ask(result)
            self._guest.start_case(limits)
            try:
                result = commands[name](*arguments)
            except BaseException as error:  # pytest lets KeyboardInterrupt through, for one.
                self._guest.stop("raised", self._guest.describe_crash(error))

    def note_error(self, error: BaseException, path: str = "") -> None:
        """Record why the tests under a path could not be collected."""
        while type(error).__name__ in ("CollectError", "ConftestImportFailure") and error.__cause__:
            error = error.__cause__
        self._collection_errors.setdefault(path, error)

    def _start(self) -> Plan:
        self._become_guest()
        self.plan = Plan(**self._guest.start())
        self._environment = environment.Environment(self._guest, self.plan)
        self._guest.importing = True
        return self.plan

    # The grader's commands

    def _run_test(self, key: Key, next_key: Key | None) -> dict[str, object]:
        self._guest.importing = False
        self._guest.start_observing()
        self._environment.start_test()
        self._errors, self._outcomes = [], []
        self._xfailed = False
        item = self._items.get(key)
        if item is None:
            self._guest.importing = True
            errors = self._collection_errors.items()
            self._errors = [error for path, error in errors if f"{key[0]}/".startswith(path)]
            return {"status": "failed"}
        next_item = self._items.get(next_key) if next_key else None
        self._config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)
        score = getattr(getattr(item, "obj", None), "__score__", None)
        return {
            "status": min(self._outcomes, key=_WORST_FIRST.index, default="failed"),
            "xfailed": self._xfailed,
            "score": failures.as_number(score),
            "marker_reached": self._environment.marker_reached,
        }

    def _run_doctest(self, module: str, is_students: bool, sources: list[str]) -> dict[str, object]:
        self._guest.importing = True
        self._environment.start_test()
        if module in self._import_errors:  # pytest would rewrite the whole file again.
            self._errors = [self._import_errors[module]]
            return {"type": "outcome", "status": "failed"}
        self._errors = []
        try:
            names = doctests.namespace(module, is_students, self._environment.plan.redefined)
        except BaseException as error:
            self._errors = [error]
            if not self._guest.describe(error)[
                "frames"
            ]:  # Or what the student prints would be lost.
                self._import_errors[module] = error
            return {"type": "outcome", "status": "failed"}
        self._guest.importing = False
        self._guest.start_observing()
        outputs, self._errors = doctests.run(sources, names, self._guest.tracer)
        return {"type": "outputs", "outputs": outputs}

    def _describe_failure(self, index: int) -> dict[str, object]:
        if index >= len(self._errors):
            return {}
        return failures.describe(self._errors[index], self._guest, self._environment)

    def _start_trace(self, watched: object) -> None:
        os.chdir(self._environment.root)  # The tracer's file goes into the current folder.
        operations.trace(self._guest, watched)
        self._guest.tracer.part = 0
        unittests.trace_mocked_print(self._guest.tracer)

    def _save_trace(self) -> None:
        self._guest.tracer.save()
        self._guest.tracer = None

    def _list_tests(self) -> dict[str, object]:
        errors = self._collection_errors.values()
        return {
            "errors": [failures.describe(e, self._guest, self._environment) for e in errors],
            "tests": [collecting.describe(key, item) for key, item in self._items.items()],
            "doctest_flags": self._config.getini("doctest_optionflags"),
            "opened_files": sorted(self._environment.opened_files),
        }

    # pytest's hooks

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        """Accept pytest-timeout's settings. The grader enforces them from outside."""
        parser.addoption("--timeout", type=float)
        parser.addini("timeout", "the time limit of each test, in seconds")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: pytest.Config, parser: pytest.Parser, args: list[str]
    ) -> Generator[None, None, None]:
        self._config = early_config
        if self._starts_early:
            early_config.known_args_namespace.file_or_dir = self._start().files
        try:
            yield
        except BaseException as error:
            if self.plan is None:
                raise
            self.note_error(error)
            self.serve()
        # `addopts` may name the options of a plugin that is blocked, or is not installed.
        unknown = parser.parse_known_and_unknown_args(args)[1]
        args[:] = [argument for argument in args if argument not in unknown]

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "timeout(seconds): the time limit of a test")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionstart(self) -> Generator[None, None, None]:
        """Mute pytest's own output, which students must not see."""
        config = self._config
        self._guest.printer.is_muted = True
        try:
            yield
        finally:
            self._guest.printer.flush()
            self._guest.printer.is_muted = False
        reporter = config.pluginmanager.get_plugin("terminalreporter")
        if reporter:
            writer = config.get_terminal_writer()  # It highlights a failed assertion's values.
            vars(config)["get_terminal_writer"] = lambda: writer
            config.pluginmanager.unregister(reporter)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, object, object]:
        config = session.config
        if self.plan is None:  # This fills Python's caches of abstract classes for every guest.
            config.hook.pytest_assertrepr_compare(config=config, op="==", left=1, right=2)
        config.args = (self.plan or self._start()).files
        try:
            if config.args:
                yield
            else:  # With no file, pytest would collect the whole folder.
                self.serve()
        except BaseException as error:
            self.note_error(error)
        self._items = collecting.by_key(session.items, session.config.rootpath)
        program = self._guest.program
        imported = *program["libraries"], *program["standard_modules"]
        self._has_fast_path = fast_path.supports_session(config, imported)
        self.serve()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, Any]:
        collector.repr_failure = lambda *_args, **_kwargs: "failed"
        path = collector.nodeid.partition("::")[0].removeprefix(".")
        path = f"{path}/" if path else ""
        try:
            report = yield
            if report.passed and isinstance(collector, pytest.Module):
                report.result += unittests.added_by_load_tests(collector)
        except BaseException as error:  # such as SystemExit, from the student's top level
            self.note_error(error, path)
            return pytest.CollectReport(collector.nodeid, "failed", "failed", [])
        if report.call.excinfo:
            self.note_error(report.call.excinfo.value, path)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> Any:
        """Collect only what is to be run. A student's `test_x`, from a star import, never is."""
        wanted = self._environment.plan.wanted
        if wanted is not None and isinstance(collector, pytest.Module) and name not in wanted:
            return []
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: object) -> bool | None:
        if self._guest.tracer or not (self._has_fast_path and fast_path.supports_test(item)):
            return None
        errors = fast_path.run(item, nextitem, self._environment.clear_output)
        self._errors += errors
        self._outcomes += ["skipped" if isinstance(e, SKIPS) else "failed" for e in errors]
        self._outcomes.append("passed")
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self) -> None:
        self._environment.clear_output()  # of its fixtures, and of `setUpClass`

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: Any, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        # Rendering a traceback is most of what a failing test costs.
        item.repr_failure = item._repr_failure_py = lambda *_args, **_kwargs: "failed"
        raised = call.excinfo  # A hook may replace it, or for a TestCase supply it.
        report = yield
        raised = raised or call.excinfo
        if raised:
            self._errors.append(raised.value)
            if self._guest.tracer and not isinstance(raised.value, SKIPS):
                self._guest.tracer.part += 1  # Part 0 ends at the test's first failure.
        return report

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        assertions.record_comparison(op, left, right)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not isinstance(report, pytest.SubtestReport):
            self._xfailed |= report.when == "call" and hasattr(report, "wasxfail")
            if report.outcome in _WORST_FIRST:  # A plugin may add others, such as "rerun".
                self._outcomes.append(report.outcome)
        elif report.failed:
            self._outcomes.append(report.outcome)
            if self._errors:
                failures.note_subtest(self._errors[-1], report)
        elif report.skipped and self._errors:
            # The teacher may skip a subtest. If the student's code does, the test earns nothing.
            skip = self._errors.pop()
            if raised := failures.raised_by_student(skip, self._guest):
                self._errors.append(raised)
                self._outcomes.append("failed")
