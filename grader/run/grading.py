"""Grades submissions: runs the uncached cases, then scores from the result cache (`Store`)."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from math import ceil
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct
from msgspec.structs import replace

from grader.model.assignment import Case, Exercise
from grader.model.judged import JudgedCase
from grader.model.judgement import Cause, Verdict
from grader.model.results import SubmissionResult
from grader.model.submission import Submission, Work
from grader.run import scoring, shown, tasks
from grader.run.config import GradingConfig
from grader.run.pool import LocalWorkers

if TYPE_CHECKING:
    from grader.run.cluster import ClusterWorkers

MAX_TIMEOUTS = 3  # of one exercise, in a self-check that stops early

# What must run: some work, and the names of its cases.
Plan = list[tuple[Work, list[str]]]

# A submission's cases run as batches for this long. The rest are split among the workers.
_BATCH_SECONDS = 1


class Store(Protocol):
    """A result cache: a results folder's database, or a `MemoryStore`."""

    def reusable(self, keys: Sequence[str]) -> set[str]:
        """The keys that have a cached result."""

    def put(self, results: dict[str, JudgedCase]) -> None: ...

    def get(self, keys: Sequence[str]) -> list[JudgedCase]: ...


class ClassRun(Struct, frozen=True):
    """Grades any number of submissions on some of an assignment's cases."""

    config: GradingConfig
    cases: tuple[Case, ...]
    store: Store
    workers: "LocalWorkers | ClusterWorkers"

    def plan(self, submissions: Sequence[Submission]) -> Plan:
        """The cases that have to be run. Students who handed in the same work share their runs."""
        plan, planned = [], set()
        for submission in submissions:
            for _exercise, work, cases in self._parts(submission):
                keys = self.config.result_keys(work, cases)
                if work.problem or keys[0] in planned:
                    continue
                planned.add(keys[0])
                done = self.store.reusable(keys)
                missing = [case for case, key in zip(cases, keys, strict=True) if key not in done]
                names = [case.name for case in sorted(missing, key=lambda case: case.hidden)]
                if names:
                    plan.append((work, names))
        return plan

    def results(
        self,
        submissions: Sequence[Submission],
        plan: Plan,
        advance: Callable[[int], object],
    ) -> Generator[SubmissionResult, None, None]:
        """Execute a plan, and give each submission's result, in order, as soon as it is complete.

        The caller can then write one student's pages while the workers run the next one's cases.
        """
        with closing(self._complete(submissions, plan, advance)) as complete:
            for submission in complete:
                result = self.result(submission)
                keys = _keys_of(shown.explain_tasks(self.config.assignment, submission, result))
                if keys and len(self.store.reusable(keys)) < len(keys):
                    # The workers finish the grading first, and then explain all that is left.
                    rest = [submission, *complete]
                    yield from self.explained(rest, self.result)
                    return
                yield shown.with_explanations(result, self.store.get(keys) if keys else [])

    def explained(
        self, submissions: Sequence[Submission], score: Callable[[Submission], SubmissionResult]
    ) -> Generator[SubmissionResult, None, None]:
        """Trace the failures that are shown, and give each result, in order, with that added."""
        wanted = [
            shown.explain_tasks(self.config.assignment, each, score(each)) for each in submissions
        ]
        distinct = {tuple(task.keys): task for own in wanted for task in own}
        to_run = [t for keys, t in distinct.items() if len(self.store.reusable(keys)) < len(keys)]
        missing = set(_keys_of(to_run))
        with closing(self._explain(to_run)) as steps:
            for submission, own in zip(submissions, wanted, strict=True):
                keys = _keys_of(own)
                while not missing.isdisjoint(keys):
                    missing.difference_update(next(steps))
                yield shown.with_explanations(score(submission), self.store.get(keys))
            for _keys in steps:  # Closing the generator early would kill the workers.
                pass

    def _explain(self, to_run: list[tasks.Explain]) -> Generator[list[str], None, None]:
        """As each task's explanations are stored, yields their keys."""
        for task, outcomes in self.workers.run(to_run):
            assert isinstance(task, tasks.Explain)
            self.store.put(dict(zip(task.keys, outcomes, strict=True)))
            yield task.keys

    def _complete(
        self, submissions: Sequence[Submission], plan: Plan, advance: Callable[[int], object]
    ) -> Generator[Submission, None, None]:
        """Execute a plan, and give each submission as soon as all its verdicts are stored."""
        missing = {key for work, names in plan for key in self._keys(work, names)}
        with closing(self.execute(plan)) as steps:
            for submission in submissions:
                for _exercise, work, cases in self._parts(submission):
                    keys = self.config.result_keys(work, cases) if missing else []
                    while not missing.isdisjoint(keys):
                        stored = next(steps)
                        missing.difference_update(stored)
                        advance(len(stored))
                yield submission
            for _keys in steps:  # Finish the generator: closing it early would kill the workers.
                pass

    def result(self, submission: Submission) -> SubmissionResult:
        """One student's verdicts and points, from the store."""
        exercises, results = [], []
        for exercise, work, cases in self._parts(submission):
            keys = self.config.result_keys(work, cases)
            rows = list(map(scoring.Row, cases, self._judged(work, keys), keys))
            whole, each = scoring.score(exercise, work, rows)
            exercises.append(whole)
            results += each
        return SubmissionResult(
            id=submission.id,
            name=submission.name,
            cases=tuple(results),
            exercises=tuple(exercises),
            origin=submission.origin,
            notes=submission.notes,
            doubts=submission.doubts,
        )

    def execute(self, plan: Plan) -> Generator[list[str], None, None]:
        """Execute a plan. As each task's results are stored, yields their keys."""
        whole = [tasks.Grade(work, tuple(names), _BATCH_SECONDS) for work, names in plan]
        left: Plan = []
        for task, outcomes in self.workers.run(whole):
            if len(outcomes) < len(task.cases):
                left.append((task.work, list(task.cases[len(outcomes) :])))
            yield self._store(task, outcomes)

        at_least = ceil(self.workers.jobs / max(1, len(left)))
        small = [
            tasks.Grade(work, share)
            for work, names in left
            for share in tasks.shares(names, at_least)
        ]
        for task, outcomes in self.workers.run(small):
            yield self._store(task, outcomes)

    def _store(self, task: tasks.Task[JudgedCase], outcomes: list[JudgedCase]) -> list[str]:
        keys = self._keys(task.work, task.cases[: len(outcomes)])
        self.store.put(dict(zip(keys, outcomes, strict=True)))
        return keys

    def _keys(self, work: Work, names: Sequence[str]) -> list[str]:
        by_name = {case.name: case for case in self.cases}
        return self.config.result_keys(work, [by_name[name] for name in names])

    def _parts(self, submission: Submission) -> Iterator[tuple[Exercise, Work, list[Case]]]:
        """Each exercise that has cases to run, with the student's work on it."""
        for exercise, work in zip(self.config.assignment.exercises, submission.work, strict=True):
            cases = [case for case in self.cases if case.exercise == exercise.prefix]
            if cases:
                yield exercise, work, cases

    def _judged(self, work: Work, keys: list[str]) -> list[JudgedCase]:
        if not work.problem:
            return self.store.get(keys)
        verdict = Verdict.ERROR if work.unreadable else Verdict.INVALID
        return [JudgedCase.without_running(verdict, work.problem, Cause.NO_FILE)] * len(keys)


