"""Records each statement that the student's code runs, with the values before and after it.

It runs in a guest, in the second run of a failed case, so it imports nothing of the grader.
`explain/watching.py` tells it what to watch, and `explain/trace.py` parses the file that it writes.

A long run is folded. Once a loop has had its share of rounds, one step stands for its further
rounds, until one of them reaches a line that has seldom run.
"""

from __future__ import annotations

import io
import json
import os
import sys
import weakref
from contextlib import suppress
from time import process_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from types import CodeType, FrameType
    from typing import Any

    Statement = dict[str, Any]  # See `_describe` in `explain/watching.py`.
    Watched = Mapping[int, dict[int, Statement]]  # by a file's number, and then by a line

FILE = ".grader-trace.json"
_MAX_STEPS = 12_000
_MAX_SECONDS = 1.5
_MAX_DEPTH = 45  # calls
_MAX_EFFECTS = 20_000
_MAX_TEXT = 200_000  # characters in all effects
_FULL_ROUNDS = 200  # of one loop, over all its runs
_FULL_CALLS = 400  # of one function, once the trace is crowded
_CROWDED = _MAX_STEPS // 2
_KEPT_START = _MAX_STEPS // 6  # steps that stay when earlier top-level calls are dropped
_SELDOM = 3  # times that a line has been recorded
_GENERATOR = 0x20  # a flag of a code object
_COROUTINE = 0x80 | 0x200


class Tracer:
    """The calls and steps of one run.

    `numbers` maps the student's file names to numbers. `values` and `paints` are from the guest's
    `traced_values.py` and `paints.py`. `save_image` is the code of `images.save`.
    """

    def __init__(
        self,
        numbers: Mapping[str, int],
        watched: Watched,
        values: Any,
        paints: Any,
        save_image: CodeType,
    ) -> None:
        self.part = -1  # which of the case's own statements is running
        self.values = values
        self.paints = paints
        self.steps: list[dict[str, Any]] = []
        self.running: int | None = None  # the innermost step that has not ended
        self.depth = 0
        self.is_muted = False  # during a fold, and during a call that is not recorded
        self.counts: dict[object, int] = {}  # how often each line and function was recorded
        self._numbers = numbers
        self._statements = watched
        self._save_image = save_image
        self._path = os.path.abspath(FILE)
        self._calls: list[dict[str, Any]] = []
        self._generators: dict[int, int] = {}  # each one's first call, by its frame's `id`
        self._kept = 0, 0  # how many steps and calls are never dropped
        self._is_whole = True
        self._is_on = False
        self._deadline: float | None = None
        self._effects = self._text = 0
        self._watched_files: weakref.WeakSet[Any] = weakref.WeakSet()

    def start(self) -> None:
        self._is_on = True
        sys.settrace(self._on_call)

    def save(self) -> None:
        sys.settrace(None)
        self._is_on = False
        for file in list(self._watched_files):  # Another tracer may watch it next.
            vars(file).pop("write", None)
        trace = {"calls": self._calls, "steps": self.steps, "is_whole": self._is_whole}
        content = json.dumps({**trace, "values": list(self.values.table)}, separators=(",", ":"))
        with suppress(OSError), open(self._path, "w", encoding="ascii") as file:  # It is optional.
            file.write(content)

    def note(self, kind: str, text: str, target: str = "", identity: int = 0) -> dict[str, Any]:
        """Add an effect to the running step, and return it. See `Effect` in `explain/trace.py`."""
        if self.running is None or not self._is_on:
            return {}
        self._text += len(text)
        if self._text > _MAX_TEXT or self._effects > _MAX_EFFECTS:
            self._give_up()
            return {}
        effects: list[dict[str, Any]] = self.steps[self.running]["effects"]
        text = text.encode(errors="replace").decode()
        last = effects[-1] if effects else {}
        if kind in ("print", "write") and (last.get("kind"), last.get("target")) == (kind, target):
            last["text"] += text
        else:
            self._effects += 1
            effects.append({"kind": kind, "text": text, "target": target, "identity": identity})
        return effects[-1]

    def watch_writes(self, file: Any) -> None:
        """Note what is written to a text file. The file still closes when its last user goes."""
        is_text_file = issubclass(type(file), (io.TextIOWrapper, io.StringIO))
        if not is_text_file or "write" in vars(file) or file is sys.stderr:
            return
        name = "" if file is sys.stdout else os.path.basename(str(getattr(file, "name", "")))
        reference, write = weakref.ref(file), type(file).write

        def noting_write(text: str) -> Any:
            count = write(reference(), text)
            self.note("write" if name else "print", text, name)
            return count

        file.write = noting_write
        self._watched_files.add(file)

    def has_room(self) -> bool:
        """Whether the trace may go on. If not, it ends here."""
        self._deadline = self._deadline or process_time() + _MAX_SECONDS
        if len(self.steps) >= _MAX_STEPS or process_time() > self._deadline:
            self._give_up()
        return self._is_on

    def _give_up(self) -> None:
        sys.settrace(None)
        self._is_on = self._is_whole = False

    def _on_call(self, frame: FrameType, _event: str, _arg: object) -> Any:
        code = frame.f_code
        if code is self._save_image:
            self._on_save(frame.f_locals["img"], frame.f_locals["filename"])
        if self.is_muted or code.co_filename not in self._numbers:
            return None
        file = self._numbers[code.co_filename]
        is_anonymous = code.co_name.startswith("<") and code.co_name != "<module>"
        if is_anonymous or code.co_flags & _COROUTINE or not self._statements.get(file):
            return None
        if self.running is None:
            self._start_top_level_call()
        count = self.counts[id(code)] = self.counts.get(id(code), 0) + 1
        if self.depth >= _MAX_DEPTH or (count > _FULL_CALLS and len(self.steps) > _CROWDED):
            self.is_muted, self._is_whole = True, False
            frame.f_trace_lines = False
            return self._on_unrecorded_event
        number = scope = len(self._calls)
        if code.co_flags & _GENERATOR:  # Each resumption is a call, with the first one's variables.
            if frame.f_lineno == code.co_firstlineno:
                self._generators[id(frame)] = number
            scope = self._generators.get(id(frame), number)
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        given = {name: frame.f_locals.get(name) for name in names}
        call = {
            "caller": self.running,
            "scope": scope,
            "part": self.part,
            "file": file,
            "function": code.co_name,
            "arguments": {name: self.values.format(value) for name, value in given.items()},
            "identities": {name: self.values.identity(value) for name, value in given.items()},
        }
        self._calls.append(call)
        return _CallTracer(self, call, number, self._statements[file]).on_event

    def _on_unrecorded_event(self, frame: FrameType, event: str, _arg: object) -> None:
        if event == "return":
            self.is_muted = False
            frame.f_trace, frame.f_trace_lines = None, True

    def _start_top_level_call(self) -> None:
        """Give it a fresh share of rounds. If the trace is crowded, drop the calls before it."""
        self.counts.clear()
        if len(self.steps) <= _KEPT_START or self.part < 0:
            self._kept = len(self.steps), len(self._calls)
        elif len(self.steps) > _CROWDED:
            del self.steps[self._kept[0] :], self._calls[self._kept[1] :]
            self._generators.clear()
            self._is_whole = False

    def _on_save(self, picture: object, name: object) -> None:
        if self.running is not None:
            identity = self.values.identity(picture)
            effects = self.steps[self.running]["effects"]
            effects += self.paints.changes(is_final=True) + self.paints.watch(picture, identity)
            self.note("save", "", name if type(name) is str else "", identity)


