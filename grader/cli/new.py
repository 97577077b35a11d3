"""`grader new`: starts an assignment from a template, a copy or existing tests."""

from pathlib import Path

from grader.authoring import from_tests
from grader.authoring.new import copy, filling, template
from grader.cli import record
from grader.common.errors import UsageError
from grader.loading import load as loading
from grader.report.terminal import say


def run(
    folder: Path | None,
    original: str | None = None,
    kind: str | None = None,
    tests: list[Path] | None = None,
    file: str | None = None,
) -> int:
    if sum(map(bool, [original, kind, tests])) > 1:
        raise UsageError("give only one of --from, --kind and --from-tests")
    if tests:
        made = from_tests.start(tests, folder, file)
        say(f"Wrote {made.folder / loading.CONFIG}.")
        for line in from_tests.summary(made):
            say(line)
        return 0
    if file or folder is None:
        raise UsageError("give a DIR, or --from-tests FILE. --file goes only with --from-tests")
    source = loading.locate(original) if original else template(kind or "call")
    with filling(folder):
        copy(source, folder)
        if not original:
            record.run(str(folder))
    say(f"Wrote {folder}. Edit its {loading.CONFIG}, then run `grader record` and `grader verify`.")
    return 0
