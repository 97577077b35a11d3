"""Reads a class, or one student's work, from a path. The commands and the pytest plugin call it."""

import mimetypes
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.common.errors import UsageError
from grader.common.language import _
from grader.common.markers import RESULTS_MARKER as RESULTS_MARKER
from grader.intake import archives, data_files, entries, sources, students
from grader.intake.choosing import choose
from grader.intake.entries import Entry, RefusedError
from grader.intake.homeworks import question_folders, settle_skipped
from grader.intake.students import Student
from grader.intake.unwrapping import is_one_student, unwrapped
from grader.intake.wanted import Fit, WantedFile, wanted_files
from grader.model.assignment import Assignment
from grader.model.submission import Submission, Work

MAX_CLASS_BYTES = 256 << 20
MAX_CLASS_DATA_BYTES = 2 << 30


class Intake(Struct, frozen=True):
    """A class, as `read_class` found it."""

    submissions: list[Submission]
    ignored: list[str]  # files that are nobody's
    warnings: list[str] = []  # for the TA, about the class as a whole


def read_class(
    source: Path,
    assignment: Assignment,
    picks: Mapping[str, str | Sequence[str]] | None = None,
    *,
    plain: bool = False,
    out: Path | None = None,
    pattern: str = "",
) -> Intake:
    """Read a download, a folder of students, or one student's work.

    `picks` gives, by id, the files that a TA has chosen. With `plain`, no name is taken for an
    LMS's. `out` is the results folder, which is no student's. `pattern` says where the file lies
    in a student's folder, in place of each exercise's own `path`.
    """
    _check_exists(source)
    exercises = wanted_files(assignment, pattern or "")
    with ExitStack() as stack:
        try:
            _check_can_be_opened(source)
            if not source.is_dir() and not archives.is_archive(source.name):
                _check_is_code(source)
                return Intake([read_one(source, assignment)], [])
            found, ignored = _find_students(source, exercises, out, stack, plain=plain)
        except RefusedError as refusal:
            raise UsageError(str(refusal)) from None
        except OSError as error:
            raise UsageError(f"{source}: {error.strerror}") from None
        submissions = []
        size = 0
        data: dict[bytes, bytes] = {}
        for student in found:
            picked = (picks or {}).get(student.id) or ()
            student.picked = (picked,) if isinstance(picked, str) else tuple(picked)
            submissions.append(_sharing_data(choose(student, exercises), data))
            for work in submissions[-1].work:
                size += len(work.source) + sum(map(len, work.modules.values()))
            if size > MAX_CLASS_BYTES:
                raise UsageError(f"{source} holds over {MAX_CLASS_BYTES >> 20} MB of source code")
            if sum(map(len, data)) > MAX_CLASS_DATA_BYTES:
                limit = MAX_CLASS_DATA_BYTES >> 30
                raise UsageError(f"{source} holds over {limit} GB of data files. Grade it in parts")
        submissions, warnings = question_folders(found, submissions, exercises)
    return Intake(settle_skipped(found, submissions, exercises), ignored, warnings)


def read_one(path: Path, assignment: Assignment, *, required: bool = True) -> Submission:
    """One student's file, whatever its name, or their folder, kit or archive.

    Unless the path is `required`, a missing file is the submission's problem, and not an error.
    """
    exercises = wanted_files(assignment)
    if not required and not path.exists():
        work = Work(problem=_("there is no {file} in this folder.").format(file=path))
        return Submission(path.stem, work=(work,) * len(exercises))
    _check_exists(path)
    listed = list(entries.from_path(path))
    if path.is_dir():
        inside = [replace(entry, parts=entry.parts[1:]) for entry in listed[1:]]
        return choose(Student(path.resolve().name, entries=inside), exercises)
    if archives.is_archive(path.name):
        return choose(Student(path.stem, entries=listed, loose=True), exercises)

    file = listed[0]
    if not path.name.lower().endswith((".py", ".ipynb")):
        file = replace(file, parts=(f"{path.name}.py",))
    # In a homework's kit, the folder tells apart two exercises that ask for the same name.
    for wanted in exercises:
        depth = len(wanted.kit_folder)
        if wanted.prefix and path.absolute().parent.parts[-depth:] == wanted.kit_folder:
            file = replace(file, parts=(*wanted.kit_folder, file.name))
            break
    lookup = partial(_module_on_disk, path, assignment, exercises)
    # A file that is named after a student lies among other people's files.
    is_own_folder = any(wanted.fit(path.name) not in (Fit.OTHER, None) for wanted in exercises)
    teachers = _teachers_files(assignment)
    home = path.parent.resolve()
    up = min(wanted.depth_in(home.parts) for wanted in exercises)
    beside = [
        entry
        for entry in (data_files.on_disk(path, up) if is_own_folder else ())
        if Path(os.path.normpath(home / entry.path)) not in teachers
    ]
    return choose(Student(path.stem, entries=[file], loose=True), exercises, lookup, beside)


def _sharing_data(submission: Submission, known: dict[bytes, bytes]) -> Submission:
    """Many students hand in the same data files, so each content is kept in memory once."""
    works = []
    for work in submission.work:
        shared = {name: known.setdefault(data, data) for name, data in work.data_files.items()}
        works.append(replace(work, data_files=shared))
    return replace(submission, work=tuple(works))


