"""`grader record`: runs the reference and the known mistakes, and stores what they give."""

from contextlib import closing

from grader.assignment import recording
from grader.authoring import record as recorder
from grader.cli.configuring import config_for
from grader.common import text
from grader.loading import load as loading
from grader.report import terminal
from grader.run.pool import LocalWorkers
from grader.run.runner import CaseRunner


def run(
    assignment: str, jobs: int | None = None, time_scale: float = 1, portable: bool = False
) -> int:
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
    return 0
