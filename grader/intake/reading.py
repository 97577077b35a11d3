"""Reads a class, or one student's work, from a path."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from grader.assignment.model import Assignment
from grader.common.errors import UsageError
from grader.intake import entries, layouts
from grader.intake.choosing import choose
from grader.intake.entries import Entry
from grader.intake.submission import Submission, Work

RESULTS_MARKER = ".grader"
MAX_CLASS_BYTES = 256 << 20


@dataclass(frozen=True)
class Intake:
    submissions: list[Submission]
    ignored: list[str]  # files that are nobody's


def read_class(
    source: Path,
    assignment: Assignment,
    picks: Mapping[str, str] | None = None,
    *,
    plain: bool = False,
    out: Path | None = None,
) -> Intake:
    """`picks` gives, by id, the file that a TA has chosen. `plain` takes no name for an LMS's."""
    _check_exists(source)
    if not source.is_dir() and not _is_archive(source):
        return Intake([read_one(source, assignment)], [])
    with ExitStack() as stack:
        try:
            listed = _listing(source, assignment.file, out, stack)
        except entries.RefusedError as refusal:
            raise UsageError(f"{source} {refusal}") from None
        except OSError as error:
            raise UsageError(f"{source}: {error.strerror}") from None
        students, ignored = layouts.students(listed, plain=plain)
        if not students:
            raise UsageError(f"there are no submissions in {source}")
        chosen, room = [], MAX_CLASS_BYTES
        for student in students:
            chosen.append(choose(student, assignment, (picks or {}).get(student.id, "")))
            if (room := room - len(chosen[-1].work[0].source)) < 0:
                raise UsageError(f"{source} holds over {MAX_CLASS_BYTES >> 20} MB of source code")
    return Intake(chosen, ignored)


def read_one(path: Path, assignment: Assignment, *, required: bool = True) -> Submission:
    """One student's file, whatever its name, or their folder or archive."""
    if not required and not path.exists():
        return Submission(path.stem, work=(Work(problem=f"there is no {path} in this folder."),))
    _check_exists(path)
    listed = list(entries.from_path(path))
    if path.is_dir():
        inside = [replace(entry, parts=entry.parts[1:]) for entry in listed[1:]]
        return choose(layouts.Student(path.resolve().name, entries=inside), assignment)
    if not path.name.lower().endswith((".py", *entries.ARCHIVES)):
        listed = [replace(listed[0], parts=(f"{path.name}.py",))]
    return choose(layouts.Student(path.stem, entries=listed, loose=True), assignment)


def _check_exists(path: Path) -> None:
    if not path.exists():
        raise UsageError(f"no such file or folder: {path}")


def _is_archive(path: Path) -> bool:
    return path.name.lower().endswith(entries.ARCHIVES) and path.is_file()


def _listing(source: Path, asked: str, out: Path | None, stack: ExitStack) -> list[Entry]:
    if not source.is_dir():
        return _unwrapped(entries.from_download(source, stack), asked, zipped=True)
    children = [
        child
        for child in sorted(source.iterdir())
        if not entries.is_clutter(child.name) and not _holds_results(child, out)
    ]
    listed = [entry for child in children for entry in entries.from_path(child)]
    tops = _tops(listed)
    if len(tops) == 1 and _is_archive(lone := source / min(tops)):
        with suppress(entries.RefusedError):
            if layouts.recognise(inside := entries.from_download(lone, stack)):
                return inside
    return _unwrapped(listed, asked, zipped=False)


def _holds_results(folder: Path, out: Path | None) -> bool:
    try:
        if out and folder.is_dir() and out.resolve().is_relative_to(folder.resolve()):
            return not any(folder.rglob("*.py"))
        return (folder / RESULTS_MARKER / "owned.txt").is_file() and not any(folder.glob("*.py"))
    except OSError:
        return False


def _tops(listed: list[Entry]) -> set[str]:
    return {entry.parts[0] for entry in listed if layouts.is_someones(entry)}


def _unwrapped(listed: list[Entry], asked: str, *, zipped: bool) -> list[Entry]:
    """Step into a lone folder, if it holds the class rather than one student's work."""
    inside = listed
    while len(tops := _tops(inside)) == 1 and not layouts.recognise(inside):
        inside = [
            replace(e, parts=e.parts[1:]) for e in inside if e.parts[0] in tops and e.parts[1:]
        ]
        if layouts.recognise(inside):
            return inside
        # Zipping a folder of students wraps it. On disk, a folder's name is a student's.
        folders = {entry.parts[0] for entry in inside if entry.parts[1:] and entry.name == asked}
        if zipped and len(tops := _tops(inside)) > 1 and (asked not in tops or len(folders) > 1):
            return inside
    return listed
