"""The commands that put cases and solutions to the test: `verify` and `hunt`."""

from contextlib import closing
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.options import AssignmentName, Jobs, Portable, TimeScale, config_for
from grader.common import text
from grader.common.errors import UsageError
from grader.common.language import _, ngettext

if TYPE_CHECKING:
    from grader.assignment.model import Exercise
    from grader.authoring.hunt import Hunt
    from grader.authoring.mutations import Mutant
    from grader.authoring.verify import Findings
    from grader.engine.config import GradingConfig


def verify(
    assignment: AssignmentName,
    mutants: Annotated[
        bool,
        typer.Option(
            "--mutants", help="Also check that the cases catch small changes to the reference."
        ),
    ] = False,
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
            _show_findings(exercise.accept, findings)
            is_strong = True
            if mutants and findings.fresh:
                is_strong = _try_mutants(findings.fresh, runner.config, jobs)
            if findings.problems or not is_strong:
                is_sound = False
                continue
            seconds, limit = findings.slowest
            slowest = f"The reference's slowest case takes {seconds:.2f} s of {limit:g} s."
            terminal.say(f"{exercise.prefix or loaded.name} is sound. {slowest}", "green")
    raise typer.Exit(0 if is_sound else 1)


def _show_findings(accepted: tuple[str, ...], findings: "Findings") -> None:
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


def _try_mutants(exercise: "Exercise", config: "GradingConfig", jobs: int | None) -> bool:
    """Run the mutants and say what became of them. True if the cases caught them all."""
    from grader.authoring import mutants
    from grader.report import terminal

    plan = mutants.plan(exercise)
    for mark in plan.unused_marks:
        terminal.warn(f"an [[equivalent]] table fits no mutant: {mark.line}")
    with terminal.progress("Running mutants", len(plan.to_run)) as advance:
        outcomes = mutants.run(plan.to_run, exercise, config, jobs, advance)

    def show(heading: str, changes: "list[Mutant]", style: str) -> None:
        if changes:
            terminal.say(f"\n{heading}", style)
            terminal.say(indent(mutants.quote(changes, exercise), "  "))

    reference = exercise.reference.name if exercise.reference else "the reference"
    reference = exercise.qualified(reference)
    hidden = outcomes.caught_only_by_hidden
    show(f"Only hidden cases catch these changes to {reference}:", hidden, "yellow")
    for mutant, error in outcomes.errors:
        show(f"problem: this change to {reference} gets no verdict on {error}", [mutant], "red")
    show(f"problem: these changes to {reference} survive every case:", outcomes.survivors, "red")
    if outcomes.survivors:
        terminal.say(
            "\nAdd a case that each of them fails. If a change makes no difference on any lawful "
            "input, say why in the file that the key `mistakes` names:\n"
        )
        terminal.say(mutants.mark_for(outcomes.survivors[0]))
    caught = len(plan.to_run) - len(outcomes.survivors) - len(outcomes.errors)
    summary = f"\nThe cases catch {caught:,} of {text.count(len(plan.to_run), 'mutant')}."
    if plan.equivalent:
        summary += f" Marked as equivalent, and not run: {len(plan.equivalent):,} more."
    terminal.say(summary)
    return caught == len(plan.to_run)


def hunt(
    assignment: AssignmentName,
    file: Annotated[Path, typer.Argument(help="The solution to find a failing input for.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the input and results go.")],
    seed: Annotated[int, typer.Option(help="The same seed tries the same inputs.")] = 0,
    seconds: Annotated[float, typer.Option(min=0, help="The time budget.")] = 25,
    time_scale: TimeScale = 1,
    portable: Portable = False,
) -> None:
    """Look for a small input on which a solution and the reference disagree."""
    from grader.authoring import hunt as hunting
    from grader.authoring.trials import Budget
    from grader.engine import loading, store
    from grader.intake.reading import read_one
    from grader.report import terminal

    loaded = loading.load_unrecorded(assignment)
    submission = read_one(file, loaded)
    pairs = zip(loaded.exercises, submission.work, strict=True)
    answered = [(exercise, work) for exercise, work in pairs if not work.problem]
    if not answered:
        raise UsageError(submission.work[0].problem)
    config = config_for(loaded, portable, time_scale, (file, out))
    budget = Budget(seconds / len(answered))
    hunts = []
    for exercise, work in answered:
        try:
            hunts.append(hunting.hunt(config, exercise, work, seed=seed, budget=budget))
        except hunting.NothingToVaryError as error:
            if exercise is answered[-1][0] and not hunts:
                raise
            terminal.warn(str(error))
        if hunts and hunts[-1].catch:
            break
    catch = hunts[-1].catch
    files = hunting.evidence(catch) if catch else {}
    with store.open_folder(out, sorted({name.partition("/")[0] for name in files})) as folder:
        folder.replace_group("hunt", files)
    _show_hunts(hunts, seed, files, out)
    raise typer.Exit(1 if catch else 0)


def _show_hunts(hunts: "list[Hunt]", seed: int, files: dict[str, bytes], out: Path) -> None:
    """There is a hunt for each exercise, and only the last can have a catch."""
    from grader.report.terminal import say, warn

    last, tried = hunts[-1], sum(each.tried for each in hunts)
    if not last.catch:
        sentence = ngettext(
            "No disagreement with the reference in {count} input (seed {seed}).",
            "No disagreement with the reference in {count} inputs (seed {seed}).",
            tried,
        )
        say(sentence.format(count=tried, seed=seed), "green")
        if any(each.inferred for each in hunts):
            say(_("Only inputs like those of the cases were tried."))
        return
    sentence = ngettext(
        "Tried {count} input, and found one that fails.",
        "Tried {count} inputs, and found one that fails.",
        tried,
    )
    how = _("It is shrunk as far as it goes.")
    if not last.shrunk:
        how = _("Time ran out while shrinking it.")
    say(f"{sentence.format(count=tried)} {how}", "bold red")
    say(files["verdict.txt"].decode())
    say(_("In {folder}: {files}").format(folder=out, files=", ".join(sorted(files))))
    if last.shows_a_hidden_case:
        warn("this is the input of a hidden case. Think twice before you pass it on")
