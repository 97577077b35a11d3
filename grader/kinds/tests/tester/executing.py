"""Sends what a test gives to `exec` and `eval` to the sandbox, since it may be a student's text.

This is how `runpy.run_path("script.py")`, `exec(open("script.py").read())` and `eval(repr(point))`
work. Libraries, which execute code of their own making, keep the real functions.
"""

import builtins
import marshal
import sys
from types import CodeType, FrameType, ModuleType
from typing import Any

from grader.kinds.tests.tester.importing import Student
from grader.kinds.tests.tester.placeholders import placeholder

# While the student's code has called into a test's object, only these may execute anything.
_IMPORTING_MODULES = frozenset(
    ["importlib._bootstrap", "_pytest.assertion.rewrite", "collections", "dataclasses"]
)
# These run whatever text they are given, and can't be sent to the sandbox.
_INTERPRETERS = frozenset(["code", "timeit", "bdb", "pdb", "cProfile", "profile", "trace"])
_REAL = {"exec": exec, "eval": eval}


class Executor:
    """Replaces the builtins `exec` and `eval` in the tester."""

    def __init__(self, student: Student) -> None:
        self._student = student
        self._setting = student.setting

    def install(self) -> None:
        def exec(source: Any, globals: Any = None, locals: Any = None, **options: Any) -> None:
            self._run("exec", sys._getframe(1), source, globals, locals, options)

        def eval(source: Any, globals: Any = None, locals: Any = None) -> Any:
            return self._run("eval", sys._getframe(1), source, globals, locals, {})

        vars(builtins).update(exec=exec, eval=eval)

    def _run(
        self, mode: str, caller: FrameType, source: Any, globals: Any, locals: Any, options: Any
    ) -> Any:
        if globals is None:
            globals = caller.f_globals
            locals = caller.f_locals if locals is None else locals
        locals = globals if locals is None else locals
        file = self._students_file(source, caller)
        if not file and self._is_librarys_own(caller, globals):
            return _REAL[mode](source, globals, locals, **options)
        if self._student.link is None:
            return self._while_collecting(mode, source, file, globals, locals)
        return self._in_sandbox(mode, source, file, globals, locals)

    def _students_file(self, source: object, caller: FrameType) -> str | None:
        """The student's file that `source` is, as code or as text."""
        if type(source) is CodeType:
            return self._student.file_at(source.co_filename)
        if type(source) is str and self._setting.is_teachers_code(caller.f_code.co_filename):
            name, file = next(iter(self._setting.students_files.items()))
            if self._setting.read(name) == source:
                return file
        return None

    def _is_librarys_own(self, caller: FrameType, globals: object) -> bool:
        link = self._student.link
        module = caller.f_globals.get("__name__", "")
        if link and link.serving:
            return module in _IMPORTING_MODULES
        if link and module in _INTERPRETERS:
            link.refuse(f"code is run with the module {module}")
        if link and module == "doctest" and globals is not self._student.doctest_names:
            link.refuse("the module doctest is run by a test, where `tests` should list the file")
        return not self._setting.is_teachers_code(caller.f_code.co_filename)

    def _while_collecting(
        self, mode: str, source: Any, file: str | None, globals: Any, locals: Any
    ) -> Any:
        """There is no student yet, so any text is the teacher's own."""
        if not file:
            return _REAL[mode](source, globals, locals)
        for word in self._setting.words:
            if self._student.may_define(word) and not word.lower().startswith("test"):
                locals.setdefault(word, placeholder(word))
        return None

    def _in_sandbox(
        self, mode: str, source: Any, file: str | None, globals: Any, locals: Any
    ) -> Any:
        link: Any = self._student.link
        scope = {**globals, **locals}
        if file:
            code = None
            # A namespace made for the script is handed over. The test's own is not.
            wanted = set() if self._is_a_tests_module(globals) else set(scope)
        else:
            compiled = source if type(source) is CodeType else _compile(source, mode)
            code, wanted = marshal.dumps(compiled), _names_used_by(compiled)
        given = [
            (name, scope[name])
            for name in sorted(wanted & scope.keys())
            if not name.startswith(("__", "@")) and self._may_send(name, scope[name])
        ]
        given.append(("__name__", scope.get("__name__", "builtins")))
        main_file = next(iter(self._setting.students_files.values()))
        value, assigned = link.request("execute", code, file or main_file, tuple(given))
        protects_names = self._is_a_tests_module(locals)
        for name, new in assigned:
            is_free = type(name) is str and not name.startswith("__")
            if is_free and protects_names:
                is_free = self._student.may_define(name) and name not in locals
            if is_free:
                locals[name] = new
        return value

    def _is_a_tests_module(self, namespace: Any) -> bool:
        file = namespace.get("__file__")
        if type(file) is not str:
            return False
        return self._setting.is_teachers_code(file) and not self._student.file_at(file)

    def _may_send(self, name: str, value: object) -> bool:
        """A `repr` that reads "expected" must not fetch the test's variable of that name."""
        link: Any = self._student.link
        if link.is_students(value) or (
            isinstance(value, ModuleType | type) and link.name_for(value)
        ):
            return True
        return not link.sharing.was_named_by_student(name)


def _compile(source: Any, mode: str) -> CodeType:
    if mode == "eval":
        source = source.lstrip()
    compiled: CodeType = compile(source, "<string>", mode, dont_inherit=True)
    return compiled


def _names_used_by(code: CodeType) -> set[str]:
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names_used_by(constant)
    return names
