"""The protocol between the grader and a guest. `guest/channel.py` is the other end.

The grader sends `marshal` data. A guest sends JSON, which a submission can forge, so each message
is validated against one of the tagged Structs here or in `outcomes.py`.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from math import ceil
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta
from msgspec.structs import asdict

from grader.common.language import _
from grader.model.limits import Limits
from grader.model.listing import Place
from grader.sandbox import folders, outcomes
from grader.sandbox.cells import NotebookRun
from grader.sandbox.guest.channel import HEADER
from grader.sandbox.jobs import Job, Program
from grader.sandbox.outcomes import Raised, Tagged

T = TypeVar("T")
_Seconds = Annotated[float, Meta(ge=0, le=1e9)]
_MAX_LINE = 10**7
_MAX_OPEN_FILES = 64
_OPENING_BRACKET = ord("[")


class WireError(Exception):
    """The data doesn't follow the protocol."""


class Started(Tagged, tag="started", frozen=True):
    """The guest is set up, and student code runs next."""

    cpu: _Seconds
    failed_libraries: dict[str, str]  # why each could not be imported


class Failed(Tagged, tag="failed", frozen=True):
    """The guest could not be set up. This is believed only before `Started`."""

    reason: str


class Reply(Tagged, tag="reply", frozen=True):
    """The result of a request."""

    content: Any


class Question(Tagged, tag="question", frozen=True):
    """A question for the kind of exercise that drives the case."""

    content: Any


class Serializing(Tagged, tag="serializing", frozen=True):
    """The guest starts to serialize a result, which is not charged to the student."""

    cpu: _Seconds


class Slept(Tagged, tag="slept", frozen=True):
    """A portable guest has returned from `time.sleep`."""

    seconds: _Seconds


class Signalling(Tagged, tag="signalling", frozen=True):
    """The submission is about to send a signal, so its death may be its own doing."""


class Delegated(Tagged, tag="delegated", frozen=True):
    """The guest asks the grader to make a call that the kernel refused. The answer is an errno."""

    what: str  # "signal", or as in `folders.change`
    target: int | str  # a process id or a path
    value: Any


class Crashed(Tagged, tag="raised", frozen=True):
    """The submission raised an exception."""

    raised: Raised


class Recursed(Tagged, tag="recursed", frozen=True):
    """A function called itself, in a run that watches for that."""


class CellStarted(Tagged, tag="cell started", frozen=True):
    """A notebook's cell is about to run. The answer has its limits, and the line to stop before."""

    index: Annotated[int, Meta(ge=0)]


class CellEnded(Tagged, tag="cell ended", frozen=True):
    """The cell has ended, perhaps with an exception or a syntax error."""

    raised: Raised | None
    uncompilable: outcomes.Uncompilable | None


Message = (
    Started
    | Failed
    | Reply
    | Question
    | Serializing
    | Slept
    | Signalling
    | Delegated
    | Crashed
    | Recursed
    | CellStarted
    | CellEnded
    | outcomes.Unsendable
    | outcomes.Missing
    | outcomes.Violation
    | outcomes.Prompted
)


_decode = msgspec.json.Decoder(Message).decode


class Reader:
    """Splits a stream into messages. It buffers at most one frame, of `max_frame` bytes."""

    def __init__(self, max_frame: int) -> None:
        self.last_size = 0  # of the latest frame's body
        self._max_frame = max_frame
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[Message]:
        buffer = self._buffer
        buffer += data
        while len(buffer) > HEADER:
            size = int.from_bytes(buffer[:HEADER], "big")
            if size > self._max_frame or buffer[HEADER] != _OPENING_BRACKET:
                raise WireError("not a frame")
            if len(buffer) < HEADER + size:
                return
            body = buffer[HEADER : HEADER + size]
            del buffer[: HEADER + size]
            self.last_size = size
            yield _parse(body)


def _parse(body: bytearray) -> Any:
    try:
        try:
            return _decode(body)
        except msgspec.DecodeError:  # msgspec refuses a lone surrogate, which a student may return.
            return msgspec.convert(json.loads(body.decode()), Message)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise WireError(str(error)) from None


def validate(data: object, schema: type[T]) -> T:
    """Convert parsed JSON to `schema`, or raise WireError."""
    try:
        return msgspec.convert(data, schema)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise WireError(str(error)) from None


def validate_places(places: Iterable[Place], files: Collection[str]) -> None:
    """Raise WireError unless each place could be in one of the student's files."""
    if not all(place.file in files and 0 <= place.line <= _MAX_LINE for place in places):
        raise WireError("not a place in the submission")


def raised(described: object, files: Collection[str]) -> Raised:
    """Validate an exception that `Locator.describe` has serialized."""
    error = validate(described, Raised)
    validate_places((frame.place for frame in error.frames), files)
    return error


def program_message(program: Program, job: Job, limits: Limits) -> dict[str, object]:
    """The settings that all the cases of one guest share. `guest/runner.py` reads them."""
    no_programs = _("[os.system() did nothing: the grader lets your code start no programs]")
    sources = program.listing.sources
    return {
        "main_file": program.main_file,
        "filenames": program.filenames,
        "code": dict(program.code),
        "notebook": _notebook_message(program.notebook) if program.notebook else None,
        "sources": {file or program.main_file: source for file, source in sources.items()},
        "no_programs": f"{no_programs}\n",
        "provided": dict(program.provided),
        "libraries": list(program.libraries),
        "standard_modules": list(program.standard_modules),
        "imports": program.imports,
        "banned": program.banned,
        "warn": program.warn,
        "pytest": asdict(program.pytest) if program.pytest else None,
        "is_batch": job.in_batch,
        "hard_limits": {
            "memory": limits.memory_mb << 20,
            "file_size": folders.MAX_FILE_BYTES,
            "open_files": _MAX_OPEN_FILES,
        },
    }


def _notebook_message(notebook: NotebookRun) -> dict[str, object]:
    cells = [(cell.first_line, cell.source) for cell in notebook.cells]
    return {
        "cells": cells,
        "as_main": notebook.as_main,
        "is_program": notebook.cell_seconds is None,
    }


def case_message(job: Job, limits: Limits) -> dict[str, object]:
    return {
        "stdin": None if job.stdin is None else job.stdin.encode(),
        "argv": list(job.argv),
        "decoded": dict(job.decoded),
        "max_result": job.max_result,
        "max_printed": job.max_printed,
        "compare_prompts": job.compare_prompts,
        "as_terminal": job.as_terminal,
        "stop_at_end_of_input": job.stop_at_end_of_input,
        "watch_recursion": job.watch_recursion,
        "limits": limits_message(limits),
    }


def limits_message(limits: Limits) -> dict[str, int]:
    return {"memory": limits.memory_mb << 20, "hard_timeout": ceil(limits.hard_timeout)}
