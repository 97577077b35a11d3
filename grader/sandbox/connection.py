"""The conversation with one guest: requests go in, and replies come back or the case ends.

`Session` builds on this, and adds the requests that kinds of exercise make.
"""

import errno
import marshal
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from math import isfinite
from pathlib import Path
from time import monotonic
from typing import Any, NoReturn

from msgspec.structs import replace

from grader.common.errors import GraderError
from grader.model.limits import Limits
from grader.sandbox import folders, wire
from grader.sandbox.guest.channel import frame
from grader.sandbox.jobs import Job, Program
from grader.sandbox.launcher import Process
from grader.sandbox.outcomes import Died, Ending, Frame, Stop, Violation
from grader.sandbox.printed import Printed
from grader.sandbox.setup_messages import case_message, program_message
from grader.sandbox.supervisor import Supervisor

_MAX_WARNINGS = 20
_STACK_PATIENCE = 0.5

Answer = Callable[[Any], object]


class Stopped(BaseException):
    """The case is over, and `Session.ending` says why.

    It is no `Exception`, so that a teacher's code between a kind and its session can't catch it.
    """


class Connection:
    """One case in a guest. Unless it `is_first`, the guest has run earlier cases of the program."""

    printed: Printed
    _supervisor: Supervisor

    def __init__(
        self, process: Process, program: Program, job: Job, limits: Limits, is_first: bool = True
    ) -> None:
        self.process = process
        self.program = program
        self.job = job
        self.is_first = is_first
        self.folder: Path = process.folder
        self.has_limits = process.has_limits  # False under a debugger
        self.ending: Ending | None = None  # None unless the case ended early
        self.stack: tuple[Frame, ...] = ()  # where it stood when it was stopped or died
        self.failed_libraries: dict[str, str] = {}  # why each could not be imported
        self.signalled = False  # The submission sent a signal, perhaps to itself.
        self.files_by_number = ["", *list(program.code)[1:]]
        self.is_paused = False  # The case is over, and the guest waits for another.
        self._reader = wire.Reader(job.max_result + (1 << 16))
        self._messages: deque[list[Any]] = deque()
        self._alive = True
        self._reset_measurements(limits)
        if is_first:
            self._send((program_message(program, job, limits), case_message(job, limits)))
        else:
            self._supervisor.start(process.cpu())
            self._send(("answer", case_message(job, limits)))

    def pause(self) -> None:
        """Stop the clock, and read the rest of the output. The guest must have ended its case."""
        self.seconds = self._supervisor.seconds()
        for data in self.process.unread_output(is_last=False):
            self.printed.add(data)
        self._alive, self.is_paused = False, True

    def resume(self, limits: Limits, *, charge_sleep: bool = False) -> None:
        """Go on after `pause`, with a new clock. The guest is no longer trusted to say when."""
        self._alive, self.is_paused = True, False
        if charge_sleep != self.job.charge_sleep:
            self.job = replace(self.job, charge_sleep=charge_sleep)
        self._reset_measurements(limits)
        self._supervisor.start(self.process.cpu())

    def wait_until_started(self) -> None:
        """Raises GraderError if the guest can't start."""
        while not self._supervisor.started:
            self._handle(self._next_message())

    def answer(self, answer: object) -> Any:
        """Answer a guest that leads, as one under pytest does, and return its next question."""
        self._send(("answer", answer))
        while True:
            message = self._next_message()
            if len(message) == 2 and message[0] == "question":
                return message[1]
            self._handle(message)

    def request(self, operation: str, *args: object, answer: Answer | None = None) -> Any:
        """Have the guest carry out one of `guest/operations.py`, and return its untrusted JSON.

        Meanwhile `answer` gets the guest's questions, and may make requests of its own.
        Raises Stopped if the case ends, or has ended.
        """
        if not self._alive:
            raise Stopped
        self._send(("request", operation, args))
        while True:
            message = self._next_message()
            match message:
                case ["question", question] if answer:
                    self._supervisor.heard(question)
                    began = monotonic()
                    given = answer(question)
                    self._supervisor.excuse(monotonic() - began)
                    if not self._alive:
                        raise Stopped
                    self._send(("answer", given))
                case ["reply", reply] if self._supervisor.started:
                    self._supervisor.heard(reply)
                    return reply
                case _:
                    self._handle(message)

    def stop(self, ending: Ending = Stop.SETTLED, *, locate: bool = False) -> NoReturn:
        """End the case now. With `locate`, first find out which line it is running."""
        if self._alive:
            self.ending = ending
            self.end(locate=locate)
        raise Stopped

    def end(self, *, locate: bool = False, even_if_paused: bool = False) -> int:
        """Kill the guest, if it is still there, and return its exit status."""
        if self.is_paused and even_if_paused:
            self.is_paused = False
            return self.process.end()
        if not self._alive:
            return 0
        self._alive = False
        try:
            self.seconds = self._supervisor.seconds()
            if locate:
                self._ask_for_stack()
            for data in self.process.unread_output(is_last=True):
                self.printed.add(data)
        finally:
            status = self.process.end()
        if locate:
            self.stack = self.printed.stack(self.program, self.folder)
        return status

    def _reset_measurements(self, limits: Limits) -> None:
        self.limits = limits
        self.seconds = 0.0  # what it is charged, once it has ended or paused
        self.warnings: list[Violation] = []
        self.printed = Printed(self.job.max_printed, self.files_by_number)
        self._supervisor = Supervisor(self.process, self.job, limits)

    def _send(self, message: Any) -> None:
        try:
            body = marshal.dumps(message)
        except ValueError:
            raise GraderError("only plain data can be sent to a submission") from None
        self.process.send(frame(body))

    def _next_message(self) -> list[Any]:
        supervisor = self._supervisor
        while not self._messages:
            had_exited = supervisor.exited
            replies, printed = self.process.read(supervisor.patience())
            self.printed.add(printed)
            try:
                self._messages.extend(self._reader.feed(replies))
            except wire.WireError:
                self._messages.append(["garbled"])
            if had_exited and not (replies or printed):
                self._died()
            exceeded = supervisor.look()
            if exceeded and not self._messages:
                self.stop(exceeded, locate=True)
            if exceeded:  # What it has already said counts first.
                self._messages.append([exceeded])
        return self._messages.popleft()

    def _handle(self, message: list[Any]) -> None:
        """Act on a message that is neither a reply nor a question."""
        if not self._supervisor.started:
            self._start(message)
            return
        match message:
            case [Stop() as exceeded]:
                self.stop(exceeded, locate=True)
            case ["packing", float(cpu)] if isfinite(cpu):
                self._supervisor.start_packing(cpu)
            case ["slept", float(seconds)] if isfinite(seconds):
                self._supervisor.add_sleep(seconds)
            case ["signalling"]:
                self.signalled = True
            case ["change", "signal", int(pid), int(signal)]:
                self._send(("answer", self.process.signal_child(pid, signal)))
            case ["change", str(what), str(path), value] if self.process.is_filtered:
                self._send(("answer", folders.change(self.folder, what, path, value)))
            case ["change", *_]:  # Nothing but the file's own mode has refused it.
                self._send(("answer", errno.EPERM))
            case _:
                self._handle_ending(message)

    def _start(self, message: list[Any]) -> None:
        """Until it has started, no student code has run, and the guest can be believed."""
        match message:
            case ["started", float(cpu), dict(failed_libraries)]:
                self.failed_libraries = failed_libraries
                self._supervisor.start(cpu)
            case ["slept", _] | ["signalling"]:  # A library did that, as it was imported.
                pass
            case _:
                raise GraderError(f"the sandbox did not start: {message[-1]}")

    def _handle_ending(self, message: list[Any]) -> None:
        ending: Ending = Stop.GARBLED
        with suppress(wire.WireError):
            ending = wire.ending(message, self.files_by_number)
        if isinstance(ending, Violation) and ending.rule in self.program.warn:
            self.warnings = [*self.warnings, ending][:_MAX_WARNINGS]
        elif ending is Stop.RECURSED and not self.job.watch_recursion:
            self.stop(Stop.GARBLED)
        else:
            self.stop(ending)

    def _died(self) -> NoReturn:
        status = self.end()
        if not self._supervisor.started:
            said = self.printed.shown()[-300:]
            raise GraderError(f"the sandbox did not start (status {status}). {said}")
        self.ending = Died(status)
        self.stack = self.printed.stack(self.program, self.folder)
        self.printed.drop_stack()
        raise Stopped

    def _ask_for_stack(self) -> None:
        """Have the guest dump its stack and die."""
        self.printed.add(self.process.read(0)[1])
        self.printed.expect_stack()
        if not self.process.interrupt():
            return
        give_up = monotonic() + _STACK_PATIENCE
        while monotonic() < give_up and self.process.sample() is not None:
            self.printed.add(self.process.read(0.002)[1])
