"""The entry points of intake: read a class, or one student's work, from a path."""

import mimetypes
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from grader.common.errors import UsageError
from grader.common.language import _
from grader.common.markers import ASSIGNMENT_MARKER, SKIPPED_FOLDER_MARKERS
from grader.intake import archives, entries, homeworks, layout, pushes, sources
from grader.intake.choosing import choose
from grader.intake.entries import Entry, RefusedError
from grader.intake.students import Student
from grader.intake.wanted import Fit, WantedFile, wanted_files
from grader.model.assignment import Assignment
from grader.model.submission import Submission, Work

if TYPE_CHECKING:
    from grader.intake.repositories import Clones

MAX_CLASS_BYTES = 256 << 20
MAX_CLASS_DATA_BYTES = 2 << 30
_MAX_FILES_BESIDE = 2000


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
    deadline: Callable[[str], datetime] | None = None,
    at_deadline: bool = False,
    push_times: Path | None = None,
) -> Intake:
    """Read a download, a folder of students, or one student's work.

    `picks` gives, by id, the files that a TA has chosen. With `plain`, no name is taken for an
    LMS's. `out` is the results folder, which is no student's. `pattern` says where the file lies
    in a student's folder, in place of each exercise's own `path`.

    The rest is for git clones. `deadline` gives the last moment at which a student's work is on
    time, and `at_deadline` takes the files that were there then.
    """
    _check_exists(source)
    exercises = wanted_files(assignment, pattern or "")
    with ExitStack() as stack:
        try:
            _check_format(source)
            if not source.is_dir() and not archives.is_archive(source.name):
                _clones([], exercises, deadline, at_deadline, push_times)
                return Intake([read_one(source, assignment)], [])
            found, ignored = layout.find_students(source, exercises, out, stack, plain=plain)
        except RefusedError as refusal:
            raise UsageError(str(refusal)) from None
        except OSError as error:
            raise UsageError(f"{source}: {error.strerror}") from None
        clones = _clones(found, exercises, deadline, at_deadline, push_times)
        submissions = []
        size = data_size = 0
        data: dict[bytes, bytes] = {}
        for student in found:
            picked = (picks or {}).get(student.id) or ()
            student.picked = (picked,) if isinstance(picked, str) else tuple(picked)
            submission = clones.read(student) if clones else choose(student, exercises)
            contents = {each for work in submission.work for each in work.data_files.values()}
            data_size += sum(map(len, contents.difference(data)))
            submissions.append(_with_interned_data(submission, data))
            for work in submissions[-1].work:
                data_size += len(work.notebook)
                size += len(work.source) + sum(map(len, work.modules.values()))
            if size > MAX_CLASS_BYTES:
                raise UsageError(f"{source} holds over {MAX_CLASS_BYTES >> 20} MB of source code")
            if data_size > MAX_CLASS_DATA_BYTES:
                limit = MAX_CLASS_DATA_BYTES >> 30
                raise UsageError(f"{source} holds over {limit} GB of data files. Grade it in parts")
        if clones:
            submissions = list(map(clones.finish, submissions))
        submissions, warnings = homeworks.flag_other_homeworks(found, submissions, exercises)
    return Intake(homeworks.unflag_skipped(found, submissions, exercises), ignored, warnings)


def _clones(
    students: list[Student],
    exercises: list[WantedFile],
    deadline: Callable[[str], datetime] | None,
    at_deadline: bool,
    push_times: Path | None,
) -> "Clones | None":
    """The reader for a class of git clones, or None for any other class."""
    plain = [student for student in students if not student.origin.platform]
    if not any(s.git_dir or any(entry.has_git for entry in s.entries) for s in plain):
        if at_deadline or push_times:
            raise UsageError("--at-deadline and --push-times need a folder of git clones")
        return None
    from grader.intake.repositories import Clones  # Importing dulwich takes 35 ms.

    pushed = pushes.read(push_times, [s.id for s in students]) if push_times else None
    mostly = 2 * sum(bool(student.git_dir) for student in students) >= len(students)
    return Clones(exercises, deadline, at_deadline, pushed, all_expected=mostly or bool(pushed))


def read_one(
    path: Path, assignment: Assignment, *, required: bool = True, content: bytes | None = None
) -> Submission:
    """One student's file, whatever its name, or their folder, kit or archive.

    Unless the path is `required`, a missing file is the submission's problem, and not an error.
    `content` stands in for a single file, which then need not exist.
    """
    exercises = wanted_files(assignment)
    if content is not None:
        file = Entry((path.name,), len(content), lambda: BytesIO(content))
        return choose(_single_file(path, file, assignment, exercises), exercises)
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
    return choose(_single_file(path, listed[0], assignment, exercises), exercises)


