"""Checks that an exercise is sound, for `grader verify`.

It is sound if its reference passes, and its public cases catch all its known mistakes.
"""

from collections.abc import Iterator
from itertools import combinations

from msgspec import Struct

from grader.assignment import mistakes, recording
from grader.authoring import record
from grader.common import text
from grader.compare.judging import Judge
from grader.kinds.base import Adjusts
from grader.kinds.dialogue import before_input, is_stated
from grader.loading import load as loading
from grader.model.assignment import Exercise, Expected
from grader.model.judgement import Verdict
from grader.model.submission import Work
from grader.run.pool import LocalWorkers
from grader.run.runner import CaseRunner

_MAX_SHARE_OF_LIMIT = 0.5  # A student's solution may well be slower than the reference.


class Findings(Struct):
    """What `verify` found out about one exercise. It is sound if there are no `problems`."""

    problems: list[str] = []
    warnings: list[str] = []
    # For each known mistake, the public cases that catch it.
    caught_by: dict[str, list[str]] = {}
    slowest: tuple[float, float] = 0, 0  # the reference's longest run, and that case's limit
    # The exercise with these runs as its recording, unless the reference has problems.
    fresh: Exercise | None = None


def verify(
    exercise: Exercise, runner: CaseRunner, jobs: int | None, advance: record.Advance
) -> Findings:
    """Run the reference as `record` does and again under the course's rules, and each mistake."""
    with LocalWorkers(runner.config, jobs) as workers:
        again = record.observe_reference(exercise, workers, advance)
    with LocalWorkers(record.without_rules(runner.config), jobs) as workers:
        first = record.observe_reference(exercise, workers, advance)
        findings = _check_reference(exercise, runner, first, again)
        if any(
            record.validate_reference(runner, case, first[case.name]) for case in exercise.cases
        ):
            return findings
        fresh = record.record(exercise, first, runner, workers, advance)

    if not findings.problems:
        findings.fresh = fresh
    findings.problems += _check_recording(fresh, runner)
    for name in fresh.hints:
        cases = [c.name for c in fresh.public_cases if name in fresh.expected[c.name].mistakes]
        findings.caught_by[name] = cases
        if not cases and name not in fresh.accept:
            findings.problems.append(f"no public case catches the mistake {name}")
    findings.warnings += record.warnings(exercise, first)
    findings.warnings += _indistinguishable_mistakes(fresh, runner, findings.caught_by)
    findings.warnings += _free_points(fresh)
    findings.warnings += _found_before_input(exercise, runner)
    return findings


def needs_reference(exercise: Exercise, runner: CaseRunner) -> bool:
    """False if it names no reference, and each case states what it wants or its kind needs none."""
    if exercise.reference or exercise.mistakes or loading.needs_recording(exercise):
        return True
    return not all(
        is_stated(case) or isinstance(runner.kind_of(case), Adjusts) for case in exercise.cases
    )


def verify_without_reference(exercise: Exercise, runner: CaseRunner) -> Findings:
    """Loading has checked the tables. This finds the cases that an empty program passes."""
    findings, free = Findings(), []
    for case in exercise.cases:
        judged = runner.grade(Work(exercise.file, "pass\n"), case)
        if judged.verdict is Verdict.ERROR:
            findings.problems.append(f"{case.name}: {judged.result().message}")
        elif judged.verdict is Verdict.PASSED:
            free.append(case.name)
    if free:
        is_all = len(free) == len(exercise.cases)
        found = findings.problems if is_all else findings.warnings
        found.append(f"a program that does nothing passes {text.listing(free, 5)}")
    return findings


def _check_reference(
    exercise: Exercise, runner: CaseRunner, first: record.Runs, again: record.Runs
) -> Findings:
    findings = Findings()
    for case in exercise.cases:
        one, other = first[case.name], again[case.name]
        problem = record.validate_reference(runner, case, one) or record.validate_reference(
            runner, case, other
        )
        if problem:
            findings.problems.append(f"the reference fails {case.name}: {problem}")
            continue
        seconds, limit = min(one.seconds, other.seconds), runner.config.limits_of(case).seconds
        findings.slowest = max(findings.slowest, (seconds, limit))
        if seconds > _MAX_SHARE_OF_LIMIT * limit:
            findings.problems.append(
                f"the reference takes {seconds:.2f} s on {case.name}, "
                f"over half of the {limit:g} s limit"
            )
        if not runner.judge_of(case).judge(one, other).passed:
            findings.problems.append(
                f"the reference gives different results on two runs of {case.name}"
            )
    return findings


def _check_recording(fresh: Exercise, runner: CaseRunner) -> list[str]:
    """Reports a stored recording that is stale, or that differs from the fresh runs."""
    try:
        recorded = recording.attach(fresh).expected
    except recording.StaleError as stale:
        if fresh.mistakes or loading.needs_recording(fresh):
            return [str(stale)]
        return []
    differing = [
        case.name
        for case in fresh.cases
        if not _matches(runner.judge_of(case), recorded[case.name], fresh.expected[case.name])
    ]
    if not differing:
        return []
    cases = text.listing(differing, 5)
    return [f"the recording is wrong for {cases}. Run: grader record {fresh.folder}"]


def _matches(judge: Judge, recorded: Expected, fresh: Expected) -> bool:
    if not judge.judge(recorded.reference, fresh.reference).passed:
        return False
    # An older recording lacks a mistake's single edits, which only widen its hint.
    whole = {name for name in fresh.mistakes if name == mistakes.whole_name(name)}
    if not whole <= recorded.mistakes.keys() <= fresh.mistakes.keys():
        return False
    return all(judge.alike(run, fresh.mistakes[name]) for name, run in recorded.mistakes.items())


def _indistinguishable_mistakes(
    fresh: Exercise, runner: CaseRunner, caught_by: dict[str, list[str]]
) -> Iterator[str]:
    """A warning for each pair of known mistakes that give the same results on all public cases."""
    judges = {case.name: runner.judge_of(case) for case in fresh.cases}
    for one, other in combinations(caught_by, 2):
        if not caught_by[one] or caught_by[one] != caught_by[other]:
            continue
        runs = {case: fresh.expected[case].mistakes for case in caught_by[one]}
        if all(judges[case].alike(each[one], each[other]) for case, each in runs.items()):
            yield f"no public case tells {one} from {other}, so neither hint is ever given"


def _found_before_input(exercise: Exercise, runner: CaseRunner) -> Iterator[str]:
    """A warning for each case whose `prints` doesn't depend on what the case types."""
    for case in filter(None, map(before_input, exercise.cases)):
        if runner.grade(record.reference_work(exercise), case).verdict is Verdict.PASSED:
            yield (
                f"{case.name}: the reference matches `prints` before it reads any input, so a "
                "wrong answer may pass. To check the reply to a typed line, use `dialogue`"
            )


def _free_points(fresh: Exercise) -> Iterator[str]:
    expected = list(fresh.expected.values())
    outputs = [output for each in expected for output in each.reference.outputs.values()]
    if fresh.value_share:  # The values earn points by themselves, whatever the files are.
        outputs = [output for output in outputs if output.form == "value"]
    if outputs and all(output.content is None for output in outputs):
        yield "the reference returns only None, so a function that does nothing earns points"
    for name in fresh.accept:
        if any(each.mistakes[name].failure for each in expected if name in each.mistakes):
            yield f"{name} gives no result on some cases, and accepting it won't pass those"
