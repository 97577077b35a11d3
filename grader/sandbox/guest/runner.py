"""The guest's main loop: it sets the process up for one case, then carries out requests.

The grader's end of this conversation is `sandbox/session.py`.
"""

from __future__ import annotations

import errno
import os
import random
import sys
import time

from . import environment, limits, modules, notebook, refused_calls, streams, variables
from .channel import Channel, pack
from .guard import Guard
from .locating import Locator, watch_for_recursion
from .operations import OPERATIONS
from .plain import UnsendableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any, NoReturn, TextIO

    from .tracing import Tracer

# Given up when memory runs out, so that there is room to say so.
_reserve = [bytes(4 << 20)]


def serve(guest: Guest, confine: Callable[[], None]) -> NoReturn:
    """Confine this process, wait for its case, and carry out requests until it is killed."""
    channel = guest.channel
    try:
        address_space = limits.AddressSpace()
        confine()
        setup = channel.receive()
        failed_libraries = import_libraries(setup["libraries"])
        limits.apply(setup["limits"], address_space.measure())
        environment.fit_to_memory(setup["limits"]["memory"])
        if setup["max_printed"]:  # What bypasses `sys.stderr` must not pass for printed text.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        guest.take_case(setup)
    except Exception as error:
        channel.finish(pack("failed", f"{type(error).__name__}: {error}"))
    guest.serve(failed_libraries)


def import_libraries(names: list[str]) -> dict[str, str]:
    """Import the submission's libraries before its clock starts. Returns why any failed."""
    failed = {}
    for name in names:
        try:
            __import__(name)
        except BaseException as error:
            library = name.partition(".")[0]
            if isinstance(error, ModuleNotFoundError) and f"{error.name}".startswith(f"{library}."):
                continue  # The library is there. The rest is a member's name, or a student's slip.
            failed[name] = f"{type(error).__name__}: {error}"[:200]
    return failed


