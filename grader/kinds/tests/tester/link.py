"""The test's end of the conversation with a student's code. It takes nothing on trust."""

import builtins
import collections.abc
import dataclasses
import json
import os
import re
import sys
import types
import warnings
from abc import ABC
from collections.abc import Callable
from typing import Any, NoReturn

from grader.kinds.tests.tester import lending
from grader.kinds.tests.tester.callers import calling_frame, module_of
from grader.kinds.tests.tester.comparing import Comparer
from grader.kinds.tests.tester.generators import RealGenerators
from grader.kinds.tests.tester.setting import Setting
from grader.kinds.tests.tester.sharing import Sharing
from grader.kinds.tests.tester.surroundings import Surroundings
from grader.sandbox.guest.objects import actions, mirrors, values
from grader.sandbox.guest.objects.peer import MAX_MESSAGE, Peer

REMOTE = "<remote>"  # the attribute in which a student's module keeps its proxy
_MAX_HEARD = 8 * MAX_MESSAGE  # in one test
# pytest looks for these on everything in a test's module. The student has no say in them.
_RUNNERS_NAMES = ("_pytest", "pytest", "__pytest", "__test__", "__unittest", "__tracebackhide__")
# From these modules, pytest probes the same things to see whether they are fixtures.
_PROBING_MODULES = ("_pytest.compat", "_pytest.fixtures")
# A library may evaluate an annotation that is text, so only names and brackets get through.
_HARMLESS_ANNOTATION = re.compile(r"(?!.*\b_)[\w\[\], .|]*", re.ASCII)
_ABSTRACT_CLASSES: dict[str, Any] = {
    values.name_of(cls): cls
    for cls in (ABC, *map(vars(collections.abc).get, collections.abc.__all__))
}
_warn = warnings.warn


