"""Sets up the guest for a teacher's tests: the import path, the streams and the course's rules."""

import builtins
import marshal
import os
import sys
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import NoReturn

from .. import streams
from ..environment import snapshot_builtins
from ..runner import Guest
from . import assertions, decoy_values, gradescope, placeholders, tested_module, unittests
from .file_rule import FileRule


@dataclass
class Plan:
    """The grader's settings for one run. Paths are relative to the tests' root, and use "/"."""

    files: list[str]  # the Python files to collect
    wanted: set[str] | None  # the functions and classes in them to collect; None for all
    students_files: list[str]  # in the order of the program's own
    submitted: list[str]  # the names that the student handed in
    guarded_files: dict[str, bool]  # the teacher's unshared files, and whether each holds tests
    redefined: list[str]  # the names of builtins that a solution must define
    # If the student's files are placeholders: the names that they are to define.
    placeholder_names: list[str] | None = None
    # If the tests are the student's: the path and the marshalled code of the module under test.
    tested_module: tuple[str, bytes] | None = None


def prepare() -> None:
    """Set up what is the same for every run. The fork server does this once."""
    snapshot_builtins()
    sys.dont_write_bytecode = False  # pytest rewrites its plugins, and should do so only once.
    gradescope.install()
    unittests.install()
    assertions.install()
    if "hypothesis" in sys.modules:  # Every student gets the same examples, on any machine.
        import hypothesis

        hypothesis.settings.register_profile(
            "grader",
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=[hypothesis.HealthCheck.too_slow],
        )
        hypothesis.settings.load_profile("grader")


class Environment:
    """Made once for each run, after the guest is confined and before any test is loaded."""

    def __init__(self, guest: Guest, plan: Plan) -> None:
        self.plan = plan
        self.root = os.getcwd()
        self.marker_reached = False  # This test got past the assertion that a decoy changed.
        self.opened_files: set[str] = set()  # noted only with placeholders
        self._guest = guest
        self._captured: list[streams.CapturedText] = []
        self._numbers = {self.path(name): n for n, name in enumerate(plan.students_files)}

        for name, (path, number) in zip(plan.students_files, self._numbers.items(), strict=True):
            guest.locator.numbers.update({path: number, name: number, f"./{name}": number})
            # As under `python -m pytest`, the student's statistics.py is not the library.
            sys.modules.pop(name.partition("/")[0].removesuffix(".py"), None)
        sys.path.insert(0, self.root)
        for folder in [each for each in sys.path_importer_cache if each.startswith(self.root)]:
            del sys.path_importer_cache[folder]  # The fork server listed it when it was empty.
        sys.stdin = streams.unreadable_stdin(_refuse_to_read)
        builtins.input = streams.PYTHONS_INPUT
        vars(builtins).update(
            {decoy_values.MARKER: self._note_marker, decoy_values.CHANGE: self._change}
        )
        gradescope.submitted[:] = plan.submitted
        self._watch_students_imports()
        if plan.tested_module:
            (name, code), plan.tested_module = plan.tested_module, None
            sys.modules.pop(os.path.basename(name).removesuffix(".py"), None)
            tested_module.install(self.root, self.path(name), code)
        elif plan.placeholder_names is None:
            guarded = {self.path(name): has_tests for name, has_tests in plan.guarded_files.items()}
            FileRule(self.root, guarded, guest.locator.numbers).install()
        else:
            placeholders.install(plan.placeholder_names, plan.redefined, self._numbers)
            sys.addaudithook(self._note_opened_file)
        # Only a run with placeholders writes bytecode, which the grader then caches.
        sys.dont_write_bytecode = plan.placeholder_names is None
        self.start_test()

    def start_test(self) -> None:
        """Reset the per-test state. This restores stdout and stderr, as pytest's capture does."""
        if not self._captured or any(stream.closed for stream in self._captured):
            self._captured = [streams.CapturedText(n, self._guest.printer.show) for n in (1, 2)]
        sys.stdout, sys.stderr = self._captured
        self.clear_output()
        self.marker_reached = self._was_unchangeable = False
        placeholders.start_test()
        assertions.start_test()

    def clear_output(self) -> None:
        for stream in self._captured:
            if not stream.closed:
                stream.clear()

    def path(self, name: str) -> str:
        return os.path.join(self.root, *name.split("/"))

    def name_of(self, path: str) -> str:
        """A path relative to the root, or "" if it is outside the root."""
        path = os.path.normpath(os.path.join(self.root, path))
        inside = path.removeprefix(self.root + os.sep)
        return "" if inside == path else inside.replace(os.sep, "/")

    def is_students(self, module: object) -> bool:
        if not isinstance(module, ModuleType):
            return False
        return os.path.abspath(vars(module).get("__file__") or "") in self._numbers

    def _note_marker(self) -> None:
        self.marker_reached = not self._was_unchangeable

    def _change(self, value: object, variant: int, is_approximate: bool) -> object:
        """Mutate a value. If that fails, substitute a string, which can't prove cheating."""
        try:
            return decoy_values.changed(value, variant, is_approximate)
        except TypeError:
            self._was_unchangeable = True
            return "other"

    def _watch_students_imports(self) -> None:
        """Patch the loader, so that a student's module gets the builtins that enforce the rules."""
        guest, numbers, exec_module = self._guest, self._numbers, SourceFileLoader.exec_module
        codes = list(guest.program["code"].values())

        def exec_with_rules(loader: SourceFileLoader, module: ModuleType) -> None:
            number = numbers.get(os.path.abspath(loader.path))
            if number is None:
                return exec_module(loader, module)
            guest.locator.numbers[loader.path] = number
            if guest.builtins is not builtins:
                vars(module)["__builtins__"] = guest.builtins
            if guest.notebook and number == 0:
                return guest.notebook.run(module)
            if guest.limiter is None and isinstance(codes[number], bytes):
                # Under --debug, this code has the path that the debugger knows the file by.
                return exec(marshal.loads(codes[number]), vars(module))
            return exec_module(loader, module)

        SourceFileLoader.exec_module = exec_with_rules  # type: ignore[method-assign,assignment]

    def _note_opened_file(self, event: str, args: tuple[object, ...]) -> None:
        if event == "open" and isinstance(args[0], str | os.PathLike):
            self.opened_files.add(self.name_of(os.path.abspath(args[0])))


def _refuse_to_read() -> NoReturn:
    raise OSError("input() waits for a person, and this test types nothing")
