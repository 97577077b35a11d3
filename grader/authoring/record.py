"""Runs the reference and each known mistake, to find out what every case should give.

`grader record` stores the outcome, and `grader verify` checks it.
"""

import json
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from textwrap import indent

from msgspec.structs import replace

from grader.assignment import mistakes
from grader.common import text
from grader.common.errors import AssignmentError
from grader.compare import numbers
from grader.compare import text as text_comparison
from grader.intake import notebooks
from grader.kinds import runs_together
from grader.loading import load as loading
from grader.model import values
from grader.model.assignment import REFERENCE, Case, Exercise, Expected, Rules
from grader.model.judgement import Verdict
from grader.model.listing import Listing
from grader.model.observed import Observed, Output
from grader.model.submission import Work
from grader.run import tasks
from grader.run.config import GradingConfig
from grader.run.pool import cores
from grader.run.preparing import require_ipython
from grader.run.runner import CaseRunner

Runs = dict[str, Observed]  # by the case's name
Advance = Callable[[int], object]  # advances a progress bar by a number of runs

_BYTE_ORDER_MARKS = BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE


def reference_work(exercise: Exercise) -> Work:
    """The reference, as if a student had handed it in."""
    source = loading.reference_source(exercise)
    paths = exercise.reference_modules
    modules = {name: text.decode(path.read_bytes()) for name, path in paths.items()}
    if not exercise.reference or exercise.reference.suffix != ".ipynb":
        return Work(exercise.file, source, modules, notebooks.exported_cells(source))
    try:
        code, cells = notebooks.code_of(source)
    except notebooks.NotANotebookError:
        raise AssignmentError(f"{exercise.reference} can't be read as a Jupyter notebook") from None
    return Work(exercise.file, code, modules, cells, notebook=source)


def as_python(work: Work) -> str:
    """The teacher's own source for Python's parser, line for line, even if it is a notebook."""
    if not work.cells:
        return work.source
    require_ipython()
    from grader.sandbox.guest import notebook_shell

    cells = Listing(work.source, cells=work.cells).code_cells
    return "".join(notebook_shell.as_python(cell.source) for cell in cells)


def mistaken_work(exercise: Exercise) -> dict[str, Work]:
    """The reference with each known mistake made in it, by the mistake's name."""
    reference = reference_work(exercise)
    return {
        mistake.name: reference.edited(mistakes.apply(mistake, reference.source))
        for mistake in exercise.mistakes or ()
    }


def _partly_mistaken_work(exercise: Exercise) -> dict[str, Work]:
    """The reference with each edit of a known mistake alone, where that edit applies alone."""
    reference = reference_work(exercise)
    works = {}
    for mistake in exercise.mistakes or ():
        for part in mistakes.parts(mistake):
            with suppress(AssignmentError):
                works[part.name] = reference.edited(mistakes.apply(part, reference.source))
    return works


def without_rules(config: GradingConfig) -> GradingConfig:
    """Turns off the course's rules, which don't affect results and which a patch may break.

    The rule on recursion stays on, since it decides what is observed.
    """
    exercises = tuple(
        replace(exercise, rules=Rules(recursive=exercise.rules.recursive))
        for exercise in config.assignment.exercises
    )
    return replace(config, assignment=replace(config.assignment, exercises=exercises))


def observe_reference(
    exercise: Exercise, workers: tasks.Workers, advance: Advance = lambda _: None
) -> Runs:
    """Run the reference on every case."""
    return observe(exercise, {REFERENCE: reference_work(exercise)}, {}, workers, advance)[REFERENCE]


def observe(
    exercise: Exercise,
    works: Mapping[str, Work],
    reference: Runs,
    workers: tasks.Workers,
    advance: Advance = lambda _: None,
) -> dict[str, Runs]:
    """Run each of `works` on every case, just as a submission is run against `reference`."""
    in_order = sorted(exercise.cases, key=lambda case: case.hidden)
    together = tuple(case.name for case in in_order if runs_together(case))
    alone = [case.name for case in in_order if not runs_together(case)]
    owners: dict[tasks.Task[Observed], str] = {}
    for name, work in works.items():
        for batch in filter(None, [together, *tasks.shares(alone, cores())]):
            references = {case: reference[case] for case in batch if case in reference}
            owners[tasks.Observe(work, batch, references=references)] = name
    found: dict[str, Runs] = {name: {} for name in works}
    for task, runs in workers.run(list(owners)):
        found[owners[task]].update(zip(task.cases, runs, strict=True))
        advance(len(runs))
    return found


def record(
    exercise: Exercise,
    reference: Runs,
    runner: CaseRunner,
    workers: tasks.Workers,
    advance: Advance = lambda _: None,
) -> Exercise:
    """The exercise with its expected results: the reference's runs, and the mistakes' too."""
    for case in exercise.cases:
        problem = validate_reference(runner, case, reference[case.name])
        if problem:
            raise AssignmentError(_unrecordable_message(case, reference[case.name], problem))
    recorded = {name: Expected(run) for name, run in reference.items()}
    for case in exercise.cases:
        runner.kinds_of(case).validate_recording(case, recorded)
    _validate_tolerance(exercise, reference)
    mistaken = observe(exercise, mistaken_work(exercise), reference, workers, advance)
    partly = observe(exercise, _partly_mistaken_work(exercise), reference, workers)
    expected = {}
    for case in exercise.cases:
        differing = {}
        for name, runs in mistaken.items():
            judgement = runner.judge_of(case).judge(reference[case.name], runs[case.name])
            if judgement.verdict is Verdict.INVALID:
                raise AssignmentError(f"the mistake {name!r} can't run: {judgement.message}")
            if not judgement.passed:
                differing[name] = runs[case.name]
        for name, runs in partly.items():  # Skip an edit that can't run without the others.
            run = runs[case.name]
            if not (run.judgement or runner.judge_of(case).judge(reference[case.name], run).passed):
                differing[name] = run
        expected[case.name] = Expected(reference[case.name], differing)
    return replace(exercise, expected=expected)


