"""`grader handout`: writes the student's kit."""

from pathlib import Path

from grader.authoring.new import filling
from grader.common import text
from grader.common.disk import write_files
from grader.handout import kit
from grader.loading import load as loading
from grader.report.terminal import say


def run(assignment: str, folder: Path) -> int:
    loaded = loading.load(assignment)
    files = kit.build(loaded)
    with filling(folder):
        write_files(folder, files)
    say(f"Wrote the kit, with {text.count(len(loaded.public_cases), 'public case')}, to {folder}")
    return 0
