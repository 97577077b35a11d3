"""`grader check` and `grader gradescope-run`: run one submission with `api.check`, and report."""

import os
import sys
from pathlib import Path

from msgspec.structs import replace

from grader import api
from grader.api.common import configure
from grader.common.errors import UsageError
from grader.common.language import _
from grader.report import actions, local, self_check, terminal, wording
from grader.sandbox import Isolation, self_test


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
    loaded = api.load(assignment or _nearby_assignment())
    terminal.warn(*loaded.warnings)
    path = file or Path(loaded.hand_in)
    # In a repository, a missing file is the student's mistake, not a typo in the command.
    missing_ok = not file or classroom50
    if debug:
        from grader.cli import debugging

        submission, cases = api.select(loaded, path, case, hidden=False, missing_ok=missing_ok)
        debugging.debug(configure(loaded, portable, time_scale, [path]), path, submission, cases)

    folder = local.prepare(out)
    checked = api.check(
        loaded,
        path,
        cases=case,
        # Where a score is reported, it has to come from every case.
        stop_early=not (run_all or case or classroom50 or actions.active()),
        missing_ok=missing_ok,
        jobs=jobs,
        time_scale=time_scale,
        portable=portable,
        require_isolation=False,  # Students check their own code, on any machine.
    )
    result, cases, pictures = checked.result, checked.cases, checked.pictures
    local.write(folder, pictures)
    heading = _("{title}: {file}. Isolation: {level}.")
    terminal.say(heading.format(title=loaded.title, file=path, level=checked.isolation.level))
    self_check.show(result, cases, self_check.Setting(folder, typed))
    if by_hand := wording.points_by_hand(loaded):
        terminal.say(by_hand)
        result = replace(result, notes=(*result.notes, by_hand))
    if len(result.cases) < len(cases):
        stopped = self_check.stopped_early(len(cases) - len(result.cases))
        result = replace(result, notes=(*result.notes, stopped))
    if not checked.passed or out or actions.active():
        from grader.report import html

        page = html.feedback_page(loaded, result, pictures.__getitem__, typed)
        local.write(folder, {local.PAGE: page})
        terminal.say(_("Report: {path}").format(path=folder / local.PAGE))
    actions.report(result, path / result.exercises[0].file if path.is_dir() else path, by_hand)
    if result.has_error:
        return 3
    if classroom50:
        from grader.report.classroom50 import render

        Path("result.json").write_text(render(result, os.environ), "utf-8")
    return 0 if checked.passed or classroom50 else 1


def on_gradescope(root: Path, time_scale: float, require_isolation: bool) -> int:
    """What an autograder zip runs inside Gradescope's container."""
    from grader.report import gradescope

    assignment = api.load(root / "source/assignment")
    terminal.warn(*assignment.warnings)
    # If the only isolation is a separate user, these permissions block access. World-writable
    # folders do no harm: the container is new, and the public cases run first.
    for private in "source", "results":
        (root / private).chmod(0o700)
    if require_isolation:
        opt_out_hint = "build the zip with grader gradescope --no-require-isolation"
        self_test.require(Isolation.detect(), opt_out_hint, tolerated=self_test.SHARED_FILES)
    checked = api.check(
        assignment,
        root / "submission",
        hidden=True,
        jobs=1,  # The container has half a CPU, whatever it reports, and little memory.
        time_scale=time_scale,
        require_isolation=False,  # It was tested above.
        unreadable=[root / "source"],
    )
    result = checked.result
    if by_hand := wording.points_by_hand(assignment):
        result = replace(result, notes=(*result.notes, by_hand))
    if assignment.late:  # run_autograder pipes in submission_metadata.json.
        result = gradescope.with_lateness(result, assignment.late, sys.stdin.buffer.read())
    report = gradescope.render(result, str(checked.isolation), checked.pictures.__getitem__)
    draft = root / "results/results.draft"
    draft.write_text(report, "utf-8")
    draft.replace(root / "results/results.json")
    terminal.say(f"Isolation: {checked.isolation}")
    terminal.warn(*(f"{case.name}: {case.message}" for case in result.cases if case.score is None))
    return 3 if result.has_error else 0


def _nearby_assignment() -> Path:
    for folder in Path("assignment"), Path():
        if (folder / "assignment.toml").is_file():
            return folder
    raise UsageError("run this in your kit's folder, or say: grader check ASSIGNMENT FILE")