def _teachers_files(assignment: Assignment) -> set[Path]:
    """The references and their own modules."""
    return {
        path.resolve()
        for exercise in assignment.exercises
        for path in (exercise.reference, *exercise.reference_modules.values())
        if path
    }


def _module_on_disk(
    file: Path, assignment: Assignment, exercises: list[WantedFile], name: str
) -> Entry | None:
    """The module `name` beside a single file, unless it is the teacher's or another student's."""
    folder = file.parent.resolve()
    path = folder / name
    if not os.path.isfile(path) or not path.resolve().is_relative_to(folder):
        return None
    for parent in path.resolve().parents:
        if parent == folder:
            break
        if (parent / entries.ASSIGNMENT_MARKER).exists():
            return None
    entry = entries.from_file(path, tuple(name.split("/")), folder)
    if (folder / entries.ASSIGNMENT_MARKER).exists():
        return entry
    teachers = _teachers_files(assignment)
    if path.resolve() in teachers and file.resolve() not in teachers:
        return None
    if all(wanted.fit(file.name) in (Fit.OTHER, None) for wanted in exercises):
        # Where files are named after students, a second solution is someone else's.
        required_names = [name for wanted in exercises for name in wanted.required_names]
        if sources.read(entry).defines(required_names):
            return None
    return entry


def _check_exists(path: Path) -> None:
    if not path.exists():
        raise UsageError(_("no such file or folder: {path}").format(path=path))


def _check_is_code(source: Path) -> None:
    """Refuse a document in place of the class. It would otherwise be one student's zero."""
    if source.name.lower().endswith((".py", ".pyw", ".ipynb", ".py.txt")):
        return
    problem = sources.read(next(entries.from_path(source))).problem
    if not problem and mimetypes.guess_type(source.name)[0] not in (None, "text/plain"):
        problem = f"{source.name} is not Python source"
    if problem:
        raise UsageError(f"{problem}. Give the class's download, a folder, or a student's file")


def _check_can_be_opened(source: Path) -> None:
    """Refuse an archive that can't be opened. It would otherwise pass for one student's file."""
    if not source.is_file():
        return
    with source.open("rb") as file:
        start = file.read(8)
    name = source.name.lower()
    if name.endswith(archives.UNSUPPORTED) or start.startswith(archives.UNSUPPORTED_STARTS):
        raise _cannot_open(str(source))
    is_packed = start.startswith((archives.ZIP_START, archives.GZIP_START))
    if is_packed and not name.endswith((*archives.SUPPORTED, ".py", ".docx")):
        raise _cannot_open(str(source))


def _cannot_open(archive: str) -> UsageError:
    return UsageError(
        f"{archive} is an archive that the grader can't open: it reads those that end in .zip, "
        ".tar or .tar.gz. Unpack it, and give the folder"
    )


def _find_students(
    source: Path, exercises: list[WantedFile], out: Path | None, stack: ExitStack, *, plain: bool
) -> tuple[list[Student], list[str]]:
    """The students in a folder or archive, and the files that are nobody's."""
    zipped = not source.is_dir()
    listed = archives.from_download(source, stack) if zipped else _list_folder(source, out, stack)
    listed = unwrapped(listed, exercises, zipped=zipped)
    tops = students.top_names(listed)
    if plain or not students.is_download(listed):
        if len(tops) == 1 and min(tops).lower().endswith(archives.UNSUPPORTED):
            raise _cannot_open(f"{min(tops)}, in {source},")
        own = entries.without_assignments(listed)
        has_folder = any(entry.folder for entry in own)
        if (len(tops) > 1 or has_folder) and is_one_student(own, exercises, zipped=zipped):
            name = source.stem.removesuffix(".tar") if zipped else source.resolve().name
            return [Student(name, entries=own)], []
    found, ignored = students.sort_by_student(listed, plain=plain)
    if not found:
        raise UsageError(f"there are no submissions in {source}")
    return found, ignored


def _list_folder(source: Path, out: Path | None, stack: ExitStack) -> list[Entry]:
    """What is in the folder or, if it holds just an LMS's download, what is in that."""
    listed: list[Entry] = []
    out = out.resolve() if out else None
    for child in sorted(source.iterdir()):
        if not entries.is_clutter(child.name) and not _holds_results(child, out):
            listed += entries.from_path(child)
    tops = students.top_names(listed)
    if len(tops) == 1 and archives.is_archive(min(tops)) and (source / min(tops)).is_file():
        with suppress(RefusedError):
            inside = archives.from_download(source / min(tops), stack)
            if students.is_download(unwrapped(inside, [], zipped=False)):
                return inside
    return listed


def _holds_results(folder: Path, out: Path | None) -> bool:
    """Whether it is the results folder of this run or of an earlier one."""
    try:
        if out and folder.is_dir() and out.is_relative_to(folder.resolve()):
            return not any(folder.rglob("*.py"))
        return (folder / RESULTS_MARKER / "owned.txt").is_file() and not any(folder.glob("*.py"))
    except OSError:
        return False
