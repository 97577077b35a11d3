"""Finds the level of a folder or archive at which the students are, and lists them."""

from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from grader.common.errors import UsageError
from grader.common.markers import RESULTS_MARKER
from grader.intake import archives, entries, modules, sources, students
from grader.intake.entries import Entry, RefusedError
from grader.intake.students import Student
from grader.intake.wanted import Fit, WantedFile

_MAX_FILES_READ = 200


def find_students(
    source: Path, exercises: list[WantedFile], out: Path | None, stack: ExitStack, *, plain: bool
) -> tuple[list[Student], list[str]]:
    """The students in a folder or archive, and the files that are nobody's."""
    zipped = not source.is_dir()
    listed = archives.from_download(source, stack) if zipped else _list_folder(source, out, stack)
    listed = _unwrapped(listed, exercises, zipped=zipped)
    tops = students.top_names(listed)
    if plain or not students.is_download(listed):
        if len(tops) == 1 and min(tops).lower().endswith(archives.UNSUPPORTED):
            raise unsupported_archive(f"{min(tops)}, in {source},")
        own = entries.without_assignments(listed)
        has_folder = any(entry.folder for entry in own)
        if (len(tops) > 1 or has_folder) and _is_one_student(own, exercises, zipped=zipped):
            name = source.stem.removesuffix(".tar") if zipped else source.resolve().name
            return [Student(name, entries=own, folder=None if zipped else source.resolve())], []
    found, ignored = students.group(listed, plain=plain)
    if not found:
        raise UsageError(f"there are no submissions in {source}")
    for student in found:
        if not zipped and not student.loose and not student.origin.platform:
            student.folder = (source / student.id).resolve()
    if not zipped and len(tops) == 1 and min(tops) in [wanted.name for wanted in exercises]:
        found[0].folder = source.resolve()  # It is one student's folder, with a single file.
    return found, ignored


def _list_folder(source: Path, out: Path | None, stack: ExitStack) -> list[Entry]:
    """What is in the folder or, if it holds just an LMS's download, what is in that."""
    listed: list[Entry] = []
    out = out.resolve() if out else None
    for child in sorted(source.iterdir()):
        if not entries.is_ignored(child.name) and not _holds_results(child, out):
            listed += entries.from_path(child)
    tops = students.top_names(listed)
    if len(tops) == 1 and archives.is_archive(min(tops)) and (source / min(tops)).is_file():
        with suppress(RefusedError):
            inside = archives.from_download(source / min(tops), stack)
            if students.is_download(_unwrapped(inside, [], zipped=False)):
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


def unsupported_archive(archive: str) -> UsageError:
    return UsageError(
        f"{archive} is an archive that the grader can't open: it reads those that end in .zip, "
        ".tar or .tar.gz. Unpack it, and give the folder"
    )


def _unwrapped(listed: list[Entry], exercises: list[WantedFile], *, zipped: bool) -> list[Entry]:
    """Step into a lone folder, if it holds the class rather than one student's work."""
    inside = listed
    while not students.is_download(inside):
        tops = students.top_names(inside)
        if len(tops) != 1:
            # Zipping a folder of students wraps it. On disk, a folder's name is a student's.
            if zipped and tops and not _is_one_student(inside, exercises, zipped=True):
                return inside
            return listed
        inside = [replace(e, parts=e.parts[1:]) for e in inside if e.folder and e.parts[0] in tops]
    return inside


def _is_one_student(listed: list[Entry], exercises: list[WantedFile], *, zipped: bool) -> bool:
    """Whether these are one student's files, such as answer.py, helper.py and tests/.

    They are if a file that was asked for is at the top, and nothing else looks like a solution.
    """
    files = [entry for entry in listed if entry.is_file]
    own = {entry: wanted for wanted in exercises for entry in _in_place(files, wanted)}
    if not own or len(files) > archives.MAX_STUDENT_FILES:
        return False
    imported: set[Entry] = set()
    for entry, wanted in own.items():
        source, beside = sources.read(entry), modules.Neighbours(entry, files)
        with suppress(RefusedError):
            found = beside.imported_by(source, wanted)
            imported.update(module.entry for module in found.values())
    others = [entry for entry in files if entry not in own and entry not in imported]
    solutions = [entry for entry in others if _could_be_a_solution(entry, exercises)]
    if len(solutions) > _MAX_FILES_READ:
        return False
    solutions = [entry for entry in solutions if _is_a_solution(entry, exercises)]
    if not solutions:
        return True
    # In a zip, a single folder with another version is more likely old/ than a second student.
    in_folders = all(entry.folder for entry in solutions)
    return zipped and in_folders and len({entry.parts[0] for entry in solutions}) == 1


def _in_place(files: list[Entry], wanted: WantedFile) -> list[Entry]:
    """The exercise's file, if it lies where it would in one student's own folder."""
    places = (), ("src",), wanted.folder, wanted.kit_folder, wanted.pattern[:-1]
    fits = {entry: wanted.fit(entry.name) for entry in files if entry.folder in places}
    named = [entry for entry, fit in fits.items() if fit in (Fit.EXACT, Fit.OTHER_FORMAT)]
    # Only one mangled name counts: answer-101.py and answer-102.py are two students'.
    return named or [entry for entry, fit in fits.items() if fit is Fit.MANGLED][:1]


def _could_be_a_solution(entry: Entry, exercises: list[WantedFile]) -> bool:
    if archives.is_archive(entry.name):
        return True
    if entry.name.lower().startswith(("test_", "tests.", "test.", "__init__.")):
        return False
    if entry.folder and not any(wanted.matches_pattern(entry) for wanted in exercises):
        return False
    return any(wanted.fit(entry.name) is not None for wanted in exercises)


def _is_a_solution(entry: Entry, exercises: list[WantedFile]) -> bool:
    return archives.is_archive(entry.name) or any(
        wanted.fit(entry.name) in (Fit.EXACT, Fit.MANGLED)
        or not wanted.required_names
        or sources.read(entry).defines(wanted.required_names)
        for wanted in exercises
    )
