"""Reads what a guest sends. Every byte may be a submission's, so nothing is taken on trust."""

import json
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from grader.common import values
from grader.sandbox import endings
from grader.sandbox.guest.channel import HEADER

_SHORT_FRAME = 80
_MAX_TEXT = 600
_MAX_LINE = 10**7


class WireError(Exception):
    """The bytes are not what a guest sends."""


@dataclass(frozen=True)
class Started:
    cpu: float


@dataclass(frozen=True)
class Failed:
    why: str


@dataclass(frozen=True)
class Call:
    name: str
    args: list[Any]
    kwargs: dict[str, Any]


Message = Started | Failed | Call | endings.Ending


class Reader:
    """Cuts a stream into messages, holding at most one frame of `max_frame` bytes."""

    def __init__(self, max_frame: int) -> None:
        self._max_frame = max_frame
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[Message]:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= HEADER:
            size = int.from_bytes(buffer[:HEADER], "big")
            if size > self._max_frame or not b"[".startswith(buffer[HEADER : HEADER + 1]):
                raise WireError("not a frame")
            if len(buffer) < HEADER + size:
                return
            body = bytes(buffer[HEADER : HEADER + size])
            del buffer[: HEADER + size]
            # A script makes the same few calls by the thousand. With no arguments they hold
            # nothing that a world could change, so they can be shared.
            bare = size < _SHORT_FRAME and body.endswith(b'[],{"dict":[]}]')
            yield _parse_again(body) if bare else parse(body)


def parse(body: bytes) -> Message:
    try:
        return _message(json.loads(body))
    except (ValueError, RecursionError) as error:
        raise WireError(str(error)) from None


_parse_again = lru_cache(maxsize=256)(parse)


def _message(fields: object) -> Message:
    match fields:
        case ["call", str(name), list(args), {"dict": _} as kwargs]:
            positional, named = values.decode(args), values.decode(kwargs)
            if isinstance(positional, list) and isinstance(named, dict):
                return Call(name, positional, named)
        case ["started", float(cpu)]:
            return Started(cpu)
        case ["failed", str(why)]:
            return Failed(why)
        case ["compiled", str(code)]:
            return endings.Compiled(b64decode(code))
        case ["uncompilable", kind, text, line]:
            return endings.Uncompilable(_text(kind), _text(text), _line(line))
        case ["returned", encoded]:
            return endings.Returned(values.decode(encoded), encoded)
        case ["unsendable", why]:
            return endings.Unsendable(_text(why))
        case ["missing", list(names)]:
            return endings.Missing(tuple(map(_text, names[:200])))
        case ["raised", kind, text, list(frames), depth, bool(importing)]:
            steps = tuple(map(_frame, frames[:100]))
            return endings.Raised(_text(kind), _text(text), steps, _line(depth), importing)
        case ["violation", "imports" | "banned" as rule, what, line]:
            return endings.Violation(rule, _text(what), _line(line))
        case ["prompted", name, line]:
            return endings.Prompted(_text(name), _line(line))
        case ["ended"]:
            return endings.Stop.ENDED
    raise ValueError("unknown message")


def _frame(fields: object) -> tuple[int, str]:
    match fields:
        case [line, function]:
            return _line(line), _text(function)
    raise ValueError("not a frame of a traceback")


def _text(field: object) -> str:
    if not isinstance(field, str):
        raise ValueError("not text")
    return field[:_MAX_TEXT]


def _line(field: object) -> int:
    if type(field) is not int:
        raise ValueError("not a number")
    return min(max(field, 0), _MAX_LINE)
