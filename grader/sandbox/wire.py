"""Reads what a guest sends. Every byte may be a submission's, so nothing is taken on trust.

A message is a JSON list that starts with a word:

    started, failed       the case begins, or can't; only these come before any student code runs
    reply, question       for the kind of exercise that drives the case
    packing, slept        notices for the clock
    signalling            a notice, for telling who killed the process
    change                asks the grader to set a file's mode or times, or to signal a child
    any other word        the case has ended; see `outcomes.py`
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from grader.model.listing import Place
from grader.sandbox import outcomes
from grader.sandbox.guest.channel import HEADER

_MAX_TEXT = 600
_MAX_NUMBER = 10**7


class WireError(Exception):
    """The bytes are not what a guest sends."""


class Reader:
    """Cuts a stream into messages, holding at most one frame of `max_frame` bytes."""

    def __init__(self, max_frame: int) -> None:
        self._max_frame = max_frame
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[list[Any]]:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= HEADER:
            size = int.from_bytes(buffer[:HEADER], "big")
            if size > self._max_frame or not b"[".startswith(buffer[HEADER : HEADER + 1]):
                raise WireError("not a frame")
            if len(buffer) < HEADER + size:
                return
            body = buffer[HEADER : HEADER + size]
            del buffer[: HEADER + size]
            try:
                message = json.loads(body.decode())
            except (ValueError, RecursionError) as error:
                raise WireError(str(error)) from None
            yield message


def ending(message: object, files: Sequence[str]) -> outcomes.Ending:
    """The ending that a message tells of. `files` names the student's files, by their numbers."""
    match message:
        case ["raised", described]:
            return raised(described, files)
        case ["unsendable", why]:
            return outcomes.Unsendable(_text(why))
        case ["missing", name, list(found)]:
            return outcomes.Missing(_text(name), tuple(map(_text, found[:200])))
        case ["violation", "imports" | "banned" as rule, what, where]:
            return outcomes.Violation(rule, _text(what), place(where, files))
        case ["prompted", "input" | "breakpoint" | "sys.stdin.read" | "more input" as what, where]:
            return outcomes.Prompted(what, place(where, files))
        case ["recursed"]:
            return outcomes.Stop.RECURSED
    raise WireError("unknown message")


def raised(described: Any, files: Sequence[str]) -> outcomes.Raised:
    """An exception, from what the guest's `describe` made of it."""
    match described:
        case {"frames": list(frames), "classes": list(classes), "importing": bool(importing)}:
            return outcomes.Raised(
                type=_text(described.get("type")),
                text=_text(described.get("text")),
                frames=tuple(_frame(frame, files) for frame in frames[:100]),
                depth=_number(described.get("depth")),
                importing=importing,
                classes=tuple(map(_text, classes[:20])),
                inside=_text(described.get("inside")),
                missing=_text(described.get("missing")),
                variables=tuple(map(_variable, _some(described.get("variables", [])))),
                members=tuple(map(_text, _some(described.get("members", [])))),
            )
    raise WireError("not an exception")


def place(where: object, files: Sequence[str]) -> Place:
    """A place, from a file's number and a line."""
    match where:
        case [int(file), line] if 0 <= file < len(files):
            return Place(_number(line), files[file])
    raise WireError("not a place")


def _frame(fields: object, files: Sequence[str]) -> outcomes.Frame:
    match fields:
        case [file, line, function]:
            return outcomes.Frame(place([file, line], files), _text(function))
    raise WireError("not a frame of a traceback")


def _variable(fields: object) -> outcomes.Variable:
    match fields:
        case [name, value, length, row_length, bool(is_callable)]:
            lengths = _number(length), _number(row_length)
            return outcomes.Variable(_text(name), _text(value), *lengths, is_callable)
    raise WireError("not a variable")


def _some(field: object) -> list[object]:
    if not isinstance(field, list):
        raise WireError("not a list")
    return field[:500]


def _text(field: object) -> str:
    if not isinstance(field, str):
        raise WireError("not text")
    return field[:_MAX_TEXT]


def _number(field: object) -> int:
    if type(field) is not int:
        raise WireError("not a number")
    return min(max(field, 0), _MAX_NUMBER)
