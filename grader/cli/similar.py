"""`grader similar`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.options import AssignmentName
from grader.common import text
from grader.common.errors import UsageError

if TYPE_CHECKING:
    from grader.assignment.model import Assignment
    from grader.intake.submission import Submission

_PAIRS_PRINTED = 10


def similar(
    assignment: AssignmentName,
    source: Annotated[Path, typer.Argument(help="A folder of students, or an LMS download.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where similar.json and similar.html go.")
    ],
    earlier: Annotated[
        list[Path] | None,
        typer.Option(metavar="SOURCE", help="An earlier year's submissions. May be repeated."),
    ] = None,
    plain: Annotated[
        bool,
        typer.Option("--plain", help="Take names as they are, even if they look like an LMS's."),
    ] = False,
) -> None:
    """Find submissions that are alike. This runs no student's code, and changes no grade."""
    from grader.assignment import loading
    from grader.engine import overrides, store
    from grader.intake.reading import read_class
    from grader.report.terminal import say, warn
    from grader.similar import output
    from grader.similar.comparison import compare_class

    if out.resolve() == source.resolve():
        raise UsageError(f"--out must be a folder of its own, such as {out / 'results'}")
    loaded = loading.load_unrecorded(assignment)
    picks = overrides.read(out).picks
    intake = read_class(source, loaded, picks, plain=plain, out=out)
    if intake.ignored:
        warn(f"these files are no student's: {text.listing(intake.ignored, 5)}")
    older = _read_earlier(earlier or [], source, loaded, plain=plain, out=out)
    if len(intake.submissions) == 1 and not older:
        warn(f"there is only one submission, {intake.submissions[0].id}, so there are no pairs")

    with store.open_folder(out, [output.JSON_FILE, output.PAGE_FILE]) as folder:
        comparisons = compare_class(loaded, intake.submissions, older)
        with folder.writing(output.JSON_FILE) as file:
            file.write(output.as_json(comparisons))
        with folder.writing(output.PAGE_FILE) as file:
            file.write(output.as_page(loaded.title, comparisons))

    noted = sorted({student for comparison in comparisons for student, _ in comparison.notes})
    if noted:
        warn(f"not all work could be compared. The page says why for {text.listing(noted, 5)}")
    for pair in output.ranked_pairs(comparisons)[:_PAIRS_PRINTED]:
        say(f"{pair['score']:.2f}  {text.one_line(' and '.join(pair['students']))}")
    groups = text.count(sum(len(comparison.groups) for comparison in comparisons), "group")
    submissions = text.count(len(intake.submissions) + len(older), "submission")
    say(f"Found {groups} among {submissions}. Similarity is a reason to look, not proof.")
    say(f"Page: {out / output.PAGE_FILE}")


def _read_earlier(
    paths: list[Path], source: Path, assignment: "Assignment", *, plain: bool, out: Path
) -> list["Submission"]:
    """Each id gets its source's name in front, as in `2025/ID`, since an id may come again."""
    from grader.intake.reading import read_class

    sources = list(dict.fromkeys(path.resolve() for path in paths))
    names = [path.name for path in sources]
    submissions = []
    for number, path in enumerate(sources, 1):
        if path.is_relative_to(source.resolve()) or source.resolve().is_relative_to(path):
            raise UsageError(f"--earlier {path} overlaps this year's {source}. Keep them apart")
        label = path.name
        if names.count(label) > 1:
            label = f"{label}-{number}"
        for submission in read_class(path, assignment, plain=plain, out=out).submissions:
            submissions.append(replace(submission, id=f"{label}/{submission.id}"))
    return submissions
