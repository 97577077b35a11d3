"""`grader reseed`: replaces the hidden cases with new ones."""

from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

from grader.authoring import new as copying
from grader.authoring import reseed as reseeding
from grader.cli import record
from grader.cli.configuring import config_for
from grader.common import text
from grader.common.errors import UsageError
from grader.loading import load as loading
from grader.report.terminal import say


def run(assignment: str, seed: str, out: Path | None = None, jobs: int | None = None) -> int:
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
            record.run(str(folder), jobs)

    if out:
        reseeding.write_copy(loaded.folder, out, examples, record_in)
    else:
        reseeding.replace_hidden(loaded.folder, examples, record_in)
    say(f"{out or assignment} has {text.count(len(examples), 'new hidden case')}. Keep it private.")
    return 0
