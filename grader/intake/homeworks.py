"""Notices that a graded file may belong to another homework. `read_class` calls it.

Some courses keep a tree such as ID/homework01/program01.py and ID/homework02/program01.py. One
student's files can't show that, if they did only one homework. The rest of the class can.
"""

from collections import Counter
from pathlib import PurePosixPath

from msgspec.structs import replace

from grader.common.language import _, listed
from grader.intake import archives
from grader.intake.entries import Entry
from grader.intake.students import Student
from grader.intake.wanted import WantedFile, differ_in_numbers, is_in_anothers_folder, plain_folder
from grader.model.submission import Submission

# Two folders are rivals if at least this share of those who have one have the other too.
_SHARE_WITH_BOTH = 0.2
# A path is that of some other exercise of the course if this share of the class has it.
_SHARE_WITH_PATH = 0.1


def question_folders(
    students: list[Student], submissions: list[Submission], exercises: list[WantedFile]
) -> tuple[list[Submission], list[str]]:
    """The submissions, with a doubt where the folder is in question, and warnings for the TA."""
    submissions = list(submissions)
    warnings = []
    files = [_files_of(student) for student in students]
    for position, wanted in enumerate(exercises):
        folders = _Folders(files, wanted, exercises)
        in_question: Counter[str] = Counter()  # the folders of the files that were graded
        for index, submission in enumerate(submissions):
            path = submission.work[position].file
            if not path or path in students[index].picked:
                continue
            graded = Entry(PurePosixPath(path).parts)
            rivals = folders.rivals_of(graded)
            if not rivals:
                continue
            in_question["/".join(plain_folder(graded))] += 1
            doubt = _(
                "graded {file}, which may belong to another homework: "
                "the class also has {name} in {folders}"
            ).format(file=path, name=wanted.name, folders=listed(rivals, 3))
            notes, doubts = (*submission.notes, doubt), (*submission.doubts, doubt)
            submissions[index] = replace(submission, notes=notes, doubts=doubts)
        if in_question and not wanted.pattern:
            warnings.append(
                f"the class has {wanted.name} in several folders. Say which one to grade with a "
                f"pattern, such as --path '{in_question.most_common(1)[0][0]}/*.py'"
            )
    return submissions, warnings


def settle_skipped(
    students: list[Student], submissions: list[Submission], exercises: list[WantedFile]
) -> list[Submission]:
    """A missing file is no doubt if all that the student has is the course's other exercises."""
    holders = Counter(entry.path for student in students for entry in student.entries)
    enough = max(3, _SHARE_WITH_PATH * len(students))
    usual = {path for path, count in holders.items() if count >= enough and path.endswith(".py")}
    settled = []
    for student, submission in zip(students, submissions, strict=True):
        skipped = []
        files = [entry for entry in student.entries if entry.is_file]
        if files and all(entry.path in usual for entry in files):
            for wanted, work in zip(exercises, submission.work, strict=False):
                named = [entry for entry in files if entry.name == wanted.name]
                if wanted.pattern and not work.file and not any(map(wanted.matches_pattern, named)):
                    skipped.append(work.problem)
        doubts = tuple(doubt for doubt in submission.doubts if doubt not in skipped)
        settled.append(replace(submission, doubts=doubts))
    return settled


def _files_of(student: Student) -> list[Entry]:
    try:
        return archives.unpacked(student.entries)[0]
    except OSError:
        return []  # `choose` has reported it.


class _Folders:
    """The folders in which the students of a class keep one exercise's file."""

    def __init__(
        self, files_by_student: list[list[Entry]], wanted: WantedFile, exercises: list[WantedFile]
    ) -> None:
        self._wanted = wanted
        self._students_with: Counter[str] = Counter()
        self._sets: list[set[str]] = []  # each student's folders
        for files in files_by_student:
            named = [e for e in files if e.name == wanted.name and wanted.matches_pattern(e)]
            named = [e for e in named if not is_in_anothers_folder(e, wanted, exercises)]
            folders = {"/".join(plain_folder(entry)) for entry in named} - {""}
            self._students_with.update(folders)
            self._sets.append(folders)
        self._known: dict[str, list[str]] = {}

    def rivals_of(self, graded: Entry) -> list[str]:
        """The other folders that could be the right one for this exercise."""
        if not self._wanted.matches_pattern(graded):
            return [folder for folder, _count in self._students_with.most_common(3)]
        folder = "/".join(plain_folder(graded))
        if not folder or plain_folder(graded) == self._wanted.kit_folder:
            return []
        if folder not in self._known:
            self._known[folder] = self._find_rivals(folder)
        return self._known[folder]

    def _find_rivals(self, folder: str) -> list[str]:
        with_both = Counter(
            other for own in self._sets if folder in own for other in own - {folder}
        )
        enough = max(2, _SHARE_WITH_BOTH * self._students_with[folder])
        rivals = {other for other, count in with_both.items() if count >= enough}
        # A numbered folder that only one student has may well be named after that student.
        shared = [other for other, count in self._students_with.items() if count > 1]
        rivals.update(other for other in [*shared, *with_both] if differ_in_numbers(folder, other))
        return sorted(rivals)
