"""The student's end of the conversation with a teacher's test.

It carries out what the test asks, and makes the student's code feel the test's surroundings: its
patches, its standard streams, its files and the state of `random`.
"""

from __future__ import annotations

import builtins
import io
import marshal
import os
import random
import sys
import warnings
from json import dumps  # bound now, because a test may patch it
from types import ModuleType

from .. import streams
from ..environment import flush_files, ignoring_failure
from . import actions, values
from .files import WatchedFolder
from .peer import MAX_MESSAGE, Peer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    from ..runner import Guest

PROVIDED = "provided:"  # In place of a file's name, this begins that of a provided module.
_MAX_PRINTED = MAX_MESSAGE // 8  # between two messages
_get_random_state, _set_random_state = random.getstate, random.setstate
_change_folder = os.chdir
_ABSENT = object()


def converse(guest: Guest) -> NoReturn:
    """The operation that serves one test. The grader ends the process when the test is over."""
    peer = StudentSide(guest)
    _, body = peer.decode(guest.ask(""))
    while True:
        _, body = peer.exchange(*peer.serve(body))


class StudentSide(Peer):
    """The peer in the student's process. It trusts the test."""

    def __init__(self, guest: Guest) -> None:
        super().__init__(first_number=1)
        self._guest = guest
        self._folder = WatchedFolder(os.getcwd())
        self._random_state = _get_random_state()
        self._names: dict[int, tuple[str, object]] = {}  # what the test has named, by id
        self._originals: dict[str, object] = {}  # what the test's patches have replaced
        self._news: list[tuple[Any, ...]] = []
        self._printed = 0
        self._actions: dict[str, Callable[..., object]] = actions.ACTIONS | {
            "import": self._import,
            "execute": self._execute,
            "program": self._run_as_program,
            "names": _names,
            "exports": lambda module: tuple(getattr(module, "__all__", vars(module))),
            "plain": _plain_value,
        }
        self._streams = [
            streams.text_stream("<stdout>", 1, lambda data: self._print("stdout", data)),
            streams.text_stream("<stderr>", 2, lambda data: self._print("stderr", data)),
        ]
        sys.stdout, sys.stderr = self._streams
        sys.stdin = _TestsInput(self)
        guest.guard.replace(builtins, "input", self._input)
        warnings.simplefilter("always")
        warnings.showwarning = self._warn

    def transmit(self, text: str) -> str:
        self._guest.printer.flush()
        answer: str = self._guest.ask(text)
        return answer

    def perform(self, action: str, *args: Any) -> object:
        return self._actions[action](*args)

    def name_for(self, value: Any) -> str | None:
        if id(value) in self._names:
            return self._names[id(value)][0]
        return values.safe_name(value) if issubclass(type(value), type) else None

    def find_named(self, name: str) -> object:
        try:
            found = self._originals.get(name) or values.find(name)
        except (ImportError, AttributeError):
            found = type(name.partition(":")[2], (Exception,), {})  # good only for handing back
        self._names[id(found)] = name, found
        return found

    def claimed_class(self, name: str) -> type | None:
        module, _, attribute = name.partition(":")
        if module.partition(".")[0] not in sys.stdlib_module_names or module == "builtins":
            return None
        found = getattr(sys.modules.get(module), attribute, None)
        return found if isinstance(found, type) else None

    def refuse(self, what: str) -> NoReturn:
        raise TypeError(f"{what}, which can't be done with what a test passes in")

    def give_up(self, error: Exception) -> NoReturn:
        self._guest.stop("unsendable", "too large")

    def cause_of(self, error: BaseException) -> BaseException | None:
        return error.__cause__

    def origin_of(self, error: BaseException) -> str:
        if isinstance(error, MemoryError):
            raise error  # It ends the case, and so can never pass for what a test expects.
        described = self._guest.describe(error)
        self._guest.importing = False
        return dumps(described)

    def gather_news(self, kind: str, body: tuple[object, ...]) -> list[tuple[object, ...]]:
        for stream in self._streams:
            ignoring_failure(stream.flush)
        if self._printed > _MAX_PRINTED:
            raise values.TooLargeError("far too much was printed")
        if self.tables.containers.by_number or type(body[0]) in (list, dict, set):
            self._guest.start_packing()
        news = [_decoded(*item) for item in self._news]
        self._news, self._printed = [], 0
        news += [("file", *change) for change in self._folder.changes()]
        if _get_random_state() != self._random_state:
            self._random_state = _get_random_state()
            news.append(("random", self._random_state))
        return news

    def hear_news(self, topic: str, *details: Any) -> None:
        news: Any = (topic, *details)
        match news:
            case "file", name, content:
                ignoring_failure(lambda: self._folder.write(name, content))
            case "folder", name:
                if name:
                    self._folder.write(name, True)
                _change_folder(os.path.join(self._folder.path, name))
            case "random", state:
                _set_random_state(state)
                self._random_state = _get_random_state()
            case "arguments", arguments:
                sys.argv = list(arguments)
            case "variable", name, None:
                os.environ.pop(name, None)
            case "variable", name, value:
                os.environ[name] = value
            case "patch", name, value:
                self._patch(name, value)
            case "unpatch", name:
                self._patch(name, self._originals.get(name, _ABSENT))

    def _patch(self, name: str, value: object) -> None:
        module_name, _, attribute = name.partition(":")
        try:
            module = values.find(module_name)
        except ImportError:
            return
        if module is sys.modules.get("datetime"):
            values.remember_safe_classes(("datetime",))
        if hasattr(module, attribute):
            self._originals.setdefault(name, getattr(module, attribute))
            self._guest.guard.replace(module, attribute, value)

    def _input(self, prompt: object = "", /) -> object:
        if type(sys.stdin) is _TestsInput:
            return self.request("input", str(prompt))
        print(prompt, end="")  # The student's code has replaced its own standard input.
        line = sys.stdin.readline()
        if not line:
            raise EOFError("EOF when reading a line")
        return line.removesuffix("\n")

    def _print(self, stream: str, data: bytes) -> None:
        self._guest.printer.show(data)
        self._printed += len(data)
        if self._printed > _MAX_PRINTED:
            return
        if not self._news or self._news[-1][0] != stream:
            self._news.append((stream, bytearray()))
        self._news[-1][1].extend(data)

    def _warn(self, message: Warning | str, category: type, *_: object, **__: object) -> None:
        if len(self._news) < 1000:
            self._news.append(("warning", category, str(message)))

    def _import(
        self, file: str, name: str, module: ModuleType | None, fresh: bool, is_script: bool
    ) -> ModuleType:
        """Run a file as a module: as `module` again if that is given, like `importlib.reload`."""
        finder = self._guest.finder
        if file.startswith(PROVIDED):
            provided: ModuleType = values.find(file.removeprefix(PROVIDED))
            return provided
        if not finder.has(file):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        loaded = sys.modules.get(name)
        if not fresh and loaded and getattr(loaded.__spec__, "loader_state", None) == file:
            return loaded  # Another of the student's modules has imported it already.
        module = module or finder.new_module(name, file)
        if name not in sys.stdlib_module_names:
            sys.modules[name] = module
        self._guest.importing = not is_script  # Then a crash gets advice about the main guard.
        finder.exec_module(module)
        self._guest.importing = False
        return module

    def _run_as_program(self, file: str) -> None:
        """Run a file as a new process would: with its own modules imported anew."""
        finder = self._guest.finder
        for name, module in list(sys.modules.items()):
            if getattr(getattr(module, "__spec__", None), "loader", None) is finder:
                del sys.modules[name]
        try:
            self._import(file, "__main__", None, fresh=True, is_script=True)
        finally:
            flush_files()

    def _execute(self, code: bytes | None, file: str, names: tuple[Any, ...]) -> tuple[Any, ...]:
        """Run marshalled code, or else a file. Returns its value and the names that it has set."""
        given = dict(names)
        module = self._guest.finder.new_module(given.get("__name__", "builtins"), file)
        namespace = vars(module)
        namespace.update(given)
        value = None
        if code:
            namespace["__builtins__"] = self._guest.finder.builtins
            value = eval(marshal.loads(code), namespace)
        else:
            if module.__name__ == "__main__":
                sys.modules["__main__"] = module
            self._guest.finder.exec_module(module)
        changed = [pair for pair in _names(module) if given.get(pair[0], _ABSENT) is not pair[1]]
        return value, tuple(changed)