class Link(Peer):
    """The peer in the tester, for one test.

    `deliver` takes a message to the student's process, and returns its next one. `end` ends the
    test at once with an outcome, in a way that the test can't catch.
    """

    def __init__(
        self,
        setting: Setting,
        students_folder: str,
        deliver: Callable[[str], str],
        end: Callable[[str, str], NoReturn],
    ) -> None:
        super().__init__(first_number=0)
        self.sharing = Sharing(setting)
        self.surroundings = Surroundings(setting)
        self.comparer = Comparer(self)
        self.generators = RealGenerators()
        self.serving = False  # True while the student's code is using one of the test's objects
        self.influenced = False  # Whether anything that the student wrote can explain a failure.
        self.own_file_work = False  # True while it is the tester, not a test, that opens files
        self.last_crash = ""  # the origin of an exception that ended the file, run as a program
        self.origins: dict[int, tuple[BaseException, str]] = {}  # of exceptions, by id
        self._setting = setting
        self._lending = lending.Lending(self._is_teachers_module)
        self._deliver = deliver
        self._end = end
        self._own_path = json.dumps(setting.root)[1:-1]
        self._students_path = json.dumps(students_folder)[1:-1]
        self._named: dict[str, object] = {}
        self._due: list[tuple[Any, ...]] = []  # news that has to wait until proxies work again
        self._named_in_answers: list[object] = []  # what `input` has given, perhaps a file's name
        self._answering = False
        self._heard = 0

    def is_students(self, value: object) -> bool:
        """Whether a value stands for an object in the student's process."""
        return id(self.substitute(value)) in self.tables.borrowed_handles

    def names_of_given_functions(self) -> set[str]:
        """The names of the functions, methods and classes that the student's code was given."""
        given = [*self.tables.lent, *self._named.values()]
        kinds = type | types.FunctionType | types.MethodType
        return {getattr(each, "__name__", "") for each in given if issubclass(type(each), kinds)}

    def request(self, action: str, *args: object) -> Any:
        result = super().request(action, *args)
        if "GeneratorType" in self._setting.words:  # Only such tests need what it costs.
            return self.generators.generator_for(result)
        return result

    def exchange(self, kind: str, body: tuple[object, ...]) -> tuple[str, list[Any]]:
        self._answering = kind != "do" or self.serving
        is_a_call = kind == "do" and body[0] == "call"
        before = self.serving, self.own_file_work
        self.serving, self.own_file_work = False, True
        try:
            kind, answer = super().exchange(kind, body)
        finally:
            self.serving, self.own_file_work = before
        # That a function or class exists is all that a plain `from bank import Account` learns.
        if is_a_call or kind != "result" or not _is_a_definition(answer[0]):
            self.influenced = True
        return kind, answer

    def transmit(self, text: str) -> str:
        answer = self._deliver(text.replace(self._own_path, self._students_path))
        self._heard += len(answer)
        if self._heard > _MAX_HEARD:
            raise values.TooLargeError("far too much was sent")
        return answer.replace(self._students_path, self._own_path)

    def decode(self, text: str) -> tuple[str, list[Any]]:
        self.sharing.note_message(text)
        return super().decode(text)

    def refuse(self, what: str) -> NoReturn:
        self._end("refused", what)

    def give_up(self, error: Exception) -> NoReturn:
        if isinstance(error, values.GarbledError):
            self._end("garbled", str(error))
        self._end("too large", str(error))

    # The test uses the student's objects.

    def get_attribute(self, proxy: object, name: str) -> object:
        if name.startswith(_RUNNERS_NAMES) or module_of(calling_frame()) in _PROBING_MODULES:
            raise AttributeError(name)
        if name in ("send", "throw") and isinstance(proxy, types.CoroutineType):
            self.refuse("a coroutine of the student's is run")
        value: Any = super().get_attribute(proxy, name)
        if name == "__dataclass_fields__":
            return {str(key): _field(str(key), field) for key, field in value.items()}
        if name == "__annotations__":
            return {str(key): _annotation(given) for key, given in value.items()}
        if name == "__signature__":
            return _signature_without_code(value)
        return value

    def operate(self, proxy: object, operator: str, args: tuple[object, ...]) -> object:
        if operator in ("__await__", "__aiter__", "__aenter__"):
            self.refuse("a coroutine of the student's is run")
        if len(args) == 1 and not self.is_busy():
            return self.comparer.operate(proxy, operator, args[0])
        return super().operate(proxy, operator, args)

    def about_to_raise(self, error: BaseException, origin: str) -> None:
        _, known = self.origins.get(id(error), (None, ""))
        self.origins[id(error)] = error, known or origin

    def last_origin(self) -> str:
        """Where the student's code raised its latest exception, or "" if it has raised none."""
        origins = [origin for _, origin in self.origins.values()]
        return origins[-1] if origins else ""

    def mirrored(self, mirror: type) -> None:
        abstract = _ABSTRACT_CLASSES.get(values.name_of(mirror))
        if abstract:
            abstract.register(mirror)

    # The student's code uses the test's objects.

    def perform(self, action: str, *args: Any) -> object:
        was_serving, self.serving = self.serving, True
        try:
            result = self._perform(action, args)
        finally:
            self.serving = was_serving
        if action == "get" and not self._can_cross(result):
            raise AttributeError(f"{args[1]} is not available to the code under test")
        return result

    def _perform(self, action: str, args: tuple[Any, ...]) -> object:
        match (action, *args):
            case "input", str(prompt):
                line = builtins.input(prompt) if prompt else builtins.input()
                self._named_in_answers.append(line)
                return line
            case "read", "read" | "readline" as method, int() | None as size:
                if size not in (None, -1):  # Cutting a line short could make it any file's name.
                    return getattr(sys.stdin, method)(size)
                text = getattr(sys.stdin, method)()
                self._named_in_answers.append(text.strip() if type(text) is str else None)
                return text
        target = args[0]
        if id(target) not in self.tables.lent_handles or not self._lending.may_lend(target):
            raise TypeError("this object is not available to the code under test")
        if action == "get" and args[1:] == ("__dict__",):
            return {key: v for key, v in vars(target).items() if lending.may_reach(target, key)}
        if action in ("get", "set", "delete") and not lending.may_reach(target, args[1]):
            raise AttributeError("this attribute is not available to the code under test")
        if action in ("set", "delete") and args[1].startswith("_"):
            raise AttributeError("this attribute can't be changed by the code under test")
        if action == "signature":
            return _without_defaults(actions.signature(target))
        return actions.ACTIONS[action](*args)

    def _can_cross(self, value: object) -> bool:
        if self.is_students(value) or values.take_apart(value) or self.name_for(value):
            return True
        return self._lending.may_lend(value)

    # What crosses.

    def substitute(self, value: object) -> object:
        cls = type(value)
        if issubclass(cls, types.ModuleType) and not mirrors.is_proxy(value):
            return getattr(value, REMOTE, value)
        if cls.__module__ == "_pytest._py.path":  # the fixture `tmpdir`
            return os.fspath(value)  # type: ignore[call-overload]
        return self.generators.proxy_for(value)

    def name_for(self, value: Any) -> str | None:
        name = values.safe_name(value) if issubclass(type(value), type) else None
        name = name or self._lending.library_name(value)
        if name:
            self._named[name] = value
        return name

    def find_named(self, name: str) -> object:
        """A harmless class, or something that the test itself has sent by this name."""
        return self._named[name] if name in self._named else values.safe_class(name)

    def about_to_lend(self, value: object) -> None:
        """What the student's code merely comes across is lent too, but can't be used."""
        if not self._answering and not self._lending.may_lend(value):
            cls = value if isinstance(value, type) else type(value)
            self.refuse(f"a {cls.__module__}.{cls.__qualname__} is passed to the student's code")

    def _is_teachers_module(self, name: object) -> bool:
        module = sys.modules.get(name) if type(name) is str else None
        if module is None:  # What a doctest defines belongs to a module that doesn't exist.
            return name == "__doctest__"
        return self._setting.is_teachers_code(getattr(module, "__file__", None) or "")

    # The surroundings.

    def gather_news(self, kind: str, body: tuple[Any, ...]) -> list[tuple[object, ...]]:
        files = self.sharing.changes()
        changes = self.surroundings.changes()
        named, self._named_in_answers = self._named_in_answers, []
        if not self._answering and body[0] == "call":
            named += [*body[2], *(value for _, value in body[3])]
        if not self._answering and any(change[0] == "arguments" for change in changes):
            named += sys.argv
        files += self.sharing.files_named_in(named)
        return [("file", *file) for file in files] + changes

    def hear_news(self, topic: str, *details: Any) -> None:
        match (topic, *details):
            case "file", name, content:
                self.sharing.take(name, content)
            case "random", tuple(state):
                self.surroundings.take_random_state(state)
                return
            case ("stdout" | "stderr", str()) | ("warning", type(), str()):
                self._due.append((topic, *details))
            case _:
                raise values.GarbledError("the news has an unknown form")
        self.influenced = True

    def after_message(self) -> None:
        due, self._due = self._due, []
        for topic, *details in due:
            try:
                if topic == "warning":
                    _warn(details[1], details[0], stacklevel=1)
                else:
                    getattr(sys, topic).write(details[0])
            except Exception as error:  # There is no way to raise it where it would have been.
                self._end("failed", f"{type(error).__name__}: {error}")


