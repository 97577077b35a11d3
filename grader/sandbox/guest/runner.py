"""The guest's main loop: it sets the process up for a program, then runs one case after another.

The grader's end of this conversation is `sandbox/session.py`.
"""

from __future__ import annotations

import _thread
import errno
import faulthandler
import os
import sys
from time import process_time

from . import environment, images, limits, modules, refused_calls, seeds, streams, variables
from .channel import Channel, pack
from .guard import Guard
from .leftovers import Snapshot
from .locating import Locator, watch_for_recursion
from .notebook import CellRunner
from .operations import OPERATIONS
from .plain import UnsendableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any, NoReturn, TextIO

    from .notebook_state import State

# Freed after a crash, so that there is memory to report a MemoryError.
_RESERVE_BYTES = 4 << 20
_reserve = [bytes(_RESERVE_BYTES)]
_getpid = os.getpid  # bound now, because a test may patch it


class _CaseFailed(BaseException):
    """Ends a case of a batch, but not the guest, which the next case can still use."""


class Unwind(BaseException):
    """Raised in a program whose verdict is final, so that its guest can take the next case."""


def set_up(guest: Guest, confine: Callable[[], None]) -> None:
    """Confine this process, and wait for its program and its first case."""
    try:
        address_space = limits.AddressSpace()
        confine()
        program, case = guest.channel.receive()
        guest.failed_libraries = import_libraries(program["libraries"])
        import_libraries(program["standard_modules"])
        guest.limiter = limits.Limiter(program["hard_limits"], address_space.measure())
        environment.cap_recursion_and_stack(program["hard_limits"]["memory"])
        guest.load_program(program)
        guest.load_case(case)
    except Exception as error:
        guest.channel.finish(pack("failed", f"{type(error).__name__}: {error}"))


def import_libraries(names: list[str]) -> dict[str, str]:
    """Import the submission's libraries before its clock starts. Returns why any failed."""
    failed = {}
    for name in names:
        try:
            __import__(name)
        except BaseException as error:
            library = name.partition(".")[0]
            if isinstance(error, ModuleNotFoundError) and f"{error.name}".startswith(f"{library}."):
                continue  # The library is there. The rest is a member's name, or a student's typo.
            failed[name] = f"{type(error).__name__}: {error}"[:200]
    if "numpy" in sys.modules:
        __import__("numpy.random")  # NumPy loads it late, and it has to be there to be seeded.
    return failed


