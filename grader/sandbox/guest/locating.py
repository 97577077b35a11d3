"""Finds the student's own lines: in a traceback, on the stack, and at a `return`."""

from __future__ import annotations

import builtins
import os
import sys

from . import images, tracing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from types import FrameType
    from typing import Any

_KEPT_FRAMES = 40
# Frames whose file name starts with one of these belong to the grader, and not to a library.
_OWN_FILES = (
    os.path.dirname(__file__),
    str(tracing.__file__),
    "<frozen importlib",
    "<case>",
    "<string>",
)


class Locator:
    """Knows which code is the student's. A place is [the number of a file, a line in it].

    `filenames` are the names that the student's files were compiled under, the main one first.
    """

    def __init__(self, filenames: Sequence[str], folder: str, provided: Mapping[str, Any]) -> None:
        self.numbers = {name: number for number, name in enumerate(filenames)}
        self._folder = folder
        self._images_name = "images"
        for name, code in provided.items():
            if code is None:
                self._images_name = name

    def current_place(self) -> tuple[int, int]:
        """The innermost line of the student's that is running now, or (0, 0)."""
        frame: FrameType | None = sys._getframe(1)
        while frame:
            if frame.f_code.co_filename in self.numbers:
                return self.numbers[frame.f_code.co_filename], frame.f_lineno or 0
            frame = frame.f_back
        return 0, 0

    def call(
        self, function: Callable[..., object], args: Sequence[object], kwargs: Mapping[str, object]
    ) -> tuple[object, tuple[int, int]]:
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
            return value, (0, 0)
        place = self.numbers[code.co_filename], frames[0].f_lineno or 0
        frames[0].clear()  # Its local files are closed now, as they would have been.
        return value, place

    def describe(self, error: BaseException) -> dict[str, object]:
        """An exception as plain data, with only the student's frames. `wire.raised` reads it."""
        frames: list[tuple[int, int, str]] = []
        depth = 0
        inside = ""
        step = error.__traceback__
        while step:
            code = step.tb_frame.f_code
            if code.co_filename in self.numbers:
                depth += 1
                inside = ""
                number = self.numbers[code.co_filename]
                frames.append((number, step.tb_lineno or 0, code.co_name[:80]))
                if len(frames) > _KEPT_FRAMES:
                    del frames[_KEPT_FRAMES // 2]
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

    def _library_of(self, frame: FrameType) -> str:
        """The top-level name of the module that a frame belongs to; "" for the guest's own."""
        filename = frame.f_code.co_filename
        if filename == images.__file__:
            return self._images_name
        if filename.startswith(_OWN_FILES):
            return ""
        return str(frame.f_globals.get("__name__", "")).partition(".")[0][:80]

    def _text(self, error: BaseException) -> str:
        """The error's words, less the paths that differ from one run or machine to the next."""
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


def _class_name(exception: type) -> str:
    """A class that is not the builtin of its name gets a dot in front, so it can't pass for it."""
    name = exception.__name__[:80]
    return name if getattr(builtins, name, None) is exception else f".{name}"


def watch_for_recursion(locator: Locator, report: Callable[[], object]) -> None:
    """Call `report` as soon as one of the student's functions runs inside itself."""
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