def _is_a_definition(value: object) -> bool:
    return isinstance(value, type | types.FunctionType | types.ModuleType)


def _annotation(given: object) -> object:
    if issubclass(type(given), str):
        return given if type(given) is str and _HARMLESS_ANNOTATION.fullmatch(given) else object
    return given


def _field(name: str, theirs: Any) -> object:
    """A real field like the student's. `dataclasses` tells its fields by private marks."""
    field: Any = dataclasses.field(repr=bool(theirs.repr), compare=bool(theirs.compare))
    field.name, field.type, field.init = name, _annotation(theirs.type), bool(theirs.init)
    if type(theirs.default).__name__ != "_MISSING_TYPE":
        field.default = theirs.default
    if type(theirs.default_factory).__name__ != "_MISSING_TYPE":
        field.default_factory = theirs.default_factory
    if theirs._field_type.name == "_FIELD":
        field._field_type = vars(dataclasses)["_FIELD"]
    return field


def _signature_without_code(signature: Any) -> object:
    parameters = [
        each.replace(annotation=_annotation(each.annotation))
        for each in signature.parameters.values()
    ]
    returned = _annotation(signature.return_annotation)
    return signature.replace(parameters=parameters, return_annotation=returned)


def _without_defaults(signature: tuple[Any, ...]) -> object:
    """A default may be an expected value, as in `lambda got, expected=5: ...`."""
    parameters = [
        (name, kind, (("default", ...),) if "default" in dict(options) else ())
        for name, kind, options in signature[0]
    ]
    return tuple(parameters), ()
