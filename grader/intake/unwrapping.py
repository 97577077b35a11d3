"""Finds the level of a folder or archive at which the students are. `read_class` calls it."""

from msgspec.structs import replace

from grader.intake import archives, modules, sources, students
from grader.intake.entries import Entry, RefusedError
from grader.intake.wanted import Fit, WantedFile

_MOST_READ = 200


def unwrapped(listed: list[Entry], exercises: list[WantedFile], *, zipped: bool) -> list[Entry]:
    """Step into a lone folder, if it holds the class rather than one student's work."""
    inside = listed
    while not students.is_download(inside):
        tops = students.top_names(inside)
        if len(tops) != 1:
            # Zipping a folder of students wraps it. On disk, a folder's name is a student's.
            if zipped and tops and not is_one_student(inside, exercises, zipped=True):
                return inside
            return listed
        inside = [replace(e, parts=e.parts[1:]) for e in inside if e.folder and e.parts[0] in tops]
    return inside


def is_one_student(listed: list[Entry], exercises: list[WantedFile], *, zipped: bool) -> bool:
    """Whether these are one student's files, such as answer.py, helper.py and tests/.

    They are if a file that was asked for is at the top, and nothing else looks like a solution.
    """
    files = [entry for entry in listed if entry.is_file]
    own = {entry: wanted for wanted in exercises for entry in _in_place(files, wanted)}
    if not own or len(files) > archives.MAX_STUDENT_FILES:
        return False
    imported: set[Entry] = set()
    for entry, wanted in own.items():
        try:
            beside = modules.Neighbours(entry, files)
            found = modules.imported_by(
                sources.read(entry), wanted, beside.lookup, beside.in_other_case
            )
        except RefusedError:
            continue
        imported.update(module.entry for module in found.values())
    others = [entry for entry in files if entry not in own and entry not in imported]
    rivals = [entry for entry in others if _could_be_a_solution(entry, exercises)]
    if len(rivals) > _MOST_READ:
        return False
    rivals = [entry for entry in rivals if _is_a_solution(entry, exercises)]
    if not rivals:
        return True
    # In a zip, a single folder with another version is more likely old/ than a second student.
    in_folders = all(entry.folder for entry in rivals)
    return zipped and in_folders and len({entry.parts[0] for entry in rivals}) == 1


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
    if archives.is_archive(entry.name):
        return True
    for wanted in exercises:
        if wanted.fit(entry.name) in (Fit.EXACT, Fit.MANGLED) or not wanted.required_names:
            return True
        if sources.read(entry).defines(wanted.required_names):
            return True
    return False