class _TestsInput(io.TextIOBase):
    """`sys.stdin`, which reads from whatever is the test's `sys.stdin` at that moment."""

    name = "<stdin>"

    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._bytes = io.BytesIO()

    @property
    def buffer(self) -> io.BytesIO:
        """It takes all the input that there is, and takes more when that is used up."""
        if self._bytes.tell() >= len(self._bytes.getbuffer()):
            self._bytes = io.BytesIO(self.read().encode())
        return self._bytes

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1, /) -> Any:
        return self._peer.request("read", "read", size)

    def readline(self, size: int = -1, /) -> Any:  # type: ignore[override]
        return self._peer.request("read", "readline", size)


def _decoded(topic: str, *details: Any) -> tuple[object, ...]:
    """Printed bytes are gathered as they come, and sent as text."""
    if topic in ("stdout", "stderr"):
        return topic, details[0].decode(errors="replace")
    return topic, *details


def _names(module: ModuleType) -> tuple[tuple[str, object], ...]:
    """What a module defines, less what the import system has put there."""
    return tuple(pair for pair in vars(module).items() if not pair[0].startswith("__"))


def _plain_value(value: Any) -> object:
    """The plain data that a value such as `dictionary.keys()` is equal to, or NotImplemented."""
    from collections import UserList, UserString, abc

    if type(value).__module__ == "numpy":
        return value.tolist()
    if isinstance(value, UserList | UserString):
        return value.data
    if isinstance(value, abc.Mapping):
        return dict(value)
    if isinstance(value, abc.Set):
        return set(value)
    if isinstance(value, memoryview):
        return bytes(value)
    return NotImplemented
