"""Watches one guest from its request to its end."""

import marshal
import re
from time import monotonic

from grader.common.errors import GraderError
from grader.sandbox import folders, wire
from grader.sandbox.endings import Compiled, Died, Ending, Run, Stop, Uncompilable, Violation
from grader.sandbox.guest.channel import frame
from grader.sandbox.guest.habitat import MAX_PRINTED
from grader.sandbox.jobs import Budget, Job, Referee
from grader.sandbox.launcher import Process

MAX_THREADS = 128
_TICK = 0.01
_FIRST_LOOK = 0.04  # Most cases are over by then, and looking would only slow them.
_MAX_WARNINGS = 20
_MAX_DRAINS = 80
_STACK_PATIENCE = 0.5
# A script that plays a world isn't charged for sleep, but may not block for ever.
_IDLE_LIMITS = 5
_STACK_DUMP = re.compile(r"Fatal Python error: |Current thread 0x|Thread 0x|Stack \(most recent")


class Supervisor:
    def __init__(
        self,
        process: Process,
        request: dict[str, object],
        job: Job,
        budget: Budget,
        referee: Referee | None,
    ) -> None:
        self._process = process
        self._request = request
        self._job = job
        self._budget = budget
        self._referee = referee
        self._reader = wire.Reader(job.max_result + (1 << 16))
        self._warnings: list[Violation] = []
        self._head = self._tail = b""
        self._cpu_at_start: float | None = None
        self._slept = self._idle = 0.0
        self._called = False
        self._deadline = monotonic() + budget.backstop

    def run(self) -> Run:
        """Send the request, and return what came of it once the guest is dead."""
        try:
            self._process.send(frame(marshal.dumps(self._request)))
            ending = self._await_ending()
            seconds = self._charged(self._process.cpu())
            self._drain()
            printed = self._head.decode(errors="replace")
            if ending in (Stop.TIME, Stop.SETTLED):
                self._ask_for_stack()
        finally:
            status = self._process.end()
        if self._cpu_at_start is None:
            raise GraderError(f"the sandbox did not start (status {status}). {printed[-300:]}")
        if ending is None:
            printed = _STACK_DUMP.split(printed)[0]
        if len(self._head) >= MAX_PRINTED:
            printed += "\n[the rest was cut]"
        line = self._running_line() if ending in (None, Stop.TIME, Stop.SETTLED) else 0
        return Run(ending or Died(status), seconds, printed, line, warnings=tuple(self._warnings))

    def _await_ending(self) -> Ending | None:
        """None if it exits without a word."""
        next_look = monotonic() + _FIRST_LOOK
        exited = False
        while True:
            replies, printed = self._process.read(
                0 if exited else max(_TICK, next_look - monotonic())
            )
            self._keep(printed)
            try:
                for message in self._reader.feed(replies):
                    if ending := self._handle(message):
                        return ending
            except wire.WireError:
                return Stop.GARBLED
            if exited and not (replies or printed):
                return None
            if (now := monotonic()) < next_look:
                continue
            next_look = now + _TICK
            if now > self._deadline:
                raise GraderError(
                    f"the case got too little of a processor in {self._budget.backstop:.0f} s. "
                    "Grade again when the machine is less busy"
                )
            if (usage := self._process.sample()) is None:
                exited = True
            elif self._cpu_at_start is not None:
                self._idle += 0 if self._called else usage.slept - self._slept
                self._slept, self._called = usage.slept, False
                if stop := self._exceeded(usage.cpu, usage.memory, usage.threads):
                    return stop

    def _handle(self, message: wire.Message) -> Ending | None:
        # Until it has started, no student code has run, and the guest can be believed.
        match message:
            case wire.Call() if self._referee and message.name in self._referee.functions:
                return self._answer(self._referee, message)
            case wire.Started(cpu) if self._cpu_at_start is None:
                self._cpu_at_start = cpu
                self._process.start_clock()
                return None
            case wire.Failed(why) if self._cpu_at_start is None:
                raise GraderError(f"the sandbox did not start: {why}")
            case wire.Call() | wire.Started() | wire.Failed():
                return Stop.GARBLED
            case Compiled() | Uncompilable() if "source" not in self._request:
                return Stop.GARBLED
            case Violation(rule) if rule in self._request["warn"]:  # type: ignore[operator]
                self._warnings = [*self._warnings, message][:_MAX_WARNINGS]
                return None
        return message

    def _answer(self, referee: Referee, call: wire.Call) -> Ending | None:
        began = monotonic()
        reply = referee.answer(call.name, call.args, call.kwargs)
        self._deadline += monotonic() - began
        self._called = True
        if reply is None:
            return Stop.SETTLED
        try:
            self._process.send(frame(marshal.dumps((*reply,))))
        except ValueError:
            raise GraderError(f"the world's {call.name}() must return plain data") from None
        return None

    def _charged(self, cpu: float) -> float:
        return max(0, cpu - (self._cpu_at_start or 0)) + (0 if self._referee else self._slept)

    def _exceeded(self, cpu: float, memory: int, threads: int) -> Stop | None:
        budget = self._budget
        if self._charged(cpu) > budget.stop_after or self._idle > _IDLE_LIMITS * budget.seconds:
            return Stop.TIME
        if memory > budget.memory_mb << 20:
            return Stop.MEMORY
        if threads > MAX_THREADS:
            return Stop.THREADS
        if folders.is_overfull(self._process.folder, self._job.inputs):
            return Stop.DISK
        return None

    def _keep(self, printed: bytes) -> None:
        if printed:
            self._head += printed[: MAX_PRINTED - len(self._head)]
            self._tail = (self._tail + printed)[-MAX_PRINTED:]

    def _drain(self) -> None:
        for _ in range(_MAX_DRAINS):
            if not (printed := self._process.read(0)[1]):
                return
            self._keep(printed)

    def _ask_for_stack(self) -> None:
        self._tail = b""
        if not self._process.interrupt():
            return
        give_up = monotonic() + _STACK_PATIENCE
        while not self._running_line() and monotonic() < give_up:
            self._keep(printed := self._process.read(_TICK)[1])
            if not printed and self._process.sample() is None:
                self._drain()
                return

    def _running_line(self) -> int:
        """The submission's innermost line, in the stack that Python's faulthandler printed."""
        name = re.escape(str(self._request["filename"]).encode("ascii", "backslashreplace"))
        found = re.search(rb'File "%b", line (\d{1,7}) in' % name, self._tail)
        return int(found[1]) if found else 0