def _with_interned_data(submission: Submission, known: dict[bytes, bytes]) -> Submission:
    """Many students hand in the same data files, so each content is kept in memory once."""
    works = []
    for work in submission.work:
        shared = {name: known.setdefault(data, data) for name, data in work.data_files.items()}
        works.append(replace(work, data_files=shared))
    return replace(submission, work=tuple(works))


def _single_file(
    path: Path, file: Entry, assignment: Assignment, exercises: list[WantedFile]
) -> Student:
    """A student with one file, and with access to their modules and data files around it."""
    if not path.name.lower().endswith((".py", ".ipynb")):
        file = replace(file, parts=(f"{path.name}.py",))
    # In a homework's kit, the folder tells apart two exercises that ask for the same name.
    for wanted in exercises:
        depth = len(wanted.kit_folder)
        if wanted.prefix and path.absolute().parent.parts[-depth:] == wanted.kit_folder:
            file = replace(file, parts=(*wanted.kit_folder, file.name))
            break
    references = {
        reference.resolve()
        for exercise in assignment.exercises
        for reference in (exercise.reference, *exercise.reference_modules.values())
        if reference
    }
    home = path.parent.resolve()
    beside = []
    other_solutions = []  # A neighbour that defines one of these names is another student's.
    if any(wanted.fit(path.name) not in (Fit.OTHER, None) for wanted in exercises):
        for entry in _files_beside(path, min(wanted.depth_in(home.parts) for wanted in exercises)):
            if Path(os.path.normpath(home / entry.path)) not in references:
                beside.append(replace(entry, parts=file.folder + entry.parts))
    else:  # A file that is named after a student lies among other people's files.
        other_solutions = [name for wanted in exercises for name in wanted.required_names]
    excluded = set() if path.resolve() in references else references
    on_disk = partial(_module_on_disk, home, excluded, other_solutions)
    return Student(path.stem, entries=[file], loose=True, files_beside=beside, on_disk=on_disk)


def _files_beside(file: Path, up: int) -> Iterator[Entry]:
    """The files under a single file's folder, and `up` levels above it, except other people's."""
    home = file.parent.resolve()
    own = [home, *home.parents[:up]]
    folders = list(own)  # The nearest come first.
    count = 0
    for folder in folders:  # The list grows as further folders are found.
        markers = SKIPPED_FOLDER_MARKERS if folder in own else (*SKIPPED_FOLDER_MARKERS, file.name)
        if any(os.path.exists(folder / marker) for marker in markers):
            continue
        with suppress(OSError):
            for child in sorted(folder.iterdir()):
                count += 1
                if count > _MAX_FILES_BESIDE:
                    return
                if entries.is_ignored(child.name) or child.is_symlink() or child in own:
                    continue
                if child.is_dir():
                    folders.append(child)
                elif child.is_file() and os.access(child, os.R_OK):
                    parts = Path(os.path.relpath(child, home)).parts
                    yield entries.from_file(child, parts, own[-1])


def _module_on_disk(
    folder: Path, references: set[Path], required_names: list[str], name: str
) -> Entry | None:
    """The file `name` in `folder`, unless it is the teacher's or defines a required name."""
    path = folder / name
    if not os.path.isfile(path) or not path.resolve().is_relative_to(folder):
        return None
    subfolders = path.resolve().relative_to(folder).parents[:-1]
    if any((folder / subfolder / ASSIGNMENT_MARKER).exists() for subfolder in subfolders):
        return None
    entry = entries.from_file(path, tuple(name.split("/")), folder)
    if (folder / ASSIGNMENT_MARKER).exists():
        return entry
    is_solution = required_names and sources.read(entry).defines(required_names)
    return None if is_solution or path.resolve() in references else entry


def _check_exists(path: Path) -> None:
    if not path.exists():
        raise UsageError(_("no such file or folder: {path}").format(path=path))


def _check_format(source: Path) -> None:
    """Refuse a document or an unsupported archive, which would be graded as one student's zero."""
    if source.is_dir():
        return
    start = b""
    if source.is_file():  # Opening a pipe would block.
        with source.open("rb") as file:
            start = file.read(8)
    name = source.name.lower()
    is_unsupported = start.startswith(archives.UNSUPPORTED_MAGIC)
    is_packed = start.startswith((archives.ZIP_MAGIC, archives.GZIP_MAGIC))
    is_misnamed = is_packed and not name.endswith((*archives.SUPPORTED, ".py", ".docx"))
    if is_unsupported or is_misnamed or name.endswith(archives.UNSUPPORTED):
        raise layout.unsupported_archive(str(source))
    if name.endswith((*archives.SUPPORTED, ".py", ".pyw", ".ipynb", ".py.txt")):
        return
    problem = sources.read(next(entries.from_path(source))).problem
    if not problem and mimetypes.guess_type(source.name)[0] not in (None, "text/plain"):
        problem = f"{source.name} is not Python source"
    if problem:
        raise UsageError(f"{problem}. Give the class's download, a folder, or a student's file")
