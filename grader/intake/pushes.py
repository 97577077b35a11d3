"""Reads the file of `--push-times`: when the server received each repository's commits."""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from grader.common import text
from grader.common.errors import UsageError
from grader.lms.sheets import Sheet

# Our own headings, and then those of GitHub's API and of GitHub Classroom's grades.
_REPOSITORY = "repository", "student_repository_name", "repo", "name"
_TIME = "time", "timestamp", "pushed_at", "pushedAt", "submission_timestamp"
_COMMIT = "commit", "after", "sha"
_BRANCH = "branch", "ref"


class Push(Struct, frozen=True, order=True):
    """One row. The commit and the branch are "" if the file doesn't give them."""

    time: datetime
    commit: str  # its id, or the start of it
    branch: str


def read(path: Path, students: Collection[str]) -> dict[str, list[Push]]:
    """Each student's pushes, oldest first. A row names the student's folder."""
    sheet = Sheet.read(path)
    header = sheet.header(_REPOSITORY, "Push times need the columns repository and time")
    repository, time = sheet.column(header, _REPOSITORY), sheet.column(header, _TIME)
    optional = header.find(_COMMIT), header.find(_BRANCH)
    pushes = defaultdict(list)
    for row in sheet.rows_below(header):
        commit, branch = ("" if column is None else row[column] for column in optional)
        if not row[time] or re.fullmatch("0{7,}", commit):  # Zeros stand for a deleted branch.
            continue
        try:
            pushed = _parse_time(row[time]), _parse_commit(commit)
        except ValueError as error:
            raise UsageError(f"{path}, row {sheet.rows.index(row) + 1}: {error}") from None
        push = Push(*pushed, branch.removeprefix("refs/heads/"))
        pushes[_key(row[repository])].append(push)
    found = {student: sorted(pushes[_key(student)]) for student in students}
    if found and not any(found.values()):
        raise UsageError(f"no row of {path} gives a time for a folder, such as {min(found)!r}")
    return found


def _key(repository: str) -> str:
    """The same for hw1-ada, course/hw1-ada and the repository's URL."""
    return repository.rstrip("/").rpartition("/")[2].removesuffix(".git").casefold()


def _parse_time(written: str) -> datetime:
    with suppress(ValueError):
        time = datetime.fromisoformat(re.sub(" ?UTC$", "Z", written))
        if time.tzinfo and 1970 <= time.year < 3000:
            return time
    raise ValueError(
        f"{text.shorten(written, 60)!r} is not a time with its zone, such as 2025-10-10T21:30:00Z"
    )


def _parse_commit(written: str) -> str:
    if written and not re.fullmatch("[0-9a-fA-F]{7,64}", written):
        raise ValueError(f"{text.shorten(written, 70)!r} is not a commit's id")
    return written.lower()