class _CallTracer:
    """Records the steps of one call."""

    def __init__(
        self, tracer: Tracer, call: dict[str, Any], number: int, statements: dict[int, Statement]
    ) -> None:
        self._tracer = tracer
        self._call = call
        self._number = number
        self._statements = statements
        self._step: dict[str, Any] = {}  # the one that has not ended
        self._statement: Statement = {}  # what that step watches
        self._rounds: dict[int, int] = {}  # of each running loop, by its header's line
        self._raised = ""
        self._atoms: dict[str, Any] = {}  # a cache for `Values.observe`
        # The last step that set an item, and the lines that count as the same stroke of paint.
        self._stroke: tuple[dict[str, Any], int, int] | None = None
        tracer.depth += 1

    def on_event(self, frame: FrameType, event: str, value: Any) -> Any:
        if event == "exception":
            self._raised = value[0].__name__
        elif event == "return":
            self._on_return(frame, value)
            return None
        elif frame.f_lineno in self._statements:
            return self._on_line(frame, self._statements[frame.f_lineno])
        return self.on_event

    def _on_line(self, frame: FrameType, statement: Statement) -> Any:
        tracer, line, last_line = self._tracer, statement["line"], self._step.get("line", 0)
        is_leaving_with = statement["kind"] == "With" and line < last_line <= statement["end"]
        if line == last_line or is_leaving_with:
            return self.on_event
        self._raised = ""
        self._end_step(frame)
        if self._stroke and not self._stroke[1] <= line <= self._stroke[2]:
            self._end_stroke()
        if not tracer.has_room():
            return None
        for header in list(self._rounds):
            if not header <= line <= self._statements[header]["end"]:
                del self._rounds[header]
        if "fold" in statement:
            self._rounds[line] = self._rounds.get(line, 0) + 1
            is_late = self._rounds[line] > (1 if len(tracer.steps) > _CROWDED // 2 else 2)
            if is_late and self._count(line) >= _FULL_ROUNDS:
                return self._fold(frame, statement)
        self._begin_step(frame, statement)
        return self.on_event

    def _on_return(self, frame: FrameType, value: object) -> None:
        tracer = self._tracer
        self._end_step(frame)
        self._end_stroke()
        raised = self._raised if value is None else ""
        self._call["returned"] = "" if raised else tracer.values.format(value)
        self._call.update(raised=raised, identity=tracer.values.identity(value))
        tracer.running = self._call["caller"]
        tracer.depth -= 1
        frame.f_trace = None  # A generator's frame is used again.

    def _fold(self, frame: FrameType, loop: Statement) -> Any:
        """Begin a fold, and return a trace function that only counts the loop's rounds."""
        tracer, header = self._tracer, loop["line"]
        self._begin_step(frame, loop["fold"])
        tracer.is_muted = True
        first_in_body = loop["body"]
        quiet = {
            line
            for line in range(header, loop["end"] + 1)
            if line in self._statements and self._count(self._statements[line]["line"]) >= _SELDOM
        }
        step, previous, rounds = self._step, header, 0

        def on_folded_event(frame: FrameType, event: str, value: object) -> Any:
            nonlocal previous, rounds
            line = frame.f_lineno
            if event == "line" and line in quiet:
                if previous < first_in_body <= line:
                    rounds = step["folded"] = rounds + 1
                    if not rounds % 1024 and not tracer.has_room():
                        return None
                previous = line
                return on_folded_event
            if event == "exception" or (event == "line" and line not in self._statements):
                self.on_event(frame, event, value)
                return on_folded_event
            tracer.is_muted = False
            is_mid_round = previous >= first_in_body
            is_resumed = is_mid_round and (header < line <= loop["end"])
            step["folded"] = rounds - is_resumed
            self._rounds[header] += rounds - 1
            if is_resumed:
                self._resume_round(frame, loop, self._statements[previous], event)
            return self.on_event(frame, event, value)

        return on_folded_event

    def _resume_round(self, frame: FrameType, loop: Statement, last: Statement, event: str) -> None:
        """Record the header of a round that began in a fold, and the last decision in it."""
        self._end_step(frame)
        known = {name: loop["expressions"][name] for name in loop["targets"]}
        self._begin_step(frame, {**loop, "expressions": known})
        if last["kind"] == "If" or event == "return":
            self._end_step(frame)
            self._begin_step(frame, last)

    def _begin_step(self, frame: FrameType, statement: Statement) -> None:
        tracer, line = self._tracer, statement["line"]
        tracer.counts[self._call["file"], line] = self._count(line) + 1
        self._statement = statement
        self._step = {"call": self._number, "line": line, "effects": []}
        if line in self._rounds:
            self._step["round"] = self._rounds[line]
        tracer.running = len(tracer.steps)
        tracer.steps.append(self._step)
        self._step["before"] = self._observe(frame)
        tracer.watch_writes(sys.stdout)  # A test may have replaced it.
        if statement["stroke"]:
            self._stroke = self._step, statement["stroke"][0], statement["stroke"][1]

    def _end_step(self, frame: FrameType) -> None:
        if self._step and "after" not in self._step:
            is_pure = self._statement["is_pure"]
            self._step["after"] = self._step["before"] if is_pure else self._observe(frame)

    def _end_stroke(self) -> None:
        if self._stroke:
            self._stroke[0]["effects"] += self._tracer.paints.changes()
            self._stroke = None

    def _observe(self, frame: FrameType) -> Any:
        expressions = self._statement["expressions"]
        return self._tracer.values.observe(frame, expressions, self._on_object, self._atoms)

    def _on_object(self, value: object) -> None:
        tracer = self._tracer
        if type(value) is not list:
            tracer.watch_writes(value)
        elif self._statement["stroke"]:
            self._step["effects"] += tracer.paints.watch(value, tracer.values.identity(value))

    def _count(self, line: int) -> int:
        return self._tracer.counts.get((self._call["file"], line), 0)
