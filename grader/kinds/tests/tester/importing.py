"""Makes importing a student's file give a proxy, however the test goes about it."""

import builtins
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from grader.kinds.tests.tester.link import REMOTE, Link
from grader.kinds.tests.tester.placeholders import placeholder
from grader.kinds.tests.tester.setting import Setting
from grader.sandbox.guest.objects.values import GarbledError

# What the import system keeps in a module. These stay on the test's side.
_IMPORT_ATTRIBUTES = frozenset(
    f"__{name}__" for name in ("name", "file", "cached", "spec", "loader", "package", "path")
)
# A star import must not bring in anything that the test runner would act on.
_RUNNERS_PREFIXES = ("_", "pytest", "setup_", "teardown_", "setUp", "tearDown")
_RUNNERS_NAMES = ("setup", "teardown", "load_tests")

_own_attributes = vars(ModuleType)["__dict__"].__get__


class Student:
    """The student's modules, as tests see them. It is the import system's first finder.

    `link` is None while tests are being collected.
    """

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.link: Link | None = None
        self.main_module: ModuleType | None = None
        self.was_star_imported = False
        self.last_missing: tuple[AttributeError, str] | None = None  # from one of the modules
        self.doctest_names: object = None  # the globals of the doctest that is running
        self._loaded: set[str] = set()
        self._stems = {_stem(name) for name in setting.students_files}

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        from_file = importlib.util.spec_from_file_location

        def spec_from_file_location(name: str, location: Any = None, **options: Any) -> Any:
            if location is not None and self.file_at(os.fspath(location)):
                options["loader"] = _Loader(self, name, os.path.abspath(location))
            return from_file(name, location, **options)

        importlib.util.spec_from_file_location = spec_from_file_location

    def begin(self, link: Link | None) -> None:
        """Start afresh, for another test."""
        if self.link:
            self.link.generators.is_over = True
        self.link = link
        self.main_module = None
        self.was_star_imported = False
        self._loaded.clear()

    @contextmanager
    def taking_over_names(self) -> Iterator[None]:
        """A file such as queue.py is the student's to a test, even if pytest uses that library."""
        tops = {name.partition("/")[0].removesuffix(".py") for name in self.setting.students_files}
        libraries = {name: sys.modules.pop(name) for name in tops if name in sys.modules}
        try:
            yield
        finally:
            sys.modules.update(libraries)

    def file_at(self, path: str) -> str | None:
        """The sandbox's name for the student's file at this path, if there is one."""
        return self.setting.students_files.get(self.setting.name_of(path) or "")

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, _target: object = None
    ) -> ModuleSpec | None:
        if name.rpartition(".")[2] not in self._stems:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or not self.file_at(spec.origin or ""):
            return None
        spec.loader = _Loader(self, name, spec.origin or "")
        return spec

    def import_main_module(self) -> ModuleType:
        """For a doctest, which has the student's names in scope without importing them."""
        name = next(iter(self.setting.students_files))
        return importlib.import_module(name.removesuffix(".py").replace("/", "."))

    def run_module(self, module: ModuleType, path: str) -> None:
        """Run a student's file in the sandbox, as this module, for the first time or again."""
        file = self.file_at(path) or ""
        if file == next(iter(self.setting.students_files.values())):
            self.main_module = module
        if self.link is None:
            return
        own = _own_attributes(module)
        fresh = file in self._loaded or own["__name__"] == "__main__"
        self._loaded.add(file)
        # Tests that reload the file are testing a script, whose top level is meant to run.
        is_script = own["__name__"] == "__main__" or "reload" in self.setting.words
        remote = self.link.request(
            "import", file, own["__name__"], own.get(REMOTE), fresh, is_script
        )
        if not isinstance(remote, ModuleType) or not self.link.is_students(remote):
            self.link.give_up(GarbledError("a module was expected"))
        own[REMOTE] = remote

    def names_in(self, module: ModuleType) -> dict[str, object]:
        """All that a student's module defines."""
        remote = _own_attributes(module).get(REMOTE)
        if self.link is None or remote is None:
            return {}
        return {str(name): value for name, value in self.link.request("names", remote)}

    def exports(self, module: ModuleType, importer: dict[str, object]) -> list[str]:
        """What `from module import *` gives. It can't replace anything that a test relies on."""
        self.was_star_imported = True
        if self.link is None:
            names = [word for word in self.setting.words if not word.lower().startswith("test")]
        else:
            names = [str(name) for name in self.link.request("exports", getattr(module, REMOTE))]
        return [
            name
            for name in names
            if self.may_define(name) and name not in importer and name in self.setting.words
        ]

    def may_define(self, name: str) -> bool:
        """A builtin's name means the builtin, unless a solution is meant to define it."""
        if name in vars(builtins):
            return name in self.setting.own_builtins
        return not name.startswith(_RUNNERS_PREFIXES) and name not in _RUNNERS_NAMES


class _Loader(SourceFileLoader):
    """Loads a student's file, in the sandbox. Here, its source can only be read."""

    def __init__(self, student: Student, name: str, path: str) -> None:
        super().__init__(name, path)
        self._student = student

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _module_class(self._student)(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        self._student.run_module(module, self.path)

    def get_code(self, _name: str) -> CodeType:
        """`runpy` executes this, and `executing` knows it by its file name."""
        return compile("", self.path, "exec")


def _module_class(student: Student) -> type[ModuleType]:
    class StudentsModule(ModuleType):
        """Every attribute is fetched when it is used, and a patch is made in the sandbox."""

        def __getattribute__(self, name: str) -> object:
            own = _own_attributes(self)
            if name == "__all__":
                return student.exports(self, sys._getframe(1).f_globals)
            if name == "__dict__":
                ours = {key: own[key] for key in _IMPORT_ATTRIBUTES & own.keys()}
                return student.names_in(self) | ours
            if name in _IMPORT_ATTRIBUTES or name in (REMOTE, "__class__"):
                return super().__getattribute__(name)
            if student.link is None and not name.startswith(("__", "_pytest")):
                return placeholder(name)
            if student.link is None or REMOTE not in own:
                return super().__getattribute__(name)
            try:
                return getattr(own[REMOTE], name)
            except AttributeError as error:
                student.last_missing = error, name
                raise

        def __setattr__(self, name: str, value: object) -> None:
            own = _own_attributes(self)
            if name in _IMPORT_ATTRIBUTES or REMOTE not in own:
                own[name] = value
            else:
                setattr(own[REMOTE], name, value)

        def __delattr__(self, name: str) -> None:
            if REMOTE in _own_attributes(self):
                delattr(_own_attributes(self)[REMOTE], name)

        def __dir__(self) -> list[str]:
            return dir(_own_attributes(self).get(REMOTE))

    StudentsModule.__name__ = StudentsModule.__qualname__ = "module"
    return StudentsModule


def _stem(file: str) -> str:
    """The last part of a module's name."""
    return file.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
