"""Saves the `grader grade` options that affect grades in the results folder, for regrades.

Options that disable isolation are never saved: they have to be given on every run.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from grader.common import text
from grader.common.errors import UsageError
from grader.common.markers import RESULTS_MARKER
from grader.model.results import SubmissionResult
from grader.model.submission import Submission
from grader.review.bindings import Binding, time_value
from grader.review.overrides import Overrides
from grader.review.work_hash import hashed_source
from grader.store.folder_files import FolderFiles

FILE = f"{RESULTS_MARKER}/options.json"
# The options that name a CSV file, and where the results folder keeps its copy of each.
SHEET_COPIES = {name: f"{RESULTS_MARKER}/{name}.csv" for name in ("times", "push_times", "roster")}
_NOT_FLAGS = "timed_work", "assignment", "source"


class _LegacyTime(Struct, frozen=True):
    """A worksheet's time and its work, as an earlier release stored them."""

    work: str
    time: datetime | None
    choice: str


class GradingOptions(Struct, frozen=True, omit_defaults=True):
    """None stands for an option that was not given."""

    path: str | None = None
    plain: bool | None = None
    time_scale: float | None = None
    at_deadline: bool | None = None
    # Where each of these sheets was, relative to the results folder.
    times: str | None = None
    push_times: str | None = None
    roster: str | None = None
    timed_work: dict[str, _LegacyTime] = {}  # by student
    # What was graded last, relative to the results folder, so that the marking server can regrade.
    assignment: str | None = None
    source: str | None = None

    def updated(self, **given: object) -> "GradingOptions":
        return replace(self, **{name: value for name, value in given.items() if value is not None})

    def legacy_time_binding(self, submission: Submission, work: str) -> Binding | None:
        """Migrates a student's `timed_work`. `work` is the submission's current version."""
        old = self.timed_work.get(text.printable(submission.id))
        if not old:
            return None
        sources = [(hashed_source(each), sorted(each.modules.items())) for each in submission.work]
        is_current = old.work == text.digest(sources)
        return Binding(time_value(old.time, old.choice), work if is_current else old.work)

    def flags(self) -> list[str]:
        """The non-default options as command-line flags, such as "--time-scale 2.0"."""
        return [
            f"{_flag(name)} {'' if value is True else value}".strip()
            for name, value in asdict(self).items()
            if value and name not in _NOT_FLAGS and (name, value) != ("time_scale", 1)
        ]


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def read(folder: Path) -> GradingOptions | None:
    """None if the folder is new, or was graded by a release that kept no options."""
    try:
        return msgspec.json.decode((folder / FILE).read_bytes(), type=GradingOptions)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise UsageError(
            f"can't read {folder / FILE}: {error}. Give --forget-options, with every option that "
            "this class needs"
        ) from None


def save(folder: FolderFiles, options: GradingOptions, new_sheets: Mapping[str, Path]) -> None:
    """Save the options, and a copy of each sheet that this run was given."""
    for option, sheet in new_sheets.items():
        options = options.updated(**{option: relative_path(sheet, folder.path)})
        with folder.writing(SHEET_COPIES[option]) as file:
            file.write(sheet.read_bytes())
    with folder.writing(FILE) as file:
        file.write(msgspec.json.encode(options))
    for option, copy in SHEET_COPIES.items():
        if not getattr(options, option):
            (folder.path / copy).unlink(missing_ok=True)


def relative_path(path: Path, folder: Path) -> str:
    """A path as it is saved, so that the results folder can move together with it."""
    try:
        return text.printable(os.path.relpath(path.resolve(), folder.resolve()))
    except ValueError:  # On Windows, it is on another drive.
        return text.printable(str(path.resolve()))


def saved_sheet(folder: Path, options: GradingOptions, option: str) -> Path | None:
    """The saved copy of an option's sheet. Raises UsageError if it is gone or out of date."""
    if not (given := getattr(options, option)):
        return None
    copy, original = folder / SHEET_COPIES[option], (folder / given).resolve()
    if not copy.is_file() or (original.is_file() and original.read_bytes() != copy.read_bytes()):
        flag = _flag(option)
        raise UsageError(
            f"{folder} was graded with {flag} {original}, which has changed since. Give {flag} "
            "again, or --forget-options to grade without it"
        )
    return copy


def require_legacy_options(
    before: Iterable[SubmissionResult],
    submissions: Sequence[Submission],
    decisions: Overrides,
    given: GradingOptions,
) -> None:
    """For a folder with no saved options: raise if its results imply an option missing here."""
    now = {submission.id: submission for submission in submissions}
    from_an_lms = any(submission.origin.platform for submission in submissions)
    missing = set()
    for result in before:
        submission, own = now.get(result.id), decisions.for_student(result.id)
        if submission is None:
            if from_an_lms and not result.origin.platform:
                missing.add("--plain")
            continue
        had_time = result.timing and result.timing.handed_in
        if had_time and not (given.times or submission.handed_in or own.handed_in):
            missing.add("--times")
        files = {work.file for work in submission.work}
        had_other_file = any(each.file and each.file not in files for each in result.exercises)
        if had_other_file and given.path is None and not own.files:
            missing.add("--path")
    if missing:
        raise UsageError(
            "an earlier version of the grader made these results, and it seems to have been given "
            f"{text.listing(sorted(missing))}. Give that once more, and it will be remembered. "
            "Or give --forget-options to grade without it"
        )
