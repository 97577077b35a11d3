"""Drives one long pytest session: it collects a file, or loads it anew and runs a single test."""

import math
import unittest
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from grader.kinds.tests.tester import blame, collecting, doctests, narrowing
from grader.kinds.tests.tester.collecting import CollectionError
from grader.kinds.tests.tester.fence import Fence
from grader.kinds.tests.tester.importing import Student
from grader.kinds.tests.tester.link import Link
from grader.kinds.tests.tester.outcome import DOCTESTS, Found, Outcome, Status
from grader.kinds.tests.tester.placeholders import InheritanceError
from grader.kinds.tests.tester.setting import TEMPORARY, Setting
from grader.kinds.tests.tester.substitutes import TemporaryFolders, own_streams

_SKIPS = pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest
_MOST_EXAMPLES = 8


class Driver:
    """A pytest plugin. It notes exceptions, and spares pytest from wording them."""

    def __init__(self, student: Student, fence: Fence) -> None:
        self.has_teachers_hooks = False  # What a conftest.py's hooks do can't be undone.
        self._student = student
        self._fence = fence
        self._setting = student.setting
        self._session: Any = None
        self._wanted: Found | None = None
        self._has_only_own_parameters = False
        self._errors: list[BaseException] = []
        self._passed = False
        self._needs_whole_collection = _may_extend_pytest(self._setting)
        self._may_have_hooks = any(word.startswith("pytest_") for word in self._setting.words)

    def attach(self, session: pytest.Session) -> None:
        self._session = session
        # pytest marks this class when the first one is made. That would pass for a leftover.
        pytest.Function.from_parent(session, name="first", callobj=lambda: None)
        manager = session.config.pluginmanager
        self._plugins = set(manager.get_plugins())
        fixtures = manager.get_plugin("funcmanage")
        self._registries = [(owner, _copy_of(vars(owner))) for owner in (manager, fixtures)]

    def forget_conftests(self) -> None:
        """pytest has no way to unload a conftest.py or a fixture, so its records are put back."""
        manager = self._session.config.pluginmanager
        for plugin in set(manager.get_plugins()) - self._plugins:
            if any(name.startswith("pytest_") for name in vars(plugin)):
                self.has_teachers_hooks = True
            manager.unregister(plugin)
        for owner, attributes in self._registries:
            vars(owner).update(_copy_of(attributes))

    def collect(self, file: str) -> list[Found]:
        """The tests in a file."""
        found = []
        if _is_run(file):
            with own_streams():
                items = self._load(file, None)
            if self._errors:
                raise CollectionError(self._why_not_collected(self._errors[0], file))
            found = collecting.describe(items, file, self._setting)
        try:
            for test in doctests.find(file, self._setting.read(file)):
                place = f"{file}:{test.lineno}"
                found.append(Found(file, [test.name], is_doctest=True, defined_at=place))
        except (SyntaxError, ValueError) as error:
            raise CollectionError(blame.describe(error, self._setting)) from None
        return found

    def _why_not_collected(self, error: BaseException, file: str) -> str:
        if isinstance(error, InheritanceError):
            return f"{error}, which is the student's. A test can't do that with confined code"
        where, _ = blame.failing_lines(error, self._setting, file)
        return f"at {where}, {blame.describe(error, self._setting)}"

    def run(self, test: Found, link: Link) -> Outcome:
        self._fence.denied.clear()
        with own_streams():
            if test.is_doctest:
                outcome = self._run_doctest(test, link)
            else:
                outcome = self._run_test(test, link)
            if outcome.status == Status.PASSED or outcome.share:
                liar = link.comparer.find_liar()
                if liar:
                    outcome = Outcome(Status.LIED, liar, test.file)
        if outcome.status != Status.PASSED:
            outcome = self._blame_setup(outcome)
        outcome.used_student = link.influenced or self._student.main_module is not None
        outcome.trusted = sorted(link.comparer.trusted)
        outcome.bypassed = sorted(link.comparer.bypassed)
        return outcome

    def _blame_setup(self, outcome: Outcome) -> Outcome:
        """A test can't pass if the confinement has withheld a file that it needs."""
        for error in self._fence.denied:
            if not error.by_student:
                what = f"{error.filename} is used, outside the files that a test may use there"
                return Outcome(Status.REFUSED, what, outcome.where, outcome.source)
        return outcome

    def _run_test(self, test: Found, link: Link) -> Outcome:
        items = self._load(test.file, test)
        share = None
        if not self._errors:
            count, index = (1, 0) if self._has_only_own_parameters else (test.count, test.index)
            if len(items) != count:
                link.refuse("the parameters of a test depend on the student's code")
            item: Any = items[index]
            self._passed = False
            try:
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
            except BaseException as error:  # pytest lets KeyboardInterrupt and pytest.exit pass.
                self._errors.append(error)
                self.has_teachers_hooks = True
            share = _share(item.function)
        if not self._errors:
            if self._passed:
                return Outcome(Status.PASSED, where=test.file, share=share)
            return _skipped("xfail", test, link)
        if isinstance(self._errors[0], _SKIPS):
            return _skipped(str(self._errors[0])[:500], test, link)
        outcome = blame.outcome_of(self._errors[0], self._student, link, test.file)
        outcome.share = share
        return outcome

    def _run_doctest(self, test: Found, link: Link) -> Outcome:
        found = doctests.find(test.file, self._setting.read(test.file))
        (doctest,) = [each for each in found if f"{test.file}:{each.lineno}" == test.defined_at]
        module = ""
        if _is_run(test.file):
            module = test.file.removesuffix(".py").replace("/", ".")
        flags = self._session.config.getini("doctest_optionflags")
        try:
            failure = doctests.run(doctest, self._student, module, flags)
        except BaseException as error:
            return blame.outcome_of(error, self._student, link, test.file)
        if failure is None:
            return Outcome(Status.PASSED)
        last = failure.examples[-1]
        if failure.error is None:
            outcome = Outcome(Status.FAILED, expected=last.want, got=failure.got[:2000])
            if failure.ended_in_exception:
                outcome.origin = link.last_origin()
        else:
            outcome = blame.outcome_of(failure.error, self._student, link, test.file)
        outcome.where = f"{test.file}:{(doctest.lineno or 0) + last.lineno + 1}"
        sources = [example.source.rstrip() for example in failure.examples[-_MOST_EXAMPLES:]]
        outcome.source = "\n".join(">>> " + text.replace("\n", "\n... ") for text in sources)
        return outcome

    def _load(self, file: str, wanted: Found | None) -> list[pytest.Item]:
        """Import a test file, with its conftest.py files, and collect all its tests or one."""
        self._wanted = wanted
        self._has_only_own_parameters = False
        self._errors = []
        path = self._setting.path_of(file)
        try:
            if wanted is None or self._needs_whole_collection:
                return list(self._session.perform_collect([path]))
            return self._collect_alone(path)
        except BaseException as error:
            if not self._errors:  # Otherwise this only says that nothing was found.
                self._errors.append(_first_cause(error))
            return []

    def _collect_alone(self, path: str) -> list[pytest.Item]:
        """Collect a file without the folders above it, which cost as much as a small test does."""
        session = self._session
        session.items = self._items_in(pytest.Module.from_parent(session, path=Path(path)))
        session.config.hook.pytest_collection_modifyitems(
            session=session, config=session.config, items=session.items
        )
        return list(session.items)

    def _items_in(self, node: pytest.Item | pytest.Collector) -> list[pytest.Item]:
        if isinstance(node, pytest.Item):
            return [node]
        children = self.pytest_make_collect_report(node).result
        return [item for child in children for item in self._items_in(child)]

    # pytest calls the rest.

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str, obj: object) -> Any:
        if self._wanted is not None:
            depth = sum(isinstance(node, pytest.Class) for node in collector.listchain())
            if self._wanted.path[depth : depth + 1] != [name]:
                return []
        return [] if blame.is_students(obj, self._student) else None

    @pytest.hookimpl(wrapper=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None, Any, Any]:
        result = yield
        if self._wanted and not self._may_have_hooks:
            is_done = narrowing.keep_only_own_parameters(metafunc, self._wanted)
            self._has_only_own_parameters = is_done
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self._wanted is not None:  # A unittest class collects all its methods at once.
            items[:] = [item for item in items if collecting.path_of(item) == self._wanted.path]

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Any:
        if not isinstance(collector, pytest.Module | pytest.Class):
            return None
        try:
            if self._wanted and not self._may_have_hooks:  # A hook may look at the other tests.
                may_have_fixtures = "pytest" in self._setting.words
                result = narrowing.collect_only(collector, self._wanted.path, may_have_fixtures)
            else:
                result = list(collector.collect())
        except BaseException as error:
            self._errors.append(_first_cause(error))
            result = []
        return pytest.CollectReport(collector.nodeid, "passed", None, result)

    def pytest_exception_interact(self, call: pytest.CallInfo[Any], report: object) -> None:
        if isinstance(report, pytest.CollectReport) and call.excinfo:  # a conftest.py has failed
            self._errors.append(_first_cause(call.excinfo.value))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: Any, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        # Wording a failure is most of what a failing test costs, and it would call on the student.
        item.repr_failure = item._repr_failure_py = lambda *_args, **_kwargs: "failed"
        report = yield
        if call.excinfo:
            self._errors.append(call.excinfo.value)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if isinstance(report, pytest.SubtestReport):
            parameters = [f"{key}={value}" for key, value in report.context.kwargs.items()]
            said = ", ".join(filter(None, [report.context.msg, *parameters]))
            if report.failed and self._errors and said:
                self._errors[-1].add_note(f"[{said[:300]}]")
        elif report.when == "call":
            self._passed = report.passed and not hasattr(report, "wasxfail")

    @pytest.fixture
    def tmp_path(self, tmp_path_factory: pytest.TempPathFactory) -> Path:
        """pytest's own is named after the test and its parameters, which may be the answers."""
        return tmp_path_factory.mktemp("test")

    @pytest.fixture(scope="session")
    def tmp_path_factory(self) -> TemporaryFolders:
        return TemporaryFolders(Path(self._setting.path_of(TEMPORARY)))


