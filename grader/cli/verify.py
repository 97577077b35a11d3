"""`grader verify`: validates an assignment's cases, and prints the findings."""

from contextlib import closing
from textwrap import indent

from grader.api.common import configure
from grader.assignment.mutations import Mutant
from grader.authoring.verify import Findings, needs_reference, verify, verify_without_reference
from grader.common import text
from grader.loading import load as loading
from grader.model.assignment import Exercise
from grader.probe import mutants
from grader.report import terminal
from grader.run.config import GradingConfig
from grader.run.runner import CaseRunner


def run(
    assignment: str, with_mutants: bool, jobs: int | None, time_scale: float, portable: bool
) -> int:
    loaded = loading.load_unrecorded(assignment)
    terminal.warn(*loaded.warnings)
    is_sound = True
    with closing(CaseRunner(configure(loaded, portable, time_scale))) as runner:
        for exercise in loaded.exercises:
            name = exercise.prefix or loaded.name
            if not (with_mutants or needs_reference(exercise, runner)):
                findings = verify_without_reference(exercise, runner)
                _show_findings((), findings)
                if findings.problems:
                    is_sound = False
                else:
                    caveat = "It has no reference, so nothing shows that its cases can be passed."
                    terminal.say(f"{name} is sound. {caveat}", "green")
                continue
            steps = (2 + len(exercise.hints)) * len(exercise.cases)
            with terminal.progress("Verifying", steps) as advance:
                findings = verify(exercise, runner, jobs, advance)
            _show_findings(exercise.accept, findings)
            catches_all_mutants = True
            if with_mutants and findings.fresh:
                catches_all_mutants = _run_mutants(findings.fresh, runner.config, jobs)
            if findings.problems or not catches_all_mutants:
                is_sound = False
                continue
            seconds, limit = findings.slowest
            slowest = f"The reference's slowest case takes {seconds:.2f} s of {limit:g} s."
            terminal.say(f"{name} is sound. {slowest}", "green")
    return 0 if is_sound else 1


def _show_findings(accepted: tuple[str, ...], findings: Findings) -> None:
    rows = []
    for mistake, cases in findings.caught_by.items():
        label = f"{mistake} (accepted)" if mistake in accepted else mistake
        rows.append([label, text.listing(cases, 4) or "none"])
    if rows:
        terminal.table(["Known mistake", "Public cases that catch it"], rows)
    terminal.warn(*findings.warnings)
    for problem in findings.problems:
        terminal.say(f"problem: {problem}", "red")


def _run_mutants(exercise: Exercise, config: GradingConfig, jobs: int | None) -> bool:
    """Run mutation testing and print the results. True if the cases caught every mutant."""
    plan = mutants.plan(exercise)
    for mark in plan.unused_marks:
        terminal.warn(f"an [[equivalent]] table fits no mutant: {mark.line}")
    with terminal.progress("Running mutants", len(plan.to_run)) as advance:
        outcomes = mutants.run(plan.to_run, exercise, config, jobs, advance)

    def show(heading: str, changes: list[Mutant], style: str) -> None:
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
