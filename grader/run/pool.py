"""Workers on this machine: one process for each core."""

import os
from collections.abc import Iterable
from operator import length_hint
from typing import TYPE_CHECKING, Self

from grader.common.errors import UsageError
from grader.run.config import GradingConfig
from grader.run.runner import CaseRunner
from grader.run.tasks import Finished, Outcome, Task

if TYPE_CHECKING:  # multiprocessing is slow to import, and a small check doesn't need it.
    from grader.run.processes import WorkerProcesses

_MAX_WINDOWS_WORKERS = 61  # the limit of ProcessPoolExecutor


def cores() -> int:
    """How many cases this machine can run at once."""
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else min(os.cpu_count() or 1, _MAX_WINDOWS_WORKERS)


class LocalWorkers:
    """Starts worker processes lazily. With one job or one task, it runs in this process."""

    def __init__(self, config: GradingConfig, jobs: int | None = None) -> None:
        if jobs is not None and jobs < 1:
            raise UsageError(f"jobs must be 1 or more, not {jobs}")
        self.config = config
        self.jobs = jobs or cores()
        self._runner: CaseRunner | None = None
        self._processes: WorkerProcesses | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, tasks: Iterable[Task[Outcome]]) -> Finished[Outcome]:
        """Each task with its outcomes, in the order that they finish."""
        waiting = iter(tasks)
        while self.jobs == 1 or not (self._processes or length_hint(waiting, 2) > 1):
            if (task := next(waiting, None)) is None:
                return
            self._runner = self._runner or CaseRunner(self.config)
            yield task, task.perform(self._runner)

        from grader.run.processes import WorkerProcesses

        if self._runner:  # A forked worker must not inherit its pipes.
            self._runner.close()
        self._processes = self._processes or WorkerProcesses(self.config, self.jobs)
        yield from self._processes.run(waiting)

    def close(self) -> None:
        if self._runner:
            self._runner.close()
        if self._processes:
            self._processes.close()
        self._runner = None
