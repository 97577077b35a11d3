"""`Session`: the grader's handle on one case in a guest (a sandboxed process)."""

import marshal
import os
from collections import deque
from collections.abc import Callable
from time import monotonic
from typing import Any, NoReturn, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from grader.common.errors import GraderError
from grader.model import values
from grader.model.limits import Limits
from grader.model.listing import Place
from grader.sandbox import folders, outcomes, wire
from grader.sandbox.cells import FailedCell, NotebookRun
from grader.sandbox.guest.channel import frame
from grader.sandbox.jobs import Job, Program
from grader.sandbox.launcher import Process
from grader.sandbox.outcomes import Died, Ending, Frame, Raised, Stop, Violation
from grader.sandbox.printed import Printed
from grader.sandbox.supervisor import Supervisor

T = TypeVar("T")
Answer = Callable[[Any], object]

MAX_WARNINGS = 20
_STACK_DUMP_TIMEOUT = 0.5
_UNWINDING_SECONDS = 0.05  # A script that takes longer has caught the exception, and is killed.


class Stopped(BaseException):
    """The case is over, and `Session.ending` says why.

    It is not an `Exception`, so a teacher's code between a kind and its session can't catch it.
    """


class Result(Struct, frozen=True):
    """The result of a call or an expression."""

    value: object = None  # in its JSON form
    place: Place = field(default_factory=Place)  # where the student's function returned
    changed_arguments: tuple[int, ...] = ()  # by position, if they were watched
    raised: Raised | None = None  # only with `catch`


