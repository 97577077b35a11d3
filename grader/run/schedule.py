"""`Schedule` keeps every worker busy with one queue of tasks, and stores what they return."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from msgspec.structs import replace

from grader.kinds import runs_together
from grader.model.judged import JudgedCase
from grader.model.submission import Work
from grader.run.config import GradingConfig
from grader.run.tasks import Backlog, Explain, Grade, Workers, shares

# What must run: some work, and the names of its cases.
Plan = list[tuple[Work, list[str]]]

# A task begins no case after this long. The rest of its cases are split among the workers.
_TASK_SECONDS = 1
# Cases whose input files add up to this are likely to be slow, so idle workers get a share at once.
_LARGE_INPUT_BYTES = 16_000


class Store(Protocol):
    """A result cache: a results folder's database, or a `MemoryStore`."""

    def reusable(self, keys: Sequence[str]) -> set[str]:
        """The keys that have a cached result."""

    def put(self, results: dict[str, JudgedCase]) -> None: ...

    def get(self, keys: Sequence[str]) -> list[JudgedCase]: ...


class Schedule:
    """Tasks run only during `step`. `advance` is called with each number of graded cases."""

    def __init__(
        self,
        config: GradingConfig,
        store: Store,
        workers: Workers,
        advance: Callable[[int], object] = lambda _count: None,
    ) -> None:
        self._config = config
        self._store = store
        self._jobs = workers.jobs
        self._advance = advance
        self._backlog: Backlog[JudgedCase] = Backlog()
        self._finished = workers.run(self._backlog)
        self._missing: set[str] = set()  # the keys of the tasks that are queued or running
        self._turns: dict[int, int] = {}  # each work's place in the plan, by its identity
        self._positions = {name: position for position, name in enumerate(config.cases_by_name)}

    def grade(self, plan: Plan, max_timeouts: int | None = None) -> None:
        """Queue a plan. Cases that run together may end after `max_timeouts`."""
        for work, names in plan:
            self._turns[id(work)] = len(self._turns)
            task = Grade(work, tuple(names), _TASK_SECONDS, max_timeouts)
            self._missing.update(self._keys(task))
            idle_workers = self._jobs // len(plan)
            self._queue(
                task, idle_workers if idle_workers > 1 and self._is_worth_splitting(task) else 1
            )

    def explain(self, tasks: Iterable[Explain]) -> list[str]:
        """Queue those that have no cached result, ahead of all grading. Returns all their keys."""
        wanted = []
        for task in tasks:
            keys = task.keys
            if unqueued := set(keys) - self._missing - self._store.reusable(keys):
                self._missing.update(unqueued)
                self._backlog.add(task)
            wanted += keys
        return wanted

    def has_stored(self, keys: Iterable[str]) -> bool:
        """Whether none of these results is still to come."""
        return self._missing.isdisjoint(keys)

    def step(self) -> None:
        """Wait for one task, and store its results."""
        task, outcomes = next(self._finished)
        assert isinstance(task, Grade | Explain)
        results = dict(zip(self._keys(task), outcomes, strict=False))
        self._store.put(results)
        self._missing.difference_update(results)
        if isinstance(task, Grade):
            self._advance(len(outcomes))
            self._queue(replace(task, cases=task.cases[len(outcomes) :]), self._jobs)

    def finish(self) -> None:
        while self._missing:
            self.step()

    def close(self) -> None:
        """If results are still to come, this kills the workers."""
        if not self._missing:
            next(self._finished, None)
        self._finished.close()

    def _queue(self, task: Grade, parts: int) -> None:
        """Tasks run in the order of the plan and of the cases, so that results come early."""
        for share in shares(task.cases, parts):
            rank = self._turns[id(task.work)], self._positions[share[0]]
            self._backlog.add(replace(task, cases=share), rank)

    def _is_worth_splitting(self, task: Grade) -> bool:
        if self._config.isolation.launcher == "portable":  # Its workers are slow to start.
            return False
        cases = [self._config.cases_by_name[name] for name in task.cases]
        if task.work.cells or any(map(runs_together, cases)):  # These can't be split.
            return False
        inputs = (content for case in cases for content in case.inputs.values())
        return sum(map(len, inputs)) >= _LARGE_INPUT_BYTES

    def _keys(self, task: Grade | Explain) -> list[str]:
        if isinstance(task, Explain):
            return task.keys
        cases = [self._config.cases_by_name[name] for name in task.cases]
        return self._config.result_keys(task.work, cases)
