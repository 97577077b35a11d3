"""The commands for whoever writes an assignment."""

from contextlib import closing, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import AssignmentName, Jobs, Portable, TimeScale, config_for
from grader.cli.verifying import hunt, verify
from grader.common import text
from grader.common.errors import UsageError

NewFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]
# What Gradescope gives a container by default, and what the grader itself needs of that.
_GRADESCOPE_SECONDS = 600
_GRADESCOPE_MEMORY_MB = 768
_GRADERS_MEMORY_MB = 100


def new(
    folder: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="A new or empty folder.")
    ] = None,
    original: Annotated[
        str | None, typer.Option("--from", metavar="ASSIGNMENT", help="Copy this assignment.")
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(help="The kind of start: call, code, program, world, tests or homework."),
    ] = None,
    tests: Annotated[
        list[Path] | None,
        typer.Option(
            "--from-tests",
            metavar="FILE",
            help="Grade with this pytest, unittest or doctest file. May be repeated. "
            "With no DIR, assignment.toml is written where the tests are.",
        ),
    ] = None,
    file: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With --from-tests: the file that students hand in."),
    ] = None,
) -> None:
    """Start an assignment of your own."""
    from grader.authoring import from_tests
    from grader.authoring.new import copy, filling, template
    from grader.engine import loading
    from grader.report.terminal import say

    if sum(map(bool, [original, kind, tests])) > 1:
        raise UsageError("give only one of --from, --kind and --from-tests")
    if tests:
        made = from_tests.start(tests, folder, file)
        found = f"{text.count(len(made.cases), 'test')} of {made.exercises[0].file}"
        say(f"Wrote {made.folder / loading.CONFIG}, with {found}. It is ready to grade with.")
        return
    if file or folder is None:
        raise UsageError("give a DIR, or --from-tests FILE. --file goes only with --from-tests")
    source = loading.locate(original) if original else template(kind or "call")
    with filling(folder):
        copy(source, folder)
        if not original:
            record(str(folder))
    say(f"Wrote {folder}. Edit its {loading.CONFIG}, then run `grader record` and `grader verify`.")


def record(
    assignment: AssignmentName,
    jobs: Jobs = None,
    time_scale: TimeScale = 1,
    portable: Portable = False,
) -> None:
    """Run the reference and the known mistakes, and store the expected results."""
    from grader.assignment import recording
    from grader.authoring import record as recorder
    from grader.engine import loading
    from grader.engine.pool import LocalWorkers
    from grader.engine.runner import CaseRunner
    from grader.report import terminal

    loaded = loading.load_unrecorded(assignment)
    config = recorder.without_rules(config_for(loaded, portable, time_scale))
    with LocalWorkers(config, jobs) as workers, closing(CaseRunner(config)) as runner:
        for exercise in loaded.exercises:
            if not exercise.reference and not loading.needs_recording(exercise):
                terminal.say(f"{exercise.title} needs no recording.")
                continue
            steps = (1 + len(exercise.hints)) * len(exercise.cases)
            with terminal.progress("Recording", steps) as advance:
                reference = recorder.observe_reference(exercise, workers, advance)
                recording.write(recorder.record(exercise, reference, runner, workers, advance))
            cases = text.count(len(exercise.cases), "case")
            mistakes = text.count(len(exercise.hints), "known mistake")
            terminal.say(f"Recorded {cases} and {mistakes} in {exercise.folder / recording.FOLDER}")
            for warning in recorder.warnings(exercise, reference):
                terminal.warn(warning)


def reseed(
    assignment: AssignmentName,
    seed: Annotated[str, typer.Option(help="Any words that your students can't guess.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Change a copy, made here, not the original.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Replace the hidden cases with new ones, made from your own seed."""
    from grader.authoring import new as copying
    from grader.authoring import reseed as reseeding
    from grader.engine import loading
    from grader.report.terminal import say

    loaded = loading.load_unrecorded(assignment)
    if out:
        copying.require_empty(out)
    elif not Path(assignment).exists():
        raise UsageError(
            f"{assignment} comes with the grader. Add --out DIR, to get a copy of your own"
        )
    examples = reseeding.generate(config_for(loaded), seed)

    def record_in(folder: Path) -> None:
        with redirect_stdout(StringIO()):  # It would name a temporary folder.
            record(str(folder), jobs)

    if out:
        reseeding.write_copy(loaded.folder, out, examples, record_in)
    else:
        reseeding.replace_hidden(loaded.folder, examples, record_in)
    say(f"{out or assignment} has {text.count(len(examples), 'new hidden case')}. Keep it private.")


def handout(assignment: AssignmentName, folder: NewFolder) -> None:
    """Write the student's kit: statement, starter, public cases and the harness."""
    from grader.authoring.new import filling
    from grader.common.disk import write_files
    from grader.engine import loading
    from grader.handout import kit
    from grader.report.terminal import say

    loaded = loading.load(assignment)
    files = kit.build(loaded)
    with filling(folder):
        write_files(folder, files)
    say(f"Wrote the kit, with {text.count(len(loaded.public_cases), 'public case')}, to {folder}")


def gradescope(
    assignment: AssignmentName,
    archive: Annotated[Path, typer.Argument(metavar="ZIP", help="The file to write.")],
    time_scale: TimeScale = 1,
) -> None:
    """Build a Gradescope autograder zip."""
    from grader.engine import loading
    from grader.handout import autograder
    from grader.report import terminal

    config = config_for(loading.load(assignment), time_scale=time_scale)
    if archive.exists():
        raise UsageError(f"{archive} is there already, and won't be overwritten")
    content = autograder.build(config.assignment, time_scale)
    archive.parent.mkdir(parents=True, exist_ok=True)
    archive.write_bytes(content)
    terminal.say(
        f"Wrote {archive}. Set the assignment to {text.number(config.assignment.max_score)} points."
    )
    limits = [config.limits_of(case) for case in config.assignment.cases]
    longest = 2 * sum(each.stop_after for each in limits)  # on half a processor
    if longest > _GRADESCOPE_SECONDS:
        terminal.warn(
            f"an endless loop takes {longest / 60:.0f} minutes. Raise Gradescope's timeout"
        )
    memory_mb = max(each.memory_mb for each in limits)
    if memory_mb + _GRADERS_MEMORY_MB > _GRADESCOPE_MEMORY_MB:
        terminal.warn(
            f"a case may use {memory_mb} MB of memory, and Gradescope's default container has "
            f"{_GRADESCOPE_MEMORY_MB} MB for it and the grader together. In the autograder's "
            f"settings, choose a container with at least {memory_mb + _GRADERS_MEMORY_MB} MB"
        )


COMMANDS = new, record, verify, hunt, reseed, handout, gradescope