class Session:
    """One case. It can load the submission, call it, run code, or run it as a program.

    Any method raises `Stopped` if the submission crashes, breaks a rule or exceeds a limit. A kind
    of exercise doesn't catch that. The runner does, and builds a message from `ending`.
    Unless `is_first`, the guest has already run other cases of the program.
    """

    limits: Limits
    printed: Printed
    _supervisor: Supervisor

    def __init__(
        self, process: Process, program: Program, job: Job, limits: Limits, is_first: bool = True
    ) -> None:
        self.process = process
        self.program = program
        self.job = job
        self.is_first = is_first
        self.folder = process.folder
        self.has_limits = process.has_limits  # False under a debugger
        self.ending: Ending | None = None  # None unless the case ended early
        self.stack: tuple[Frame, ...] = ()  # at the moment when it was stopped or died
        self.failed_libraries: dict[str, str] = {}  # why each could not be imported
        self.signalled = False  # The submission sent a signal, perhaps to itself.
        self.files_by_number = ["", *list(program.code)[1:]]
        self.is_paused = False  # The case is over, and the guest waits for another.
        self.files: dict[str, folders.Content] = {}  # the job's outputs, after `finish`
        self.stray_files: list[str] = []  # what it wrote in place of an output that is missing
        self.running_cell: int | None = None  # a notebook's cell that is on its own clock
        self.seconds_in_cells = 0.0
        self._has_loaded = not is_first and program.notebook is not None
        self._timed_cells: set[int] = set()
        self._cell: int | None = None  # the cell that is running, on whichever clock
        self._suspended = limits, 0.0  # the case's limits and its time, while a cell has the clock
        self._reader = wire.Reader(job.max_result + (1 << 16))
        self._messages: deque[wire.Message | Stop] = deque()
        self._deferred: list[tuple[str, tuple[object, ...]]] = []
        self._alive = True
        self._finished = False
        self._reset_measurements(limits)
        if is_first:
            self._send((wire.program_message(program, job, limits), wire.case_message(job, limits)))
        else:
            self._supervisor.start(process.cpu())
            self._send(("answer", wire.case_message(job, limits)))

    # Requests. `guest/operations.py` handles them.

    def load(self) -> list[str]:
        """Import the submission. Returns the names of the builtins that it redefines."""
        redefined = self._validate(self.request("load"), list[str])
        self._has_loaded = True
        if self.program.notebook and self.job.in_batch and self.is_first:
            self._suspend_clock(self.program.notebook.seconds_for_cell(0))
            self.request("save notebook")
            self._restore_clock()
        return redefined

    def load_later(self) -> None:
        """`load` as part of the next request. A notebook is loaded now, as its cells are timed."""
        if self.program.notebook:
            self.load()
        else:
            self.defer("load")

    def call(
        self, function: str, args: list[object], *, catch: bool = False, watch: bool = False
    ) -> Result:
        """Call a function of the loaded submission.

        With `catch`, an exception is the result. With `watch`, changed arguments are detected.
        """
        return self._result(self.request("call", function, args, catch, watch))

    def drawn(self) -> Result:
        """The list of the figures that the submission has drawn, or None."""
        return self._result(self.request("drawn figures"))

    def start_code(self, redefined: list[str]) -> None:
        """Prepare to `evaluate`. The builtins' names in `redefined` mean the student's own."""
        self.defer("start code", redefined)

    def evaluate(self, code: bytes, *, catch: bool = False, watch: bool = False) -> Result:
        """Run the teacher's marshalled code, with the submission's names in scope."""
        return self._result(self.request("evaluate", code, catch, watch))

    def run_as_program(self, *, require_success: bool = False, answer: Answer | None = None) -> int:
        """Run the file as `python file.py` would, and return its exit status."""
        try:
            status = self.request("run as program", require_success, answer=answer)
        except Stopped:
            if require_success or not isinstance(self.ending, Died) or self.ending.status < 0:
                raise
            status, self.ending = self.ending.status, None  # os._exit() may end a program too.
        return self._validate(status, int)

    def finish(self) -> None:
        """End the case as Python would end a program, and read the files that it wrote."""
        if self.ending:
            raise Stopped
        if self._finished:
            return
        self._finished = True
        job = self.job
        needs_flush = bool(job.outputs or job.max_printed)
        if self._alive and (needs_flush or job.in_batch):
            self.request("finish", needs_flush)
        if self._alive and job.in_batch:
            self.pause()
        self.end()
        if folders.is_overfull(self.folder, job.inputs):
            self.ending = Stop.DISK
            raise Stopped
        self.files = folders.read_outputs(self.folder, job.outputs)
        if folders.NoFile.MISSING in self.files.values():
            known = {name.partition("/")[0] for name in (*job.inputs, *job.outputs)}
            self.stray_files = sorted(set(os.listdir(self.folder)) - known)

    def reset(self) -> bool:
        """Reset a paused guest's state. False if that fails, and the guest must not be reused."""
        is_in_a_call = self.ending is Stop.SETTLED
        limits = replace(self.limits, seconds=_UNWINDING_SECONDS) if is_in_a_call else self.limits
        self.resume(limits, charge_sleep=True)
        try:
            if is_in_a_call:
                self.request("unwind")
            is_clean = self.request("reset") is True and not self._messages
        except Stopped:
            return False
        self.pause()
        return is_clean

    def can_continue(self, job: Job) -> bool:
        """Whether a paused notebook's guest is as its cells would leave it for this job."""
        notebook = self.program.notebook
        seen = [(each.inputs, each.stdin, each.argv, each.outputs) for each in (job, self.job)]
        if not (notebook and notebook.cell_seconds and self._has_loaded) or seen[0] != seen[1]:
            return False
        limits = self.limits
        self.limits = replace(limits, seconds=notebook.cell_seconds)
        is_unchanged = self.reset()
        self.limits = limits
        return is_unchanged

    def defer(self, operation: str, *args: object) -> None:
        """Have the guest run an operation just before the next request. That saves a round trip."""
        self._deferred.append((operation, args))

    def request(self, operation: str, *args: object, answer: Answer | None = None) -> Any:
        """Have the guest run an operation, and return its reply, which is untrusted JSON.

        Meanwhile `answer` gets the guest's questions, and may make requests of its own.
        """
        if not self._alive:
            raise Stopped
        operations, self._deferred = [*self._deferred, (operation, args)], []
        self._send(("request", operations))
        while True:
            match message := self._next_message():
                case wire.Question(question) if answer:
                    self._supervisor.heard(self._reader.last_size)
                    began = monotonic()
                    given = answer(question)
                    self._supervisor.extend_deadline(monotonic() - began)
                    if not self._alive:
                        raise Stopped
                    self._send(("answer", given))
                case wire.Reply(reply) if self._supervisor.started:
                    self._supervisor.heard(self._reader.last_size)
                    if self.running_cell is not None:  # A cell's clock must not outlast the cell.
                        self.stop(Stop.PROTOCOL_ERROR)
                    return reply
                case _:
                    self._handle(message)

    def answer(self, answer: object) -> Any:
        """Answer a guest that drives the exchange, as under pytest. Returns its next question."""
        self._send(("answer", answer))
        while not isinstance(message := self._next_message(), wire.Question):
            self._handle(message)
        return message.content

    def share_of_time_used(self) -> float:
        return self._supervisor.seconds() / self.limits.seconds

    # The guest's life cycle.

    def wait_until_started(self) -> None:
        """Raises GraderError if the guest can't start."""
        while not self._supervisor.started:
            self._handle(self._next_message())

    def pause(self) -> None:
        """Stop the clock, and read the rest of the output. The guest must have ended its case."""
        self.seconds = self._supervisor.seconds()
        for data in self.process.unread_output(is_last=False):
            self.printed.add(data)
        self._alive, self.is_paused = False, True

    def resume(self, limits: Limits, *, charge_sleep: bool = False) -> None:
        """Continue after `pause`. The new clock starts now, as the guest is no longer trusted."""
        self._alive, self.is_paused = True, False
        self.job = replace(self.job, charge_sleep=charge_sleep)
        self._reset_measurements(limits)
        self._supervisor.start(self.process.cpu())

    def settle(self) -> NoReturn:
        """End the case in the middle of a question. In a batch, the guest waits for `reset`."""
        if self.job.in_batch:
            self.request("finish", False)
            self.ending = Stop.SETTLED
            self.pause()
        self.stop()

    def stop(self, ending: Ending = Stop.SETTLED, *, locate: bool = False) -> NoReturn:
        """End the case now. With `locate`, first find out which line it is running."""
        if self._alive:
            self.ending = ending
            self.end(locate=locate)
        raise Stopped

    def end(self, *, locate: bool = False, even_if_paused: bool = False) -> int:
        """Kill the guest, if it is still running, and return its exit status."""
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
        self.seconds = 0.0  # the time charged, once the case has ended or paused
        self.warnings: list[Violation] = []
        self.printed = Printed(self.job.max_printed, self.files_by_number)
        self._supervisor = Supervisor(self.process, self.job, limits)

    def _fail(self, ending: Raised | outcomes.Missing) -> NoReturn:
        """End the case. In a batch the guest lives on, unless its notebook has yet to run."""
        if self.job.in_batch and (self._has_loaded or not self.program.notebook):
            self.ending = ending
            self.pause()
            raise Stopped
        self.stop(ending)

    def _died(self) -> NoReturn:
        status = self.end()
        if not self._supervisor.started:
            output = self.printed.shown()[-300:]
            raise GraderError(f"the sandbox did not start (status {status}). {output}")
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
        deadline = monotonic() + _STACK_DUMP_TIMEOUT
        while monotonic() < deadline and self.process.sample() is not None:
            self.printed.add(self.process.read(0.002)[1])

    # A notebook's cells. `cells.py` explains them.

    def _handle_cell(self, message: wire.CellStarted | wire.CellEnded) -> None:
        notebook = self.program.notebook
        match message:
            case wire.CellStarted(index) if notebook and self.running_cell is None:
                self._start_cell(notebook, index)
            case wire.CellEnded(raised, uncompilable) if notebook and self._cell is not None:
                self._end_cell(notebook, self._cell, raised or uncompilable)
            case _:
                self.stop(Stop.PROTOCOL_ERROR)

    def _start_cell(self, notebook: NotebookRun, index: int) -> None:
        """Give the cell its own clock. The guest may lie, so each gets one only once."""
        if index >= len(notebook.cells):
            self.stop(Stop.PROTOCOL_ERROR)
        self._cell = index
        if notebook.cell_seconds and not self._has_loaded and index not in self._timed_cells:
            if notebook.is_exhausted(self.seconds_in_cells) and index not in notebook.end_lines:
                self.stop(Stop.TIME)
            self._timed_cells.add(index)
            self.running_cell = index
            self._suspend_clock(notebook.seconds_for_cell(self.seconds_in_cells))
        self._send(("answer", (wire.limits_message(self.limits), notebook.end_lines.get(index))))

    def _end_cell(
        self, notebook: NotebookRun, index: int, error: Raised | outcomes.Uncompilable | None
    ) -> None:
        if isinstance(error, Raised):
            self._validate_places(*(frame.place for frame in error.frames))
        notebook.note_end(index, FailedCell(error, self.limits) if error else None)
        if self.running_cell is not None:
            self.seconds_in_cells += self._supervisor.seconds()
            notebook.seconds = self.seconds_in_cells
            self._restore_clock()
        self._cell = self.running_cell = None
        self._send(("answer", None))

    def _suspend_clock(self, seconds: float) -> None:
        """Stop the case's clock, and start one with this limit."""
        self._suspended = self.limits, self._supervisor.seconds()
        self._start_clock(replace(self.limits, seconds=seconds), charge_sleep=True)

    def _restore_clock(self) -> None:
        limits, seconds = self._suspended
        self._start_clock(limits, self.job.charge_sleep)
        self._supervisor.charge(seconds)

    def _start_clock(self, limits: Limits, charge_sleep: bool) -> None:
        self.limits = limits
        job = replace(self.job, charge_sleep=charge_sleep)
        self._supervisor = Supervisor(self.process, job, limits)
        self._supervisor.start(self.process.cpu())

    # Messages.

    def _send(self, message: Any) -> None:
        try:
            body = marshal.dumps(message)
        except ValueError:
            raise GraderError("only plain data can be sent to a submission") from None
        self.process.send(frame(body))

    def _next_message(self) -> wire.Message | Stop:
        """Wait for a message, and enforce the limits meanwhile."""
        supervisor = self._supervisor
        while not self._messages:
            had_exited = supervisor.exited
            replies, printed = self.process.read(supervisor.read_timeout())
            if printed:
                self.printed.add(printed)
            try:
                self._messages.extend(self._reader.feed(replies))
            except wire.WireError:
                self._messages.append(Stop.PROTOCOL_ERROR)
            if had_exited and not (replies or printed):
                self._died()
            exceeded = supervisor.check_limits()
            if exceeded and not self._messages:
                self.stop(exceeded, locate=True)
            if exceeded:  # The messages that have already arrived are handled first.
                self._messages.append(exceeded)
        return self._messages.popleft()

    def _handle(self, message: wire.Message | Stop) -> None:
        """Act on any message but the reply or question that is awaited."""
        match message:
            case _ if not self._supervisor.started:
                self._handle_startup(message)
            case wire.CellStarted() | wire.CellEnded():
                self._handle_cell(message)
            case wire.Serializing(cpu):
                self._supervisor.start_serializing(cpu)
            case wire.Slept(seconds):
                self._supervisor.add_sleep(seconds)
            case wire.Signalling():
                self.signalled = True
            case wire.Delegated(what, target, value):
                self._send(("answer", self.process.delegate(what, target, value)))
            case Violation("imports" | "banned" as rule, _, place):
                self._validate_places(place)
                if rule not in self.program.warn:
                    self.stop(message)
                self.warnings = [*self.warnings, message][:MAX_WARNINGS]
            case wire.Crashed(raised):
                self._validate_places(*(frame.place for frame in raised.frames))
                self._fail(raised)
            case outcomes.Prompted(_, place):
                self._validate_places(place)
                self.stop(message)
            case outcomes.Missing():
                self._fail(message)
            case outcomes.Unsendable():
                self.stop(message)
            case wire.Recursed() if self.job.watch_recursion:
                self.stop(Stop.RECURSED)
            case Stop() if message is not Stop.PROTOCOL_ERROR:
                self.stop(message, locate=True)
            case _:
                self.stop(Stop.PROTOCOL_ERROR)

    def _handle_startup(self, message: wire.Message | Stop) -> None:
        """No student code has run yet, so the guest can be trusted."""
        match message:
            case wire.Started(cpu, failed_libraries):
                self.failed_libraries = failed_libraries
                self._supervisor.start(cpu)
            case wire.Slept() | wire.Signalling():  # A library did that as it was imported.
                pass
            case _:
                reason = message.reason if isinstance(message, wire.Failed) else message
                raise GraderError(f"the sandbox did not start: {reason}")

    def _validate(self, reply: object, schema: type[T]) -> T:
        try:
            return wire.validate(reply, schema)
        except wire.WireError:
            self.stop(Stop.PROTOCOL_ERROR)

    def _validate_places(self, *places: Place) -> None:
        try:
            wire.validate_places(places, self.files_by_number)
        except wire.WireError:
            self.stop(Stop.PROTOCOL_ERROR)

    def _result(self, reply: object) -> Result:
        result = self._validate(reply, Result)
        frames = result.raised.frames if result.raised else ()
        self._validate_places(result.place, *(frame.place for frame in frames))
        try:
            values.decode(result.value)  # From here on it is known to be well formed.
        except ValueError:
            self.stop(Stop.PROTOCOL_ERROR)
        return result
