"""The commands for whoever writes an assignment."""

from contextlib import closing, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.options import AssignmentName, Jobs, Portable, TimeScale, config_for
from grader.common import text
from grader.common.errors import UsageError

if TYPE_CHECKING:
    from grader.authoring.verify import Findings

NewFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]
# What Gradescope gives a container by default, and what the grader itself needs of that.
_GRADESCOPE_SECONDS = 600
_GRADESCOPE_MEMORY_MB = 768
_GRADERS_MEMORY_MB = 100


def new(
    folder: NewFolder,
    original: Annotated[
        str | None, typer.Option("--from", metavar="ASSIGNMENT", help="Copy this assignment.")
    ] = None,
) -> None:
    """Start an assignment of your own."""
    from grader.authoring.new import TEMPLATE, copy, filling
    from grader.engine import loading
    from grader.report.terminal import say

    source = loading.locate(original) if original else TEMPLATE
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


def verify(
    assignment: AssignmentName,
    jobs: Jobs = None,
    time_scale: TimeScale = 1,
    portable: Portable = False,
) -> None:
    """Check that the reference passes, and that the public cases catch every known mistake."""
    from grader.authoring.verify import verify as examine
    from grader.engine import loading
    from grader.engine.runner import CaseRunner
    from grader.report import terminal

    loaded = loading.load_unrecorded(assignment)
    is_sound = True
    with closing(CaseRunner(config_for(loaded, portable, time_scale))) as runner:
        for exercise in loaded.exercises:
            steps = (2 + len(exercise.hints)) * len(exercise.cases)
            with terminal.progress("Verifying", steps) as advance:
                findings = examine(exercise, runner, jobs, advance)
            _show_findings(exercise.prefix or loaded.name, exercise.accept, findings)
            is_sound = is_sound and not findings.problems
    raise typer.Exit(0 if is_sound else 1)


def _show_findings(name: str, accepted: tuple[str, ...], findings: "Findings") -> None:
    from grader.report import terminal

    rows = []
    for mistake, cases in findings.caught_by.items():
        label = f"{mistake} (accepted)" if mistake in accepted else mistake
        rows.append([label, text.listing(cases, 4) or "none"])
    if rows:
        terminal.table(["Known mistake", "Public cases that catch it"], rows)
    for warning in findings.warnings:
        terminal.warn(warning)
    for problem in findings.problems:
        terminal.say(f"problem: {problem}", "red")
    if not findings.problems:
        seconds, limit = findings.slowest
        slowest = f"The reference's slowest case takes {seconds:.2f} s of {limit:g} s."
        terminal.say(f"{name} is sound. {slowest}", "green")


def hunt(
    assignment: AssignmentName,
    file: Annotated[Path, typer.Argument(help="The solution to find a failing input for.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the input and results go.")],
    seed: Annotated[int, typer.Option(help="The same seed tries the same inputs.")] = 0,
    seconds: Annotated[float, typer.Option(min=0, help="The time budget.")] = 25,
    time_scale: TimeScale = 1,
    portable: Portable = False,
) -> None:
    """Look for the smallest input on which a solution and the reference disagree."""
    from grader.authoring import hunt as hunting
    from grader.engine import loading, store
    from grader.intake.reading import read_one
    from grader.report.terminal import say

    loaded = loading.load_unrecorded(assignment)
    loading.only_exercise(loaded)
    submission = read_one(file, loaded)
    if submission.work[0].problem:
        raise UsageError(submission.work[0].problem)
    config = config_for(loaded, portable, time_scale, (file, out))
    found = hunting.hunt(config, submission.work[0], seed=seed, seconds=seconds)
    files = hunting.evidence(found.catch) if found.catch else {}
    with store.open_folder(out, sorted({name.partition("/")[0] for name in files})) as folder:
        folder.replace_group("hunt", files)
    tried = text.count(found.tried - found.unusable, "input")
    if not found.catch:
        say(f"No disagreement with the reference in {tried} (seed {seed}).", "green")
        return
    how = "shrunk as far as it goes" if found.shrunk else "time ran out while shrinking it"
    say(f"Tried {tried}, and found one that fails ({how}).", "bold red")
    say(files["verdict.txt"].decode())
    say(f"In {out}: {', '.join(sorted(files))}")
    raise typer.Exit(1)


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
