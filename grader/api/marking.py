"""`MarkingSession`: one marker's view of a results folder, which the marking server serves."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from secrets import token_hex
from typing import Any

from msgspec.structs import replace

from grader.assignment import schema
from grader.common import language, text
from grader.common.errors import UsageError
from grader.intake.notebooks import without_outputs
from grader.model.results import SubmissionResult
from grader.report import current, html, publish
from grader.review import anchors, decision_files, edits, overrides, remembered_options, unreviewed
from grader.review.decision_files import Edit, TableKey
from grader.review.disputes import Entry
from grader.review.overrides import Overrides
from grader.review.reviewer import Reviewer
from grader.review.tables import DecisionFile, NoteEntry
from grader.store import results_folder as store

_ZERO = Decimal(0)


class MarkingSession:
    """Keeps every student's result up to date with the markers' files. It is not thread-safe.

    It runs no case and doesn't lock the folder, so `grader grade` may run meanwhile. Each change
    is on disk when its method returns the students whom it reached. A `version` is the student's
    `SubmissionResult.version` that the marker was shown, or "" for the current one.
    """

    def __init__(self, out: Path, marker: str) -> None:
        decision_files.validate_marker(marker)
        self.out, self.marker = out, marker
        self._load()

    @property
    def is_published(self) -> bool:
        """Whether results.json has all the decisions. If not, `publish` before an export."""
        try:
            return current.read(self.out) is not None
        except UsageError:
            return False

    def publish(self) -> bool:
        """Write the reports as they are now. False if only `grader grade` can finish the job."""
        with store.open_folder(self.out, publish.NAMES) as folder:
            self.refresh()
            last = current.last_results(self.out)
            is_unfinished = (self.out / store.UNFINISHED).exists()
            if not last or is_unfinished or self.decisions.picks != self._picks:
                return False
            current.require_no_typed_grades(folder)
            # An id that reaches nobody may be a typo. Leaving it out stops an export.
            known = {each.symptom for it in self.results.values() for each in it.adjustments}
            known.update(last.decided_symptoms or ())
            decided = sorted(self.decisions.symptoms_with_points & known)
            (self.out / store.UNFINISHED).touch()
            publish.publish(
                folder, self.config, map(self.whole, self.results), decided, self.roster
            )
            (self.out / store.UNFINISHED).unlink()
        return self.is_published

    def whole(self, student: str) -> SubmissionResult:
        """A result with its notebooks' outputs, which `results` leaves out."""
        result = self._result(student)
        exercises = list(result.exercises)
        for index, exercise in enumerate(exercises):
            if exercise.notebook:
                copy = self.out / "students" / html.notebook_name(student, exercise.name)
                with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
                    notebook = copy.read_text("utf-8")
                    # A regrade that is under way, or a person, may have changed the copy.
                    if without_outputs(notebook) == without_outputs(exercise.notebook):
                        exercises[index] = replace(exercise, notebook=notebook)
        return replace(result, exercises=tuple(exercises))

    def picture(self, name: str) -> bytes:
        return (self.out / "pictures" / Path(name).name).read_bytes()

    def refresh(self) -> list[str]:
        """Take in a finished regrade, and any change to a marker's file."""
        if self._graded != self._graded_stamp():
            self._load()
            return list(self.results)
        decisions = overrides.read(self.out)
        if decisions.files == self.decisions.files:
            return []
        return self._review(decisions, self._reached(self.decisions, decisions))

    def mark(
        self, students: Mapping[str, str], item: str, points: Decimal | None, settle: bool = False
    ) -> list[str]:
        """`students` has each one's version. None takes the mark back."""
        maximums = {each.name: each.points for each in self.assignment.rubric}
        if points is not None and item not in maximums:
            raise UsageError(f"the rubric has no item {item!r}")
        if points is not None and not (points.is_finite() and 0 <= points <= maximums[item]):
            raise UsageError(f"give {item} from 0 to {text.number(maximums[item])} points")
        changes = {}
        for student, version in students.items():
            others = self._others(self.decisions.mark_entries(student, item)) if settle else []
            version = self._version(student, version)
            changes["student", student] = edits.set_mark(
                item, points, version, others, maximums.get(item)
            )
        return self._write(changes)

    def add_note(
        self, student: str, version: str = "", *, reusable: bool = False, id: str = "", **keys: Any
    ) -> list[str]:
        """`keys` are a `NoteEntry`'s. The note replaces the marker's own with this `id`."""
        result = self._result(student)
        if self._version(student, version) != result.version:
            raise UsageError("this submission has changed since the page was loaded. Load it again")
        note = schema.validate(NoteEntry, {key: value for key, value in keys.items() if value})
        note = replace(note, text=text.printable(note.text))
        if note.use and note.use not in self.decisions.reusable_notes:
            raise UsageError("that reusable note has been removed")
        anchor = anchors.anchor(note, result)
        if (note.line or note.cell) and not anchor.context:
            raise UsageError("the submission has no such line or cell")
        changes: dict[TableKey, Edit] = {}
        if reusable and not note.use:
            known = self.decisions.reusable_notes.items()
            same = (name for name, it in known if (it.text, it.deduct) == (note.text, note.deduct))
            if not (name := next(same, "")):
                name = token_hex(4)
                changes["note", name] = self._reusable_edit(name, note.text, note.deduct)
            note = replace(note, text="", deduct=_ZERO, use=name)
        note = replace(note, work=result.version, **anchor._asdict())
        return self._write(changes | {("student", student): edits.replace_note(id, note)})

    def remove_note(self, student: str, id: str) -> list[str]:
        notes = self._result(student).marker_notes
        if author := next((n.by for n in notes if n.id == id and n.by != self.marker), None):
            raise UsageError(f"that note is {author}'s, and only they can remove it")
        return self._write({("student", student): edits.replace_note(id, None)})

    def edit_reusable(self, id: str, text: str, deduct: Decimal) -> list[str]:
        """Change a reusable note for everyone who has it, whichever marker made it."""
        return self._write({("note", id): self._reusable_edit(id, text, deduct)})

    def remove_reusable(self, id: str) -> list[str]:
        return self._write({("note", id): self._reusable_edit(id, "", _ZERO, removed=True)})

    def decide(self, student: str, version: str = "", **keys: Any) -> list[str]:
        """Set keys of the student's table. A time or a file overrules other markers' at once.

        A `score` that differs from another marker's is a disagreement, which saving again settles.
        """
        version = self._version(student, version)
        if "add" in keys:
            keys["add"] = keys["add"] or None
        own = self.decisions.student_tables(student).get(self.marker)
        is_repeated = own is not None and own.score == keys.get("score")
        others = [
            entry
            for key in overrides.SINGLE_KEYS
            if keys.get(key) not in (None, "", []) and (key != "score" or is_repeated)
            for entry in self._others(self.decisions.entries(student, key))
        ]
        keys["when"] = edits.now()
        if keys.get("add") or keys.get("score") is not None:
            keys["work"] = version
        return self._write({("student", student): edits.set_keys(keys, others)})

    def comment_on_symptom(
        self, id: str, comment: str, add: Decimal = _ZERO, students: Sequence[str] = ()
    ) -> list[str]:
        """With `students`, it is for them, and `id` is only a name.

        Points that differ from another marker's are a disagreement, which saving again settles.
        """
        listed = [self._result(each).id for each in students] if comment or add else []
        keys = {"comment": comment, "add": add or None, "students": listed, "when": edits.now()}
        others = self._others(self.decisions.symptom_entries(id))
        own = self.decisions.symptom.get(id, {}).get(self.marker)
        if not own or own.add != add or self.decisions.symptom_winner(id):
            others = []
        return self._write({("symptom", id): edits.set_keys(keys, others)})

    def release(self, student: str, codes: Sequence[str]) -> list[str]:
        """`codes` are among the result's `release_codes`."""
        self._result(student)
        return self._write({("student", student): edits.add_releases(codes)})

    def share(self, students_by_marker: Mapping[str, Sequence[str]]) -> list[str]:
        for marker in students_by_marker:
            decision_files.validate_marker(marker)
        markers = {marker: list(students) for marker, students in students_by_marker.items()}
        keys = {"markers": markers, "when": edits.now()}
        return self._write({decision_files.SHARE: edits.set_keys(keys)})

    def _load(self) -> None:
        out, graded = self.out, self._graded_stamp()
        header, students = unreviewed.read(out)
        options = remembered_options.read(out) or remembered_options.GradingOptions()
        self.config, self._picks, self.roster = header.config(), header.picks, header.roster
        self.assignment = self.config.assignment
        language.use(self.assignment.language)
        places = options.assignment or "", options.source or "", ""
        folder, source, results = (str((out / place).resolve()) for place in places)
        self.grade_arguments = [folder, source, "--out", results]  # to run `grader grade` again
        self._students, self._options = students, options
        decisions = overrides.read(out)
        self.results: dict[str, SubmissionResult] = {}
        self._misspelt: Mapping[str, Sequence[str]] = {}
        self._review(decisions, students)
        self._graded = graded

    def _graded_stamp(self) -> object:
        with suppress(OSError):
            status = (self.out / unreviewed.FILE).stat()
            return status.st_ino, status.st_mtime_ns, status.st_size
        return None

    def _review(self, decisions: Overrides, reached: Iterable[str]) -> list[str]:
        misspelt = decisions.misspelt_ids([each.result for each in self._students.values()])
        wanted = {*reached, *misspelt, *self._misspelt}
        late, rubric = self.assignment.late, self.assignment.rubric
        reviewer = Reviewer(late, rubric, self._options, decisions, misspelt)
        names = [name for name in self._students if name in wanted]
        self.results.update({name: reviewer.review(self._students[name])[0] for name in names})
        self.decisions, self._misspelt = decisions, misspelt
        return names

    def _reached(self, old: Overrides, new: Overrides) -> set[str]:
        """The students whose results may differ between two states of the files."""
        changed: dict[str, set[str]] = {"student": set(), "symptom": set(), "note": set()}
        for marker in {*old.files, *new.files}:
            before, after = (each.files.get(marker) or DecisionFile() for each in (old, new))
            if before.share != after.share:
                return set(self._students)
            for kind, names in changed.items():
                was, now = getattr(before, kind), getattr(after, kind)
                if was is not now:  # An unchanged table is the same object, from the cache.
                    names.update(name for name in was | now if was.get(name) is not now.get(name))
        reached = changed["student"]
        for file in new.files.values() if changed["note"] else ():
            for name, table in file.student.items():
                if any(note.use in changed["note"] for note in table.notes):
                    reached.add(name)
        for name, result in self.results.items() if changed["symptom"] else ():
            ids = *old.symptoms_of(result), *new.symptoms_of(result)
            if result.holds or changed["symptom"].intersection(ids):
                reached.add(name)
        return reached

    def _write(self, changes: Mapping[TableKey, Edit]) -> list[str]:
        decision_files.edit(self.out, self.marker, changes)
        return self.refresh()

    def _reusable_edit(self, id: str, text: str, deduct: Decimal, removed: bool = False) -> Edit:
        keys = {"text": text, "deduct": deduct or None, "removed": removed, "when": edits.now()}
        return edits.set_keys(keys, self._others(self.decisions.note_entries(id)))

    def _others(self, entries: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in entries if entry.marker != self.marker]

    def _result(self, student: str) -> SubmissionResult:
        if student not in self.results:
            raise UsageError(f"there is no student {student!r}")
        return self.results[student]

    def _version(self, student: str, shown: str) -> str:
        current_version = self._result(student).version
        return shown or current_version
