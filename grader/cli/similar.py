"""`grader similar`. It prints the pairs; `grader.similar` does the work."""

import os
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from grader.common import text
from grader.common.errors import UsageError
from grader.intake.reading import read_class
from grader.loading import load as loading
from grader.report.terminal import say, warn
from grader.review import overrides
from grader.similar import output
from grader.similar.comparison import compare_class
from grader.store import results_folder as store

_PAIRS_PRINTED = 10


def run(
    assignment: str, source: Path, out: Path, earlier: list[Path] | None, plain: bool, path: str
) -> int:
    if out.resolve() == source.resolve():
        raise UsageError(f"--out must be a folder of its own, such as {out / 'results'}")
    loaded = loading.load_unrecorded(assignment)
    read = partial(read_class, assignment=loaded, plain=plain, out=out, pattern=path)
    intake = read(source, picks=overrides.read(out).picks)
    warn(*intake.warnings)
    if intake.ignored:
        warn(f"these files are no student's: {text.listing(intake.ignored, 5)}")
    older = []
    for label, earlier_source in _labelled(earlier or [], source).items():
        for submission in read(earlier_source).submissions:
            older.append(replace(submission, id=f"{label}/{submission.id}"))
    if len(intake.submissions) == 1 and not older:
        warn(f"there is only one submission, {intake.submissions[0].id}, so there are no pairs")

    with store.open_folder(out, [output.JSON_FILE, output.PAGE_FILE], warn) as folder:
        comparisons = compare_class(loaded, intake.submissions, older)
        with folder.writing(output.JSON_FILE) as file:
            file.write(output.as_json(comparisons))
        with folder.writing(output.PAGE_FILE) as file:
            file.write(output.as_page(loaded.title, comparisons))

    noted = sorted({student for comparison in comparisons for student, _ in comparison.notes})
    if noted:
        warn(f"not all work could be compared. The page says why for {text.listing(noted, 5)}")
    for pair in output.ranked_pairs(comparisons)[:_PAIRS_PRINTED]:
        line = f"{pair['score']:.2f}  {' and '.join(pair['students'])}"
        if pair["exercises"]:
            line += f", in {max(pair['exercises'], key=pair['exercises'].get)}"
        say(text.one_line(line))
    groups = text.count(sum(len(comparison.groups) for comparison in comparisons), "group")
    compared = {student for comparison in comparisons for student in comparison.compared}
    submissions = text.count(len(compared), "submission")
    say(f"Found {groups} among {submissions}. Similarity is a reason to look, not proof.")
    say(f"Page: {out / output.PAGE_FILE}")
    return 0


def _labelled(earlier: list[Path], source: Path) -> dict[str, Path]:
    """Map a unique label to each earlier year. It prefixes ids, which can repeat across years."""
    this_year = source.resolve()
    paths = list(dict.fromkeys(path.resolve() for path in earlier))
    for path in paths:
        if path.is_relative_to(this_year) or this_year.is_relative_to(path):
            raise UsageError(f"--earlier {path} overlaps this year's {source}. Keep them apart")
    if len({path.name for path in paths}) == len(paths):
        return {path.name: path for path in paths}
    # Such as 2024/download.zip and 2025/download.zip.
    shared = os.path.commonpath([path.parent for path in paths])
    return {path.relative_to(shared).as_posix(): path for path in paths}
