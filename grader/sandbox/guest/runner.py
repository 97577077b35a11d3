"""Carries out one request: compile a submission, call its function, or run it as a script."""

from __future__ import annotations

import builtins
import marshal
import os
import sys
import time
import warnings
from binascii import b2a_base64
from types import ModuleType

from . import habitat, limits, provided
from .channel import Channel, pack
from .guard import Guard
from .plain import UnsendableError, encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

_KEPT_FRAMES = 40

# Given up when memory runs out, so that there is room to say so.
_reserve = [bytes(4 << 20)]


def serve(channel: Channel, confine: Callable[[], None]) -> NoReturn:
    """Confine this process, wait for the request, and answer it."""
    try:
        warm_size = limits.address_space()
        confine()
        request = channel.receive()
        limits.apply(request["limits"], warm_size)
        habitat.enter(request["limits"]["memory"])
        task = Compile(request) if "source" in request else Run(request, channel)
    except Exception as error:
        channel.finish(pack("failed", f"{type(error).__name__}: {error}"))
    channel.send(pack("started", time.process_time()))
    channel.finish(task.perform())


class Compile:
    """Source can exhaust or crash the parser, so even compiling is kept from the grader."""

    def __init__(self, request: dict[str, Any]) -> None:
        self._source: str = request["source"]
        self._filename: str = request["filename"]

    def perform(self) -> bytes:
        warnings.simplefilter("ignore")
        try:
            code = compile(self._source, self._filename, "exec", dont_inherit=True)
            return pack("compiled", b2a_base64(marshal.dumps(code)).decode())
        except SyntaxError as error:
            return pack("uncompilable", type(error).__name__, error.msg, error.lineno or 0)
        except (ValueError, RecursionError, MemoryError) as error:
            return pack("uncompilable", type(error).__name__, str(error), 0)


class Run:
    def __init__(self, request: dict[str, Any], channel: Channel) -> None:
        self._request = request
        self._channel = channel
        self._filename: str = request["filename"]
        self._code = marshal.loads(request["code"])
        self._importing = request["function"] is not None
        self._folder = os.getcwd() + os.sep
        self._thread_failure: bytes | None = None
        self._reported: set[tuple[str, str]] = set()

        provided.install_modules(request["modules"], request["decoded"])
        if not self._importing:
            provided.install_stubs(request["stub_modules"], request["stubs"], channel)
            time.sleep = lambda _seconds: None
        for name in "input", "breakpoint":
            setattr(builtins, name, self._needs_a_person(name))
        sys.stdin = habitat.Keyboard(self._needs_a_person("sys.stdin.read"))
        habitat.replace_for_threads("_excepthook", self._note_thread_failure)
        guard = Guard(self._filename, request["imports"], request["banned"], self._report)

        name = self._filename.removesuffix(".py") if self._importing else "__main__"
        self._module = ModuleType(name)
        vars(self._module).update(
            __file__=self._folder + self._filename, __builtins__=guard.install()
        )
        if name == "__main__" or name not in sys.modules:
            sys.modules[name] = self._module
        sys.argv = [self._filename]

    def perform(self) -> bytes:
        try:
            exec(self._code, vars(self._module))
            return self._call() if self._importing else self._end_script()
        except BaseException as error:
            _reserve.clear()
            if isinstance(error, SystemExit) and not error.code and not self._request["function"]:
                return self._end_script()
            return self._describe(error)
        finally:
            habitat.flush_output()

    def _call(self) -> bytes:
        self._importing = False
        members = vars(self._module)
        function = members.get(self._request["function"])
        if not callable(function):
            own = [name for name, value in members.items() if type(value) is type(serve)]
            return pack("missing", own[:200])
        value = function(*self._request["args"])
        if self._request["writes_files"]:
            habitat.flush_files()
        sys.setrecursionlimit(1000)
        room = self._request["max_result"]
        try:
            packed = pack("returned", encode(value, room))
        except UnsendableError as error:
            return pack("unsendable", str(error))
        return packed if len(packed) <= room else pack("unsendable", "is far too large")

    def _end_script(self) -> bytes:
        if threading := sys.modules.get("threading"):
            threading._shutdown()  # Waits for the script's threads, as Python does at exit.
        return self._thread_failure or pack("ended")

    def _note_thread_failure(self, failure: Any) -> None:
        if not isinstance(error := failure.exc_value, SystemExit):
            print(f"A thread stopped with {type(error).__name__}: {error}")
            self._thread_failure = self._thread_failure or self._describe(error)

    def _describe(self, error: BaseException) -> bytes:
        frames: list[tuple[int, str]] = []
        depth = 0
        step = error.__traceback__
        while step:
            code = step.tb_frame.f_code
            if code.co_filename == self._filename:
                depth += 1
                frames.append((step.tb_lineno or 0, code.co_name[:80]))
                if len(frames) > _KEPT_FRAMES:
                    del frames[_KEPT_FRAMES // 2]
            step = step.tb_next
        try:
            text = str(error)[:2000].replace(self._folder, "")[:500]  # Its name differs each run.
        except BaseException:
            text = ""
        kind = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__[:80]
        return pack("raised", kind, text, frames, depth, self._importing)

    def _current_line(self) -> int:
        frame = sys._getframe()
        while frame.f_back and frame.f_code.co_filename != self._filename:
            frame = frame.f_back
        return frame.f_lineno if frame.f_code.co_filename == self._filename else 0

    def _report(self, rule: str, what: str) -> None:
        """The grader hears of a violation at once, so catching an exception can't hide it."""
        message = pack("violation", rule, what[:80], self._current_line())
        if rule not in self._request["warn"]:
            self._channel.finish(message)
        if (rule, what) not in self._reported:
            self._reported.add((rule, what))
            self._channel.send(message)

    def _needs_a_person(self, name: str) -> Callable[..., NoReturn]:
        return lambda *_, **__: self._channel.finish(pack("prompted", name, self._current_line()))