class Guest:
    """One case's process, as the functions in `operations.py` see it.

    `output` is the descriptor that takes what is printed. Under --debug, `terminal` shows it too.
    """

    def __init__(self, channel: Channel, output: int, terminal: TextIO | None = None) -> None:
        self.channel = channel
        self.module: ModuleType | None = None  # the submission, once it is loaded
        self.importing = False
        self.thread_failure: BaseException | None = None
        self.state: dict[str, Any] = {}  # what operations keep from one request to the next
        self.tracer: Tracer | None = None  # only in the second run of a failed case
        self.printer = streams.Printer(output, self._label, terminal)
        self._output = output
        self._is_debugged = terminal is not None
        self._has_case = False  # Libraries are imported before it has one.
        self._no_programs = ""  # the note to show when a program can't be started
        self._warned: set[tuple[str, str]] = set()

    def install(self, *, has_seccomp: bool = False) -> None:
        """Change what is the same for any case in this process. The fork server does this once."""
        self.printer.install()
        environment.replace_for_threads("_excepthook", self._note_thread_failure)
        environment.announce_signals(lambda: self.channel.send(pack("signalling")))
        refused_calls.install(self._change_file)
        if has_seccomp:
            refused_calls.install_for_seccomp(lambda: self.printer.show(self._no_programs.encode()))
        if not self._is_debugged:
            environment.dump_stack_when_stopped(self._output)
            streams.refuse_input(self.stop_for_a_person)
            sys.breakpointhook = lambda *_args, **_kwargs: self.stop_for_a_person("breakpoint")

    def take_case(self, setup: dict[str, Any]) -> None:
        """Set up the rest, from the grader's first message."""
        self.main_file: str = setup["main_file"]
        self.max_result: int = setup["max_result"]
        self._wants_recursion: bool = setup["watch_recursion"]
        self._only_warn = setup["warn"]
        self._no_programs = setup["no_programs"]
        self._has_case = True

        folder = os.getcwd() + os.sep
        self.locator = Locator(setup["filenames"], folder, setup["provided"])
        self.printer.keep_for_comparing(setup["max_printed"])
        if setup["stdin"] is not None:
            give_up = lambda: self.stop_for_a_person("more input")  # noqa: E731
            streams.give_input(setup["stdin"], self.printer, setup["compare_prompts"], give_up)

        if setup["is_notebook"]:
            notebook.add_builtins()
        modules.install_provided(setup["provided"], setup["decoded"])
        self.guard = Guard(self.locator.numbers, setup["imports"], setup["banned"], self._report)
        self.finder = modules.install_submission(
            setup["code"], self.main_file, folder, self.guard.install()
        )
        self.finder.sources = setup["sources"]
        sys.path.insert(0, os.getcwd())
        sys.argv = [self.main_file, *setup["argv"]]
        random.seed(0)

    def serve(self, failed_libraries: dict[str, str]) -> NoReturn:
        """Say that the case starts now, and carry out requests until the grader hangs up."""
        self._ask(pack("started", time.process_time(), failed_libraries))
        self.channel.finish(pack("failed", "an answer came with no question"))

    def ask(self, question: object) -> Any:
        """Put a question, as JSON, to the kind of exercise that drives this case."""
        return self._ask(pack("question", question))

    def describe(self, error: BaseException) -> dict[str, object]:
        """An exception as JSON, with the student's own frames."""
        return {**self.locator.describe(error), "importing": self.importing}

    def start_packing(self) -> None:
        """Say that the time until the next message is the grader's own: packing a result."""
        self.channel.send(pack("packing", time.process_time()))

    def start_observing(self) -> None:
        """What happens from now on counts. What the file did as it was imported doesn't."""
        self.printer.flush()
        self.printer.comparing = True
        if self._wants_recursion:
            watch_for_recursion(self.locator, lambda: self.stop("recursed"))
        if self.tracer:
            self.tracer.start()

    def stop(self, *ending: object) -> NoReturn:
        """End the case at once. No exception is raised, so the submission can't catch it."""
        if self.tracer:
            self.tracer.save()
        self.printer.flush()
        self.channel.finish(pack(*ending))

    def stop_for_a_person(self, what: str) -> NoReturn:
        self.stop("prompted", what, self.locator.current_place())

    def _ask(self, packed: bytes) -> Any:
        """Send a message, and carry out the grader's requests until it answers."""
        message = self.channel.exchange(packed)
        while message[0] == "request":
            message = self.channel.exchange(self._perform(message[1], message[2]))
        return message[1]

    def _perform(self, operation: str, args: tuple[object, ...]) -> bytes:
        try:
            reply = pack("reply", OPERATIONS[operation](self, *args))
        except UnsendableError as error:
            self.stop("unsendable", str(error))
        except BaseException as error:
            _reserve.clear()
            self.stop("raised", self.describe(error) | variables.at_crash(error, self.locator))
        if len(reply) > self.max_result:
            self.stop("unsendable", "too large")
        self.printer.flush()
        return reply

    def _change_file(self, what: str, path: str, value: object) -> int:
        return int(self._ask(pack("change", what, path, value))) if self._has_case else errno.EPERM

    def _label(self) -> bytes:
        return b"%d:%d" % self.locator.current_place()

    def _note_thread_failure(self, failure: Any) -> None:
        error = failure.exc_value
        if not isinstance(error, SystemExit):
            print(f"A thread stopped with {type(error).__name__}: {error}", file=sys.stderr)
            self.thread_failure = self.thread_failure or error

    def _report(self, rule: str, what: str) -> None:
        """The grader hears of a violation at once, so catching an exception can't hide it."""
        violation = "violation", rule, what[:80], self.locator.current_place()
        if rule not in self._only_warn:
            self.stop(*violation)
        if (rule, what) not in self._warned:
            self._warned.add((rule, what))
            self.channel.send(pack(*violation))
