"""Starts the tester, talks to it, and stops it if it hangs. Its end is `tester/server.py`."""

import marshal
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any

import psutil

from grader.common.errors import GraderError
from grader.kinds.tests.root import Root
from grader.kinds.tests.suite import Suite
from grader.sandbox.guest.channel import HEADER, frame

MAX_MEMORY_MB = 4096
_START = Path(__file__).with_name("tester") / "start.py"
_TICK = 0.1
_START_ALLOWANCE = 120
# These would make the tests behave differently from one machine or run to the next.
_UNWANTED_VARIABLES = ("PYTEST_", "PYTHON", "COV_", "COVERAGE_", "HYPOTHESIS_", "PYDEVD", "DEBUGPY")
_VARIABLES = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONSAFEPATH": "1",
    "NO_COLOR": "1",
}


class TesterStoppedError(GraderError):
    """The tester ended in the middle of a test. `overran` is True if it took too long."""

    overran = False


class Tester:
    """One for each worker and exercise. Without `can_fork`, each student costs a new Python."""

    def __init__(self, suite: Suite, can_fork: bool) -> None:
        self._suite = suite
        self._can_fork = can_fork
        self._scratch = Path(tempfile.mkdtemp(prefix="grader-tests-")).resolve()
        self.root = Root(self._scratch / "tests", dict(suite.files))
        for name in suite.students_files:
            self.root.put(name, b"")
        self._process: subprocess.Popen[bytes] | None = None
        self._watchdog: _Watchdog | None = None
        self._is_ready = False  # A child is waiting for an order.

    def ask(self, message: tuple[object, ...], allowance: float | None = None) -> tuple[Any, ...]:
        """Send a message, and return the next one. An `allowance` of seconds begins an order."""
        if not self._is_ready:
            self._await_child()
        if allowance is not None and self._watchdog:
            self._watchdog.allow(allowance)
        self._send(message)
        reply: tuple[Any, ...] | None = self._receive()
        if reply is None or reply[0] == "ready":
            raise self._stopped()
        return reply

    def retire_child(self) -> None:
        """Have a new process take the next order."""
        if self._is_ready:
            self._is_ready = False
            self._send(("leave",))
            if not self._can_fork:
                self._end_process(patience=5)

    def close(self) -> None:
        self._end_process()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _await_child(self) -> None:
        if self._process is None:
            self._start()
        if self._watchdog:
            self._watchdog.allow(_START_ALLOWANCE)
        reply = self._receive()
        if reply is None:
            said = (self._scratch / "log.txt").read_text("utf-8", "replace")[-600:].strip()
            self._end_process()
            raise GraderError(f"pytest did not start. {said}")
        if self._watchdog:
            self._watchdog.watch(reply[1])
        self._is_ready = True

    def _start(self) -> None:
        kept = {k: v for k, v in os.environ.items() if not k.startswith(_UNWANTED_VARIABLES)}
        for name in "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE":
            if name in os.environ:
                kept[name] = os.environ[name]
        with (self._scratch / "log.txt").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, str(_START)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._scratch,
                env=kept | _VARIABLES,
                start_new_session=True,  # so that Ctrl-C is the grader's to act on
            )
        self._watchdog = _Watchdog(self._process.pid)
        suite = self._suite
        setting = {
            "scratch": str(self._scratch),
            "teachers_files": frozenset(suite.files),
            "test_files": frozenset(suite.test_files),
            "shared_files": suite.shared_files,
            "students_files": dict(suite.students_files),
            "own_builtins": suite.own_builtins,
            "words": suite.words(),
            "patched_owners": suite.patched_owners(),
            "can_fork": self._can_fork,
        }
        self._send(setting)

    def _send(self, message: Any) -> None:
        if self._process and self._process.stdin:
            with suppress(OSError):  # If it is dead, the next `_receive` finds that out.
                self._process.stdin.write(frame(marshal.dumps(message)))
                self._process.stdin.flush()

    def _receive(self) -> Any:
        """None if the tester is gone."""
        if not (self._process and self._process.stdout and self._watchdog):
            return None
        self._watchdog.is_waiting = True
        size = int.from_bytes(self._process.stdout.read(HEADER), "big")
        body = self._process.stdout.read(size)
        self._watchdog.is_waiting = False
        return marshal.loads(body) if size and len(body) == size else None

    def _stopped(self) -> TesterStoppedError:
        reason = self._watchdog.reason if self._watchdog else ""
        said = (self._scratch / "log.txt").read_text("utf-8", "replace")[-600:].strip()
        self._end_process()
        error = TesterStoppedError(reason or f"ended Python. {said}".strip())
        error.overran = bool(reason)
        return error

    def _end_process(self, patience: float = 0) -> None:
        process, self._process, self._is_ready = self._process, None, False
        if process is None or self._watchdog is None:
            return
        with suppress(subprocess.TimeoutExpired):
            process.wait(patience)
        self._watchdog.close()
        with suppress(OSError), process:  # This closes its pipes, and waits for it.
            pass


class _Watchdog:
    """A thread that kills the tester when it has used up its time or memory.

    It counts the tester's own processor time and sleep, so a busy machine is held against nobody.
    """

    def __init__(self, server: int) -> None:
        self.reason = ""
        self.is_waiting = False  # True while the worker waits for the tester
        self._server = self._child = psutil.Process(server)
        self._order: tuple[float] = (_START_ALLOWANCE,)  # a new tuple for each order
        self._closed = Event()
        self._thread = Thread(target=self._run, daemon=True)
        self._thread.start()

    def watch(self, child: int) -> None:
        with suppress(psutil.Error):
            self._child = psutil.Process(child)

    def allow(self, seconds: float) -> None:
        self._order = (seconds,)

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._kill()

    def _run(self) -> None:
        order, cpu_at_start, slept = None, 0.0, 0.0
        while not self._closed.wait(_TICK):
            child = self._child
            with suppress(psutil.Error), child.oneshot():
                cpu = sum(child.cpu_times()[:2])
                if order is not self._order:
                    order, cpu_at_start, slept = self._order, cpu, 0.0
                is_running = child.status() == psutil.STATUS_RUNNING and sys.platform == "linux"
                if self.is_waiting and not is_running:
                    slept += _TICK
                if max(cpu - cpu_at_start, slept) > order[0]:
                    self.reason = f"ran for over {order[0]:g} s in its own code"
                elif child.memory_info().rss > MAX_MEMORY_MB << 20:
                    self.reason = f"needed over {MAX_MEMORY_MB} MB in its own code"
            if self.reason:
                self._kill()
                return

    def _kill(self) -> None:
        """psutil makes sure that an id still belongs to the process that it was taken from."""
        children = [self._child]
        with suppress(psutil.Error):
            self._server.suspend()  # Or it might fork once more.
            children += self._server.children(recursive=True)
        for process in self._server, *children:
            with suppress(psutil.Error):
                process.kill()
