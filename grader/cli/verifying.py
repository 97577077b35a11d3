"""The commands that put cases and solutions to the test: `verify` and `hunt`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.options import AssignmentName, Jobs, Portable, TimeScale, config_for
from grader.common import text
from grader.common.errors import UsageError

if TYPE_CHECKING:
    from grader.authoring.verify import Findings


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