def _unrecordable_message(case: Case, observed: Observed, problem: str) -> str:
    if not observed.judgement:
        return f"the case {case.name!r} can't be recorded: {problem}"
    message = f"the reference fails the case {case.name!r}: {problem}"
    crash = observed.judgement.crash
    if crash:
        message += f'\nIf a call or code is meant to raise that, add raises = "{crash.type}"'
    return message


def validate_reference(runner: CaseRunner, case: Case, observed: Observed) -> str:
    """Why this run can't be the case's expected result, or "" if it can."""
    if observed.judgement and observed.failure:
        return f"{observed.judgement.verdict}\n{indent(observed.judgement.message, '  ')}"
    for output in observed.outputs.values():
        if output.form == "absent":
            return str(output.content)
        if output.form == "value" and values.holds_an_object(json.dumps(output.content)):
            return (
                f"{output.subject} is not plain data, so it can't be compared. In a `code` case, "
                "look at its parts instead, as in `shape.area()` or `list(numbers)`, and write "
                "`_ = ...` to leave a value out"
            )
    kinds = runner.kinds_of(case)
    problem = kinds.validate_reference(case, observed)
    if problem or not case.comparison.checker:
        return problem
    with kinds.scripts.as_assignment_errors():
        ruling = runner.judge_of(case).judge(observed, observed)
    if ruling.passed:
        return ""
    return f"the checker {case.comparison.checker} refuses it: {ruling.message}"


def warnings(exercise: Exercise, reference: Runs) -> Iterator[str]:
    """Weaknesses in the cases that the reference's runs reveal."""
    changed: dict[str, bool] = {}
    for observed in reference.values():
        for argument, looked_at in observed.changed_arguments.items():
            changed[argument] = changed.get(argument, False) or looked_at
    for argument, looked_at in changed.items():
        if not looked_at:
            yield (
                f"the reference changes {argument}, and no case looks at it afterwards. If the "
                "change is part of the exercise, write a `code` case that names the argument, "
                "makes the call, and ends with that name"
            )
    cautioned: dict[str, list[str]] = {}
    for name, observed in reference.items():
        for caution in observed.cautions:
            cautioned.setdefault(caution, []).append(name)
    for caution, names in cautioned.items():
        yield f"in {text.listing(sorted(names), 5)}, {caution}"
    if exercise.value_share:
        idle = [name for name, run in reference.items() if _gives_only_files(run)]
        if idle:
            yield (
                f"in {text.listing(idle, 5)}, the reference gives nothing but files, so a "
                "submission that does nothing earns the share for `value` in [credit]"
            )
    if exercise.reference_modules and loading.needs_recording(exercise):
        yield (
            f"the reference imports {text.listing(list(exercise.reference_modules), 5)}, which "
            "students don't get. Name under [provides] any module that they needn't write"
        )
    inputs = (each for case in exercise.cases for each in case.inputs.items())
    marked = sorted({name for name, content in inputs if content.startswith(_BYTE_ORDER_MARKS)})
    if marked:
        yield (
            f"a byte order mark begins {text.listing(marked, 5)}. Editors hide it, but a solution "
            "reads it as part of the first line. Save the file as UTF-8 without one"
        )
    if exercise.rules.recursive and not any(run.recursed for run in reference.values()):
        yield "`recursive = true` asks for nothing, because the reference recurses on no case"


def _gives_only_files(run: Observed) -> bool:
    """Whether it returns None, prints nothing and exits with 0, as an empty submission would."""
    others = {name: out for name, out in run.outputs.items() if out.form in ("value", "printed")}
    status = others.pop("exit status", None)
    is_silent = all(output.content in (None, "") for output in others.values())
    return bool(run.files) and is_silent and not (status and status.content)


def _validate_tolerance(exercise: Exercise, reference: Runs) -> None:
    """Raise AssignmentError if 0 would pass for every float that the reference gives."""
    cases = [case for case in exercise.cases if not case.comparison.checker]
    if not any(numbers.has_tolerance(case.comparison) for case in cases):
        return
    largest = 0.0
    for case in cases:
        for output in reference[case.name].outputs.values():
            for number in _floats(output):
                if not numbers.are_near(number, 0.0, case.comparison):
                    return
                largest = max(largest, abs(number))
    if largest:
        raise AssignmentError(
            f"the tolerance lets 0 pass for every float that the reference gives, of which the "
            f"largest is {largest:.3g}. In its place, set `relative_tolerance = 1e-6` in [compare]"
        )


def _floats(output: Output) -> Iterator[complex]:
    if output.form == "value":
        yield from values.floats_in(values.decode(output.content))
    elif output.form in ("printed", "file"):
        yield from text_comparison.floats_in(text_comparison.read(output) or "")