def _skipped(reason: str, test: Found, link: Link) -> Outcome:
    """A skip costs the student the points only if the student's code may have led to it."""
    if link.influenced:
        return Outcome(Status.SKIPPED, reason, test.file)
    return Outcome(Status.BROKEN, f"it is skipped for every student: {reason}", test.file)


def _may_extend_pytest(setting: Setting) -> bool:
    """Whether a fixture or a hook may come from outside a test's own module."""
    names = {name.rpartition("/")[2] for name in (*setting.teachers_files, *setting.students_files)}
    return "conftest.py" in names or "__init__.py" in names or "pytest_plugins" in setting.words


def _is_run(file: str) -> bool:
    """Whether a test file is imported. From any other, only the doctests are read."""
    return file.endswith(".py") and not file.startswith(DOCTESTS)


def _first_cause(error: BaseException) -> BaseException:
    """pytest wraps what goes wrong as a file is imported in exceptions of its own."""
    while type(error).__name__ in ("CollectError", "ConftestImportFailure") and error.__cause__:
        error = error.__cause__
    return error


def _share(function: Any) -> float | None:
    """What a test under `@partial_credit` has given, as a share of its weight."""
    score, weight = getattr(function, "__score__", None), getattr(function, "__weight__", 0)
    if not isinstance(score, int | float) or not weight or math.isnan(score):
        return None
    return float(min(max(score / weight, 0), 1))


def _copy_of(value: Any) -> Any:
    """A copy of nested dictionaries, lists and sets, which shares everything else."""
    if type(value) is dict:
        return {key: _copy_of(item) for key, item in value.items()}
    if type(value) is list or type(value) is set:
        return value.copy()
    return value
