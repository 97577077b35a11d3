"""The commands for whoever writes an assignment."""

from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import AssignmentName, Jobs, Portable, TimeScale, config_for
from grader.common import text
from grader.common.errors import UsageError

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
    from grader.assignment import loading
    from grader.authoring.new import TEMPLATE, copy, filling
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
    from grader.assignment import loading, recording
    from grader.authoring.record import observe, readings, with_expected, without_rules
    from grader.engine.pool import LocalWorkers
    from grader.report import terminal

    loaded = loading.load_unrecorded(assignment)
    sources = readings(loaded, loading.reference_source(loaded))
    steps = len(sources) * len(loaded.cases)
    config = without_rules(config_for(loaded, portable, time_scale))
    with LocalWorkers(config, jobs) as workers, terminal.progress("Recording", steps) as advance:
        recording.write(with_expected(loaded, observe(loaded, sources, workers, advance)))
    counts = text.count(len(loaded.cases), "case"), text.count(len(sources) - 1, "known mistake")
    terminal.say(f"Recorded {' and '.join(counts)} in {loaded.folder / recording.FOLDER}")


def verify(
    assignment: AssignmentName,
    jobs: Jobs = None,
    time_scale: TimeScale = 1,
    portable: Portable = False,
) -> None:
    """Check that the reference passes, and that the public cases catch every known mistake."""
    from grader.assignment import loading
    from grader.authoring.record import observe, readings, without_rules
    from grader.authoring.verify import verify as examine
    from grader.engine.graded import REFERENCE
    from grader.engine.pool import LocalWorkers
    from grader.report import terminal

    loaded = loading.load_unrecorded(assignment)
    sources = readings(loaded, loading.reference_source(loaded))
    config = config_for(loaded, portable, time_scale)
    steps = (len(sources) + 1) * len(loaded.cases)
    with terminal.progress("Verifying", steps) as advance:
        with LocalWorkers(without_rules(config), jobs) as workers:
            attempts = observe(loaded, sources, workers, advance)
        with LocalWorkers(config, jobs) as workers:
            again = observe(loaded, {REFERENCE: sources[REFERENCE]}, workers, advance)[REFERENCE]
    findings = examine(loaded, attempts, again, config.budget.seconds)
    if findings.caught_by:
        rows = [
            [name + " (accepted)" * (name in loaded.accept), text.listing(cases, 4) or "none"]
            for name, cases in findings.caught_by.items()
        ]
        terminal.table(["Known mistake", "Public cases that catch it"], rows)
    for warning in findings.warnings:
        terminal.warn(warning)
    for problem in findings.problems:
        terminal.say(f"problem: {problem}", "red")
    if findings.problems:
        raise typer.Exit(1)
    slowest = f"{findings.slowest:.2f} s of {config.budget.seconds:g} s"
    terminal.say(f"{loaded.name} is sound. The reference's slowest case takes {slowest}.", "green")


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
    from grader.assignment import loading
    from grader.authoring import hunt as hunting
    from grader.engine import store
    from grader.intake.reading import read_one
    from grader.report.terminal import say

    loaded = loading.load_unrecorded(assignment)
    submission = read_one(file, loaded)
    if submission.work[0].problem:
        raise UsageError(submission.work[0].problem)
    config, reference = (
        config_for(loaded, portable, time_scale, (file, out)),
        loading.reference_source(loaded),
    )
    found = hunting.hunt(config, reference, submission.work[0].source, seed=seed, seconds=seconds)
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
    from grader.assignment import loading
    from grader.authoring import new as copying
    from grader.authoring import reseed as reseeding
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
    from grader.assignment import loading
    from grader.authoring.new import filling
    from grader.common.disk import write_files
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
    from grader.assignment import loading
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
    longest = 2 * config.budget.stop_after * len(config.assignment.cases)  # on half a processor
    if longest > _GRADESCOPE_SECONDS:
        terminal.warn(
            f"an endless loop takes {longest / 60:.0f} minutes. Raise Gradescope's timeout"
        )
    memory_mb = max(exercise.memory_mb for exercise in config.assignment.exercises)
    if memory_mb + _GRADERS_MEMORY_MB > _GRADESCOPE_MEMORY_MB:
        terminal.warn(
            f"a case may use {memory_mb} MB of memory, and Gradescope's default container has "
            f"{_GRADESCOPE_MEMORY_MB} MB for it and the grader together. In the autograder's "
            f"settings, choose a container with at least {memory_mb + _GRADERS_MEMORY_MB} MB"
        )


COMMANDS = new, record, verify, hunt, reseed, handout, gradescope
