"""The tester's main loop. The worker's end of this conversation is `kinds/tests/process.py`.

pytest starts once. Where it can, the tester then forks a child for each student, and the next as
soon as that one leaves. Elsewhere it serves one student itself, and the worker starts another.

    to the worker:    ready; collected, or uncollected; say (a message for the sandbox); outcome
    from the worker:  collect; run; heard (the sandbox's message); leave
"""

import faulthandler
import gc
import importlib.util
import marshal
import os
import shlex
import shutil
import sys
import tempfile
import unittest
import warnings
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

import pytest

from grader.kinds.tests.tester import blame, gradescope, narrowing, scripts
from grader.kinds.tests.tester.collecting import CollectionError
from grader.kinds.tests.tester.driver import Driver
from grader.kinds.tests.tester.executing import Executor
from grader.kinds.tests.tester.fence import Fence
from grader.kinds.tests.tester.importing import Student
from grader.kinds.tests.tester.leftovers import Leftovers
from grader.kinds.tests.tester.link import Link
from grader.kinds.tests.tester.outcome import Found, Outcome
from grader.kinds.tests.tester.setting import CONFIGURATIONS, TEMPORARY, Setting
from grader.kinds.tests.tester.surroundings import patchable_modules
from grader.sandbox.guest.channel import Channel, frame
from grader.sandbox.guest.objects import values

_WORKER_IS_GONE = 93  # an exit status
_NEW_OBJECTS_PER_COLLECTION = 50_000  # With Python's own 700, one image would set off several.
_UNUSED_PLUGINS = (
    "cacheprovider faulthandler junitxml logging pastebin setuponly setupplan stepwise terminal "
    "threadexception unraisableexception"
)
_exit, _dump = os._exit, marshal.dumps  # bound now, because a test may patch them


def main() -> None:
    channel = Channel(os.dup(0), os.dup(1), lambda _status: _exit(_WORKER_IS_GONE))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    setting = Setting(**channel.receive())
    server = Server(setting, channel)
    status = pytest.main(_pytest_arguments(setting), plugins=[server, server.driver])
    sys.exit(f"pytest could not start (status {status})")


def _pytest_arguments(setting: Setting) -> list[str]:
    """pytest starts in an empty folder, so that no conftest.py is loaded before a student is."""
    empty = Path(setting.scratch, "empty")
    empty.mkdir(exist_ok=True)
    configuration = os.devnull
    for name, heading in reversed(CONFIGURATIONS.items()):
        if name in setting.teachers_files and heading in setting.read(name):
            configuration = setting.path_of(name)
    arguments = [str(empty), "-c", configuration, "--capture=no"]
    arguments += [f"--rootdir={setting.root}", f"--confcutdir={setting.root}"]
    arguments += ["-o", "addopts=", "-o", "required_plugins=", "-o", "testpaths="]
    # pytest shows an assertion's values only in the files that match these names.
    names = ["test_*.py", "*_test.py", *sorted(Path(file).name for file in setting.test_files)]
    arguments += ["-o", f"python_files={shlex.join(names)}"]
    if configuration == os.devnull:
        arguments += ["-o", "doctest_optionflags=ELLIPSIS"]
    for plugin in _UNUSED_PLUGINS.split():
        arguments += ["-p", f"no:{plugin}"]
    if "mocker" in setting.words and importlib.util.find_spec("pytest_mock"):
        arguments += ["-p", "pytest_mock"]
    return arguments


