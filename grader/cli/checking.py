"""`grader check`, and its counterpart inside Gradescope."""

import os
import sys
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.options import Jobs, Portable, TimeScale, config_for
from grader.common.errors import UsageError
from grader.common.language import _, listed

if TYPE_CHECKING:
    from grader.assignment.model import Assignment, Case
    from grader.intake.submission import Submission


def check(
    assignment: Annotated[
        str | None, typer.Argument(help="A folder or a bundled name. A kit needs none.")
    ] = None,
    file: Annotated[Path | None, typer.Argument(help="The solution. A kit needs none.")] = None,
    case: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Run only this case. May be repeated.")
    ] = None,
    debug: Annotated[
        bool, typer.Option("--debug", help="Run one case in this process: no limits, no score.")
    ] = False,
    run_all: Annotated[
        bool, typer.Option("--all", help="Run every case, however many run out of time.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where pictures go.", show_default="grader-report"),
    ] = None,
    classroom50: Annotated[
        bool, typer.Option("--classroom50", help="Write result.json, and exit 0 if grading ran.")
    ] = False,
    jobs: Jobs = None,
    time_scale: TimeScale = 1,
    portable: Portable = False,
) -> None:
    """Check one solution on the public cases."""
    from grader.engine import loading
    from grader.engine.grading import grade_one
    from grader.engine.pool import LocalWorkers
    from grader.intake.reading import read_one
    from grader.report import actions, local, self_check, terminal

    typed = [str(argument) for argument in (assignment, file) if argument]
    if time_scale != 1:
        typed += ["--time-scale", f"{time_scale:g}"]
    if portable:
        typed.append("--portable")
    if assignment and not file and assignment.lower().endswith((".py", ".ipynb")):
        file, assignment = Path(assignment), None
    loaded = loading.load(assignment or _nearby_assignment())
    path = file or Path(loaded.hand_in)
    # In a repository, a missing file is the student's to hear about, not a slip in the command.
    submission = read_one(path, loaded, required=bool(file) and not classroom50)
    config = config_for(loaded, portable, time_scale, (path,))
    cases = _chosen_cases(loaded, case)
    if path.is_file() and not case:
        cases = _cases_for_this_file(loaded, submission, cases)
    if debug:
        from grader.cli.debugging import debug as debug_one_case

        debug_one_case(config, path, submission, cases)

    folder = local.prepare(out)
    # Where a score is reported, it has to come from every case.
    stop_early = not (run_all or case or classroom50 or actions.active())
    with LocalWorkers(config, 1 if len(cases) == 1 else jobs) as workers:
        result, pictures = grade_one(submission, cases, workers, stop_early=stop_early)
    local.write(folder, pictures)
    heading = _("{title}: {file}. Isolation: {level}.")
    terminal.say(heading.format(title=loaded.title, file=path, level=config.isolation.level))
    self_check.show(result, cases, self_check.Setting(folder, typed))
    if len(result.cases) < len(cases):
        stopped = self_check.stopped_early(len(cases) - len(result.cases))
        result = replace(result, notes=(*result.notes, stopped))
    passed = all(outcome.passed for outcome in result.cases)
    if not passed or out or actions.active():
        from grader.report import html

        page = html.feedback_page(config, result, pictures.__getitem__, typed)
        local.write(folder, {local.PAGE: page})
        terminal.say(_("Report: {path}").format(path=folder / local.PAGE))
    actions.report(result, path / submission.work[0].file if path.is_dir() else path)
    if result.has_error:
        raise typer.Exit(3)
    if classroom50:
        from grader.report.classroom50 import render

        Path("result.json").write_text(render(result, os.environ), "utf-8")
    raise typer.Exit(0 if passed or classroom50 else 1)


def gradescope_run(root: Path, time_scale: TimeScale = 1) -> None:
    """Grade the submission in Gradescope's folder. The zip's run_autograder calls this."""
    from grader.engine import loading
    from grader.engine.grading import grade_one
    from grader.engine.pool import LocalWorkers
    from grader.intake.reading import read_one
    from grader.report import gradescope, terminal

    config = config_for(
        loading.load(root / "source/assignment"), False, time_scale, (root / "source",)
    )
    submission = read_one(root / "submission", config.assignment)
    # One job: there is half a processor, whatever the machine says, and little memory.
    with LocalWorkers(config, 1) as workers:
        result, pictures = grade_one(submission, config.assignment.cases, workers)
    if config.assignment.late:  # run_autograder pipes in submission_metadata.json.
        result = gradescope.with_lateness(result, config.assignment.late, sys.stdin.buffer.read())
    report = gradescope.render(result, str(config.isolation), pictures.__getitem__)
    draft = root / "results/results.draft"
    draft.write_text(report, "utf-8")
    draft.replace(root / "results/results.json")
    terminal.say(f"Isolation: {config.isolation}")
    for case in result.cases:
        if case.score is None:
            terminal.warn(f"{case.name}: {case.message}")
    raise typer.Exit(3 if result.has_error else 0)


def _nearby_assignment() -> Path:
    for folder in Path("assignment"), Path():
        if (folder / "assignment.toml").is_file():
            return folder
    raise UsageError("run this in your kit's folder, or say: grader check ASSIGNMENT FILE")


def _cases_for_this_file(
    assignment: "Assignment", submission: "Submission", cases: list["Case"]
) -> list["Case"]:
    """One file of a homework is checked on its own exercise, and the others are left out."""
    pairs = zip(assignment.exercises, submission.work, strict=True)
    answered = {exercise.prefix for exercise, work in pairs if not work.problem}
    return [case for case in cases if case.exercise in answered] or cases


def _chosen_cases(assignment: "Assignment", names: list[str] | None) -> list["Case"]:
    public = {case.name: case for case in assignment.public_cases}
    if not public:
        raise UsageError(_("the assignment has no public case to check"))
    for name in names or ():
        if name not in public:
            near = get_close_matches(name, public, n=3) or list(public)
            message = _("there is no public case {name}. There is {cases}")
            raise UsageError(message.format(name=repr(name), cases=listed(near, 50)))
    return [public[name] for name in dict.fromkeys(names or public)]
