"""Buffers and parses a sandboxed process's output. `guest/streams.py` defines its markers."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from grader.common import text
from grader.common.language import _
from grader.model.listing import Place
from grader.sandbox.guest.streams import ASIDE, MARK, MAX_SHOWN, PROMPT, READ
from grader.sandbox.jobs import Program
from grader.sandbox.outcomes import Frame

_MARKS = re.compile(MARK + rb"(%b|%b|%b|\d{1,4}:\d{1,7}|)" % (ASIDE, PROMPT, READ) + MARK)
# What Python's faulthandler prints when the guest is stopped, or when Python itself crashes.
_DUMP_START = re.compile(rb"Fatal Python error: |Current thread 0x|Thread 0x|Stack \(most recent")
_DUMPED_FRAME = re.compile(rb'File "([^"\n]*)", line (\d{1,7}) in (\S{1,80})')
_QUESTION = re.compile(rb"\?|[:>=] *$")
_MAX_DUMP = 32_000


class Printed:
    """Keeps the head of a guest's output, and the tail, which may hold a stack dump.

    `files` names the student's files, by their numbers.
    """

    def __init__(self, max_compared: int, files: Sequence[str]) -> None:
        self._bytes_left = MAX_SHOWN if not max_compared else 2 * max_compared + 20 * MAX_SHOWN
        self._marked = max_compared > 0
        self._files = files
        self._head = bytearray()
        self._tail = b""
        self._split: tuple[bytes, bytes, list[tuple[bytes, bytes]]] = b"", b"", []  # a cache

    def add(self, data: bytes) -> None:
        if data:
            self._head += data[: max(0, self._bytes_left - len(self._head))]
            self._tail = (self._tail + data)[-_MAX_DUMP:]

    def expect_stack(self) -> None:
        """Treat all further output as a stack dump."""
        self._bytes_left, self._tail = 0, b""

    def drop_stack(self) -> None:
        """Remove Python's fatal error report from the submission's output."""
        self._head = bytearray(_DUMP_START.split(self._head)[0])

    def shown(self) -> str:
        """What a terminal would have shown, up to a limit."""
        content: bytes | bytearray = self._head
        if self._marked:
            unlabelled, pieces = self._pieces()
            content = unlabelled + b"".join([data for _label, data in pieces])
        shown = content[:MAX_SHOWN].decode(errors="replace")
        if len(content) >= MAX_SHOWN:
            return shown + "\n" + _("[the rest was cut]")
        return shown

    def compared(self) -> tuple[str, list[Place]]:
        """The text that went to standard output, and where each of its lines was printed."""
        unlabelled, pieces = self._pieces()
        kept = [unlabelled]
        places = [Place()] * unlabelled.count(b"\n")
        place = Place()
        known = {label: self._place(label) for label in dict(pieces)}
        for label, data in pieces:
            if data and label != ASIDE and label != PROMPT:
                place = known[label]
                kept.append(data)
                places += [place] * data.count(b"\n")
        return b"".join(kept).decode(errors="replace"), [*places, place]

    def around_prompts(self) -> list[str]:
        """The compared text with prompts, without printed prompts, and without printed questions.

        A printed prompt is a line that is unfinished when `input` is called. That may also be a
        result, so it is a question only if one line of code printed it and it reads like one.
        """
        unlabelled, pieces = self._pieces()
        whole, without_prompts, without_questions = (bytearray(unlabelled) for _reading in range(3))
        last = unlabelled
        for label, data in pieces:
            if label == PROMPT:
                del without_prompts[without_prompts.rfind(b"\n") + 1 :]
                _drop_question(without_questions, last)
            elif label != ASIDE and data:
                without_prompts += data
                without_questions += data
                last = data
            if label != ASIDE:
                whole += data
        return [
            reading.decode(errors="replace")
            for reading in (whole, without_prompts, without_questions)
        ]

    def replies(self, with_prompts: bool) -> list[str]:
        """The text at a terminal, split at each read of input. What was typed is left out.

        Unless `with_prompts`, so is each prompt that was answered, even a printed question.
        """
        unlabelled, pieces = self._pieces()
        replies, prompt, last = [bytearray(unlabelled)], b"", unlabelled
        for label, data in pieces:
            reply = replies[-1]
            if label == READ and not with_prompts:
                if not prompt:
                    _drop_question(reply, last)
                replies.append(bytearray())
                prompt = b""
            elif label == PROMPT:
                prompt += data
            elif label != ASIDE and data:
                reply += data
                last = data
        replies[-1] += prompt
        return [text.unix_newlines(reply.decode(errors="replace")) for reply in replies]

    def stack(self, program: Program, folder: Path) -> tuple[Frame, ...]:
        """The student's calls in a dumped stack, outermost first, for one thread that has any."""

        def full_path(name: bytes) -> str:
            return os.path.normpath(os.path.join(folder, name.decode("ascii", "replace")))

        files = {}
        home = PurePosixPath(program.main_file).parent
        for file, compiled_as in zip(self._files, program.filenames, strict=True):
            on_disk = home / file if file else PurePosixPath(program.main_file).with_suffix(".py")
            for name in compiled_as, str(on_disk):
                files[full_path(name.encode("ascii", "backslashreplace"))] = file
        for thread in _DUMP_START.split(self._tail)[1:]:
            frames = [
                Frame(Place(int(line), files[full_path(name)]), _unescaped(function))
                for name, line, function in _DUMPED_FRAME.findall(thread)
                if full_path(name) in files
            ]
            if frames:
                return tuple(reversed(frames))
        return ()

    def dumped_files(self) -> list[str]:
        """The file of each call in a dumped stack, the student's or not, with "/" in its path."""
        frames = _DUMPED_FRAME.findall(self._tail)
        return [name.decode("ascii", "replace").replace("\\", "/") for name, _line, _call in frames]

    def _pieces(self) -> tuple[bytes, list[tuple[bytes, bytes]]]:
        """The output before the first mark, and then each label with the output that follows it."""
        if self._split[0] != self._head:
            unlabelled, *rest = _MARKS.split(head := bytes(self._head))
            self._split = head, unlabelled, list(zip(rest[::2], rest[1::2], strict=True))
        return self._split[1:]

    def _place(self, label: bytes) -> Place:
        file, colon, line = label.partition(b":")
        if not colon or int(file) >= len(self._files):
            return Place()
        return Place(int(line), self._files[int(file)])


def _drop_question(printed: bytearray, last: bytes) -> None:
    """Remove an unfinished line that reads like a question, if all of it is in the `last` print."""
    start = printed.rfind(b"\n") + 1
    if len(printed) - start <= len(last) and _QUESTION.search(printed, start):
        del printed[start:]


def _unescaped(name: bytes) -> str:
    return name.decode("unicode_escape", "replace")
