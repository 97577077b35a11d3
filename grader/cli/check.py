"""`grader check`: one solution, on the public cases."""

import os
from difflib import get_close_matches
from pathlib import Path

from msgspec.structs import replace

from grader.cli.configuring import config_for
from grader.common.errors import UsageError
from grader.common.language import _, listed
from grader.intake.reading import read_one
from grader.loading import load as loading
from grader.model.assignment import Assignment, Case
from grader.model.submission import Submission
from grader.report import actions, local, self_check, terminal
from grader.run.grading import grade_one
from grader.run.pool import LocalWorkers


def run(
    assignment: str | None,
    file: Path | None,
    case: list[str] | None,
    debug: bool,
    run_all: bool,
    out: Path | None,
    classroom50: bool,
    jobs: int | None,
    time_scale: float,
    portable: bool,
) -> int:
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
    with LocalWorkers(config, jobs) as workers:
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
        return 3
    if classroom50:
        from grader.report.classroom50 import render

        Path("result.json").write_text(render(result, os.environ), "utf-8")
    return 0 if passed or classroom50 else 1


def _nearby_assignment() -> Path:
    for folder in Path("assignment"), Path():
        if (folder / "assignment.toml").is_file():
            return folder
    raise UsageError("run this in your kit's folder, or say: grader check ASSIGNMENT FILE")


def _cases_for_this_file(
    assignment: Assignment, submission: Submission, cases: list[Case]
) -> list[Case]:
    """One file of a homework is checked on its own exercise, and the others are left out."""
    pairs = zip(assignment.exercises, submission.work, strict=True)
    answered = {exercise.prefix for exercise, work in pairs if not work.problem}
    return [case for case in cases if case.exercise in answered] or cases


def _chosen_cases(assignment: Assignment, names: list[str] | None) -> list[Case]:
    public = {case.name: case for case in assignment.public_cases}
    if not public:
        raise UsageError(_("the assignment has no public case to check"))
    for name in names or ():
        if name not in public:
            near = get_close_matches(name, public, n=3) or list(public)
            message = _("there is no public case {name}. There is {cases}")
            raise UsageError(message.format(name=repr(name), cases=listed(near, 50)))
    return [public[name] for name in dict.fromkeys(names or public)]
