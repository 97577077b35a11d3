"""Runs the reference and each known mistake, to find out what every case should give."""

import json
from collections.abc import Callable
from dataclasses import replace
from textwrap import indent

from grader.assignment import mistakes
from grader.assignment.model import Assignment, Expected, Rules
from grader.common.errors import AssignmentError
from grader.common.results import Verdict
from grader.engine import tasks
from grader.engine.config import GradingConfig
from grader.engine.examiner import Attempt
from grader.engine.graded import REFERENCE
from grader.judge.result import agree
from grader.sandbox.endings import NoFile

Attempts = dict[str, dict[str, Attempt]]  # by reading, then by case


def readings(assignment: Assignment, reference: str) -> dict[str, str]:
    """The source of the reference, and of each known mistake."""
    patched = {m.name: mistakes.apply(m, reference) for m in assignment.mistakes or ()}
    return {REFERENCE: reference, **patched}


def without_rules(config: GradingConfig) -> GradingConfig:
    """What a reading gives doesn't depend on the course's rules, and a patch may well break one."""
    return replace(config, assignment=replace(config.assignment, rules=Rules()))


def observe(
    assignment: Assignment,
    sources: dict[str, str],
    workers: tasks.Workers,
    advance: Callable[[int], object] = lambda _: None,
) -> Attempts:
    names = [case.name for case in assignment.cases]
    found: dict[str, dict[str, Attempt]] = {source: {} for source in sources.values()}
    work = (tasks.Observe(source, batch) for source in found for batch in tasks.batches(names, 2))
    for task, attempts in workers.run(work):
        found[task.source].update(zip(task.cases, attempts, strict=True))
        advance(len(attempts))
    return {reading: found[source] for reading, source in sources.items()}


def shortcoming(attempt: Attempt) -> str:
    """Why this can't be a case's expected result, if it can't."""
    if (judgement := attempt.judgement) and judgement.verdict is not Verdict.PASSED:
        return f"{judgement.verdict}\n{indent(judgement.message, '  ')}"
    for name, file in attempt.run.files.items():
        if isinstance(file, NoFile):
            return f"{name} {file.value}"
    if '{"object": ' in json.dumps(attempt.reading.value):
        return (
            "its result is not plain data. Use None, bool, int, float, complex, str, bytes, "
            "list, tuple, set, frozenset and dict, and no subclass of them"
        )
    return ""


def with_expected(assignment: Assignment, attempts: Attempts) -> Assignment:
    expected = {}
    for case in assignment.cases:
        if problem := shortcoming(attempts[REFERENCE][case.name]):
            raise AssignmentError(f"the reference fails the case {case.name!r}: {problem}")
        reference = attempts[REFERENCE][case.name].reading
        differing = {}
        for name in assignment.hints:
            attempt = attempts[name][case.name]
            if attempt.judgement and attempt.judgement.verdict is Verdict.INVALID:
                raise AssignmentError(
                    f"the mistake {name!r} can't run: {attempt.judgement.message}"
                )
            if not agree(assignment, reference, attempt.reading):
                differing[name] = attempt.reading
        expected[case.name] = Expected(reference, differing)
    return replace(assignment, expected=expected)