class Guest:
    """A process that runs one submission, as the functions in `operations.py` see it.

    `output` is the descriptor that takes what is printed. Under --debug, `terminal` shows it too.
    """

    def __init__(self, channel: Channel, output: int, terminal: TextIO | None = None) -> None:
        self.channel = channel
        self.module: ModuleType | None = None  # the submission, once it is loaded
        self.importing = False
        self.thread_failure: BaseException | None = None
        self.tracer: Any = None  # a `Tracer`, only in the second run of a failed case
        self.printer = streams.Printer(output, self._label, terminal)
        self.failed_libraries: dict[str, str] = {}
        self.limiter: limits.Limiter | None = None  # None under --debug
        self.is_portable = False
        self._output = output
        self.is_debugged = terminal is not None
        self.notebook: CellRunner | None = None
        self.saved_state: State | None = None  # what a notebook's cells left, in a batch
        self._pid = 0  # 0 until it has a program. A process that the submission forks has another.
        self._no_programs = ""  # the note to show when a program can't be started
        self._warned: set[tuple[str, str]] = set()
        self._snapshot: Snapshot | None = None  # only in a batch

    def install(self, *, has_seccomp: bool = False, may_fork: bool = False) -> None:
        """Patch what is the same for every program. The fork server does this once."""
        environment.snapshot_builtins()
        self.printer.install()
        environment.replace_for_threads("_excepthook", self._note_thread_failure)
        refused_calls.install(self._delegate)
        environment.announce_signals(lambda: self.notify("signalling"))
        if has_seccomp:
            refused_calls.truncate_by_descriptor()
        if has_seccomp and not may_fork:
            refused_calls.explain_os_system(lambda: self.printer.show(self._no_programs.encode()))
        if not self.is_debugged:
            environment.dump_stack_when_stopped(self._output)
            streams.refuse_input(self.stop_for_input)
            sys.breakpointhook = lambda *_args, **_kwargs: self.stop_for_input("breakpoint")

    def load_program(self, program: dict[str, Any]) -> None:
        """Set up what all the cases of this process share."""
        self.program = program
        self.main_file: str = program["main_file"]
        self._only_warn = program["warn"]
        self._no_programs = program["no_programs"]
        self._pid = _getpid()

        folder = os.getcwd() + os.sep
        self.locator = Locator(program, folder)
        if program["notebook"]:  # It adds to the builtins, which the guard then copies.
            self.notebook = CellRunner(self, **program["notebook"])
        guard = Guard(self.locator.numbers, program["imports"], program["banned"], self._report)
        guard.copies_functions = not program["pytest"]
        self.builtins = guard.install()
        if program["pytest"]:  # The student's files are on the disk, where the tests find them.
            return
        self._provided = modules.install_provided(program["provided"])
        self.finder = modules.install_submission(
            program["code"], self.main_file, folder, self.builtins
        )
        self.finder.sources = program["sources"]
        sys.path.insert(0, os.getcwd())
        if self.notebook:
            self.finder.runners[self.main_file] = self.notebook.run
            for number, file in enumerate(program["code"]):  # %run reads a file from the disk.
                self.locator.numbers.setdefault(folder + file, number)
        elif program["is_batch"]:
            names = ["builtins", *program["libraries"], *program["standard_modules"]]
            imported = [sys.modules[name] for name in names if name in sys.modules]
            self._snapshot = Snapshot([self.builtins, images, *imported])

    def load_case(self, case: dict[str, Any]) -> None:
        self.max_result: int = case["max_result"]
        self._wants_recursion: bool = case["watch_recursion"]
        self.start_case(case["limits"], case["max_printed"])
        if not self.is_debugged:  # What bypasses `sys.stderr` must not pass for printed text.
            errors = os.open(os.devnull, os.O_WRONLY) if case["max_printed"] else os.dup(1)
            os.dup2(errors, 2)
            os.close(errors)
        if case["stdin"] is not None:
            give_up = lambda: self.stop_for_input("more input")  # noqa: E731
            streams.give_input(case["stdin"], self.printer, case["compare_prompts"], give_up)
            if case["as_terminal"]:
                streams.act_as_terminal(self.printer, case["stop_at_end_of_input"], give_up)
        images._decoded.clear()
        images._decoded.update(case["decoded"])
        sys.argv = [self.main_file, *case["argv"]]
        if not self.saved_state:
            seeds.reset()

    def start_case(self, case_limits: dict[str, int], max_printed: int = 0) -> None:
        """Set the resource and output limits for a case, or for one of a teacher's tests."""
        self.printer.start_case(max_printed)
        self._warned.clear()
        self.set_limits(case_limits)

    def set_limits(self, case_limits: dict[str, int]) -> None:
        self.case_limits = case_limits
        if self.limiter:
            self.limiter.start_case(case_limits)
        if self.is_portable:  # This is what ends a guest whose grader was killed.
            usual = _thread.stack_size(256 << 10)  # The timer's stack counts as the case's memory.
            faulthandler.dump_traceback_later(2 * case_limits["hard_timeout"], exit=True, file=1)
            _thread.stack_size(usual)

    def end_case(self) -> None:
        """Make sure that the grader can read all that was printed."""
        self.printer.flush()
        if self.is_portable:
            self.printer.mark_end_of_case()

    def save_state(self) -> None:
        """Note what the notebook's cells have left, for `reset` to compare."""
        from .notebook_state import State

        assert self.module
        loaded = [self.module, *self.finder.loaded(), *self._provided.loaded()]
        self.saved_state = State(dict.fromkeys(loaded), self.locator.numbers)

    def reset(self) -> bool:
        """Reset the process after a recorded case. False if state has leaked."""
        if self.saved_state:
            return self.saved_state.restore()
        self.module = self.thread_failure = None
        self.importing = False
        if not _reserve:
            _reserve.append(bytes(_RESERVE_BYTES))
        self.finder.unload()
        self._provided.unload()
        return self._snapshot is not None and self._snapshot.restore()

    def start(self) -> Any:
        """Start the student's clock, and handle requests until the grader sends an answer."""
        return self._ask(pack("started", process_time(), self.failed_libraries))

    def serve(self) -> NoReturn:
        """Handle requests until the grader disconnects. Each answer is the next case."""
        if self.program["pytest"]:  # A fork server has started pytest already, and never gets here.
            from .testing import plugin

            plugin.run(self, self.program["pytest"], lambda: None)
        case = self.start()
        while True:
            self.load_case(case)
            case = self._next_case()

    def _next_case(self) -> Any:
        """Like `start`. It is a function too, so that every case has as much room to recurse."""
        return self._ask(b"")

    def notify(self, *notice: object) -> None:
        """Tell the grader something that needs no answer. A forked child has no channel."""
        if _getpid() == self._pid:
            self.channel.send(pack(*notice))

    def ask(self, question: object) -> Any:
        """Send a JSON query to the exercise kind that drives this case, and return its answer."""
        return self._ask(pack("question", question))

    def exchange(self, *message: object) -> Any:
        """Send a message that the session itself answers."""
        return self._ask(pack(*message))

    def describe(self, error: BaseException) -> dict[str, object]:
        """An exception as JSON, with the student's own frames."""
        return {**self.locator.describe(error), "importing": self.importing}

    def describe_crash(self, error: BaseException) -> dict[str, object]:
        """Like `describe`, plus the variables of the student's innermost frame."""
        _reserve.clear()
        return self.describe(error) | variables.at_crash(error, self.locator)

    def start_serializing(self) -> None:
        """Report that the time until the next message is not the student's."""
        self.channel.send(pack("serializing", process_time()))

    def start_observing(self) -> None:
        """Start comparing output and watching for recursion, now that the import is over."""
        self.printer.flush()
        self.printer.comparing = True
        if self._wants_recursion and not self.tracer:
            watch_for_recursion(self.locator, lambda: self.stop("recursed"))

    def stop(self, *ending: object) -> NoReturn:
        """End the case at once. No exception is raised, so the submission can't catch it."""
        if (self.saved_state or self._snapshot) and ending[0] in ("raised", "missing"):
            raise _CaseFailed(*ending)
        if self.tracer:
            self.tracer.save()
        self.printer.flush()
        self.channel.finish(pack(*ending))

    def stop_for_input(self, what: str) -> NoReturn:
        if self.notebook:
            self.notebook.refuse_input(what)
        self.stop("prompted", what, self.locator.current_place())

    def _ask(self, packed: bytes) -> Any:
        """Send a message, and handle the grader's requests until it answers."""
        message = self.channel.exchange(packed)
        while message[0] == "request":
            if message[1] == [("unwind", ())]:  # The request that ran the program will reply.
                raise Unwind
            try:
                reply = self._perform(message[1])
            except _CaseFailed as failure:
                self.end_case()
                reply = pack(*failure.args)
            message = self.channel.exchange(reply)
        return message[1]

    def _perform(self, operations: list[tuple[str, tuple[object, ...]]]) -> bytes:
        """Run the operations in turn. The last one's result is the reply."""
        try:
            for operation, args in operations:
                result = OPERATIONS[operation](self, *args)
            reply = pack("reply", result)
        except UnsendableError as error:
            self.stop("unsendable", str(error))
        except _CaseFailed:
            raise
        except Unwind:
            reply = pack("reply", None)
        except BaseException as error:
            self.stop("raised", self.describe_crash(error))
        if len(reply) > self.max_result:
            self.stop("unsendable", "too large")
        self.printer.flush()
        return reply

    def _delegate(self, what: str, target: object, value: object) -> int:
        if _getpid() != self._pid:
            return errno.EPERM
        return int(self._ask(pack("delegated", what, target, value)))

    def _label(self) -> bytes:
        return b"%d:%d" % self.locator.current_line()

    def _note_thread_failure(self, failure: Any) -> None:
        error = failure.exc_value
        if not isinstance(error, SystemExit):
            print(f"A thread stopped with {type(error).__name__}: {error}", file=sys.stderr)
            self.thread_failure = self.thread_failure or error

    def _report(self, rule: str, what: str) -> None:
        """Report a violation at once, so catching an exception can't hide it."""
        violation = "violation", rule, what[:80], self.locator.current_place()
        if rule not in self._only_warn:
            self.stop(*violation)
        if (rule, what) not in self._warned:
            self._warned.add((rule, what))
            self.channel.send(pack(*violation))
