"""`grader gradescope-run`: what an autograder zip runs inside Gradescope's container."""

import sys
from pathlib import Path

from grader.cli.configuring import config_for
from grader.intake.reading import read_one
from grader.loading import load as loading
from grader.report import gradescope, terminal
from grader.run.grading import grade_one
from grader.run.pool import LocalWorkers
from grader.sandbox import proof


def run(root: Path, time_scale: float, require_isolation: bool) -> int:
    config = config_for(
        loading.load(root / "source/assignment"), False, time_scale, (root / "source",)
    )
    # Where cases are confined only by running as another user, these modes keep them out. Folders
    # that all users share do no harm: the container is new, and the public cases run first.
    for private in "source", "results":
        (root / private).chmod(0o700)
    if require_isolation:
        way_out = "build the zip with grader gradescope --no-require-isolation"
        proof.require(config.isolation, way_out, tolerated=proof.SHARED_FILES)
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
    return 3 if result.has_error else 0
