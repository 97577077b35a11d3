"""Makes a submission of one student's files: the file to grade for each exercise, with notes."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from grader.common import text
from grader.common.language import _, listed
from grader.intake import archives, data_files, modules
from grader.intake.candidates import StudentFiles
from grader.intake.entries import Entry, RefusedError, without_assignments
from grader.intake.narrowing import Candidate, UndecidedError, narrow
from grader.intake.students import Student
from grader.intake.wanted import Fit, WantedFile, is_in_anothers_folder, original_name
from grader.model.submission import Submission, Work


class _Choice(Struct):
    """What was chosen for one exercise."""

    work: Work
    used: list[Entry] = []  # the file, its further modules, and the data files that they name
    notes: list[str] = []
    doubts: list[str] = []
    unsure: list[str] = []  # the doubts that may mean that the wrong work was graded, or none


def choose(
    student: Student,
    exercises: list[WantedFile],
    lookup: modules.Lookup | None = None,
    beside: Sequence[Entry] = (),
) -> Submission:
    """Choose the student's file for each exercise.

    For a single file, `lookup` finds its further modules, and `beside` has the files around it.
    """
    submission = Submission(student.id, student.name, origin=student.origin)
    try:
        unpacked, refusals = archives.unpacked(student.entries)
        unpacked = without_assignments(unpacked)
        files = StudentFiles(unpacked, exercises, loose=student.loose)
        files.pick(student.picked, student.id)
        choices = [_choose_one(files, wanted, refusals, lookup, beside) for wanted in exercises]
    except OSError as error:
        problem = f"the grader could not read {error.filename or 'the files'}: {error.strerror}"
        work = Work(problem=problem, unreadable=True)
        return replace(submission, work=(work,) * len(exercises), notes=tuple(student.notes))

    used = [entry for choice in choices for entry in choice.used]
    notes = [*student.notes, *(note for choice in choices for note in choice.notes)]
    doubts = [doubt for choice in choices for doubt in choice.doubts]
    if used:
        doubts = [*doubts, *_earlier_attempt(used, student), *refusals]
        notes += doubts
    # It is normal to skip an exercise of a homework, but not to leave a file that fits none.
    if not used or _has_unused_code(unpacked, used, exercises):
        doubts += [choice.work.problem for choice in choices if choice.work.problem]

    counted = used or student.entries
    marked_late = any(entry.late for entry in counted)
    if marked_late:
        lms = student.origin.platform.title()
        notes.insert(0, _("{lms} marks this submission as late").format(lms=lms))
    return replace(
        submission,
        work=tuple(choice.work for choice in choices),
        notes=tuple(dict.fromkeys(notes)),
        doubts=tuple(dict.fromkeys(doubts)),
        unsure=tuple(dict.fromkeys(doubt for choice in choices for doubt in choice.unsure)),
        handed_in=max((entry.attempt for entry in counted if entry.attempt), default=None),
        marked_late=marked_late,
    )


def _choose_one(
    files: StudentFiles,
    wanted: WantedFile,
    refusals: list[str],
    lookup: modules.Lookup | None,
    beside: Sequence[Entry],
) -> _Choice:
    try:
        candidates = files.candidates(wanted)
        if not candidates:
            return _Choice(
                Work(problem=_nothing_to_grade(files.files, refusals, wanted)), unsure=refusals
            )
        chosen, guesses = narrow(candidates, wanted)
    except UndecidedError as undecided:
        return _Choice(
            Work(problem=str(undecided)), doubts=[str(undecided)], unsure=[str(undecided)]
        )

    source, path = chosen.source, chosen.entry.path
    # A single file's entry may carry the folder that it has in a kit.
    moved = [replace(entry, parts=chosen.entry.folder + entry.parts) for entry in beside]
    up = wanted.depth_in(chosen.entry.folder)
    neighbours = modules.Neighbours(chosen.entry, [*files.files, *moved], up)

    def find(name: str) -> Entry | None:
        return neighbours.lookup(name) or (lookup(name) if lookup else None)

    try:
        imported = modules.imported_by(source, wanted, find, neighbours.in_other_case)
        data = data_files.collect([source, *imported.values()], wanted, neighbours.by_path, find)
    except RefusedError as refusal:
        why = str(refusal)
        return _Choice(Work(path, problem=why), [chosen.entry], doubts=[why], unsure=[why])
    module_entries = [module.entry for module in imported.values()]
    if guesses and module_entries:
        # A module that the file imports was no rival to it, so passing it over was no guess.
        rivals = [c for c in candidates if c.entry not in module_entries]
        with suppress(UndecidedError):
            guesses = narrow(rivals, wanted)[1]

    module_code = {name: module.code for name, module in imported.items()}
    work = Work(path, source.code, module_code, source.cells, source.problem, False, data.contents)
    used = [chosen.entry, *module_entries, *data.named]
    choice = _Choice(work, used, list(source.notes), [*guesses, *neighbours.guesses])
    for name, module in imported.items():
        if not original_name(module.entry.path).endswith(original_name(name)):
            message = _("graded {file} in place of {asked}")
            choice.notes.append(message.format(file=module.entry.path, asked=name))
    choice.unsure += neighbours.guesses
    if data.left_out:
        message = _("graded without {files}: too large, too many, or not readable")
        choice.doubts.append(message.format(files=listed(data.left_out, 3)))
        choice.unsure.append(choice.doubts[-1])
    if not guesses:
        _say_which_file(choice, chosen, files, wanted)
    if choice.work.problem:
        choice.doubts.append(choice.work.problem)
    # Two copies of one file can stand beside different versions of its modules.
    copies = [c.entry for c in candidates if c.source.code == source.code]
    elsewhere = [copy.path for copy in copies if copy.folder != chosen.entry.folder]
    if choice.work.modules and elsewhere:
        message = _("graded {file} with the modules beside it, and not those beside {others}")
        choice.doubts.append(message.format(file=path, others=listed(elsewhere, 3)))
        choice.unsure.append(choice.doubts[-1])
    return choice


def _say_which_file(
    choice: _Choice, chosen: Candidate, files: StudentFiles, wanted: WantedFile
) -> None:
    """Note which file was graded, unless it is plainly the one that was asked for."""
    path = chosen.entry.path
    if files.is_picked(wanted):
        choice.notes.append(_("graded {file}").format(file=path))
    elif chosen.fit >= Fit.MANGLED or is_in_anothers_folder(chosen.entry, wanted, files.exercises):
        message = _("graded {file} in place of {asked}")
        choice.doubts.append(message.format(file=path, asked=wanted.path))
    elif chosen.entry.folder not in ((), wanted.kit_folder) and path != wanted.path:
        choice.notes.append(_("graded {file}").format(file=path))


def _earlier_attempt(used: list[Entry], student: Student) -> list[str]:
    """A doubt, if nothing of the student's latest attempt was graded."""
    latest = max((entry.attempt for entry in student.entries if entry.attempt), default=None)
    if latest is None or any(entry.attempt == latest for entry in used):
        return []
    message = _("graded {file}, because the latest attempt, of {time}, has nothing better to grade")
    return [message.format(file=used[0].path, time=f"{latest:%Y-%m-%d %H:%M}")]


def _has_unused_code(files: list[Entry], used: list[Entry], exercises: list[WantedFile]) -> bool:
    graded = {entry.path for entry in used}
    for wanted in exercises:
        for entry in wanted.allowed(files):
            if entry.path not in graded and wanted.fit(entry.name) is not None:
                return True
    return False


def _nothing_to_grade(files: list[Entry], refusals: list[str], wanted: WantedFile) -> str:
    asked = wanted.path
    if wanted.prefix and not wanted.pattern:
        asked = f"{wanted.prefix}/{asked}"
    sentences = [_("there is no {file}.").format(file=asked)]
    sentences += [f"{refusal}." for refusal in refusals]
    if files:
        names = listed([text.shorten(entry.path, 60) for entry in files], 5)
        sentences.append(_("Found only {files}.").format(files=names))
    elif not refusals:
        sentences.append(_("Nothing was handed in."))
    return " ".join(sentences)
