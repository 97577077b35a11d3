"""`grader new`, `record` and `reseed`: the commands that write an assignment's files."""

from contextlib import closing, redirect_stdout
from io import StringIO
from pathlib import Path

from grader.api.common import configure
from grader.assignment import recording
from grader.authoring import new as copying
from grader.authoring import record as recorder
from grader.common import text
from grader.common.errors import UsageError
from grader.loading import load as loading
from grader.report import terminal
from grader.run.pool import LocalWorkers
from grader.run.runner import CaseRunner


def new(
    folder: Path | None,
    original: str | None = None,
    kind: str | None = None,
    tests: list[Path] | None = None,
    file: str | None = None,
) -> int:
    if sum(map(bool, [original, kind, tests])) > 1:
        raise UsageError("give only one of --from, --kind and --from-tests")
    if tests:
        from grader.authoring import from_notebooks, from_tests

        if all(map(from_notebooks.accepts, tests)):
            made, summary = from_notebooks.start(tests, folder, file)
        else:
            made = from_tests.start(tests, folder, file)
            summary = list(from_tests.summary(made))
        terminal.say(f"Wrote {made.folder / loading.CONFIG}.")
        for line in summary:
            terminal.say(line)
        return 0
    if file or folder is None:
        raise UsageError("give a DIR, or --from-tests FILE. --file goes only with --from-tests")
    source = loading.locate(original) if original else copying.template(kind or "call")
    with copying.filling(folder):
        copying.copy(source, folder)
        if not original:
            record(str(folder))
    terminal.say(
        f"Wrote {folder}. Edit its {loading.CONFIG}, then run `grader record` and `grader verify`."
    )
    return 0


def record(
    assignment: str, jobs: int | None = None, time_scale: float = 1, portable: bool = False
) -> int:
    loaded = loading.load_unrecorded(assignment)
    terminal.warn(*loaded.warnings)
    config = recorder.without_rules(configure(loaded, portable, time_scale))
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
            terminal.warn(*recorder.warnings(exercise, reference))
    return 0


def reseed(assignment: str, seed: str, out: Path | None = None, jobs: int | None = None) -> int:
    from grader.authoring import reseed as reseeding

    loaded = loading.load_unrecorded(assignment)
    terminal.warn(*loaded.warnings)
    if out:
        copying.require_empty(out)
    elif not Path(assignment).exists():
        raise UsageError(
            f"{assignment} comes with the grader. Add --out DIR, to get a copy of your own"
        )
    examples = reseeding.generate(configure(loaded), seed)

    def record_in(folder: Path) -> None:
        with redirect_stdout(StringIO()):  # It would name a temporary folder.
            record(str(folder), jobs)

    if out:
        reseeding.write_copy(loaded.folder, out, examples, record_in)
    else:
        reseeding.replace_hidden(loaded.folder, examples, record_in)
    terminal.say(
        f"{out or assignment} has {text.count(len(examples), 'new hidden case')}. Keep it private."
    )
    return 0
