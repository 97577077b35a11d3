"""Notices that a graded file may belong to another homework.

Some courses keep a tree such as ID/homework01/program01.py and ID/homework02/program01.py. One
student's files can't show that, if they did only one homework. The rest of the class can.
"""

from collections import Counter, defaultdict
from functools import cache, partial
from pathlib import PurePosixPath

from msgspec.structs import replace

from grader.common.language import _, listed
from grader.intake import archives
from grader.intake.entries import Entry
from grader.intake.students import Student
from grader.intake.wanted import WantedFile, differ_in_numbers, is_in_anothers_folder, plain_folder
from grader.model.submission import Submission

# Two folders are different homeworks if this share of those who have one have the other too.
_SHARE_WITH_BOTH = 0.2
# A path is that of some other exercise of the course if this share of the class has it.
_SHARE_WITH_PATH = 0.1


def flag_other_homeworks(
    students: list[Student], submissions: list[Submission], exercises: list[WantedFile]
) -> tuple[list[Submission], list[str]]:
    """The submissions, with a doubt where the folder may be wrong, and warnings for the TA."""
    submissions = list(submissions)
    warnings = []
    files = [_files_of(student) for student in students]
    for position, wanted in enumerate(exercises):
        holders = defaultdict(list)  # for each folder, the folders of each student who has it
        for folders in (_folders_with(wanted, own, exercises) for own in files):
            for folder in folders:
                holders[folder].append(folders)
        commonest = sorted(holders, key=lambda folder: -len(holders[folder]))
        shared = [folder for folder in commonest if len(holders[folder]) > 1]
        alternatives = cache(partial(_alternatives, holders, shared))
        flagged: Counter[str] = Counter()  # the folders of the files that were graded
        for index, submission in enumerate(submissions):
            path = submission.work[position].file
            if not path or path in students[index].picked:
                continue
            graded = Entry(PurePosixPath(path).parts)
            folder = "/".join(plain_folder(graded))
            if not wanted.matches_pattern(graded):
                others = commonest[:3]
            else:
                is_in_place = plain_folder(graded) in ((), wanted.kit_folder)
                others = [] if is_in_place else alternatives(folder)
            if not others:
                continue
            flagged[folder] += 1
            doubt = _(
                "graded {file}, which may belong to another homework: "
                "the class also has {name} in {folders}"
            ).format(file=path, name=wanted.name, folders=listed(others, 3))
            notes, doubts = (*submission.notes, doubt), (*submission.doubts, doubt)
            submissions[index] = replace(submission, notes=notes, doubts=doubts)
        if flagged and not wanted.pattern:
            warnings.append(
                f"the class has {wanted.name} in several folders. Say which one to grade with a "
                f"pattern, such as --path '{flagged.most_common(1)[0][0]}/*.py'"
            )
    return submissions, warnings


def unflag_skipped(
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
    """Only their paths. An entry that can be opened would keep its whole archive in memory."""
    try:
        return [Entry(entry.parts) for entry in archives.unpacked(student.entries)[0]]
    except OSError:
        return []  # `choose` has reported it.


def _folders_with(wanted: WantedFile, files: list[Entry], exercises: list[WantedFile]) -> set[str]:
    """The folders in which one student has the exercise's file."""
    named = [e for e in files if e.name == wanted.name and wanted.matches_pattern(e)]
    named = [e for e in named if not is_in_anothers_folder(e, wanted, exercises)]
    return {"/".join(plain_folder(entry)) for entry in named} - {""}


def _alternatives(holders: dict[str, list[set[str]]], shared: list[str], folder: str) -> list[str]:
    """The other folders that could be the right one. Several students have each of `shared`."""
    with_both = Counter(other for own in holders.get(folder, ()) for other in own)
    enough = max(2, _SHARE_WITH_BOTH * with_both.pop(folder, 0))
    found = {other for other, count in with_both.items() if count >= enough}
    # A numbered folder that only one student has may well be named after that student.
    found.update(other for other in [*shared, *with_both] if differ_in_numbers(folder, other))
    return sorted(found)
