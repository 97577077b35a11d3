"""Builds one student's `Submission`: the files to grade for each exercise, with notes."""

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from grader.common import spool, text
from grader.common.language import _, listed
from grader.intake import archives, data_files, modules, notebooks
from grader.intake.candidates import AmbiguousError, StudentFiles, select
from grader.intake.entries import Entry, RefusedError, without_assignments
from grader.intake.students import Student
from grader.intake.wanted import Fit, WantedFile, is_in_anothers_folder, original_name
from grader.model.submission import Submission, Work


class _Choice(Struct):
    """What was chosen for one exercise. The messages are as in `Submission`."""

    work: Work
    used: list[Entry] = []  # the main file, its modules, and the data files that they name
    notes: list[str] = []
    doubts: list[str] = []
    unsure: list[str] = []

    def hold(self, *messages: str) -> "_Choice":
        """Add doubts that hold the grade if it has lost points."""
        self.doubts += messages
        self.unsure += messages
        return self


def choose(student: Student, exercises: list[WantedFile]) -> Submission:
    """Choose the student's files for each exercise."""
    return choose_with_entries(student, exercises)[0]


def choose_with_entries(
    student: Student, exercises: list[WantedFile]
) -> tuple[Submission, list[Entry]]:
    """The submission, and the files whose time counts for lateness."""
    submission = Submission(student.id, student.name, origin=student.origin)
    try:
        unpacked, refusals = archives.unpacked(student.entries)
        unpacked = without_assignments(unpacked)
        files = StudentFiles(unpacked, exercises, loose=student.loose)
        files.pick(student.picked, student.id)
        choices = [_choose_one(student, files, wanted, refusals) for wanted in exercises]
    except OSError as error:
        problem = f"the grader could not read {error.filename or 'the files'}: {error.strerror}"
        work = Work(problem=problem, unreadable=True)
        return replace(submission, work=(work,) * len(exercises), notes=tuple(student.notes)), []

    used = [entry for choice in choices for entry in choice.used]
    notes = [*student.notes, *(note for choice in choices for note in choice.notes)]
    doubts = [doubt for choice in choices for doubt in choice.doubts]
    if used:
        doubts += [*_earlier_attempt(used, student), *refusals]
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
    ), used


def _choose_one(
    student: Student, files: StudentFiles, wanted: WantedFile, refusals: list[str]
) -> _Choice:
    try:
        candidates = files.candidates(wanted)
        if not candidates:
            problem = _nothing_to_grade(files.files, refusals, wanted)
            return _Choice(Work(problem=problem), unsure=refusals)
        chosen, guesses = select(candidates, wanted)
    except AmbiguousError as error:
        return _Choice(Work(problem=str(error))).hold(str(error))

    main, source = chosen.entry, chosen.source
    around = [*files.files, *student.files_beside]
    neighbours = modules.Neighbours(main, around, wanted.depth_in(main.folder), student.on_disk)
    try:
        imported = neighbours.imported_by(source, wanted)
        data = data_files.collect([source, *imported.values()], wanted, neighbours)
    except RefusedError as error:
        return _Choice(Work(main.path, problem=str(error)), [main]).hold(str(error))
    module_entries = [module.entry for module in imported.values()]
    if guesses and module_entries:
        # Preferring the main file to a module that it imports was no guess.
        with suppress(AmbiguousError):
            guesses = select([c for c in candidates if c.entry not in module_entries], wanted)[1]

    code = {name: module.code for name, module in imported.items()}
    work = Work(
        main.path,
        source.code,
        code,
        source.cells,
        source.problem,
        data_files=data.contents,
        notebook=source.notebook and notebooks.without_outputs(source.notebook),
        notebook_key=source.notebook and spool.store(source.notebook),
    )
    choice = _Choice(work, [main, *module_entries, *data.named], [*source.notes], [*guesses])
    choice.hold(*neighbours.guesses)
    substitute = _("graded {file} in place of {asked}")
    for name, module in imported.items():
        if not original_name(module.entry.path).endswith(original_name(name)):
            choice.notes.append(substitute.format(file=module.entry.path, asked=name))
    if data.left_out:
        message = _("graded without {files}: too large, too many, or not readable")
        choice.hold(message.format(files=listed(data.left_out, 3)))
    if "\0" in source.code:  # Python refuses it, but it may be UTF-16 with no byte order mark.
        choice.hold(_("{file} has null bytes. Save it as UTF-8").format(file=main.path))
    if not guesses:  # A guess names the file already.
        is_picked = wanted in files.picks
        is_misplaced = is_in_anothers_folder(main, wanted, files.exercises)
        if not is_picked and (chosen.fit >= Fit.MANGLED or is_misplaced):
            choice.doubts.append(substitute.format(file=main.path, asked=wanted.path))
        elif is_picked or (main.folder not in ((), wanted.kit_folder) and main.path != wanted.path):
            choice.notes.append(_("graded {file}").format(file=main.path))
    if work.problem:
        choice.doubts.append(work.problem)
    # Two copies of the main file can stand beside different versions of its modules.
    copies = [c.entry for c in candidates if c.source.code == source.code]
    elsewhere = [copy.path for copy in copies if copy.folder != main.folder]
    if imported and elsewhere:
        message = _("graded {file} with the modules beside it, and not those beside {others}")
        choice.hold(message.format(file=main.path, others=listed(elsewhere, 3)))
    return choice


def _earlier_attempt(used: list[Entry], student: Student) -> list[str]:
    """A doubt, if nothing of the student's latest attempt was graded."""
    latest = max((entry.attempt for entry in student.entries if entry.attempt), default=None)
    if latest is None or any(entry.attempt == latest for entry in used):
        return []
    message = _("graded {file}, because the latest attempt, of {time}, has nothing better to grade")
    return [message.format(file=used[0].path, time=f"{latest:%Y-%m-%d %H:%M}")]


def _has_unused_code(files: list[Entry], used: list[Entry], exercises: list[WantedFile]) -> bool:
    graded = {entry.path for entry in used}
    return any(
        entry.path not in graded and wanted.fit(entry.name) is not None
        for wanted in exercises
        for entry in wanted.allowed(files)
    )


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
