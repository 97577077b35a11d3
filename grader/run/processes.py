"""The worker processes that `pool.LocalWorkers` uses when it has more than one job."""

import gc
import os
import signal
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice
from multiprocessing import Pipe, connection, get_context, util
from threading import Thread, active_count
from types import ModuleType
from typing import Any

from grader.run.config import GradingConfig
from grader.run.runner import CaseRunner
from grader.run.tasks import Finished, Outcome, Task

_ATTEMPTS = 3


class WorkerProcesses:
    """A process pool that starts lazily, and restarts if a worker dies."""

    def __init__(self, config: GradingConfig, jobs: int) -> None:
        self._config = config
        self._jobs = jobs
        self._pool: ProcessPoolExecutor | None = None
        self._shutdown_pipe: tuple[Any, ...] = ()

    def close(self, *, abruptly: bool = False) -> None:
        """With `abruptly`, the workers don't finish the cases that they are running."""
        pool, self._pool = self._pool, None
        if pool and abruptly:
            self._shutdown_pipe[1].close()
        if pool:
            pool.shutdown(cancel_futures=True)
            for end in self._shutdown_pipe:
                end.close()

    def run(self, tasks: Iterator[Task[Outcome]]) -> Finished[Outcome]:
        """Each task with its outcomes, in the order that they finish."""
        running: dict[Future[list[Outcome]], Task[Outcome]] = {}
        to_retry: deque[Task[Outcome]] = deque()
        try:
            while True:
                for task in islice(tasks, 2 * self._jobs - len(running)):
                    running[self._submit(task)] = task
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    if not isinstance(future.exception(), BrokenExecutor):
                        yield running.pop(future), future.result()
                    else:
                        to_retry.append(running.pop(future))
                if to_retry:
                    # A dead worker breaks the whole pool. Retry each task alone, so that only
                    # the one that killed it, if any did, fails again.
                    to_retry.extend(running.values())
                    running.clear()
                    while to_retry:
                        yield to_retry[0], self._retry(to_retry.popleft())
        except BaseException:
            self.close(abruptly=True)
            raise

    def _retry(self, task: Task[Outcome]) -> list[Outcome]:
        for _ in range(_ATTEMPTS):
            try:
                return self._submit(task).result()
            except BrokenExecutor:
                self.close(abruptly=True)
        return task.lost("its worker process died each time")

    def _submit(self, task: Task[Outcome]) -> Future[list[Outcome]]:
        if not self._pool:
            # Forking a worker leaks nothing: it needs the expected results anyway, and never runs
            # student code. The portable launcher starts its workers as Windows has to.
            # Forking beside other threads, as in a Jupyter kernel, can deadlock the child.
            can_fork = self._config.isolation.launcher == "fork" and active_count() == 1
            method = "fork" if can_fork else "spawn"
            self._shutdown_pipe = Pipe(duplex=False)
            arguments = self._config, *self._shutdown_pipe
            self._pool = ProcessPoolExecutor(self._jobs, get_context(method), _start, arguments)
        try:
            with _main_module_hidden():  # The pool starts its processes in `submit`.
                return self._pool.submit(_perform, task)
        except BrokenExecutor as error:
            failed: Future[list[Outcome]] = Future()
            failed.set_exception(error)
            return failed


@contextmanager
def _main_module_hidden() -> Iterator[None]:
    """A spawned worker would import the caller's script, and run it again if it has no guard."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


_worker: list[CaseRunner] = []  # In a worker process, its one runner.


def _start(config: GradingConfig, shutdown: Any, parent_end: Any) -> None:
    """Set a worker process up. It exits as soon as the grader's end of `shutdown` is closed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent_end.close()
    gc.freeze()  # Otherwise garbage collection would touch every copy-on-write page after a fork.
    gc.set_threshold(10_000)  # The command's own setting suits imports, not hours of grading.
    runner = CaseRunner(config)
    _worker[:] = [runner]
    util.Finalize(None, runner.close, exitpriority=0)

    # When one worker exits, the pool terminates the others, which have to clean up first too.
    terminated, own_end = Pipe(duplex=False)
    signal.signal(signal.SIGTERM, lambda *_: own_end.close())

    def exit_with_parent() -> None:
        connection.wait([shutdown, terminated])
        try:
            runner.abandon()
        finally:
            os._exit(1)

    Thread(target=exit_with_parent, daemon=True).start()


def _perform(task: Task[Outcome]) -> list[Outcome]:
    return task.perform(_worker[0])