def _keys_of(explaining: Iterable[tasks.Explain]) -> list[str]:
    return [key for task in explaining for key in task.keys]


class MemoryStore:
    """An in-memory `Store` for `grader check`. Nothing persists between runs."""

    def __init__(self) -> None:
        self.pictures: dict[str, bytes] = {}
        self._results: dict[str, JudgedCase] = {}

    def reusable(self, keys: Sequence[str]) -> set[str]:
        return self._results.keys() & keys

    def put(self, results: dict[str, JudgedCase]) -> None:
        self._results |= results
        for judged in results.values():
            self.pictures |= judged.pictures

    def get(self, keys: Sequence[str]) -> list[JudgedCase]:
        return [self._results[key] for key in keys]

    def has_a_known_mistake(self) -> bool:
        """Whether any case failed just as a known mistake does."""
        results = self._results.values()
        return any(each.matches and each.verdict is not Verdict.PASSED for each in results)


def grade_one(
    submission: Submission,
    cases: Sequence[Case],
    workers: LocalWorkers,
    *,
    stop_early: bool = False,
) -> tuple[SubmissionResult, dict[str, bytes]]:
    """Grade one submission on some cases, with no cache. Returns their pictures too, by name.

    With `stop_early`, an exercise's cases end at its third timeout, and the result lacks the rest.
    """
    config = replace(workers.config, keeps_results=False)
    assignment, store = config.assignment, MemoryStore()
    to_run, wanted = list(cases), {case.name for case in cases}
    if assignment.accept:  # Choosing the best accepted reading needs all the cases.
        with_hidden = any(case.hidden for case in cases)
        every = assignment.cases if with_hidden else assignment.public_cases
        to_run += [case for case in every if case.name not in wanted]
    # Where a hidden case could leave its input in /tmp, it runs after all that a student sees.
    is_exposed = not (stop_early or config.isolation.confines_files)
    last = [case for case in to_run if case.hidden and is_exposed]
    first = [case for case in to_run if not (case.hidden and is_exposed)]
    done = _run(config, submission, first, workers, store, stop_early)

    def score(submission: Submission) -> SubmissionResult:
        result = ClassRun(config, tuple(done), store, workers).result(submission)
        by_name = {case.name: case for case in result.cases}
        return replace(result, cases=tuple(by_name[c.name] for c in cases if c.name in by_name))

    (_public,) = ClassRun(config, tuple(done), store, workers).explained([submission], score)
    if last:
        done += _run(config, submission, last, workers, store, stop_early)
    if store.has_a_known_mistake():  # A hint is given only if all the public cases agree on it.
        exercises, tried = {case.exercise for case in cases}, {case.name for case in to_run}
        others = [case for case in assignment.public_cases if case.name not in tried]
        others = [case for case in others if case.exercise in exercises]
        done += _run(config, submission, others, workers, store, stop_early=True)
    result = score(submission)
    explained = store.reusable(_keys_of(shown.explain_tasks(assignment, submission, result)))
    result = shown.with_explanations(result, store.get(list(explained)))
    names = {name for case in result.cases for name in (case.picture, case.input_picture) if name}
    return result, {name: store.pictures[name] for name in names}