class Server:
    """A pytest plugin that takes over the session, and does what the worker asks."""

    def __init__(self, setting: Setting, channel: Channel) -> None:
        self._setting = setting
        self._channel = channel
        self._student = Student(setting)
        self._fence = Fence(self._student)
        self.driver = Driver(self._student, self._fence)
        self._libraries_file = Path(setting.scratch, "libraries.txt")
        self._leftovers: Leftovers
        self._test_file = ""

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        """pytest's own code reads these options of the plugins that are left out."""
        parser.addoption("--verbosity", dest="verbose", type=int, default=0)
        parser.addoption("--setuponly", dest="setuponly", action="store_true")

    def pytest_collection(self) -> bool:
        return True

    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        self._prepare()
        self.driver.attach(session)
        known = -1
        while True:
            if known != self._libraries_file.stat().st_size:
                known = self._libraries_file.stat().st_size
                self._import_libraries(self._libraries_file.read_text("utf-8").split())
                self._leftovers = Leftovers(self._setting)
                gc.freeze()  # Or each child's collector would touch, and so copy, all this memory.
                gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
                gc.enable()
            child = os.fork() if self._setting.can_fork else 0
            if not child:
                self._serve()
            if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == _WORKER_IS_GONE:
                shutil.rmtree(self._setting.scratch, ignore_errors=True)
                _exit(0)

    def _prepare(self) -> None:
        """Set up all that is the same for every test."""
        setting = self._setting
        self._libraries_file.touch()
        self._import_libraries(patchable_modules(setting))
        values.remember_safe_classes(("datetime",))
        if "hypothesis" in setting.words:
            _make_hypothesis_repeatable(setting)
        gradescope.install()
        narrowing.keep_compiled_code()
        if "subprocess" in setting.words:
            scripts.install(self._student)
        for name in "assertLogs", "assertNoLogs":
            setattr(unittest.TestCase, name, self._refuse_logging)
        # A file that was written to be run as a script may call this without a main guard.
        vars(unittest)["main"] = lambda *_args, **_kwargs: None
        self._student.install()
        Executor(self._student).install()
        self._fence.install()
        tempfile.tempdir = setting.path_of(TEMPORARY)
        sys.argv[:] = [next(iter(setting.students_files))]
        sys.path.insert(0, setting.root)
        sys.dont_write_bytecode = False  # pytest keeps its rewritten assertions there.
        os.chdir(setting.root)

    def _import_libraries(self, names: list[str]) -> None:
        """Nothing in the root may be imported here: every child would inherit it."""
        path, sys.path = sys.path, [p for p in sys.path if self._setting.name_of(p) is None]
        with warnings.catch_warnings(action="ignore"):
            for name in names:
                with suppress(Exception):
                    importlib.import_module(name)
        sys.path = path

    def _refuse_logging(self, *_args: object, **_kwargs: object) -> None:
        if self._student.link:
            self._student.link.refuse("the student's logging is read")

    def _serve(self) -> NoReturn:
        try:
            self._leftovers.clear()  # This seeds `random`, which a fork has just seeded anew.
            order = self._ask("ready", os.getpid())
            while order[0] != "leave":
                if order[0] == "collect":
                    reply = self._collect(*order[1:])
                else:
                    reply = self._run(*order[1:])
                order = self._ask(*reply)
        except BrokenPipeError:
            _exit(_WORKER_IS_GONE)
        except BaseException:
            sys.excepthook(*sys.exc_info())
            _exit(1)
        self._leave()

    def _ask(self, *message: Any) -> Any:
        return self._channel.exchange(frame(_dump(message)))

    def _leave(self) -> NoReturn:
        self._student.begin(None)
        with suppress(Exception), self._libraries_file.open("a", encoding="utf-8") as file:
            file.writelines(f"{name}\n" for name in self._leftovers.new_libraries())
        _exit(0)

    def _collect(self, file: str) -> tuple[object, ...]:
        """The worker has this process leave afterwards, so nothing is cleared up."""
        try:
            with self._student.taking_over_names():
                found = self.driver.collect(file)
        except CollectionError as error:
            return "uncollected", str(error)
        modules = [getattr(module, "__file__", None) for module in list(sys.modules.values())]
        loaded = {self._setting.name_of(path) for path in modules if type(path) is str}
        return "collected", list(map(asdict, found)), sorted(self._setting.teachers_files & loaded)

    def _run(
        self, test: dict[str, Any], students_folder: str, lifetime: float
    ) -> tuple[object, ...]:
        if lifetime:  # This is what ends a test that hangs after its worker was killed.
            faulthandler.dump_traceback_later(lifetime, exit=True, file=2)
        self._test_file = test["file"]
        link = Link(self._setting, students_folder, self._deliver, self._end_test)
        self._student.begin(link)
        with self._student.taking_over_names():
            outcome = self.driver.run(Found(**test), link)
            self._student.begin(None)
        faulthandler.cancel_dump_traceback_later()
        try:
            self._leftovers.clear()
            self.driver.forget_conftests()
            is_clean = not self.driver.has_teachers_hooks and self._leftovers.is_clean()
        except Exception:  # A patch that was left behind has broken even this.
            is_clean = False
        return "outcome", outcome.as_plain_data(), is_clean

    def _deliver(self, text: str) -> str:
        order = self._ask("say", text)
        if order[0] == "leave":  # The sandbox has ended the case.
            self._leave()
        heard: str = order[1]
        return heard

    def _end_test(self, status: str, detail: str) -> NoReturn:
        """Give the outcome and leave, since the test could catch any exception."""
        self._student.begin(None)
        where, source = blame.running_lines(self._setting, self._test_file)
        self._ask("outcome", Outcome(status, detail, where, source).as_plain_data(), False)
        self._leave()


def _make_hypothesis_repeatable(setting: Setting) -> None:
    """Every student gets the same examples, and a slow machine fails no test."""
    from hypothesis import HealthCheck, Phase, configuration, settings

    configuration.set_hypothesis_home_dir(Path(setting.scratch, "hypothesis"))
    settings.register_profile(
        "default",
        derandomize=True,
        database=None,
        deadline=None,
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.explicit, Phase.generate, Phase.target, Phase.shrink],
    )
    settings.load_profile("default")
