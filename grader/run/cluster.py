"""Runs tasks on a Dask cluster. No shared file system is needed: the whole config is sent."""

import platform
import threading
from collections.abc import Iterable
from itertools import islice
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from grader.common.errors import GraderError, UsageError
from grader.run.config import GradingConfig, grader_digest
from grader.run.runner import CaseRunner
from grader.run.tasks import Finished, Outcome, Task
from grader.sandbox import Isolation, self_test
from grader.sandbox.machine import installed_libraries

_CONNECT_SECONDS = 15
_WORKER_TIMEOUT = 600  # A batch queue can take a while to start one.

_local = threading.local()


class ClusterWorkers:
    """Dask workers. `config` is updated with the workers' Python, libraries and isolation."""

    def __init__(self, config: GradingConfig, address: str, require_isolation: bool = True) -> None:
        try:
            import distributed
        except ImportError:
            raise UsageError(
                '--scheduler needs the cluster extra: pip install ".[cluster]"'
            ) from None
        self._dask: Any = distributed
        self._require_isolation = require_isolation
        try:
            self._client = self._dask.Client(address, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise UsageError(f"can't reach a Dask scheduler at {address}: {error}") from None
        try:
            self._await_worker()
            self.config = self._workers_config(config)
            if require_isolation:  # Stop early. Each worker also tests itself before its cases.
                self._client.submit(_self_test, pure=False).result()
            self.jobs: int = sum(self._client.nthreads().values())
        except BaseException:
            self._client.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def run(self, tasks: Iterable[Task[Outcome]]) -> Finished[Outcome]:
        # Submit the config as a task, so that Dask recomputes it if every copy is lost.
        wrapped = _Opaque((grader_digest(), self.config, self._require_isolation))
        config = self._client.submit(_identity, wrapped, pure=False)
        waiting = iter(tasks)
        running: dict[Any, Task[Outcome]] = {}
        while True:
            free_slots = 3 * max(1, sum(self._client.nthreads().values())) - len(running)
            for task in islice(waiting, max(0, free_slots)):
                running[self._client.submit(_perform, config, _Opaque(task), pure=False)] = task
            if not running:
                return
            try:
                done = self._dask.wait(list(running), 5, "FIRST_COMPLETED").done
            except TimeoutError:
                self._await_worker()
                continue
            except Exception as error:
                raise GraderError(f"lost the scheduler: {error!r}. Run the command again") from None
            for future in done:
                task = running.pop(future)
                try:
                    outcomes = future.result()
                except Exception as error:
                    outcomes = task.lost(f"a worker failed: {error}")
                yield task, outcomes

    def _await_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_TIMEOUT)
        except Exception as error:
            raise GraderError(f"the cluster has no workers: {error}") from None

    def _workers_config(self, config: GradingConfig) -> GradingConfig:
        """The config, with the Python, libraries and isolation that the workers have."""
        portable = config.isolation.launcher == "portable" and platform.system() == "Linux"
        try:
            machines: list[_Machine] = list(self._client.run(_describe, portable).values())
        except Exception as error:
            raise UsageError(
                f"the workers can't run the grader. Is it installed? {error}"
            ) from None
        if {each.grader for each in machines} != {grader_digest()}:
            raise UsageError("the workers must have the very same version of the grader as you")
        if len({(each.python, each.isolation.level) for each in machines}) > 1:
            raise UsageError(
                "the workers differ in their Python or isolation, so verdicts might too"
            )
        return replace(
            config,
            isolation=machines[0].isolation,
            python=machines[0].python,
            libraries=" ".join(sorted({each.libraries for each in machines})),
            unreadable_paths=(),
        )


class _Machine(Struct, frozen=True):
    """The properties of a worker's machine that could change a verdict."""

    grader: str
    python: str
    libraries: str
    isolation: Isolation


class _Opaque:
    """A wrapper that stops Dask from traversing its content in search of task keys."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _identity(wrapped: _Opaque) -> _Opaque:
    return wrapped


def _self_test() -> None:
    self_test.require(Isolation.detect())


def _describe(portable: bool) -> _Machine:
    isolation = Isolation.detect(portable=portable)
    return _Machine(grader_digest(), platform.python_version(), installed_libraries(), isolation)


def _perform(wrapped: _Opaque, task: _Opaque) -> list[Any]:
    """Run a task on a worker. The worker caches its runner until the config changes."""
    if getattr(_local, "wrapped", None) is not wrapped:
        digest, config, require_isolation = wrapped.content
        here = _describe(config.isolation.launcher == "portable")
        agreed = digest, config.python, config.isolation.level
        if (here.grader, here.python, here.isolation.level) != agreed:
            raise GraderError("it joined with another grader, Python or isolation")
        if require_isolation:
            self_test.require(here.isolation)
        if hasattr(_local, "runner"):
            _local.runner.close()
        _local.runner = CaseRunner(replace(config, isolation=here.isolation))
        _local.wrapped = wrapped
    outcomes: list[Any] = task.content.perform(_local.runner)
    return outcomes