def _run(
    config: GradingConfig,
    submission: Submission,
    cases: list[Case],
    workers: LocalWorkers,
    store: MemoryStore,
    stop_early: bool,
) -> list[Case]:
    """Put the cases' results in the store, and return the cases that count as run."""
    if not stop_early:
        run = ClassRun(config, tuple(cases), store, workers)
        for _keys in run.execute(run.plan([submission])):
            pass
        return list(cases)
    done = []
    for exercise, work in zip(config.assignment.exercises, submission.work, strict=True):
        own = [case for case in cases if case.exercise == exercise.prefix]
        if not work.problem:
            outcomes = _until_too_many_timeouts(work, own, workers)
            own = own[: len(outcomes)]
            store.put(dict(zip(config.result_keys(work, own), outcomes, strict=True)))
        done += own
    return done


def _until_too_many_timeouts(
    work: Work, cases: list[Case], workers: LocalWorkers
) -> list[JudgedCase]:
    """Run cases up to the `MAX_TIMEOUTS`th timeout in case order, whichever finishes first."""
    names = [case.name for case in cases]
    first = tasks.Grade(work, tuple(names), _BATCH_SECONDS, MAX_TIMEOUTS)
    finished: dict[str, JudgedCase] = {}

    def finishing() -> Iterator[tuple[tasks.Task[JudgedCase], list[JudgedCase]]]:
        yield from workers.run([first])
        yield from workers.run([tasks.Grade(work, (n,)) for n in names if n not in finished])

    in_order: list[JudgedCase] = []
    timeouts = 0
    for task, outcomes in finishing():
        finished.update(zip(task.cases, outcomes, strict=False))
        while len(in_order) < len(names) and names[len(in_order)] in finished:
            in_order.append(finished[names[len(in_order)]])
            if in_order[-1].verdict is Verdict.TIMEOUT:
                timeouts += 1
            if timeouts == MAX_TIMEOUTS:
                workers.close(abruptly=True)
                return in_order
    return in_order
