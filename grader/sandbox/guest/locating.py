"""Finds the student's own lines: in a traceback, on the stack, and at a `return`."""

from __future__ import annotations

import builtins
import os
import sys
from opcode import opmap

from . import images, tracing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from types import FrameType
    from typing import Any

_MAX_FRAMES = 40
# Frames whose file name starts with one of these belong to the grader, and not to a library.
_OWN_FILES = (
    os.path.dirname(__file__),
    str(tracing.__file__),
    "<frozen importlib",
    "<case>",
    "<string>",
)


class Locator:
    """Knows which code is the student's. A place is (line, file), as in `model.listing.Place`.

    `numbers` maps the names that the student's files were compiled under to indexes in `files`.
    """

    def __init__(self, program: Mapping[str, Any], folder: str) -> None:
        self.numbers = {name: number for number, name in enumerate(program["filenames"])}
        self._files = ["", *list(program["code"])[1:]]
        self._folder = folder
        built_in = [name for name, code in program["provided"].items() if code is None]
        self._images_name = built_in[-1] if built_in else "images"

    def current_line(self) -> tuple[int, int]:
        """The file's number and the line, for the student's innermost frame, or (0, 0)."""
        frame: FrameType | None = sys._getframe(1)
        while frame:
            if frame.f_code.co_filename in self.numbers:
                return self.numbers[frame.f_code.co_filename], frame.f_lineno or 0
            frame = frame.f_back
        return 0, 0

    def current_place(self) -> tuple[int, str]:
        return self._place(*self.current_line())

    def call(
        self, function: Callable[..., object], args: Sequence[object], kwargs: Mapping[str, object]
    ) -> tuple[object, tuple[int, str]]:
        """Call a function, and return its result with the place where it returned.

        A frame that is kept remembers its last line. So the profiler is on only until the call
        has begun, and costs the student nothing.
        """
        frames: list[FrameType] = []

        def keep_first_frame(frame: FrameType, event: str, _arg: object) -> None:
            sys.setprofile(None)
            if event == "call":
                frames.append(frame)

        sys.setprofile(keep_first_frame)
        try:
            value = function(*args, **kwargs)
        finally:
            sys.setprofile(None)
        code = getattr(getattr(function, "__func__", function), "__code__", None)
        if not frames or frames[0].f_code is not code or code.co_filename not in self.numbers:
            return value, (0, "")
        line = _last_line(frames[0]) if value is None else _return_line(frames[0])
        place = self._place(self.numbers[code.co_filename], line)
        frames[0].clear()  # Its local files are closed now, as they would have been.
        return value, place

    def describe(self, error: BaseException) -> dict[str, object]:
        """Serialize an exception as an `outcomes.Raised`, with only the student's frames."""
        frames: list[tuple[tuple[int, str], str]] = []
        depth = 0
        inside = ""
        step = error.__traceback__
        while step:
            code = step.tb_frame.f_code
            if code.co_filename in self.numbers:
                depth += 1
                inside = ""
                place = self._place(self.numbers[code.co_filename], step.tb_lineno)
                frames.append((place, code.co_name[:80]))
                if len(frames) > _MAX_FRAMES:
                    del frames[_MAX_FRAMES // 2]
            elif depth and not inside:
                inside = self._library_of(step.tb_frame)
            step = step.tb_next
        missing = None
        if isinstance(error, ImportError | NameError | AttributeError):
            missing = getattr(error, "name", None)
        if type(missing) is str and missing == images.__name__:
            missing = self._images_name
        return {
            "type": "MemoryError" if isinstance(error, MemoryError) else type(error).__name__[:80],
            "classes": [_class_name(base) for base in type(error).__mro__[:20]],
            "text": self._text(error),
            "frames": frames,
            "depth": depth,
            "inside": inside,
            "missing": missing[:80] if type(missing) is str else "",
        }

    def _place(self, number: int, line: int | None) -> tuple[int, str]:
        return max(line or 0, 0), self._files[number]

    def _library_of(self, frame: FrameType) -> str:
        """The top-level name of the module that a frame belongs to; "" for the guest's own."""
        filename = frame.f_code.co_filename
        if filename == images.__file__:
            return self._images_name
        if filename.startswith(_OWN_FILES):
            return ""
        return str(frame.f_globals.get("__name__", "")).partition(".")[0][:80]

    def _text(self, error: BaseException) -> str:
        """The error's message, without the paths that differ between runs or machines."""
        try:
            text = str(error)[:2000]
        except BaseException:
            return ""
        text = text.replace(str(images.__file__), f"{self._images_name}.py")
        text = text.replace(images.__name__, self._images_name).replace(self._folder, "")
        if isinstance(error, ImportError):
            for folder in sorted(filter(None, sys.path), key=len, reverse=True):
                text = text.replace(folder + os.sep, "")
        return text[:500]


def _last_line(frame: FrameType) -> int:
    """The line that ended a frame, or 0 if it is cleanup, which may have run after a `return`.

    Python compiles the cleanup of a `with` or `finally` twice, and the second copy is in an
    exception handler. So a handler starts between the line's first code and its last.
    """
    code, line = frame.f_code, frame.f_lineno
    starts = [start for start, _end, each in code.co_lines() if each == line]
    operations = code.co_code[starts[0] : starts[-1] + 1 : 2] if starts else b""
    return 0 if opmap["PUSH_EXC_INFO"] in operations else line


def _return_line(frame: FrameType) -> int:
    """The line of the `return` that ended a frame.

    After a `return` inside `with`, Python runs the exit code, which has the line of the `with`.
    The `return` is then the last code before it that has another line.
    """
    code, with_exit = frame.f_code, opmap["WITH_EXCEPT_START"]
    operations = code.co_code[::2]  # Every other byte is an argument.
    if with_exit not in operations:
        return frame.f_lineno
    spans = [(start, end, line) for start, end, line in code.co_lines() if line]
    withs = {line for start, end, line in spans if with_exit in operations[start // 2 : end // 2]}
    lines = [line for start, _end, line in spans if start <= frame.f_lasti and line not in withs]
    is_exit = frame.f_lineno in withs and lines and lines[-1] > frame.f_lineno
    return lines[-1] if is_exit else frame.f_lineno


def _class_name(exception: type) -> str:
    """The class's name, prefixed with "." unless it is a builtin, to prevent spoofing."""
    name = exception.__name__[:80]
    return name if getattr(builtins, name, None) is exception else f".{name}"


def watch_for_recursion(locator: Locator, report: Callable[[], object]) -> None:
    """Call `report` as soon as one of the student's functions recurses."""
    import threading

    def on_call(frame: FrameType, _event: str, _arg: object) -> None:
        if frame.f_code.co_filename not in locator.numbers:
            return
        caller = frame.f_back
        while caller:
            if caller.f_code is frame.f_code:
                report()
            caller = caller.f_back

    threading.settrace(on_call)
    sys.settrace(on_call)
